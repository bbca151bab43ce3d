//! Estimates the size of a search without running it, by descents through its tree.

use super::Searcher;
use super::need::Need;
use repok_harness::Estimate;
use repok_model::Result;
use repok_model::protocol::{Goal, Search};

/// The width of the quick descent, which decides scopes and refusals.
pub(super) const NARROW: u32 = 1;
/// The width of the closer one, which only sets the length of the progress bar.
const WIDE: u32 = 512;

/// A search of fewer candidates, by the narrow estimate, ends before a wide one would be of use.
const SHORT_SEARCH: f64 = 50_000.0;

impl Searcher<'_> {
    /// A quick and rough estimate.
    pub fn estimate(&mut self, need: &Need) -> Result<Estimate> {
        self.descend(need, NARROW)
    }

    /// The number of candidates, nearly enough to tell the user how long the search will take.
    pub fn forecast(&mut self, need: &Need) -> Result<u64> {
        let text = format!("the search for {}", self.type_name(need));
        let _step = self.context.step("Estimating", &text);

        let rough = self.estimate(need)?.explored;
        if rough < SHORT_SEARCH {
            return Ok(rough as u64);
        }

        // With a slow checker, the wide descent gives up and reports nothing.
        let close = self.descend(need, WIDE)?.explored;
        let best = if close > 0.0 { close } else { rough };
        Ok(best as u64)
    }

    fn descend(&mut self, need: &Need, width: u32) -> Result<Estimate> {
        loop {
            let request = Search {
                resumed: false,
                ..self.request(need, Goal::Count)?
            };
            match self.explorers.estimate(&request, width)? {
                Ok(estimate) => return Ok(estimate),
                Err(trouble) => self.fall_back(need, &request, trouble)?,
            }
        }
    }
}
