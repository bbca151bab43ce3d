//! Records the outcomes of decisions, in the order in which they are taken.
//!
//! A decision with two outcomes has the numbers `n` (true, or one more round) and `n + 1`.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, Ordering::Relaxed};

static RECORDING: AtomicBool = AtomicBool::new(false);

/// The latest outcomes. Whenever it is full, they move on to `EARLIER`.
static LATEST: [AtomicU32; CAPACITY] = [const { AtomicU32::new(0) }; CAPACITY];
static EARLIER: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// Whether repeated outcomes may be dropped.
static AS_SET: AtomicBool = AtomicBool::new(false);
const CAPACITY: usize = 4096;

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
    let count = COUNT.load(Relaxed);
    LATEST[count % CAPACITY].store(outcome, Relaxed);
    COUNT.store(count + 1, Relaxed);
    if (count + 1).is_multiple_of(CAPACITY) {
        spill();
    }
}

#[cold]
#[inline(never)]
fn spill() {
    if let Ok(mut earlier) = EARLIER.lock() {
        let (latest, mut last) = (LATEST.iter().map(|outcome| outcome.load(Relaxed)), [u32::MAX; 64]);
        let is_kept = |&outcome: &u32| {
            !AS_SET.load(Relaxed) || std::mem::replace(&mut last[outcome as usize % 64], outcome) != outcome
        };
        crate::allocator::outside(|| earlier.extend(latest.filter(is_kept)));
    }
}

/// Turns recording on or off, and returns what it was.
#[inline(always)]
pub(crate) fn set_recording(on: bool) -> bool {
    let was = RECORDING.load(Relaxed);
    RECORDING.store(on, Relaxed);
    was
}

/// From now on only the set of outcomes matters, so that an endless loop does not fill the memory.
pub(crate) fn record_sets() {
    AS_SET.store(true, Relaxed);
}

/// Moves the outcomes recorded so far into `trace`.
pub(crate) fn take(trace: &mut Vec<u32>) {
    trace.clear();
    let count = COUNT.load(Relaxed);
    COUNT.store(0, Relaxed);
    if count >= CAPACITY
        && let Ok(mut earlier) = EARLIER.lock()
    {
        trace.append(&mut earlier);
    }
    // SAFETY: an atomic has the layout of its integer, and recording has stopped.
    trace.extend_from_slice(unsafe { std::slice::from_raw_parts(LATEST.as_ptr().cast(), count % CAPACITY) });
}
