//! Stores which cells of a study have ended, and how, so that the next run can skip them.

use crate::Database;
use repok_model::Result;
use repok_model::id::Fingerprint;
use rusqlite::params;

/// A place in a study's grid.
pub struct StudyCell {
    pub id: String,
    pub subject: String,
    pub scope: Option<u32>,
    pub bounds: String,
    pub variant: String,
}

/// How a cell ended.
#[derive(Clone, Copy, PartialEq)]
pub enum CellEnd {
    Done,
    /// It passed the study's time limit, or one of repok's limits.
    Limit,
}

impl CellEnd {
    fn name(self) -> &'static str {
        match self {
            CellEnd::Done => "done",
            CellEnd::Limit => "limit",
        }
    }
}

impl Database {
    pub fn put_cell(
        &self,
        cell: &StudyCell,
        end: CellEnd,
        note: &str,
        seconds: f64,
        fingerprint: &Fingerprint,
    ) -> Result<()> {
        self.execute(
            "REPLACE INTO study_cell
                 (id, subject, scope, bounds, variant, status, note, seconds, fingerprint)
             VALUES (?, ?, ?, ?, ?, ?, ?, round(?, 1), ?)",
            params![
                cell.id,
                cell.subject,
                cell.scope,
                cell.bounds,
                cell.variant,
                end.name(),
                note,
                seconds,
                fingerprint.0,
            ],
        )
    }

    /// Whether a cell has ended in this way, with this fingerprint.
    pub fn has_cell(
        &self,
        cell: &StudyCell,
        end: CellEnd,
        fingerprint: &Fingerprint,
    ) -> Result<bool> {
        self.exists(
            "SELECT 1 FROM study_cell WHERE id = ? AND status = ? AND fingerprint = ?",
            [&cell.id, end.name(), &fingerprint.0],
        )
    }
}
