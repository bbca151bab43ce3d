//! Reads what a copy of the workspace is to hold, and digests all that a build may depend on.

use super::TARGET;
use super::manifests::{lone_workspace, redirect_paths};
use crate::files::{is_rust, read_manifest};
use repok_model::APPLICATION_ID;
use repok_model::id::Digest;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use toml::Table;
use walkdir::{DirEntry, WalkDir};

/// A larger file is known by its length and its time, and is not read.
const LARGEST_READ: u64 = 1 << 20;

/// A workspace as it was at one moment.
#[derive(Clone)]
pub(crate) struct Listing {
    root: PathBuf,
    /// By their paths below the root.
    entries: BTreeMap<PathBuf, Entry>,
    /// The digest of each of the user's files, by its path below the root. The files of path
    /// dependencies outside the root are here too, by their absolute paths.
    pub(crate) digests: BTreeMap<PathBuf, u128>,
}

#[derive(Clone)]
pub(super) enum Entry {
    Folder,
    /// The user's file, as it is when it is copied.
    File,
    Text(String),
    /// A link that leads nowhere.
    Dangling(PathBuf),
}

/// An entry with its absolute path.
struct Found {
    path: PathBuf,
    entry: Entry,
}

impl Listing {
    /// `adapt` may change each manifest, which it gets with its absolute path.
    pub(crate) fn read(
        root: &Path,
        target_directory: &Path,
        adapt: impl Fn(&mut Table, &Path),
    ) -> Listing {
        let mut listing = Listing {
            root: root.into(),
            entries: BTreeMap::from([(PathBuf::new(), Entry::Folder)]),
            digests: BTreeMap::new(),
        };
        let found: Vec<Found> = walk(root, target_directory).collect();
        let workspace = lone_workspace(root, found.iter().map(|found| &found.path));

        let mut outside = Vec::new();
        for Found { path, mut entry } in found {
            if let Some(original) = read_manifest(&path) {
                let mut manifest = original.clone();
                outside.extend(redirect_paths(&mut manifest, &path, Some(root)));
                if path.parent() == Some(root) && !manifest.contains_key("workspace") {
                    manifest.insert("workspace".into(), workspace.clone().into());
                }
                adapt(&mut manifest, &path);

                if manifest != original {
                    entry = Entry::Text(manifest.to_string());
                }
            }
            listing.add(&path, entry);
        }

        listing.digest_dependencies(outside, target_directory);
        listing
    }

    /// Changes when any file does that a build could depend on.
    pub(crate) fn digest(&self) -> Digest {
        let files = self.digests.iter();
        Digest::of(files.map(|(path, digest)| format!("{} {digest}", path.display())))
    }

    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        match self.entries.get(path) {
            Some(Entry::Text(text)) => Some(text.clone()),
            _ => fs::read_to_string(self.root.join(path)).ok(),
        }
    }

    /// Adds a file or replaces one, as if the user had written it.
    pub(crate) fn set(&mut self, path: &Path, text: String) {
        let digest = Digest::wide(text.as_bytes());
        self.digests.insert(path.into(), digest);
        self.entries.insert(path.into(), Entry::Text(text));
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Each file and folder, by its path below the root. A folder comes before what is in it.
    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.entries.keys()
    }

    pub(super) fn entry(&self, path: &Path) -> Option<&Entry> {
        self.entries.get(path)
    }

    fn add(&mut self, path: &Path, entry: Entry) {
        let below_root = path.strip_prefix(&self.root).unwrap_or(path);

        // Source is read once, so that an edit during the run cannot mix two versions.
        if is_rust(path)
            && let Ok(source) = fs::read_to_string(path)
        {
            self.set(below_root, source);
            return;
        }

        if let Some(digest) = digest(path) {
            self.digests.insert(below_root.into(), digest);
        }
        self.entries.insert(below_root.into(), entry);
    }

    /// Digests the packages in these folders and the path dependencies that they lead to. They are
    /// built where they are, and not copied.
    fn digest_dependencies(&mut self, mut folders: Vec<PathBuf>, target_directory: &Path) {
        while let Some(folder) = folders.pop() {
            for Found { path, .. } in walk(&folder, target_directory) {
                let Some(digest) = digest(&path) else {
                    continue;
                };

                let is_new = self.digests.insert(path.clone(), digest).is_none();
                if is_new && let Some(mut manifest) = read_manifest(&path) {
                    folders.extend(redirect_paths(&mut manifest, &path, None));
                }
            }
        }
    }
}

/// All below a folder that is wanted in a copy.
///
/// Links are followed, so that no write to the copy can lead back to the user's files.
fn walk(folder: &Path, target_directory: &Path) -> impl Iterator<Item = Found> {
    WalkDir::new(folder)
        .follow_links(true)
        .min_depth(1)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| !is_left_out(entry, target_directory))
        .filter_map(classify)
}

/// `None` for what cannot be copied, such as a socket or a loop of links.
fn classify(step: walkdir::Result<DirEntry>) -> Option<Found> {
    match step {
        Ok(found) => {
            let entry = match found.file_type() {
                kind if kind.is_dir() => Entry::Folder,
                kind if kind.is_file() => Entry::File,
                _ => return None,
            };
            let path = found.into_path();
            Some(Found { path, entry })
        }
        Err(error) => {
            let link = error.path().filter(|path| !path.exists())?;
            Some(Found {
                path: link.into(),
                entry: Entry::Dangling(fs::read_link(link).ok()?),
            })
        }
    }
}

fn is_left_out(entry: &DirEntry, target_directory: &Path) -> bool {
    let name = entry.file_name();
    name == ".git"
        || name == "node_modules"
        || (entry.file_type().is_dir() && is_build_output(entry, target_directory))
        || is_suite_database(entry)
}

fn is_build_output(folder: &DirEntry, target_directory: &Path) -> bool {
    let path = folder.path();
    path == target_directory
        || (folder.depth() == 1 && folder.file_name() == TARGET)
        || path.join("CACHEDIR.TAG").exists()
        || super::work_folder(path).is_dir()
}

/// Whether a file is a suite database, or the journal or the lock of one.
fn is_suite_database(entry: &DirEntry) -> bool {
    // When a process closes any handle of a file, the system drops all the locks that the process
    // has on it, SQLite's too. So a database that has been opened here is never closed.
    static OPENED: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);

    let name = entry.file_name().to_string_lossy();
    let database_name = name.trim_end_matches("-journal").trim_end_matches("-lock");
    let database = entry.path().with_file_name(database_name);
    if opened.contains_key(&database) {
        return true;
    }

    if entry.file_type().is_file()
        && !name.ends_with(".rs")
        && let Ok(file) = File::open(&database)
        && has_suite_header(&file)
    {
        opened.insert(database, file);
        return true;
    }
    false
}

/// SQLite keeps the id of the application in the four bytes that end at byte 72.
fn has_suite_header(file: &File) -> bool {
    let mut header = [0; 72];
    file.read_exact_at(&mut header, 0).is_ok()
        && header.starts_with(b"SQLite format 3\0")
        && header.ends_with(&APPLICATION_ID.to_be_bytes())
}

/// `None` for all but a file that can be read.
fn digest(path: &Path) -> Option<u128> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let bytes = if file.len() > LARGEST_READ {
        format!("{:?}", (file.len(), file.modified().ok())).into()
    } else {
        fs::read(path).ok()?
    };
    Some(Digest::wide(&bytes))
}
