//! Stores mutants, and the text of the files that they are in.
//!
//! All scores share one row for a mutant, which stays while some verdict refers to it.

use crate::{Database, QueryResult, column};
use repok_model::id::{Digest, SuiteId, TestSetId};
use repok_model::mutant::{JudgedFile, JudgedMutant, Killer, Mutant, Status};
use repok_model::suite::Filter;
use repok_model::{Location, Result};
use rusqlite::{Connection, Row, params};
use std::collections::BTreeMap;

/// The columns that [`read_mutant`] reads.
const COLUMNS: &str = r#"id, file, line, "column", function, operator, original, replacement"#;

/// The ids of the mutants that any suite of a set has a verdict on.
const JUDGED_BY_SET: &str =
    "SELECT mutant FROM verdict v JOIN suite s ON s.id = v.suite WHERE test_set = ?";

/// The best that any suite made of a mutant.
struct BestVerdict {
    status: Status,
    /// The id of the test that killed it, or nothing.
    test: String,
}

/// A mutant, with the id of its file's text. It has none if it was stored without that text.
struct StoredMutant {
    source: Option<String>,
    mutant: Mutant,
}

impl Database {
    /// The mutants that a suite has verdicts on, in the order of the source.
    pub fn mutants(&self, suite: &SuiteId) -> Result<Vec<Mutant>> {
        let query = format!(
            r#"SELECT {COLUMNS} FROM mutant
               WHERE id IN (SELECT mutant FROM verdict WHERE suite = ?)
               ORDER BY file, line, "column", operator, replacement, id"#
        );
        self.rows(&query, [&suite.0], read_mutant)
    }

    /// The mutants that a filter allows, by file, each with its best verdict.
    ///
    /// A file that was scored in two versions comes twice. A killer's description is only its id,
    /// since the database cannot write out a test's inputs. The caller may replace it.
    pub fn judged_files(&self, filter: &Filter) -> Result<Vec<JudgedFile>> {
        let best = self.best_verdicts(filter)?;

        let query = format!(
            r#"SELECT {COLUMNS}, source FROM mutant
               ORDER BY file, source, line, "column", operator, replacement, id"#
        );
        let mut stored = self.rows(&query, [], |row| {
            Ok(StoredMutant {
                source: row.get("source")?,
                mutant: read_mutant(row)?,
            })
        })?;
        stored.retain(|stored| best.contains_key(&stored.mutant.id.0));

        stored
            .chunk_by(|a, b| {
                a.source == b.source && a.mutant.location.file == b.mutant.location.file
            })
            .map(|of_file| self.judged_file(of_file, &best))
            .collect()
    }

    /// The mutants that any suite of a set has a verdict on.
    pub(crate) fn mutants_of_set(&self, set: &TestSetId) -> Result<Vec<Mutant>> {
        let query = format!("SELECT {COLUMNS} FROM mutant WHERE id IN ({JUDGED_BY_SET})");
        self.rows(&query, [&set.0], read_mutant)
    }

    /// The text of the files that those mutants are in, by path.
    pub(crate) fn sources_of_set(&self, set: &TestSetId) -> Result<BTreeMap<String, String>> {
        let query = format!(
            "SELECT file, text
             FROM (SELECT DISTINCT file, source FROM mutant WHERE id IN ({JUDGED_BY_SET}))
             JOIN source s ON s.id = source"
        );
        let sources = self.rows(&query, [&set.0], |row| {
            Ok((row.get("file")?, row.get("text")?))
        })?;
        Ok(sources.into_iter().collect())
    }

    /// By the mutant's id. [`Status`] is ordered from the best, and the first of equals wins.
    fn best_verdicts(&self, filter: &Filter) -> Result<BTreeMap<String, BestVerdict>> {
        let verdicts = self.table("verdicts", filter)?;

        let mut best: BTreeMap<String, BestVerdict> = BTreeMap::new();
        for row in &verdicts.rows {
            let mutant = verdicts.text(row, "mutant");
            let status = Status::named(&verdicts.text(row, "status")).unwrap_or(Status::Skipped);
            if best.get(&mutant).is_none_or(|best| status < best.status) {
                let test = verdicts.text(row, "test");
                best.insert(mutant, BestVerdict { status, test });
            }
        }
        Ok(best)
    }

    fn judged_file(
        &self,
        mutants: &[StoredMutant],
        best: &BTreeMap<String, BestVerdict>,
    ) -> Result<JudgedFile> {
        let first = &mutants[0];
        let text = self.row(
            "SELECT text FROM source WHERE id = ?",
            [&first.source],
            |row| Ok(row.get("text")?),
        )?;

        let judged = |stored: &StoredMutant| {
            let BestVerdict { status, test } = &best[&stored.mutant.id.0];
            JudgedMutant {
                mutant: stored.mutant.clone(),
                status: *status,
                killer: (!test.is_empty()).then(|| Killer {
                    id: test.clone(),
                    description: test.clone(),
                }),
            }
        };
        Ok(JudgedFile {
            path: first.mutant.location.file.clone(),
            text: text.unwrap_or_default(),
            mutants: mutants.iter().map(judged).collect(),
        })
    }
}

/// Stores mutants, and the `sources` that they are in, which are given by path.
pub(crate) fn insert(
    sql: &Connection,
    mutants: &[Mutant],
    sources: &BTreeMap<String, String>,
) -> QueryResult<()> {
    let mut source_ids = BTreeMap::new();
    for (path, text) in sources {
        let id: String = Digest::of([text]).finish();
        sql.execute(
            "INSERT OR IGNORE INTO source (id, text) VALUES (?, ?)",
            [&id, text],
        )?;
        source_ids.insert(path, id);
    }

    // A mutant keeps its id when its code moves, so its place is brought up to date. An imported
    // mutant with no place has line 0, and must not wipe out the place that is stored.
    let mut insert = sql.prepare_cached(&format!(
        r#"INSERT INTO mutant ({COLUMNS}, source) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE
           SET line = excluded.line, "column" = excluded."column", original = excluded.original,
               replacement = excluded.replacement, function = excluded.function,
               source = excluded.source
           WHERE excluded.line > 0"#
    ))?;
    for mutant in mutants {
        insert.execute(params![
            mutant.id.0,
            mutant.location.file,
            mutant.location.line,
            mutant.location.column,
            mutant.function,
            mutant.operator,
            mutant.original,
            mutant.replacement,
            source_ids.get(&mutant.location.file),
        ])?;
    }
    Ok(())
}

/// Removes the mutants that no verdict refers to, and then the files that no mutant is in.
pub(crate) fn delete_unjudged(sql: &Connection) -> QueryResult<()> {
    sql.execute_batch(
        "DELETE FROM mutant
         WHERE NOT EXISTS (SELECT 1 FROM verdict WHERE verdict.mutant = mutant.id);
         DELETE FROM source
         WHERE id NOT IN (SELECT source FROM mutant WHERE source IS NOT NULL)",
    )?;
    Ok(())
}

fn read_mutant(row: &Row) -> QueryResult<Mutant> {
    Ok(Mutant {
        id: column::id(row, "id")?,
        location: Location {
            file: row.get("file")?,
            line: row.get("line")?,
            column: row.get("column")?,
        },
        function: row.get("function")?,
        operator: row.get("operator")?,
        original: row.get("original")?,
        replacement: row.get("replacement")?,
    })
}
