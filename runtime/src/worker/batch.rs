//! What the forked child does with each test of a batch.

#![forbid(unsafe_code)]

use super::glue::Routine;
use super::judge::Judge;
use super::parameters::Parameters;
use super::progress::{Progress, Restart};
use super::runner::Runner;
use crate::observe::tag;
use crate::probe;
use crate::protocol::{Batch, Fault, Task};
use crate::switch::Mode;
use crate::trial::Code;
use crate::wire::Wire;

/// Runs the tests from `restart` on, until the batch ends or this child should make way for another.
pub(super) fn run(
    mut routine: Routine,
    parameters: &Parameters,
    batch: &Batch,
    restart: &Restart,
    progress: &Progress,
) {
    routine.may_panic &= batch.task != Task::ObserveStrictly;
    routine.is_drawn &= batch.task != Task::ObservePatiently;
    let mut runner = Runner::new(routine, progress, restart);
    let mut judge = Judge::new(&batch.task, restart);
    let mut trace = Vec::new();

    for (at, &test) in batch.tests.iter().enumerate().skip(restart.at as usize) {
        progress.set_at(at as u32);
        if progress.is_log_crowded() || runner.has_leaked_much() {
            return;
        }

        runner.move_to(at as u32);
        if let Some(fault) = restart.hung_tests.get(&test) {
            runner.log_failure(fault.clone());
            continue;
        }

        // A lock that the scheduler cannot see stops every thread at once. It would do so in most other
        // scenarios too, and each would take the whole time limit.
        if routine.is_scheduled && restart.hung_tests.values().any(|it| *it == Fault::Wall) {
            runner.log_failure(Fault::Wall);
            continue;
        }

        parameters.select(test, &mut runner.trial.inputs);
        match batch.task {
            Task::Admit => label_by_result(&mut runner, routine.precondition),
            Task::Accept => label_by_result(&mut runner, routine.accepts),
            Task::Classify => label_by_result(&mut runner, routine.class),
            Task::Observe | Task::ObserveStrictly | Task::ObservePatiently => {
                label_by_result(&mut runner, routine.run)
            }
            Task::Trace => label_by_outcomes(&mut runner, routine.run, &mut trace),
            Task::Path => label_by_path(&mut runner, routine.accepts, &mut trace),
            Task::Judge { .. } => judge.test(&mut runner),
        }
    }
    progress.set_at(batch.tests.len() as u32);
}

/// Labels the test with what the code writes to its sink, unless it fails.
fn label_by_result(runner: &mut Runner, code: Code) {
    if runner.run_original(code, Mode::Original).is_some() {
        runner.log_label(runner.trial.sink.bytes.clone());
    }
}

/// Labels the test with the set of outcomes that the code takes, even if it fails.
fn label_by_outcomes(runner: &mut Runner, code: Code, outcomes: &mut Vec<u32>) {
    probe::record_sets();
    runner.run_original(code, Mode::Traced);
    probe::take_set(outcomes);
    runner.log_label(outcomes.to_bytes());
}

/// Labels the test with the trace of `accepts`, if that holds of it.
fn label_by_path(runner: &mut Runner, accepts: Code, trace: &mut Vec<u32>) {
    let has_ended = runner.run_original(accepts, Mode::Traced).is_some();
    probe::take(trace);
    if !has_ended {
        return;
    }

    if runner.trial.sink.bytes == [tag::TRUE] {
        runner.log_label(trace.to_bytes());
    } else {
        runner.log_failure(Fault::Checker { checker: 0 });
    }
}
