//! Decides how a file names each item, and writes its imports.
//!
//! Tests come with each of the crate's items under its whole path, as in `crate::tree::Node`, so
//! any bare name in them is a variable, a helper or the standard library's. A path is cut down to
//! its last name only if that then means nothing else in the file:
//!
//! ```text
//! let mut bump: Vec<crate::Box> = vec![];      let mut bump: Vec<Box> = vec![];
//! crate::bump(&mut bump);                      lib::bump(&mut bump);
//! ```

mod scanning;
mod standard;

pub(crate) use scanning::renamed_variable;
pub(crate) use standard::as_module_of;

use crate::Setting;
use crate::printing::{printed, tokens};
use proc_macro2::TokenStream;
use repok_api::names::last_name;
use repok_model::{Error, Result};
use repok_source::syntax::identifiers;
use repok_source::{Crate, Declaration};
use scanning::{Items, bare_names, replace_paths, replace_std_paths, with_std_macros};
use std::collections::{BTreeMap, BTreeSet};

pub(crate) struct Names<'a> {
    setting: Setting<'a>,
    items: Items<'a>,
    /// How each item that the file mentions is named, by its path from the crate's root.
    spellings: BTreeMap<String, Spelling>,
    /// The names that stand in the file without a path.
    bare: BTreeSet<String>,
    /// The standard library's types and traits that it imports, by their paths below `std`.
    std_imports: BTreeSet<String>,
    /// Whether the file has `use super::*`.
    sees_parent: bool,
}

struct Spelling {
    /// The whole path by which the file can reach the item.
    path: String,
    /// Whether the last name of that is enough.
    is_short: bool,
    needs_import: bool,
}

impl<'a> Names<'a> {
    /// `code` is all that repok has written for the file. It fails if an item is out of reach.
    pub(crate) fn choose(setting: Setting<'a>, code: TokenStream) -> Result<Names<'a>> {
        let items = nameable_items(setting.krate);
        let mut mentioned = mentioned_by_user(setting, &items);
        let mut bare = BTreeSet::new();
        bare_names(code.clone(), &mut bare);
        bare.retain(|name| !mentioned.iter().any(|path| last_name(path) == name));

        replace_paths(code, &items, &mut |path, _| {
            mentioned.insert(path.into());
            TokenStream::new()
        });

        let mut paths = BTreeMap::new();
        for key in mentioned {
            let path = reach(setting, items[&key])?;
            paths.insert(key, path);
        }

        let sees_parent = setting.library.is_none() && !would_take_variable(setting.krate, &bare);
        let mut spellings = BTreeMap::new();
        for (key, path) in &paths {
            let name = last_name(path);
            let namesakes = paths.values().filter(|other| last_name(other) == name);
            let is_short = namesakes.count() == 1 && !bare.contains(name);

            let item = items[key];
            let is_in_parent = sees_parent && item.module == setting.subject.home;
            let is_in_scope = is_in_parent || setting.krate[item.file].is_helper;

            let spelling = Spelling {
                path: path.clone(),
                is_short,
                needs_import: is_short && !is_in_scope,
            };
            spellings.insert(key.clone(), spelling);
        }

        Ok(Names {
            setting,
            items,
            spellings,
            bare,
            std_imports: BTreeSet::new(),
            sees_parent,
        })
    }

    /// Also has the types and traits of the standard library imported that this code names, as far as
    /// their names are free.
    pub(crate) fn importing_std(mut self, code: TokenStream) -> Names<'a> {
        let mut paths = BTreeSet::new();
        replace_std_paths(code, &mut |path| {
            paths.insert(path.to_string());
            false
        });

        let is_free = |path: &&String| {
            let name = last_name(path);
            paths
                .iter()
                .filter(|other| last_name(other) == name)
                .count()
                == 1
                && standard::may_import(path)
                && !self.bare.contains(name)
                && !self.items.values().any(|item| item.name == name)
                && !self
                    .spellings
                    .values()
                    .any(|it| last_name(&it.path) == name)
        };
        self.std_imports = paths.iter().filter(is_free).cloned().collect();
        self
    }

    /// The code with each item as the file names it.
    pub(crate) fn shorten(&self, code: TokenStream) -> TokenStream {
        let macros = self.setting.krate.macros.iter();
        let defined = macros.filter_map(|item| item.defines.as_deref()).collect();
        let code = with_std_macros(code, &defined);
        let code = replace_std_paths(code, &mut |path| self.std_imports.contains(path));

        replace_paths(code, &self.items, &mut |key, is_imported| {
            let Spelling { path, is_short, .. } = &self.spellings[key];
            let written = if *is_short && !is_imported {
                last_name(path)
            } else {
                path
            };
            written.parse().expect("a path is made of tokens")
        })
    }

