//! Stores all the tests of a routine.
//!
//! Generated tests have no rows. They are the product of their parameters' values, and a test is
//! its number in that product. Tests that are known only by name, which are a crate's own tests and
//! those of an imported matrix, have a row each in `own_test`.

use crate::{Damaged, Database, QueryResult, column};
use repok_model::Result;
use repok_model::cargo::OwnTest;
use repok_model::id::TestSetId;
use repok_model::suite::{Filter, Parameter, Suite, TestSet};
use repok_model::values::PARTIAL;
use repok_model::wire::Wire;
use rusqlite::{Connection, Row, named_params, params};

impl Database {
    /// Stores a routine's tests, and their full suite, which has this many `tests`.
    ///
    /// They replace other tests of the same routine and bounds. If they are the same tests, their
    /// reduced suites stay, and only what was learnt by running other code goes.
    pub fn put_test_set(&self, set: &TestSet, tests: u64) -> Result<()> {
        self.atomically(|| {
            self.attempt(|sql| {
                delete_replaced_sets(sql, set)?;
                insert_set(sql, set)
            })?;
            self.put_suite(&Suite::new(&set.id, set.whole(), None, None, tests))?;

            self.drop_stale_labels(set)?;
            self.drop_stale_findings(&set.id, &set.fingerprint)
        })
    }

    /// The sets that a filter allows.
    pub fn test_sets(&self, filter: &Filter) -> Result<Vec<TestSet>> {
        let rows = self.rows(
            "SELECT id, subject, routine, scope, bounds, method,
                    filtered, inputs, recipe, fingerprint, listed
             FROM test_set ORDER BY subject, scope, bounds, method, routine",
            [],
            |row| Ok((column::count(row, "inputs")?, read_set(row)?)),
        )?;

        let mut sets = Vec::new();
        for (inputs, mut set) in rows {
            if filter.allows(&set.setting.subject, Some(&set.routine), set.setting.scope) {
                set.parameters = self.parameters(&set.id)?;
                self.check_size(&set, inputs)?;
                sets.push(set);
            }
        }
        Ok(sets)
    }

    /// Stores tests that are names, in place of any others of their subject and method.
    pub fn put_own_tests(&self, set: &TestSet, tests: &[OwnTest]) -> Result<()> {
        self.atomically(|| {
            self.execute(
                "DELETE FROM test_set WHERE subject = ? AND id != ? AND method = ? AND listed",
                [&set.setting.subject, &set.id.0, &set.setting.method],
            )?;
            self.put_test_set(set, tests.len() as u64)?;
            self.attempt(|sql| insert_named_tests(sql, &set.id, tests))
        })
    }

    /// Removes a set, with its suites and their scores.
    pub fn drop_test_set(&self, set: &TestSetId) -> Result<()> {
        self.execute("DELETE FROM test_set WHERE id = ?", [&set.0])
    }

