//! The memory that the supervisor shares with its child, and what it tells the next child.
//!
//! A child can die at any instruction. So it says what it is about to run *before* it runs that,
//! and writes each event straight to a log in the shared memory. Nothing is buffered, and no system
//! call is needed for each test.

use crate::protocol::{Event, Fault, Switch};
use crate::wire::{Reader, Wire};
use crate::{steps, sys, threads};
use std::collections::HashMap;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

/// The bytes of events that a child can leave for the supervisor. One result must fit in them.
const LOG_CAPACITY: usize = 64 << 20;

/// A run that is out of steps while it has other threads sleeps this long, and then gets
/// `STEPS_AFTER_NAP` more. A mutant may do so `MUTANT_NAPS` times.
const NAP: Duration = Duration::from_millis(1);
const STEPS_AFTER_NAP: u64 = 100_000;
const MUTANT_NAPS: u32 = 100;
const ORIGINAL_NAPS: u32 = 2000;

/// Where a new child takes up the batch.
#[derive(Default)]
pub(super) struct Restart {
    /// The position of its first test.
    pub(super) at: u32,
    /// The kills that earlier children found, or died of.
    pub(super) kills: Vec<Kill>,
    /// A mutant to run before any other, because the last child died in it.
    pub(super) suspect: Option<Switch>,
    /// The number of this batch's tests on which the original ran out of steps.
    pub(super) hangs: u32,
    /// The tests that the original is known to hang on, from this batch and earlier ones.
    pub(super) hung_tests: HashMap<u64, Fault>,
}

#[derive(Clone, Copy)]
pub(super) struct Kill {
    /// The position of the test.
    pub(super) at: u32,
    pub(super) mutant: Switch,
}

/// The head of the shared memory. The log follows it, so one exists nowhere else.
#[repr(C)]
pub(super) struct Progress {
    /// The position of the running test.
    at: AtomicU32,
    /// The running mutant as `site << 8 | arm`, or 0 for the original.
    mutant: AtomicU32,
    /// The runs that this child has started.
    runs: AtomicU64,
    /// The most steps that the original has taken in this batch.
    longest: AtomicU64,
    finished: AtomicBool,
    out_of_steps: AtomicBool,
    out_of_stack: AtomicBool,
    could_not_fork: AtomicBool,
    /// Whether a run has spoiled its process since the last test began.
    was_spoiled: AtomicBool,
    log_len: AtomicUsize,
}

/// For [`give_up`], which the step budget calls with no argument but the fault.
static PROGRESS: OnceLock<&'static Progress> = OnceLock::new();

/// What a child said as it ended.
pub(super) enum Farewell {
    Finished,
    GaveUp(Fault),
    /// The system refused it a process for a run.
    CouldNotFork,
    /// It crashed, or the user's code ended the process.
    Nothing,
}

