//! Finds the paths by which a test names the crate's items.

use crate::names::last_name;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, Declaration, ModuleId, Namespace, ROOT, Resolved};
use std::collections::BTreeSet;

/// The path by which other crates name a type or a free function: its own, or else that of a
/// `pub use`. If that renames it, the path ends in `as` and the item's own name.
pub fn public_path(krate: &Crate, declared: &Declaration) -> Option<String> {
    if !declared.is_public || declared.is_test_only {
        return None;
    }

    let modules = [declared.module].into_iter().chain(krate.module_ids());
    for module in modules.filter(|&module| is_reachable(krate, module)) {
        let imported = krate[module].imported_names();
        let mut names = [declared.name.as_str()].into_iter().chain(imported);
        let Some(name) = names.find(|name| exports(krate, module, name, declared)) else {
            continue;
        };

        let path = krate.path(&Declaration {
            module,
            name: name.into(),
            ..declared.clone()
        });
        if name == declared.name {
            return Some(path);
        }
        return Some(format!("{path} as {}", declared.name));
    }
    None
}

/// Writes items and types by their whole paths, and remembers each path that it has written.
/// An error says which item a test cannot name.
pub(crate) struct Paths<'a> {
    krate: &'a Crate,
    /// The library's name, if the tests are another crate.
    library: Option<&'a str>,
    pub(crate) written: BTreeSet<String>,
}

impl<'a> Paths<'a> {
    pub(crate) fn new(krate: &'a Crate, library: Option<&'a str>) -> Paths<'a> {
        Paths {
            krate,
            library,
            written: BTreeSet::new(),
        }
    }

    pub(crate) fn of_item(&mut self, declared: &Declaration) -> Result<String, String> {
        let path = match self.library {
            Some(library) => {
                let import = public_path(self.krate, declared)
                    .ok_or_else(|| format!("`{}` is private", declared.name))?;
                let path = import.split(" as ").next().unwrap_or_default();
                format!("{library}::{path}")
            }
            None => format!("crate::{}", self.krate.path(declared)),
        };
        self.written.insert(path.clone());
        Ok(path)
    }

    pub(crate) fn of_type(&mut self, ty: &Ty) -> Result<String, String> {
        Ok(self.krate.write(&self.qualify(ty)?, Style::Exported))
    }

    /// The same type, with each of the crate's own types under its whole path.
    pub(crate) fn qualify(&mut self, ty: &Ty) -> Result<Ty, String> {
        Ok(match ty {
            Ty::User(id, arguments) => {
                let arguments = self.qualify_all(arguments)?;
                Ty::Foreign(vec![self.of_item(&self.krate[*id].declared)?], arguments)
            }
            Ty::Foreign(path, arguments) => {
                let path = match self.library {
                    Some(library) if path[0] == "crate" => {
                        vec![library.into(), self.of_trait(&path[1]).into()]
                    }
                    _ => path.clone(),
                };
                Ty::Foreign(path, self.qualify_all(arguments)?)
            }
            Ty::Tuple(items) => Ty::Tuple(self.qualify_all(items)?),
            Ty::Reference { mutable, target } => Ty::Reference {
                mutable: *mutable,
                target: self.qualify(target)?.into(),
            },
            Ty::Slice(item) => Ty::Slice(self.qualify(item)?.into()),
            Ty::Array(item, len) => Ty::Array(self.qualify(item)?.into(), len.clone()),
            other => other.clone(),
        })
    }

    pub(crate) fn qualify_all(&mut self, types: &[Ty]) -> Result<Vec<Ty>, String> {
        types.iter().map(|ty| self.qualify(ty)).collect()
    }

    /// A trait of the crate goes by its name alone if the root has that name for it.
    fn of_trait<'p>(&self, path: &'p str) -> &'p str {
        let name = last_name(path);
        let parsed = syn::parse_str(name).ok();
        match parsed.and_then(|name| self.krate.resolve(ROOT, &name, Namespace::Type)) {
            Some(Resolved::Trait(at_root)) if at_root == path => name,
            _ => path,
        }
    }
}

/// Whether a module is public, and so are all those above it.
fn is_reachable(krate: &Crate, module: ModuleId) -> bool {
    let mut ancestors = krate.ancestors(module);
    ancestors.all(|ancestor| ancestor == ROOT || krate[ancestor].declared.is_public)
}

/// Whether a module seems to offer an item under this name.
fn exports(krate: &Crate, module: ModuleId, name: &str, item: &Declaration) -> bool {
    let Ok(path) = syn::parse_str(name) else {
        return false;
    };
    let is_the_item = |namespace| {
        let found = match krate.resolve(module, &path, namespace) {
            Some(Resolved::Type(id)) => &krate[id].declared,
            Some(Resolved::Function(id)) => &krate[id].declared,
            _ => return false,
        };
        found.file == item.file && found.offset == item.offset
    };

    let may_export = module == item.module || krate[krate[module].file].text.contains("pub use");
    may_export && (is_the_item(Namespace::Type) || is_the_item(Namespace::Value))
}
