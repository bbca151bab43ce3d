//! The copy of the user's workspace in which every edit is made and every build is run.
//!
//! Edits go in, by their paths below the workspace's root. Calls of cargo that see those edits come
//! out, and [`WorkingCopy::build_with_rollback`] feeds the compiler's errors back into the edits.
//! How cargo comes to see an edit is known only here: the workspace is copied to a folder below the
//! target directory, and the edit is written over its file. Instrumented source, which only the
//! compiler may see, goes to the [`overlay`].
//!
//! Cargo must find in the copy just what it finds at home. So the copy mirrors the file system from
//! its top down, with the folders above the workspace and links to what else is in them. Manifests,
//! configuration files and relative paths then mean what they meant, and none has to be rewritten.
//!
//! ```text
//! target/repok/work/NAME/lock                  held for as long as a `WorkingCopy` lives
//!                        copy/home/me/shop/    the workspace `/home/me/shop`, with the edits
//!                        overlay/home/me/shop/ the same, with instrumented source
//!                        …                     whatever its owner keeps beside it
//! ```
//!
//! A package's workers and a workspace's own tests use different names. They differ in their edits
//! and flags, so in one folder each would make the other compile again.

mod entry;
mod isolation;
mod listing;
mod mentions;
mod overlay;
mod repository;
mod rollback;
mod scripts;
mod surroundings;
mod sync;

pub(crate) use isolation::Isolation;
pub(crate) use listing::Listing;
pub(crate) use overlay::link_what_is_missing;
pub(crate) use repository::forget_repository;
pub use repository::repository_around;
pub use rollback::Edit;
pub(crate) use sync::Stamps;

use crate::cargo::toolchain::Toolchain;
use crate::cargo::{self, Attempt, watch};
use crate::control::Control;
use crate::events::Activity;
use crate::files;
use entry::Entry;
use repok_model::{Error, Result};
use repok_source::normalized;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

/// The usual name of the folder for cargo's output.
const TARGET: &str = "target";

/// Removes the working copies and their builds, and gives the bytes that they took. It is refused
/// while one of them is in use.
pub fn clear_copies(target_directory: &Path) -> Result<u64> {
    let work = work_folder(target_directory);

    // The locks are held until all is removed.
    let folders = fs::read_dir(&work).into_iter().flatten().flatten();
    let locks: Vec<File> = folders
        .flat_map(|folder| File::open(folder.path().join(files::LOCK)))
        .collect();
    if locks.iter().any(|lock| lock.try_lock().is_err()) {
        let error = Error::usage(format!("another repok is working in `{}`", work.display()));
        return Err(error.help("wait until it has ended"));
    }

    let entries = WalkDir::new(&work).into_iter().flatten();
    let bytes = entries
        .flat_map(|entry| entry.metadata())
        .filter(fs::Metadata::is_file)
        .map(|file| file.len())
        .sum();
    if work.exists() {
        fs::remove_dir_all(&work).map_err(|error| Error::io("remove", &work, error))?;
    }
    Ok(bytes)
}

/// The folder that holds the folder of each working copy.
pub(crate) fn work_folder(target_directory: &Path) -> PathBuf {
    target_directory.join("repok").join("work")
}

/// The name of the checkout of an old commit, in a folder of its own among the working copies.
pub(crate) const OLD_TREE: &str = "tree";

fn is_old_tree(folder: &Path) -> bool {
    let work = folder.ancestors().nth(2);
    folder.ends_with(OLD_TREE) && work.is_some_and(|it| it.ends_with(work_folder(Path::new(""))))
}

/// A workspace with edits, held against other processes for as long as this lives.
///
/// Nothing is written until cargo is called. So an edit that is taken back and made again leaves
/// its file's time alone, and costs no build.
pub(crate) struct WorkingCopy<'a> {
    folder: PathBuf,
    /// What stands for `/`.
    top: PathBuf,
    root: PathBuf,
    original: Listing,
    /// These stand in for the entries of `original`, or add to them.
    edits: BTreeMap<PathBuf, Entry>,
    /// What the compiler gets in place of these files.
    instrumented: BTreeMap<PathBuf, String>,
    outdated: Outdated,
    isolation: Isolation,
    toolchain: Toolchain,
    control: &'a Control,
    _lock: File,
}

/// Where cargo puts what it builds.
pub(crate) enum Artifacts {
    BesideCopy,
    /// In `target` at the copy's root, where a crate's own tests may look for its programs.
    InsideCopy,
}

/// Which paths on disk may differ from what the copy should hold.
enum Outdated {
    Any,
    Only(BTreeSet<PathBuf>),
}

impl<'a> WorkingCopy<'a> {
    /// Takes a folder, once no other process has it, for a copy of `original`.
    pub(crate) fn open(
        folder: &Path,
        original: Listing,
        artifacts: Artifacts,
        toolchain: &Toolchain,
        control: &'a Control,
    ) -> Result<WorkingCopy<'a>> {
        let lock = files::lock(folder, control)?;

        // Paths in cargo's messages are compared with ours, and have no links or `..` in them.
        let folder = folder
            .canonicalize()
            .map_err(|error| Error::io("use", folder, error))?;
        let top = folder.join("copy");
        let root = mirrored(&top, &original.root);
        let target = match artifacts {
            Artifacts::BesideCopy => folder.join(TARGET),
            Artifacts::InsideCopy => root.join(TARGET),
        };

