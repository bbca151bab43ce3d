//! Records each kind of item in the crate's lists, and its name in its module.

use super::scope::Scope;
use super::{InMacros, Loader};
use crate::cfg::{Cfg, is_test_attribute};
use crate::ids::{FunctionId, ImplId, ROOT, TypeId};
use crate::items::{
    Constant, Declaration, FieldDef, Function, Impl, MacroItem, Module, Resolved, TestFunction,
    TypeBody, TypeDef, VariantDef,
};
use crate::syntax::{self, last_segment, range};
use crate::unread::{Unread, UnreadCode};
use quote::ToTokens;
use repok_model::Result;
use std::collections::BTreeSet;
use syn::spanned::Spanned;
use syn::{Attribute, Fields, Ident, ImplItem, Item, TraitItem, UseTree, Visibility};

/// What an item starts with. syn has a struct for each kind of item, and no trait that joins them.
struct Header<'a> {
    attributes: &'a [Attribute],
    visibility: &'a Visibility,
    name: &'a Ident,
    /// The byte at which a missing visibility would be put.
    start: usize,
}

/// The header of an item that has the fields `attrs`, `vis` and `ident`. `$start` names the field
/// of the token that follows its visibility.
macro_rules! header {
    ($item:ident, $start:ident) => {
        Header {
            attributes: &$item.attrs,
            visibility: &$item.vis,
            name: &$item.ident,
            start: range(&$item.$start).start,
        }
    };
}

impl Header<'_> {
    fn declare(&self, scope: &Scope) -> Declaration {
        scope
            .under(self.attributes)
            .declare(self.name, self.visibility, self.start)
    }
}

