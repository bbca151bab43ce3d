//! Copies what is whole in one database into another, for `repok merge`.

use crate::shards::{KeyedPiece, Piece};
use crate::values::{INSERT_CHUNK, Retention};
use crate::{Database, column};
use repok_model::Result;
use repok_model::id::{Fingerprint, GenerationId};
use repok_model::suite::Filter;
use repok_model::values::Setting;
use rusqlite::types::Value;
use rusqlite::{Params, params, params_from_iter};

/// The tables in which a shard's row just replaces the one with the same key.
const PLAIN_TABLES: [&str; 8] = [
    "operand_pair",
    "labelling",
    "cross_check",
    "study_cell",
    "branch",
    "path_condition",
    "snapshot",
    "telling",
];

/// A cell of a study or a routine's generated tests, with the fingerprint of its source.
#[derive(Debug, PartialEq)]
pub struct Fingerprinted {
    /// The cell or the tests, in words.
    pub place: String,
    pub fingerprint: Fingerprint,
}

impl Database {
    /// Two databases can be merged if their fingerprints agree wherever the places are the same.
    pub fn fingerprints(&self) -> Result<Vec<Fingerprinted>> {
        let mut found = self.rows(
            "SELECT concat_ws(', ', subject, scope, nullif(bounds, ''), variant) AS place,
                    fingerprint
             FROM study_cell",
            [],
            |row| {
                Ok(Fingerprinted {
                    place: row.get("place")?,
                    fingerprint: column::id(row, "fingerprint")?,
                })
            },
        )?;

        for set in self.test_sets(&Filter::default())? {
            if set.listed.is_none() {
                found.push(Fingerprinted {
                    place: describe(&set.setting, &set.routine),
                    fingerprint: set.fingerprint,
                });
            }
        }

        // A draft is going to replace the tests of the same routine and setting.
        for KeyedPiece { piece, .. } in self.pieces()? {
            if let Piece::Draft(draft) = piece {
                let place = describe(&draft.setting, &draft.routine);
                found.retain(|other| other.place != place);
                found.push(Fingerprinted {
                    place,
                    fingerprint: draft.fingerprint,
                });
            }
        }
        Ok(found)
    }

    /// Takes the values, tests, suites and cells of a shard. Its pieces and its findings are not
    /// taken, since they must first be put together with those of the other shards.
    pub fn take_rows(&self, shard: &Database) -> Result<()> {
        self.take_values(shard)?;
        self.take_test_sets(shard)?;
        self.take_suites(shard)?;

        // A result that was blessed here stays.
        self.copy(
            shard,
            "SELECT test_set, test, text FROM result",
            [],
            &["INSERT OR IGNORE INTO result (test_set, test, text) VALUES (?, ?, ?)"],
        )?;

        for table in PLAIN_TABLES {
            self.take_table(shard, table)?;
        }
        Ok(())
    }

    fn take_values(&self, shard: &Database) -> Result<()> {
        // This leaves out the values of slices, which no test uses.
        let whole: Vec<(GenerationId, bool)> = shard.rows(
            "SELECT id, standalone FROM value_set
             WHERE id IS NOT NULL AND (standalone OR id IN (SELECT value_set FROM parameter))",
            [],
            |row| Ok((column::id(row, "id")?, row.get("standalone")?)),
        )?;

        for (id, is_standalone) in whole {
            let writer = self.begin_values()?;
            self.copy(
                shard,
                "SELECT ?, first, tapes, traces, new_traces
                 FROM value_chunk JOIN value_set v ON v.key = value_set WHERE v.id = ?",
                params![writer.key, id.0],
                &[INSERT_CHUNK],
            )?;
            let retention = if is_standalone {
                Retention::Standalone
            } else {
                Retention::WhileUsed
            };
            writer.finish(&shard.generation(&id)?, retention)?;
        }
        Ok(())
    }

    fn take_test_sets(&self, shard: &Database) -> Result<()> {
        for set in shard.test_sets(&Filter::default())? {
            if set.listed.is_some() {
                self.put_own_tests(&set, &shard.own_tests(&set.id)?)?;
                self.put_requirements(&set.id, &shard.requirements(&set)?)?;
            } else {
                let full = &shard.suites(&set.id)?[0];
                self.put_test_set(&set, full.tests)?;
            }

            if let Some(members) = shard.members(&set)? {
                self.put_members(&set.id, &members)?;
            }
        }
        Ok(())
    }

    fn take_suites(&self, shard: &Database) -> Result<()> {
        // In the order of their rows, every suite comes after its parent.
        let query = "
            SELECT id, test_set, name, parent, rule, classes, tests, reduce_seconds, run_seconds
            FROM suite ORDER BY rowid";
        let delete_namesake = "DELETE FROM suite WHERE id != ? AND test_set = ? AND name = ?";
        let insert = "
            INSERT INTO suite
                (id, test_set, name, parent, rule, classes, tests, reduce_seconds, run_seconds)
            VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE
            SET reduce_seconds = coalesce(excluded.reduce_seconds, reduce_seconds),
                run_seconds = coalesce(excluded.run_seconds, run_seconds)";
        self.copy(shard, query, [], &[delete_namesake, insert])
    }

    /// Both files have the latest format, so the table has the same columns in the same order.
    fn take_table(&self, shard: &Database, table: &str) -> Result<()> {
        let query = format!("SELECT * FROM {table}");
        let width = self.attempt(|sql| Ok(sql.prepare(&query)?.column_count()))?;

        let placeholders = vec!["?"; width].join(", ");
        let replace = format!("REPLACE INTO {table} VALUES ({placeholders})");
        self.copy(shard, &query, [], &[&replace])
    }

    /// Runs `statements` here for each row that `query` gives in the other database.
    fn copy(
        &self,
        from: &Database,
        query: &str,
        parameters: impl Params,
        statements: &[&str],
    ) -> Result<()> {
        // An error in writing must name this file, so it cannot be returned through `from.rows`.
        let mut written = Ok(());
        from.rows(query, parameters, |row| {
            let cells: Vec<Value> = (0..row.as_ref().column_count())
                .map(|column| row.get(column))
                .collect::<rusqlite::Result<_>>()?;
            if written.is_ok() {
                written = self.write_row(&cells, statements);
            }
            Ok(())
        })?;
        written
    }

    /// Runs each statement on as many of the first `cells` as it has parameters.
    fn write_row(&self, cells: &[Value], statements: &[&str]) -> Result<()> {
        self.attempt(|sql| {
            for statement in statements {
                let mut statement = sql.prepare_cached(statement)?;
                let parameters = cells.iter().take(statement.parameter_count());
                statement.execute(params_from_iter(parameters))?;
            }
            Ok(())
        })
    }
}

/// A routine's tests in words, such as "`insert` of `Tree` at scope 3 by fields".
fn describe(setting: &Setting, routine: &str) -> String {
    let words = format!(
        "`{routine}` of `{}` at scope {} by {} {}",
        setting.subject, setting.scope, setting.method, setting.bounds
    );
    words.trim().to_string()
}
