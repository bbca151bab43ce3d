//! Stores what a shard has done.
//!
//! A shard of a search finds only some of the values, and tests can be numbered only when all are
//! known. So it stores *pieces*: a [`Slice`] of each search, and a [`Draft`] of each routine's
//! tests. `repok merge` puts the slices together, and turns the drafts into tests.

use crate::{Database, column};
use repok_model::Result;
use repok_model::id::{Fingerprint, GenerationId};
use repok_model::settings::Recipe;
use repok_model::shard::Shard;
use repok_model::values::Setting;
use rusqlite::params;
use serde::{Deserialize, Serialize};

/// A command with `--shard` that has ended.
pub struct ShardEnd {
    pub command: String,
    pub shard: Shard,
    /// A digest of the code, which is the same on every machine.
    pub code: String,
    /// A digest of the settings, which is the same on every machine.
    pub settings: String,
    /// Whether some of its work stopped at a limit.
    pub is_cut: bool,
}

/// Something that waits for the other shards.
#[derive(Serialize, Deserialize)]
pub enum Piece {
    Slice(Slice),
    Draft(Box<Draft>),
}

/// A piece as it is stored.
pub struct KeyedPiece {
    /// What it is a piece of. This is the same in every shard.
    pub key: String,
    pub piece: Piece,
}

/// The values that one shard has found of a search.
#[derive(Serialize, Deserialize)]
pub struct Slice {
    pub values: GenerationId,
    /// A digest of the segments into which the search was cut.
    pub cut: String,
    /// The number of each segment that has values, and how many it has.
    pub segments: Vec<(u32, u64)>,
    /// The number that the worker's program gives to each outcome of the values' traces.
    pub outcomes: Vec<u32>,
    /// Whether the values were asked for by themselves, and not for a routine's tests.
    pub is_standalone: bool,
}

/// All of a routine's tests but their values.
#[derive(Serialize, Deserialize)]
pub struct Draft {
    pub setting: Setting,
    pub routine: String,
    /// The name of each parameter, and the key of its slices.
    pub parameters: Vec<(String, String)>,
    pub recipe: Recipe,
    pub fingerprint: Fingerprint,
}

impl Database {
    /// The shard whose database this is, if the last command that ended here had `--shard`.
    pub fn shard(&self) -> Result<Option<ShardEnd>> {
        self.row(
            "SELECT command, shard, code, settings, cut FROM shard",
            [],
            |row| {
                Ok(ShardEnd {
                    command: row.get("command")?,
                    shard: row.get::<_, String>("shard")?.parse()?,
                    code: row.get("code")?,
                    settings: row.get("settings")?,
                    is_cut: row.get("cut")?,
                })
            },
        )
    }

    /// Stores a piece, and removes the subject's pieces that came from other code.
    pub fn put_piece(
        &self,
        key: &str,
        shard: Shard,
        subject: &str,
        code: &Fingerprint,
        piece: &Piece,
    ) -> Result<()> {
        let values = match piece {
            Piece::Slice(slice) => Some(&slice.values.0),
            Piece::Draft(_) => None,
        };
        self.write(|sql| {
            sql.execute(
                "DELETE FROM piece WHERE subject = ? AND fingerprint != ?",
                [subject, &code.0],
            )?;

            let about = serde_json::to_string(piece)?;
            sql.execute(
                "REPLACE INTO piece (key, shard, subject, fingerprint, value_set, about)
                 VALUES (?, ?, ?, ?, ?, ?)",
                params![key, shard.to_string(), subject, code.0, values, about],
            )?;
            Ok(())
        })
    }

    /// The pieces, in the order in which they were stored.
    pub fn pieces(&self) -> Result<Vec<KeyedPiece>> {
        self.rows("SELECT key, about FROM piece ORDER BY rowid", [], |row| {
            Ok(KeyedPiece {
                key: row.get("key")?,
                piece: column::json(row, "about")?,
            })
        })
    }

    /// Marks the database as that of one shard, or of none, and removes the pieces of any other.
    pub(crate) fn put_shard(&self, end: Option<&ShardEnd>) -> Result<()> {
        let shard = end.map(|end| end.shard.to_string());
        self.write(|sql| {
            sql.execute("DELETE FROM shard", [])?;
            sql.execute("DELETE FROM piece WHERE shard IS NOT ?", [&shard])?;

            if let Some(end) = end {
                sql.execute(
                    "INSERT INTO shard (command, shard, code, settings, cut)
                     VALUES (?, ?, ?, ?, ?)",
                    params![end.command, shard, end.code, end.settings, end.is_cut],
                )?;
            }
            Ok(())
        })
    }
}
