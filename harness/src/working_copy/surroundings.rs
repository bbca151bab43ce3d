//! Adds to a listing what lies around the workspace, so that a path that leaves it leads in a copy
//! to what it leads to at home.

use super::entry::Entry;
use super::listing::{Lister, Listing, is_cache, is_small, is_within_limits, modified};
use super::mentions::{absolute_paths, declared_paths, neighbours, quoted_paths};
use super::repository::{GIT, repository_around, tracked_files};
use crate::cargo::toolchain::Toolchain;
use crate::files::is_rust;
use repok_model::id::Digest;
use repok_source::normalized;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What cargo looks for in each folder above the one that it is in.
const SOUGHT_BY_CARGO: [&str; 2] = [".cargo", "Cargo.toml"];

/// Their files are not stored anywhere, and to read one may never end.
const NOT_ON_DISK: [&str; 3] = ["/dev", "/proc", "/sys"];

impl Listing {
    /// Digests the files that the source names by absolute paths, to which no copy can lead it. They
    /// are not read: they may be large, or not the user's to read.
    pub(crate) fn with_absolute_paths(mut self) -> Listing {
        let texts = self.entries.values().filter_map(|entry| match entry {
            Entry::Text(text) => Some(text.as_str()),
            _ => None,
        });
        for path in texts.flat_map(absolute_paths) {
            if is_on_disk(path)
                && !path.starts_with(&self.root)
                && let Ok(file) = path.metadata()
                && file.is_file()
            {
                // What an empty file holds is known, whenever it was written.
                let modified = file.modified().ok().filter(|_| file.len() > 0);
                let stamp = format!("{:?}", (file.len(), modified));
                let digest = Digest::wide(stamp.as_bytes());
                self.digests.entry(path.into()).or_insert(digest);
            }
        }
        self
    }
}

impl Lister<'_> {
    /// Copies what the listed files lead to, and what that leads to in turn.
    pub(super) fn add_what_is_used(&mut self, toolchain: &Toolchain) {
        let root = self.listing.root.clone();
        let near = near_folders(&root);

        for file in &toolchain.config.files {
            let base = file.path.ancestors().nth(2).unwrap_or(&root);
            let patches = declared_paths(&file.table).into_iter();
            self.needed
                .extend(patches.map(|path| normalized(&base.join(path))));
        }

        let tracked = match project_around(&root) {
            Some(top) if top != root => self.need_project(top),
            _ => Vec::new(),
        };

        loop {
            if let Some(path) = self.needed.pop() {
                self.add_outside(&path);
            } else if let Some(file) = self.unsearched.pop() {
                self.search(&file, &near);
            } else {
                break;
            }
        }

        for path in tracked {
            if !self.listing.entries.contains_key(&path) {
                let time = modified(&path);
                self.listing.linked.insert(path, time);
            }
        }
    }

    /// A test may work out the path of any file in its repository, and write there. So all of that
    /// is copied, or else what git tracks. Gives the tracked files if even those are too many.
    fn need_project(&mut self, top: &Path) -> Vec<PathBuf> {
        if is_small(top) {
            self.needed.push(top.into());
            return Vec::new();
        }

        let mut tracked = tracked_files(top);
        tracked.retain(|path| !path.starts_with(&self.listing.root) && !path.is_dir());
        if is_within_limits(tracked.iter().map(|path| path.symlink_metadata().ok())) {
            self.needed.append(&mut tracked);
        }
        tracked
    }

    /// Adds the folders above all that is listed, and above the one where cargo is run. Whatever
    /// else is in them is linked.
    pub(super) fn add_folders_above(&mut self, toolchain: &Toolchain) {
        let root = self.listing.root.clone();
        let entries = &mut self.listing.entries;

        let mut lowest: Vec<&Path> = entries.keys().filter_map(|path| path.parent()).collect();
        if !toolchain.folder.starts_with(&root) {
            lowest.push(&toolchain.folder);
        }
        lowest.dedup();
        let above: BTreeSet<PathBuf> = lowest
            .into_iter()
            .flat_map(Path::ancestors)
            .filter(|folder| !entries.contains_key(*folder))
            .map(Into::into)
            .collect();
        entries.extend(above.iter().map(|folder| (folder.clone(), Entry::Folder)));

        for folder in above.iter().filter(|folder| !folder.starts_with(&root)) {
            self.link_contents(folder);
            self.note_digest(&folder.join("Cargo.toml"));
        }
        for file in &toolchain.config.files {
            self.note_digest(&file.path);
        }
        if let Some(top) = repository_around(&root) {
            self.add_repository(&top.join(GIT));
        }
    }

    fn search(&mut self, file: &Path, near: &[PathBuf]) {
        let Some(text) = self.listing.text(file) else {
            return;
        };
        if !is_rust(file) {
            self.note_declared_paths(file, &text);
        }

        let mut paths = quoted_paths(&text, file, near);
        if is_rust(file) && !file.starts_with(&self.listing.root) {
            paths.extend(neighbours(&text, file));
        }

        for path in paths {
            let root = &self.listing.root;
            let is_beside = !path.starts_with(root) && !root.starts_with(&path);
            if is_beside && self.weighed.insert(path.clone()) && is_small(&path) {
                self.needed.push(path);
            }
        }
    }

    fn note_declared_paths(&mut self, manifest: &Path, text: &str) {
        let table = text.parse().unwrap_or_default();
        for path in declared_paths(&table) {
            let mut folder = normalized(&manifest.with_file_name("").join(path));
            if is_rust(&folder) {
                // A crate's modules lie beside its first file.
                folder.pop();
            }

            // A fixture's manifest may name any path.
            let is_package = is_rust(path) || folder.join("Cargo.toml").is_file();
            let is_listed = self.listing.entries.contains_key(&folder);
            if is_shared(&folder) || !(is_listed || is_package || is_small(&folder)) {
                continue;
            }

            // Left as it is, such a path would lead past the mutants to the user's own package.
            if path.is_absolute() && folder.starts_with(&self.listing.root) {
                let entry = Entry::Relocated(text.into());
                self.listing.entries.insert(manifest.into(), entry);
            }
            self.needed.push(folder);
        }
    }

    fn add_outside(&mut self, path: &Path) {
        let is_in_git = path.iter().any(|part| part == GIT);

        // What is below a link is listed where the link leads.
        let entries = &self.listing.entries;
        let mut above = path.ancestors().filter_map(|folder| entries.get(folder));
        let is_below_link = above.any(|entry| !matches!(entry, Entry::Folder));

        if is_on_disk(path) && !is_in_git && !is_below_link && !self.is_our_output(path) {
            self.add_tree(path);
        }
    }

    fn link_contents(&mut self, folder: &Path) {
        let paths: Vec<PathBuf> = if is_shared(folder) {
            let sought = SOUGHT_BY_CARGO.iter().map(|name| folder.join(name));
            sought.filter(|path| path.exists()).collect()
        } else {
            let contents = fs::read_dir(folder).into_iter().flatten().flatten();
            contents.map(|entry| entry.path()).collect()
        };

        for path in paths {
            if !path.ends_with(GIT) && !self.is_home(&path) && !self.is_our_output(&path) {
                let entry = self.listing.entries.entry(path.clone());
                entry.or_insert(Entry::Link(path));
            }
        }
    }
}

