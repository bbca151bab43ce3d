//! The step budget, which all threads and processes of a test share.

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

#[cold]
fn refuel() -> u32 {
    let Some(header) = channel::header() else {
        return u32::MAX;
    };
    if header.steps.fetch_add(SLICE.into(), Relaxed) + u64::from(SLICE) > header.orders.budget {
        channel::_exit(1);
    }
    SLICE - 1
}
