//! Stores which branches a routine's tests take, and on what conditions.

use crate::Database;
use repok_model::Result;
use repok_model::id::{Fingerprint, TestSetId};
use repok_model::symbolic::{Branch, Reached};
use rusqlite::params;

pub struct PathCondition {
    pub test: u64,
    pub input: String,
    pub text: String,
}

impl Database {
    pub fn put_branches(
        &self,
        set: &TestSetId,
        fingerprint: &Fingerprint,
        branches: &[Branch],
    ) -> Result<()> {
        self.write(|sql| {
            sql.execute("DELETE FROM branch WHERE test_set = ?", [&set.0])?;
            let mut insert =
                sql.prepare_cached("INSERT INTO branch VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (
                Branch {
                    location: at,
                    text,
                    reached,
                },
                position,
            ) in branches.iter().zip(0..)
            {
                let test = if let Reached::Covered(test) = *reached {
                    Some(test as i64)
                } else {
                    None
                };
                let reason = if let Reached::GivenUp(reason) = reached {
                    Some(reason)
                } else {
                    None
                };
                insert.execute(params![
                    set.0,
                    position,
                    at.file,
                    at.line,
                    at.column,
                    text,
                    reached.name(),
                    test,
                    reason,
                    fingerprint.0
                ])?;
            }
            Ok(())
        })
    }

    pub fn put_conditions(&self, set: &TestSetId, conditions: &[PathCondition]) -> Result<()> {
        self.write(|sql| {
            let mut insert =
                sql.prepare_cached("REPLACE INTO path_condition VALUES (?, ?, ?, ?, ?)")?;
            Ok(conditions.iter().zip(0..).try_for_each(|(own, position)| {
                insert
                    .execute(params![
                        set.0,
                        own.test as i64,
                        position,
                        own.input,
                        own.text
                    ])
                    .map(drop)
            })?)
        })
    }
}
