//! Allows for build scripts that write among the sources.
//!
//! Cargo does not know of such a file. Once the copy is restored, it would not run the script
//! again, and would build from the user's stale version. So the copy keeps a list of what repok has
//! written there, and any other content must be a script's or a test's.

use super::WorkingCopy;
use super::entry::Entry;
use super::listing::digest;
use super::repository::GIT;
use crate::files;
use repok_model::{Error, ErrorKind, Result};
use repok_source::normalized;
use repok_source::outline::tokens;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The list, beside the copy. Each line has a digest and a path.
const WRITTEN: &str = "written";

impl WorkingCopy<'_> {
    /// Whether any file holds what repok has not written.
    pub(super) fn has_rewritten_files(&self) -> bool {
        let written = self.written();
        let written: BTreeSet<&str> = written.split_inclusive('\n').collect();
        let paths = self.original.entries.keys();
        let mut lines = paths.filter_map(|path| self.line_for(path));
        lines.any(|line| !written.contains(line.as_str()))
    }

    /// Stores a `list`, with these files added as they are now.
    pub(super) fn note_written<'p>(
        &self,
        paths: impl Iterator<Item = &'p PathBuf>,
        mut list: String,
    ) -> Result<()> {
        list.extend(paths.filter_map(|path| self.line_for(path)));
        files::write(&self.folder.join(WRITTEN), &list)
    }

    pub(super) fn written(&self) -> String {
        fs::read_to_string(self.folder.join(WRITTEN)).unwrap_or_default()
    }

    /// Has the scripts run again after the next reset.
    pub(super) fn forget_written(&self) {
        let _ = fs::remove_file(self.folder.join(WRITTEN));
    }

    /// Has cargo run the build script of each package in the copy, whatever that script watches.
    pub(super) fn rerun_scripts(&self) -> Result<()> {
        for path in self.original.entries.keys() {
            let Some(manifest) = files::read_manifest(path) else {
                continue;
            };
            let named = manifest.get("package").and_then(|it| it.get("build"));
            let script = named.and_then(toml::Value::as_str).unwrap_or("build.rs");
            self.touch(&normalized(&path.with_file_name(script)))?;
        }
        Ok(())
    }

    /// Fails if a build has put other code in a file that the compiler gets from the overlay.
    pub(super) fn check_nothing_is_hidden(&self) -> Result<()> {
        for path in self.instrumented.keys() {
            if let Some(Entry::Text(seeded)) = self.wanted(path)
                && let Ok(found) = fs::read_to_string(self.place_of(path))
                && found != *seeded
                && tokens(&found) != tokens(seeded)
            {
                let path = path.display();
                let message = format!("the build writes other code to `{path}` than it has now");
                return Err(Error::new(ErrorKind::Build, message).help(
                    "run `cargo build`, so that the file is up to date. If it differs after each \
                     build, have the build script write it to `OUT_DIR`",
                ));
            }
        }
        Ok(())
    }

    /// `None` for all but a file that a script may have written.
    fn line_for(&self, path: &Path) -> Option<String> {
        let is_file = matches!(self.wanted(path)?, Entry::File(_) | Entry::Text(_));
        if !is_file || path.ends_with("Cargo.lock") || path.iter().any(|part| part == GIT) {
            return None;
        }
        Some(format!("{} {path:?}\n", digest(&self.place_of(path))?))
    }
}
