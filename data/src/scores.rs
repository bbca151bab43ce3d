//! Stores the score of a suite under an oracle: its totals, a verdict on each mutant, and perhaps
//! every kill of its matrix.

use crate::{Damaged, Database, QueryResult, column};
use repok_model::Result;
use repok_model::id::{Fingerprint, MutantId, SuiteId};
use repok_model::mutant::{Baseline, Oracle, Score, Status, Verdict};
use repok_model::remark::{Remark, Worth};
use repok_model::suite::TestSet;
use rusqlite::{Connection, Statement, params};
use std::collections::BTreeMap;

impl Database {
    pub fn score(&self, suite: &SuiteId, oracle: Oracle) -> Result<Option<Score>> {
        let found = self.row(
            "SELECT has_matrix, draws, shard, kill_positions FROM score WHERE suite = ? AND oracle = ?",
            [suite.0.as_str(), oracle.name()],
            |row| {
                let has_matrix: bool = row.get("has_matrix")?;
                let shard: Option<String> = row.get("shard")?;
                Ok(Score {
                    oracle,
                    shard: shard.map(|shard| shard.parse()).transpose()?,
                    draws: column::json(row, "draws")?,
                    kill_positions: column::optional_count(row, "kill_positions")?,
                    verdicts: Vec::new(),
                    matrix: has_matrix.then(Vec::new),
                    remarks: BTreeMap::new(),
                })
            },
        )?;
        let Some(mut score) = found else {
            return Ok(None);
        };

        if let Some(matrix) = &mut score.matrix {
            *matrix = self.verdicts_in("cell", suite, oracle)?;
        }
        score.verdicts = self.verdicts_in("verdict", suite, oracle)?;
        score.remarks = self.remarks(suite, oracle)?;
        Ok(Some(score))
    }

    /// Whether a suite has a score under any oracle.
    pub fn is_scored(&self, suite: &SuiteId) -> Result<bool> {
        self.exists("SELECT 1 FROM score WHERE suite = ?", [&suite.0])
    }

    /// Whether the code changed between generating a set's tests and scoring them.
    pub fn is_scored_on_other_code(&self, set: &TestSet) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM score JOIN suite s ON s.id = score.suite
             WHERE test_set = ? AND fingerprint != ?",
            [&set.id.0, &set.fingerprint.0],
        )
    }

    /// If some score has only the mutants of one shard, that shard, as `K/N`.
    pub fn partly_scored(&self) -> Result<Option<String>> {
        self.row(
            "SELECT shard FROM score WHERE shard IS NOT NULL LIMIT 1",
            [],
            |row| Ok(row.get("shard")?),
        )
    }

    fn remarks(&self, suite: &SuiteId, oracle: Oracle) -> Result<BTreeMap<MutantId, Remark>> {
        let query = "SELECT * FROM remark WHERE suite = ? AND oracle = ?";
        let remarks = self.rows(query, [suite.0.as_str(), oracle.name()], |row| {
            let remark = Remark {
                worth: Worth::named(column::text(row, "worth")?).ok_or(Damaged)?,
                reason: row.get("reason")?,
                is_recent: row.get("is_recent")?,
            };
            Ok((column::id(row, "mutant")?, remark))
        })?;
        Ok(remarks.into_iter().collect())
    }

    /// A score's rows of `verdict`, or of `cell`, which has the same columns.
    fn verdicts_in(&self, table: &str, suite: &SuiteId, oracle: Oracle) -> Result<Vec<Verdict>> {
        let query = format!(
            "SELECT mutant, status, test FROM {table}
             WHERE suite = ? AND oracle = ? ORDER BY mutant, test"
        );
        self.rows(&query, [suite.0.as_str(), oracle.name()], |row| {
            Ok(Verdict {
                mutant: column::id(row, "mutant")?,
                status: Status::named(column::text(row, "status")?).ok_or(Damaged)?,
                test: column::optional_count(row, "test")?,
            })
        })
    }
}

/// Stores a score in place of the suite's last one under the same oracle.
pub(crate) fn insert(
    sql: &Connection,
    suite: &SuiteId,
    score: &Score,
    fingerprint: &Fingerprint,
) -> QueryResult<()> {
    let oracle = score.oracle.name();
    sql.execute(
        "DELETE FROM score WHERE suite = ? AND oracle = ?",
        params![suite.0, oracle],
    )?;

    let random = Baseline::of(score.draws.clone());
    sql.execute(
        "INSERT INTO score (suite, oracle, killed, alive, random_mean, random_low, random_high,
                            fingerprint, has_matrix, draws, shard, kill_positions)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            suite.0,
            oracle,
            score.count(Status::is_killed) as i64,
            score.count(Status::is_alive) as i64,
            random.map(|random| random.mean),
            random.map(|random| random.low as i64),
            random.map(|random| random.high as i64),
            fingerprint.0,
            score.matrix.is_some(),
            serde_json::to_string(&score.draws)?,
            score.shard.map(|shard| shard.to_string()),
            score.kill_positions.map(|sum| sum as i64),
        ],
    )?;

    let mut insert = sql.prepare_cached(
        "INSERT INTO remark (suite, oracle, mutant, worth, reason, is_recent)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    for (mutant, remark) in &score.remarks {
        let Remark {
            worth,
            reason,
            is_recent,
        } = remark;
        insert.execute(params![
            suite.0,
            oracle,
            mutant.0,
            worth.name(),
            reason,
            is_recent
        ])?;
    }

    if let Some(kills) = &score.matrix {
        let mut insert = sql.prepare_cached(
            "INSERT OR IGNORE INTO cell (suite, oracle, mutant, status, test)
             VALUES (?, ?, ?, ?, ?)",
        )?;
        insert_verdicts(&mut insert, suite, score.oracle, kills)?;
    }

    let mut insert = sql.prepare_cached(
        "INSERT INTO verdict (suite, oracle, mutant, status, test) VALUES (?, ?, ?, ?, ?)",
    )?;
    insert_verdicts(&mut insert, suite, score.oracle, &score.verdicts)
}

fn insert_verdicts(
    insert: &mut Statement,
    suite: &SuiteId,
    oracle: Oracle,
    verdicts: &[Verdict],
) -> QueryResult<()> {
    for verdict in verdicts {
        insert.execute(params![
            suite.0,
            oracle.name(),
            verdict.mutant.0,
            verdict.status.name(),
            verdict.test.map(|test| test as i64),
        ])?;
    }
    Ok(())
}
