//! Finds the item that a path names, through `use`, globs and renames.
//!
//! A name in a module is one of its own items, or else one of its imports, or else comes from one
//! of its globs. Other crates are not read, so a path whose first name is none of those is taken to
//! lead into another crate or the prelude. Visibility is ignored, since the code is known to
//! compile.

use crate::ids::{ModuleId, ROOT, TypeId};
use crate::items::Resolved;
use crate::krate::Crate;

/// After this many references and aliases, a type is taken to be cyclic.
const MAX_INDIRECTIONS: u32 = 32;

/// A type and a value can have the same name. Modules and traits count as types.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    Type,
    Value,
}

impl Crate {
    /// What a path means in a module.
    pub fn resolve(
        &self,
        module: ModuleId,
        path: &syn::Path,
        namespace: Namespace,
    ) -> Option<Resolved> {
        let mut segments = Vec::new();
        if path.leading_colon.is_some() {
            segments.push(String::new());
        }
        segments.extend(
            path.segments
                .iter()
                .map(|segment| segment.ident.to_string()),
        );

        let mut resolver = Resolver {
            krate: self,
            pending: Vec::new(),
        };
        resolver.follow(module, &segments, namespace)
    }

    /// The struct or enum of this crate that a type names, behind references and aliases.
    pub fn definition_of<'a>(
        &'a self,
        mut module: ModuleId,
        mut ty: &'a syn::Type,
    ) -> Option<TypeId> {
        for _ in 0..MAX_INDIRECTIONS {
            ty = match ty {
                syn::Type::Reference(reference) => &reference.elem,
                syn::Type::Paren(inner) => &inner.elem,
                syn::Type::Path(path) => {
                    let Resolved::Type(id) = self.resolve(module, &path.path, Namespace::Type)?
                    else {
                        return None;
                    };
                    let Some(target) = self[id].aliased() else {
                        return Some(id);
                    };
                    module = self[id].declared.module;
                    target
                }
                _ => return None,
            };
        }
        None
    }
}

struct Resolver<'a> {
    krate: &'a Crate,
    /// The names that are being looked up, each with its module. Two modules may import each other
    /// by globs, and a lookup that comes back to itself must end.
    pending: Vec<(ModuleId, String)>,
}

