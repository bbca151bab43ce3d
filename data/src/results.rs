//! Stores recorded results: what each test gave when it was last blessed.

use crate::{Database, column};
use repok_model::Result;
use repok_model::id::TestSetId;
use rusqlite::params;
use std::collections::BTreeMap;

impl Database {
    /// Records the result of each of these tests. Those of other tests stay.
    pub fn put_results(&self, set: &TestSetId, results: &[(u64, String)]) -> Result<()> {
        self.write(|sql| {
            let mut insert =
                sql.prepare_cached("REPLACE INTO result (test_set, test, text) VALUES (?, ?, ?)")?;
            for (test, text) in results {
                insert.execute(params![set.0, *test as i64, text])?;
            }
            Ok(())
        })
    }

    /// The recorded results of a set, by test.
    pub fn results(&self, set: &TestSetId) -> Result<BTreeMap<u64, String>> {
        let results = self.rows(
            "SELECT test, text FROM result WHERE test_set = ?",
            [&set.0],
            |row| Ok((column::count(row, "test")?, row.get("text")?)),
        )?;
        Ok(results.into_iter().collect())
    }
}