impl Loader<'_> {
    pub(super) fn add_items(&mut self, items: &[Item], scope: &Scope) -> Result<()> {
        for item in items {
            self.add_item(item, scope)?;
        }
        Ok(())
    }

    /// Functions are listed even if `cfg` removes them, so that their mutants can be reported. All
    /// else is listed only if it is compiled, or as far as it holds functions.
    pub(super) fn add_item(&mut self, item: &Item, scope: &Scope) -> Result<()> {
        match item {
            Item::Struct(item) => {
                let body = TypeBody::Struct(variant(scope.cfg, None, &item.fields));
                self.add_type(header!(item, struct_token), &item.generics, body, scope);
            }
            Item::Enum(item) => {
                let body = TypeBody::Enum(variants(scope.cfg, item));
                self.add_type(header!(item, enum_token), &item.generics, body, scope);
            }
            Item::Type(item) => {
                let body = TypeBody::Alias(item.ty.clone());
                self.add_type(header!(item, type_token), &item.generics, body, scope);
            }
            Item::Union(item) => {
                let body = TypeBody::Union;
                self.add_type(header!(item, union_token), &item.generics, body, scope);
            }
            Item::Fn(item) => {
                self.add_function(&item.attrs, &item.vis, &item.sig, &item.block, None, scope);
            }
            Item::Impl(item) => self.add_impl(item, &scope.under(&item.attrs)),
            Item::Trait(item) => self.add_trait(item, &scope.under(&item.attrs)),
            Item::Mod(item) => self.add_module(item, scope)?,
            Item::Const(item) if scope.keeps(&item.attrs) => {
                let value = Resolved::Constant(scope.module, item.expr.clone());
                let module = self.module_mut(scope.module);
                module.values.insert(item.ident.to_string(), value);
                self.add_constant(header!(item, ident), &item.ty, &item.expr, None, scope);
            }
            Item::Static(item) if scope.keeps(&item.attrs) => {
                self.add_constant(header!(item, ident), &item.ty, &item.expr, None, scope);
            }
            Item::ExternCrate(item) if scope.keeps(&item.attrs) => {
                add_extern_crate(self.module_mut(scope.module), item);
            }
            Item::Use(item) if scope.keeps(&item.attrs) => {
                let prefix = match item.leading_colon {
                    Some(_) => vec![String::new()],
                    None => Vec::new(),
                };
                add_imports(self.module_mut(scope.module), prefix, &item.tree);
            }
            Item::Macro(item) if scope.keeps(&item.attrs) => self.add_macro(item, scope)?,
            _ => {}
        }
        Ok(())
    }

    fn add_type(
        &mut self,
        header: Header,
        generics: &syn::Generics,
        body: TypeBody,
        scope: &Scope,
    ) {
        let declared = header.declare(scope);
        if !declared.is_active {
            return;
        }

        let id = TypeId(self.krate.types.len());
        let module = self.module_mut(scope.module);
        module
            .types
            .insert(declared.name.clone(), Resolved::Type(id));
        self.krate.types.push(TypeDef {
            declared,
            generics: generics.clone(),
            attributes: header.attributes.to_vec(),
            body,
        });
    }

    fn add_function(
        &mut self,
        attributes: &[Attribute],
        visibility: &Visibility,
        signature: &syn::Signature,
        body: &syn::Block,
        parent: Option<ImplId>,
        scope: &Scope,
    ) {
        let start = range(signature).start;
        let declared = scope
            .under(attributes)
            .declare(&signature.ident, visibility, start);

        // The working copy is built without the test harness, and so without `#[test]` functions.
        if attributes.iter().any(is_test_attribute) {
            let attributes = attributes.to_vec();
            return self.krate.tests.push(TestFunction {
                declared,
                attributes,
            });
        }

        if parent.is_none() && declared.is_active {
            let id = FunctionId(self.krate.functions.len());
            let module = self.module_mut(scope.module);
            module
                .values
                .insert(declared.name.clone(), Resolved::Function(id));
        }

        self.krate.functions.push(Function {
            declared,
            parent,
            attributes: attributes.to_vec(),
            signature: signature.clone(),
            body: body.clone(),
        });

        let text = &self.krate[scope.file].text;
        if self.in_macros == InMacros::Read
            && text[body.brace_token.span.join().byte_range()].contains("macro_rules")
        {
            self.read_local_macros(body, &scope.under(attributes));
        }
    }

    fn add_impl(&mut self, block: &syn::ItemImpl, scope: &Scope) {
        let trait_path = block.trait_.as_ref().map(|(_, path, _)| path.clone());
        let id = self.start_impl(&block.generics, (*block.self_ty).clone(), trait_path, scope);

        self.add_members(&block.items, id, scope);
        for item in &block.items {
            if let ImplItem::Macro(item) = item
                && scope.is_active
            {
                // What the macro writes is code of this type, whether or not it names the type.
                let mut call = self.macro_call(&item.mac, scope);
                syntax::identifiers(block.self_ty.to_token_stream(), &mut call.identifiers);
                self.krate.macros.push(call);
            }
        }
    }

    pub(super) fn add_members(&mut self, items: &[ImplItem], id: ImplId, scope: &Scope) {
        for item in items {
            match item {
                ImplItem::Fn(f) => {
                    self.add_function(&f.attrs, &f.vis, &f.sig, &f.block, Some(id), scope);
                }
                ImplItem::Type(item) => {
                    let associated_types = &mut self.krate.impls[id.0].associated_types;
                    associated_types.push((item.ident.to_string(), item.ty.clone()));
                }
                ImplItem::Const(item) if scope.is_active => {
                    self.add_constant(header!(item, ident), &item.ty, &item.expr, Some(id), scope);
                }
                ImplItem::Macro(item) if scope.keeps(&item.attrs) => {
                    self.note_macro(&item.mac, None, Some(id), &scope.under(&item.attrs));
                    if self.in_macros == InMacros::Read {
                        // Only the reading of a file can fail, and an impl holds no module.
                        _ = self.read_call(&item.mac, Some(id), &scope.under(&item.attrs));
                    }
                }
                _ => {}
            }
        }
    }

    /// A trait's default methods are listed as if they stood in `impl Trait for Trait`.
    fn add_trait(&mut self, block: &syn::ItemTrait, scope: &Scope) {
        let path = syn::Path::from(block.ident.clone());
        let self_ty = syn::Type::Path(syn::TypePath {
            qself: None,
            path: path.clone(),
        });
        let id = self.start_impl(&block.generics, self_ty, Some(path), scope);

        if scope.is_active {
            let declared = scope.declare(&block.ident, &block.vis, range(&block.trait_token).start);
            let resolved = Resolved::Trait(self.krate.path(&declared));
            self.module_mut(scope.module)
                .types
                .insert(declared.name.clone(), resolved);
            self.krate.traits.push(declared);
        }

        for item in &block.items {
            let TraitItem::Fn(f) = item else {
                continue;
            };
            let names = (block.ident.to_string(), f.sig.ident.to_string());
            self.krate.trait_methods.insert(names, f.attrs.clone());

            if let Some(body) = &f.default {
                self.add_function(
                    &f.attrs,
                    &Visibility::Inherited,
                    &f.sig,
                    body,
                    Some(id),
                    scope,
                );
            }
        }
    }

    /// Adds an `impl` that has no items yet.
    pub(super) fn start_impl(
        &mut self,
        generics: &syn::Generics,
        self_ty: syn::Type,
        trait_path: Option<syn::Path>,
        scope: &Scope,
    ) -> ImplId {
        let id = ImplId(self.krate.impls.len());
        self.krate.impls.push(Impl {
            module: scope.module,
            generics: generics.clone(),
            self_ty,
            trait_path,
            owner: None,
            associated_types: Vec::new(),
        });
        id
    }

    fn add_constant(
        &mut self,
        header: Header,
        ty: &syn::Type,
        value: &syn::Expr,
        parent: Option<ImplId>,
        scope: &Scope,
    ) {
        // Constants are listed to be mutated.
        if scope.expanded_after.is_some() {
            return;
        }
        self.krate.constants.push(Constant {
            declared: header.declare(scope),
            parent,
            ty: ty.clone(),
            value: value.clone(),
        });

        // A closure in a constant is code that runs later, and whose reads are not tracked. In that
        // it is like a macro that writes a function, so it is listed as one.
        let may_hold_closure = syntax::one_line(value).contains('|');
        if may_hold_closure {
            let mut identifiers = BTreeSet::from(["fn".to_string()]);
            syntax::identifiers(value.to_token_stream(), &mut identifiers);
            self.krate.macros.push(MacroItem {
                defines: None,
                calls: header.name.to_string(),
                identifiers,
                code: syntax::one_line(value),
                location: self.location(header.name, scope),
            });
        }
    }

    fn add_macro(&mut self, item: &syn::ItemMacro, scope: &Scope) -> Result<()> {
        let defines = item.ident.as_ref();
        self.note_macro(&item.mac, defines, None, &scope.under(&item.attrs));
        if scope.expanded_after.is_some() {
            return Ok(());
        }

        if let Some(included) = self.open_included(&item.mac, scope)? {
            let mut scope = scope.clone();
            scope.file = included.id;
            return self.add_items(&included.syntax.items, &scope);
        }

        let mut call = self.macro_call(&item.mac, scope);
        call.defines = item.ident.as_ref().map(Ident::to_string);

        let holds_code = call.identifiers.contains("fn") || call.identifiers.contains("mod");
        let unread = match call.calls.as_str() {
            "include" => Some(UnreadCode::Included),
            _ if self.in_macros == InMacros::Read => {
                self.read_macro(item, &scope.under(&item.attrs))?;
                None
            }
            name if call.defines.is_none() && holds_code => {
                Some(UnreadCode::InMacro { name: name.into() })
            }
            _ => None,
        };
        if let Some(code) = unread {
            let location = call.location.clone();
            self.krate.unread.push(Unread { location, code });
        }
        self.krate.macros.push(call);
        Ok(())
    }

    fn macro_call(&self, call: &syn::Macro, scope: &Scope) -> MacroItem {
        let mut identifiers = BTreeSet::new();
        syntax::identifiers(call.tokens.clone(), &mut identifiers);
        MacroItem {
            defines: None,
            calls: last_segment(&call.path),
            identifiers,
            code: call.tokens.to_string(),
            location: self.location(&call.path, scope),
        }
    }

    fn location(&self, node: &impl Spanned, scope: &Scope) -> repok_model::Location {
        self.krate[scope.file].location(range(node).start)
    }
}

