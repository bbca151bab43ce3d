//! Runs drawn tests in workers, and shrinks them there.

use crate::Context;
use crate::program::Program;
use crate::shrinking::{self, Batch, Effort};
use repok_api::functions::is_offered;
use repok_generator::fuzz::Inputs;
use repok_generator::subject::Routine;
use repok_harness::{Job, Pool};
use repok_model::observed::tag;
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::values::{Tapes, Test};
use repok_model::{Result, pack};

/// In bytes. A longer result is of no use to a reader.
const LONGEST_RESULT: usize = 1000;

const EFFORT: Effort = Effort {
    batch_size: 64,
    most_batches: 200,
    most_steps: usize::MAX,
};

pub(super) struct Runner<'a> {
    pub(super) context: &'a Context,
    pub(super) program: &'a Program<'a>,
    pub(super) inputs: &'a Inputs,
}

/// What the unmutated code does on a test.
#[derive(Clone, PartialEq)]
pub(super) enum Outcome {
    /// This is observed.
    Gives(Vec<u8>),
    Fails(Fault),
    /// A call that was to make an argument has failed.
    FailsInMaking(Fault),
    /// Such a call has given `None` or an error, so this is no test.
    Unmade,
}

impl Outcome {
    /// Whether a test can be written that asserts it.
    pub(super) fn is_worth_asserting(&self) -> bool {
        matches!(self, Outcome::Gives(seen) if (1..=LONGEST_RESULT).contains(&seen.len()))
    }
}

impl Runner<'_> {
    pub(super) fn routine(&self, test: &Test) -> &Routine {
        &self.program.plan.subject.routines[test.routine]
    }

    /// Whether the crate's users can call a test's function.
    pub(super) fn is_public(&self, test: &Test) -> bool {
        is_offered(&self.program.plan.krate, self.routine(test).function)
    }

    /// Starts workers that know these tests by their positions.
    pub(super) fn load(&self, tests: &[Test]) -> Result<Pool> {
        let mut tapes = Tapes::default();
        for test in tests {
            tapes.push(&pack(test.routine, &test.tapes));
        }

        // The routine that takes packed tests comes after the subject's own.
        let routine = self.program.plan.subject.routines.len();
        Pool::start(
            &self.program.executable,
            routine,
            &[&tapes],
            &self.context.control,
        )
    }

    /// Runs tests in new workers.
    pub(super) fn outcomes(&self, tests: &[Test]) -> Result<Vec<Outcome>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        self.outcomes_in(&mut self.load(tests)?, tests)
    }

    /// Runs tests in workers that hold them.
    pub(super) fn outcomes_in(&self, pool: &mut Pool, tests: &[Test]) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        pool.label(Task::Observe, &(0..tests.len() as u64), |_, answer| {
            outcomes.push(match answer {
                Ok(seen) => Outcome::Gives(seen),
                Err(fault) if is_refusal(&fault) => Outcome::Unmade,
                Err(fault) => Outcome::Fails(fault),
            });
        })?;

        let failed = positions(&outcomes, |outcome| match outcome {
            Outcome::Gives(seen) => *seen == [tag::PANICKED],
            other => *other != Outcome::Unmade,
        });
        if failed.is_empty() {
            return Ok(outcomes);
        }

        // A run does not say in which call it failed, so the arguments alone are made once more.
        // That takes new workers, since these will not run a test again that has hung.
        let again: Vec<Test> = failed
            .iter()
            .map(|&at| tests[at as usize].clone())
            .collect();
        let numbers = 0..again.len() as u64;
        self.load(&again)?
            .label(Task::Accept, &numbers, |number, answer| {
                let outcome = &mut outcomes[failed[number as usize] as usize];
                match answer {
                    Ok(_) => {}
                    Err(fault) if is_refusal(&fault) => *outcome = Outcome::Unmade,
                    Err(fault) => *outcome = Outcome::FailsInMaking(fault),
                }
            })?;
        Ok(outcomes)
    }

    /// For each test, those of the mutants that it kills, in order.
    pub(super) fn kills(&self, tests: &[Test], mutants: &[Switch]) -> Result<Vec<Vec<Switch>>> {
        let mut rows = vec![Vec::new(); tests.len()];
        if tests.is_empty() {
            return Ok(rows);
        }

        let mut pool = self.load(tests)?;
        let sound = worth_asserting(&self.outcomes_in(&mut pool, tests)?);
        let job = Job {
            tests: &sound,
            count: sound.len() as u64,
            mutants,
            exhaustive: true,
        };
        let deliver = |test: u64, kills: &[(Switch, _)]| {
            rows[test as usize] = kills.iter().map(|&(mutant, _)| mutant).collect();
        };
        pool.matrix(&job, true, deliver, |_| {})?;
        Ok(rows)
    }

    /// The simplest test that `run` accepts, among those that can be reached from this one. Only
    /// those that `may_try` allows are run.
    pub(super) fn shrink(
        &self,
        test: &Test,
        may_try: impl Fn(&Test) -> bool,
        run: impl FnMut(&[Test]) -> Result<Batch>,
    ) -> Result<Test> {
        let spaces = self.inputs.spaces(test.routine);
        let simpler = |test: &Test| {
            let smaller = shrinking::simpler(&spaces, &test.tapes).into_iter();
            let smaller = smaller.map(|tapes| Test {
                routine: test.routine,
                tapes,
            });
            self.plainer_call(test)
                .into_iter()
                .chain(smaller)
                .filter(&may_try)
                .collect()
        };
        shrinking::shrink(test.clone(), &EFFORT, simpler, run)
    }

    /// Of the routines that call one function, such as with each format string, the first is the
    /// plainest.
    fn plainer_call(&self, test: &Test) -> Option<Test> {
        let function = self.routine(test).function;
        let mut earlier = self.program.plan.subject.routines[..test.routine].iter();
        Some(Test {
            routine: earlier.position(|routine| routine.function == function)?,
            tapes: test.tapes.clone(),
        })
    }
}

/// The positions of the tests that can be written.
pub(super) fn worth_asserting(outcomes: &[Outcome]) -> Vec<u64> {
    positions(outcomes, Outcome::is_worth_asserting)
}

fn positions(outcomes: &[Outcome], is_wanted: impl Fn(&Outcome) -> bool) -> Vec<u64> {
    let wanted = (0..)
        .zip(outcomes)
        .filter(|(_, outcome)| is_wanted(outcome));
    wanted.map(|(position, _)| position).collect()
}

/// The glue gives up on a value by unwinding without a panic, so that has no place.
fn is_refusal(fault: &Fault) -> bool {
    matches!(fault, Fault::Panic { file, .. } if file.is_empty())
}
