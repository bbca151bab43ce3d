//! Stores all that one scoring of a routine found, and removes what came from older source.
//!
//! Failures and notes are written here. Mutants and scores have modules of their own.

use crate::{Damaged, Database, QueryResult, column, mutants, scores};
use repok_model::Result;
use repok_model::finding::{Grade, Kind, Nature};
use repok_model::id::{Fingerprint, SuiteId, TestSetId};
use repok_model::mutant::{Mutant, Oracle, Score};
use repok_model::suite::{Failure, Reach, TestSet};
use rusqlite::{Connection, Row, named_params, params};
use std::collections::BTreeMap;

/// All that one scoring of a routine's suites found.
#[derive(Default)]
pub struct Findings {
    pub mutants: Vec<Mutant>,
    /// The text of the files that the mutants are in, by path.
    pub sources: BTreeMap<String, String>,
    pub scores: Vec<(SuiteId, Score)>,
    pub failures: Vec<Failure>,
    /// What limits the meaning of the scores.
    pub notes: Vec<String>,
}

pub struct StoredFindings {
    /// That of the code that they came from. If there are none, it is that of their set.
    pub fingerprint: Fingerprint,
    pub findings: Findings,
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
            self.attempt(|sql| insert_findings(sql, set, fingerprint, findings))?;
            self.drop_stale_findings(set, fingerprint)
        })
    }

    /// All findings of a set.
    pub fn findings(&self, set: &TestSet) -> Result<StoredFindings> {
        // Findings of other code are removed as new ones are stored, so any row tells for all.
        let mut fingerprint = set.fingerprint.clone();

        let scored: Vec<(SuiteId, Oracle)> = self.rows(
            "SELECT s.id, oracle, fingerprint FROM score JOIN suite s ON s.id = score.suite
             WHERE test_set = ? ORDER BY name, oracle",
            [&set.id.0],
            |row| {
                fingerprint = column::id(row, "fingerprint")?;
                let oracle = Oracle::named(column::text(row, "oracle")?).ok_or(Damaged)?;
                Ok((column::id(row, "id")?, oracle))
            },
        )?;
        let mut scores = Vec::new();
        for (suite, oracle) in scored {
            if let Some(score) = self.score(&suite, oracle)? {
                scores.push((suite, score));
            }
        }

        let mutants = self.mutants_of_set(&set.id)?;
        let sources = self.sources_of_set(&set.id)?;
        let notes = self.rows(
            "SELECT text FROM note WHERE test_set = ?",
            [&set.id.0],
            |row| Ok(row.get("text")?),
        )?;
        let failures = self.rows(
            "SELECT * FROM failure WHERE test_set = ? ORDER BY length(input), test",
            [&set.id.0],
            |row| {
                fingerprint = column::id(row, "fingerprint")?;
                read_failure(row)
            },
        )?;

        let findings = Findings {
            mutants,
            sources,
            scores,
            failures,
            notes,
        };
        Ok(StoredFindings {
            fingerprint,
            findings,
        })
    }

    /// Removes the failures of all tests but these.
    pub fn keep_failures(&self, set: &TestSetId, tests: &[u64]) -> Result<()> {
        self.write(|sql| {
            sql.execute(
                "DELETE FROM failure
                 WHERE test_set = ? AND test NOT IN (SELECT value FROM json_each(?))",
                [&set.0, &serde_json::to_string(tests)?],
            )?;
            Ok(())
        })
    }

    /// Removes all findings of a set.
    pub fn drop_findings(&self, set: &TestSetId) -> Result<()> {
        // No source has the empty fingerprint, so everything counts as stale.
        self.drop_stale_findings(set, &Fingerprint::default())
    }

    /// Removes the findings of a set that did not come from the `current` source.
    pub(crate) fn drop_stale_findings(&self, set: &TestSetId, current: &Fingerprint) -> Result<()> {
        self.attempt(|sql| {
            for statement in [
                "DELETE FROM score
                 WHERE suite IN (SELECT id FROM suite WHERE test_set = ?) AND fingerprint != ?",
                "DELETE FROM failure WHERE test_set = ? AND fingerprint != ?",
                "DELETE FROM branch WHERE test_set = ? AND fingerprint != ?",
                "DELETE FROM note WHERE test_set = ? AND fingerprint != ?",
            ] {
                sql.execute(statement, [&set.0, &current.0])?;
            }
            mutants::delete_unjudged(sql)
        })
    }
}

