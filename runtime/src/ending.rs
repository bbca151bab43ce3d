//! The ways in which a run on a candidate can end, and the means to end one from deep inside it.

use crate::global::Global;
use crate::{resume, running};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Accepted,
    Rejected,
    /// It ran out of steps, stack or memory.
    Diverged,
    /// No value within the bounds agrees with the choices made.
    Impossible,
    /// Its reads cannot be followed any further, so it has to be run on a whole value.
    NeedsWholeValue,
    /// It entered this function, whose reads are not tracked, so it too needs a whole value.
    Untracked(u32),
    /// It has state that no snapshot holds, in this function if that is known.
    Unresumable(Option<u32>),
    /// The candidate has outgrown its memory.
    TooLarge,
}

static ENDING: Global<Option<Ending>> = Global::new(None);

/// Ends the run on the candidate. Returns only if there is none, or if it is unwinding already.
pub(crate) fn end_run(ending: Ending) {
    if !running::is_under_way() {
        return;
    }

    note(ending);
    if running::is_resuming() {
        // SAFETY: in this mode, the running code is on the checker's stack.
        unsafe { resume::leave() }
    } else {
        std::panic::resume_unwind(Box::new(()))
    }
}

/// Records how the run ends. The first reason stands, even if the checker catches the unwinding and
/// goes on to give an answer.
#[inline(always)]
pub(crate) fn note(ending: Ending) {
    // SAFETY: only the search's thread runs on a candidate, and the borrow ends here.
    unsafe { (*ENDING.get()).get_or_insert(ending) };
}

/// How the last run ended. The next run starts with nothing recorded.
#[inline(always)]
pub(crate) fn take() -> Option<Ending> {
    // SAFETY: as in `note`.
    unsafe { (*ENDING.get()).take() }
}
