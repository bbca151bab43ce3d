//! Stores what covers have to meet: imported requirements, and the pairs of MC/DC.

use crate::{Damaged, Database, column};
use repok_model::Result;
use repok_model::id::{SuiteId, TestSetId};
use repok_model::suite::{OperandPair, Requirement, TestSet};
use repok_model::wire::Wire;
use rusqlite::params;

impl Database {
    pub fn put_requirements(&self, set: &TestSetId, requirements: &[Requirement]) -> Result<()> {
        self.write(|sql| {
            let mut insert = sql.prepare_cached(
                "REPLACE INTO requirement (test_set, position, name, tests) VALUES (?, ?, ?, ?)",
            )?;
            for (position, Requirement { name, tests }) in requirements.iter().enumerate() {
                insert.execute(params![set.0, position as i64, name, tests.to_bytes()])?;
            }
            Ok(())
        })
    }

    /// In the order of the file that they came from.
    pub fn requirements(&self, set: &TestSet) -> Result<Vec<Requirement>> {
        let query = "SELECT name, tests FROM requirement WHERE test_set = ? ORDER BY position";
        self.rows(query, [&set.id.0], |row| {
            let tests: Vec<u32> = column::decoded(row, "tests")?;
            if tests.iter().any(|&test| Some(test.into()) >= set.listed) {
                return Err(Damaged.into());
            }
            let name = row.get("name")?;
            Ok(Requirement { name, tests })
        })
    }

    pub fn has_requirements(&self, set: &TestSetId) -> Result<bool> {
        self.exists("SELECT 1 FROM requirement WHERE test_set = ?", [&set.0])
    }

    pub fn put_pairs(&self, suite: &SuiteId, pairs: &[OperandPair]) -> Result<()> {
        self.write(|sql| {
            sql.execute("DELETE FROM operand_pair WHERE suite = ?", [&suite.0])?;

            let mut insert =
                sql.prepare_cached("INSERT INTO operand_pair VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
            for (position, pair) in pairs.iter().enumerate() {
                insert.execute(params![
                    suite.0,
                    position as i64,
                    pair.location.file,
                    pair.location.line,
                    pair.location.column,
                    pair.decision,
                    pair.operand,
                    pair.tests.map(|[when_true, _]| when_true as i64),
                    pair.tests.map(|[_, when_false]| when_false as i64),
                ])?;
            }
            Ok(())
        })
    }
}
