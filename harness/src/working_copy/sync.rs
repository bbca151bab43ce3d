//! Makes the files on disk what the copy should hold, and notices when a test has changed them.
//!
//! A file that is right already keeps its time, and any other gets the present time. So cargo
//! rebuilds what it must, and no more.

use super::entry::Entry::{self, Link, LinkToCopy};
use super::repository::GIT;
use super::{TARGET, WorkingCopy};
use crate::files;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use walkdir::{DirEntry, WalkDir};

/// What is known of each file and folder of a copy at one moment, without reading any.
pub(crate) struct Stamps {
    /// By the paths of the originals.
    all: BTreeMap<PathBuf, Stamp>,
    /// The paths of which one changes whenever any does.
    telling: Vec<PathBuf>,
}

#[derive(PartialEq)]
struct Stamp {
    mode: u32,
    length: u64,
    /// The time of the last change of any kind, which a program cannot set. That of a folder
    /// changes with any file that comes and goes in it.
    changed_seconds: i64,
    changed_nanoseconds: i64,
}

impl Stamps {
    pub(crate) fn count(&self) -> usize {
        self.telling.len()
    }
}

impl Stamp {
    fn of(file: &fs::Metadata) -> Stamp {
        Stamp {
            mode: file.mode(),
            length: file.len(),
            changed_seconds: file.ctime(),
            changed_nanoseconds: file.ctime_nsec(),
        }
    }
}

impl WorkingCopy<'_> {
    pub(crate) fn stamps(&self) -> Stamps {
        let mut stamps = Stamps {
            all: BTreeMap::new(),
            telling: Vec::new(),
        };
        for entry in self.contents() {
            let Ok(file) = entry.metadata() else {
                continue;
            };
            let path = self.original_of(&entry);

            // A link cannot change but with its folder. Git replaces a file, and never rewrites it.
            let is_in_git = path.iter().any(|part| part == GIT);
            if file.is_dir() || (file.is_file() && !is_in_git) {
                stamps.telling.push(path.clone());
            }
            stamps.all.insert(path, Stamp::of(&file));
        }
        stamps
    }

    /// Whether other programs have left the files alone since the stamps were taken.
    pub(crate) fn is_unchanged(&self, clean: &Stamps) -> bool {
        clean.telling.iter().all(|path| {
            let found = fs::symlink_metadata(self.place_of(path));
            found.is_ok_and(|file| Stamp::of(&file) == clean.all[path])
        })
    }

    /// Undoes what other programs have done to the files since the stamps were taken, and renews
    /// the stamps. False if they have done nothing.
    pub(crate) fn undo_changes(&self, clean: &mut Stamps) -> Result<bool> {
        if self.is_unchanged(clean) {
            return Ok(false);
        }

        self.forget_written();
        let found = self.stamps();
        for path in found.all.keys().chain(clean.all.keys()) {
            if found.all.get(path) != clean.all.get(path) {
                self.restore(path)?;
            }
        }
        *clean = self.stamps();
        Ok(true)
    }

    pub(super) fn restore_all(&self) -> Result<()> {
        // A lock file that cargo has made here stays, so that it resolves the dependencies once.
        let lock = self.original.root.join("Cargo.lock");
        let is_stray = |path: &PathBuf| self.wanted(path).is_none() && *path != lock;
        let strays: Vec<PathBuf> = self
            .contents()
            .map(|entry| self.original_of(&entry))
            .filter(is_stray)
            .collect();

        // Links above the workspace come and go with the user's other files.
        let may_be_output = |path: &PathBuf| {
            let found = fs::symlink_metadata(self.place_of(path));
            path.starts_with(&self.original.root) || found.is_ok_and(|file| file.is_file())
        };
        let undoes_output = strays.iter().any(may_be_output) || self.has_rewritten_files();

        let listed = &self.original.entries;
        let added = self.edits.keys().filter(|path| !listed.contains_key(*path));
        for path in strays.iter().chain(listed.keys()).chain(added) {
            self.restore(path)?;
        }

        if undoes_output {
            self.rerun_scripts()?;
        }
        self.note_written(listed.keys().chain(self.edits.keys()), String::new())
    }

    /// Has cargo build again whatever it has built from the source at this absolute path.
    pub(super) fn touch(&self, path: &Path) -> Result<()> {
        if !matches!(self.wanted(path), Some(Entry::Text(_))) {
            return Ok(());
        }
        let place = self.place_of(path);
        if !files::real_path(&place).starts_with(&self.top) {
            return Err(led_outside(path));
        }
        File::open(&place)
            .and_then(|file| file.set_modified(SystemTime::now()))
            .map_err(|error| Error::io("write", &place, error))
    }

    /// Makes the copy of one absolute path what it should be, which may be nothing.
    pub(super) fn restore(&self, path: &Path) -> Result<()> {
        let destination = self.place_of(path);
        let wanted = self.wanted(path);

        // Such a file has gone with its folder, and its path may now lead to one of the user's.
        let is_link = |folder| matches!(self.wanted(folder), Some(Link(_) | LinkToCopy(_)));
        if wanted.is_none() && path.ancestors().any(is_link) {
            return Ok(());
        }
        if !files::is_inside(&self.top, &destination) {
            return wanted.map_or(Ok(()), |_| Err(led_outside(path)));
        }

        let is_folder = fs::symlink_metadata(&destination).is_ok_and(|old| old.is_dir());
        if is_folder {
            if let Some(Entry::Folder) = wanted {
                return Ok(());
            }
            fs::remove_dir_all(&destination)
                .map_err(|error| Error::io("remove", &destination, error))?;
        }

        let made = match wanted {
            None => {
                let _ = fs::remove_file(&destination);
                return Ok(());
            }
            Some(Entry::Text(text)) => return files::write(&destination, text),
            Some(Entry::Relocated(text)) => {
                return files::write(&destination, &self.relocated(text));
            }
            // Another program's temporary file may have gone since it was listed.
            Some(Entry::File(source)) if !source.exists() => Ok(()),
            Some(Entry::File(source)) => copy_unless_same(source, &destination),
            Some(Entry::Folder) => {
                files::make_way(&destination).and_then(|()| fs::create_dir(&destination))
            }
            Some(Link(said)) => files::link(said, &destination),
            Some(LinkToCopy(end)) => files::link(&self.place_of(end), &destination),
        };
        made.map_err(|error| Error::io("copy", path, error))
    }

    pub(super) fn relocated(&self, text: &str) -> String {
        let original = self.original.root.to_string_lossy();
        text.replace(&*original, &self.root.to_string_lossy())
    }

    pub(super) fn wanted(&self, path: &Path) -> Option<&Entry> {
        let edit = self.edits.get(path);
        edit.or_else(|| self.original.entries.get(path))
    }

    /// All that is in the copy on disk, but for cargo's output.
    fn contents(&self) -> impl Iterator<Item = DirEntry> {
        let target = self.root.join(TARGET);
        let walk = WalkDir::new(&self.top).into_iter();
        walk.filter_entry(move |entry| entry.path() != target)
            .flatten()
    }

    fn original_of(&self, entry: &DirEntry) -> PathBuf {
        let below_top = entry.path().strip_prefix(&self.top);
        Path::new("/").join(below_top.expect("a walk stays below its start"))
    }
}

