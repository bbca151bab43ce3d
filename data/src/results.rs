//! Stores what running tests found: scores, verdicts, failures and results.

use crate::{DAMAGED, Database, count, id, json};
use repok_model::Result;
use repok_model::id::{Digest, Fingerprint, SuiteId, TestSetId};
use repok_model::mutant::{
    Baseline, JudgedFile, JudgedMutant, Mutant, Oracle, Score, Status, Verdict,
};
use repok_model::suite::{Failure, Filter, Reach, TestSet};
use rusqlite::params;
use std::collections::BTreeMap;

/// All that one scoring of a routine's suites found.
#[derive(Default)]
pub struct Findings {
    pub mutants: Vec<Mutant>,
    /// The text of their files, by path.
    pub sources: BTreeMap<String, String>,
    pub scores: Vec<(SuiteId, Score)>,
    pub failures: Vec<Failure>,
    pub notes: Vec<String>,
}

impl Database {
    /// Stores findings, and removes those that came from other source.
    pub fn put_findings(
        &self,
        set: &TestSetId,
        fingerprint: &Fingerprint,
        findings: &Findings,
    ) -> Result<()> {
        self.atomically(|| {
            self.attempt(|sql| {
                let sources = BTreeMap::from_iter(findings.sources.iter().map(|(path, text)| (path, Digest::of([text]).finish::<String>())));
                for (text, id) in findings.sources.values().zip(sources.values()) {
                    sql.execute("INSERT OR IGNORE INTO source VALUES (?, ?)", [id, text])?;
                }
                let mut insert = sql.prepare_cached(
                    "INSERT INTO mutant VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                     SET line = excluded.line, \"column\" = excluded.\"column\", original = excluded.original, replacement = excluded.replacement, source = excluded.source WHERE excluded.line > 0",
                )?;
                for Mutant { id, location: at, function, operator, original, replacement } in &findings.mutants {
                    insert.execute(params![id.0, at.file, at.line, at.column, function, operator, original, replacement, sources.get(&at.file)])?;
                }
                let mut insert = sql.prepare_cached("INSERT INTO verdict VALUES (?, ?, ?, ?, ?)")?;
                for (suite, score) in &findings.scores {
                    let (oracle, random) = (score.oracle.name(), Baseline::of(score.draws.clone()));
                    let (killed, alive) = (score.count(Status::is_killed) as i64, score.count(Status::is_alive) as i64);
                    let (mean, low, high) = (random.map(|r| r.mean), random.map(|r| r.low as i64), random.map(|r| r.high as i64));
                    sql.execute("DELETE FROM score WHERE suite = ? AND oracle = ?", params![suite.0, oracle])?;
                    sql.execute("INSERT INTO score VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", params![suite.0, oracle, killed, alive, mean, low, high, fingerprint.0, score.matrix.is_some(), serde_json::to_string(&score.draws)?, score.shard.map(|shard| shard.to_string())])?;
                    let mut add = sql.prepare_cached("INSERT OR IGNORE INTO cell VALUES (?, ?, ?, ?, ?)")?;
                    for kill in score.matrix.iter().flatten() {
                        add.execute(params![suite.0, oracle, kill.mutant.0, kill.test.map(|test| test as i64), kill.status.name()])?;
                    }
                    for verdict in &score.verdicts {
                        insert.execute(params![suite.0, oracle, verdict.mutant.0, verdict.status.name(), verdict.test.map(|test| test as i64)])?;
                    }
                }
                for Failure { test, input, description, count, reach } in &findings.failures {
                    let (reachable, calls) = match reach {
                        Reach::Unknown => (None, None),
                        Reach::By(calls) => (Some("yes"), Some(calls)),
                        Reach::NotWithinBounds => (Some("not within the bounds"), None),
                    };
                    // A smaller suite may find the same failure again, with fewer and larger tests.
                    let row = params![set.0, *test as i64, input, description, *count as i64, fingerprint.0];
                    sql.execute("DELETE FROM failure WHERE test_set = ?1 AND (test = ?2 OR description = ?4) AND (tests <= ?5 OR fingerprint != ?6) AND ?3 IS NOT NULL", row)?;
                    let is_new = "NOT EXISTS (SELECT 1 FROM failure WHERE test_set = ?1 AND (test = ?2 OR description = ?4))";
                    sql.execute(&format!("INSERT INTO failure SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8 WHERE {is_new}"), [row, params![reachable, calls]].concat().as_slice())?;
                }
                for note in &findings.notes {
                    sql.execute("REPLACE INTO note VALUES (?, ?, ?)", params![set.0, note, fingerprint.0])?;
                }
                Ok(())
            })?;
            self.drop_stale_findings(set, fingerprint)
        })
    }

