//! Stores what a shard has done, and takes its rows into another database.

use crate::{Database, id, json};
use repok_model::Result;
use repok_model::id::{Fingerprint, GenerationId};
use repok_model::settings::Recipe;
use repok_model::shard::Shard;
use repok_model::suite::Filter;
use repok_model::values::Setting;
use rusqlite::params;
use rusqlite::types::Value;
use serde::{Deserialize, Serialize};

/// The tables whose rows a later one replaces. Those of values, tests, suites and findings need more care.
const PLAIN_TABLES: [&str; 6] = [
    "labelling",
    "cross_check",
    "study_cell",
    "branch",
    "path_condition",
    "snapshot",
];

/// A command with `--shard` that has ended.
pub struct ShardEnd {
    pub command: String,
    pub shard: Shard,
    /// Digests that are the same on every machine.
    pub code: String,
    pub settings: String,
    /// Whether some of its work stopped at a limit.
    pub is_cut: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Piece {
    Slice(Slice),
    Draft(Box<Draft>),
}

/// The values that one shard has found of a search.
#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub values: GenerationId,
    /// A digest of the segments into which the search was cut.
    pub cut: String,
    /// The number of each segment that has values, and how many.
    pub segments: Vec<(u32, u64)>,
    /// The program's own number for each of the values' outcomes.
    pub outcomes: Vec<u32>,
    pub is_standalone: bool,
}

/// A routine's tests, but for their values.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub setting: Setting,
    pub routine: String,
    /// The name of each, and the key of its slices.
    pub parameters: Vec<(String, String)>,
    pub recipe: Recipe,
    pub fingerprint: Fingerprint,
}

impl Database {
    pub(crate) fn put_shard(&self, end: Option<&ShardEnd>) -> Result<()> {
        self.write(|sql| {
            sql.execute("DELETE FROM shard", [])?;
            sql.execute(
                "DELETE FROM piece WHERE shard IS NOT ?",
                [end.map(|end| end.shard.to_string())],
            )?;
            let insert = |end: &ShardEnd| {
                sql.execute(
                    "INSERT INTO shard VALUES (?, ?, ?, ?, ?)",
                    params![
                        end.command,
                        end.shard.to_string(),
                        end.code,
                        end.settings,
                        end.is_cut
                    ],
                )
            };
            Ok(end.map(insert).transpose().map(drop)?)
        })
    }

    pub fn shard(&self) -> Result<Option<ShardEnd>> {
        let read = |row: &rusqlite::Row| {
            Ok(ShardEnd {
                command: row.get("command")?,
                shard: row.get::<_, String>("shard")?.parse()?,
                code: row.get("code")?,
                settings: row.get("settings")?,
                is_cut: row.get("cut")?,
            })
        };
        Ok(self.rows("SELECT * FROM shard", [], read)?.pop())
    }

    /// A shard that some scores have only the mutants of.
    pub fn partly_scored(&self) -> Result<Option<String>> {
        Ok(self
            .rows(
                "SELECT shard FROM score WHERE shard IS NOT NULL LIMIT 1",
                [],
                |row| Ok(row.get(0)?),
            )?
            .pop())
    }

    /// Each routine's generated tests and each cell of a study, in words, with the fingerprint of its source.
    pub fn sources(&self) -> Result<Vec<(String, Fingerprint)>> {
        let cells = "SELECT concat_ws(', ', subject, scope, nullif(bounds, ''), variant) AS place, fingerprint FROM study_cell";
        let mut all = self.rows(cells, [], |row| {
            Ok((row.get("place")?, id(row, "fingerprint")?))
        })?;
        let place = |at: &Setting, routine: &str| {
            format!(
                "`{routine}` of `{}` at scope {} by {} {}",
                at.subject, at.scope, at.method, at.bounds
            )
            .trim()
            .to_string()
        };
        let sets = self
            .test_sets(&Filter::default())?
            .into_iter()
            .filter(|set| set.listed.is_none());
        all.extend(sets.map(|set| (place(&set.setting, &set.routine), set.fingerprint)));
        for (_, piece) in self.pieces()? {
            let Piece::Draft(draft) = piece else { continue };
            all.retain(|own| own.0 != place(&draft.setting, &draft.routine));
            all.push((place(&draft.setting, &draft.routine), draft.fingerprint));
        }
        Ok(all)
    }

