//! The step budget, which all threads and processes of a test share.
//!
//! A process that finds it spent exits, and repok sees why from the count in the channel.

use super::channel;
use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

/// Each thread draws this many steps at a time.
const SLICE: u32 = 256;

thread_local!(static FUEL: Cell<u32> = const { Cell::new(0) });

#[inline(never)]
pub fn step() {
    FUEL.set(FUEL.get().checked_sub(1).unwrap_or_else(refuel));
}

/// Draws a slice, and gives what is left of it after this step.
#[cold]
fn refuel() -> u32 {
    let Some(header) = channel::header() else {
        return u32::MAX;
    };

    let drawn = header.steps.fetch_add(SLICE.into(), Relaxed) + u64::from(SLICE);
    if drawn > header.orders.budget {
        channel::_exit(1);
    }
    SLICE - 1
}
