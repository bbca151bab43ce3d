//! Stores generated values in chunks, with the traces of their checker.

use crate::{DAMAGED, Database, count, id, json, setting};
use repok_model::Result;
use repok_model::id::{Fingerprint, GenerationId};
use repok_model::packing::unpack;
use repok_model::values::{Generation, PARTIAL, StoredBounds, Tapes, Traces};
use repok_model::wire::{Reader, Wire};
use rusqlite::params;

/// Each scalar, length and variant in field order, as variable-length integers. The tapes of a chunk are
/// packed.
const ENCODING: &str = "tape-1";

/// Values are committed this many bytes at a time, so that readers never wait long.
const COMMITTED: usize = 8 << 20;

/// Takes the values of one search as they are found. No view shows them until they are named.
pub struct ValueWriter<'a> {
    database: &'a Database,
    pub(crate) key: i64,
    count: i64,
    /// The chunks that are yet to be written, each with the number of its first value.
    pending: Vec<(i64, [Vec<u8>; 3])>,
    pending_bytes: usize,
}

impl ValueWriter<'_> {
    /// `new_traces` are encoded lists of outcomes, one after another.
    pub fn add(&mut self, tapes: &[u8], traces: Vec<u32>, new_traces: &[u8]) -> Result<()> {
        if !traces.is_empty() {
            let chunk = [tapes.to_vec(), traces.to_bytes(), new_traces.to_vec()];
            self.pending_bytes += chunk.iter().map(Vec::len).sum::<usize>();
            self.pending.push((self.count, chunk));
            self.count += traces.len() as i64;
        }
        if self.pending_bytes > COMMITTED {
            self.database.write(|sql| self.flush(sql))?;
            (self.pending, self.pending_bytes) = Default::default();
        }
        Ok(())
    }

    fn flush(&self, sql: &rusqlite::Connection) -> Result<(), crate::Failed> {
        let mut insert = sql.prepare_cached("INSERT INTO value_chunk VALUES (?, ?, ?, ?, ?)")?;
        Ok(self
            .pending
            .iter()
            .try_for_each(|(first, [tapes, traces, new])| {
                insert
                    .execute(params![self.key, first, tapes, traces, new])
                    .map(drop)
            })?)
    }

    pub fn discard(self) -> Result<()> {
        self.database.write(|sql| {
            Ok(sql
                .execute("DELETE FROM value_set WHERE key = ?", [self.key])
                .map(drop)?)
        })
    }

    /// Names the values. If the same are stored already, those stay, with today's figures.
    /// `standalone` values are kept even when no test uses them.
    pub fn finish(self, generation: &Generation, standalone: bool) -> Result<()> {
        let Generation {
            id, setting, ty, ..
        } = generation;
        self.database.write(|sql| { self.flush(sql)?; sql.execute("DELETE FROM value_set WHERE key = ? AND EXISTS (SELECT 1 FROM value_set WHERE id = ?)", params![self.key, id.0])?;
            sql.execute(
                "UPDATE value_set SET standalone = 0
                 WHERE subject = ?2 AND type = ?3 AND scope = ?4 AND bounds = ?5 AND (?1 AND method = ?6 OR method = ?6 || ?7)",
                params![standalone, setting.subject, ty, setting.scope, setting.bounds, setting.method, PARTIAL],
            )?;
            sql.execute(
                "UPDATE value_set SET id = ?2, subject = ?3, type = ?4, scope = ?5, bounds = ?6, method = ?7, encoding = ?8,
                 schema = ?9, space = ?10, checked = ?11, outcomes = ?12, explored = ?13, valid = ?14,
                 diverged = ?15, seconds = ?16, fingerprint = ?17, standalone = ?18 OR coalesce(standalone, 0)
                 WHERE key = ?1 OR id = ?2",
                params![
                    self.key,
                    id.0,
                    setting.subject,
                    ty,
                    setting.scope,
                    setting.bounds,
                    setting.method,
                    ENCODING,
                    serde_json::to_string(&generation.schema)?,
                    generation.space,
                    generation.checked,
                    serde_json::to_string(&generation.outcomes)?,
                    generation.explored as i64,
                    generation.valid as i64,
                    generation.diverged as i64,
                    (generation.seconds * 1e3).round() / 1e3,
                    generation.fingerprint.0,
                    standalone,
                ],
            )?;
            Ok(())
        })
    }
}

