//! Stores which source files each result came from, so that a report can say what is out of date.

use crate::{Database, column};
use repok_model::Result;
use repok_model::id::Fingerprint;
use repok_model::settings::Snapshot;
use repok_model::suite::Filter;
use std::collections::BTreeSet;

/// Every result that has a fingerprint: tests, values that were asked for alone, and scores.
const RESULTS: &str = "
    SELECT subject, routine, scope, 0 AS is_score, fingerprint FROM test_set
    UNION
    SELECT subject, NULL, scope, 0, fingerprint FROM value_set WHERE standalone
    UNION
    SELECT subject, routine, scope, 1, score.fingerprint
    FROM score JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set";

/// Some tests or scores of a subject, with the source that they came from.
pub struct Dated {
    pub subject: String,
    pub is_score: bool,
    pub snapshot: Snapshot,
}

impl Database {
    pub fn put_snapshot(&self, fingerprint: &Fingerprint, snapshot: &Snapshot) -> Result<()> {
        self.write(|sql| {
            sql.execute(
                "REPLACE INTO snapshot (fingerprint, files) VALUES (?, ?)",
                [&fingerprint.0, &serde_json::to_string(snapshot)?],
            )?;
            Ok(())
        })
    }

    /// The results that a filter allows: one entry for each subject, kind of result and source.
    /// A result whose fingerprint has no snapshot is left out.
    pub fn dated(&self, filter: &Filter) -> Result<Vec<Dated>> {
        let query = format!(
            "SELECT subject, routine, scope, is_score, fingerprint, files
             FROM ({RESULTS}) JOIN snapshot USING (fingerprint)"
        );

        let mut seen = BTreeSet::new();
        let mut dated = Vec::new();
        self.rows(&query, [], |row| {
            let subject: String = row.get("subject")?;
            let routine: Option<String> = row.get("routine")?;
            let is_score: bool = row.get("is_score")?;
            if !filter.allows(&subject, routine.as_deref(), row.get("scope")?) {
                return Ok(());
            }

            let fingerprint: String = row.get("fingerprint")?;
            if seen.insert((subject.clone(), is_score, fingerprint)) {
                dated.push(Dated {
                    subject,
                    is_score,
                    snapshot: column::json(row, "files")?,
                });
            }
            Ok(())
        })?;
        Ok(dated)
    }

    /// Removes the snapshots of no result. While a shard has pieces, their results are still to
    /// come, so every snapshot stays.
    pub(crate) fn drop_unused_snapshots(&self) -> Result<()> {
        let statement = format!(
            "DELETE FROM snapshot
             WHERE fingerprint NOT IN (SELECT fingerprint FROM ({RESULTS}))
               AND NOT EXISTS (SELECT 1 FROM piece)"
        );
        self.execute(&statement, [])
    }
}
