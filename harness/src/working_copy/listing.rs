//! Reads what a copy of the workspace is to hold, and digests all that a build may depend on.

use super::TARGET;
use super::entry::Entry;
use super::repository::{self, GIT};
use crate::cargo::config::cargo_home;
use crate::cargo::toolchain::Toolchain;
use crate::files::is_rust;
use repok_model::APPLICATION_ID;
use repok_model::id::Digest;
use repok_source::normalized;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use walkdir::WalkDir;

/// A larger file is known by its length and its time, and is not read.
const LARGEST_READ: u64 = 1 << 20;

/// A folder with more entries or bytes than this is not copied on the mere chance that it is used.
const SMALL_TREE_ENTRIES: usize = 5_000;
const SMALL_TREE_BYTES: u64 = 256 << 20;

const NODE_MODULES: &str = "node_modules";
/// Code that has one of these may need that folder.
const USES_NODE: [&str; 6] = [NODE_MODULES, "\"node", "npm", "npx", "yarn", "\"bun\""];

/// A workspace and its surroundings, as they were at one moment.
#[derive(Clone)]
pub(crate) struct Listing {
    /// It has no links in it.
    pub(super) root: PathBuf,
    /// By their absolute paths.
    pub(super) entries: BTreeMap<PathBuf, Entry>,
    /// The digest of each of the user's files, by its path below the root. The files outside it
    /// that are seen to be used are here too, by their absolute paths.
    pub(crate) digests: BTreeMap<PathBuf, u128>,
    /// The tracked files that were too many to copy, each with the time of its last change.
    pub(super) linked: BTreeMap<PathBuf, Option<SystemTime>>,
}

impl Listing {
    pub(crate) fn read(root: &Path, target_directory: &Path, toolchain: &Toolchain) -> Listing {
        let canonical = |path: &Path| path.canonicalize().unwrap_or(path.into());
        let root = canonical(root);
        let mut lister = Lister {
            listing: Listing {
                root: root.clone(),
                entries: BTreeMap::new(),
                digests: BTreeMap::new(),
                linked: BTreeMap::new(),
            },
            target_directory: &canonical(target_directory),
            needed: Vec::new(),
            unsearched: Vec::new(),
            weighed: BTreeSet::new(),
            followed: Vec::new(),
            large_node_modules: Vec::new(),
        };

        lister.add_tree(&root);
        if !lister.large_node_modules.is_empty() && lister.listing.mentions(&USES_NODE) {
            lister.needed.append(&mut lister.large_node_modules);
        }
        lister.add_what_is_used(toolchain);
        lister.add_folders_above(toolchain);
        lister.listing
    }

    /// Changes when any file does that a build could depend on.
    pub(crate) fn digest(&self) -> Digest {
        let files = self.digests.iter();
        Digest::of(files.map(|(path, digest)| format!("{} {digest}", path.display())))
    }

    /// The `path` is absolute, or below the root.
    pub(crate) fn text(&self, path: &Path) -> Option<String> {
        let path = self.absolute(path);
        match self.entries.get(&path) {
            Some(Entry::Text(text)) => Some(text.clone()),
            _ => fs::read_to_string(path).ok(),
        }
    }

    /// Adds a file or replaces one, as if the user had written it.
    pub(crate) fn set(&mut self, path: &Path, text: String) {
        let digest = Digest::wide(text.as_bytes());
        let path = self.absolute(path);
        self.digests.insert(self.below_root(&path).into(), digest);
        self.entries.insert(path, Entry::Text(text));
    }

    /// Whether any Rust source has one of these words.
    pub(crate) fn mentions(&self, words: &[&str]) -> bool {
        self.entries.iter().any(|(path, entry)| match entry {
            Entry::Text(text) if is_rust(path) => words.iter().any(|word| text.contains(word)),
            _ => false,
        })
    }

    /// A tracked file of the user's that a copy only links to, and that has changed since.
    pub(crate) fn changed_behind_link(&self) -> Option<&Path> {
        let mut linked = self.linked.iter();
        let (path, _) = linked.find(|(path, time)| modified(path) != **time)?;
        Some(path)
    }

