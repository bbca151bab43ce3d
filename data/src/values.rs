//! Stores generated values, with the traces of their checker.
//!
//! A search may find more values than one transaction should hold, and their id is a digest of them
//! all. So they are written in chunks, under a row of `value_set` that has no id, and that row is
//! named when the search ends. What a stopped search leaves without a name is removed later.

use crate::{Damaged, Database, QueryResult, column};
use repok_model::Result;
use repok_model::id::GenerationId;
use repok_model::packing::unpack;
use repok_model::values::{Generation, PARTIAL, Tapes, Traces};
use repok_model::wire::{Reader, Wire};
use rusqlite::{Connection, Row, named_params, params};

/// How values are written: each scalar, length and variant in field order, as variable-length
/// integers. The tapes of a chunk are packed.
const ENCODING: &str = "tape-1";

/// Values are committed about this many bytes at a time, so that readers never wait long.
const BYTES_PER_COMMIT: usize = 8 << 20;

pub(crate) const INSERT_CHUNK: &str = "
    INSERT INTO value_chunk (value_set, first, tapes, traces, new_traces)
    VALUES (?, ?, ?, ?, ?)";

/// How long the database keeps a set of values.
#[derive(Clone, Copy, PartialEq)]
pub enum Retention {
    /// They are arguments of tests, and go when no test uses them.
    WhileUsed,
    /// They were asked for by themselves, and stay.
    Standalone,
}

/// Takes the values of one search as they are found. No view shows them until they are named.
pub struct ValueWriter<'a> {
    database: &'a Database,
    /// The row of `value_set` that the chunks belong to.
    pub(crate) key: i64,
    /// How many values were added.
    count: i64,
    /// The chunks that are yet to be written.
    pending: Vec<Chunk>,
    pending_bytes: usize,
}

/// A row of `value_chunk`.
struct Chunk {
    /// The number of its first value.
    first: i64,
    tapes: Vec<u8>,
    traces: Vec<u8>,
    new_traces: Vec<u8>,
}

impl ValueWriter<'_> {
    /// Adds a chunk of packed `tapes`, with the number of each one's trace. `new_traces` are those
    /// that no earlier chunk has, as encoded lists of outcomes, one after another.
    pub fn add(&mut self, tapes: &[u8], traces: Vec<u32>, new_traces: &[u8]) -> Result<()> {
        if !traces.is_empty() {
            let chunk = Chunk {
                first: self.count,
                tapes: tapes.to_vec(),
                traces: traces.to_bytes(),
                new_traces: new_traces.to_vec(),
            };
            self.count += traces.len() as i64;
            self.pending_bytes += chunk.tapes.len() + chunk.traces.len() + chunk.new_traces.len();
            self.pending.push(chunk);
        }

        if self.pending_bytes > BYTES_PER_COMMIT {
            self.database.write(|sql| self.insert_pending(sql))?;
            self.pending.clear();
            self.pending_bytes = 0;
        }
        Ok(())
    }

    /// Removes all that was added.
    pub fn discard(self) -> Result<()> {
        self.database
            .execute("DELETE FROM value_set WHERE key = ?", [self.key])
    }

    /// Names the values. If the same values are stored already, those stay, and get the figures of
    /// this search.
    pub fn finish(self, generation: &Generation, retention: Retention) -> Result<()> {
        let standalone = retention == Retention::Standalone;
        self.database.write(|sql| {
            self.insert_pending(sql)?;
            sql.execute(
                "DELETE FROM value_set
                 WHERE key = ? AND EXISTS (SELECT 1 FROM value_set WHERE id = ?)",
                params![self.key, generation.id.0],
            )?;

            // The values that these replace stay only while a test uses them. Those of a search
            // that stopped early are always replaced, and whole ones only by standalone values.
            let setting = &generation.setting;
            sql.execute(
                "UPDATE value_set SET standalone = 0
                 WHERE subject = :subject AND type = :type AND scope = :scope AND bounds = :bounds
                   AND (:standalone AND method = :method OR method = :method || :partial)",
                named_params! {
                    ":subject": setting.subject,
                    ":type": generation.ty,
                    ":scope": setting.scope,
                    ":bounds": setting.bounds,
                    ":standalone": standalone,
                    ":method": setting.method,
                    ":partial": PARTIAL,
                },
            )?;

            self.describe(sql, generation)?;
            if standalone {
                sql.execute(
                    "UPDATE value_set SET standalone = 1 WHERE id = ?",
                    [&generation.id.0],
                )?;
            }
            Ok(())
        })
    }

    fn insert_pending(&self, sql: &Connection) -> QueryResult<()> {
        let mut insert = sql.prepare_cached(INSERT_CHUNK)?;
        for chunk in &self.pending {
            insert.execute(params![
                self.key,
                chunk.first,
                chunk.tapes,
                chunk.traces,
                chunk.new_traces,
            ])?;
        }
        Ok(())
    }

    /// Fills in this writer's row, or the older row of the same values.
    fn describe(&self, sql: &Connection, generation: &Generation) -> QueryResult<()> {
        let setting = &generation.setting;
        sql.execute(
            "UPDATE value_set
             SET id = :id, subject = :subject, type = :type, scope = :scope, bounds = :bounds,
                 method = :method, encoding = :encoding, schema = :schema, space = :space,
                 checked = :checked, outcomes = :outcomes, explored = :explored, valid = :valid,
                 diverged = :diverged, seconds = :seconds, fingerprint = :fingerprint,
                 standalone = coalesce(standalone, 0)
             WHERE key = :key OR id = :id",
            named_params! {
                ":key": self.key,
                ":id": generation.id.0,
                ":subject": setting.subject,
                ":type": generation.ty,
                ":scope": setting.scope,
                ":bounds": setting.bounds,
                ":method": setting.method,
                ":encoding": ENCODING,
                ":schema": serde_json::to_string(&generation.schema)?,
                ":space": generation.space,
                ":checked": generation.checked,
                ":outcomes": serde_json::to_string(&generation.outcomes)?,
                ":explored": generation.explored as i64,
                ":valid": generation.valid as i64,
                ":diverged": generation.diverged as i64,
                ":seconds": (generation.seconds * 1e3).round() / 1e3,
                ":fingerprint": generation.fingerprint.0,
            },
        )?;
        Ok(())
    }
}

