//! Writes the `use` lines of a file of tests, and refuses a file that could not see what it names.

use crate::Setting;
use repok_api::paths::public_path;
use repok_generator::imports::STD_PRELUDE;
use repok_model::{Error, Result};
use repok_source::ty::Ty;
use repok_source::{Crate, Declaration, FunctionId, TypeId};
use std::collections::BTreeSet;

/// The types that the expressions of stored values name without a path, each after its module.
const STD_TYPES: [(&str, &str); 13] = [
    ("cell", "Cell"),
    ("cell", "RefCell"),
    ("cell", "UnsafeCell"),
    ("cmp", "Reverse"),
    ("mem", "ManuallyDrop"),
    ("num", "NonZero"),
    ("num", "Saturating"),
    ("num", "Wrapping"),
    ("ptr", "NonNull"),
    ("rc", "Rc"),
    ("sync", "Arc"),
    ("sync", "Mutex"),
    ("sync", "RwLock"),
];

/// Collects the user's items that a file names, while that file is written.
pub(crate) struct Imports<'a> {
    setting: Setting<'a>,
    /// The types whose fields are named too.
    with_fields: BTreeSet<TypeId>,
    /// The other items, in the order in which they were met.
    items: Vec<&'a Declaration>,
}

impl<'a> Imports<'a> {
    pub(crate) fn new(setting: Setting<'a>) -> Imports<'a> {
        Imports {
            setting,
            with_fields: BTreeSet::new(),
            items: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, item: &'a Declaration) {
        self.items.push(item);
    }

    pub(crate) fn add_with_fields(&mut self, id: TypeId) {
        self.with_fields.insert(id);
    }

    /// Adds each of the crate's own types that a type is written with.
    pub(crate) fn add_parts_of(&mut self, ty: &Ty) {
        let krate = self.setting.krate;
        ty.walk(&mut |part| {
            if let Ty::User(id, _) = part {
                self.add(&krate[*id].declared);
            }
        });
    }

    /// Adds what a call needs: a free function itself, or the type of a method.
    pub(crate) fn add_callee(&mut self, function: FunctionId) {
        let krate = self.setting.krate;
        match krate.owner(function) {
            Some(owner) => self.add(&krate[owner].declared),
            None => self.add(&krate[function].declared),
        }
    }

    /// The imports of a file that holds these test functions.
    pub(crate) fn write(&self, functions: &str) -> Result<String> {
        let krate = self.setting.krate;
        if let Some(&id) = self.with_fields.iter().find(|&&id| self.hides_fields(id)) {
            let location = krate.location(&krate[id].declared);
            return Err(self.hidden_fields_error(id).at(location));
        }

        let types = self.with_fields.iter().map(|&id| &krate[id].declared);
        let mut lines = BTreeSet::new();
        for item in types.chain(self.items.iter().copied()) {
            lines.extend(self.import(item)?);
        }

        let mut text = match self.setting.library {
            Some(library) => extern_crate(krate, library),
            None => format!("{}use super::*;\n", std_prelude(krate)),
        };
        text.extend(lines);
        for (module, name) in STD_TYPES {
            let is_users = krate.types.iter().any(|ty| ty.declared.name == name);
            if starts_a_call(functions, name) && !is_users {
                text += &format!("use std::{module}::{name};\n");
            }
        }
        Ok(text)
    }

    /// Whether a type has fields that cannot be named where the file will stand.
    fn hides_fields(&self, id: TypeId) -> bool {
        let Setting { krate, subject, .. } = self.setting;
        let variants = krate[id].variants().iter();
        let mut fields = variants.flat_map(|variant| &variant.fields);
        if self.setting.library.is_some() {
            return fields.any(|field| !field.is_public);
        }

        // A module sees all that is private to the modules above it.
        let mut above = krate.ancestors(subject.home);
        let is_above = above.any(|module| module == krate[id].declared.module);
        !is_above && fields.any(|field| field.is_private)
    }

    fn hidden_fields_error(&self, id: TypeId) -> Error {
        let name = &self.setting.krate[id].declared.name;
        if self.setting.library.is_none() {
            let message = format!(
                "tests in one module cannot see the private fields of both the subject and `{name}`"
            );
            let help = "make those fields `pub(crate)`, or replay the suite with `repok test`";
            return Error::usage(message).help(help);
        }

        let message = format!(
            "a file in `tests` cannot see the private fields of `{name}`; \
             these tests must be a module of the crate"
        );
        let other_way = match self.setting.subject.ty {
            Some(Ty::User(subject, _)) if subject == id => {
                "keep only those that calls reach, with --style calls".into()
            }
            _ => format!("generate with --bound '{name}=via({name}::new)'"),
        };
        let help = format!("write them below `src`, as in -o src/exported.rs; or {other_way}");
        Error::usage(message).help(help)
    }

    /// The `use` line for an item, unless it is in scope without one.
    fn import(&self, item: &Declaration) -> Result<Option<String>> {
        let Setting { krate, subject, .. } = self.setting;
        let Some(library) = self.setting.library else {
            let is_in_parent = item.module == subject.home;
            return Ok((!is_in_parent).then(|| format!("use crate::{};\n", krate.path(item))));
        };

        // The user's helpers are copied into the file.
        if krate[item.file].is_helper {
            return Ok(None);
        }

        let Some(path) = public_path(krate, item) else {
            let message = format!(
                "a file in `tests` cannot name `{}`; these tests must be a module of the crate",
                item.name
            );
            return Err(Error::usage(message)
                .at(krate.location(item))
                .help("write them below `src`, as in -o src/exported.rs"));
        };
        Ok(Some(format!("use {library}::{path};\n")))
    }
}

/// What tests that are a crate of their own need before they can name the library.
pub(crate) fn extern_crate(krate: &Crate, library: &str) -> String {
    if krate.edition < 2018 {
        format!("extern crate {library};\n")
    } else {
        String::new()
    }
}

/// What tests that are a module of this crate must import before they can use `Vec` or `format!`.
pub(crate) fn std_prelude(krate: &Crate) -> &'static str {
    let root = &krate.files[0];
    if root.text.contains("no_std") {
        STD_PRELUDE
    } else {
        ""
    }
}

/// Whether code has a name at the start of a call, as in `Rc::new(…)` or `Reverse(…)`.
fn starts_a_call(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(start, _)| {
        let before = &code[..start];
        let after = &code[start + name.len()..];
        !before.ends_with(|c: char| c.is_alphanumeric() || c == ':')
            && after.starts_with([':', '('])
    })
}
