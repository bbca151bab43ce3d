//! Records the outcomes of decisions, in the order in which they are taken: a run's *trace*.
//!
//! Every branch of instrumented code calls [`took`], so that has to cost next to nothing. It writes
//! to a fixed buffer, which is emptied into a vector only when it is full.

#![forbid(unsafe_code)]

mod decision;
mod detail;

pub use decision::*;
pub use detail::*;

use crate::{allocator, running, symbolic};
use std::cell::{Cell, RefCell};

/// How many outcomes the fixed buffer holds.
const CAPACITY: usize = 1024;
/// Added to the count while nothing is recorded. One comparison then tells a probe both that
/// recording is on and that the buffer has room.
const OFF: usize = 2 * CAPACITY;

struct Buffer {
    count: Cell<usize>,
    outcomes: [Cell<u32>; CAPACITY],
    /// Whether repeated outcomes may be dropped.
    is_set: Cell<bool>,
    /// Whether a resumed run has filled the buffer.
    has_overflowed: Cell<bool>,
}

thread_local! {
    /// The end of the trace. Whenever this is full, its outcomes move on to `EARLIER`.
    static LATEST: Buffer = const {
        Buffer {
            count: Cell::new(OFF),
            outcomes: [const { Cell::new(0) }; CAPACITY],
            is_set: Cell::new(false),
            has_overflowed: Cell::new(false),
        }
    };
    static EARLIER: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

/// Adds an outcome to the trace, if one is being recorded.
#[inline(always)]
pub fn took(outcome: u32) {
    if symbolic::IS_ON {
        return symbolic::repok_took(outcome);
    }

    LATEST.with(|latest| {
        let count = latest.count.get();
        if count < CAPACITY {
            latest.outcomes[count].set(outcome);
            latest.count.set(count + 1);
            if count + 1 == CAPACITY {
                spill(latest);
            }
        }
    });
}

/// Empties the full buffer.
#[cold]
#[inline(never)]
fn spill(latest: &Buffer) {
    // Going back to a snapshot only sets the count back, and so needs the buffer as it is.
    if running::is_resuming() {
        latest.has_overflowed.set(true);
        return latest.count.set(OFF);
    }

    // A small cache drops most repeats. Whoever takes the trace removes the rest.
    let mut recent = [u32::MAX; 64];
    let is_kept = |&outcome: &u32| {
        !latest.is_set.get()
            || std::mem::replace(&mut recent[outcome as usize % 64], outcome) != outcome
    };
    let outcomes = latest.outcomes.iter().map(Cell::get).filter(is_kept);

    allocator::outside(|| EARLIER.with_borrow_mut(|earlier| earlier.extend(outcomes)));
    latest.count.set(0);
}

/// Turns recording on or off, and returns what it was.
#[inline(always)]
pub(crate) fn set_recording(is_on: bool) -> bool {
    if symbolic::IS_ON {
        return symbolic::repok_record(is_on.into()) != 0;
    }

    LATEST.with(|latest| {
        let count = latest.count.get();
        latest.count.set(count % OFF + if is_on { 0 } else { OFF });
        count < OFF
    })
}

/// How far the trace has come, and whether it is being recorded. A snapshot needs no more than
/// this, since later runs only write to the buffer beyond it.
#[derive(Clone, Copy)]
pub(crate) struct Position(usize);

impl Position {
    pub(crate) const OFF: Position = Position(OFF);
    pub(crate) const START: Position = Position(0);

    #[inline(always)]
    pub(crate) fn get() -> Position {
        Position(LATEST.with(|latest| latest.count.get()))
    }

    #[inline(always)]
    pub(crate) fn set(self) {
        LATEST.with(|latest| latest.count.set(self.0));
    }
}

/// Whether a resumed run has had too long a trace since the last call.
pub(crate) fn has_overflowed() -> bool {
    LATEST.with(|latest| latest.has_overflowed.take())
}

/// Says that only the set of outcomes matters to this thread, so that an endless loop does not fill
/// the memory.
pub(crate) fn record_sets() {
    LATEST.with(|latest| latest.is_set.set(true));
}

/// Adds the outcomes that another process has recorded, to a trace that is empty.
pub(crate) fn append(outcomes: &[u32]) {
    EARLIER.with_borrow_mut(|earlier| earlier.extend(outcomes));
}

/// Moves the outcomes recorded so far into `trace`. That turns recording off.
pub(crate) fn take(trace: &mut Vec<u32>) {
    trace.clear();
    EARLIER.with_borrow_mut(|earlier| trace.append(earlier));
    LATEST.with(|latest| {
        let count = latest.count.replace(OFF) % OFF;
        trace.extend(latest.outcomes[..count].iter().map(Cell::get))
    });
}

/// As [`take`], but gives each outcome once, in ascending order.
pub(crate) fn take_set(outcomes: &mut Vec<u32>) {
    take(outcomes);
    outcomes.sort_unstable();
    outcomes.dedup();
}

#[test]
fn a_long_trace_is_kept_whole_and_nothing_is_recorded_while_off() {
    let mut trace = Vec::new();
    for outcome in 0..6000 {
        set_recording(outcome % 2 == 0);
        took(outcome);
    }
    take(&mut trace);
    assert_eq!(trace, (0..6000).step_by(2).collect::<Vec<_>>());
}