    pub(crate) fn unwatch(&mut self, file: &Path) {
        self.linked.remove(file);
    }

    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        normalized(&self.root.join(path))
    }

    /// A path outside the root stays as it is.
    fn below_root<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.root).unwrap_or(path)
    }
}

/// A listing in the making.
pub(super) struct Lister<'a> {
    pub(super) listing: Listing,
    target_directory: &'a Path,
    /// Files and folders that are still to be added, unless they have been.
    pub(super) needed: Vec<PathBuf>,
    /// The sources and manifests that have not yet been searched for paths.
    pub(super) unsearched: Vec<PathBuf>,
    /// The paths that were found there, and then added if they were small.
    pub(super) weighed: BTreeSet<PathBuf>,
    /// Where the links lead that the walk is below at present.
    followed: Vec<PathBuf>,
    large_node_modules: Vec<PathBuf>,
}

impl Lister<'_> {
    /// Adds a file, a link or a whole folder. What cannot be copied, such as a socket, is left out.
    pub(super) fn add_tree(&mut self, path: &Path) {
        if self.listing.entries.contains_key(path) {
            return;
        }
        match fs::symlink_metadata(path) {
            Ok(found) if found.is_symlink() => self.add_link(path),
            Ok(found) if found.is_dir() => self.add_folder(path),
            Ok(found) if found.is_file() => self.add_file(path),
            _ => {}
        }
    }

    pub(super) fn add_repository(&mut self, dot_git: &Path) {
        self.listing.entries.extend(repository::stand_in(dot_git));
    }

    pub(super) fn note_digest(&mut self, path: &Path) {
        if let Some(digest) = digest(path) {
            let name = self.listing.below_root(path).into();
            self.listing.digests.insert(name, digest);
        }
    }

    /// Whether a path is in the folder that holds the copy, or where the copy has its own builds.
    pub(super) fn is_our_output(&self, path: &Path) -> bool {
        let root = &self.listing.root;
        let ours = self.target_directory.join("repok");

        // A workspace may itself lie in the target directory, as an old commit of it does.
        let mut outputs = [self.target_directory, &ours].into_iter();
        outputs.any(|folder| path.starts_with(folder) && !root.starts_with(folder))
            || path.starts_with(root.join(TARGET))
    }

    /// Cargo reads its home anyway, and must not read it twice.
    pub(super) fn is_home(&self, path: &Path) -> bool {
        !path.starts_with(&self.listing.root) && cargo_home().is_some_and(|home| home == path)
    }

    fn add_folder(&mut self, folder: &Path) {
        self.listing.entries.insert(folder.into(), Entry::Folder);

        for found in fs::read_dir(folder).into_iter().flatten().flatten() {
            let path = found.path();
            if path.ends_with(GIT) {
                self.add_repository(&path);
            } else if path.ends_with(NODE_MODULES) && !is_small(&path) {
                self.large_node_modules.push(path);
            } else if !self.is_our_output(&path) && !is_cache(&path) && !self.is_home(&path) {
                self.add_tree(&path);
            }
        }
    }

    fn add_file(&mut self, path: &Path) {
        if is_rust(path) || path.ends_with("Cargo.toml") {
            self.unsearched.push(path.into());
        }

        // Source is read once, so that an edit during the run cannot mix two versions.
        if is_rust(path)
            && let Ok(source) = fs::read_to_string(path)
        {
            self.listing.set(path, source);
        } else if !is_suite_database(path) && File::open(path).is_ok() {
            self.note_digest(path);
            let entry = Entry::File(path.into());
            self.listing.entries.insert(path.into(), entry);
        }
    }

    /// A link stays a link, and what it leads to is copied too. So no write to the copy can lead
    /// back to the user's files.
    fn add_link(&mut self, link: &Path) {
        let Ok(said) = fs::read_link(link) else {
            return;
        };
        let entry = match link.canonicalize() {
            // Each crate that shares source through a link needs its own edits of it.
            Ok(end) if end.is_file() && is_rust(link) => return self.add_file(link),
            Ok(end) if end.is_dir() && self.may_follow(link, &end) && holds_rust(&end) => {
                self.followed.push(end);
                self.add_folder(link);
                self.followed.pop();
                return;
            }
            Ok(end) if end.is_file() || end.is_dir() => self.link_within_copy(link, &said, end),
            Ok(device) => Entry::Link(device),
            Err(_) if said.starts_with(&self.listing.root) => Entry::LinkToCopy(said.clone()),
            Err(_) => Entry::Link(said.clone()),
        };

        let digest = Digest::wide(said.as_os_str().as_encoded_bytes());
        let name = self.listing.below_root(link).into();
        self.listing.digests.insert(name, digest);
        self.listing.entries.insert(link.into(), entry);
    }

    /// The entry for a link that says `said`, and ends at `end` after any other links.
    fn link_within_copy(&mut self, link: &Path, said: &Path, end: PathBuf) -> Entry {
        let next = normalized(&link.with_file_name("").join(said));
        let holds_in_copy = said.is_relative()
            && (next == end || next.starts_with(&self.listing.root))
            && next.canonicalize().is_ok_and(|reached| reached == end);

        if !self.listing.root.starts_with(&end) {
            self.needed.push(end.clone());
        }
        if holds_in_copy {
            Entry::Link(said.into())
        } else {
            Entry::LinkToCopy(end)
        }
    }

    /// False if to follow a link to this folder would lead round in a circle, or to a build.
    fn may_follow(&self, link: &Path, end: &Path) -> bool {
        let mut way_here = self.followed.iter().map(PathBuf::as_path).chain([link]);
        !way_here.any(|place| place.starts_with(end)) && !self.is_our_output(end)
    }
}