impl Database {
    /// Starts to store the values of a search.
    pub fn begin_values(&self) -> Result<ValueWriter<'_>> {
        self.run_batch("INSERT INTO value_set DEFAULT VALUES")?;
        Ok(ValueWriter {
            database: self,
            key: self.connection.last_insert_rowid(),
            count: 0,
            pending: Vec::new(),
            pending_bytes: 0,
        })
    }

    /// Removes the values that have no name, and those that nothing needs.
    pub fn drop_unused_values(&self) -> Result<()> {
        self.execute(
            "DELETE FROM value_set
             WHERE id IS NULL
                OR NOT standalone AND id NOT IN (
                       SELECT value_set FROM parameter
                       UNION SELECT result FROM step
                       UNION SELECT value_set FROM piece WHERE value_set IS NOT NULL)",
            [],
        )
    }

    /// All that is stored about a search, apart from its tapes and traces.
    pub fn generation(&self, id: &GenerationId) -> Result<Generation> {
        let found = self.row(
            "SELECT id, subject, type, scope, bounds, method, schema, space, checked, outcomes,
                    explored, valid, diverged, seconds, fingerprint
             FROM value_set WHERE id = ? AND encoding = ?",
            params![id.0, ENCODING],
            read_generation,
        )?;
        match found {
            Some(generation) if generation.schema.is_sound() => Ok(generation),
            _ => Err(self.damaged()),
        }
    }

    /// The values of a search, in the order in which they were found.
    pub fn tapes(&self, generation: &Generation) -> Result<Tapes> {
        let mut tapes = Tapes::default();
        self.read_chunks(generation, "tapes", |bytes| {
            unpack(bytes, |tape| tapes.push(tape))
        })?;

        self.check(tapes.count() == generation.valid)?;
        Ok(tapes)
    }

    /// The outcomes that the checker took on each value of a search.
    pub fn traces(&self, generation: &Generation) -> Result<Traces> {
        let mut of_value: Vec<u32> = Vec::new();
        self.read_chunks(generation, "traces", |bytes| {
            of_value.extend(Vec::<u32>::from_bytes(bytes)?);
            Some(())
        })?;

        let mut distinct = Vec::new();
        self.read_chunks(generation, "new_traces", |bytes| {
            let mut input = Reader(bytes);
            while !input.is_empty() {
                distinct.push(Vec::<u32>::get(&mut input)?);
            }
            Some(())
        })?;

        // Callers use these numbers as indexes.
        let is_outcome = |&number: &u32| (number as usize) < generation.outcomes.len();
        let is_trace = |&number: &u32| (number as usize) < distinct.len();
        self.check(distinct.iter().flatten().all(is_outcome))?;
        self.check(of_value.len() as u64 == generation.valid)?;
        self.check(of_value.iter().all(is_trace))?;
        Ok(Traces { of_value, distinct })
    }

    /// Gives one column of each chunk to `decode`, which returns `None` if it is damaged.
    fn read_chunks(
        &self,
        generation: &Generation,
        column: &str,
        mut decode: impl FnMut(&[u8]) -> Option<()>,
    ) -> Result<()> {
        let query = format!(
            "SELECT c.{column} FROM value_chunk c JOIN value_set v ON v.key = c.value_set
             WHERE v.id = ? ORDER BY first"
        );
        self.rows(&query, [&generation.id.0], |row| {
            let bytes = row.get_ref(0)?.as_blob()?;
            Ok(decode(bytes).ok_or(Damaged)?)
        })?;
        Ok(())
    }
}

fn read_generation(row: &Row) -> QueryResult<Generation> {
    Ok(Generation {
        id: column::id(row, "id")?,
        setting: column::setting(row)?,
        ty: row.get("type")?,
        schema: column::json(row, "schema")?,
        space: row.get("space")?,
        checked: row.get("checked")?,
        outcomes: column::json(row, "outcomes")?,
        explored: column::count(row, "explored")?,
        valid: column::count(row, "valid")?,
        diverged: column::count(row, "diverged")?,
        seconds: row.get("seconds")?,
        fingerprint: column::id(row, "fingerprint")?,
    })
}
