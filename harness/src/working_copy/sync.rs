//! Makes the files on disk what the copy should hold, and notices when a test has changed them.
//!
//! A file that is right already keeps its time, and any other gets the present time. So cargo
//! rebuilds what it must, and no more.

use super::listing::Entry;
use super::{TARGET, WorkingCopy};
use crate::files;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// What is known of each file and folder of a copy at one moment, without reading any.
#[derive(PartialEq)]
pub(crate) struct Stamps(BTreeMap<PathBuf, Stamp>);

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
        self.0.len()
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
        let mut stamps = BTreeMap::new();
        if let Ok(root) = fs::metadata(&self.root) {
            stamps.insert(PathBuf::new(), Stamp::of(&root));
        }
        for entry in self.contents() {
            if let Ok(file) = entry.metadata() {
                stamps.insert(self.below_root(&entry).into(), Stamp::of(&file));
            }
        }
        Stamps(stamps)
    }

    /// Undoes what other programs have done to the files since the stamps were taken, and renews
    /// the stamps. False if they have done nothing.
    pub(crate) fn undo_changes(&self, clean: &mut Stamps) -> Result<bool> {
        let found = self.stamps();
        if found == *clean {
            return Ok(false);
        }

        for path in found.0.keys().chain(clean.0.keys()) {
            if found.0.get(path) != clean.0.get(path) {
                self.restore(path)?;
            }
        }
        *clean = self.stamps();
        Ok(true)
    }

    pub(super) fn restore_all(&self) -> Result<()> {
        fs::create_dir_all(&self.root).map_err(|error| Error::io("create", &self.root, error))?;

        // A lock file that cargo has made here stays, so that it resolves the dependencies once.
        let is_stray = |path: &PathBuf| self.wanted(path).is_none() && path != "Cargo.lock";
        let strays: Vec<PathBuf> = self
            .contents()
            .map(|entry| self.below_root(&entry).to_path_buf())
            .filter(is_stray)
            .collect();
        let added = self.edits.keys();
        let added = added.filter(|path| self.original.entry(path).is_none());

        for path in strays.iter().chain(self.original.paths()).chain(added) {
            self.restore(path)?;
        }
        Ok(())
    }

    /// Makes one path of the copy what it should be, which may be nothing.
    pub(super) fn restore(&self, path: &Path) -> Result<()> {
        let source = self.original.root().join(path);
        let destination = self.root.join(path);
        let wanted = self.wanted(path);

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
            Some(Entry::File) => copy_unless_same(&source, &destination),
            Some(Entry::Folder) => {
                files::make_way(&destination).and_then(|()| fs::create_dir(&destination))
            }
            Some(Entry::Dangling(target)) => {
                files::make_way(&destination).and_then(|()| symlink(target, &destination))
            }
        };
        match made {
            Err(error) if source.exists() => Err(Error::io("copy", &source, error)),
            // Another program's temporary file may have gone since it was listed.
            Err(_) | Ok(()) => Ok(()),
        }
    }

    fn wanted(&self, path: &Path) -> Option<&Entry> {
        self.edits.get(path).or_else(|| self.original.entry(path))
    }

    /// All that is in the copy on disk, but for cargo's output.
    fn contents(&self) -> impl Iterator<Item = DirEntry> {
        WalkDir::new(&self.root)
            .min_depth(1)
            .into_iter()
            .filter_entry(|entry| entry.depth() > 1 || entry.file_name() != TARGET)
            .flatten()
    }

    fn below_root<'e>(&self, entry: &'e DirEntry) -> &'e Path {
        let path = entry.path();
        path.strip_prefix(&self.root)
            .expect("a walk stays below its start")
    }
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
