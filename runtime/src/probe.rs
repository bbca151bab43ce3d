//! Records the outcomes of decisions, in the order in which they are taken.
//!
//! A decision with two outcomes has the numbers `n` (true, or one more round) and `n + 1`.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static RECORDING: AtomicBool = AtomicBool::new(false);

thread_local!(static TRACE: RefCell<Vec<u32>> = const { RefCell::new(Vec::new()) });

#[inline(always)]
pub fn took(outcome: u32) {
    if RECORDING.load(Relaxed) {
        record(outcome);
    }
}

#[inline(always)]
pub fn branch(first: u32, condition: bool) -> bool {
    took(first + u32::from(!condition));
    condition
}

/// Records whether a `?` goes on.
#[inline(always)]
pub fn attempt<T: Attempt>(first: u32, value: T) -> T {
    branch(first, value.goes_on());
    value
}

/// Records each choice of a `for` loop to go round again.
#[inline(always)]
pub fn rounds<I: IntoIterator>(first: u32, items: I) -> Rounds<I::IntoIter> {
    Rounds(first, items.into_iter())
}

pub struct Rounds<I>(u32, I);

impl<I: Iterator> Iterator for Rounds<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        attempt(self.0, self.1.next())
    }
}

pub trait Attempt {
    fn goes_on(&self) -> bool;
}

impl<T> Attempt for Option<T> {
    fn goes_on(&self) -> bool {
        self.is_some()
    }
}

impl<T, E> Attempt for Result<T, E> {
    fn goes_on(&self) -> bool {
        self.is_ok()
    }
}

impl<B, C> Attempt for ControlFlow<B, C> {
    fn goes_on(&self) -> bool {
        self.is_continue()
    }
}

#[inline(never)]
fn record(outcome: u32) {
    TRACE.with_borrow_mut(|trace| crate::arena::outside(|| trace.push(outcome)));
}

/// Turns recording on or off, and returns what it was.
#[inline(always)]
pub(crate) fn set_recording(on: bool) -> bool {
    let was = RECORDING.load(Relaxed);
    RECORDING.store(on, Relaxed);
    was
}

/// Moves the outcomes recorded so far into `trace`.
pub(crate) fn take(trace: &mut Vec<u32>) {
    trace.clear();
    TRACE.with_borrow_mut(|recorded| std::mem::swap(recorded, trace));
}