impl Resolver<'_> {
    /// Follows a path from a module. A leading `::` is an empty first segment.
    fn follow(&mut self, start: ModuleId, path: &[String], wanted: Namespace) -> Option<Resolved> {
        let krate = self.krate;
        let mut current = Resolved::Module(start);
        for (position, name) in path.iter().enumerate() {
            let is_last = position + 1 == path.len();
            let namespace = if is_last { wanted } else { Namespace::Type };
            let may_be_foreign = position == 0 || path[0].is_empty();

            current = match (current, name.as_str()) {
                // `::a` is another crate, but in edition 2015 it is an item of the root.
                (_, "") if krate.edition > 2015 => Resolved::Foreign(Vec::new()),
                (_, "" | "crate") => Resolved::Module(ROOT),
                (same, "self") => same,
                (Resolved::Module(module), "super") => {
                    Resolved::Module(krate[module].declared.module)
                }
                (Resolved::Module(module), _) => match self.lookup(module, name, namespace) {
                    Some(found) => found,
                    None if may_be_foreign => Resolved::Foreign(vec![name.clone()]),
                    None => return None,
                },
                (Resolved::Type(id), _) => Resolved::Member(self.unaliased(id)?, name.clone()),
                (Resolved::Foreign(prefix), _) => foreign(prefix, name),
                _ => return None,
            };
        }
        Some(current)
    }

    fn unaliased(&self, id: TypeId) -> Option<TypeId> {
        let definition = &self.krate[id];
        match definition.aliased() {
            Some(target) => self.krate.definition_of(definition.declared.module, target),
            None => Some(id),
        }
    }

    /// What one name means in a module.
    fn lookup(&mut self, module: ModuleId, name: &str, namespace: Namespace) -> Option<Resolved> {
        let items = match namespace {
            Namespace::Type => &self.krate[module].types,
            Namespace::Value => &self.krate[module].values,
        };
        if let Some(item) = items.get(name) {
            return Some(item.clone());
        }

        let lookup = (module, name.to_string());
        if self.pending.contains(&lookup) {
            return None;
        }
        self.pending.push(lookup);
        let found = self.lookup_imported(module, name, namespace);
        self.pending.pop();
        found
    }

    fn lookup_imported(
        &mut self,
        module: ModuleId,
        name: &str,
        namespace: Namespace,
    ) -> Option<Resolved> {
        let krate = self.krate;
        for (imported, path) in &krate[module].imports {
            if imported == name
                && let Some(found) = self.follow_import(module, path, namespace)
            {
                return Some(found);
            }
        }

        for glob in &krate[module].globs {
            if let Some(source) = self.follow_import(module, glob, Namespace::Type)
                && let Some(found) = self.lookup_in_glob(source, name, namespace)
            {
                return Some(found);
            }
        }
        None
    }

    /// What `use source::*` brings in under a name.
    fn lookup_in_glob(
        &mut self,
        source: Resolved,
        name: &str,
        namespace: Namespace,
    ) -> Option<Resolved> {
        match source {
            Resolved::Module(module) => self.lookup(module, name, namespace),
            Resolved::Type(id) => {
                let mut variants = self.krate[id].variants().iter();
                let has_variant = variants.any(|variant| variant.name.as_deref() == Some(name));
                has_variant.then(|| Resolved::Member(id, name.to_string()))
            }
            Resolved::Foreign(path) if namespace == Namespace::Type && is_std_type(&path, name) => {
                Some(foreign(path, name))
            }
            _ => None,
        }
    }

    /// Follows the path of a `use`. In edition 2015 that starts at the root, unless it says
    /// otherwise.
    fn follow_import(
        &mut self,
        module: ModuleId,
        path: &[String],
        namespace: Namespace,
    ) -> Option<Resolved> {
        let is_relative = self.krate.edition != 2015
            || matches!(path.first().map(String::as_str), Some("self" | "super"));
        let start = if is_relative { module } else { ROOT };
        self.follow(start, path, namespace)
    }
}

fn foreign(mut prefix: Vec<String>, name: &str) -> Resolved {
    prefix.push(name.into());
    Resolved::Foreign(prefix)
}

/// Whether a module of the standard library has a type of this name. Only the types that repok can
/// build values of are known.
fn is_std_type(module: &[String], name: &str) -> bool {
    let [library, module] = module else {
        return false;
    };
    if !matches!(library.as_str(), "std" | "core" | "alloc") {
        return false;
    }

    let types = match module.as_str() {
        "cell" => "Cell RefCell UnsafeCell",
        "collections" => "BTreeMap BTreeSet BinaryHeap HashMap HashSet LinkedList VecDeque",
        "marker" => "PhantomData",
        "num" if name.starts_with("NonZero") => return true,
        "num" => "Saturating Wrapping",
        "ops" => "Range RangeFrom RangeInclusive RangeTo RangeToInclusive",
        "ptr" => "NonNull",
        "rc" => "Rc Weak",
        "sync" => "Arc Mutex RwLock Weak",
        _ => return false,
    };
    types.split(' ').any(|ty| ty == name)
}

#[test]
fn paths_resolve_through_renames_and_cyclic_globs() {
    let source = "
        mod a { pub use super::b::*; pub struct A; }
        mod b { pub use super::a::*; pub enum B { X } }
        use a::{B as Renamed, self as first};
        use std::collections::HashMap;";
    let krate = Crate::parse(source).unwrap();
    let resolve = |path: &str| krate.resolve(ROOT, &syn::parse_str(path).unwrap(), Namespace::Type);

    let variant = Resolved::Member(TypeId(1), "X".into());
    assert_eq!(resolve("Renamed::X"), Some(variant));
    assert_eq!(resolve("first::A"), Some(Resolved::Type(TypeId(0))));
    assert_eq!(resolve("b::Missing"), None);

    let hash_map = ["std", "collections", "HashMap"].map(String::from);
    assert_eq!(resolve("HashMap"), Some(Resolved::Foreign(hash_map.into())));
}