        Ok(WorkingCopy {
            isolation: Isolation::new(&top, &original, &toolchain.config, target),
            toolchain: toolchain.clone(),
            folder,
            top,
            root,
            original,
            edits: BTreeMap::new(),
            instrumented: BTreeMap::new(),
            outdated: Outdated::Any,
            control,
            _lock: lock,
        })
    }

    /// Gives a file this text, whether or not the workspace has such a file.
    pub(crate) fn edit(&mut self, path: impl AsRef<Path>, text: String) {
        let path = self.original.absolute(path.as_ref());
        if let Outdated::Only(paths) = &mut self.outdated {
            paths.insert(path.clone());
        }
        self.edits.insert(path, Entry::Text(text));
    }

    /// Gives a file this text for the compiler alone.
    pub(crate) fn instrument(&mut self, path: impl AsRef<Path>, text: String) {
        let path = self.original.absolute(path.as_ref());
        self.instrumented.insert(path, text);
    }

    /// Takes back every edit, and whatever builds and tests have done to the files.
    pub(crate) fn reset(&mut self) {
        self.edits.clear();
        self.instrumented.clear();
        self.outdated = Outdated::Any;
    }

    /// A file as it stands, with any edit.
    pub(crate) fn text(&self, path: &Path) -> Result<String> {
        let text = match self.wanted(&self.original.absolute(path)) {
            Some(Entry::Text(text)) => Some(text.clone()),
            Some(Entry::Relocated(text)) => Some(self.relocated(text)),
            _ => self.original.text(path),
        };
        text.ok_or_else(|| Error::io("read", self.place_of(path), "it is gone"))
    }

    /// A call of cargo that compiles, for a manifest that is below the workspace's root.
    ///
    /// Every such call is made here, so that none shares an artifact with the user's builds. It
    /// prints JSON messages, which an [`Attempt`] reads.
    pub(crate) fn build_command(&mut self, subcommand: &str, manifest: &Path) -> Result<Command> {
        let mut command = cargo::command(subcommand, self.control);
        self.enter(&mut command, manifest)?;
        self.sync_overlay()?;
        command
            .arg("--message-format=json")
            .args(watch::PROGRESS_FLAGS);
        if let Some(platform) = &self.toolchain.target {
            command.args(["--target", platform]);
        }
        self.isolation.confine_cargo(&mut command);
        Ok(command)
    }

    /// As [`WorkingCopy::build_command`], for a call that compiles nothing.
    pub(crate) fn query_command(&mut self, subcommand: &str, manifest: &Path) -> Result<Command> {
        let mut command = cargo::query_command(subcommand, self.control);
        self.enter(&mut command, manifest)?;
        self.isolation.confine_descendants(&mut command);
        Ok(command)
    }

    /// Takes back every edit, and builds tests as the user would, with none of repok's tools or
    /// settings. That tells whose fault a failed build is. The `flags` go to `cargo test`, and must
    /// keep it from running any.
    pub(crate) fn build_plainly(&mut self, manifest: &Path, flags: &[String]) -> Result<Attempt> {
        self.reset();
        let mut command = self.build_command("test", manifest)?;
        Attempt::make(command.args(flags), self.control)
    }

    /// Has cargo run in the copy of the folder where the user would run it.
    fn enter(&mut self, cargo: &mut Command, manifest: &Path) -> Result<()> {
        self.sync()?;

        let folder = self.current_folder();
        cargo
            .current_dir(&folder)
            .env("PWD", &folder)
            .arg("--manifest-path")
            .arg(self.place_of(manifest));
        self.toolchain.pin(cargo);
        Ok(())
    }

    /// Brings the files on disk up to date.
    pub(crate) fn sync(&mut self) -> Result<()> {
        match &self.outdated {
            Outdated::Any => {
                let _busy = self.control.busy(Activity::CopyingWorkspace);
                self.restore_all()?;
            }
            Outdated::Only(paths) => {
                for path in paths {
                    self.restore(path)?;
                }
                self.note_written(paths.iter(), self.written())?;
            }
        }
        self.outdated = Outdated::Only(BTreeSet::new());
        Ok(())
    }

    /// The user's path for one in the copy, as seen from the workspace's root.
    pub(crate) fn origin_of(&self, place: &Path) -> Option<PathBuf> {
        let place = normalized(place);
        place
            .starts_with(&self.top)
            .then(|| files::seen_from(&self.root, &place))
    }

    /// Where cargo sees a path of the user's, which is absolute or below the workspace's root.
    pub(crate) fn place_of(&self, path: &Path) -> PathBuf {
        mirrored(&self.top, &self.original.absolute(path))
    }

    /// The copy of a program of the user's, if there is one. It may write beside itself.
    pub(crate) fn copy_of_program(&self, program: PathBuf) -> PathBuf {
        match self.original.entries.get(&program) {
            Some(Entry::File(_)) => self.place_of(&program),
            _ => program,
        }
    }

    /// Where cargo is run.
    fn current_folder(&self) -> PathBuf {
        // The user may stand in a folder that is not copied, such as `target`.
        let mut folders = self.toolchain.folder.ancestors();
        let copied = folders.find(|folder| self.original.entries.contains_key(*folder));
        self.place_of(copied.unwrap_or(&self.original.root))
    }

    /// The locked folder, in which the copy's owner may keep files of its own.
    pub(crate) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(crate) fn original(&self) -> &Listing {
        &self.original
    }

    pub(crate) fn isolation(&self) -> &Isolation {
        &self.isolation
    }

    pub(crate) fn toolchain(&self) -> &Toolchain {
        &self.toolchain
    }

    pub(crate) fn control(&self) -> &'a Control {
        self.control
    }
}

/// The place of an absolute path in a tree whose `top` stands for `/`. It has no slash at its end.
fn mirrored(top: &Path, path: &Path) -> PathBuf {
    top.components().chain(path.components().skip(1)).collect()
}
