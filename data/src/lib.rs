//! The suite database: its schema, its migrations and every query. Internal to repok, with no stable
//! interface. The views in `format-1.sql` are public.

mod branches;
mod cells;
mod results;
pub mod rows;
mod suites;
mod tables;
mod values;

pub use branches::PathCondition;
pub use cells::{CellEnd, StudyCell};
pub use results::Findings;
pub use values::ValueWriter;

use repok_model::{APPLICATION_ID, Error, Result};
use rusqlite::{Connection, OpenFlags, Row, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Step `n` takes a database from format `n` to format `n + 1`. A released step never changes.
const STEPS: [&str; 1] = [include_str!("format-1.sql")];
/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Database {
    connection: Connection,
    path: PathBuf,
}

/// The cause of a failed query. [`Database::attempt`] adds the file's name.
type Failed = Box<dyn std::error::Error + Send + Sync>;

impl Database {
    /// Opens a database that exists.
    pub fn open(path: &Path) -> Result<Database> {
        if !path.is_file() {
            return Err(Error::usage(format!("there is no database at `{}`", path.display()))
                .help("`repok generate` or `repok run` creates one"));
        }
        Database::connect(path, false)
    }

    pub fn open_or_create(path: &Path) -> Result<Database> {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder.map_or(Ok(()), std::fs::create_dir_all).map_err(|error| Error::io("create", path, error))?;
        Database::connect(path, true)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn connect(path: &Path, may_create: bool) -> Result<Database> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | if may_create { OpenFlags::SQLITE_OPEN_CREATE } else { OpenFlags::empty() };
        let mut connection =
            Connection::open_with_flags(path, flags).map_err(|error| Error::io("open", path, error))?;
        let foreign = |why: &str| {
            Error::usage(format!("`{}` is not a repok database{why}", path.display()))
                .help("name another file; this one was left as it is")
        };
        let marks = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version";
        let (mark, format, objects): (i64, i64, i64) = (connection.busy_timeout(PATIENCE))
            .and_then(|()| connection.query_row(marks, [], |row| row.try_into()))
            .map_err(|error| foreign(&format!(" that can be read: {error}")))?;
        let is_empty = (mark, format, objects) == (0, 0, 0);
        if mark != i64::from(APPLICATION_ID) && !(is_empty && may_create) {
            return Err(foreign(""));
        }
        if format > STEPS.len() as i64 {
            return Err(Error::usage(format!(
                "`{}` has format {format}, and this repok knows formats up to {}",
                path.display(),
                STEPS.len()
            ))
            .help("upgrade repok"));
        }
        if format < STEPS.len() as i64 {
            let mark = |transaction: &rusqlite::Transaction| {
                Ok(transaction.pragma_update(None, "application_id", APPLICATION_ID)?)
            };
            let steps = Migrations::new(STEPS.iter().map(|step| M::up_with_hook(step, mark)).collect());
            steps.to_latest(&mut connection).map_err(|error| Error::io("set up", path, error))?;
        }
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        let database = Database { connection, path: path.into() };
        database
            .attempt(|sql| Ok(sql.execute_batch("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")?))?;
        Ok(database)
    }

    /// Keeps all that `work` writes, or none of it if it fails. Calls may nest.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (begin, commit, undo) = if self.connection.is_autocommit() {
            ("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK")
        } else {
            ("SAVEPOINT nested", "RELEASE nested", "ROLLBACK TO nested; RELEASE nested")
        };
        self.attempt(|sql| Ok(sql.execute_batch(begin)?))?;
        let result =
            work().and_then(|value| self.attempt(|sql| Ok(sql.execute_batch(commit)?)).map(|()| value));
        if result.is_err() {
            // If this fails too, SQLite has rolled back by itself.
            let _ = self.connection.execute_batch(undo);
        }
        result
    }

    fn attempt<T>(&self, queries: impl FnOnce(&Connection) -> Result<T, Failed>) -> Result<T> {
        queries(&self.connection).map_err(|cause| Error::io("use the database", &self.path, cause))
    }

    fn write<T>(&self, queries: impl FnOnce(&Connection) -> Result<T, Failed>) -> Result<T> {
        self.atomically(|| self.attempt(queries))
    }

    fn rows<T>(
        &self,
        query: &str,
        parameters: impl rusqlite::Params,
        mut read: impl FnMut(&Row) -> Result<T, Failed>,
    ) -> Result<Vec<T>> {
        self.attempt(|sql| sql.prepare_cached(query)?.query(parameters)?.and_then(|row| read(row)).collect())
    }
}

/// A column that holds a count. SQLite's integers are signed.
fn count(row: &Row, column: &str) -> Result<u64, Failed> {
    Ok(row.get::<_, i64>(column)?.try_into()?)
}

fn json<T: serde::de::DeserializeOwned>(row: &Row, column: &str) -> Result<T, Failed> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

fn id<Id: From<String>>(row: &Row, column: &str) -> Result<Id, Failed> {
    Ok(row.get::<_, String>(column)?.into())
}

fn setting(row: &Row) -> Result<repok_model::values::Setting, Failed> {
    Ok(repok_model::values::Setting {
        subject: row.get("subject")?,
        scope: row.get("scope")?,
        bounds: row.get("bounds")?,
        method: row.get("method")?,
    })
}

const DAMAGED: &str = "some of its stored values are damaged";

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks that a file is refused with these words, and left as it was.
    #[track_caller]
    fn check_refused(prepare: impl FnOnce(&Path), words: &str) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("suite.db");
        prepare(&path);
        let before = std::fs::read(&path).unwrap();
        let error = Database::open_or_create(&path).err().expect("it is refused");
        assert!(error.message.contains(words), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }

    #[test]
    fn other_files_are_refused_and_left_alone() {
        check_refused(
            |path| std::fs::write(path, "some notes of mine, long enough to be looked at").unwrap(),
            "not a repok database",
        );
        check_refused(
            |path| Connection::open(path).unwrap().execute_batch("CREATE TABLE mine (x)").unwrap(),
            "not a repok database",
        );
        let from_the_future = |path: &Path| {
            Database::open_or_create(path)
                .unwrap()
                .connection
                .pragma_update(None, "user_version", 99)
                .unwrap()
        };
        check_refused(from_the_future, "has format 99");
    }

    #[test]
    fn a_missing_database_is_not_created_by_opening_it() {
        let folder = tempfile::tempdir().unwrap();
        assert!(Database::open(&folder.path().join("suite.db")).is_err());
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    }
}
