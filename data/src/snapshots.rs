//! Stores which source each result came from.

use crate::{Database, json};
use repok_model::Result;
use repok_model::id::Fingerprint;
use repok_model::settings::Snapshot;
use repok_model::suite::Filter;

const RESULTS: &str = "SELECT subject, routine, scope, 0 AS is_score, fingerprint FROM test_set
    UNION SELECT subject, NULL, scope, 0, fingerprint FROM value_set WHERE standalone
    UNION SELECT subject, routine, scope, 1, score.fingerprint
          FROM score JOIN suite s ON s.id = score.suite JOIN test_set t ON t.id = s.test_set";

/// Some tests or scores of a subject, with their source.
pub struct Dated {
    pub subject: String,
    pub is_score: bool,
    pub snapshot: Snapshot,
}

impl Database {
    pub fn put_snapshot(&self, fingerprint: &Fingerprint, snapshot: &Snapshot) -> Result<()> {
        self.write(|sql| {
            Ok(sql
                .execute(
                    "REPLACE INTO snapshot VALUES (?, ?)",
                    [&fingerprint.0, &serde_json::to_string(snapshot)?],
                )
                .map(drop)?)
        })
    }

    /// One for each subject, kind of result and source.
    pub fn dated(&self, filter: &Filter) -> Result<Vec<Dated>> {
        let mut seen = std::collections::BTreeSet::new();
        let all = self.rows(
            &format!("SELECT * FROM ({RESULTS}) JOIN snapshot USING (fingerprint)"),
            [],
            |row| {
                let (subject, routine, is_score): (String, Option<String>, bool) = (
                    row.get("subject")?,
                    row.get("routine")?,
                    row.get("is_score")?,
                );
                let is_wanted = filter.allows(&subject, routine.as_deref(), row.get("scope")?)
                    && seen.insert((
                        subject.clone(),
                        is_score,
                        row.get::<_, String>("fingerprint")?,
                    ));
                is_wanted
                    .then(|| {
                        Ok(Dated {
                            subject,
                            is_score,
                            snapshot: json(row, "files")?,
                        })
                    })
                    .transpose()
            },
        )?;
        Ok(all.into_iter().flatten().collect())
    }

    pub(crate) fn drop_unused_snapshots(&self) -> Result<()> {
        let unused = format!(
            "DELETE FROM snapshot WHERE fingerprint NOT IN (SELECT fingerprint FROM ({RESULTS})) AND NOT EXISTS (SELECT 1 FROM piece)"
        );
        self.write(|sql| Ok(sql.execute_batch(&unused)?))
    }
}
