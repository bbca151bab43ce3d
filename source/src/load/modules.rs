//! Follows `mod` and `include!` to further files, by the compiler's rules.

use super::scope::Scope;
use super::{Loader, ParsedFile};
use crate::file::{File, normalized};
use crate::ids::ModuleId;
use crate::items::{Declaration, Module, Resolved};
use crate::syntax::range;
use crate::unread::{Unread, UnreadCode};
use quote::ToTokens;
use repok_model::Result;
use std::path::{Component, Path, PathBuf};
use syn::{Attribute, Item, ItemMod, LitStr, Meta};

impl Loader<'_> {
    /// Adds a module and its items, whether they stand in braces or in a file of their own.
    pub(super) fn add_module(&mut self, item: &ItemMod, outer: &Scope) -> Result<()> {
        let mut scope = outer.under(&item.attrs);
        let declared = scope.declare(&item.ident, &item.vis, range(&item.mod_token).start);
        let name = declared.name.trim_start_matches("r#");
        let given_path = path_attribute(&item.attrs, outer);
        let usual_directory = outer.child_directory.join(name);

        if let Some((brace, items)) = &item.content {
            scope.child_directory = given_path.unwrap_or(usual_directory);
            scope.path_base = scope.child_directory.clone();
            let end = brace.span.close().byte_range().start;
            return self.enter_module(declared, scope, items, end);
        }

        let candidates = match &given_path {
            Some(path) => vec![path.clone()],
            None => vec![
                outer.child_directory.join(format!("{name}.rs")),
                usual_directory.join("mod.rs"),
            ],
        };
        let Some(file) = self.open(&candidates, &scope)? else {
            if scope.is_active {
                let location = self.krate.location(&declared);
                let code = UnreadCode::Module { name: name.into() };
                self.krate.unread.push(Unread { location, code });
            }
            return Ok(());
        };

        // The file may start with attributes of its own, such as `#![cfg(unix)]`.
        let mut scope = scope.under(&file.syntax.attrs);
        scope.file = file.id;
        scope.path_base = Path::new(&self.krate[file.id].path).with_file_name("");
        // A file that `#[path]` names has its children beside it, as a `mod.rs` has.
        scope.child_directory = match given_path {
            Some(_) => scope.path_base.clone(),
            None => usual_directory,
        };
        let end = self.krate[file.id].text.len();
        self.enter_module(declared, scope, &file.syntax.items, end)
    }

    /// The file that a macro call stands for, if it is an `include!` of a literal path.
    pub(super) fn open_included(
        &mut self,
        call: &syn::Macro,
        scope: &Scope,
    ) -> Result<Option<ParsedFile>> {
        if call.path.is_ident("include")
            && let Ok(name) = call.parse_body::<LitStr>()
        {
            let path = Path::new(&self.krate[scope.file].path).with_file_name(name.value());
            return self.open(&[path], scope);
        }
        Ok(None)
    }

    /// Adds a module whose `items` have this scope, and end at the byte `end` of its file.
    fn enter_module(
        &mut self,
        mut declared: Declaration,
        mut scope: Scope,
        items: &[Item],
        end: usize,
    ) -> Result<()> {
        declared.is_active = scope.is_active;
        declared.is_test_only = scope.is_test_only;
        scope.module = ModuleId(self.krate.modules.len());

        if scope.is_active {
            let parent = self.module_mut(declared.module);
            parent
                .types
                .insert(declared.name.clone(), Resolved::Module(scope.module));
        }
        self.krate
            .modules
            .push(Module::new(declared, scope.file, end));
        self.add_items(items, &scope)
    }

    /// Reads the first of these files that exists and may be edited. A file is edited in one place,
    /// the working copy, so it may belong to only one module. It must be inside the workspace,
    /// unless the whole crate is outside.
    fn open(&mut self, candidates: &[PathBuf], scope: &Scope) -> Result<Option<ParsedFile>> {
        for candidate in candidates {
            let path = normalized(candidate);
            let is_inside = match path.components().next() {
                Some(Component::Normal(_)) => true,
                Some(Component::ParentDir) => self.krate.files[0].path.starts_with("../"),
                _ => false,
            };
            let is_taken = self
                .krate
                .files
                .iter()
                .any(|file| Path::new(&file.path) == path);
            if !is_inside || is_taken {
                continue;
            }
            let Ok(text) = (self.files)(&path) else {
                continue;
            };

            return match self.add_file(File::new(&path, text)) {
                Ok(file) => Ok(Some(file)),
                Err(error) if scope.is_active => Err(error),
                // The compiler does not read this file, so it need not be valid Rust.
                Err(_) => Ok(None),
            };
        }
        Ok(None)
    }
}

/// Where the `#[path = "…"]` of a module points, if it has one.
fn path_attribute(attributes: &[Attribute], scope: &Scope) -> Option<PathBuf> {
    for attribute in scope.cfg.effective(attributes) {
        if let Meta::NameValue(pair) = attribute
            && pair.path.is_ident("path")
            && let Ok(path) = syn::parse2::<LitStr>(pair.value.to_token_stream())
        {
            return Some(scope.path_base.join(path.value()));
        }
    }
    None
}
