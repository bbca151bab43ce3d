//! Reads a crate from its root file on, and lists the items that it finds.
//!
//! [`modules`] follows `mod` and `include!` to further files, and [`items`] records what is in
//! them.

mod expanding;
mod in_macros;
mod items;
mod modules;
mod scope;

use crate::cfg::Cfg;
use crate::file::File;
use crate::ids::{FileId, ModuleId, ROOT};
use crate::items::Module;
use crate::krate::Crate;
use crate::parse::{ParseError, parse};
use proc_macro2::{Ident, Span};
use repok_model::{Error, ErrorKind, Result};
use scope::Scope;
use std::io;
use std::path::{Path, PathBuf};

/// Gives the text of a file by its path below the workspace's root.
pub type Files<'a> = &'a dyn Fn(&Path) -> io::Result<String>;

/// What cargo knows of a crate.
#[derive(Clone, Debug)]
pub struct Target {
    /// The root file, relative to the workspace's root.
    pub root: PathBuf,
    pub edition: u32,
    pub cfg: Cfg,
}

impl Crate {
    /// Reads a crate. A file that cannot be found is noted in `unread`, unless it is the root.
    pub fn load(target: &Target, files: Files) -> Result<Crate> {
        Crate::read(target, files, InMacros::Unread)
    }

    /// The same, with the functions whose text stands in macros. Those can be edited, but not called.
    pub fn load_with_macros(target: &Target, files: Files) -> Result<Crate> {
        let mut krate = Crate::read(target, files, InMacros::Read)?;
        krate.leave_macros_of_tests();
        Ok(krate)
    }

    fn read(target: &Target, files: Files, in_macros: InMacros) -> Result<Crate> {
        let mut krate = Crate::empty(target.edition, target.cfg.clone());
        let mut loader = Loader {
            krate: &mut krate,
            files,
            in_macros,
        };

        let text = files(&target.root).map_err(|error| Error::io("read", &target.root, error))?;
        let end = text.len();
        let root = loader.add_file(File::new(&target.root, text))?;

        let directory = target.root.parent().unwrap_or(Path::new(""));
        let scope = Scope::new(&target.cfg, ROOT, root.id, directory);
        let name = Ident::new("crate", Span::call_site());
        let declared = scope.declare(&name, &syn::Visibility::Inherited, 0);
        loader
            .krate
            .modules
            .push(Module::new(declared, root.id, end));
        loader.add_items(&root.syntax.items, &scope)?;

        krate.find_owners();
        Ok(krate)
    }

    /// A crate of one file, with no `cfg` options set.
    pub fn parse(text: &str) -> Result<Crate> {
        let target = Target {
            root: "src/lib.rs".into(),
            edition: 2021,
            cfg: Cfg::default(),
        };
        Crate::load(&target, &|path| {
            if path == target.root {
                Ok(text.into())
            } else {
                no_files(path)
            }
        })
    }

    /// Adds a file of the user's helpers to a module, as `include!` would.
    pub fn add_helpers(&mut self, module: ModuleId, path: &Path, text: String) -> Result<FileId> {
        let cfg = self.cfg.clone();
        let mut loader = Loader {
            krate: self,
            files: &no_files,
            in_macros: InMacros::Unread,
        };

        let mut file = File::new(path, text);
        file.is_helper = true;
        let helpers = loader.add_file(file)?;

        let mut scope = Scope::new(&cfg, module, helpers.id, Path::new(""));
        scope.is_test_only = true;
        loader.add_items(&helpers.syntax.items, &scope)?;

        self.find_owners();
        Ok(helpers.id)
    }

    /// An `impl` may come before its type, so this has to wait until all items are listed.
    fn find_owners(&mut self) {
        for id in self.impl_ids() {
            self.impls[id.0].owner = self.definition_of(self[id].module, &self[id].self_ty);
        }
        self.shared_names = self.find_shared_names();
    }
}

/// Adds files and their items to a crate.
struct Loader<'a> {
    krate: &'a mut Crate,
    files: Files<'a>,
    in_macros: InMacros,
}

/// What becomes of the code that stands in macros.
#[derive(Clone, Copy, PartialEq)]
enum InMacros {
    Read,
    Unread,
}

/// A file that is in the crate, and whose items are still to be added.
struct ParsedFile {
    id: FileId,
    syntax: syn::File,
}

impl Loader<'_> {
    fn add_file(&mut self, file: File) -> Result<ParsedFile> {
        let syntax =
            parse(&file.text, self.krate.edition).map_err(|error| explain(error, &file))?;

        let id = FileId(self.krate.files.len());
        self.krate.files.push(file);
        Ok(ParsedFile { id, syntax })
    }

    fn module_mut(&mut self, module: ModuleId) -> &mut Module {
        &mut self.krate.modules[module.0]
    }
}

/// The error that the user sees for a file which was not parsed.
fn explain(error: ParseError, file: &File) -> Error {
    let path = &file.path;
    let offset = error.span().byte_range().start.min(file.text.len());

    let explained = match error {
        ParseError::Syntax(cause) => {
            let kind = if file.is_helper {
                ErrorKind::Usage
            } else {
                ErrorKind::Build
            };
            Error::new(kind, format!("`{path}` is not valid Rust: {cause}"))
                .help("fix the error, then run repok again")
        }
        ParseError::PastLimit(limit, _) => {
            Error::usage(format!("`{path}` is past repok's limit of {limit}"))
                .help("split it up; docs/reference/limits.md lists the limits")
        }
    };
    explained.at(file.location(offset))
}

fn no_files(_: &Path) -> io::Result<String> {
    Err(io::ErrorKind::NotFound.into())
}
