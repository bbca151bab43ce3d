//! The checker's step budget.
//!
//! A checker that forgets about cycles hangs on a large share of all candidates, so each hang must
//! be cheap. But a budget that is too small loses valid values. So the first few hangs are given
//! far more steps than any checker needs, and after those the budget follows the longest run that
//! did finish.

#![forbid(unsafe_code)]

use crate::protocol::Patience;

/// A checker gets this many times the steps of its longest finished run, and at least `MIN_STEPS`.
const STEP_FACTOR: u64 = 100;
const MIN_STEPS: u64 = 20_000;
/// Until this many candidates have diverged, it gets at least `GENEROUS_STEPS`.
const GENEROUS_DIVERGENCES: u32 = 8;
pub(super) const GENEROUS_STEPS: u64 = 50_000_000;

impl Patience {
    #[inline(always)]
    pub(super) fn budget(&self) -> u64 {
        let least = if self.diverged < GENEROUS_DIVERGENCES {
            GENEROUS_STEPS
        } else {
            MIN_STEPS
        };
        least.max(self.longest * STEP_FACTOR)
    }

    /// Notes the steps of a run, or with `None` that it diverged.
    #[inline(always)]
    pub(super) fn note(&mut self, steps: Option<u64>) {
        match steps {
            Some(steps) => self.longest = self.longest.max(steps),
            None => self.diverged = self.diverged.saturating_add(1),
        }
    }

    /// The same, with the generous budget used up.
    pub(super) fn exhausted(self) -> Patience {
        Patience {
            diverged: GENEROUS_DIVERGENCES,
            ..self
        }
    }
}
