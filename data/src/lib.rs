//! The suite database: its schema, its migrations and every query. Internal to repok, with no stable
//! interface. The views in `format-1.sql` are public.

mod branches;
mod cells;
mod opening;
mod results;
pub mod rows;
mod shards;
mod snapshots;
mod steps;
mod suites;
mod tables;
mod transactions;
mod values;

pub use branches::PathCondition;
pub use cells::{CellEnd, StudyCell};
pub use results::Findings;
pub use shards::{Draft, Piece, ShardEnd, Slice};
pub use snapshots::Dated;
pub use values::ValueWriter;

use repok_model::{Error, ErrorKind, Result};
use rusqlite::{Connection, ErrorCode, Row};
use std::path::{Path, PathBuf};

pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// `None` if it was opened for reading. It is dropped after the connection.
    writer: Option<opening::Writer>,
    /// When the last commit of [`Database::gradually`] was, unless a transaction inside that is open.
    committed: std::cell::Cell<Option<std::time::Instant>>,
}

/// The cause of a failed query. [`Database::attempt`] adds the file's name.
type Failed = Box<dyn std::error::Error + Send + Sync>;

impl Database {
    pub fn path(&self) -> &Path {
        &self.path
    }

    fn attempt<T>(&self, queries: impl FnOnce(&Connection) -> Result<T, Failed>) -> Result<T> {
        queries(&self.connection).map_err(|cause| failure("use the database", &self.path, cause))
    }

    /// Fails unless something holds that holds of every database which repok has written.
    pub fn check(&self, holds: bool) -> Result<()> {
        self.attempt(|_| Ok(holds.then_some(()).ok_or(DAMAGED)?))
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
        self.attempt(|sql| {
            sql.prepare_cached(query)?
                .query(parameters)?
                .and_then(|row| read(row))
                .collect()
        })
    }
}

fn failure(action: &str, path: &Path, cause: Failed) -> Error {
    let code = cause
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code);
    let error = Error::io(action, path, cause);
    match code {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Error { kind: ErrorKind::Storage, ..error }
            .help("what was stored before is whole; make room on the disk, and the same command carries on"),
        _ => error,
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
