//! Makes the single runs of a batch: it gives each its budget, and keeps the supervisor informed.

#![forbid(unsafe_code)]

use super::glue::Routine;
use super::progress::{Progress, Restart};
use crate::protocol::{Event, Fault, Switch};
use crate::switch::Mode;
use crate::trial::{Code, OnPanic, Outcome, Trial};
use crate::wire::Bytes;

/// The steps after which the original counts as hanging.
const ORIGINAL_STEPS: u64 = 30_000_000;

/// Once this many tests of a batch have used all of those, the others get a smaller budget.
/// Otherwise a routine that hangs on most of its tests would take hours.
const MANY_HANGS: u32 = 8;
/// That budget is this many times the steps of the longest run, plus `HUNG_SPARE_STEPS`.
const HUNG_FACTOR: u64 = 1000;
const HUNG_SPARE_STEPS: u64 = 1_000_000;

/// A mutant gets this many times the original's steps on the same test, plus `MUTANT_SPARE_STEPS`.
const MUTANT_FACTOR: u64 = 20;
const MUTANT_SPARE_STEPS: u64 = 100_000;

pub(super) struct Runner<'a> {
    pub(super) trial: Trial<'a>,
    pub(super) routine: Routine,
    /// The position of the current test.
    pub(super) at: u32,
    progress: &'a Progress,
    on_panic: OnPanic,
    has_many_hangs: bool,
    /// How many of the sink's opaque types have been logged.
    opaque_logged: usize,
}

impl<'a> Runner<'a> {
    pub(super) fn new(routine: Routine, progress: &'a Progress, restart: &Restart) -> Self {
        Runner {
            trial: Trial::new(),
            routine,
            at: 0,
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
        self.progress.set_at(at);
    }

    /// Runs unmutated code on the current test, and returns its steps. If it fails, that is logged.
    pub(super) fn run_original(&mut self, code: Code, mode: Mode) -> Option<u64> {
        let longest = self.progress.longest();
        let budget = if self.has_many_hangs {
            longest * HUNG_FACTOR + HUNG_SPARE_STEPS
        } else {
            ORIGINAL_STEPS
        };

        self.progress.start_run(None);
        self.trial.sink.kept = None;
        let Outcome { fault, steps } = self.trial.run(code, mode, budget, self.on_panic);
        self.progress.set_longest(longest.max(steps));

        for ty in &self.trial.sink.opaque[self.opaque_logged..] {
            self.log(Event::Opaque { ty: ty.to_string() });
        }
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
        self.trial
            .run(self.routine.run, mode, budget, self.on_panic)
            .fault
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
