//! Keeps a search from the functions that make forbidden calls, and huge numbers from those that take
//! them for sizes.

use super::{Batch, Search};
use crate::drawing::blame;
use crate::drawing::runner::Runner;
use crate::drawing::workers::Outcome;
use repok_api::io;
use repok_generator::fuzz::{Fuzzer, HUGE, Measure};
use repok_model::Result;
use repok_model::protocol::Switch;
use repok_model::values::Test;
use repok_source::FunctionId;
use std::collections::BTreeSet;

/// In one round, the calls that make arguments are tried one by one for this many costly tests.
const MOST_INQUIRIES: usize = 4;

impl Search {
    /// Bars each function that has made a forbidden call.
    pub(super) fn bar_forbidden(&mut self, runner: &Runner, batch: &Batch) -> Result<()> {
        for (test, outcome) in batch.tests.iter().zip(&batch.outcomes) {
            if outcome.is_forbidden() && !is_barred(runner, &self.barred, test) {
                for routine in blame::culprits(&batch.ran_on, test, outcome, Outcome::is_forbidden)?
                {
                    self.bar(
                        runner,
                        runner.program.plan.subject.routines[routine].function,
                    );
                }
            }
        }
        Ok(())
    }

    pub(super) fn bar(&mut self, runner: &Runner, function: FunctionId) {
        self.barred.insert(function);

        let routines = &runner.program.plan.subject.routines;
        for (routine, tried) in routines.iter().zip(&mut self.tried) {
            if routine.function == function {
                tried.refuse(io::REASON);
            }
        }
    }

    /// Drops what was found through a function before it was barred.
    pub(super) fn forget_barred(&mut self, runner: &Runner, mutants: &[Switch]) -> Result<()> {
        if self.barred.is_empty() {
            return Ok(());
        }

        let is_allowed = |test: &Test| !is_barred(runner, &self.barred, test);
        self.corpus.retain(is_allowed);
        self.killers.retain(is_allowed);
        self.faults.retain(is_allowed);
        self.differences.retain(is_allowed);

        let killed = runner.kills(&self.killers, mutants)?.concat();
        self.live = mutants
            .iter()
            .copied()
            .filter(|mutant| !killed.contains(mutant))
            .collect();
        Ok(())
    }
}

/// Whether a test has hung or crashed on a huge number, which is no fault of its function.
pub(super) fn asks_too_much(outcome: &Outcome, measure: &Measure) -> bool {
    outcome.is_costly() && measure.largest >= HUGE
}

/// Keeps huge numbers from the functions that have taken one for a size.
pub(super) fn spare_costly(runner: &Runner, fuzzer: &mut Fuzzer, batch: &Batch) -> Result<()> {
    let mut inquiries = 0;
    for ((test, outcome), measure) in batch.tests.iter().zip(&batch.outcomes).zip(batch.measures) {
        if !asks_too_much(outcome, measure) {
            continue;
        }

        // To blame a call that makes an argument takes more costly runs.
        if matches!(outcome, Outcome::FailsInMaking(_)) {
            inquiries += 1;
            if inquiries > MOST_INQUIRIES {
                continue;
            }
        }
        for routine in blame::culprits(&batch.ran_on, test, outcome, Outcome::is_costly)? {
            fuzzer.spare(runner.program.plan.subject.routines[routine].function);
        }
    }
    Ok(())
}

pub(super) fn is_barred(runner: &Runner, barred: &BTreeSet<FunctionId>, test: &Test) -> bool {
    !barred.is_empty() && blame::calls_any(runner, test, |function| barred.contains(function))
}
