//! What a copy of the user's workspace holds, and how it is made to hold that.

use crate::copy::{make_way, write};
use crate::manifest::{read_manifest, redirect_paths};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use toml::Table;
use walkdir::{DirEntry, WalkDir};

/// A larger file is known by its length and its time, and is not read.
const LARGEST_READ: u64 = 1 << 20;
/// The folder of a copy that is left to cargo.
pub(crate) const TARGET: &str = "target";

#[derive(Clone)]
pub(crate) struct Listing {
    root: PathBuf,
    /// By their paths below the root.
    entries: BTreeMap<PathBuf, Entry>,
    /// Of each file, and under absolute paths of those of dependencies outside the root.
    pub(crate) digests: BTreeMap<PathBuf, u128>,
}

#[derive(Clone)]
enum Entry {
    Folder,
    /// The user's file, as it is.
    File,
    Text(String),
    /// A link that leads nowhere.
    Dangling(PathBuf),
}

impl Listing {
    /// `adapt` may change each manifest, which it gets with its path. The copy is a workspace of its own.
    pub(crate) fn read(
        root: &Path,
        target_directory: &Path,
        adapt: impl Fn(&mut Table, &Path),
    ) -> Listing {
        let mut listing = Listing {
            root: root.into(),
            entries: BTreeMap::new(),
            digests: BTreeMap::new(),
        };
        let mut outside = Vec::new();
        listing.entries.insert(PathBuf::new(), Entry::Folder);
        let found = Vec::from_iter(walk(root, target_directory));
        let lone_workspace = lone_workspace(root, found.iter().map(|(path, _)| path));
        for (path, mut entry) in found {
            let relative = path.strip_prefix(root).unwrap_or(&path).to_path_buf();
            if let Some(mut manifest) = read_manifest(&path) {
                let original = manifest.clone();
                redirect_paths(&mut manifest, &path, Some(root), &mut outside);
                if relative == Path::new("Cargo.toml") {
                    manifest
                        .entry("workspace")
                        .or_insert(lone_workspace.clone().into());
                }
                adapt(&mut manifest, &path);
                entry = if manifest == original {
                    entry
                } else {
                    Entry::Text(manifest.to_string())
                };
            }
            // Source is read once, so that an edit during the run cannot mix two versions.
            let source = path
                .extension()
                .filter(|own| *own == "rs")
                .and_then(|_| fs::read_to_string(&path).ok());
            let digest = source
                .as_ref()
                .map_or_else(|| digest(&path), |text| Some(Digest::wide(text.as_bytes())));
            entry = source.map_or(entry, Entry::Text);
            listing
                .digests
                .extend(digest.map(|digest| (relative.clone(), digest)));
            listing.entries.insert(relative, entry);
        }
        while let Some(dependency) = outside.pop() {
            for (path, _) in walk(&dependency, target_directory) {
                if digest(&path)
                    .is_some_and(|digest| listing.digests.insert(path.clone(), digest).is_none())
                {
                    read_manifest(&path)
                        .iter_mut()
                        .for_each(|manifest| redirect_paths(manifest, &path, None, &mut outside));
                }
            }
        }
        listing
    }

    /// Changes when any file does that a build could depend on.
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(
            self.digests
                .iter()
                .map(|(path, digest)| format!("{} {digest}", path.display())),
        )
    }

    /// Each file and folder, by its path below the root.
    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.entries.keys()
    }

    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        if let Some(Entry::Text(text)) = self.entries.get(path) {
            Some(text.clone())
        } else {
            fs::read_to_string(self.root.join(path)).ok()
        }
    }

    /// Gives a file of the copy this text.
    pub(crate) fn set(&mut self, path: impl Into<PathBuf>, text: String) {
        self.entries.insert(path.into(), Entry::Text(text));
    }

    /// A file that is right already keeps its time, and any other gets the present one, so cargo rebuilds what it must.
    pub(crate) fn copy_to(&self, copy: &Path) -> Result<()> {
        fs::create_dir_all(copy).map_err(|error| Error::io("create", copy, error))?;
        let is_gone =
            |path: &PathBuf| !self.entries.contains_key(path) && path != Path::new("Cargo.lock");
        let gone: Vec<PathBuf> = contents(copy)
            .map(|(path, _)| path)
            .filter(is_gone)
            .collect();
        gone.iter()
            .chain(self.entries.keys())
            .try_for_each(|path| self.restore(copy, path))
    }

    /// Makes one path of the copy what it should be.
    pub(crate) fn restore(&self, copy: &Path, path: &Path) -> Result<()> {
        let (source, destination, entry) = (
            self.root.join(path),
            copy.join(path),
            self.entries.get(path),
        );
        let is_folder = fs::symlink_metadata(&destination).is_ok_and(|old| old.is_dir());
        if is_folder && !matches!(entry, Some(Entry::Folder)) {
            fs::remove_dir_all(&destination)
                .map_err(|error| Error::io("remove", &destination, error))?;
        }
        let done = match entry {
            Some(Entry::Text(text)) => return write(&destination, text),
            Some(Entry::Folder) if is_folder => Ok(()),
            Some(Entry::File) if is_same(&source, &destination) => Ok(()),
            Some(Entry::Folder) => {
                make_way(&destination).and_then(|()| fs::create_dir(&destination))
            }
            Some(Entry::File) => make_way(&destination)
                .and_then(|()| fs::copy(&source, &destination))
                .map(drop),
            Some(Entry::Dangling(target)) => make_way(&destination)
                .and_then(|()| std::os::unix::fs::symlink(target, &destination)),
            None => fs::remove_file(&destination).or(Ok(())),
        };
        // Another program's passing file may have gone since it was listed.
        let done = done.or_else(|error| if source.exists() { Err(error) } else { Ok(()) });
        done.map_err(|error| Error::io("copy", &source, error))
    }
}