fn variants(cfg: &Cfg, item: &syn::ItemEnum) -> Vec<VariantDef> {
    item.variants
        .iter()
        .filter(|written| cfg.keeps(&written.attrs))
        .map(|written| VariantDef {
            extras: syntax::without_docs(&written.attrs)
                + &syntax::one_line(&written.discriminant.as_ref().map(|(_, number)| number)),
            ..variant(cfg, Some(&written.ident), &written.fields)
        })
        .collect()
}

/// The variant of this name, or else the one variant of a struct.
fn variant(cfg: &Cfg, name: Option<&Ident>, written: &Fields) -> VariantDef {
    // The fields of an enum are as visible as the enum.
    let is_in_enum = name.is_some();

    let mut fields = Vec::new();
    for field in written.iter().filter(|field| cfg.keeps(&field.attrs)) {
        let (name, bytes) = match &field.ident {
            Some(name) => (name.to_string(), range(name)),
            None => (fields.len().to_string(), range(&field.ty)),
        };
        fields.push(FieldDef {
            name,
            ty: field.ty.clone(),
            is_private: !is_in_enum && field.vis == Visibility::Inherited,
            is_public: is_in_enum || matches!(field.vis, Visibility::Public(_)),
            offset: bytes.start,
        });
    }

    let braces = match written {
        Fields::Named(_) => true,
        Fields::Unnamed(_) => written.is_empty(),
        Fields::Unit => false,
    };
    VariantDef {
        name: name.map(Ident::to_string),
        braces,
        fields,
        extras: String::new(),
    }
}

fn add_extern_crate(module: &mut Module, item: &syn::ItemExternCrate) {
    let name = match &item.rename {
        Some((_, new_name)) => new_name,
        None => &item.ident,
    };
    let target = if item.ident == "self" {
        Resolved::Module(ROOT)
    } else {
        Resolved::Foreign(vec![item.ident.to_string()])
    };
    module.types.insert(name.to_string(), target);
}

/// Adds the imports of a `use` tree that stands after `path`.
fn add_imports(module: &mut Module, mut path: Vec<String>, tree: &UseTree) {
    // The `self` of `use a::{self}` adds nothing to the path.
    let extend = |path: &mut Vec<String>, last: &Ident| {
        if last != "self" {
            path.push(last.to_string());
        }
    };

    match tree {
        UseTree::Path(step) => {
            path.push(step.ident.to_string());
            add_imports(module, path, &step.tree);
        }
        UseTree::Group(group) => {
            for tree in &group.items {
                add_imports(module, path.clone(), tree);
            }
        }
        UseTree::Glob(_) => module.globs.push(path),
        UseTree::Name(last) => {
            extend(&mut path, &last.ident);
            if let Some(name) = path.last().cloned() {
                module.imports.push((name, path));
            }
        }
        UseTree::Rename(last) => {
            extend(&mut path, &last.ident);
            module.imports.push((last.rename.to_string(), path));
        }
    }
}
