//! Follows `mod` and `include!` from a crate's root, and lists the items it finds.

use crate::cfg::Cfg;
use crate::parse::{Refusal, parse};
use crate::syntax::{self, last_segment, range};
use crate::*;
use proc_macro2::Ident;
use repok_model::{Error, ErrorKind, Result};
use std::path::{Component, Path, PathBuf};
use syn::{Attribute, Item, Visibility};

/// Gives the text of a file by its path below the workspace's root.
pub type Files<'a> = &'a dyn Fn(&Path) -> std::io::Result<String>;

/// What cargo knows of a crate.
#[derive(Clone, Debug)]
pub struct Target {
    /// The root file, relative to the workspace's root.
    pub root: PathBuf,
    pub edition: u32,
    pub cfg: Cfg,
}

impl Crate {
    pub fn load(target: &Target, files: Files) -> Result<Crate> {
        let mut krate = Crate {
            edition: target.edition,
            cfg: target.cfg.clone(),
            files: Vec::new(),
            modules: Vec::new(),
            types: Vec::new(),
            impls: Vec::new(),
            functions: Vec::new(),
            constants: Vec::new(),
            macros: Vec::new(),
            unread: Vec::new(),
            makers: Default::default(),
        };
        let text = files(&target.root).map_err(|error| Error::io("read", &target.root, error))?;
        let (file, parsed) = krate.add_file(&target.root, text, false)?;
        let directory = target.root.parent().unwrap_or(Path::new("")).to_path_buf();
        let scope = Scope {
            module: ROOT,
            file,
            is_active: true,
            is_test_only: false,
            beside: directory.clone(),
            directory,
        };
        let name = Ident::new("crate", proc_macro2::Span::call_site());
        let declared = scope.declare(&krate.cfg, &name, &Visibility::Inherited, &[], 0);
        krate.add_module(declared, (file, krate[file].text.len()));
        Loader {
            krate: &mut krate,
            files,
        }
        .items(&parsed.items, &scope)?;
        krate.find_owners();
        Ok(krate)
    }

    /// A crate of one file.
    pub fn parse(text: &str) -> Result<Crate> {
        let target = Target {
            root: "src/lib.rs".into(),
            edition: 2021,
            cfg: Cfg::default(),
        };
        Crate::load(&target, &|path| {
            if path == target.root {
                Ok(text.into())
            } else {
                Err(std::io::ErrorKind::NotFound.into())
            }
        })
    }

    /// Adds a file of the user's helpers to a module, as `include!` would.
    pub fn add_helpers(&mut self, module: ModuleId, path: &Path, text: String) -> Result<FileId> {
        let (file, parsed) = self.add_file(path, text, true)?;
        let scope = Scope {
            module,
            file,
            is_active: true,
            is_test_only: true,
            directory: PathBuf::new(),
            beside: PathBuf::new(),
        };
        Loader {
            krate: self,
            files: &|_| Err(std::io::ErrorKind::NotFound.into()),
        }
        .items(&parsed.items, &scope)?;
        self.find_owners();
        Ok(file)
    }

    fn add_file(
        &mut self,
        path: &Path,
        text: String,
        is_helper: bool,
    ) -> Result<(FileId, syn::File)> {
        let line_starts = [0]
            .into_iter()
            .chain(text.match_indices('\n').map(|(at, _)| at + 1))
            .collect();
        let file = File {
            path: path.to_string_lossy().into(),
            text,
            line_starts,
            is_helper,
        };
        let parsed = parse(&file.text, self.edition).map_err(|refusal| {
            let (span, error) = match refusal {
                Refusal::Syntax(error) => {
                    let kind = if is_helper {
                        ErrorKind::Usage
                    } else {
                        ErrorKind::Build
                    };
                    (
                        error.span(),
                        Error::new(kind, format!("`{}` is not valid Rust: {error}", file.path))
                            .help("fix the error, then run repok again"),
                    )
                }
                Refusal::Limit(span, limit) => (
                    span,
                    Error::usage(format!("`{}` is past repok's limit of {limit}", file.path))
                        .help("split it up; docs/reference/limits.md lists the limits"),
                ),
            };
            error.at(file.location(span.byte_range().start.min(file.text.len())))
        })?;
        self.files.push(file);
        Ok((FileId(self.files.len() - 1), parsed))
    }

