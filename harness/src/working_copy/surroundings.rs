//! Adds to a listing what lies around the workspace, so that a path that leaves it leads in a copy
//! to what it leads to at home.

use super::listing::{Entry, Lister, is_small};
use super::mentions::{declared_paths, quoted_paths};
use super::repository::GIT;
use crate::cargo::config::cargo_home;
use crate::cargo::toolchain::Toolchain;
use crate::files::is_rust;
use repok_source::normalized;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// What cargo looks for in each folder above the one that it is in.
const SOUGHT_BY_CARGO: [&str; 2] = [".cargo", "Cargo.toml"];

/// Code that has one of these may ask whether the repository has changes.
const USES_GIT: [&str; 4] = ["\"git\"", "git2::", "gix::", "vergen"];

/// Their files are not stored anywhere, and to read one may never end.
const NOT_ON_DISK: [&str; 3] = ["/dev", "/proc", "/sys"];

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

        // To git, a file that has become a link is a change.
        if let Some(top) = repository_around(&root)
            && !is_shared(top)
            && self.listing.mentions(&USES_GIT)
            && is_small(top)
        {
            self.needed.push(top.into());
        }

        loop {
            if let Some(path) = self.needed.pop() {
                self.add_outside(&path);
            } else if let Some(file) = self.unsearched.pop() {
                self.search(&file, &near);
            } else {
                return;
            }
        }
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

        for path in quoted_paths(&text, file, near) {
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
        let is_on_disk = !NOT_ON_DISK.iter().any(|top| path.starts_with(top));
        let is_in_git = path.iter().any(|part| part == GIT);

        // What is below a link is listed where the link leads.
        let entries = &self.listing.entries;
        let mut above = path.ancestors().filter_map(|folder| entries.get(folder));
        let is_below_link = above.any(|entry| !matches!(entry, Entry::Folder));

        if is_on_disk && !is_in_git && !is_below_link && !self.is_our_output(path) {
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
            // Cargo reads its home anyway, and must not read it twice.
            let is_home = cargo_home().is_some_and(|home| home == path);
            if !path.ends_with(GIT) && !is_home && !self.is_our_output(&path) {
                let entry = self.listing.entries.entry(path.clone());
                entry.or_insert(Entry::Link(path));
            }
        }
    }
}

/// Whether a folder holds all manner of things that have nothing to do with a project in it. A
/// program that packs the target directory, and follows links, must not be led to those.
fn is_shared(folder: &Path) -> bool {
    let is_above_home = env::home_dir().is_some_and(|home| home.starts_with(folder));
    is_above_home || folder.parent().is_none() || folder == env::temp_dir()
}

/// The top of the git repository that a folder is in.
fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(GIT).exists())
}

/// The folders above a workspace, up to the top of its repository. With no repository, its parent.
fn near_folders(root: &Path) -> Vec<PathBuf> {
    let top = repository_around(root).or(root.parent()).unwrap_or(root);
    let above = root.ancestors().skip(1);
    above
        .take_while(|folder| folder.starts_with(top) && !is_shared(folder))
        .map(Into::into)
        .collect()
}
