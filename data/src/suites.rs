//! Stores each routine's tests as a product of values, and each reduced suite as its rule.

use crate::{DAMAGED, Database, count, id, json, setting};
use repok_model::Result;
use repok_model::cargo::OwnTest;
use repok_model::criterion::Aspect;
use repok_model::id::{Fingerprint, SuiteId, TestSetId};
use repok_model::suite::{Filter, HeldOut, Labels, PRECONDITION, Parameter, Suite, TestSet};
use repok_model::values::PARTIAL;
use repok_model::wire::Wire;
use rusqlite::params;
use std::collections::BTreeMap;

impl Database {
    /// Stores a routine's tests, and their full suite of this size. They replace other tests of the same
    /// routine and bounds. If they are the same tests, their reduced suites stay.
    pub fn put_test_set(&self, set: &TestSet, tests: u64) -> Result<()> {
        let at = &set.setting;
        self.atomically(|| {
            self.attempt(|sql| {
                let key = params![set.id.0, at.subject, set.routine, at.scope, at.bounds, at.method];
                sql.execute(&format!("DELETE FROM test_set WHERE id != ? AND subject = ? AND routine = ? AND scope = ? AND bounds = ? AND method IN (?6, ?6 || '{PARTIAL}')"), key)?;
                sql.execute(
                    "INSERT INTO test_set VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)
                     ON CONFLICT (id) DO UPDATE SET recipe = excluded.recipe, fingerprint = excluded.fingerprint",
                    [key, params![set.filtered, set.product().unwrap_or(0) as i64, serde_json::to_string(&set.recipe)?, set.fingerprint.0, set.listed.is_some()]].concat().as_slice(),
                )?;
                for (parameter, position) in set.parameters.iter().zip(0..) {
                    sql.execute("REPLACE INTO parameter VALUES (?, ?, ?, ?)", params![set.id.0, position, parameter.name, parameter.generation.0])?;
                }
                Ok(())
            })?;
            self.put_suite(&Suite::new(&set.id, set.whole(), None, None, tests))?;
            let stale = "SELECT name FROM labelling WHERE test_set = ? AND fingerprint != ? AND name != ?";
            let stale = self.rows(stale, [&set.id.0, &set.fingerprint.0, PRECONDITION], |row| Ok(row.get::<_, String>(0)?))?;
            stale.iter().try_for_each(|name| self.drop_labels(&set.id, name))?;
            self.drop_stale_findings(&set.id, &set.fingerprint)
        })
    }

    /// Stores tests that are names, in place of any others of their subject and method.
    pub fn put_own_tests(&self, set: &TestSet, tests: &[OwnTest]) -> Result<()> {
        self.atomically(|| {
            let others = "DELETE FROM test_set WHERE subject = ? AND id != ? AND method = ?";
            self.attempt(|sql| {
                Ok(sql.execute(
                    others,
                    [&set.setting.subject, &set.id.0, &set.setting.method],
                )?)
            })?;
            self.put_test_set(set, tests.len() as u64)?;
            self.attempt(|sql| {
                let mut insert =
                    sql.prepare_cached("REPLACE INTO own_test VALUES (?, ?, ?, ?, ?, ?)")?;
                for (
                    OwnTest {
                        program,
                        name,
                        is_doctest,
                        seconds,
                    },
                    position,
                ) in tests.iter().zip(0..)
                {
                    insert.execute(params![
                        set.id.0,
                        position,
                        program,
                        name,
                        is_doctest,
                        (seconds * 1e4).round() / 1e4
                    ])?;
                }
                Ok(())
            })
        })
    }

    pub fn own_tests(&self, set: &TestSetId) -> Result<Vec<OwnTest>> {
        self.rows(
            "SELECT * FROM own_test WHERE test_set = ? ORDER BY test",
            [&set.0],
            |row| {
                Ok(OwnTest {
                    program: row.get("program")?,
                    name: row.get("name")?,
                    is_doctest: row.get("doctest")?,
                    seconds: row.get("seconds")?,
                })
            },
        )
    }