    /// Removes the failures of any other tests.
    pub fn keep_failures(&self, set: &TestSetId, tests: &[u64]) -> Result<()> {
        let others = "DELETE FROM failure WHERE test_set = ? AND test NOT IN (SELECT value FROM json_each(?))";
        self.write(|sql| {
            Ok(sql
                .execute(others, [&set.0, &serde_json::to_string(tests)?])
                .map(drop)?)
        })
    }

    pub fn drop_findings(&self, set: &TestSetId) -> Result<()> {
        self.drop_stale_findings(set, &Fingerprint::default())
    }

    /// The mutants that a suite has verdicts on, in the order of the source.
    pub fn mutants(&self, suite: &SuiteId) -> Result<Vec<Mutant>> {
        let query = "SELECT * FROM mutant WHERE id IN (SELECT mutant FROM verdict WHERE suite = ?) ORDER BY file, line, \"column\", operator, replacement, id";
        self.rows(query, [&suite.0], mutant)
    }

    /// The files with the mutants that a filter allows. A killer is given by its id twice.
    pub fn judged_files(&self, filter: &Filter) -> Result<Vec<JudgedFile>> {
        let (verdicts, mut best) = (self.table("verdicts", filter)?, BTreeMap::new());
        for row in &verdicts.rows {
            let own = (
                Status::named(&verdicts.text(row, "status")).unwrap_or(Status::Skipped),
                verdicts.text(row, "test"),
            );
            let known = best
                .entry(verdicts.text(row, "mutant"))
                .or_insert(own.clone());
            *known = if own.0 < known.0 { own } else { known.clone() };
        }
        let query = "SELECT * FROM mutant ORDER BY file, source, line, \"column\", operator, replacement, id";
        let mut all = self.rows(query, [], |row| {
            Ok((row.get::<_, Option<String>>("source")?, mutant(row)?))
        })?;
        all.retain(|own| best.contains_key(&own.1.id.0));
        let file = |own: &[(Option<String>, Mutant)]| {
            let text = self
                .rows("SELECT text FROM source WHERE id = ?", [&own[0].0], |row| {
                    Ok(row.get(0)?)
                })?
                .pop()
                .unwrap_or_default();
            let judged = |(_, mutant): &(_, Mutant)| {
                let (status, test) = &best[&mutant.id.0];
                JudgedMutant {
                    mutant: mutant.clone(),
                    status: *status,
                    killer: (!test.is_empty()).then(|| (test.clone(), test.clone())),
                }
            };
            Ok(JudgedFile {
                path: own[0].1.location.file.clone(),
                text,
                mutants: own.iter().map(judged).collect(),
            })
        };
        all.chunk_by(|a, b| (&a.0, &a.1.location.file) == (&b.0, &b.1.location.file))
            .map(file)
            .collect()
    }

    pub(crate) fn drop_stale_findings(&self, set: &TestSetId, current: &Fingerprint) -> Result<()> {
        self.attempt(|sql| {
            sql.execute("DELETE FROM score WHERE suite IN (SELECT id FROM suite WHERE test_set = ?) AND fingerprint != ?", [&set.0, &current.0])?;
            sql.execute("DELETE FROM failure WHERE test_set = ? AND fingerprint != ?", [&set.0, &current.0])?;
            sql.execute("DELETE FROM branch WHERE test_set = ? AND fingerprint != ?", [&set.0, &current.0])?;
            sql.execute("DELETE FROM note WHERE test_set = ? AND fingerprint != ?", [&set.0, &current.0])?;
            sql.execute("DELETE FROM mutant WHERE NOT EXISTS (SELECT 1 FROM verdict WHERE verdict.mutant = mutant.id)", [])?;
            sql.execute("DELETE FROM source WHERE id NOT IN (SELECT source FROM mutant WHERE source IS NOT NULL)", [])?;
            Ok(())
        })
    }

    pub fn is_scored(&self, suite: &SuiteId) -> Result<bool> {
        Ok(!self
            .rows(
                "SELECT 1 FROM score WHERE suite = ?",
                [&suite.0],
                |_| Ok(()),
            )?
            .is_empty())
    }

    /// Whether the code changed between generating a set's tests and scoring them.
    pub fn is_scored_on_other_code(&self, set: &TestSet) -> Result<bool> {
        let query = "SELECT 1 FROM score JOIN suite s ON s.id = score.suite WHERE test_set = ? AND fingerprint != ?";
        Ok(!self
            .rows(query, [&set.id.0, &set.fingerprint.0], |_| Ok(()))?
            .is_empty())
    }

