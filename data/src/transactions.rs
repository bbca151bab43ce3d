//! What is committed together, and when.

use crate::Database;
use repok_model::{ErrorKind, Result};
use std::time::{Duration, Instant};

const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

impl Database {
    /// Keeps all that `work` writes, or none of it if it fails. Calls may nest.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (begin, commit, undo) = if self.connection.is_autocommit() {
            ("BEGIN IMMEDIATE", "COMMIT", "ROLLBACK")
        } else {
            (
                "SAVEPOINT nested",
                "RELEASE nested",
                "ROLLBACK TO nested; RELEASE nested",
            )
        };
        self.attempt(|sql| Ok(sql.execute_batch(begin)?))?;
        let committed = self.committed.take();
        let result = work().and_then(|value| {
            self.attempt(|sql| Ok(sql.execute_batch(commit)?))
                .map(|()| value)
        });
        if result.is_err() {
            // If this fails too, SQLite has rolled back by itself.
            let _ = self.connection.execute_batch(undo);
        }
        let is_due = result.is_ok() && committed.is_some_and(|at| at.elapsed() > COMMIT_INTERVAL);
        self.committed.set(if is_due {
            Some(Instant::now())
        } else {
            committed
        });
        if is_due {
            self.attempt(|sql| Ok(sql.execute_batch("COMMIT; BEGIN IMMEDIATE")?))?;
        }
        result
    }

    /// Lets `read` see one state of the database. A writer waits until it is done.
    pub fn consistently<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.attempt(|sql| Ok(sql.execute_batch("BEGIN DEFERRED")?))?;
        let result = read();
        let _ = self.connection.execute_batch("ROLLBACK");
        result
    }

    /// Commits what `work` writes as it goes, but not in its first second. So a quick refusal leaves the file as it was.
    pub fn gradually<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let keeps_the_finished = || {
            self.committed.set(Some(Instant::now()));
            let result = work();
            self.committed.set(None);
            match result {
                Err(error) if error.kind != ErrorKind::Incomplete => Err(error),
                kept => Ok(kept),
            }
        };
        self.atomically(keeps_the_finished)?
    }
}