fn led_outside(path: &Path) -> Error {
    let why = "a link leads from there out of the copy of the workspace, to your own file";
    Error::io("edit", path, why)
        .help("name the file with `#[path]` and not through the link, or use --skip-file")
}

fn copy_unless_same(source: &Path, destination: &Path) -> io::Result<()> {
    if !is_same(source, destination).unwrap_or(false) {
        files::make_way(destination)?;
        fs::copy(source, destination)?;
    }
    Ok(())
}

/// Whether two files have the same mode and the same bytes. They may be too large to hold at once.
fn is_same(source: &Path, destination: &Path) -> io::Result<bool> {
    let new = fs::metadata(source)?;
    let old = fs::symlink_metadata(destination)?;
    if new.len() != old.len() || new.mode() != old.mode() {
        return Ok(false);
    }

    let mut source = BufReader::with_capacity(1 << 16, File::open(source)?);
    let mut destination = File::open(destination)?;
    let mut old_bytes = Vec::new();
    loop {
        let new_bytes = source.fill_buf()?;
        if new_bytes.is_empty() {
            return Ok(true);
        }

        old_bytes.resize(new_bytes.len(), 0);
        destination.read_exact(&mut old_bytes)?;
        if new_bytes != old_bytes {
            return Ok(false);
        }
        source.consume(old_bytes.len());
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Artifacts, Listing};
    use super::*;
    use crate::cargo::toolchain::Toolchain;
    use crate::control::Control;

    #[test]
    fn nothing_that_is_done_in_a_copy_is_undone_through_a_link() {
        let scene = tempfile::tempdir().unwrap();
        let home = scene.path().canonicalize().unwrap();
        for path in ["app/Cargo.toml", "app/data/file", "beside/file"] {
            files::write(&home.join(path), "# The user's.").unwrap();
        }
        files::link(Path::new(".."), &home.join("app/up")).unwrap();
        let toolchain = Toolchain::default();
        let control = Control::default();
        let target = home.join("app/target");
        let listing = Listing::read(&home.join("app"), &target, &toolchain);
        let work = target.join("work");
        let mut copy =
            WorkingCopy::open(&work, listing, Artifacts::BesideCopy, &toolchain, &control).unwrap();
        copy.sync().unwrap();
        let mut clean = copy.stamps();

        // A folder takes the place of a link, and a link that of a folder.
        let beside = copy.place_of(Path::new("../beside"));
        let data = copy.place_of(Path::new("data"));
        fs::remove_file(&beside).unwrap();
        files::write(&beside.join("file"), "A test's.").unwrap();
        fs::remove_dir_all(&data).unwrap();
        files::link(&home.join("beside"), &data).unwrap();

        assert!(copy.undo_changes(&mut clean).unwrap());
        assert!(beside.is_symlink() && !data.is_symlink());
        for file in [home.join("beside/file"), data.join("file")] {
            assert_eq!(fs::read_to_string(file).unwrap(), "# The user's.");
        }

        for path in ["../beside/file", "up/beside/file", "up/beside/new/file"] {
            copy.reset();
            copy.edit(path, "An edit.".into());
            assert!(copy.sync().is_err(), "{path}");
        }
        let users = fs::read_to_string(home.join("beside/file")).unwrap();
        assert!(users == "# The user's." && !home.join("beside/new").exists());
    }
}