    /// The lines that bring the short names into scope.
    pub(crate) fn imports(&self) -> Result<String> {
        let krate = self.setting.krate;
        let mut text = match self.setting.library {
            Some(library) if krate.edition < 2018 => format!("extern crate {library};\n"),
            None if self.sees_parent => "use super::*;\n".into(),
            _ => String::new(),
        };

        let imported = self
            .spellings
            .values()
            .filter(|spelling| spelling.needs_import);
        let paths: Vec<String> = imported.map(|spelling| spelling.path.clone()).collect();
        text += &use_lines(&paths)?;

        let mut standard = standard::imports(self.setting, &self.bare);
        standard.extend(self.std_imports.iter().map(|path| format!("std::{path}")));
        text += &use_lines(&standard)?;
        Ok(match self.setting.library {
            Some(_) => text,
            None => as_module_of(krate, &text).trim_start().into(),
        })
    }
}

/// The crate's types, traits, free functions and free constants.
fn nameable_items(krate: &Crate) -> Items<'_> {
    let types = krate.types.iter().map(|ty| &ty.declared);
    let functions = krate
        .functions
        .iter()
        .filter(|function| function.parent.is_none());

    let constants = krate.constants.iter().filter(|it| it.parent.is_none());

    let all = functions
        .map(|function| &function.declared)
        .chain(constants.map(|constant| &constant.declared))
        .chain(&krate.traits)
        .chain(types);
    all.filter(|item| item.is_active)
        .map(|item| (krate.path(item), item))
        .collect()
}

/// The paths of the types that the user's own code names. It was written for the subject's module,
/// so a file that stands outside the crate must import them.
fn mentioned_by_user(setting: Setting, items: &Items) -> BTreeSet<String> {
    let Setting { krate, subject, .. } = setting;
    let observe = subject.observe.iter().map(|code| &code.text);
    let with = subject.with.iter().map(|&file| &krate[file].text);

    let mut words = BTreeSet::new();
    for text in observe.chain(with) {
        identifiers(text.parse().unwrap_or_default(), &mut words);
    }

    let is_mentioned = |item: &Declaration| {
        let is_reachable = setting.viewpoint().path_to(krate, item).is_some();
        item.module == subject.home && words.contains(&item.name) && is_reachable
    };
    let mentioned = items.iter().filter(|(_, item)| is_mentioned(item));
    mentioned.map(|(path, _)| path.clone()).collect()
}

/// The whole path by which the file can name an item.
fn reach(setting: Setting, item: &Declaration) -> Result<String> {
    let krate = setting.krate;

    // The user's helpers are copied into the file.
    if krate[item.file].is_helper {
        return Ok(format!("self::{}", item.name));
    }
    if let Some(path) = setting.viewpoint().path_to(krate, item) {
        return Ok(path);
    }

    let name = &item.name;
    let error = match setting.library {
        Some(_) => Error::usage(format!(
            "a file in `tests` cannot name `{name}`; these tests must be a module of the crate"
        ))
        .help("write them below `src`, as in -o src/exported.rs"),
        None => Error::usage(format!(
            "tests in the subject's module cannot name `{name}`"
        ))
        .help("make it `pub(crate)`, or replay the suite with `repok test`"),
    };
    Err(error.at(krate.location(item)))
}

/// Whether a constant or a struct of the crate has the name of one of the file's variables. If it
/// were in scope, a `let` would take that name for a pattern.
fn would_take_variable(krate: &Crate, bare: &BTreeSet<String>) -> bool {
    let constants = krate
        .constants
        .iter()
        .map(|constant| &constant.declared.name);
    let mut names = constants.chain(krate.types.iter().map(|ty| &ty.declared.name));
    names.any(|name| !name.starts_with(char::is_uppercase) && bare.contains(name))
}

/// One `use` for each module.
fn use_lines(paths: &[String]) -> Result<String> {
    let mut modules: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (module, name) in paths.iter().filter_map(|path| path.rsplit_once("::")) {
        modules.entry(module).or_default().insert(name);
    }

    let mut lines = String::new();
    for (module, names) in modules {
        lines += &format!("use {module}::{{{}}};", Vec::from_iter(names).join(", "));
    }
    printed(tokens(&lines)?)
}
