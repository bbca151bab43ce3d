//! Keeps instrumented source where only the compiler sees it.
//!
//! Build scripts, macros and tests may read a crate's source: to hash it, to check its style, or to
//! write a header from it. They must find what the user wrote. So instrumented files lie in a second
//! tree, the *overlay*, whose other entries are links into the copy. The compiler's wrapper moves
//! the compiler there.
//!
//! ```text
//! copy/home/me/shop/src/lib.rs       as the user wrote it
//! overlay/home/me/shop/src/lib.rs    instrumented
//!                      README.md     a link to that of the copy
//! ```

use super::entry::Entry;
use super::{WorkingCopy, mirrored};
use crate::files::{self, is_rust};
use repok_model::{Error, Result};
use repok_source::normalized;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};
use walkdir::WalkDir;

/// The macros that make data of a file.
const INCLUDES: [&str; 2] = ["include_str!", "include_bytes!"];

/// Under this extension the overlay has a link to the original of each instrumented file. It is as
/// long as `rs`, so that to put it in a text moves nothing.
const ORIGINAL: &str = "r_";

impl WorkingCopy<'_> {
    /// What stands for `/` in the overlay, if any file is instrumented.
    pub(crate) fn overlay(&self) -> Option<PathBuf> {
        (!self.instrumented.is_empty()).then(|| self.overlay_top())
    }

    /// Brings the overlay up to date with a copy that is so.
    pub(crate) fn sync_overlay(&self) -> Result<()> {
        let top = self.overlay_top();
        let texts = self.overlay_texts();

        // A path may climb out of any folder with source in it, and must stay in the overlay.
        let sources = self.original.entries.keys().chain(self.edits.keys());
        let sources = sources.filter(|path| is_rust(path)).chain(texts.keys());
        let folders: BTreeSet<&Path> = sources.flat_map(|path| path.ancestors().skip(1)).collect();

        self.clear_overlay(&texts, &folders)?;
        if texts.is_empty() {
            return Ok(());
        }

        for folder in folders {
            let place = mirrored(&top, folder);
            fs::create_dir_all(&place).map_err(|error| Error::io("create", &place, error))?;
        }
        for (path, text) in &texts {
            let place = mirrored(&top, path);
            if !place.exists() {
                self.touch(path)?;
                files::write(&place, text)?;
            }
            files::link(&self.place_of(path), &place.with_extension(ORIGINAL))
                .map_err(|error| Error::io("create", &place, error))?;
        }
        link_what_is_missing(&top, &self.top).map_err(|error| Error::io("write in", &top, error))
    }

    fn overlay_top(&self) -> PathBuf {
        self.folder.join("overlay")
    }

    /// The files that differ from the copy's: the instrumented ones, and any that include those.
    fn overlay_texts(&self) -> BTreeMap<PathBuf, String> {
        let mut texts = self.instrumented.clone();
        for (path, entry) in &self.original.entries {
            if let Entry::Text(original) = entry
                && let Some(text) =
                    including_originals(self.instrumented.get(path).unwrap_or(original), |name| {
                        let included = normalized(&path.with_file_name(name));
                        self.instrumented.contains_key(&included)
                    })
            {
                texts.insert(path.clone(), text);
            }
        }
        texts
    }

    /// Removes all that is not as it should be.
    fn clear_overlay(
        &self,
        texts: &BTreeMap<PathBuf, String>,
        folders: &BTreeSet<&Path>,
    ) -> Result<()> {
        let top = self.overlay_top();
        for found in WalkDir::new(&top)
            .contents_first(true)
            .into_iter()
            .flatten()
        {
            let place = found.path();
            let path = Path::new("/").join(place.strip_prefix(&top).unwrap_or(place));
            let is_folder = folders.contains(path.as_path());

            let removed = if found.file_type().is_dir() {
                if is_folder {
                    continue;
                }
                fs::remove_dir_all(place)
            } else if found.file_type().is_symlink() {
                if !is_folder && !texts.contains_key(&path) && place.exists() {
                    continue;
                }
                fs::remove_file(place)
            } else {
                if texts.get(&path) == Some(&fs::read_to_string(place).unwrap_or_default()) {
                    continue;
                }
                self.touch(&path)?;
                fs::remove_file(place)
            };
            removed.map_err(|error| Error::io("remove", place, error))?;
        }
        Ok(())
    }
}

/// Gives each real folder of an overlay a link to whatever else is in that folder of the copy.
/// Several compilers may do so at once.
pub(crate) fn link_what_is_missing(overlay: &Path, copy: &Path) -> io::Result<()> {
    for found in fs::read_dir(copy).into_iter().flatten().flatten() {
        let place = overlay.join(found.file_name());
        match fs::symlink_metadata(&place) {
            Ok(there) if there.is_dir() => link_what_is_missing(&place, &found.path())?,
            Ok(_) => {}
            Err(_) => match symlink(found.path(), &place) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            },
        }
    }
    Ok(())
}

/// Source in which each `include_str!("….rs")` of an instrumented file names the original. `None`
/// if it has no such call.
fn including_originals(source: &str, is_instrumented: impl Fn(&str) -> bool) -> Option<String> {
    let mut changed: Option<String> = None;
    for (start, call) in INCLUDES.iter().flat_map(|name| source.match_indices(name)) {
        let arguments = &source[start + call.len()..];
        let opens = |c: char| c.is_whitespace() || "([{".contains(c);
        let Some(quoted) = arguments.trim_start_matches(opens).strip_prefix('"') else {
            continue;
        };

        let name = quoted.split('"').next().unwrap_or_default();
        if name.ends_with(".rs") && is_instrumented(name) {
            let end = source.len() - quoted.len() + name.len();
            let text = changed.get_or_insert_with(|| source.into());
            text.replace_range(end - ORIGINAL.len()..end, ORIGINAL);
        }
    }
    changed
}

#[test]
fn only_an_instrumented_file_is_included_under_another_name() {
    let source = r#"include_str!( "a.rs"); include_bytes!("b.rs"); include!("a.rs"); "a.rs""#;

    let changed = including_originals(source, |name| name == "a.rs");

    assert_eq!(changed, Some(source.replacen("a.rs", "a.r_", 1)));
    assert_eq!(including_originals(source, |_| false), None);
}