/// The `[workspace]` table for a package that has none.
///
/// It excludes the packages below the root. As members they would need their own dev-dependencies in `Cargo.lock`.
fn lone_workspace<'a>(root: &Path, paths: impl Iterator<Item = &'a PathBuf>) -> Table {
    let manifests = paths.filter(|path| path.ends_with("Cargo.toml"));
    let folders = manifests.filter_map(|path| path.parent()?.strip_prefix(root).ok()?.to_str());
    let excluded = Vec::from_iter(folders.filter(|folder| !folder.is_empty()));
    Table::from_iter([("exclude".into(), excluded.into())])
}

/// All that is in a copy but for cargo's output, by its path below the copy.
pub(crate) fn contents(copy: &Path) -> impl Iterator<Item = (PathBuf, DirEntry)> {
    let walk = WalkDir::new(copy)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| entry.depth() > 1 || entry.file_name() != TARGET);
    walk.flatten()
        .filter_map(move |entry| Some((entry.path().strip_prefix(copy).ok()?.to_path_buf(), entry)))
}

/// All below a folder that is not version control, build output or a suite database.
/// Links are followed, so that no write to the copy can lead back to the user's files.
fn walk(folder: &Path, target_directory: &Path) -> impl Iterator<Item = (PathBuf, Entry)> {
    let is_wanted = move |entry: &DirEntry| {
        let (name, path) = (entry.file_name(), entry.path());
        let is_output = || {
            path == target_directory
                || (entry.depth() == 1 && name == TARGET)
                || path.join("CACHEDIR.TAG").exists()
                || path.join("repok/work").is_dir()
        };
        !(name == ".git"
            || name == "node_modules"
            || (entry.file_type().is_dir() && is_output())
            || is_suite_database(entry))
    };
    let walk = WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter();
    walk.filter_entry(is_wanted)
        .filter_map(|entry| match entry {
            Ok(entry) if entry.file_type().is_dir() => Some((entry.into_path(), Entry::Folder)),
            Ok(entry) => entry
                .file_type()
                .is_file()
                .then(|| (entry.into_path(), Entry::File)),
            Err(error) => {
                let path = error.path().filter(|path| !path.exists())?;
                Some((path.into(), Entry::Dangling(fs::read_link(path).ok()?)))
            }
        })
}

fn digest(path: &Path) -> Option<u128> {
    let file = fs::metadata(path).ok().filter(|own| own.is_file())?;
    let bytes = if file.len() > LARGEST_READ {
        format!("{:?}", (file.len(), file.modified().ok())).into()
    } else {
        fs::read(path).ok()?
    };
    Some(Digest::wide(&bytes))
}

fn same_bytes(first: &Path, second: &Path) -> std::io::Result<bool> {
    use std::io::{BufRead, BufReader, Read};
    let (mut first, mut second, mut theirs) = (
        BufReader::with_capacity(1 << 16, File::open(first)?),
        File::open(second)?,
        Vec::new(),
    );
    loop {
        let ours = first.fill_buf()?;
        theirs.resize(ours.len(), 0);
        second.read_exact(&mut theirs)?;
        if ours.is_empty() || *ours != theirs {
            return Ok(ours.is_empty());
        }
        first.consume(theirs.len());
    }
}

fn is_same(source: &Path, destination: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let (Ok(new), Ok(old)) = (fs::metadata(source), fs::symlink_metadata(destination)) else {
        return false;
    };
    (new.len(), new.mode()) == (old.len(), old.mode())
        && same_bytes(source, destination).unwrap_or(false)
}

/// Whether a file is a suite database, or the journal or the lock of one.
fn is_suite_database(entry: &DirEntry) -> bool {
    use std::os::unix::fs::FileExt;
    // Closing a database's file would drop the locks that SQLite holds on it in this process.
    static OPENED: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    let name = entry.file_name().to_string_lossy();
    let database = entry
        .path()
        .with_file_name(name.trim_end_matches("-journal").trim_end_matches("-lock"));
    let (mut opened, mut header) = (
        OPENED.lock().unwrap_or_else(PoisonError::into_inner),
        [0; 72],
    );
    if entry.file_type().is_file()
        && !name.ends_with(".rs")
        && !opened.contains_key(&database)
        && let Ok(file) = File::open(&database)
        && file.read_exact_at(&mut header, 0).is_ok()
        && header.starts_with(b"SQLite format 3\0")
        && header.ends_with(&repok_model::APPLICATION_ID.to_be_bytes())
    {
        opened.insert(database.clone(), file);
    }
    opened.contains_key(&database)
}
