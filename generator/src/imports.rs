//! What generated code must import to name the items of the standard library and of the user.

use repok_source::{Crate, Declaration, ModuleId, Namespace, ROOT, Resolved};

/// What a module of a `no_std` crate lacks.
pub const STD_PRELUDE: &str =
    "extern crate std;\nuse self::std::{boxed::Box, format, string::String, vec, vec::Vec};\n";

/// The path by which other crates name a type or a free function: its own, or else that of a `pub use`.
pub fn public_path(krate: &Crate, declared: &Declaration) -> Option<String> {
    let is_open = |module: ModuleId| {
        krate
            .ancestors(module)
            .all(|each| each == ROOT || krate[each].declared.is_public)
    };
    let has_it = |&(module, name): &(ModuleId, &str)| {
        let found = [Namespace::Type, Namespace::Value].map(|namespace| {
            match krate.resolve(module, &syn::parse_str(name).ok()?, namespace) {
                Some(Resolved::Type(id)) => Some(&krate[id].declared),
                Some(Resolved::Function(id)) => Some(&krate[id].declared),
                _ => None,
            }
        });
        let is_exported =
            module == declared.module || krate[krate[module].file].text.contains("pub use");
        is_exported
            && found
                .into_iter()
                .flatten()
                .any(|found| (found.file, found.offset) == (declared.file, declared.offset))
    };
    let modules = [declared.module]
        .into_iter()
        .chain(krate.module_ids())
        .filter(|&module| is_open(module));
    let mut names = modules.flat_map(|module| {
        [declared.name.as_str()]
            .into_iter()
            .chain(krate[module].imported_names())
            .map(move |name| (module, name))
    });
    let (module, name) = names
        .find(has_it)
        .filter(|_| declared.is_public && !declared.is_test_only)?;
    let path = krate.path(&Declaration {
        module,
        name: name.into(),
        ..declared.clone()
    });
    Some(if name == declared.name {
        path
    } else {
        format!("{path} as {}", declared.name)
    })
}
