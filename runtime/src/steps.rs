//! The step budget. Every function entry and loop round is a step, so a hang is found without a clock.
//!
//! Each thread has its own fuel, which the optimiser can keep in a register. Threads that a routine starts have
//! no budget, and are left to the time limit.

use crate::global::Global;
use crate::protocol::Fault;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// The budget is handed out in slices, and the depth of the stack is looked at between them.
const SLICE: u64 = 512;
const STACK_LIMIT: usize = 4 << 20;

static ISSUED: AtomicU64 = AtomicU64::new(0);
static BUDGET: AtomicU64 = AtomicU64::new(0);
static STACK_BASE: AtomicUsize = AtomicUsize::new(0);
/// The base of the stack that a resumed checker runs on.
static OWN_STACK_BASE: AtomicUsize = AtomicUsize::new(0);
static EXCEEDED: AtomicBool = AtomicBool::new(false);
static IS_EXHAUSTED: Global<fn() -> bool> = Global::new(|| false);
static ON_EXCEEDED: Global<fn(Fault)> = Global::new(unwind);

thread_local!(static FUEL: std::cell::Cell<i64> = const { std::cell::Cell::new(i64::MAX) });

#[inline(always)]
pub fn step() {
    if crate::symbolic::IS_ON {
        return;
    }
    let fuel = FUEL.get() - 1;
    FUEL.set(fuel);
    if fuel < 0 {
        refuel();
    }
}

#[inline]
pub(crate) fn start(budget: u64) {
    STACK_BASE.store(stack_position(), Relaxed);
    go_on(
        Count {
            fuel: SLICE as i64,
            issued: SLICE,
        },
        budget,
    );
}

/// Notes that the run goes on from here, on another stack.
#[inline]
pub(crate) fn move_stack() {
    OWN_STACK_BASE.store(stack_position(), Relaxed);
}

/// How far a run has come.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    fuel: i64,
    issued: u64,
}

#[inline]
pub(crate) fn count() -> Count {
    Count {
        fuel: FUEL.get(),
        issued: ISSUED.load(Relaxed),
    }
}

/// Takes up a run again, on the stack that it started on.
#[inline]
pub(crate) fn go_on(count: Count, budget: u64) {
    BUDGET.store(budget, Relaxed);
    ISSUED.store(count.issued, Relaxed);
    FUEL.set(count.fuel);
    EXCEEDED.store(false, Relaxed);
}

/// Makes a run pass its limits as soon as `is_exhausted` says so.
pub(crate) fn watch_memory(is_exhausted: fn() -> bool) {
    // SAFETY: called only while no user code runs.
    unsafe { *IS_EXHAUSTED.get() = is_exhausted };
}

/// The steps taken since [`start`], or `None` if the budget or the stack ran out.
#[inline]
pub(crate) fn stop() -> Option<u64> {
    let taken = ISSUED
        .load(Relaxed)
        .saturating_sub(FUEL.get().max(0) as u64);
    FUEL.set(i64::MAX);
    (!EXCEEDED.load(Relaxed)).then_some(taken)
}

/// Replaces what happens when a limit is passed. The default is to unwind.
pub(crate) fn on_exceeded(action: fn(Fault)) {
    // SAFETY: called only while no user code runs.
    unsafe { *ON_EXCEEDED.get() = action };
}

#[cold]
#[inline(never)]
fn refuel() {
    FUEL.set(SLICE as i64);
    let issued = ISSUED.load(Relaxed);
    ISSUED.store(issued + SLICE, Relaxed);
    let is_far = |base: &AtomicUsize| base.load(Relaxed).abs_diff(stack_position()) > STACK_LIMIT;
    let too_deep = is_far(&STACK_BASE) && is_far(&OWN_STACK_BASE);
    // SAFETY: as in `watch_memory`.
    if too_deep || issued >= BUDGET.load(Relaxed) || unsafe { (*IS_EXHAUSTED.get())() } {
        EXCEEDED.store(true, Relaxed);
        // SAFETY: as in `on_exceeded`.
        let action = unsafe { *ON_EXCEEDED.get() };
        action(if too_deep { Fault::Stack } else { Fault::Steps });
    }
}

pub(crate) fn unwind(fault: Fault) {
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(fault));
    }
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
