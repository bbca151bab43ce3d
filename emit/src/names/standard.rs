//! Imports the standard library's items that a file names without a path.

use crate::Setting;
use repok_source::{Crate, Namespace, Resolved};
use std::collections::BTreeSet;

/// What a module of a `no_std` crate lacks.
const STD_PRELUDE: &str = "extern crate std;
use self::std::{borrow::ToOwned, boxed::Box, format, vec, vec::Vec};
use self::std::{string::String, string::ToString};
";

/// The items that need an import wherever they are used, by their paths below `std`.
const OUTSIDE_THE_PRELUDE: [&str; 13] = [
    "cell::Cell",
    "cell::RefCell",
    "cell::UnsafeCell",
    "cmp::Reverse",
    "mem::ManuallyDrop",
    "num::NonZero",
    "num::Saturating",
    "num::Wrapping",
    "ptr::NonNull",
    "rc::Rc",
    "sync::Arc",
    "sync::Mutex",
    "sync::RwLock",
];

/// These need one only where `use super::*` brings in a namesake.
const IN_THE_PRELUDE: [&str; 12] = [
    "boxed::Box",
    "convert::From",
    "default::Default",
    "iter::IntoIterator",
    "option::Option",
    "option::Option::None",
    "option::Option::Some",
    "result::Result",
    "result::Result::Err",
    "result::Result::Ok",
    "string::String",
    "vec::Vec",
];

/// The paths to import, for a file that has these bare names.
pub(super) fn imports(setting: Setting, bare: &BTreeSet<String>) -> Vec<String> {
    let hidden = IN_THE_PRELUDE
        .into_iter()
        .filter(|path| is_hidden(setting, path));
    let needed = OUTSIDE_THE_PRELUDE.into_iter().chain(hidden);
    needed
        .filter(|path| bare.contains(repok_api::names::last_name(path)))
        .map(|path| format!("std::{path}"))
        .collect()
}

/// Whether an import is sure to change the meaning of no other code. One of `io::Result` would hide
/// the prelude's, and one of `Borrow` would bring a method that all types have.
pub(super) fn may_import(path: &str) -> bool {
    let name = repok_api::names::last_name(path);
    let mut prelude = IN_THE_PRELUDE.into_iter().map(repok_api::names::last_name);
    !prelude.any(|other| other == name) && !path.starts_with("borrow::Borrow") && name != "Error"
}

/// What tests that are a module of this crate must import before they can use `Vec` or `format!`.
fn std_prelude(krate: &Crate) -> &'static str {
    let root = &krate.files[0];
    if root.text.contains("no_std") {
        STD_PRELUDE
    } else {
        ""
    }
}

/// The same imports, for a module of this crate. If it is `no_std`, only the module itself has `std`.
pub(crate) fn as_module_of(krate: &Crate, imports: &str) -> String {
    match std_prelude(krate) {
        "" => imports.into(),
        prelude => format!("\n{imports}").replace("\nuse std::", "\nuse self::std::") + prelude,
    }
}

/// Whether the file's parent module has another item by the name of one of the prelude's.
fn is_hidden(setting: Setting, path: &str) -> bool {
    let krate = setting.krate;
    if setting.library.is_some() || std_prelude(krate).contains(path) {
        return false;
    }

    let name = repok_api::names::last_name(path);
    let Ok(parsed) = syn::parse_str(name) else {
        return false;
    };
    let is_another = |namespace| match krate.resolve(setting.subject.home, &parsed, namespace) {
        Some(Resolved::Foreign(found)) => found.len() > 1 && found[1..].join("::") != path,
        found => found.is_some(),
    };
    is_another(Namespace::Type) || is_another(Namespace::Value)
}
