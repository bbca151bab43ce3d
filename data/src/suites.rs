//! Stores suites. A reduced suite is stored as the rule that picks its tests from its parent's.

use crate::{Database, column};
use repok_model::Result;
use repok_model::id::{SuiteId, TestSetId};
use repok_model::suite::{HeldOut, Suite};
use rusqlite::{named_params, params};

impl Database {
    /// Stores a suite unless it is there. It replaces another suite of the same name, and all that
    /// were reduced from that one.
    pub fn put_suite(&self, suite: &Suite) -> Result<()> {
        self.write(|sql| {
            sql.execute(
                "DELETE FROM suite WHERE test_set = ? AND name = ? AND id != ?",
                [&suite.set.0, &suite.name, &suite.id.0],
            )?;

            let rule = suite.rule.as_ref();
            sql.execute(
                "INSERT OR IGNORE INTO suite (id, test_set, name, parent, rule, classes, tests)
                 VALUES (:id, :set, :name,
                         (SELECT id FROM suite WHERE test_set = :set AND name = :parent),
                         :rule, :classes, :tests)",
                named_params! {
                    ":id": suite.id.0,
                    ":set": suite.set.0,
                    ":name": suite.name,
                    ":parent": rule.map(|rule| &rule.from),
                    ":rule": rule.map(serde_json::to_string).transpose()?,
                    ":classes": suite.classes.map(|classes| classes as i64),
                    ":tests": suite.tests as i64,
                },
            )?;
            Ok(())
        })
    }

    /// The full suite of a set, which is always there, and then the others by name.
    pub fn suites(&self, set: &TestSetId) -> Result<Vec<Suite>> {
        let suites = self.rows(
            "SELECT id, name, rule, classes, tests FROM suite
             WHERE test_set = ? ORDER BY rule IS NOT NULL, name",
            [&set.0],
            |row| {
                let rule: Option<String> = row.get("rule")?;
                Ok(Suite {
                    id: column::id(row, "id")?,
                    set: set.clone(),
                    name: row.get("name")?,
                    rule: rule.as_deref().map(serde_json::from_str).transpose()?,
                    classes: column::optional_count(row, "classes")?,
                    tests: column::count(row, "tests")?,
                })
            },
        )?;

        self.check(suites.first().is_some_and(|full| full.rule.is_none()))?;
        Ok(suites)
    }

    /// The test set that a suite belongs to.
    pub fn test_set_of(&self, suite: &SuiteId) -> Result<Option<TestSetId>> {
        self.row(
            "SELECT test_set FROM suite WHERE id = ?",
            [&suite.0],
            |row| column::id(row, "test_set"),
        )
    }

    /// Notes the CPU seconds of making a suite and of running it. A `None` leaves what is stored.
    pub fn put_costs(
        &self,
        suite: &SuiteId,
        reducing: Option<f64>,
        running: Option<f64>,
    ) -> Result<()> {
        self.execute(
            "UPDATE suite
             SET reduce_seconds = coalesce(round(?, 4), reduce_seconds),
                 run_seconds = coalesce(round(?, 6), run_seconds)
             WHERE id = ?",
            params![reducing, running, suite.0],
        )
    }

    /// Stores how many of a suite's tests tell its crate from the fixed version, and the chance that a
    /// random suite of its size has any.
    pub fn put_telling(&self, suite: &SuiteId, tests: u64, chance: f64) -> Result<()> {
        self.execute(
            "REPLACE INTO telling (suite, tests, chance) VALUES (?, ?, ?)",
            params![suite.0, tests as i64, chance],
        )
    }

    /// Stores how a suite's criterion does on mutants that it was not chosen on.
    pub fn put_held_out(&self, suite: &SuiteId, held_out: HeldOut) -> Result<()> {
        self.execute(
            "REPLACE INTO cross_check (suite, tests, mutants, killed, random_mean)
             VALUES (?, ?, ?, ?, ?)",
            params![
                suite.0,
                held_out.tests,
                held_out.mutants,
                held_out.killed,
                held_out.random,
            ],
        )
    }
}
