//! A crate in a folder of its own, and the programs run on it.
//!
//! A test makes a [`Sandbox`], runs repok there, and checks what it said or what it stored:
//!
//! ```ignore
//! let sandbox = Sandbox::new("pub fn less(x: u8) -> u8 { x - 1 }");
//! sandbox.exits(1, "run --routine less --scope 2").says("overflow");
//! assert_eq!(sandbox.table("failures").len(), 1);
//! ```
//!
//! This file handles a sandbox's files. [`crates`] makes sandboxes, [`commands`] runs programs in
//! them, and [`tables`] reads the results.

mod commands;
mod crates;
pub mod git;
mod tables;

pub use commands::{REPOK, Ran};
pub use crates::manifest;
pub use tables::{Count, Row, parse_csv};

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// The database that commands use unless they name another.
const DATABASE: &str = "suite.db";

pub struct Sandbox {
    pub root: PathBuf,
}

impl Sandbox {
    /// Writes a file, and makes the folders above it.
    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn append(&self, path: &str, text: &str) {
        self.write(path, &(self.read(path) + text));
    }

    /// Replaces the first occurrence of `from`, which has to be there.
    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert!(text.contains(from), "`{from}` is not in {path}");
        self.write(path, &text.replacen(from, to, 1));
    }

    /// Every file with its bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_below(&self.root)
    }

    /// Removes `suite.db` if it is there, so that the next command starts afresh.
    pub fn remove_database(&self) {
        let _ = fs::remove_file(self.root.join(DATABASE));
    }

    /// A path outside the crate, for its tests to write to. Any file that is there is removed.
    pub fn outside(&self, name: &str) -> PathBuf {
        let path = self.root.with_extension(name);
        let _ = fs::remove_file(&path);
        path
    }
}

/// A place in repok's own repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Every file in a folder and its subfolders, with its bytes.
pub fn files_below(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    WalkDir::new(folder)
        .into_iter()
        .flatten()
        .filter(|entry| entry.file_type().is_file())
        .map(|entry| (entry.path().into(), fs::read(entry.path()).unwrap()))
        .collect()
}

/// A place among the files that tests leave below cargo's target directory.
fn scratch(path: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(path)
}
