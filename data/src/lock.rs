//! Lets one command at a time write a database.
//!
//! SQLite's locks last for one transaction, and a command runs many. So the command also locks a
//! file beside the database, such as `suite.db-lock`, until it ends. The system releases that lock
//! when the process dies, so a killed command never shuts out the next one.

use repok_model::{Error, Result};
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// The right to write a database. Dropping it removes the lock file.
pub struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    /// Takes the lock of a database. While another command holds it, `wait` is called over and
    /// over, and an error from that gives up.
    pub fn acquire(database: &Path, mut wait: impl FnMut() -> Result<()>) -> Result<Lock> {
        let path = lock_path(database);
        let failed = |error| Error::unwritten(database, error);
        loop {
            let file = File::options()
                .append(true)
                .create(true)
                .open(&path)
                .map_err(failed)?;

            match file.try_lock() {
                Ok(()) if is_at(&file, &path) => return Ok(Lock { path, _file: file }),
                // The last writer removed the file after it was opened here. Nobody else will see
                // a lock on that one, so the next round makes another.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => {
                    wait()?;
                    std::thread::sleep(POLL_INTERVAL);
                }
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Links are followed, so that two names of one database share a lock.
fn lock_path(database: &Path) -> PathBuf {
    let mut path = database.canonicalize().unwrap_or(database.into());
    path.as_mut_os_string().push("-lock");
    path
}

/// Whether `path` still names this open file.
fn is_at(file: &File, path: &Path) -> bool {
    match (fs::metadata(path), file.metadata()) {
        (Ok(named), Ok(open)) => named.ino() == open.ino(),
        _ => false,
    }
}
