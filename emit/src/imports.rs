//! Writes the `use` lines of a file of tests, and refuses one that could not see what it names.

use super::Writer;
use repok_generator::imports::{STD_PRELUDE, public_path};
use repok_model::{Error, Result};
use repok_source::ty::Ty;
use repok_source::{Declaration, FieldDef, TypeId};
use std::collections::BTreeSet;

/// What the expressions of stored values name without a path.
const STD_NAMES: [&str; 13] = [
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

impl Writer<'_> {
    pub(super) fn imports(&self, tests: &str) -> Result<String> {
        let (krate, home) = (self.krate, self.subject.home);
        let is_above = |id: TypeId| {
            self.library.is_none()
                && krate
                    .ancestors(home)
                    .any(|module| module == krate[id].declared.module)
        };
        let is_hidden = |field: &FieldDef| {
            if self.library.is_some() {
                !field.is_public
            } else {
                field.is_private
            }
        };
        let has_private = |id: TypeId| {
            krate[id]
                .variants()
                .iter()
                .flat_map(|variant| &variant.fields)
                .any(is_hidden)
        };
        if let Some(&id) = self
            .built
            .iter()
            .find(|&&id| !is_above(id) && has_private(id))
        {
            let name = &krate[id].declared.name;
            let error = match self.library {
                Some(_) => {
                    let is_subject = matches!(self.subject.ty, Some(Ty::User(own, _)) if own == id);
                    let other_way = if is_subject {
                        "keep only those that calls reach, with --style calls".into()
                    } else {
                        format!("generate with --bound '{name}=via({name}::new)'")
                    };
                    Error::usage(format!("a file in `tests` cannot see the private fields of `{name}`; these tests must be a module of the crate"))
        .help(format!("write them below `src`, as in -o src/exported.rs; or {other_way}"))
                }
                None => Error::usage(format!(
                    "tests in one module cannot see the private fields of both the subject and `{name}`"
                ))
                .help("make those fields `pub(crate)`, or replay the suite with `repok test`"),
            };
            return Err(error.at(krate.location(&krate[id].declared)));
        }
        let all = self
            .built
            .iter()
            .map(|&id| &krate[id].declared)
            .chain(self.named.iter().copied());
        let path = |declared: &Declaration| {
            match self.library {
            Some(_) if krate[declared.file].is_helper => Ok(String::new()),
            Some(library) => public_path(krate, declared)
                .map(|path| format!("use {library}::{path};\n"))
                .ok_or_else(|| {
                    Error::usage(format!(
                        "a file in `tests` cannot name `{}`; these tests must be a module of the crate",
                        declared.name
                    ))
                    .at(krate.location(declared))
                    .help("write them below `src`, as in -o src/exported.rs")
                }),
            None if declared.module == home => Ok(String::new()),
            None => Ok(format!("use crate::{};\n", krate.path(declared))),
        }
        };
        let mut text = match self.library {
            Some(library) if krate.edition < 2018 => format!("extern crate {library};\n"),
            Some(_) => String::new(),
            None if krate.files[0].text.contains("no_std") => {
                format!("{STD_PRELUDE}use super::*;\n")
            }
            None => "use super::*;\n".into(),
        };
        text.extend(all.map(path).collect::<Result<BTreeSet<_>>>()?);
        for path in STD_NAMES {
            let name = path.rsplit("::").next().unwrap_or_default();
            let is_called = |(at, _)| {
                !tests[..at].ends_with(|c: char| c.is_alphanumeric() || c == ':')
                    && tests[at + name.len()..].starts_with([':', '('])
            };
            if tests.match_indices(name).any(is_called)
                && krate.types.iter().all(|ty| ty.declared.name != name)
            {
                text += &format!("use std::{path};\n");
            }
        }
        Ok(text)
    }
}
