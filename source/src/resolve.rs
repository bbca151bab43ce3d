//! Finds the item that a path names, through `use`, globs and renames.

use crate::{Crate, FunctionId, ModuleId, ROOT, TypeBody, TypeId};

#[derive(Clone, Debug, PartialEq)]
pub enum Resolved {
    Module(ModuleId),
    Type(TypeId),
    /// A variant, or an associated item, of one of the crate's types.
    Member(TypeId, String),
    Function(FunctionId),
    Constant(ModuleId, Box<syn::Expr>),
    /// One of the crate's traits, by its path from the root.
    Trait(String),
    /// An item of another crate, or of the prelude if the path has one segment.
    Foreign(Vec<String>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    Type,
    Value,
}

/// The lookups under way, so that imports which lead back to themselves end.
type Pending = Vec<(ModuleId, String)>;

impl Crate {
    /// What a path means in a module.
    pub fn resolve(
        &self,
        module: ModuleId,
        path: &syn::Path,
        namespace: Namespace,
    ) -> Option<Resolved> {
        let root = path.leading_colon.map(|_| String::new());
        let segments: Vec<String> = root
            .into_iter()
            .chain(path.segments.iter().map(|s| s.ident.to_string()))
            .collect();
        self.follow(module, &segments, namespace, &mut Vec::new())
    }

    /// The struct or enum of this crate that a type names, behind references and aliases.
    pub fn definition_of(&self, mut module: ModuleId, ty: &syn::Type) -> Option<TypeId> {
        let mut ty = ty;
        for _ in 0..32 {
            ty = match ty {
                syn::Type::Reference(reference) => &reference.elem,
                syn::Type::Paren(inner) => &inner.elem,
                syn::Type::Path(path) => match self.resolve(module, &path.path, Namespace::Type)? {
                    Resolved::Type(id) => match &self[id].body {
                        TypeBody::Alias(target) => {
                            module = self[id].declared.module;
                            target
                        }
                        _ => return Some(id),
                    },
                    _ => return None,
                },
                _ => return None,
            };
        }
        None
    }

    fn follow(
        &self,
        module: ModuleId,
        path: &[String],
        namespace: Namespace,
        pending: &mut Pending,
    ) -> Option<Resolved> {
        let mut current = Resolved::Module(module);
        for (position, name) in path.iter().enumerate() {
            let namespace = if position + 1 == path.len() {
                namespace
            } else {
                Namespace::Type
            };
            current = match (current, name.as_str()) {
                (_, "") if self.edition > 2015 => Resolved::Foreign(Vec::new()),
                (_, "" | "crate") => Resolved::Module(ROOT),
                (same, "self") => same,
                (Resolved::Module(module), "super") => {
                    Resolved::Module(self[module].declared.module)
                }
                (Resolved::Module(inside), _) => {
                    match self.lookup(inside, name, namespace, pending) {
                        Some(found) => found,
                        None if position == 0 || path[0].is_empty() => {
                            Resolved::Foreign(vec![name.clone()])
                        }
                        None => return None,
                    }
                }
                (Resolved::Type(id), _) => {
                    let target = match &self[id].body {
                        TypeBody::Alias(target) => {
                            self.definition_of(self[id].declared.module, target)?
                        }
                        _ => id,
                    };
                    Resolved::Member(target, name.clone())
                }
                (Resolved::Foreign(prefix), _) => {
                    Resolved::Foreign([prefix, vec![name.clone()]].concat())
                }
                _ => return None,
            };
        }
        Some(current)
    }

    fn lookup(
        &self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
        pending: &mut Pending,
    ) -> Option<Resolved> {
        let scope = &self[module];
        let own = if namespace == Namespace::Type {
            &scope.types
        } else {
            &scope.values
        };
        let key = (module, name.to_string());
        if own.contains_key(name) || pending.contains(&key) {
            return own.get(name).cloned();
        }
        pending.push(key);
        let follow_import = |path: &[String], namespace, pending: &mut Pending| {
            let from_root = self.edition == 2015
                && !matches!(path.first().map(String::as_str), Some("self" | "super"));
            self.follow(
                if from_root { ROOT } else { module },
                path,
                namespace,
                pending,
            )
        };
        let mut imports = scope.imports.iter().filter(|import| import.0 == name);
        let found = imports
            .find_map(|import| follow_import(&import.1, namespace, pending))
            .or_else(|| {
                scope.globs.iter().find_map(|glob| {
                    match follow_import(glob, Namespace::Type, pending)? {
                        Resolved::Module(source) => self.lookup(source, name, namespace, pending),
                        Resolved::Type(id) => {
                            let has_variant = self[id]
                                .variants()
                                .iter()
                                .any(|variant| variant.name.as_deref() == Some(name));
                            has_variant.then(|| Resolved::Member(id, name.to_string()))
                        }
                        Resolved::Foreign(path)
                            if namespace == Namespace::Type && is_in_std_module(&path, name) =>
                        {
                            Some(Resolved::Foreign([path, vec![name.into()]].concat()))
                        }
                        _ => None,
                    }
                })
            });
        pending.pop();
        found
    }
}

/// Whether a glob import of this module brings in one of the standard library's types that values are built of.
fn is_in_std_module(path: &[String], name: &str) -> bool {
    let names = match path {
        [root, module] if matches!(root.as_str(), "std" | "core" | "alloc") => {
            match module.as_str() {
                "cell" => "Cell RefCell UnsafeCell",
                "collections" => "BTreeMap BTreeSet BinaryHeap HashMap HashSet LinkedList VecDeque",
                "marker" => "PhantomData",
                "num" if name.starts_with("NonZero") => name,
                "num" => "Saturating Wrapping",
                "ops" => "Range RangeFrom RangeInclusive RangeTo RangeToInclusive",
                "ptr" => "NonNull",
                "rc" => "Rc Weak",
                "sync" => "Arc Mutex RwLock Weak",
                _ => "",
            }
        }
        _ => "",
    };
    names.split(' ').any(|known| known == name)
}

#[test]
fn paths_resolve_through_renames_and_cyclic_globs() {
    let krate = Crate::parse(
        "mod a { pub use super::b::*; pub struct A; } mod b { pub use super::a::*; pub enum B { X } }
         use a::{B as Renamed, self as first}; use std::collections::HashMap;",
    )
    .unwrap();
    let resolve = |path: &str| krate.resolve(ROOT, &syn::parse_str(path).unwrap(), Namespace::Type);
    assert_eq!(
        resolve("Renamed::X"),
        Some(Resolved::Member(TypeId(1), "X".into()))
    );
    assert_eq!(resolve("first::A"), Some(Resolved::Type(TypeId(0))));
    assert_eq!(resolve("b::Missing"), None);
    assert_eq!(
        resolve("HashMap"),
        Some(Resolved::Foreign(
            ["std", "collections", "HashMap"].map(String::from).into()
        ))
    );
}
