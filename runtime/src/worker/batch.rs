//! What the forked child does with each test of a batch.

use super::supervisor::Progress;
use super::{Routine, Values};
use crate::probe;
use crate::protocol::{Batch, Event, Fault, Switch, Task};
use crate::switch::{self, ALL, Arms, Mode};
use crate::trial::{Outcome, Trial};
use crate::wire::{Bytes, Wire};
use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

/// The steps after which the original counts as hanging.
const ORIGINAL_STEPS: u64 = 30_000_000;
/// Once `HANGS` tests of a batch have used all of those, the others get this many times the longest run, and
/// `HUNG_STEPS`. Otherwise a routine that hangs on most of its tests would take hours.
const HUNG_FACTOR: u64 = 1000;
const HUNG_STEPS: u64 = 1_000_000;
const HANGS: u32 = 8;
/// A mutant gets this many times the original's steps on the same test, and `SPARE_STEPS`.
const MUTANT_FACTOR: u64 = 20;
const SPARE_STEPS: u64 = 100_000;
/// The original is run this many more times before a different result counts as a kill.
const STABILITY_RUNS: u32 = 3;

/// Where a new child takes up the batch.
#[derive(Default)]
pub(super) struct Resume {
    pub(super) at: u32,
    /// Each with the position of its test.
    pub(super) killed: Vec<(u32, Switch)>,
    /// A mutant to run before any other.
    pub(super) first: Option<Switch>,
    /// The tests on which the original ran out of steps.
    pub(super) hangs: u32,
    /// The tests that it is known to hang on, from this batch and earlier ones.
    pub(super) hung: HashMap<u64, Fault>,
}

pub(super) fn run(
    routine: Routine,
    values: &[Values],
    batch: &Batch,
    resume: &Resume,
    progress: &Progress,
) {
    let mut runner = Runner {
        routine,
        progress,
        trial: Trial::new(),
        at: 0,
        hung: resume.hangs >= HANGS,
        opaque: 0,
    };
    let mut judge = Judge::new(&batch.task, resume);
    let mut trace = Vec::new();
    for (at, &test) in batch.tests.iter().enumerate().skip(resume.at as usize) {
        runner.at = at as u32;
        progress.at.store(runner.at, Relaxed);
        if progress.is_log_crowded() {
            return;
        }
        if let Some(fault) = resume.hung.get(&test) {
            progress.log(Event::Failure {
                at: runner.at,
                fault: fault.clone(),
            });
            continue;
        }
        select(values, test, &mut runner.trial.inputs);
        match batch.task {
            Task::Admit => runner.label(routine.precondition),
            Task::Accept => runner.label(routine.accepts),
            Task::Classify => runner.label(routine.class),
            Task::Observe => runner.label(routine.run),
            Task::Trace => {
                probe::record_sets();
                runner.original(routine.run, Mode::Traced);
                probe::take(&mut trace);
                trace.sort_unstable();
                trace.dedup();
                progress.log(Event::Label {
                    at: runner.at,
                    label: Bytes(trace.to_bytes()),
                });
            }
            Task::Path => {
                let has_ended = runner.original(routine.accepts, Mode::Traced).is_some();
                probe::take(&mut trace);
                if has_ended {
                    progress.log(
                        match runner.trial.sink.bytes == [crate::observe::tag::TRUE] {
                            true => Event::Label {
                                at: runner.at,
                                label: Bytes(trace.to_bytes()),
                            },
                            false => Event::Failure {
                                at: runner.at,
                                fault: Fault::Checker { checker: 0 },
                            },
                        },
                    );
                }
            }
            Task::Judge {
                compare_results, ..
            } => judge.test(&mut runner, compare_results),
        }
    }
    progress.at.store(batch.tests.len() as u32, Relaxed);
}

fn select<'a>(values: &'a [Values], mut test: u64, inputs: &mut Vec<&'a [u8]>) {
    inputs.resize(values.len(), &[]);
    for (input, values) in inputs.iter_mut().zip(values).rev() {
        let count = values.ends.len() as u64;
        *input = values.get((test % count) as usize);
        test /= count;
    }
}

struct Runner<'a> {
    routine: Routine,
    progress: &'a Progress,
    trial: Trial<'a>,
    at: u32,
    hung: bool,
    /// How many of the sink's opaque types have been reported.
    opaque: usize,
}

