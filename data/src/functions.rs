//! Stores what was done with the public functions that belong to no subject.

use crate::Database;
use repok_model::Result;
use repok_model::difference::{Comparison, Verdict};
use repok_model::finding::FunctionTested;
use repok_model::id::TestSetId;
use repok_model::suite::DRAWN;
use rusqlite::{Connection, params};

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
            replace_functions(sql, package, functions.iter().map(|it| (it, None)))?;
            Ok(())
        })
    }

    /// Replaces the functions and the differences of its package.
    pub fn put_comparison(&self, comparison: &Comparison) -> Result<()> {
        let Comparison { package, base, .. } = comparison;
        self.write(|sql| {
            let functions = comparison.functions.iter();
            replace_functions(sql, package, functions.map(|it| (&it.tested, Some(it.verdict))))?;

            sql.execute("DELETE FROM difference WHERE subject = ?", [package])?;
            let mut insert = sql.prepare_cached(
                "INSERT INTO difference (subject, position, base, routine, input, before, after, kind,
                     cause, location, is_accepted)
                 VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?)",
            )?;
            for (position, difference) in comparison.differences.iter().enumerate() {
                let location = &difference.location;
                insert.execute(params![
                    package,
                    position as i64,
                    base,
                    difference.routine,
                    difference.input,
                    difference.before,
                    difference.after,
                    difference.aspect.name(),
                    difference.causes.join(", "),
                    format!("{}:{}", location.file, location.line),
                    difference.is_accepted,
                ])?;
            }
            Ok(())
        })
    }
}

fn replace_functions<'a>(
    sql: &Connection,
    package: &str,
    functions: impl Iterator<Item = (&'a FunctionTested, Option<Verdict>)>,
) -> rusqlite::Result<()> {
    sql.execute("DELETE FROM function WHERE subject = ?", [package])?;

    let mut insert = sql.prepare_cached(
        "INSERT INTO function (subject, position, name, reason, tests, branches, covered, exhaustive, verdict)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
    )?;
    for (position, (function, verdict)) in functions.enumerate() {
        insert.execute(params![
            package,
            position as i64,
            function.name,
            function.reason,
            function.tests as i64,
            function.branches as i64,
            function.covered as i64,
            function.exhausted.map(|extent| extent.to_string()),
            verdict.map(Verdict::name),
        ])?;
    }
    Ok(())
}
