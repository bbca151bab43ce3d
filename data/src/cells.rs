//! Stores which cells of a study have ended, and how.

use crate::Database;
use repok_model::Result;
use repok_model::id::Fingerprint;
use rusqlite::params;

pub struct StudyCell {
    pub id: String,
    pub subject: String,
    pub scope: Option<u32>,
    pub bounds: String,
    pub variant: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum CellEnd {
    Done,
    /// It passed its time limit, or one of repok's own.
    Limit,
}

impl CellEnd {
    fn name(self) -> &'static str {
        if self == CellEnd::Done {
            "done"
        } else {
            "limit"
        }
    }
}

impl Database {
    pub fn put_cell(
        &self,
        cell: &StudyCell,
        (end, note): (CellEnd, &str),
        seconds: f64,
        fingerprint: &Fingerprint,
    ) -> Result<()> {
        let row = params![
            cell.id,
            cell.subject,
            cell.scope,
            cell.bounds,
            cell.variant,
            end.name(),
            note,
            seconds,
            fingerprint.0
        ];
        self.write(|sql| {
            Ok(sql
                .execute(
                    "REPLACE INTO study_cell VALUES (?, ?, ?, ?, ?, ?, ?, round(?, 1), ?)",
                    row,
                )
                .map(drop)?)
        })
    }

    /// Whether a cell has ended in this way, with this fingerprint.
    pub fn has_cell(
        &self,
        cell: &StudyCell,
        end: CellEnd,
        fingerprint: &Fingerprint,
    ) -> Result<bool> {
        let query = "SELECT 1 FROM study_cell WHERE id = ? AND status = ? AND fingerprint = ?";
        Ok(!self
            .rows(query, [&cell.id, end.name(), &fingerprint.0], |_| Ok(()))?
            .is_empty())
    }
}