    /// It replaces the subject's pieces of other code.
    pub fn put_piece(
        &self,
        key: &str,
        (shard, subject, code): (Shard, &str, &Fingerprint),
        piece: &Piece,
    ) -> Result<()> {
        let values = if let Piece::Slice(slice) = piece {
            Some(&slice.values.0)
        } else {
            None
        };
        self.write(|sql| {
            sql.execute(
                "DELETE FROM piece WHERE subject = ? AND fingerprint != ?",
                [subject, &code.0],
            )?;
            let row = params![
                key,
                shard.to_string(),
                subject,
                code.0,
                values,
                serde_json::to_string(piece)?
            ];
            Ok(sql
                .execute("REPLACE INTO piece VALUES (?, ?, ?, ?, ?, ?)", row)
                .map(drop)?)
        })
    }

    /// Each with its key.
    pub fn pieces(&self) -> Result<Vec<(String, Piece)>> {
        self.rows("SELECT * FROM piece ORDER BY rowid", [], |row| {
            Ok((id(row, "key")?, json(row, "about")?))
        })
    }

    /// Takes the values, tests, suites and cells of a shard. Its pieces and its findings are only parts, and stay.
    pub fn take_rows(&self, shard: &Database) -> Result<()> {
        let whole = "SELECT id, standalone FROM value_set WHERE id IS NOT NULL AND (standalone OR id IN (SELECT value_set FROM parameter))";
        for (values, is_standalone) in shard.rows(whole, [], |row| {
            Ok((id::<GenerationId>(row, "id")?, row.get(1)?))
        })? {
            let writer = self.begin_values()?;
            let chunks = "SELECT ?2, first, tapes, traces, new_traces FROM value_chunk JOIN value_set v ON v.key = value_set WHERE v.id = ?1";
            self.copy(
                shard,
                chunks,
                params![values.0, writer.key],
                &["INSERT INTO value_chunk VALUES (?, ?, ?, ?, ?)"],
            )?;
            writer.finish(&shard.generation(&values)?, is_standalone)?;
        }
        for set in shard.test_sets(&Filter::default())? {
            match set.listed {
                Some(_) => self.put_own_tests(&set, &shard.own_tests(&set.id)?)?,
                None => self.put_test_set(&set, shard.suites(&set.id)?[0].tests)?,
            }
            shard
                .members(&set)?
                .iter()
                .try_for_each(|members| self.put_members(&set.id, members))?;
        }
        let suite = [
            "DELETE FROM suite WHERE id != ?1 AND test_set = ?2 AND name = ?3",
            "INSERT INTO suite VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
             ON CONFLICT (id) DO UPDATE SET reduce_seconds = coalesce(?8, reduce_seconds), run_seconds = coalesce(?9, run_seconds)",
        ];
        self.copy(shard, "SELECT * FROM suite ORDER BY rowid", [], &suite)?;
        // What was blessed here stays.
        self.copy(
            shard,
            "SELECT * FROM result",
            [],
            &["INSERT OR IGNORE INTO result VALUES (?, ?, ?)"],
        )?;
        PLAIN_TABLES.iter().try_for_each(|table| {
            let all = format!("SELECT * FROM {table}");
            let width = self.attempt(|sql| Ok(sql.prepare(&all)?.column_count()))?;
            self.copy(
                shard,
                &all,
                [],
                &[&format!(
                    "REPLACE INTO {table} VALUES ({})",
                    vec!["?"; width].join(", ")
                )],
            )
        })
    }

    /// Runs statements here on each row that a query gives there.
    fn copy(
        &self,
        from: &Database,
        query: &str,
        parameters: impl rusqlite::Params,
        statements: &[&str],
    ) -> Result<()> {
        let mut written = Ok(());
        from.rows(query, parameters, |row| {
            let cells = (0..row.as_ref().column_count())
                .map(|column| row.get(column))
                .collect::<Result<Vec<Value>, _>>()?;
            let write = |statement: &&str| {
                self.attempt(|sql| {
                    let mut statement = sql.prepare_cached(statement)?;
                    let wanted = cells.iter().take(statement.parameter_count());
                    Ok(statement
                        .execute(rusqlite::params_from_iter(wanted))
                        .map(drop)?)
                })
            };
            written = written
                .clone()
                .and_then(|()| statements.iter().try_for_each(write));
            Ok(())
        })?;
        written
    }
}
