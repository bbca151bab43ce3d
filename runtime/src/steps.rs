//! The step budget, which finds a hang without a clock.
//!
//! Instrumented code calls [`step`] on entry to each function and in each round of a loop. A run
//! that takes more steps than its budget counts as hanging. Unlike a timeout, that does not depend
//! on how busy the machine is, and a mutant's budget can be a small multiple of what the original
//! took on the same test.
//!
//! A step must be cheap, so it only counts down a thread-local *fuel*, which the optimiser can keep
//! in a register. The budget is handed out as fuel in slices, and the dearer questions are asked
//! between two slices: is the budget spent, is the stack too deep, is too much memory held?
//!
//! ```text
//!          start                  refuel                 stop
//! issued   512                    1024                   1024
//! fuel     512, 511, .. 0, -1     512, 511, .. 424              steps = 1024 - 424
//! ```
//!
//! Threads that a routine starts have endless fuel, and are left to the supervisor's time limit.

#![forbid(unsafe_code)]

use crate::protocol::Fault;
use crate::symbolic;
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// How many steps are handed out as fuel at a time.
const SLICE: u64 = 512;
/// The most stack that a run may use. Stacks are twice as large, since a slice may add to it.
const STACK_LIMIT: usize = 4 << 20;

static ISSUED: AtomicU64 = AtomicU64::new(0);
static BUDGET: AtomicU64 = AtomicU64::new(0);
static EXCEEDED: AtomicBool = AtomicBool::new(false);
/// Where the stack stood when the run started.
static STACK_BASE: AtomicUsize = AtomicUsize::new(0);
/// The same, for the stack that a resumed checker runs on.
static CHECKER_STACK_BASE: AtomicUsize = AtomicUsize::new(0);

/// Whether runs move between stacks that are not known here. Their depth is then not checked.
static HAS_OTHER_STACKS: AtomicBool = AtomicBool::new(false);

thread_local! {
    static FUEL: Cell<i64> = const { Cell::new(i64::MAX) };
    static POLICY: Cell<Policy> = const {
        Cell::new(Policy { is_out_of_memory: || false, on_exceeded: unwind })
    };
}

#[inline(always)]
pub fn step() {
    if symbolic::IS_ON {
        return;
    }

    let fuel = FUEL.get() - 1;
    FUEL.set(fuel);
    if fuel < 0 {
        refuel();
    }
}

/// What a search and a batch of tests do differently about their limits.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    /// Asked between two slices. A run that holds too much memory counts as out of steps.
    pub(crate) is_out_of_memory: fn() -> bool,
    /// Stops a run that has passed a limit.
    pub(crate) on_exceeded: fn(Fault),
}

pub(crate) fn set_policy(policy: Policy) {
    POLICY.set(policy);
}

/// Starts a run on this thread.
#[inline]
pub(crate) fn start(budget: u64) {
    STACK_BASE.store(stack_position(), Relaxed);
    allow(budget);
    go_on(Count::FIRST_SLICE);
}

/// Notes that the run goes on from here, on the checker's stack.
#[inline]
pub(crate) fn move_stack() {
    CHECKER_STACK_BASE.store(stack_position(), Relaxed);
}

pub(crate) fn allow_other_stacks() {
    HAS_OTHER_STACKS.store(true, Relaxed);
}

/// How far a run has come.
#[derive(Clone, Copy)]
pub(crate) struct Count {
    fuel: i64,
    issued: u64,
}

impl Count {
    pub(crate) const FIRST_SLICE: Count = Count {
        fuel: SLICE as i64,
        issued: SLICE,
    };
}

#[inline]
pub(crate) fn count() -> Count {
    Count {
        fuel: FUEL.get(),
        issued: ISSUED.load(Relaxed),
    }
}

/// Sets the budget of the runs that are taken up next.
#[inline]
pub(crate) fn allow(budget: u64) {
    BUDGET.store(budget, Relaxed);
    EXCEEDED.store(false, Relaxed);
}

/// Takes up a run again, on the stack that it started on.
#[inline]
pub(crate) fn go_on(count: Count) {
    ISSUED.store(count.issued, Relaxed);
    // `FUEL.set` is not always inlined.
    FUEL.with(|fuel| fuel.set(count.fuel));
}

/// Whether the run has passed no limit, and has taken no more than so many steps.
#[inline]
pub(crate) fn are_within(steps: u64) -> bool {
    !EXCEEDED.load(Relaxed) && ISSUED.load(Relaxed).wrapping_sub(FUEL.get() as u64) <= steps
}

/// Lets a run go on for so many more steps, though it has passed its budget.
pub(crate) fn extend(steps: u64) {
    allow(ISSUED.load(Relaxed) + steps);
}

/// The steps that the run has taken, to within a slice.
pub(crate) fn taken() -> u64 {
    ISSUED.load(Relaxed)
}

/// Ends a run. Gives the steps taken since [`start`], or `None` if it passed a limit.
#[inline]
pub(crate) fn stop() -> Option<u64> {
    let unspent = FUEL.get().max(0) as u64;
    let taken = ISSUED.load(Relaxed).saturating_sub(unspent);
    FUEL.set(i64::MAX);
    (!EXCEEDED.load(Relaxed)).then_some(taken)
}

/// Stops a run by unwinding it, unless it is unwinding already: a second panic would abort.
pub(crate) fn unwind(fault: Fault) {
    if !std::thread::panicking() {
        std::panic::resume_unwind(Box::new(fault));
    }
}

#[cold]
#[inline(never)]
fn refuel() {
    FUEL.set(SLICE as i64);
    let issued = ISSUED.load(Relaxed);
    ISSUED.store(issued + SLICE, Relaxed);

    // The run is on one of two stacks, and is always far from the base of the other.
    let is_far = |base: &AtomicUsize| base.load(Relaxed).abs_diff(stack_position()) > STACK_LIMIT;
    let is_too_deep =
        is_far(&STACK_BASE) && is_far(&CHECKER_STACK_BASE) && !HAS_OTHER_STACKS.load(Relaxed);

    let policy = POLICY.get();
    if is_too_deep || issued >= BUDGET.load(Relaxed) || (policy.is_out_of_memory)() {
        EXCEEDED.store(true, Relaxed);
        let fault = if is_too_deep {
            Fault::Stack
        } else {
            Fault::Steps
        };
        (policy.on_exceeded)(fault);
    }
}

#[inline(always)]
fn stack_position() -> usize {
    let marker = 0u8;
    (&raw const marker).addr()
}
