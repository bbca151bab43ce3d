//! All that is needed to run, shrink and write the drawn tests of one build.

use super::workers::{Outcome, Workers};
use crate::Context;
use crate::exporting::constructions;
use crate::program::Program;
use crate::shrinking::{self, Batch, Effort};
use repok_api::functions::is_offered;
use repok_emit::{Case, Setting};
use repok_generator::fuzz::Inputs;
use repok_generator::subject::{Format, Routine};
use repok_model::observed::Observed;
use repok_model::protocol::Switch;
use repok_model::values::Test;
use repok_model::{Error, Result};

/// A larger number may be a size. A run can then take seconds to fill the memory that it asks for.
pub(super) const COSTLY: u128 = 1 << 20;

const EFFORT: Effort = Effort {
    batch_size: 64,
    most_batches: 200,
    most_steps: usize::MAX,
};

#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub context: &'a Context,
    pub program: &'a Program<'a>,
    pub inputs: &'a Inputs,
    /// The library's name, if the tests are a crate of their own.
    pub library: Option<&'a str>,
}

impl<'a> Runner<'a> {
    pub fn routine(&self, test: &Test) -> &Routine {
        &self.program.plan.subject.routines[test.routine]
    }

    /// Whether the crate's users can call a test's function.
    pub fn is_public(&self, test: &Test) -> bool {
        is_offered(&self.program.plan.krate, self.routine(test).function)
    }

    pub fn shows_debug(&self, test: &Test) -> bool {
        matches!(self.routine(test).format, Some(Format::Receiver(string)) if string.contains('?'))
    }

    /// Where a test's code would stand, for the writer of tests.
    pub fn setting(&self) -> Setting<'_> {
        let plan = self.program.plan;
        Setting {
            krate: &plan.krate,
            subject: &plan.subject,
            glue: &self.program.glue,
            observers: &[],
            library: self.library,
        }
    }

    /// A test that asserts an outcome. Of a failure it asserts nothing.
    pub fn case(&self, test: &Test, outcome: &Outcome) -> Result<Case> {
        let mut observed = Vec::new();
        let mut panic_message = String::new();
        match outcome {
            Outcome::Gives(seen) => {
                let decoded = Observed::decode(seen, &self.program.glue.records);
                observed = decoded.ok_or_else(|| Error::bug("a worker's result cannot be read"))?;
            }
            Outcome::Refuses(message) => panic_message.clone_from(message),
            Outcome::Fails(_) | Outcome::FailsInMaking(_) | Outcome::Unmade => {}
        }

        Ok(Case {
            routine: test.routine,
            inputs: constructions(&self.inputs.schemas(test.routine), &test.tapes)?,
            observed,
            panic_message,
            is_public: true,
            is_spelt_out: false,
            comment: Vec::new(),
        })
    }

    /// Starts workers that know these tests by their positions.
    pub fn workers(&self, tests: &[Test]) -> Result<Workers<'a>> {
        Workers::start(self.context, self.program, tests)
    }

    /// Runs tests in new workers.
    pub fn outcomes(&self, tests: &[Test]) -> Result<Vec<Outcome>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        self.workers(tests)?.outcomes(tests, 0..tests.len() as u64)
    }

    /// For each test, those of the mutants that it kills in new workers.
    pub fn kills(&self, tests: &[Test], mutants: &[Switch]) -> Result<Vec<Vec<Switch>>> {
        if tests.is_empty() {
            return Ok(Vec::new());
        }
        self.workers(&[])?.kills(tests, mutants)
    }

    /// The simplest test that `run` accepts, among those that can be reached from this one. Only
    /// those that `may_try` allows are run.
    pub fn shrink(
        &self,
        test: &Test,
        may_try: impl Fn(&Test) -> bool,
        run: impl FnMut(&[Test]) -> Result<Batch>,
    ) -> Result<Test> {
        let spaces = self.inputs.spaces(test.routine);
        let simpler = |test: &Test| {
            let smaller = shrinking::coarser(&spaces, &test.tapes)
                .unwrap_or_else(|| shrinking::simpler(&spaces, &test.tapes));
            let smaller = smaller.into_iter().map(|tapes| Test {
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

    /// Says which simpler tests may be tried. A size that is refused at once may be granted when it is
    /// halved.
    pub(super) fn as_cheap_as(&self, test: &Test) -> impl Fn(&Test) -> bool + use<'a> {
        let inputs = self.inputs;
        let largest = inputs.measure(test).largest;
        move |other| {
            let number = inputs.measure(other).largest;
            number < COSTLY || number == largest
        }
    }

    /// Of the routines that call one function, such as with each format string, the first is the
    /// plainest.
    fn plainer_call(&self, test: &Test) -> Option<Test> {
        let function = self.routine(test).function;
        self.routine(test).format?;
        let mut earlier = self.program.plan.subject.routines[..test.routine].iter();
        Some(Test {
            routine: earlier.position(|routine| routine.function == function)?,
            tapes: test.tapes.clone(),
        })
    }
}
