//! Opens a database and brings it to the latest format. Any other file is refused and left alone.

use crate::lock::Lock;
use crate::{Database, failure};
use repok_model::{APPLICATION_ID, Error, Result};
use rusqlite::backup::Backup;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

/// Migration `n` takes a database from format `n` to format `n + 1`. A released one never changes.
const MIGRATIONS: [&str; 3] = [
    include_str!("format-1.sql"),
    include_str!("format-2.sql"),
    include_str!("format-3.sql"),
];
const LATEST_FORMAT: usize = MIGRATIONS.len();

/// How long a commit waits for a reader, or a reader for a commit.
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);

/// The length of every SQLite file is a multiple of this.
const SMALLEST_PAGE: u64 = 512;

/// A transaction shuts readers out once it spills to the file, so up to 32 MB of it stay in memory.
const PRAGMAS: &str = "
    PRAGMA foreign_keys = ON;
    PRAGMA trusted_schema = OFF;
    PRAGMA cache_spill = 8192";

/// The one command that may write the database.
pub(crate) struct Writer {
    pub(crate) command: String,
    /// The subjects that the command has worked on. Their steps are forgotten when it ends.
    pub(crate) subjects: RefCell<BTreeSet<String>>,
    created_the_file: bool,
    _lock: Lock,
}

impl Database {
    /// Opens a database that exists, for reading.
    pub fn open(path: &Path) -> Result<Database> {
        if !path.is_file() {
            let error = Error::usage(format!("there is no database at `{}`", path.display()));
            return Err(error.help("`repok generate` or `repok run` creates one"));
        }
        Database::connect(path, None)
    }

    /// Opens a database for `command` to write, and creates it if it is missing. `wait` is called
    /// over and over while another command writes it.
    pub fn open_to_write(
        path: &Path,
        command: &str,
        wait: impl FnMut() -> Result<()>,
    ) -> Result<Database> {
        if let Some(folder) = path.parent()
            && !folder.as_os_str().is_empty()
        {
            fs::create_dir_all(folder).map_err(|error| Error::unwritten(path, error))?;
        }

        let lock = Lock::acquire(path, wait)?;
        let writer = Writer {
            command: command.into(),
            subjects: RefCell::default(),
            created_the_file: !path.exists(),
            _lock: lock,
        };
        Database::connect(path, Some(writer))
    }

    /// Removes the file if this command has created it and stored nothing.
    pub fn discard_if_new(&self) -> Result<()> {
        let contents = "
            SELECT 1 FROM value_set
            UNION ALL SELECT 1 FROM test_set
            UNION ALL SELECT 1 FROM function
            UNION ALL SELECT 1 FROM study_cell";
        if let Some(writer) = &self.writer
            && writer.created_the_file
            && !self.exists(contents, [])?
        {
            fs::remove_file(&self.path).map_err(|error| Error::io("remove", &self.path, error))?;
        }
        Ok(())
    }

    fn connect(path: &Path, writer: Option<Writer>) -> Result<Database> {
        // Even a reader needs to write, since it may have to undo what a killed writer left.
        let mut flags = OpenFlags::SQLITE_OPEN_READ_WRITE;
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, writer.is_some());

        // SQLite gives names such as `:memory:` and `file:x.db` a meaning, but none after `./`.
        let plain_path = Path::new(".").join(path);
        let mut connection = Connection::open_with_flags(plain_path, flags)
            .map_err(|error| Error::io("open", path, error))?;

        let header = Header::read(&connection, path)?;
        let is_fresh = header.is_blank() && writer.is_some();
        if is_fresh || header.known_format(path)? < LATEST_FORMAT {
            // A reader needs no right to write the file, and leaves it to an older repok.
            if writer.is_none() {
                connection = temporary_copy(&connection)
                    .map_err(|error| failure("copy", path, error.into()))?;
            }
            migrate(&mut connection, path)?;
        }

        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let database = Database {
            connection,
            path: path.into(),
            writer,
            last_commit: Cell::new(None),
        };
        database.run_batch(PRAGMAS)?;
        Ok(database)
    }
}

/// What an SQLite file says about itself.
struct Header {
    application_id: i64,
    format: i64,
    /// The number of its tables, indexes and views.
    objects: i64,
}

impl Header {
    /// Fails unless the file is a whole SQLite database, or empty.
    fn read(connection: &Connection, path: &Path) -> Result<Header> {
        let header = Header::query(connection).map_err(|error| {
            not_a_database(path, &format!(" that can be read: {error}")).caused_by(error)
        })?;

        // SQLite notices only a missing page, and takes a file of one byte for an empty one.
        let page_size = connection
            .pragma_query_value(None, "page_size", |row| row.get::<_, u32>(0))
            .map_or(SMALLEST_PAGE, u64::from);
        if fs::metadata(path).is_ok_and(|file| !file.len().is_multiple_of(page_size)) {
            return Err(not_a_database(path, " that can be read: it is cut short"));
        }
        Ok(header)
    }

