//! Records the outcomes of decisions, in the order in which they are taken.

use std::cell::{Cell, RefCell};

pub use crate::decision::*;

const CAPACITY: usize = 1024;
/// Added to the count while nothing is recorded, so that one comparison decides what a probe does.
const OFF: usize = 2 * CAPACITY;

struct Latest {
    count: Cell<usize>,
    outcomes: [Cell<u32>; CAPACITY],
    /// Whether repeated outcomes may be dropped.
    is_set: Cell<bool>,
    /// Whether a resumed run has overflowed it, which leaves no room for a whole trace.
    is_broken: Cell<bool>,
}

thread_local! {
    /// Whenever this is full, its outcomes move on to `EARLIER`.
    static LATEST: Latest = const { Latest { count: Cell::new(OFF), outcomes: [const { Cell::new(0) }; CAPACITY], is_set: Cell::new(false), is_broken: Cell::new(false) } };
    static EARLIER: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) };
}

#[inline(always)]
pub fn took(outcome: u32) {
    if crate::symbolic::IS_ON {
        return crate::symbolic::repok_took(outcome);
    }
    LATEST.with(|latest| {
        let count = latest.count.get();
        if count < CAPACITY {
            latest.outcomes[count].set(outcome);
            latest.count.set(count + 1);
        } else if count == CAPACITY {
            spill(latest, outcome);
        }
    });
}

#[cold]
#[inline(never)]
fn spill(latest: &Latest, outcome: u32) {
    if crate::search::is_resuming() {
        latest.is_broken.set(true);
        return latest.count.set(OFF);
    }
    let mut last = [u32::MAX; 64];
    let is_kept = |&outcome: &u32| {
        !latest.is_set.get()
            || std::mem::replace(&mut last[outcome as usize % 64], outcome) != outcome
    };
    let outcomes = latest
        .outcomes
        .iter()
        .map(Cell::get)
        .chain([outcome])
        .filter(is_kept);
    crate::allocator::outside(|| EARLIER.with_borrow_mut(|earlier| earlier.extend(outcomes)));
    latest.count.set(0);
}

/// Turns recording on or off, and returns what it was.
#[inline(always)]
pub(crate) fn set_recording(on: bool) -> bool {
    if crate::symbolic::IS_ON {
        return crate::symbolic::repok_record(on.into()) != 0;
    }
    LATEST.with(|latest| {
        latest
            .count
            .replace(latest.count.get() % OFF + if on { 0 } else { OFF })
            < OFF
    })
}

/// How far the trace has come, and whether it is being recorded. A resumed run finds the start of its trace as
/// it left it.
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
    LATEST.with(|latest| latest.is_broken.take())
}

/// From now on only the set of outcomes matters, so that an endless loop does not fill the memory.
pub(crate) fn record_sets() {
    LATEST.with(|latest| latest.is_set.set(true));
}

/// Moves the outcomes recorded so far into `trace`. That turns recording off.
pub(crate) fn take(trace: &mut Vec<u32>) {
    trace.clear();
    EARLIER.with_borrow_mut(|earlier| trace.append(earlier));
    LATEST.with(|latest| {
        trace.extend(
            latest.outcomes[..latest.count.replace(OFF) % OFF]
                .iter()
                .map(Cell::get),
        )
    });
}

#[test]
fn a_long_trace_is_kept_whole_and_nothing_is_recorded_while_off() {
    let mut trace = Vec::new();
    for outcome in 0..6000 {
        set_recording(outcome % 2 == 0);
        took(outcome);
    }
    take(&mut trace);
    assert_eq!(trace, Vec::from_iter((0..6000).step_by(2)));
}
