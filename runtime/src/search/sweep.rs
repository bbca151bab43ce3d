//! Tallies the candidates of which the search wants nothing but their number.
//!
//! Most candidates differ from the one before in one scalar or index, and the checker judges them
//! from the same snapshot without reading anything new. That takes it less time than the search's main
//! loop takes to go round. So a resumed run is repeated on the spot with that choice's next values,
//! until one run needs more than a tally. The search then goes on as if that had been the only one.
//!
//! The state is one static, since each pointer that had to be followed would show in the time.

use super::candidate::{Candidate, Dial};
use crate::global::Global;
use crate::memory::heap;
use crate::{allocator, running, statics, steps, valgrind};
use std::hint::cold_path;

/// Which candidates a sweep may tally.
#[derive(Clone, Copy, Default)]
pub(crate) struct Allowance {
    /// The most candidates before one that the search gets to see.
    pub(crate) most: u64,
    /// Whether an accepted candidate only has to be tallied, as a rejected one does.
    pub(crate) includes_accepted: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub(crate) explored: u64,
    pub(crate) valid: u64,
}

struct Sweep {
    allowance: Allowance,
    /// A run of more steps is left to the search, since the budget follows from the longest.
    usual_steps: u64,
    /// The turns that the dial has left are in here already, so that a turn need not add to it.
    tally: Tally,
    /// Of the last choice. It is stopped whenever the candidate may change in another way.
    dial: Dial,
    /// Whether it is known that accepted candidates are tallied, as long as the dial turns.
    takes_accepted: bool,
}

/// Only the search's thread uses it, and each function below ends its borrow before it returns.
static SWEEP: Global<Sweep> = Global::new(Sweep {
    allowance: Allowance {
        most: 0,
        includes_accepted: false,
    },
    usual_steps: 0,
    tally: Tally {
        explored: 0,
        valid: 0,
    },
    dial: Dial::STOPPED,
    takes_accepted: false,
});

/// Stands before each run of the checker.
#[inline(always)]
pub(super) fn begin(allowance: Allowance, usual_steps: u64) {
    // SAFETY: see `SWEEP`.
    let sweep = unsafe { &mut *SWEEP.get() };
    sweep.allowance = allowance;
    sweep.usual_steps = usual_steps;
}

/// Stands after each run of the checker.
#[inline(always)]
pub(super) fn end() -> Tally {
    stop_dial();
    // SAFETY: see `SWEEP`.
    std::mem::take(unsafe { &mut (*SWEEP.get()).tally })
}

/// Stands before each read that may change the candidate.
#[inline(always)]
pub(super) fn stop_dial() {
    // SAFETY: see `SWEEP`.
    let sweep = unsafe { &mut *SWEEP.get() };
    sweep.tally.explored -= std::mem::take(&mut sweep.dial.turns);
    sweep.takes_accepted = false;
}

/// Tallies the run that has just given its answer, and moves to the next candidate. False, with
/// nothing done, unless that is all there is to do and the last snapshot serves for the next run.
///
/// # Safety
///
/// `candidate` must give the one that has been run on since [`begin`], and nothing may borrow that.
#[inline(always)]
pub(super) unsafe fn try_next(candidate: impl Fn() -> *mut Candidate, is_accepted: bool) -> bool {
    // SAFETY: see `SWEEP`.
    let sweep = unsafe { &mut *SWEEP.get() };

    if !steps::are_within(sweep.usual_steps)
        || heap::live() != 0
        || heap::has_escaped()
        || statics::have_changed()
    {
        cold_path();
        return false;
    }
    if sweep.dial.turns == 0 || (is_accepted & !sweep.takes_accepted) {
        cold_path();
        // SAFETY: the caller's contract covers this.
        if !sweep.prepare(unsafe { &mut *candidate() }, is_accepted) {
            return false;
        }
    }

    // SAFETY: the dial has not been stopped.
    unsafe { sweep.dial.turn() };
    sweep.tally.valid += u64::from(is_accepted);
    true
}

impl Sweep {
    /// Sees whether the run can be tallied, and gets a dial for the choice that changes next.
    ///
    /// Inlined, this would add to the frame of its caller, which every snapshot holds.
    #[inline(never)]
    fn prepare(&mut self, candidate: &mut Candidate, is_accepted: bool) -> bool {
        if is_accepted && !self.takes_accepted {
            self.takes_accepted = self.allowance.includes_accepted
                && candidate.ends_in_dial()
                && candidate.is_decided()
                && allocator::outside(|| candidate.is_whole());
            if !self.takes_accepted {
                return false;
            }
        }
        if self.dial.turns > 0 {
            return true;
        }

        let room = self.allowance.most - self.tally.explored;
        if room == 0 || running::has_read_in_panic() || valgrind::is_running() {
            return false;
        }
        let depth = candidate.depth();
        let Some(dial) = candidate.go_back_to_dial() else {
            return false;
        };

        self.takes_accepted &= candidate.depth() == depth;
        self.dial = dial;
        self.dial.turns = self.dial.turns.min(room);
        self.tally.explored += self.dial.turns;
        true
    }
}
