//! Checks that a build with mutants or probes does what the user's code does.
//!
//! Every edit is meant to leave the unmutated code as it was, but is written without knowing types.
//! If one did not, a bug could be hidden or made up, and every verdict would be in doubt. So a
//! sample of the tests is also run on the *plain* build, which only counts steps.
//!
//! That build is not optimised, since it runs few tests. Where the two disagree, the test is run
//! again in fresh processes, and then on an optimised plain build. So neither a result that varies
//! by itself, nor the slower code and its larger stack frames, can stop a run.

use crate::Context;
use crate::loading::{Loaded, LoadedList};
use crate::program::Program;
use crate::stored::Tests;
use crate::{failures, replay};
use repok_generator::glue::Extra;
use repok_harness::{Control, Executable, Pool};
use repok_model::mutant::Oracle;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::suite::Sequence;
use repok_model::{Error, Result};
use repok_reducer::Shuffled;
use std::collections::BTreeSet;
use std::mem::discriminant;

/// This many tests are drawn from each suite.
const SAMPLE: u64 = 32;
/// The most tests that are looked into. If they all vary by themselves, the others will too.
const MOST_SUSPECTS: usize = 4;
/// How often a disagreement must repeat on each plain build. A result that falls like a coin passes
/// for steady once in 2^47 times.
const REPEATS: u32 = 12;

/// What one run of a test gave.
type RunResult = Result<Vec<Observed>, Fault>;

/// One routine's tests, and the edited build that they are run on.
pub struct Agreement<'a> {
    pub context: &'a Context,
    pub program: &'a Program<'a>,
    pub tests: &'a Tests<'a>,
    /// Under [`Oracle::Contract`], only how tests fail is compared.
    pub oracle: Oracle,
}

/// A test of the sample.
struct Sampled {
    test: u64,
    tapes: Vec<Vec<u8>>,
    /// What it gave on the edited build.
    edited: RunResult,
}

