//! Stores what was done with the public functions that belong to no subject.

use crate::Database;
use repok_model::Result;
use repok_model::finding::FunctionTested;
use repok_model::id::TestSetId;
use repok_model::suite::DRAWN;
use rusqlite::params;

/// A file of tests, in each form that it may be needed in.
pub struct WrittenSuite {
    /// As a module of the crate.
    pub as_module: String,
    /// As a crate of its own, if there is a library for it to call.
    pub as_target: Option<String>,
}

impl Database {
    pub fn put_written_suite(&self, set: &TestSetId, suite: &WrittenSuite) -> Result<()> {
        self.execute(
            "REPLACE INTO written_suite (test_set, as_module, as_target) VALUES (?, ?, ?)",
            params![set.0, suite.as_module, suite.as_target],
        )
    }

    pub fn written_suite(&self, set: &TestSetId) -> Result<Option<WrittenSuite>> {
        self.row(
            "SELECT as_module, as_target FROM written_suite WHERE test_set = ?",
            [&set.0],
            |row| {
                Ok(WrittenSuite {
                    as_module: row.get("as_module")?,
                    as_target: row.get("as_target")?,
                })
            },
        )
    }

    /// Replaces the functions of a package, and removes the drawn tests that were stored for them.
    pub fn put_functions(&self, package: &str, functions: &[FunctionTested]) -> Result<()> {
        self.write(|sql| {
            sql.execute(
                "DELETE FROM test_set WHERE subject = ? AND method = ?",
                [package, DRAWN],
            )?;
            sql.execute("DELETE FROM function WHERE subject = ?", [package])?;

            let mut insert = sql.prepare_cached(
                "INSERT INTO function (subject, position, name, reason, tests, branches, covered, exhaustive)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            )?;
            for (position, function) in functions.iter().enumerate() {
                insert.execute(params![
                    package,
                    position as i64,
                    function.name,
                    function.reason,
                    function.tests as i64,
                    function.branches as i64,
                    function.covered as i64,
                    function.exhausted.map(|extent| extent.to_string()),
                ])?;
            }
            Ok(())
        })
    }
}