    fn query(connection: &Connection) -> rusqlite::Result<Header> {
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.query_row(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) AS objects
             FROM pragma_application_id, pragma_user_version",
            [],
            |row| {
                Ok(Header {
                    application_id: row.get("application_id")?,
                    format: row.get("user_version")?,
                    objects: row.get("objects")?,
                })
            },
        )
    }

    /// Whether no program has put anything into the file.
    fn is_blank(&self) -> bool {
        self.application_id == 0 && self.format == 0 && self.objects == 0
    }

    /// The format, if the file is repok's and this version can read it.
    fn known_format(&self, path: &Path) -> Result<usize> {
        if self.application_id != i64::from(APPLICATION_ID) || self.format < 1 {
            return Err(not_a_database(path, ""));
        }

        let format = self.format as usize;
        if format > LATEST_FORMAT {
            let error = Error::usage(format!(
                "`{}` has format {format}, and this repok knows formats up to {LATEST_FORMAT}",
                path.display(),
            ));
            return Err(error.help("upgrade repok"));
        }
        Ok(format)
    }
}

fn not_a_database(path: &Path, detail: &str) -> Error {
    let path = path.display();
    Error::usage(format!("`{path}` is not a repok database{detail}"))
        .help("name another file; this one was left as it is")
}

/// SQLite removes the copy when it is closed.
fn temporary_copy(original: &Connection) -> rusqlite::Result<Connection> {
    let mut copy = Connection::open("")?;
    Backup::new(original, &mut copy)?.run_to_completion(i32::MAX, Duration::ZERO, None)?;
    Ok(copy)
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    // The mark is set in the same transaction, so no file has repok's tables without it.
    let mark = |transaction: &Transaction| {
        Ok(transaction.pragma_update(None, "application_id", APPLICATION_ID)?)
    };
    let migrations = MIGRATIONS.iter().map(|sql| M::up_with_hook(sql, mark));

    Migrations::new(migrations.collect())
        .to_latest(connection)
        .map_err(|error| match error {
            // The library's wrapper quotes the whole migration, and hides the code of a full disk.
            rusqlite_migration::Error::RusqliteError { err, .. } => {
                failure("set up", path, err.into())
            }
            other => failure("set up", path, other.into()),
        })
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

        for opened in [write(&path), Database::open(&path)] {
            let error = opened.err().expect("it is refused");
            assert!(error.message.contains(words), "{error}");
        }

        assert_eq!(fs::read(&path).unwrap(), before);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_text_file_is_refused_and_left_alone() {
        for text in ["some notes of mine, long enough to be looked at", "x"] {
            let prepare = |path: &Path| fs::write(path, text).unwrap();
            check_refused(prepare, "not a repok database");
        }
    }

    #[test]
    fn the_database_of_another_program_is_refused_and_left_alone() {
        let prepare = |path: &Path| {
            let connection = Connection::open(path).unwrap();
            connection.execute_batch("CREATE TABLE mine (x)").unwrap();
        };
        check_refused(prepare, "not a repok database");
    }

    #[test]
    fn a_future_format_is_refused_and_left_alone() {
        let prepare = |path: &Path| {
            let database = write(path).unwrap();
            database.run_batch("PRAGMA user_version = 99").unwrap();
        };
        check_refused(prepare, "has format 99");
    }

    #[test]
    fn a_file_that_is_cut_short_is_refused_and_left_alone() {
        for lost in [1, 512, 4096, 40_960] {
            let prepare = |path: &Path| {
                drop(write(path));
                let bytes = fs::read(path).unwrap();
                fs::write(path, &bytes[..bytes.len() - lost]).unwrap();
            };
            check_refused(prepare, "that can be read");
        }
    }

    #[test]
    fn only_a_writer_migrates_format_1_and_it_keeps_what_is_stored() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("suite.db");
        let old = format!(
            "{}; PRAGMA user_version = 1; PRAGMA application_id = {APPLICATION_ID};
             INSERT INTO mutant VALUES ('m', 'a.rs', 1, 1, 'f', 'literal', '0', '1', NULL)",
            MIGRATIONS[0]
        );
        let connection = Connection::open(&path).unwrap();
        connection.execute_batch(&old).unwrap();
        let format = || Header::query(&connection).unwrap().format;
        let has_mutant = |database: Database| database.exists("SELECT 1 FROM mutants", []).unwrap();

        assert!(has_mutant(Database::open(&path).unwrap()));
        assert_eq!(format(), 1);

        assert!(has_mutant(write(&path).unwrap()));
        assert_eq!(format(), 3);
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

        let read_before_the_commit = first.atomically(|| {
            first.put_step("Tree", "a", "b")?;
            Database::open(&path)?.unfinished()
        });
        assert_eq!(read_before_the_commit.unwrap(), []);

        drop(first);
        let second = write(&path).unwrap();
        assert_eq!(
            second.unfinished().unwrap(),
            [crate::Unfinished {
                command: "run".into(),
                subject: "Tree".into()
            }]
        );
    }
}
