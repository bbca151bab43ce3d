//! Stores which branches a routine's tests take, and on what conditions.

use crate::Database;
use repok_model::Result;
use repok_model::id::{Fingerprint, TestSetId};
use repok_model::symbolic::{Branch, Reached};
use rusqlite::params;

/// What holds of all inputs that take the same path as a test which the solver found.
pub struct PathCondition {
    pub test: u64,
    /// The test's input, in words.
    pub input: String,
    pub text: String,
}

impl Database {
    /// Replaces all branches of a routine.
    pub fn put_branches(
        &self,
        set: &TestSetId,
        fingerprint: &Fingerprint,
        branches: &[Branch],
    ) -> Result<()> {
        self.write(|sql| {
            sql.execute("DELETE FROM branch WHERE test_set = ?", [&set.0])?;

            let mut insert = sql.prepare_cached(
                r#"INSERT INTO branch (test_set, position, file, line, "column", text,
                                       status, test, reason, fingerprint)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"#,
            )?;
            for (position, branch) in branches.iter().enumerate() {
                let test = match branch.reached {
                    Reached::Covered(test) => Some(test as i64),
                    _ => None,
                };
                let reason = match &branch.reached {
                    Reached::GivenUp(reason) => Some(reason),
                    _ => None,
                };
                insert.execute(params![
                    set.0,
                    position as i64,
                    branch.location.file,
                    branch.location.line,
                    branch.location.column,
                    branch.text,
                    branch.reached.name(),
                    test,
                    reason,
                    fingerprint.0,
                ])?;
            }
            Ok(())
        })
    }

    pub fn put_conditions(&self, set: &TestSetId, conditions: &[PathCondition]) -> Result<()> {
        self.write(|sql| {
            let mut insert = sql.prepare_cached(
                "REPLACE INTO path_condition (test_set, test, position, input, text)
                 VALUES (?, ?, ?, ?, ?)",
            )?;
            for (position, condition) in conditions.iter().enumerate() {
                insert.execute(params![
                    set.0,
                    condition.test as i64,
                    position as i64,
                    condition.input,
                    condition.text,
                ])?;
            }
            Ok(())
        })
    }
}