impl Progress {
    pub(super) fn map() -> io::Result<&'static Progress> {
        let memory = sys::shared_memory(size_of::<Progress>() + LOG_CAPACITY)?;
        // A reference to the head gives no right to the log, so `log_start` takes this one up.
        memory.expose_provenance();
        // SAFETY: the mapping is aligned, zeroed and never unmapped, and every field is an atomic.
        Ok(PROGRESS.get_or_init(|| unsafe { &*memory.cast::<Progress>() }))
    }

    /// Gets ready for a child that starts at this position.
    pub(super) fn reset(&self, at: u32) {
        self.set_at(at);
        self.mutant.store(0, Relaxed);
        self.runs.store(0, Relaxed);
    }

    pub(super) fn at(&self) -> u32 {
        self.at.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_at(&self, at: u32) {
        self.at.store(at, Relaxed);
    }

    /// Says that a mutant, or else the original, is about to run.
    #[inline]
    pub(super) fn start_run(&self, mutant: Option<Switch>) {
        let packed = match mutant {
            Some(Switch { site, arm }) => site << 8 | u32::from(arm),
            None => 0,
        };
        self.mutant.store(packed, Relaxed);
        // There is one writer, so this needs no locked instruction.
        self.runs.store(self.runs() + 1, Relaxed);
    }

    pub(super) fn mutant(&self) -> Option<Switch> {
        let packed = self.mutant.load(Relaxed);
        (packed != 0).then_some(Switch {
            site: packed >> 8,
            arm: packed as u8,
        })
    }

    #[inline]
    pub(super) fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }

    #[inline]
    pub(super) fn longest(&self) -> u64 {
        self.longest.load(Relaxed)
    }

    #[inline]
    pub(super) fn set_longest(&self, steps: u64) {
        self.longest.store(steps, Relaxed);
    }

    /// Says that the child ends of its own accord.
    pub(super) fn finish(&self) {
        self.finished.store(true, Relaxed);
    }

    /// Ends a child that has not got a process for a run, which is no fault of that run.
    pub(super) fn fail_to_fork(&self) -> ! {
        self.could_not_fork.store(true, Relaxed);
        sys::exit_now()
    }

    pub(super) fn note_spoiled(&self) {
        self.was_spoiled.store(true, Relaxed);
    }

    /// Whether a run has spoiled its process since the last call, in this child or an earlier one.
    #[inline]
    pub(super) fn take_spoiled(&self) -> bool {
        self.was_spoiled.load(Relaxed) && self.was_spoiled.swap(false, Relaxed)
    }

    pub(super) fn take_farewell(&self) -> Farewell {
        if self.finished.swap(false, Relaxed) {
            Farewell::Finished
        } else if self.out_of_steps.swap(false, Relaxed) {
            Farewell::GaveUp(Fault::Steps)
        } else if self.out_of_stack.swap(false, Relaxed) {
            Farewell::GaveUp(Fault::Stack)
        } else if self.could_not_fork.swap(false, Relaxed) {
            Farewell::CouldNotFork
        } else {
            Farewell::Nothing
        }
    }

    /// Adds an event. The length is stored last, so a death leaves no half of one.
    pub(super) fn log(&self, event: Event) {
        let bytes = event.to_bytes();
        let start = self.log_len.load(Relaxed);
        let end = start + bytes.len();
        assert!(end <= LOG_CAPACITY, "one result is too large");

        // SAFETY: the range is inside the mapping, and the supervisor reads it only between
        // children.
        unsafe {
            self.log_start()
                .add(start)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        self.log_len.store(end, Relaxed);
    }

    /// Whether the child should stop between tests, so that the log can be emptied.
    #[inline]
    pub(super) fn is_log_crowded(&self) -> bool {
        self.log_len.load(Relaxed) > LOG_CAPACITY / 2
    }

    /// Empties the log into `events`.
    ///
    /// # Safety
    ///
    /// No child may be running.
    pub(super) unsafe fn take_events(&self, events: &mut Vec<Event>) {
        // A mutant may have written anything over the length.
        let len = self.log_len.swap(0, Relaxed).min(LOG_CAPACITY);
        // SAFETY: the range is inside the mapping, and nothing writes to it.
        let mut log = Reader(unsafe { std::slice::from_raw_parts(self.log_start(), len) });
        while let Some(event) = Event::get(&mut log) {
            events.push(event);
        }
    }

    fn log_start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut((&raw const *self).addr() + size_of::<Progress>())
    }
}

/// Ends a child that has run out of steps or of stack. That is quicker than unwinding a deep stack,
/// and the user's code cannot catch it.
pub(super) fn give_up(fault: Fault) {
    if let Some(progress) = PROGRESS.get() {
        if fault == Fault::Steps && threads::were_started() && grant_more_steps(progress) {
            return;
        }

        let flag = match fault {
            Fault::Stack => &progress.out_of_stack,
            _ => &progress.out_of_steps,
        };
        flag.store(true, Relaxed);
    }
    sys::exit_now()
}

/// A loop that waits for another thread takes more steps the busier the machine is. So the other
/// threads get some time, and then the run gets as many steps again. False once it has had those.
///
/// A process makes only one run that starts threads, so the counts never start anew.
fn grant_more_steps(progress: &Progress) -> bool {
    static NAPS: AtomicU32 = AtomicU32::new(0);
    static IS_RENEWED: AtomicBool = AtomicBool::new(false);

    let most_naps = match progress.mutant() {
        Some(_) => MUTANT_NAPS,
        None => ORIGINAL_NAPS,
    };
    let is_alone = threads::others().is_some_and(|others| others.is_empty());
    if !is_alone && NAPS.fetch_add(1, Relaxed) < most_naps {
        std::thread::sleep(NAP);
        steps::extend(STEPS_AFTER_NAP);
        return true;
    }

    steps::extend(steps::taken());
    !IS_RENEWED.swap(true, Relaxed)
}