impl Runner<'_> {
    fn label(&mut self, code: fn(&mut Trial)) {
        if self.original(code, Mode::Original).is_some() {
            self.progress.log(Event::Label {
                at: self.at,
                label: Bytes(self.trial.sink.bytes.clone()),
            });
        }
    }

    /// Runs unmutated code, and returns its steps unless it failed.
    fn original(&mut self, code: fn(&mut Trial), mode: Mode) -> Option<u64> {
        let longest = self.progress.longest.load(Relaxed);
        let budget = if self.hung {
            longest * HUNG_FACTOR + HUNG_STEPS
        } else {
            ORIGINAL_STEPS
        };
        self.progress.starting(None);
        self.trial.sink.kept = None;
        let Outcome { fault, steps } = self.trial.run(code, mode, budget, self.routine.may_panic);
        self.progress.longest.store(longest.max(steps), Relaxed);
        for ty in &self.trial.sink.opaque[self.opaque..] {
            self.progress.log(Event::Opaque { ty: ty.to_string() });
        }
        self.opaque = self.trial.sink.opaque.len();
        let Some(fault) = fault else {
            return Some(steps);
        };
        self.progress.log(Event::Failure { at: self.at, fault });
        None
    }

    fn again(&mut self, mutant: Option<Switch>, steps: u64) -> Option<Fault> {
        self.progress.starting(mutant);
        let (mode, budget) = (
            mutant.map_or(Mode::Original, Mode::Mutant),
            steps * MUTANT_FACTOR + SPARE_STEPS,
        );
        self.trial
            .run(self.routine.run, mode, budget, self.routine.may_panic)
            .fault
    }
}

#[derive(Default)]
struct Judge {
    /// By site, the arms that no test has killed yet. Bit 0 is set until the site is reached.
    live: Vec<Arms>,
    first: Option<Switch>,
    /// In a matrix, kills retire no mutant. These are those of the test that is being taken up again.
    is_matrix: bool,
    known: Vec<Switch>,
    reached: Vec<(u32, Arms)>,
    expected: Vec<u8>,
}

impl Judge {
    fn new(task: &Task, resume: &Resume) -> Judge {
        let mut judge = Judge {
            first: resume.first,
            ..Judge::default()
        };
        if let Task::Judge {
            mutants, is_matrix, ..
        } = task
        {
            judge.is_matrix = *is_matrix;
            for mutant in mutants {
                judge
                    .live
                    .resize(judge.live.len().max(mutant.site as usize + 1), 0);
                judge.live[mutant.site as usize] |= 1 << mutant.arm | 1;
                switch::watch(mutant.site, true);
            }
        }
        resume
            .killed
            .iter()
            .for_each(|&(_, mutant)| judge.retire(mutant));
        judge.known.extend(
            resume
                .killed
                .iter()
                .filter(|kill| kill.0 == resume.at)
                .map(|kill| kill.1),
        );
        judge
    }

    fn retire(&mut self, mutant: Switch) {
        if self.is_matrix {
            return;
        }
        let live = &mut self.live[mutant.site as usize];
        *live &= !(1 << mutant.arm);
        switch::watch(mutant.site, *live > 1);
    }

    fn test(&mut self, runner: &mut Runner, compare_results: bool) {
        let steps = runner.original(runner.routine.run, Mode::Watched);
        switch::take_reached(&mut self.reached);
        let Some(steps) = steps else { return };
        // A site that the panic cut short has not said what its mutants would change.
        let panicked = runner.trial.panicked();
        std::mem::swap(&mut self.expected, &mut runner.trial.sink.bytes);
        let (first, known) = (self.first.take(), std::mem::take(&mut self.known));
        if let Some(mutant) = first {
            self.attempt(runner, mutant, steps, panicked, compare_results);
        }
        for index in 0..self.reached.len() {
            let (site, infected) = self.reached[index];
            if self.live[site as usize] & 1 != 0 {
                self.live[site as usize] &= !1;
                runner.progress.log(Event::Reached { site });
            }
            let mut arms = self.live[site as usize] & if panicked { ALL } else { infected };
            first
                .iter()
                .chain(&known)
                .filter(|done| done.site == site)
                .for_each(|done| arms &= !(1 << done.arm));
            while arms != 0 {
                self.attempt(
                    runner,
                    Switch {
                        site,
                        arm: arms.trailing_zeros() as u8,
                    },
                    steps,
                    panicked,
                    compare_results,
                );
                arms &= arms - 1;
            }
        }
    }

    fn attempt(
        &mut self,
        runner: &mut Runner,
        mutant: Switch,
        steps: u64,
        panicked: bool,
        compare_results: bool,
    ) {
        let fault = match runner.again(Some(mutant), steps) {
            Some(fault) => fault,
            None if runner.trial.panicked() && !panicked => crate::panics::take_last(),
            None if !compare_results || runner.trial.sink.bytes == self.expected => return,
            None => Fault::Differs,
        };
        let stable =
            |_| runner.again(None, steps).is_none() && runner.trial.sink.bytes == self.expected;
        if fault == Fault::Differs && !(0..STABILITY_RUNS).all(stable) {
            runner.progress.log(Event::Unstable { at: runner.at });
        }
        runner.progress.log(Event::Kill {
            at: runner.at,
            mutant,
            fault,
        });
        self.retire(mutant);
    }
}