    fn add_module(&mut self, declared: Declaration, end: (FileId, usize)) -> ModuleId {
        let (types, values, imports, globs) = Default::default();
        self.modules.push(Module {
            declared,
            end,
            types,
            values,
            imports,
            globs,
        });
        ModuleId(self.modules.len() - 1)
    }

    fn find_owners(&mut self) {
        for id in self.impl_ids() {
            self.impls[id.0].owner = self.definition_of(self[id].module, &self[id].self_ty);
        }
    }
}

#[derive(Clone)]
struct Scope {
    module: ModuleId,
    file: FileId,
    is_active: bool,
    is_test_only: bool,
    /// Where the files of child modules are.
    directory: PathBuf,
    /// What `#[path]` is relative to.
    beside: PathBuf,
}

impl Scope {
    fn under(&self, cfg: &Cfg, attributes: &[Attribute]) -> Scope {
        Scope {
            is_active: self.is_active && cfg.keeps(attributes),
            is_test_only: self.is_test_only || cfg.is_test_only(attributes),
            ..self.clone()
        }
    }

    /// `start` is where the item begins after its attributes and its visibility.
    fn declare(
        &self,
        cfg: &Cfg,
        name: &Ident,
        visibility: &Visibility,
        attributes: &[Attribute],
        start: usize,
    ) -> Declaration {
        let Scope {
            module,
            file,
            is_active,
            is_test_only,
            ..
        } = self.under(cfg, attributes);
        Declaration {
            name: name.to_string(),
            module,
            file,
            offset: range(name).start,
            visibility: if *visibility == Visibility::Inherited {
                start..start
            } else {
                range(visibility)
            },
            is_public: matches!(visibility, Visibility::Public(_)),
            is_active,
            is_test_only,
        }
    }
}

struct Loader<'a> {
    krate: &'a mut Crate,
    files: Files<'a>,
}

