//! Gives a copy a git repository of its own, which starts out like the user's.
//!
//! Build scripts and tests ask git for the commit, the tags or the root. But even `git status`
//! writes to the index, and a mutant may do far more. So the copy has its own index and refs, and
//! only borrows the user's objects, as `git clone --shared` would.

use super::entry::Entry;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use walkdir::WalkDir;

pub(super) const GIT: &str = ".git";

/// What each work tree of a repository has for itself. A name may go on, as in `sharedindex.1f`.
const OF_WORK_TREE: [&str; 3] = ["HEAD", "index", "sharedindex"];
/// What they all share, beside the objects and the configuration.
const SHARED: [&str; 5] = ["refs", "reftable", "packed-refs", "shallow", "info"];

/// In a hook of git's, these lead to the user's repository from anywhere.
const GIT_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_COMMON_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
];

/// The top of the git repository that a folder is in.
pub fn repository_around(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|top| top.join(GIT).exists())
}

/// Has any git that a program starts find its repository by the folder that it is in.
pub(crate) fn forget_repository(program: &mut Command) {
    for variable in GIT_VARIABLES {
        program.env_remove(variable);
    }
}

/// The files that git tracks in a checkout. There are none if git cannot be asked.
pub(super) fn tracked_files(top: &Path) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    git.args(["-c", "core.fsmonitor=false", "ls-files", "-z"]);
    forget_repository(git.current_dir(top));

    let listed = git.output().map(|output| output.stdout).unwrap_or_default();
    let names = listed.split(|&byte| byte == 0);
    names
        .filter(|name| !name.is_empty())
        .map(|name| top.join(OsStr::from_bytes(name)))
        .collect()
}

/// The entries that stand in for this `.git`, each folder before what is in it. There are none if
/// it is no repository.
pub(super) fn stand_in(dot_git: &Path) -> Vec<(PathBuf, Entry)> {
    // In a submodule or a second work tree, `.git` is a file that names the real folder.
    let own = named_in(dot_git, "gitdir:").unwrap_or(dot_git.into());
    let shared = named_in(&own.join("commondir"), "").unwrap_or(own.clone());
    if !own.join("HEAD").is_file() {
        return Vec::new();
    }

    let objects = format!("{}\n", shared.join("objects").display());
    let config = fs::read_to_string(shared.join("config")).unwrap_or_default();
    let mut entries = vec![
        (dot_git.into(), Entry::Folder),
        (dot_git.join("config"), Entry::Text(rehomed(&config))),
        (dot_git.join("objects"), Entry::Folder),
        (dot_git.join("objects/info"), Entry::Folder),
        (
            dot_git.join("objects/info/alternates"),
            Entry::Text(objects),
        ),
    ];

    for file in fs::read_dir(&own).into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let stem = name.split('.').next().unwrap_or_default();
        if OF_WORK_TREE.contains(&stem) && !name.ends_with(".lock") {
            entries.push((dot_git.join(name), Entry::File(file.path())));
        }
    }

    let walks = SHARED
        .iter()
        .flat_map(|name| WalkDir::new(shared.join(name)));
    for found in walks.flatten() {
        let below = found.path().strip_prefix(&shared).unwrap_or(found.path());
        let path = dot_git.join(below);
        if found.file_type().is_dir() {
            entries.push((path, Entry::Folder));
        } else {
            entries.push((path, Entry::File(found.into_path())));
        }
    }
    entries
}

/// The folder that a file of one line names after this prefix.
fn named_in(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = fs::read_to_string(file).ok()?;
    let path = line.strip_prefix(prefix)?.trim();
    file.with_file_name("").join(path).canonicalize().ok()
}

/// A configuration without the settings that say where the work tree is.
fn rehomed(config: &str) -> String {
    let stays = |line: &&str| {
        let key = line.split('=').next().unwrap_or_default().trim();
        !key.eq_ignore_ascii_case("worktree") && !key.eq_ignore_ascii_case("bare")
    };
    config.split_inclusive('\n').filter(stays).collect()
}