    /// The tests of a set whose tests are names, in the order of their numbers.
    pub fn own_tests(&self, set: &TestSetId) -> Result<Vec<OwnTest>> {
        self.rows(
            "SELECT program, name, doctest, seconds FROM own_test WHERE test_set = ? ORDER BY test",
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

    /// Narrows a set to these tests of its product, in this order.
    pub fn put_members(&self, set: &TestSetId, tests: &Vec<u64>) -> Result<()> {
        self.execute(
            "UPDATE test_set SET members = ? WHERE id = ?",
            params![tests.to_bytes(), set.0],
        )
    }

    /// The tests that a set was narrowed to, or `None` if it has its whole product.
    pub fn members(&self, set: &TestSet) -> Result<Option<Vec<u64>>> {
        self.row(
            "SELECT members FROM test_set WHERE id = ? AND members IS NOT NULL",
            [&set.id.0],
            |row| {
                let tests: Vec<u64> = column::decoded(row, "members")?;
                let product = set.product().unwrap_or(0);
                if tests.iter().any(|&test| test >= product) {
                    return Err(Damaged.into());
                }
                Ok(tests)
            },
        )
    }

    fn parameters(&self, set: &TestSetId) -> Result<Vec<Parameter>> {
        self.rows(
            "SELECT name, v.id, valid FROM parameter JOIN value_set v ON v.id = value_set
             WHERE test_set = ? ORDER BY position",
            [&set.0],
            |row| {
                Ok(Parameter {
                    name: row.get("name")?,
                    generation: column::id(row, "id")?,
                    values: column::count(row, "valid")?,
                })
            },
        )
    }

    /// Checks that a set's parameters, or else its named tests, give the size that its row states.
    fn check_size(&self, set: &TestSet, inputs: u64) -> Result<()> {
        let named = self.row(
            "SELECT count(*) AS tests FROM own_test WHERE test_set = ?",
            [&set.id.0],
            |row| column::count(row, "tests"),
        )?;
        let named = named.unwrap_or(0);

        self.check(set.product() == Some(inputs))?;
        self.check(set.listed.unwrap_or(0) == named)?;
        self.check(named == 0 || set.parameters.is_empty())
    }
}

/// Removes other tests of the same routine and setting, also those of a search that stopped early.
fn delete_replaced_sets(sql: &Connection, set: &TestSet) -> QueryResult<()> {
    sql.execute(
        "DELETE FROM test_set
         WHERE id != :id AND subject = :subject AND routine = :routine AND scope = :scope
           AND bounds = :bounds AND method IN (:method, :method || :partial)",
        named_params! {
            ":id": set.id.0,
            ":subject": set.setting.subject,
            ":routine": set.routine,
            ":scope": set.setting.scope,
            ":bounds": set.setting.bounds,
            ":method": set.setting.method,
            ":partial": PARTIAL,
        },
    )?;
    Ok(())
}

fn insert_set(sql: &Connection, set: &TestSet) -> QueryResult<()> {
    sql.execute(
        "INSERT INTO test_set (id, subject, routine, scope, bounds, method,
                               filtered, inputs, recipe, fingerprint, listed)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT (id) DO UPDATE
         SET recipe = excluded.recipe, fingerprint = excluded.fingerprint",
        params![
            set.id.0,
            set.setting.subject,
            set.routine,
            set.setting.scope,
            set.setting.bounds,
            set.setting.method,
            set.filtered,
            set.product().unwrap_or(0) as i64,
            serde_json::to_string(&set.recipe)?,
            set.fingerprint.0,
            set.listed.is_some(),
        ],
    )?;

    for (position, parameter) in set.parameters.iter().enumerate() {
        sql.execute(
            "REPLACE INTO parameter (test_set, position, name, value_set) VALUES (?, ?, ?, ?)",
            params![
                set.id.0,
                position as i64,
                parameter.name,
                parameter.generation.0,
            ],
        )?;
    }
    Ok(())
}

fn insert_named_tests(sql: &Connection, set: &TestSetId, tests: &[OwnTest]) -> QueryResult<()> {
    let mut insert = sql.prepare_cached(
        "REPLACE INTO own_test (test_set, test, program, name, doctest, seconds)
         VALUES (?, ?, ?, ?, ?, ?)",
    )?;
    for (number, test) in tests.iter().enumerate() {
        insert.execute(params![
            set.0,
            number as i64,
            test.program,
            test.name,
            test.is_doctest,
            (test.seconds * 1e4).round() / 1e4,
        ])?;
    }
    Ok(())
}

/// A set without its parameters, which are in another table.
fn read_set(row: &Row) -> QueryResult<TestSet> {
    let is_listed: bool = row.get("listed")?;
    Ok(TestSet {
        id: column::id(row, "id")?,
        setting: column::setting(row)?,
        routine: row.get("routine")?,
        parameters: Vec::new(),
        listed: is_listed.then_some(column::count(row, "inputs")?),
        filtered: row.get("filtered")?,
        recipe: column::json(row, "recipe")?,
        fingerprint: column::id(row, "fingerprint")?,
    })
}
