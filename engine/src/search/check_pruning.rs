//! Makes sure that pruning loses no value, by comparing it with trying every candidate.
//!
//! Pruning is right only if every read of the checker is tracked. One that slips through, by way of
//! `unsafe` or of another crate, almost always shows in small spaces too, where it is cheap to try
//! everything.

use super::Searcher;
use super::estimating::NARROW;
use super::need::Need;
use super::searched::{Caps, Way};
use repok_generator::layout::shrunk;
use repok_model::Result;
use repok_model::protocol::Goal;
use repok_model::wire::Wire;

/// Pruning is checked up to this size, for as long as a space has fewer than [`CANDIDATES`].
const LARGEST_SIZE: u32 = 4;
const CANDIDATES: u64 = 100_000;

/// The user is told if the check does not get this far.
const USUAL_SIZE: u32 = 3;

impl Searcher<'_> {
    /// Slows the need's input down until its search is right in every small space.
    pub(super) fn check_pruning(&mut self, need: &Need) -> Result<()> {
        for size in 1..=LARGEST_SIZE {
            let small = need.reduced(shrunk, size);
            let key = (need.input, small.layout.space.to_bytes());
            if self.way(need) != Way::Unpruned && !self.pruning_checks.contains_key(&key) {
                let is_affordable = self.compare_with_unpruned(&small, size)?;
                self.pruning_checks.insert(key.clone(), is_affordable);
            }

            if self.pruning_checks.get(&key) == Some(&false) {
                self.report_unchecked(need, size);
                break;
            }
        }
        Ok(())
    }

    /// Slows an input down until it finds the values that trying every candidate does. False if
    /// there are too many candidates for that.
    fn compare_with_unpruned(&mut self, small: &Need, size: u32) -> Result<bool> {
        let unpruned = small.plain_search(Way::Unpruned, Goal::Count);
        match self.explorers.estimate(&unpruned, NARROW)? {
            Ok(estimate) if estimate.explored == 0.0 => return Ok(true),
            Ok(estimate) if estimate.explored < CANDIDATES as f64 => {}
            Ok(_) => return Ok(false),
            Err(trouble) => self.fall_back(small, &unpruned, trouble)?,
        }
        let Some(expected) = self.sorted_values(small, Way::Unpruned)? else {
            return Ok(false);
        };

        while self.way(small) != Way::Unpruned {
            let way = self.way(small);
            if self.sorted_values(small, way)?.as_ref() == Some(&expected) {
                break;
            }

            // A search that met trouble has moved on to the next way by itself.
            if self.way(small) == way {
                let why =
                    format!("at scope {size} it gave other values than trying every candidate");
                self.slow_down(small, way, &why);
            }
        }
        Ok(true)
    }

    /// The values that one way finds, or `None` if it fails or takes too long. They are a list and
    /// not a set, so that a value which is found twice shows.
    fn sorted_values(&mut self, small: &Need, way: Way) -> Result<Option<Vec<Vec<u8>>>> {
        let search = small.plain_search(way, Goal::Values);
        match self.try_collect(small, &search, Caps::candidates(2 * CANDIDATES))? {
            Some(mut collected) if collected.searched.is_complete => {
                collected.tapes.sort_unstable();
                Ok(Some(collected.tapes))
            }
            _ => Ok(None),
        }
    }

    /// Says that the space of this `size` was too large to check.
    fn report_unchecked(&mut self, need: &Need, size: u32) {
        let ty = self.type_name(need);
        let check = format!("the pruning of `{ty}` against trying every candidate");
        if size == 1 {
            self.warn_once(&format!("no scope is small enough to check {check}"), "");
        } else if size <= USUAL_SIZE && self.is_news(&check) {
            let text = format!("{check} only up to scope {}", size - 1);
            self.context.status("Checked", &text);
        }
    }
}
