//! Makes the single runs of a batch: it gives each its budget, and keeps the supervisor informed.
//!
//! Each run must end as it would in a new process. What that takes depends on the run before it:
//!
//! | That run | Then |
//! |---|---|
//! | Changed no static | Nothing is done |
//! | Changed some | They are put back: see [`crate::statics`] |
//! | *Spoiled* the process, as by starting a thread | The child ends, and the next one repeats the test with each run [`apart`] |
//!
//! Runs are made apart until a test comes whose runs spoil nothing.

use super::apart::{self, Aftermath};
use super::glue::Routine;
use super::progress::{Progress, Restart};
use crate::protocol::{Event, Fault, Switch};
use crate::switch::{Extent, Mode};
use crate::trial::{Code, OnPanic, RunEnd, Trial};
use crate::wire::Bytes;
use crate::{allocator, statics, sys, threads};

/// The steps after which the original counts as hanging.
const ORIGINAL_STEPS: u64 = 30_000_000;
/// The same for a drawn test. It is a dozen times the square of the longest text.
const DRAWN_STEPS: u64 = 2_000_000;

/// Once this many tests of a batch have used all of those, the others get a smaller budget.
/// Otherwise a routine that hangs on most of its tests would take hours.
const MANY_HANGS: u32 = 8;
/// That budget is this many times the steps of the longest run, plus `HUNG_SPARE_STEPS`.
const HUNG_FACTOR: u64 = 1000;
const HUNG_SPARE_STEPS: u64 = 1_000_000;

/// A mutant gets this many times the original's steps on the same test, plus `MUTANT_SPARE_STEPS`.
const MUTANT_FACTOR: u64 = 20;
const MUTANT_SPARE_STEPS: u64 = 100_000;

/// Putting statics back leaks what they owned, which may be scarcer than memory. So a child makes
/// way for another after doing it this often, or once it has leaked this many bytes.
const MOST_RESTORES: u64 = 512;
const MOST_LEAKED: isize = 32 << 20;

pub(super) struct Runner<'a> {
    pub(super) trial: Trial<'a>,
    pub(super) routine: Routine,
    /// The position of the current test.
    pub(super) at: u32,
    /// Whether the last run changed any static.
    pub(super) changed_statics: bool,
    /// Whether each run of the current test gets a process of its own.
    is_apart: bool,
    /// The bytes that this child held at its start.
    held_at_start: isize,
    progress: &'a Progress,
    on_panic: OnPanic,
    has_many_hangs: bool,
    /// How many of the sink's opaque types have been logged.
    opaque_logged: usize,
}

impl<'a> Runner<'a> {
    pub(super) fn new(routine: Routine, progress: &'a Progress, restart: &Restart) -> Self {
        statics::note_open_files();
        Runner {
            trial: Trial::new(),
            routine,
            at: 0,
            changed_statics: false,
            is_apart: false,
            held_at_start: allocator::held(),
            progress,
            on_panic: if routine.may_panic {
                OnPanic::Result
            } else {
                OnPanic::Fault
            },
            has_many_hangs: restart.hangs >= MANY_HANGS,
            opaque_logged: 0,
        }
    }

    #[inline]
    pub(super) fn move_to(&mut self, at: u32) {
        self.at = at;
        self.is_apart = self.progress.take_spoiled();
        self.trial.extent = Extent::Routine;
    }

    #[inline]
    pub(super) fn has_leaked_much(&self) -> bool {
        let restores = statics::restores();
        restores > MOST_RESTORES
            || (restores > 0 || self.routine.is_scheduled)
                && allocator::held() - self.held_at_start > MOST_LEAKED
    }

    /// Runs unmutated code on the current test, and returns its steps. If it fails, that is logged.
    pub(super) fn run_original(&mut self, code: Code, mode: Mode) -> Option<u64> {
        let longest = self.progress.longest();
        let budget = if self.routine.is_drawn {
            DRAWN_STEPS
        } else if self.has_many_hangs {
            longest * HUNG_FACTOR + HUNG_SPARE_STEPS
        } else {
            ORIGINAL_STEPS
        };

        self.progress.start_run(None);
        if self.trial.sink.kept.is_some() {
            self.discard_kept_result();
        }
        let RunEnd { fault, steps } = self.run(code, mode, budget);
        self.progress.set_longest(longest.max(steps));

        log_opaque(&self.trial, self.opaque_logged, self.progress);
        self.opaque_logged = self.trial.sink.opaque.len();

        if let Some(fault) = fault {
            self.log_failure(fault);
            return None;
        }
        Some(steps)
    }

    /// Runs the routine on the current test once more, as a mutant or else as the original.
    #[inline]
    pub(super) fn run_again(
        &mut self,
        mutant: Option<Switch>,
        original_steps: u64,
    ) -> Option<Fault> {
        let mode = mutant.map_or(Mode::Original, Mode::Mutant);
        let budget = original_steps * MUTANT_FACTOR + MUTANT_SPARE_STEPS;

        self.progress.start_run(mutant);
        self.run(self.routine.run, mode, budget).fault
    }

    #[inline]
    fn run(&mut self, code: Code, mode: Mode, budget: u64) -> RunEnd {
        if self.is_apart {
            return self.run_apart(code, mode, budget);
        }

        let outcome = self.trial.run(code, mode, budget, self.on_panic);
        mode.end_run();
        self.clean_up();
        outcome
    }

    /// Undoes what the user's code has done to this process, or else ends it. Nothing of that run
    /// has been logged, so the next child can repeat it.
    #[inline]
    fn clean_up(&mut self) {
        let aftermath = Aftermath::of_last_run();
        if aftermath.is_spoiled {
            self.progress.note_spoiled();
            self.progress.finish();
            sys::exit_now();
        }

        self.changed_statics = aftermath.changed_statics;
        if aftermath.changed_statics {
            // SAFETY: the process is not spoiled, and the user's code has returned.
            unsafe { statics::restore() };
        }
    }

    #[cold]
    fn run_apart(&mut self, code: Code, mode: Mode, budget: u64) -> RunEnd {
        let ran = apart::run(&mut self.trial, |trial| {
            let outcome = trial.run(code, mode, budget, self.on_panic);
            if mode == Mode::Watched {
                threads::let_settle();
            }
            if !matches!(mode, Mode::Mutant(_)) {
                log_opaque(trial, self.opaque_logged, self.progress);
            }
            outcome
        });
        let Ok((outcome, aftermath)) = ran else {
            self.progress.fail_to_fork();
        };

        self.changed_statics = aftermath.changed_statics;
        if aftermath.is_spoiled {
            self.progress.note_spoiled();
        }
        outcome
    }

    /// A result's `Drop` may count on the statics as its own run left them.
    #[cold]
    fn discard_kept_result(&mut self) {
        let kept = self.trial.sink.kept.take();
        if statics::restores() > 0 {
            std::mem::forget(kept);
        } else {
            drop(kept);
            self.clean_up();
        }
    }

    pub(super) fn log(&self, event: Event) {
        self.progress.log(event);
    }

    pub(super) fn log_label(&self, label: Vec<u8>) {
        self.log(Event::Label {
            at: self.at,
            label: Bytes(label),
        });
    }

    pub(super) fn log_failure(&self, fault: Fault) {
        self.log(Event::Failure { at: self.at, fault });
    }
}

/// Logs the types that could not be observed, but for the first `logged`.
#[inline]
fn log_opaque(trial: &Trial, logged: usize, progress: &Progress) {
    for ty in &trial.sink.opaque[logged..] {
        progress.log(Event::Opaque { ty: ty.to_string() });
    }
}
