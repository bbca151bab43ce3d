//! Stores tight bounds: the alternatives that each place of a value takes in some valid structure.
//!
//! Finding them costs a search, so later searches of the same code and checker reuse them.

use crate::{Database, column};
use repok_model::Result;
use repok_model::id::Fingerprint;
use repok_model::values::StoredBounds;
use repok_model::wire::Wire;
use rusqlite::params;

impl Database {
    pub fn put_tight_bounds(&self, fingerprint: &Fingerprint, stored: &StoredBounds) -> Result<()> {
        self.execute(
            "INSERT INTO tight_bounds (fingerprint, space, read_nodes, bounds, explored)
             VALUES (?, ?, ?, ?, ?)",
            params![
                fingerprint.0,
                stored.space.to_bytes(),
                stored.read_nodes.to_bytes(),
                stored.bounds.to_bytes(),
                stored.explored as i64,
            ],
        )
    }

    /// The bounds of every space that was searched under this fingerprint.
    pub fn tight_bounds(&self, fingerprint: &Fingerprint) -> Result<Vec<StoredBounds>> {
        self.rows(
            "SELECT space, read_nodes, bounds, explored FROM tight_bounds WHERE fingerprint = ?",
            [&fingerprint.0],
            |row| {
                Ok(StoredBounds {
                    bounds: column::decoded(row, "bounds")?,
                    space: column::decoded(row, "space")?,
                    read_nodes: column::decoded(row, "read_nodes")?,
                    explored: column::count(row, "explored")?,
                })
            },
        )
    }
}