pub(super) fn is_small(tree: &Path) -> bool {
    let walk = WalkDir::new(tree).into_iter();
    let walk = walk.filter_entry(|entry| entry.file_name() != GIT && !is_cache(entry.path()));

    is_within_limits(walk.flatten().map(|entry| entry.metadata().ok()))
}

pub(super) fn is_within_limits(files: impl Iterator<Item = Option<fs::Metadata>>) -> bool {
    let mut bytes = 0;
    for (count, file) in files.enumerate() {
        bytes += file.map_or(0, |file| file.len());
        if count > SMALL_TREE_ENTRIES || bytes > SMALL_TREE_BYTES {
            return false;
        }
    }
    true
}

pub(super) fn modified(path: &Path) -> Option<SystemTime> {
    let file = fs::symlink_metadata(path).ok()?;
    file.modified().ok().filter(|_| !file.is_dir())
}

fn holds_rust(folder: &Path) -> bool {
    let mut entries = WalkDir::new(folder).into_iter().flatten();
    entries.any(|entry| is_rust(entry.path()))
}

/// Whether a folder holds what some tool has built, and can build again.
pub(super) fn is_cache(path: &Path) -> bool {
    path.is_dir() && (path.join("CACHEDIR.TAG").exists() || super::work_folder(path).is_dir())
}

/// Whether a file is a suite database, or the journal or the lock of one.
fn is_suite_database(path: &Path) -> bool {
    // When a process closes any handle of a file, the system drops all the locks that the process
    // has on it, SQLite's too. So a database that has been opened here is never closed.
    static OPENED: Mutex<BTreeMap<PathBuf, File>> = Mutex::new(BTreeMap::new());
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);

    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let database_name = name.trim_end_matches("-journal").trim_end_matches("-lock");
    let database = path.with_file_name(database_name);
    if opened.contains_key(&database) {
        return true;
    }

    if database.is_file()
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
pub(super) fn digest(path: &Path) -> Option<u128> {
    let file = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    let bytes = if file.len() > LARGEST_READ {
        format!("{:?}", (file.len(), file.modified().ok())).into()
    } else {
        fs::read(path).ok()?
    };
    Some(Digest::wide(&bytes))
}