impl Loader<'_> {
    fn items(&mut self, items: &[Item], scope: &Scope) -> Result<()> {
        items.iter().try_for_each(|item| self.item(item, scope))
    }

    fn item(&mut self, item: &Item, scope: &Scope) -> Result<()> {
        let cfg = &self.krate.cfg;
        let active = |attributes: &[Attribute]| scope.is_active && cfg.keeps(attributes);
        macro_rules! ty {
            ($item:ident, $keyword:ident, $body:expr) => {{
                let declared = scope.declare(
                    cfg,
                    &$item.ident,
                    &$item.vis,
                    &$item.attrs,
                    range(&$item.$keyword).start,
                );
                let (generics, attributes) = ($item.generics.clone(), $item.attrs.clone());
                self.add_type(TypeDef {
                    declared,
                    generics,
                    attributes,
                    body: $body,
                });
            }};
        }
        match item {
            Item::Struct(item) => ty!(
                item,
                struct_token,
                TypeBody::Struct(variant(cfg, None, &item.fields))
            ),
            Item::Enum(item) => {
                let kept = item.variants.iter().filter(|each| cfg.keeps(&each.attrs));
                let variants = kept
                    .map(|each| variant(cfg, Some(&each.ident), &each.fields))
                    .collect();
                ty!(item, enum_token, TypeBody::Enum(variants));
            }
            Item::Type(item) => ty!(item, type_token, TypeBody::Alias(item.ty.clone())),
            Item::Union(item) => ty!(item, union_token, TypeBody::Union),
            Item::Fn(item) => {
                self.add_function(scope, None, &item.attrs, &item.vis, &item.sig, &item.block)
            }
            Item::Impl(item) => self.impl_block(item, &scope.under(cfg, &item.attrs)),
            Item::Trait(item) => self.trait_block(item, &scope.under(cfg, &item.attrs)),
            Item::Mod(item) => self.module(item, scope)?,
            Item::Const(item) if active(&item.attrs) => {
                let constant = Resolved::Constant(scope.module, item.expr.clone());
                self.krate.modules[scope.module.0]
                    .values
                    .insert(item.ident.to_string(), constant);
                self.constant(
                    scope,
                    None,
                    (&item.attrs, &item.vis, &item.ident),
                    &item.expr,
                );
            }
            Item::Static(item) if active(&item.attrs) => self.constant(
                scope,
                None,
                (&item.attrs, &item.vis, &item.ident),
                &item.expr,
            ),
            Item::ExternCrate(item) if active(&item.attrs) => {
                let name = item
                    .rename
                    .as_ref()
                    .map_or(&item.ident, |(_, name)| name)
                    .to_string();
                let foreign = Resolved::Foreign(vec![item.ident.to_string()]);
                let target = if item.ident == "self" {
                    Resolved::Module(ROOT)
                } else {
                    foreign
                };
                self.krate.modules[scope.module.0]
                    .types
                    .insert(name, target);
            }
            Item::Use(item) if active(&item.attrs) => {
                let prefix = item.leading_colon.iter().map(|_| String::new()).collect();
                import(&mut self.krate.modules[scope.module.0], prefix, &item.tree);
            }
            Item::Macro(item) if active(&item.attrs) => {
                self.macro_item(item.ident.as_ref(), &item.mac, scope)?
            }
            _ => {}
        }
        Ok(())
    }

    fn add_type(&mut self, definition: TypeDef) {
        let Declaration {
            name,
            module,
            is_active,
            ..
        } = &definition.declared;
        if *is_active {
            self.krate.modules[module.0]
                .types
                .insert(name.clone(), Resolved::Type(TypeId(self.krate.types.len())));
            self.krate.types.push(definition);
        }
    }

    fn add_function(
        &mut self,
        scope: &Scope,
        parent: Option<ImplId>,
        attributes: &[Attribute],
        visibility: &Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
    ) {
        // The working copy is built without the test harness, which removes these.
        if attributes
            .iter()
            .any(|attribute| matches!(last_segment(attribute.path()).as_str(), "test" | "bench"))
        {
            return;
        }
        let declared = scope.declare(
            &self.krate.cfg,
            &signature.ident,
            visibility,
            attributes,
            range(signature).start,
        );
        if parent.is_none() && declared.is_active {
            let id = Resolved::Function(FunctionId(self.krate.functions.len()));
            self.krate.modules[scope.module.0]
                .values
                .insert(declared.name.clone(), id);
        }
        let (attributes, signature, body) = (attributes.to_vec(), signature.clone(), body.clone());
        self.krate.functions.push(Function {
            declared,
            parent,
            attributes,
            signature,
            body,
        });
    }

    fn add_impl(
        &mut self,
        scope: &Scope,
        generics: &syn::Generics,
        self_ty: syn::Type,
        trait_path: Option<syn::Path>,
    ) -> ImplId {
        let generics = generics.clone();
        self.krate.impls.push(Impl {
            module: scope.module,
            generics,
            self_ty,
            trait_path,
            owner: None,
            associated_types: Vec::new(),
        });
        ImplId(self.krate.impls.len() - 1)
    }

    fn impl_block(&mut self, block: &syn::ItemImpl, scope: &Scope) {
        let trait_path = block.trait_.as_ref().map(|(_, path, _)| path.clone());
        let id = self.add_impl(scope, &block.generics, (*block.self_ty).clone(), trait_path);
        for item in &block.items {
            match item {
                syn::ImplItem::Fn(f) => {
                    self.add_function(scope, Some(id), &f.attrs, &f.vis, &f.sig, &f.block)
                }
                syn::ImplItem::Type(ty) => self.krate.impls[id.0]
                    .associated_types
                    .push((ty.ident.to_string(), ty.ty.clone())),
                syn::ImplItem::Const(item) if scope.is_active => self.constant(
                    scope,
                    Some(id),
                    (&item.attrs, &item.vis, &item.ident),
                    &item.expr,
                ),
                syn::ImplItem::Macro(item) if scope.is_active => {
                    // What the macro writes is code of this type, whether or not it names the type.
                    let item = self.add_macro(None, &item.mac, scope);
                    syntax::identifiers(
                        quote::ToTokens::to_token_stream(&block.self_ty),
                        &mut item.identifiers,
                    );
                }
                _ => {}
            }
        }
    }

    fn trait_block(&mut self, block: &syn::ItemTrait, scope: &Scope) {
        let path = syn::Path::from(block.ident.clone());
        let self_ty = syn::Type::Path(syn::TypePath {
            qself: None,
            path: path.clone(),
        });
        let id = self.add_impl(scope, &block.generics, self_ty, Some(path));
        if scope.is_active {
            let declared = scope.declare(
                &self.krate.cfg,
                &block.ident,
                &block.vis,
                &[],
                range(&block.trait_token).start,
            );
            let resolved = Resolved::Trait(self.krate.path(&declared));
            self.krate.modules[scope.module.0]
                .types
                .insert(declared.name, resolved);
        }
        for item in &block.items {
            if let syn::TraitItem::Fn(syn::TraitItemFn {
                attrs,
                sig,
                default: Some(body),
                ..
            }) = item
            {
                self.add_function(scope, Some(id), attrs, &Visibility::Inherited, sig, body);
            }
        }
    }

    fn add_macro(
        &mut self,
        defines: Option<&Ident>,
        call: &syn::Macro,
        scope: &Scope,
    ) -> &mut MacroItem {
        let mut identifiers = Default::default();
        syntax::identifiers(call.tokens.clone(), &mut identifiers);
        let location = self.krate[scope.file].location(range(&call.path).start);
        let (defines, calls) = (defines.map(Ident::to_string), last_segment(&call.path));
        self.krate.macros.push(MacroItem {
            defines,
            calls,
            identifiers,
            location,
        });
        self.krate.macros.last_mut().expect("one was just added")
    }

    fn constant(
        &mut self,
        scope: &Scope,
        parent: Option<ImplId>,
        (attributes, visibility, name): (&[Attribute], &Visibility, &Ident),
        value: &syn::Expr,
    ) {
        let declared = scope.declare(
            &self.krate.cfg,
            name,
            visibility,
            attributes,
            range(name).start,
        );
        self.krate.constants.push(Constant {
            declared,
            parent,
            value: value.clone(),
        });
        // A closure in a constant is code that runs later, and like a macro's its reads are not tracked.
        if syntax::one_line(value).contains('|') {
            let mut identifiers = ["fn".to_string()].into();
            syntax::identifiers(quote::ToTokens::to_token_stream(value), &mut identifiers);
            let location = self.krate[scope.file].location(range(name).start);
            self.krate.macros.push(MacroItem {
                defines: None,
                calls: name.to_string(),
                identifiers,
                location,
            });
        }
    }

    fn macro_item(
        &mut self,
        defines: Option<&Ident>,
        call: &syn::Macro,
        scope: &Scope,
    ) -> Result<()> {
        if call.path.is_ident("include")
            && let Ok(name) = call.parse_body::<syn::LitStr>()
            && let path = Path::new(&self.krate[scope.file].path).with_file_name(name.value())
            && let Some((file, parsed)) = self.open(&[path], true)?
        {
            return self.items(
                &parsed.items,
                &Scope {
                    file,
                    ..scope.clone()
                },
            );
        }
        let item = self.add_macro(defines, call, scope);
        if defines.is_none()
            && (item.calls == "include"
                || ["fn", "mod"]
                    .iter()
                    .any(|word| item.identifiers.contains(*word)))
        {
            let note = (
                item.location.clone(),
                format!("the code inside `{}!` is not read", item.calls),
            );
            self.krate.unread.push(note);
        }
        Ok(())
    }

    fn module(&mut self, item: &syn::ItemMod, outer: &Scope) -> Result<()> {
        let cfg = self.krate.cfg.clone();
        let mut declared = outer.declare(
            &cfg,
            &item.ident,
            &item.vis,
            &item.attrs,
            range(&item.mod_token).start,
        );
        let name = declared.name.trim_start_matches("r#").to_string();
        let path = cfg
            .effective(&item.attrs)
            .into_iter()
            .find_map(|meta| match meta {
                syn::Meta::NameValue(syn::MetaNameValue { path, value, .. })
                    if path.is_ident("path") =>
                {
                    syn::parse2::<syn::LitStr>(quote::ToTokens::to_token_stream(&value))
                        .ok()
                        .map(|path| outer.beside.join(path.value()))
                }
                _ => None,
            });
        let mut scope = outer.under(&cfg, &item.attrs);
        let (items, end) = if let Some((brace, items)) = &item.content {
            scope.directory = path.unwrap_or(outer.directory.join(&name));
            scope.beside = scope.directory.clone();
            (items.clone(), brace.span.close().byte_range().start)
        } else {
            let usual = [
                outer.directory.join(format!("{name}.rs")),
                outer.directory.join(&name).join("mod.rs"),
            ];
            let Some((file, parsed)) = self.open(
                path.as_ref().map_or(&usual[..], std::slice::from_ref),
                scope.is_active,
            )?
            else {
                if scope.is_active {
                    let why = format!(
                        "the file of module `{name}` is missing, outside the workspace or used twice"
                    );
                    self.krate
                        .unread
                        .push((self.krate.location(&declared), why));
                }
                return Ok(());
            };
            scope = Scope {
                file,
                ..scope.under(&cfg, &parsed.attrs)
            };
            scope.beside = Path::new(&self.krate[file].path).with_file_name("");
            scope.directory = if path.is_some() {
                scope.beside.clone()
            } else {
                outer.directory.join(&name)
            };
            (parsed.items, self.krate[file].text.len())
        };
        (declared.is_active, declared.is_test_only) = (scope.is_active, scope.is_test_only);
        scope.module = self.krate.add_module(declared, (scope.file, end));
        if scope.is_active {
            self.krate.modules[outer.module.0]
                .types
                .insert(item.ident.to_string(), Resolved::Module(scope.module));
        }
        self.items(&items, &scope)
    }

    /// Reads the first of these files that exists and has not been read. Only compiled code must parse.
    fn open(
        &mut self,
        candidates: &[PathBuf],
        is_active: bool,
    ) -> Result<Option<(FileId, syn::File)>> {
        for path in candidates.iter().map(|path| normalized(path)) {
            let is_inside = matches!(path.components().next(), Some(Component::Normal(_)));
            if is_inside
                && !self
                    .krate
                    .files
                    .iter()
                    .any(|file| Path::new(&file.path) == path)
                && let Ok(text) = (self.files)(&path)
            {
                let added = self.krate.add_file(&path, text, false);
                return if is_active {
                    added.map(Some)
                } else {
                    Ok(added.ok())
                };
            }
        }
        Ok(None)
    }
}