fn is_on_disk(path: &Path) -> bool {
    !NOT_ON_DISK.iter().any(|top| path.starts_with(top))
}

/// Whether a folder holds all manner of things that have nothing to do with a project in it. A
/// program that packs the target directory, and follows links, must not be led to those.
fn is_shared(folder: &Path) -> bool {
    let is_above_home = env::home_dir().is_some_and(|home| home.starts_with(folder));
    is_above_home || folder.parent().is_none() || folder == env::temp_dir()
}

/// The top of the checkout that a workspace is a part of. One that lies among the output of a build
/// is no part of any, unless it is in an old commit that repok has put there.
fn project_around(root: &Path) -> Option<&Path> {
    let repository = repository_around(root);
    let is_top = |folder: &Path| Some(folder) == repository || super::is_old_tree(folder);
    let mut folders = root.ancestors();
    let end = folders.find(|folder| is_top(folder) || (*folder != root && is_cache(folder)))?;
    (is_top(end) && !is_shared(end)).then_some(end)
}

/// The folders above a workspace, up to the top of its repository. With no repository, its parent.
fn near_folders(root: &Path) -> Vec<PathBuf> {
    let top = project_around(root).or(root.parent()).unwrap_or(root);
    let above = root.ancestors().skip(1);
    above
        .take_while(|folder| folder.starts_with(top) && !is_shared(folder))
        .map(Into::into)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    #[test]
    fn an_outside_module_is_copied_with_what_it_loads() {
        let scene = tempfile::tempdir().unwrap();
        let home = scene.path().canonicalize().unwrap();
        let loaded = ["first.rs", "first/second.rs", "third.in"];
        for path in loaded.into_iter().chain(["other.rs", "app/Cargo.toml"]) {
            files::write(&home.join(path), "").unwrap();
        }
        files::write(&home.join("app/lib.rs"), r#"#[path = "../a.rs"] mod a;"#).unwrap();
        files::write(&home.join("a.rs"), r#"mod first; include!("third.in");"#).unwrap();

        let listing = Listing::read(&home.join("app"), &home.join("out"), &Toolchain::default());

        for path in loaded {
            assert!(listing.digests.contains_key(&home.join(path)), "{path}");
        }
        assert!(!listing.digests.contains_key(&home.join("other.rs")));
    }

    #[test]
    fn a_repository_is_copied_whole_or_as_tracked_and_else_is_watched() {
        let scene = tempfile::tempdir().unwrap();
        let home = scene.path().canonicalize().unwrap();
        let read = || Listing::read(&home.join("app"), &home.join("out"), &Toolchain::default());
        let copied =
            || ["a/tracked", "loose"].map(|it| read().digests.contains_key(&home.join(it)));
        let enlarge = |path| {
            let file = fs::File::create(home.join(path)).unwrap();
            file.set_len(1 << 30).unwrap();
        };

        for path in ["app/Cargo.toml", "a/tracked", "a/large", "loose"] {
            files::write(&home.join(path), "").unwrap();
        }
        for arguments in [["init", "."], ["add", "a"]] {
            let mut git = std::process::Command::new("git");
            super::super::forget_repository(git.args(arguments).current_dir(&home));
            assert!(git.output().unwrap().status.success());
        }
        assert_eq!(copied(), [true, true]);

        enlarge("loose");
        assert_eq!(copied(), [true, false]);

        enlarge("a/large");
        assert_eq!(copied(), [false, false]);
        let listing = read();
        assert_eq!(listing.changed_behind_link(), None);
        let tracked = home.join("a/tracked");
        let file = fs::File::open(&tracked).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        assert_eq!(listing.changed_behind_link(), Some(&*tracked));
    }
}