    pub fn test_sets(&self, filter: &Filter) -> Result<Vec<TestSet>> {
        let mut sets = self.rows(
            "SELECT * FROM test_set ORDER BY subject, scope, bounds, method, routine",
            [],
            |row| {
                Ok((
                    count(row, "inputs")?,
                    TestSet {
                        id: id(row, "id")?,
                        setting: setting(row)?,
                        routine: row.get("routine")?,
                        parameters: Vec::new(),
                        listed: row
                            .get::<_, bool>("listed")?
                            .then_some(count(row, "inputs")?),
                        filtered: row.get("filtered")?,
                        recipe: json(row, "recipe")?,
                        fingerprint: id(row, "fingerprint")?,
                    },
                ))
            },
        )?;
        sets.retain(|(_, set)| {
            filter.allows(&set.setting.subject, Some(&set.routine), set.setting.scope)
        });
        for (inputs, set) in &mut sets {
            let query = "SELECT name, v.id, valid FROM parameter JOIN value_set v ON v.id = value_set WHERE test_set = ? ORDER BY position";
            set.parameters = self.rows(query, [&set.id.0], |row| {
                Ok(Parameter {
                    name: row.get("name")?,
                    generation: id(row, "id")?,
                    values: count(row, "valid")?,
                })
            })?;
            let named = self.rows(
                "SELECT count(*) AS tests FROM own_test WHERE test_set = ?",
                [&set.id.0],
                |row| count(row, "tests"),
            )?[0];
            self.check(
                set.product() == Some(*inputs)
                    && set.listed.unwrap_or(0) == named
                    && (named == 0 || set.parameters.is_empty()),
            )?;
        }
        Ok(sets.into_iter().map(|own| own.1).collect())
    }

    /// The full suite, then the others by name.
    pub fn suites(&self, set: &TestSetId) -> Result<Vec<Suite>> {
        let suites = self.rows(
            "SELECT * FROM suite WHERE test_set = ? ORDER BY rule IS NOT NULL, name",
            [&set.0],
            |row| {
                let rule = row
                    .get::<_, Option<String>>("rule")?
                    .map(|rule| serde_json::from_str(&rule))
                    .transpose()?;
                let classes = row
                    .get::<_, Option<i64>>("classes")?
                    .map(|classes| classes as u64);
                Ok(Suite {
                    id: id(row, "id")?,
                    set: set.clone(),
                    name: row.get("name")?,
                    rule,
                    classes,
                    tests: count(row, "tests")?,
                })
            },
        )?;
        self.check(suites.first().is_some_and(|whole| whole.rule.is_none()))
            .map(|()| suites)
    }

    /// Stores a suite unless it is there. It replaces another of its name, and what was reduced from that.
    pub fn put_suite(&self, suite: &Suite) -> Result<()> {
        self.write(|sql| {
            sql.execute("DELETE FROM suite WHERE test_set = ? AND name = ? AND id != ?", [&suite.set.0, &suite.name, &suite.id.0])?;
            let rule = suite.rule.as_ref().map(serde_json::to_string).transpose()?;
            let from = suite.rule.as_ref().map(|rule| &rule.from);
            sql.execute(
                "INSERT OR IGNORE INTO suite VALUES (?1, ?2, ?3, (SELECT id FROM suite WHERE test_set = ?2 AND name = ?4), ?5, ?6, ?7, NULL, NULL)",
                params![suite.id.0, suite.set.0, suite.name, from, rule, suite.classes.map(|classes| classes as i64), suite.tests as i64],
            )?;
            Ok(())
        })
    }

    /// Notes the CPU time of making a suite, or that of running it. What is `None` stays as it is.
    pub fn put_costs(
        &self,
        suite: &SuiteId,
        reducing: Option<f64>,
        running: Option<f64>,
    ) -> Result<()> {
        let update = "UPDATE suite SET reduce_seconds = coalesce(round(?, 4), reduce_seconds), run_seconds = coalesce(round(?, 6), run_seconds) WHERE id = ?";
        self.write(|sql| {
            Ok(sql
                .execute(update, params![reducing, running, suite.0])
                .map(drop)?)
        })
    }

    pub fn put_held_out(
        &self,
        suite: &SuiteId,
        HeldOut {
            tests,
            mutants,
            killed,
            random,
        }: HeldOut,
    ) -> Result<()> {
        self.write(|sql| {
            Ok(sql
                .execute(
                    "REPLACE INTO cross_check VALUES (?, ?, ?, ?, ?)",
                    params![suite.0, tests, mutants, killed, random],
                )
                .map(drop)?)
        })
    }

