//! Korat's search: run the checker on a candidate, then change the last choice that it read.

mod candidate;
pub(crate) mod estimate;
pub(crate) mod shadow;

use crate::global::Global;
use crate::shape::Kind;
use crate::space::Space;
use crate::steps;
use candidate::Candidate;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The candidate of the running search, where the tracked reads can find it.
static CURRENT: Global<Option<Candidate>> = Global::new(None);

/// A checker gets this many times the steps of its longest finished run, and at least `MIN_STEPS`.
const STEP_FACTOR: u64 = 100;
const MIN_STEPS: u64 = 20_000;
/// The first few candidates that run out of steps are tried again with `RETRY_STEPS`.
const RETRIES: u32 = 8;
const RETRY_STEPS: u64 = 50_000_000;

/// Calls `action` on the current candidate, if a search is running.
#[inline]
pub(crate) fn with_candidate<R>(action: impl FnOnce(&mut Candidate) -> R) -> Option<R> {
    // SAFETY: no action runs the checker, so no two of these borrows overlap.
    unsafe { (*CURRENT.get()).as_mut().map(action) }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Accepted,
    Rejected,
    Diverged,
    /// The candidate is outside the bounds.
    Impossible,
}

pub(crate) struct Search<'a> {
    check: &'a dyn Fn(*const u8) -> bool,
    pruned: bool,
    /// The depth at which the checker last accepted. Changes below it cannot change that answer.
    accepted_at: Option<usize>,
    longest: u64,
    retries: u32,
}

impl<'a> Search<'a> {
    pub(crate) fn start(
        space: Space,
        kind: &'static Kind,
        check: &'a dyn Fn(*const u8) -> bool,
        pruned: bool,
    ) -> Self {
        let candidate = Candidate::new(space, kind);
        // SAFETY: as in `with_candidate`.
        unsafe { *CURRENT.get() = Some(candidate) };
        Search { check, pruned, accepted_at: None, longest: 0, retries: RETRIES }
    }

    /// Judges the current candidate. If it is accepted, all of it has been read.
    pub(crate) fn judge(&mut self) -> Answer {
        if self.accepted_at.is_none() {
            let answer = self.run_checker();
            if answer != Answer::Accepted {
                return answer;
            }
            self.accepted_at = Some(self.candidate().depth());
        }
        let candidate = self.candidate();
        candidate.read_everything();
        match (candidate.is_possible(), candidate.fills_pools()) {
            (false, _) => Answer::Impossible,
            (true, false) => Answer::Rejected,
            (true, true) => Answer::Accepted,
        }
    }

    /// Moves to the next candidate. False when there is none.
    pub(crate) fn advance(&mut self) -> bool {
        let more = self.candidate().advance();
        let depth = self.candidate().depth();
        self.accepted_at = self.accepted_at.filter(|&accepted_at| depth > accepted_at);
        more
    }

    pub(crate) fn encode(&mut self, tape: &mut Vec<u8>) {
        self.candidate().encode(tape);
    }

    fn run_checker(&mut self) -> Answer {
        let pruned = self.pruned;
        let candidate = self.candidate();
        if pruned {
            candidate.read_contents(0)
        } else {
            candidate.read_everything()
        }
        if !candidate.is_possible() {
            return Answer::Impossible;
        }
        let mut answer = self.attempt(MIN_STEPS.max(self.longest * STEP_FACTOR));
        if answer == Answer::Diverged && self.retries > 0 {
            answer = self.attempt(RETRY_STEPS);
            self.retries -= u32::from(answer == Answer::Diverged);
        }
        if self.candidate().is_possible() { answer } else { Answer::Impossible }
    }

    fn attempt(&mut self, budget: u64) -> Answer {
        let root = self.candidate().root();
        steps::start(budget);
        let accepted = catch_unwind(AssertUnwindSafe(|| (self.check)(root))).unwrap_or(false);
        let Some(taken) = steps::stop() else { return Answer::Diverged };
        self.longest = self.longest.max(taken);
        if accepted { Answer::Accepted } else { Answer::Rejected }
    }

    #[inline]
    fn candidate(&mut self) -> &mut Candidate {
        // SAFETY: the borrow is tied to `self`, so it has ended before `self` runs the checker.
        unsafe { (*CURRENT.get()).as_mut().expect("the search has a candidate") }
    }
}

impl Drop for Search<'_> {
    fn drop(&mut self) {
        // SAFETY: as in `with_candidate`.
        unsafe { *CURRENT.get() = None };
    }
}
