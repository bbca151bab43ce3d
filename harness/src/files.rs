//! The few ways in which the harness reads, writes and locks files.

use crate::control::Control;
use crate::events::Activity;
use repok_model::{Error, Result};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The file whose lock stands for the folder that it is in.
pub(crate) const LOCK: &str = "lock";
const LOCK_POLL: Duration = Duration::from_millis(20);

/// Waits until no other process holds a folder, and holds it for as long as the result lives.
pub(crate) fn lock(folder: &Path, control: &Control) -> Result<File> {
    let failed = |error| Error::unwritten(folder, error);
    fs::create_dir_all(folder).map_err(failed)?;
    let lock = File::create(folder.join(LOCK)).map_err(failed)?;

    let mut waiting = None;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) => control.check()?,
        }
        waiting.get_or_insert_with(|| control.busy(Activity::WaitingForFolder(folder.into())));
        std::thread::sleep(LOCK_POLL);
    }
}

/// Writes a file unless it has this text already. Cargo rebuilds whatever has a new time.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    if !path.is_symlink() && fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    make_way(path)
        .and_then(|()| fs::write(path, text))
        .map_err(|error| Error::unwritten(path, error))
}

/// Makes a symbolic link, unless it says this already.
pub(crate) fn link(said: &Path, link: &Path) -> io::Result<()> {
    if fs::read_link(link).is_ok_and(|old| old == said) {
        return Ok(());
    }
    make_way(link)?;
    std::os::unix::fs::symlink(said, link)
}

/// Lets a new file be made at a path. An old one is removed, since it may be read-only, as the
/// files of a registry are.
pub(crate) fn make_way(path: &Path) -> io::Result<()> {
    let _ = fs::remove_file(path);
    match path.parent() {
        Some(folder) => fs::create_dir_all(folder),
        None => Ok(()),
    }
}

/// All that a program has written to a file that it shared with us.
pub(crate) fn read_back(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// `None` unless the file is a `Cargo.toml` that parses.
pub(crate) fn read_manifest(path: &Path) -> Option<toml::Table> {
    if !path.ends_with("Cargo.toml") {
        return None;
    }
    fs::read_to_string(path).ok()?.parse().ok()
}

/// An absolute path with its links followed as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    for ancestor in path.ancestors() {
        if let (Ok(mut real), Ok(rest)) = (ancestor.canonicalize(), path.strip_prefix(ancestor)) {
            real.extend(rest);
            return repok_source::normalized(&real);
        }
    }
    path
}

/// Whether a file that is made or removed at a path is below `top`, whatever links are on the way.
/// The path of `top` has no links in it.
pub(crate) fn is_inside(top: &Path, path: &Path) -> bool {
    let folder = path.parent().unwrap_or(path);
    path == top || real_path(folder).starts_with(top)
}

pub fn is_rust(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rs")
}

/// The way from a folder to a path, such as `../util/src/lib.rs`. Both are absolute.
pub(crate) fn seen_from(folder: &Path, path: &Path) -> PathBuf {
    let path = repok_source::normalized(path);
    for (steps_up, ancestor) in folder.ancestors().enumerate() {
        if let Ok(rest) = path.strip_prefix(ancestor) {
            return Path::new(&"../".repeat(steps_up)).join(rest);
        }
    }
    path
}
