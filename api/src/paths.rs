//! Finds the paths by which a test names the crate's items.

use repok_source::{Crate, Declaration, ModuleId, Namespace, ROOT, Resolved};

/// Where a file of tests stands, which decides what it can name.
#[derive(Clone, Copy, PartialEq)]
pub enum Viewpoint<'a> {
    /// It is a crate of its own, as a file in `tests` is, and knows the library by this name.
    Outside(&'a str),
    /// It is a child of this module.
    Inside(ModuleId),
}

impl<'a> Viewpoint<'a> {
    /// Outside if there is a `library` to name, and else inside `home`.
    pub fn new(library: Option<&'a str>, home: ModuleId) -> Viewpoint<'a> {
        library.map_or(Viewpoint::Inside(home), Viewpoint::Outside)
    }

    /// The whole path of a type, a trait or a free function, if it can be named from here. It may
    /// end in another name than the item's own, if a `pub use` renames that.
    pub fn path_to(self, krate: &Crate, item: &Declaration) -> Option<String> {
        match self {
            Viewpoint::Outside(library) => {
                Some(format!("{library}::{}", public_path(krate, item)?))
            }
            Viewpoint::Inside(_) => {
                let mut on_the_way = std::iter::once(item).chain(krate.modules_around(item));
                let path = if on_the_way.all(|declared| self.sees(krate, declared)) {
                    krate.path(item)
                } else {
                    public_path(krate, item)?
                };
                Some(format!("crate::{path}"))
            }
        }
    }

    /// Whether an item's own visibility lets it be used from here, whatever modules it is in.
    pub fn sees(self, krate: &Crate, item: &Declaration) -> bool {
        let Viewpoint::Inside(home) = self else {
            return item.is_public;
        };

        let visibility = krate[item.file].text[item.visibility.clone()].replace(' ', "");
        let audience = match visibility.as_str() {
            "" | "pub(self)" => item.module,
            "pub(super)" => krate[item.module].declared.module,
            _ => ROOT,
        };
        krate.ancestors(home).any(|module| module == audience)
    }
}

/// The path by which other crates name an item: its own, or else that of a `pub use`.
fn public_path(krate: &Crate, declared: &Declaration) -> Option<String> {
    public_paths(krate, declared).next()
}

/// The same for each module that offers the item.
pub(crate) fn public_paths(krate: &Crate, declared: &Declaration) -> impl Iterator<Item = String> {
    let is_public = declared.is_public && !declared.is_test_only;
    let modules = [declared.module].into_iter().chain(krate.module_ids());
    let reachable = modules.filter(move |&module| is_public && is_reachable(krate, module));

    reachable.filter_map(|module| {
        let imported = krate[module].imported_names();
        let mut names = [declared.name.as_str()].into_iter().chain(imported);
        let name = names.find(|name| exports(krate, module, name, declared))?;
        Some(krate.path(&Declaration {
            module,
            name: name.into(),
            ..declared.clone()
        }))
    })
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
            // A constant resolves to its value alone.
            Some(Resolved::Constant(module, _)) => {
                return module == item.module && name == item.name;
            }
            Some(Resolved::Trait(path)) => return path == krate.path(item),
            _ => return false,
        };
        found.file == item.file && found.offset == item.offset
    };

    let may_export = module == item.module || krate[krate[module].file].text.contains("pub use");
    may_export && (is_the_item(Namespace::Type) || is_the_item(Namespace::Value))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "
        struct AtRoot;
        mod hidden {
            pub struct Renamed;
            pub(crate) struct Shared;
            pub(super) struct Near;
            struct Private;
            mod deeper { pub(super) struct Far; }
        }
        pub use hidden::Renamed as Other;";

    fn paths(viewpoint: Viewpoint) -> Vec<String> {
        let krate = Crate::parse(SOURCE).unwrap();
        let types = krate.types.iter();
        types
            .filter_map(|ty| viewpoint.path_to(&krate, &ty.declared))
            .collect()
    }

    #[test]
    fn another_crate_names_only_what_is_exported() {
        assert_eq!(paths(Viewpoint::Outside("lib")), ["lib::Other"]);
    }

    #[test]
    fn a_module_of_the_root_names_what_its_visibility_allows() {
        assert_eq!(
            paths(Viewpoint::Inside(ROOT)),
            [
                "crate::AtRoot",
                "crate::hidden::Renamed",
                "crate::hidden::Shared",
                "crate::hidden::Near"
            ]
        );
    }
}