impl Agreement<'_> {
    /// Fails if a sample of these suites does not do the same on the plain build.
    pub fn check(&self, loaded: &mut Loaded, suites: &[&dyn Sequence]) -> Result<()> {
        let sample = self.sample(loaded, suites)?;
        if sample.is_empty() {
            return Ok(());
        }

        let quick = self.program.unoptimised_plain(self.context)?;
        let tapes: Vec<_> = sample.iter().map(|it| it.tapes.clone()).collect();
        let results = self.run_afresh(quick, &tapes)?;

        let compared = sample.iter().zip(&results);
        let suspects = compared.filter(|(sampled, plain)| !self.agree(&sampled.edited, plain));
        for (suspect, _) in suspects.take(MOST_SUSPECTS) {
            if self.steady_difference(suspect, quick)?.is_none() {
                continue;
            }
            let optimised = Program::plain(self.context, self.program.plan, Extra::Nothing)?;
            if let Some(plain) = self.steady_difference(suspect, &optimised.executable)? {
                return Err(self.error(suspect, &plain)?);
            }
        }
        Ok(())
    }

    /// Draws the tests, and runs them on the edited build.
    fn sample(&self, loaded: &mut Loaded, suites: &[&dyn Sequence]) -> Result<Vec<Sampled>> {
        let mut drawn = BTreeSet::new();
        for &suite in suites {
            let shuffled = Shuffled::new(suite, 0);
            drawn.extend((0..suite.size().min(SAMPLE)).map(|position| shuffled.test(position)));
        }
        let drawn = Vec::from_iter(drawn);
        let results = self.run(&mut loaded.pool, &drawn)?;

        let mut sample = Vec::new();
        let mut has_endless = false;
        for (test, edited) in drawn.into_iter().zip(results) {
            // A test that does not end takes seconds, so one stands for them all.
            if is_endless(&edited) && std::mem::replace(&mut has_endless, true) {
                continue;
            }

            let values = self.tests.set.values_of(test).into_iter();
            let tapes = values
                .zip(&loaded.values)
                .map(|(value, today)| today.get(value).to_vec())
                .collect();
            sample.push(Sampled {
                test,
                tapes,
                edited,
            });
        }
        Ok(sample)
    }

    /// What a test gives on a plain build, if each build keeps to its result and the two differ.
    fn steady_difference(
        &self,
        suspect: &Sampled,
        plain: &Executable,
    ) -> Result<Option<RunResult>> {
        let run = |executable| -> Result<RunResult> {
            let alone = std::slice::from_ref(&suspect.tapes);
            Ok(self.run_afresh(executable, alone)?.remove(0))
        };

        let first = run(plain)?;
        if self.agree(&first, &suspect.edited) {
            return Ok(None);
        }

        // The builds take turns, so that a result which follows the clock is seen to vary.
        let is_slow = is_endless(&first) || is_endless(&suspect.edited);
        for _ in 0..if is_slow { 1 } else { REPEATS } {
            let is_steady = self.agree(&run(&self.program.executable)?, &suspect.edited)
                && self.agree(&run(plain)?, &first);
            if !is_steady {
                return Ok(None);
            }
        }
        Ok(Some(first))
    }

    /// Runs tests, each given as its tapes, in a new process.
    fn run_afresh(
        &self,
        executable: &Executable,
        tests: &[Vec<Vec<u8>>],
    ) -> Result<Vec<RunResult>> {
        let control = Control {
            jobs: 1,
            ..self.context.control.clone()
        };
        let routine = self.program.find(&self.tests.set)?;
        let parameters = self.tests.set.parameters.len();

        let LoadedList { mut pool, numbers } =
            LoadedList::start(executable, routine, parameters, tests, &control)?;
        self.run(&mut pool, &numbers)
    }

    fn run(&self, pool: &mut Pool, tests: &dyn Sequence) -> Result<Vec<RunResult>> {
        let mut answers = Vec::new();
        pool.label(Task::Observe, tests, |_, answer| answers.push(answer))?;

        let decode = |answer: Result<Vec<u8>, Fault>| match answer {
            Ok(bytes) => Observed::decode(&bytes, &self.program.glue.records)
                .map(Ok)
                .ok_or_else(|| Error::bug("a worker's result cannot be read")),
            Err(fault) => Ok(Err(fault)),
        };
        answers.into_iter().map(decode).collect()
    }

    /// Which limit ends an endless run is a matter of speed. A panic's message may hold an address.
    fn agree(&self, one: &RunResult, other: &RunResult) -> bool {
        match (one, other) {
            (Ok(one), Ok(other)) => self.oracle == Oracle::Contract || one == other,
            _ if is_endless(one) && is_endless(other) => true,
            (Err(one), Err(other)) => discriminant(one) == discriminant(other),
            _ => false,
        }
    }

    fn error(&self, suspect: &Sampled, plain: &RunResult) -> Result<Error> {
        let plan = self.program.plan;
        let write = replay::writer(self.program, self.tests)?;
        let describe = |result: &RunResult| match result {
            Ok(gave) => format!("gives {}", write(gave)),
            Err(fault) => failures::describe(plan, fault),
        };

        let message = format!(
            "repok's edits change what `{}` does, so no verdict on it can be trusted\n  \
             on {}\n  as written, it {}\n  with the edits, it {}",
            self.tests.set.routine,
            self.tests.summary(suspect.test)?,
            describe(plain),
            describe(&suspect.edited),
        );
        let help = if plain.is_ok() && suspect.edited.is_ok() {
            "if the result holds a column of the source, use --oracle contract; otherwise this is \
             a bug in repok, so please report it"
        } else {
            "this is a bug in repok, so please report it; until then, `// repok: skip` above a \
             function keeps mutants out of it"
        };

        let routine = &plan.subject.routines[self.program.find(&self.tests.set)?];
        let location = plan.krate.location(&plan.krate[routine.function].declared);
        Ok(Error::bug(message).at(location).help(help))
    }
}

/// Whether a run was ended by a limit on its steps, its time, its stack or its memory.
fn is_endless(result: &RunResult) -> bool {
    matches!(
        result,
        Err(Fault::Steps | Fault::Wall | Fault::Stack | Fault::Crash { .. })
    )
}