fn insert_findings(
    sql: &Connection,
    set: &TestSetId,
    fingerprint: &Fingerprint,
    findings: &Findings,
) -> QueryResult<()> {
    mutants::insert(sql, &findings.mutants, &findings.sources)?;
    for (suite, score) in &findings.scores {
        scores::insert(sql, suite, score, fingerprint)?;
    }
    for failure in &findings.failures {
        insert_failure(sql, set, failure, fingerprint)?;
    }
    for note in &findings.notes {
        sql.execute(
            "REPLACE INTO note (test_set, text, fingerprint) VALUES (?, ?, ?)",
            params![set.0, note, fingerprint.0],
        )?;
    }
    Ok(())
}

/// Stores a failure, unless the same one is stored from more tests of the same code.
///
/// A smaller suite may find a failure again, but with fewer tests and a larger example. What the
/// larger suite found is the better report, and stays.
fn insert_failure(
    sql: &Connection,
    set: &TestSetId,
    failure: &Failure,
    fingerprint: &Fingerprint,
) -> QueryResult<()> {
    sql.execute(
        "DELETE FROM failure
         WHERE test_set = :set AND (test = :test OR description = :description)
           AND (tests <= :tests OR fingerprint != :fingerprint)",
        named_params! {
            ":set": set.0,
            ":test": failure.test as i64,
            ":description": failure.description,
            ":tests": failure.count as i64,
            ":fingerprint": fingerprint.0,
        },
    )?;

    let (reachable, calls) = match &failure.reach {
        Reach::Unknown => (None, None),
        Reach::By(calls) => (Some("yes"), Some(calls)),
        Reach::NotWithinBounds => (Some("not within the bounds"), None),
    };
    sql.execute(
        "INSERT INTO failure
             (test_set, test, input, description, tests, fingerprint, reachable, calls,
              is_suspicion, kind, location)
         SELECT :set, :test, :input, :description, :tests, :fingerprint, :reachable, :calls,
                :is_suspicion, :kind, :location
         WHERE NOT EXISTS (SELECT 1 FROM failure
                           WHERE test_set = :set AND (test = :test OR description = :description))",
        named_params! {
            ":set": set.0,
            ":test": failure.test as i64,
            ":input": failure.input,
            ":description": failure.description,
            ":tests": failure.count as i64,
            ":fingerprint": fingerprint.0,
            ":reachable": reachable,
            ":calls": calls,
            ":is_suspicion": failure.nature.grade == Grade::Suspicion,
            ":kind": failure.nature.kind.name(),
            ":location": failure.nature.location,
        },
    )?;
    Ok(())
}

fn read_failure(row: &Row) -> QueryResult<Failure> {
    let reachable: Option<String> = row.get("reachable")?;
    let reach = match (reachable, row.get("calls")?) {
        (None, _) => Reach::Unknown,
        (Some(_), Some(calls)) => Reach::By(calls),
        (Some(_), None) => Reach::NotWithinBounds,
    };

    let is_suspicion: bool = row.get("is_suspicion")?;
    let nature = Nature {
        grade: if is_suspicion {
            Grade::Suspicion
        } else {
            Grade::Failure
        },
        kind: Kind::named(column::text(row, "kind")?).ok_or(Damaged)?,
        location: row.get("location")?,
    };

    Ok(Failure {
        nature,
        test: column::count(row, "test")?,
        input: row.get("input")?,
        description: row.get("description")?,
        count: column::count(row, "tests")?,
        reach,
    })
}