impl Database {
    pub fn begin_values(&self) -> Result<ValueWriter<'_>> {
        self.attempt(|sql| Ok(sql.execute("INSERT INTO value_set DEFAULT VALUES", [])?))?;
        Ok(ValueWriter {
            database: self,
            key: self.connection.last_insert_rowid(),
            count: 0,
            pending: Vec::new(),
            pending_bytes: 0,
        })
    }

    /// Removes the values that were replaced.
    pub fn drop_unused_values(&self) -> Result<()> {
        self.write(|sql| {
            Ok(sql.execute_batch(
                "DELETE FROM value_set WHERE id IS NULL OR NOT standalone AND id NOT IN
                 (SELECT value_set FROM parameter UNION SELECT result FROM step UNION SELECT value_set FROM piece WHERE value_set IS NOT NULL)",
            )?)
        })
    }

    pub fn put_tight_bounds(&self, fingerprint: &Fingerprint, stored: &StoredBounds) -> Result<()> {
        let StoredBounds {
            bounds,
            space,
            read_nodes,
            explored,
        } = stored;
        let row = params![
            fingerprint.0,
            space.to_bytes(),
            read_nodes.to_bytes(),
            bounds.to_bytes(),
            *explored as i64
        ];
        self.write(|sql| {
            Ok(sql
                .execute("INSERT INTO tight_bounds VALUES (?, ?, ?, ?, ?)", row)
                .map(drop)?)
        })
    }

    pub fn tight_bounds(&self, fingerprint: &Fingerprint) -> Result<Vec<StoredBounds>> {
        fn decoded<T: Wire>(row: &rusqlite::Row, column: &str) -> Result<T, crate::Failed> {
            Ok(T::from_bytes(row.get_ref(column)?.as_blob()?).ok_or(DAMAGED)?)
        }
        self.rows(
            "SELECT * FROM tight_bounds WHERE fingerprint = ?",
            [&fingerprint.0],
            |row| {
                Ok(StoredBounds {
                    bounds: decoded(row, "bounds")?,
                    space: decoded(row, "space")?,
                    read_nodes: decoded(row, "read_nodes")?,
                    explored: count(row, "explored")?,
                })
            },
        )
    }

    pub fn generation(&self, wanted: &GenerationId) -> Result<Generation> {
        let mut found = self.rows(
            "SELECT * FROM value_set WHERE id = ? AND encoding = ?",
            params![wanted.0, ENCODING],
            |row| {
                Ok(Generation {
                    id: id(row, "id")?,
                    setting: setting(row)?,
                    ty: row.get("type")?,
                    schema: json(row, "schema")?,
                    space: row.get("space")?,
                    checked: row.get("checked")?,
                    outcomes: json(row, "outcomes")?,
                    explored: count(row, "explored")?,
                    valid: count(row, "valid")?,
                    diverged: count(row, "diverged")?,
                    seconds: row.get("seconds")?,
                    fingerprint: id(row, "fingerprint")?,
                })
            },
        )?;
        self.attempt(|_| {
            Ok(found
                .pop()
                .filter(|own| own.schema.is_sound())
                .ok_or(DAMAGED)?)
        })
    }

    pub fn tapes(&self, generation: &Generation) -> Result<Tapes> {
        let mut tapes = Tapes::default();
        self.chunks(generation, "tapes", |bytes| {
            unpack(bytes, |tape| tapes.push(tape))
        })?;
        self.attempt(|_| {
            Ok(Some(tapes)
                .filter(|tapes| tapes.count() == generation.valid)
                .ok_or(DAMAGED)?)
        })
    }

    pub fn traces(&self, generation: &Generation) -> Result<Traces> {
        let mut of_value: Vec<u32> = Vec::new();
        self.chunks(generation, "traces", |bytes| {
            Vec::<u32>::from_bytes(bytes).map(|numbers| of_value.extend(numbers))
        })?;
        let mut distinct = Vec::new();
        self.chunks(generation, "new_traces", |bytes| {
            let mut input = Reader(bytes);
            while !input.is_empty() {
                distinct.push(Vec::<u32>::get(&mut input)?);
            }
            Some(())
        })?;
        self.attempt(|_| {
            let is_whole = distinct
                .iter()
                .flatten()
                .all(|&outcome| (outcome as usize) < generation.outcomes.len())
                && of_value.len() as u64 == generation.valid
                && of_value
                    .iter()
                    .all(|&trace| (trace as usize) < distinct.len());
            Ok(is_whole
                .then_some(Traces { of_value, distinct })
                .ok_or(DAMAGED)?)
        })
    }

    fn chunks(
        &self,
        generation: &Generation,
        column: &str,
        mut take: impl FnMut(&[u8]) -> Option<()>,
    ) -> Result<()> {
        let query = format!(
            "SELECT c.{column} FROM value_chunk c JOIN value_set v ON v.key = c.value_set WHERE v.id = ? ORDER BY first"
        );
        self.rows(&query, [&generation.id.0], |row| {
            Ok(take(row.get_ref(0)?.as_blob()?).ok_or(DAMAGED)?)
        })
        .map(drop)
    }
}
