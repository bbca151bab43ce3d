//! What is committed together, and when.

use crate::Database;
use repok_model::{ErrorKind, Result};
use std::time::{Duration, Instant};

/// How long [`Database::gradually`] lets work pile up before it commits.
const COMMIT_INTERVAL: Duration = Duration::from_secs(1);

/// The statements that start and end a transaction.
struct Statements {
    begin: &'static str,
    commit: &'static str,
    undo: &'static str,
}

const OUTERMOST: Statements = Statements {
    begin: "BEGIN IMMEDIATE",
    commit: "COMMIT",
    undo: "ROLLBACK",
};

const NESTED: Statements = Statements {
    begin: "SAVEPOINT nested",
    commit: "RELEASE nested",
    undo: "ROLLBACK TO nested; RELEASE nested",
};

impl Database {
    /// Keeps all that `work` writes, or none of it if it fails. Calls may nest.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let statements = if self.connection.is_autocommit() {
            OUTERMOST
        } else {
            NESTED
        };
        self.run_batch(statements.begin)?;

        // With the time taken away, no transaction inside `work` commits for `gradually`, which
        // would cut this one in two.
        let last_commit = self.last_commit.take();
        let result = work().and_then(|value| {
            self.run_batch(statements.commit)?;
            Ok(value)
        });
        self.last_commit.set(last_commit);

        if result.is_ok() {
            self.commit_if_due()?;
        } else {
            // If this fails too, SQLite has rolled back by itself.
            let _ = self.connection.execute_batch(statements.undo);
        }
        result
    }

    /// Lets `read` see one state of the database. A writer waits until it is done.
    pub fn consistently<T>(&self, read: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run_batch("BEGIN DEFERRED")?;
        let result = read();
        let _ = self.connection.execute_batch("ROLLBACK");
        result
    }

    /// Commits what `work` writes as it goes, about once a second.
    ///
    /// Nothing is committed in the first second, so a command that is refused quickly leaves the
    /// file as it was. One that stops at a limit keeps all that it has finished.
    pub fn gradually<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.atomically(|| {
            self.last_commit.set(Some(Instant::now()));
            let result = work();
            self.last_commit.set(None);

            match result {
                Err(error) if error.kind != ErrorKind::Incomplete => Err(error),
                // Inside an `Ok`, the error of a limit does not undo the transaction.
                kept => Ok(kept),
            }
        })?
    }

    /// Commits the transaction of [`Database::gradually`] if it is time to, and begins the next.
    fn commit_if_due(&self) -> Result<()> {
        if let Some(last_commit) = self.last_commit.get()
            && last_commit.elapsed() > COMMIT_INTERVAL
        {
            self.last_commit.set(Some(Instant::now()));
            self.run_batch("COMMIT; BEGIN IMMEDIATE")?;
        }
        Ok(())
    }

    pub(crate) fn run_batch(&self, statements: &str) -> Result<()> {
        self.attempt(|sql| Ok(sql.execute_batch(statements)?))
    }
}