    /// Makes these the tests of a set, in this order.
    pub fn put_members(&self, set: &TestSetId, tests: &Vec<u64>) -> Result<()> {
        self.write(|sql| {
            Ok(sql
                .execute(
                    "UPDATE test_set SET members = ? WHERE id = ?",
                    params![tests.to_bytes(), set.0],
                )
                .map(drop)?)
        })
    }

    pub fn members(&self, set: &TestSet) -> Result<Option<Vec<u64>>> {
        let read = |row: &rusqlite::Row| {
            let tests = Vec::<u64>::from_bytes(row.get_ref(0)?.as_blob()?);
            Ok(tests
                .filter(|tests| tests.iter().all(|&test| Some(test) < set.product()))
                .ok_or(DAMAGED)?)
        };
        Ok(self
            .rows(
                "SELECT members FROM test_set WHERE id = ? AND members IS NOT NULL",
                [&set.id.0],
                read,
            )?
            .pop())
    }

    /// The test set that a suite belongs to.
    pub fn test_set_of(&self, suite: &SuiteId) -> Result<Option<TestSetId>> {
        Ok(self
            .rows(
                "SELECT test_set FROM suite WHERE id = ?",
                [&suite.0],
                |row| id(row, "test_set"),
            )?
            .pop())
    }

    /// Stores labels. If they differ from those of that name, the suites that were made from those go.
    pub fn put_labels(
        &self,
        set: &TestSet,
        name: &str,
        labels: &Labels,
        fingerprint: &Fingerprint,
    ) -> Result<()> {
        let bytes = labels.of_test.to_bytes();
        let changed = "SELECT 1 FROM labelling WHERE test_set = ? AND name = ? AND labels != ?";
        self.atomically(|| {
            if !self
                .rows(changed, params![set.id.0, name, bytes], |_| Ok(()))?
                .is_empty()
            {
                self.drop_labels(&set.id, name)?;
            }
            self.attempt(|sql| {
                let meanings = serde_json::to_string(&labels.meanings)?;
                sql.execute(
                    "REPLACE INTO labelling VALUES (?, ?, ?, ?, ?)",
                    params![set.id.0, name, bytes, meanings, fingerprint.0],
                )?;
                Ok(())
            })
        })
    }

    /// Removes a labelling, and the suites that were made from it.
    fn drop_labels(&self, set: &TestSetId, name: &str) -> Result<()> {
        let uses = |suite: &&Suite| {
            let mut aspects = suite.rule.iter().flat_map(|rule| &rule.criterion.0);
            let is_by_branches = suite.is_recommended() && name == Aspect::Routine.to_string();
            is_by_branches || aspects.any(|aspect| aspect.to_string() == name)
        };
        let suites = self.suites(set)?;
        self.write(|sql| {
            for suite in suites.iter().filter(uses) {
                sql.execute("DELETE FROM suite WHERE id = ?", [&suite.id.0])?;
            }
            Ok(sql
                .execute(
                    "DELETE FROM labelling WHERE test_set = ? AND name = ?",
                    [&set.0, name],
                )
                .map(drop)?)
        })
    }

    /// The names of the labellings that came from the same source as the tests.
    pub fn label_names(&self, set: &TestSetId) -> Result<Vec<String>> {
        let query = "SELECT name FROM labelling l JOIN test_set t ON t.id = l.test_set WHERE t.id = ? AND t.fingerprint = l.fingerprint";
        self.rows(query, [&set.0], |row| Ok(row.get("name")?))
    }

    pub fn labels(&self, set: &TestSet) -> Result<BTreeMap<String, Labels>> {
        let mut members = self.members(set)?;
        members
            .iter_mut()
            .for_each(|members| members.sort_unstable());
        let count = members
            .as_ref()
            .map(|members| members.len() as u64)
            .or(set.product());
        let all = self.rows(
            "SELECT * FROM labelling WHERE test_set = ?",
            [&set.id.0],
            |row| {
                let of_test = Vec::from_bytes(row.get_ref("labels")?.as_blob()?)
                    .filter(|labels| Some(labels.len() as u64) == count);
                Ok((
                    row.get("name")?,
                    Labels {
                        of_test: of_test.ok_or(DAMAGED)?,
                        meanings: json(row, "meanings")?,
                        members: members.clone(),
                    },
                ))
            },
        )?;
        Ok(all.into_iter().collect())
    }
}