    /// All that is stored of a set, and the fingerprint of the code that it came from.
    pub fn findings(&self, set: &TestSet) -> Result<(Fingerprint, Findings)> {
        let (mut findings, mut fingerprint, key) =
            (Findings::default(), set.fingerprint.clone(), [&set.id.0]);
        let scored = self.rows(
            "SELECT * FROM score JOIN suite s ON s.id = score.suite WHERE test_set = ? ORDER BY name, oracle",
            key,
            |row| {
                fingerprint = id(row, "fingerprint")?;
                Ok((id(row, "id")?, Oracle::named(row.get_ref("oracle")?.as_str()?).ok_or(DAMAGED)?))
            },
        )?;
        for (suite, oracle) in scored {
            findings
                .scores
                .extend(self.score(&suite, oracle)?.map(|score| (suite, score)));
        }
        let own = "SELECT mutant FROM verdict v JOIN suite s ON s.id = v.suite WHERE test_set = ?";
        findings.mutants = self.rows(
            &format!("SELECT * FROM mutant WHERE id IN ({own})"),
            key,
            mutant,
        )?;
        let sources = format!(
            "SELECT file, text FROM (SELECT DISTINCT file, source FROM mutant WHERE id IN ({own})) JOIN source s ON s.id = source"
        );
        findings.sources = self
            .rows(&sources, key, |row| Ok((row.get(0)?, row.get(1)?)))?
            .into_iter()
            .collect();
        findings.notes = self.rows("SELECT text FROM note WHERE test_set = ?", key, |row| {
            Ok(row.get(0)?)
        })?;
        findings.failures = self.rows(
            "SELECT * FROM failure WHERE test_set = ? ORDER BY length(input), test",
            key,
            |row| {
                fingerprint = id(row, "fingerprint")?;
                let reach = match (
                    row.get::<_, Option<String>>("reachable")?,
                    row.get("calls")?,
                ) {
                    (None, _) => Reach::Unknown,
                    (_, Some(calls)) => Reach::By(calls),
                    (_, None) => Reach::NotWithinBounds,
                };
                Ok(Failure {
                    test: count(row, "test")?,
                    input: row.get("input")?,
                    description: row.get("description")?,
                    count: count(row, "tests")?,
                    reach,
                })
            },
        )?;
        Ok((fingerprint, findings))
    }

    pub fn score(&self, suite: &SuiteId, oracle: Oracle) -> Result<Option<Score>> {
        let key = [&suite.0[..], oracle.name()];
        let verdicts = |table: &str| {
            self.rows(
                &format!(
                    "SELECT * FROM {table} WHERE suite = ? AND oracle = ? ORDER BY mutant, test"
                ),
                key,
                |row| {
                    let status = Status::named(row.get_ref("status")?.as_str()?).ok_or(DAMAGED)?;
                    Ok(Verdict {
                        mutant: id(row, "mutant")?,
                        status,
                        test: row.get::<_, Option<i64>>("test")?.map(|test| test as u64),
                    })
                },
            )
        };
        let read = |row: &rusqlite::Row| {
            let shard = row
                .get::<_, Option<String>>("shard")?
                .map(|shard| shard.parse())
                .transpose()?;
            Ok((
                row.get::<_, bool>("has_matrix")?,
                json(row, "draws")?,
                shard,
            ))
        };
        let Some((has_matrix, draws, shard)) = self
            .rows(
                "SELECT * FROM score WHERE suite = ? AND oracle = ?",
                key,
                read,
            )?
            .pop()
        else {
            return Ok(None);
        };
        let matrix = has_matrix.then(|| verdicts("cell")).transpose()?;
        Ok(Some(Score {
            oracle,
            verdicts: verdicts("verdict")?,
            draws,
            shard,
            matrix,
        }))
    }

    /// What each test gave when it was last blessed.
    pub fn results(&self, set: &TestSetId) -> Result<BTreeMap<u64, String>> {
        let rows = self.rows(
            "SELECT test, text FROM result WHERE test_set = ?",
            [&set.0],
            |row| Ok((count(row, "test")?, row.get("text")?)),
        )?;
        Ok(rows.into_iter().collect())
    }

    pub fn put_results(&self, set: &TestSetId, results: &[(u64, String)]) -> Result<()> {
        self.write(|sql| {
            let mut insert = sql.prepare_cached("REPLACE INTO result VALUES (?, ?, ?)")?;
            Ok(results.iter().try_for_each(|(test, text)| {
                insert.execute(params![set.0, *test as i64, text]).map(drop)
            })?)
        })
    }
}

fn mutant(row: &rusqlite::Row) -> Result<Mutant, crate::Failed> {
    Ok(Mutant {
        id: id(row, "id")?,
        location: repok_model::Location {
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