fn variant(cfg: &Cfg, name: Option<&Ident>, fields: &syn::Fields) -> VariantDef {
    let kept = fields
        .iter()
        .filter(|field| cfg.keeps(&field.attrs))
        .enumerate()
        .map(|(position, field)| FieldDef {
            name: field
                .ident
                .as_ref()
                .map_or(position.to_string(), Ident::to_string),
            ty: field.ty.clone(),
            is_private: name.is_none() && field.vis == Visibility::Inherited,
            is_public: name.is_some() || matches!(field.vis, Visibility::Public(_)),
            offset: field.ident.as_ref().map_or(range(&field.ty), range).start,
        });
    let braces = matches!(fields, syn::Fields::Named(_))
        || (fields.is_empty() && *fields != syn::Fields::Unit);
    VariantDef {
        name: name.map(Ident::to_string),
        braces,
        fields: kept.collect(),
    }
}

fn import(module: &mut Module, mut path: Vec<String>, tree: &syn::UseTree) {
    let (last, name) = match tree {
        syn::UseTree::Path(step) => {
            path.push(step.ident.to_string());
            return import(module, path, &step.tree);
        }
        syn::UseTree::Group(group) => {
            return group
                .items
                .iter()
                .for_each(|tree| import(module, path.clone(), tree));
        }
        syn::UseTree::Glob(_) => return module.globs.push(path),
        syn::UseTree::Name(name) => (&name.ident, None),
        syn::UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
    };
    if last != "self" {
        path.push(last.to_string());
    }
    module
        .imports
        .extend(name.or(path.last().cloned()).map(|name| (name, path)));
}

/// A path with `.` and `..` worked out as far as its text allows.
pub(crate) fn normalized(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if out.file_name().is_some() => drop(out.pop()),
            other => out.push(other),
        }
    }
    out
}
