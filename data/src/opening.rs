//! Opens a database, refuses any other file, and lets one command write at a time.

use crate::{Database, failure};
use repok_model::{APPLICATION_ID, Error, Result};
use rusqlite::{Connection, OpenFlags, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Step `n` takes a database from format `n` to format `n + 1`. A released step never changes.
const STEPS: [&str; 1] = [include_str!("format-1.sql")];
/// How long a commit waits for a reader, or a reader for a commit.
const PATIENCE: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_millis(100);
/// The length of every SQLite file is a multiple of this.
const SMALLEST_PAGE: u64 = 512;
/// A transaction shuts readers out once it spills to the file, so up to 32 MB of it stay in memory.
const PRAGMAS: &str =
    "PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF; PRAGMA cache_spill = 8192";

/// Holds a lock file beside the database, and removes it at the end. The lock does not outlive a killed process.
pub(crate) struct Writer {
    pub(crate) command: String,
    /// Those whose steps the command has looked for.
    pub(crate) subjects: RefCell<BTreeSet<String>>,
    is_new: bool,
    path: PathBuf,
    _lock: File,
}

impl Writer {
    fn lock(
        database: &Path,
        command: &str,
        mut wait: impl FnMut() -> Result<()>,
    ) -> Result<Writer> {
        let mut path = database
            .canonicalize()
            .unwrap_or(database.into())
            .into_os_string();
        path.push("-lock");
        let failed = |error| Error::io("write", database, error);
        loop {
            let file = File::options()
                .append(true)
                .create(true)
                .open(&path)
                .map_err(failed)?;
            let is_there = || {
                fs::metadata(&path)
                    .is_ok_and(|now| file.metadata().is_ok_and(|own| own.ino() == now.ino()))
            };
            match file.try_lock() {
                Ok(()) if is_there() => {
                    return Ok(Writer {
                        command: command.into(),
                        subjects: RefCell::default(),
                        is_new: !database.exists(),
                        path: path.into(),
                        _lock: file,
                    });
                }
                // The last writer has removed it in the meantime.
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => wait().map(|()| std::thread::sleep(POLL))?,
                Err(TryLockError::Error(error)) => return Err(failed(error)),
            }
        }
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Database {
    /// Opens a database that exists, for reading.
    pub fn open(path: &Path) -> Result<Database> {
        if !path.is_file() {
            return Err(
                Error::usage(format!("there is no database at `{}`", path.display()))
                    .help("`repok generate` or `repok run` creates one"),
            );
        }
        Database::connect(path, None)
    }

    /// Creates it if it is missing. `wait` is called over and over while another command writes.
    pub fn open_to_write(
        path: &Path,
        command: &str,
        wait: impl FnMut() -> Result<()>,
    ) -> Result<Database> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        folder
            .map_or(Ok(()), fs::create_dir_all)
            .map_err(|error| Error::io("create", path, error))?;
        Database::connect(path, Some(Writer::lock(path, command, wait)?))
    }

    /// Removes the file if this command has made it and stored nothing.
    pub fn discard_if_new(&self) -> Result<()> {
        let used = "SELECT 1 FROM value_set UNION ALL SELECT 1 FROM test_set UNION ALL SELECT 1 FROM study_cell LIMIT 1";
        if self.writer.as_ref().is_some_and(|writer| writer.is_new)
            && self.rows(used, [], |_| Ok(()))?.is_empty()
        {
            fs::remove_file(&self.path).map_err(|error| Error::io("remove", &self.path, error))?;
        }
        Ok(())
    }

    fn connect(path: &Path, writer: Option<Writer>) -> Result<Database> {
        // A reader may have to undo what a killed writer left half done.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | writer
                .as_ref()
                .map_or(OpenFlags::empty(), |_| OpenFlags::SQLITE_OPEN_CREATE);
        let mut connection = Connection::open_with_flags(path, flags)
            .map_err(|error| Error::io("open", path, error))?;
        if format_of(&connection, path, writer.is_some())? < STEPS.len() {
            let mark = |transaction: &rusqlite::Transaction| {
                Ok(transaction.pragma_update(None, "application_id", APPLICATION_ID)?)
            };
            let steps = Migrations::new(
                STEPS
                    .iter()
                    .map(|step| M::up_with_hook(step, mark))
                    .collect(),
            );
            steps
                .to_latest(&mut connection)
                .map_err(|error| match error {
                    rusqlite_migration::Error::RusqliteError { err, .. } => {
                        failure("set up", path, err.into())
                    }
                    other => failure("set up", path, other.into()),
                })?;
        }
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let database = Database {
            connection,
            path: path.into(),
            writer,
            committed: Default::default(),
        };
        database
            .attempt(|sql| Ok(sql.execute_batch(PRAGMAS)?))
            .map(|()| database)
    }
}

/// 0 for an empty file, if that is allowed.
fn format_of(connection: &Connection, path: &Path, may_be_empty: bool) -> Result<usize> {
    let foreign = |why: &str| {
        Error::usage(format!("`{}` is not a repok database{why}", path.display()))
            .help("name another file; this one was left as it is")
    };
    let marks = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
    let (mark, format, objects): (i64, i64, i64) = (connection.busy_timeout(PATIENCE))
        .and_then(|()| connection.query_row(marks, [], |row| row.try_into()))
        .map_err(|error| foreign(&format!(" that can be read: {error}")))?;
    // SQLite notices only a missing page, and takes a file of one byte for an empty one.
    let page = connection
        .pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))
        .map_or(SMALLEST_PAGE, u64::from);
    if fs::metadata(path).is_ok_and(|file| !file.len().is_multiple_of(page)) {
        return Err(foreign(" that can be read: it is cut short"));
    }
    match usize::try_from(format) {
        Ok(0) if (mark, objects) == (0, 0) && may_be_empty => Ok(0),
        Ok(format @ 1..) if mark == i64::from(APPLICATION_ID) && format <= STEPS.len() => {
            Ok(format)
        }
        Ok(1..) if mark == i64::from(APPLICATION_ID) => Err(Error::usage(format!(
            "`{}` has format {format}, and this repok knows formats up to {}",
            path.display(),
            STEPS.len()
        ))
        .help("upgrade repok")),
        _ => Err(foreign("")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(path: &Path) -> Result<Database> {
        Database::open_to_write(path, "run", || Err(Error::usage("it is held")))
    }

    /// Checks that a file is refused with these words, and left as it was.
    #[track_caller]
    fn check_refused(prepare: impl FnOnce(&Path), words: &str) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("suite.db");
        prepare(&path);
        let before = fs::read(&path).unwrap();
        for error in
            [write(&path), Database::open(&path)].map(|opened| opened.err().expect("it is refused"))
        {
            assert!(error.message.contains(words), "{error}");
        }
        assert_eq!(fs::read(&path).unwrap(), before);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn other_files_are_refused_and_left_alone() {
        check_refused(
            |path| fs::write(path, "some notes of mine, long enough to be looked at").unwrap(),
            "not a repok database",
        );
        check_refused(|path| fs::write(path, "x").unwrap(), "not a repok database");
        check_refused(
            |path| {
                Connection::open(path)
                    .unwrap()
                    .execute_batch("CREATE TABLE mine (x)")
                    .unwrap()
            },
            "not a repok database",
        );
        check_refused(
            |path| {
                write(path)
                    .unwrap()
                    .connection
                    .pragma_update(None, "user_version", 99)
                    .unwrap()
            },
            "has format 99",
        );
        for lost in [1, 512, 4096, 40_960] {
            let cut = |path: &Path| {
                drop(write(path));
                let bytes = fs::read(path).unwrap();
                fs::write(path, &bytes[..bytes.len() - lost]).unwrap();
            };
            check_refused(cut, "that can be read");
        }
    }

    #[test]
    fn a_missing_database_is_not_created_by_opening_it() {
        let folder = tempfile::tempdir().unwrap();
        assert!(Database::open(&folder.path().join("suite.db")).is_err());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_second_writer_waits_and_a_reader_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("suite.db");
        let first = write(&path).unwrap();
        assert_eq!(write(&path).err().unwrap().message, "it is held");
        let read = || Database::open(&path)?.unfinished();
        assert_eq!(
            first
                .atomically(|| first.put_step(("Tree", "a"), "b").and_then(|()| read()))
                .unwrap(),
            []
        );
        drop(first);
        assert_eq!(
            write(&path).unwrap().unfinished().unwrap(),
            [("run".into(), "Tree".into())]
        );
    }
}
