//! Cuts what is left of a unit into several, so that idle workers can share it.
//!
//! The outermost choices that have alternatives left stand for the most work, so each of those
//! becomes a unit. Say that the choices are now `[0, 2, 1]`, and that the first and the last have
//! more alternatives:
//!
//! | Path | Floor | Covers |
//! |---|---|---|
//! | `[0, 2, 1]` | 3 | What is left below the current candidate's choices |
//! | `[0, 2, 2]` | 2 | The later alternatives of the third choice |
//! | `[1]` | 0 | The later alternatives of the first |
//!
//! In that order they give the candidates just as one search would, whoever explores them.

#![forbid(unsafe_code)]

use super::Search;
use crate::protocol::{Choice, Unit};

/// The most choices that become units of their own.
const MOST_CUTS: usize = 4;

impl Search<'_> {
    /// The rest of the unit, from the current candidate on, as several units in order.
    pub(crate) fn rest(&self, is_dense: bool) -> Vec<Unit> {
        let unit = |path: Vec<Choice>, floor: usize| Unit {
            path,
            floor: floor as u32,
            patience: self.patience,
            is_dense,
        };
        let path = self.candidate.path();

        // Pruning by class may skip the later alternatives of any choice, and could not skip those
        // that had become another unit.
        let most_cuts = if self.is_by_class { 0 } else { MOST_CUTS };
        let cuts: Vec<usize> = (self.floor..path.len())
            .filter(|&depth| path[depth].alternative + 1 < self.candidate.alternatives(depth))
            .take(most_cuts)
            .collect();

        let below_cuts = cuts.last().map_or(self.floor, |depth| depth + 1);
        let mut units = vec![unit(path.clone(), below_cuts)];
        for &depth in cuts.iter().rev() {
            let mut later = path[..=depth].to_vec();
            later[depth].alternative += 1;
            units.push(unit(later, depth));
        }
        units
    }
}
