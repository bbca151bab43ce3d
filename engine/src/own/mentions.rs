//! Finds which of a workspace's files, and which variables, its code may read as data.
//!
//! `include_str!`, `env!`, a build script and a test all name their files and their variables in
//! strings. Any string is taken for such a name, which errs only towards judging again.

use repok_harness::is_rust;
use repok_harness::suite::Workspace;
use repok_model::id::Digest;
use repok_source::normalized;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The starts of variables that the toolchain, the C library or common test libraries read, and
/// that no code of the workspace need name.
const READ_BY_TOOLS: [&str; 15] = [
    "CARGO_BUILD_",
    "CARGO_TARGET_",
    "CARGO_UNSTABLE_",
    "RUSTC",
    "RUSTDOC",
    "RUST_MIN_STACK",
    "RUST_TEST_",
    "CC",
    "CXX",
    "CFLAGS",
    "LANG",
    "LC_",
    "TZ",
    "PROPTEST_",
    "QUICKCHECK_",
];

/// No path is longer.
const LONGEST_NAME: usize = 4096;

#[derive(Default)]
pub struct Mentions {
    root: PathBuf,
    /// The last part of each string, as the name of a file or of a variable.
    names: BTreeSet<OsString>,
    /// Where each string leads as a path, from its file and from its package.
    paths: BTreeSet<PathBuf>,
    /// A digest of the variables that may be read, as they were at the start.
    pub digest: String,
}

impl Mentions {
    pub fn of(workspace: &Workspace) -> Mentions {
        let mut mentions = Mentions {
            root: workspace.root.clone(),
            ..Mentions::default()
        };

        let packages: Vec<PathBuf> = workspace.folders().collect();
        for path in workspace.files().keys().filter(|path| is_rust(path)) {
            let file = workspace.root.join(path);
            let around = packages.iter().filter(|folder| file.starts_with(folder));
            let mut starts: Vec<&Path> = around.map(PathBuf::as_path).collect();
            starts.extend(file.parent());
            mentions.read(&workspace.text(path).unwrap_or_default(), &starts);
        }

        mentions.digest = mentions.digest_variables();
        mentions
    }

    /// Whether the code names a file, or a folder that it is in. The path is absolute, or below the
    /// workspace's root.
    pub fn has(&self, file: &Path) -> bool {
        let file = self.root.join(file);
        self.names.contains(file.file_name().unwrap_or_default())
            || file.ancestors().any(|path| self.paths.contains(path))
    }

    /// Takes whatever stands between two quotes, so that no escape or raw string can hide a name.
    fn read(&mut self, source: &str, starts: &[&Path]) {
        let strings: BTreeSet<&str> = source.split('"').collect();
        for string in strings {
            if string.len() > LONGEST_NAME || string.contains('\n') {
                continue;
            }

            // A build script says `cargo:rerun-if-changed=PATH`, and a doctest may escape quotes.
            let string = string.rsplit('=').next().unwrap_or_default();
            let path = fixed_part(string.trim_end_matches('\\'));
            self.names.extend(path.file_name().map(OsStr::to_owned));
            self.add_path(path, starts);
        }
    }

    fn add_path(&mut self, path: &Path, starts: &[&Path]) {
        // `.` and `..` are too common to be taken for all that is in those folders.
        if path.file_name().is_none() {
            return;
        }

        // After `env!("CARGO_MANIFEST_DIR")`, a relative path starts with a slash.
        let relative = path.strip_prefix("/").unwrap_or(path);
        let places = starts.iter().map(|start| normalized(&start.join(relative)));
        self.paths.extend(places);
    }

    fn digest_variables(&self) -> String {
        let is_read = |name: &OsString| {
            let text = name.to_string_lossy();
            // A shell sets `_` anew for each command.
            (self.names.contains(name) && text != "_")
                || READ_BY_TOOLS.iter().any(|start| text.starts_with(start))
        };
        let variables: BTreeMap<OsString, OsString> = std::env::vars_os()
            .filter(|(name, _)| is_read(name))
            .collect();

        Digest::of([format!("{variables:?}")]).finish()
    }
}

/// A path up to its first part that a format or a glob fills in.
fn fixed_part(string: &str) -> &Path {
    match string.split_once(['{', '*']) {
        Some((start, _)) => Path::new(start.rsplit_once('/').map_or("", |(folder, _)| folder)),
        None => Path::new(string),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_name_files_and_folders() {
        let source = r#"
            const QUOTE: char = '"'; const OWN: &str = include_str!("own.rs");
            fn f() { read(concat!(env!("CARGO_MANIFEST_DIR"), "/data"), "..", ".") }
            fn g() { read(format!("../cases/{n}.rs")); println!("cargo:rerun-if-changed=ui") }"#;

        let mut mentions = Mentions {
            root: "/shop".into(),
            ..Mentions::default()
        };
        mentions.read(source, &["/shop".as_ref(), "/shop/src".as_ref()]);

        for file in ["src/own.rs", "data/a.rs", "cases/1.rs", "ui/first.rs"] {
            assert!(mentions.has(file.as_ref()), "{file}");
        }
        assert!(!mentions.has("src/lib.rs".as_ref()));
    }
}
