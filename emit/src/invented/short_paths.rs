//! Cuts the whole paths in templates down to their last names, and writes the imports for that.

use crate::file::WIDTH;
use repok_api::names::last_name;
use repok_model::doc::Doc;
use std::collections::{BTreeMap, BTreeSet};

/// Names that an import must not hide.
const PRELUDE: [&str; 12] = [
    "Result", "Option", "Some", "None", "Ok", "Err", "Vec", "String", "Box", "Default", "Iterator",
    "std",
];

pub(super) struct ShortPaths<'a> {
    /// Every path that a template may hold.
    paths: &'a BTreeSet<String>,
    /// Those that have been cut somewhere.
    imported: BTreeSet<&'a str>,
}

impl<'a> ShortPaths<'a> {
    pub(super) fn new(paths: &'a BTreeSet<String>) -> ShortPaths<'a> {
        ShortPaths {
            paths,
            imported: BTreeSet::new(),
        }
    }

    /// Code with each path cut to its last name, where that means nothing else.
    pub(super) fn shorten(&mut self, code: &str) -> String {
        let mut shortened = code.to_string();
        for path in self.paths {
            let name = last_name(path);
            if code.contains(path) && !PRELUDE.contains(&name) && self.count_named(name) == 1 {
                shortened = self.cut(&shortened, path);
            }
        }
        shortened
    }

    /// How many of the paths end in this name.
    pub(super) fn count_named(&self, name: &str) -> usize {
        let paths = self.paths.iter();
        paths.filter(|path| last_name(path) == name).count()
    }

    /// One `use` for each module.
    pub(super) fn imports(&self) -> String {
        let mut modules: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for path in &self.imported {
            if let Some((module, name)) = path.rsplit_once("::") {
                modules.entry(module).or_default().push(name);
            }
        }

        let mut text = String::new();
        for (module, names) in modules {
            if let [only] = names[..] {
                text += &format!("use {module}::{only};");
            } else {
                let names = names.into_iter().map(Doc::atom).collect();
                text += &Doc::group(format!("use {module}::{{"), names, "};").pretty(0, WIDTH);
            }
            text += "\n";
        }
        text
    }

    fn cut(&mut self, code: &str, path: &'a str) -> String {
        let name = last_name(path);
        let is_word = |c: char| c.is_alphanumeric() || c == '_';

        let mut pieces = code.split(path);
        let mut text = pieces.next().unwrap_or_default().to_string();
        for after in pieces {
            // A module may have the name of a function, so a lowercase name must be called.
            let is_item = name.starts_with(char::is_uppercase)
                || after.starts_with('(')
                || after.starts_with("::<");
            if is_item && !text.ends_with(is_word) && !after.starts_with(is_word) {
                self.imported.insert(path);
                text += name;
            } else {
                text += path;
            }
            text += after;
        }
        text
    }
}
