//! The suite database: its schema, its migrations and every query.
//!
//! [`Database`] is one SQLite file. Each module adds the methods for one group of its tables. The
//! crate is internal to repok and has no stable interface, but the views in `format-*.sql` are
//! public. [`rows`] is apart from the rest: it streams the files that are imported and exported.

#![forbid(unsafe_code)]

mod branches;
mod cells;
mod column;
mod findings;
mod functions;
mod labels;
mod lock;
mod merging;
mod mutants;
mod opening;
mod requirements;
mod results;
pub mod rows;
mod scores;
mod shards;
mod snapshots;
mod steps;
mod suites;
mod tables;
mod test_sets;
mod tight_bounds;
mod transactions;
mod values;

pub use branches::PathCondition;
pub use cells::{CellEnd, StudyCell};
pub use findings::{Findings, StoredFindings};
pub use functions::WrittenSuite;
pub use merging::Fingerprinted;
pub use shards::{Draft, KeyedPiece, Piece, ShardEnd, Slice};
pub use snapshots::Dated;
pub use steps::Unfinished;
pub use values::{Retention, ValueWriter};

use repok_model::{Error, ErrorKind, Result};
use rusqlite::{Connection, ErrorCode, Params, Row};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::time::Instant;

/// An open database, from [`Database::open`] or [`Database::open_to_write`].
pub struct Database {
    connection: Connection,
    path: PathBuf,
    /// `None` if the file was opened for reading. This field follows `connection`, so that the lock
    /// is held until the file is closed.
    writer: Option<opening::Writer>,
    /// When [`Database::gradually`] last committed. It is `None` whenever it may not commit:
    /// outside that call, and while a transaction inside it is open.
    last_commit: Cell<Option<Instant>>,
}

/// The result of a query, whose error does not name the file yet. [`Database::attempt`] adds that.
type QueryResult<T> = Result<T, Cause>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// The file holds something that repok never writes.
#[derive(Debug)]
struct Damaged;

impl std::fmt::Display for Damaged {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("some of its stored values are damaged")
    }
}

impl std::error::Error for Damaged {}

impl Database {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reports the file as damaged unless `holds`, which must be true of all that repok writes.
    pub fn check(&self, holds: bool) -> Result<()> {
        if holds { Ok(()) } else { Err(self.damaged()) }
    }

    fn damaged(&self) -> Error {
        self.failed(Damaged.into())
    }

    fn failed(&self, cause: Cause) -> Error {
        failure("use the database", &self.path, cause)
    }

    /// Runs queries, and names the file if they fail.
    fn attempt<T>(&self, queries: impl FnOnce(&Connection) -> QueryResult<T>) -> Result<T> {
        queries(&self.connection).map_err(|cause| self.failed(cause))
    }

    /// Runs statements as one transaction.
    fn write<T>(&self, statements: impl FnOnce(&Connection) -> QueryResult<T>) -> Result<T> {
        self.atomically(|| self.attempt(statements))
    }

    /// Runs one statement as a transaction.
    fn execute(&self, statement: &str, parameters: impl Params) -> Result<()> {
        self.write(|sql| {
            sql.execute(statement, parameters)?;
            Ok(())
        })
    }

    /// What `read` makes of each row of a query.
    fn rows<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> QueryResult<T>,
    ) -> Result<Vec<T>> {
        self.attempt(|sql| {
            let mut statement = sql.prepare_cached(query)?;
            statement.query(parameters)?.and_then(read).collect()
        })
    }

    /// What `read` makes of the row of a query that gives at most one.
    fn row<T>(
        &self,
        query: &str,
        parameters: impl Params,
        read: impl FnMut(&Row) -> QueryResult<T>,
    ) -> Result<Option<T>> {
        Ok(self.rows(query, parameters, read)?.pop())
    }

    /// Whether a query gives any row.
    fn exists(&self, query: &str, parameters: impl Params) -> Result<bool> {
        self.attempt(|sql| Ok(sql.prepare_cached(query)?.exists(parameters)?))
    }
}

/// The error for an `action` on the file that failed. A failed write has a kind of its own.
fn failure(action: &str, path: &Path, cause: Cause) -> Error {
    let code = cause
        .downcast_ref()
        .and_then(rusqlite::Error::sqlite_error_code);

    let mut error = Error::io(action, path, cause);
    let remedy = match code {
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => "make room on the disk",
        // SQLite "cannot open" the journal that it has to create beside the file.
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen) => "make it and its folder writable",
        _ => return error,
    };

    error.kind = ErrorKind::Storage;
    error.help(format!(
        "what was stored before is whole; {remedy}, and the same command carries on"
    ))
}
