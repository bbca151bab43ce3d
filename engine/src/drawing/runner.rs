//! All that is needed to run, shrink and write the drawn tests of one build.

use super::behaviour::{Alike, ErrorTypes, Reader};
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

    /// What a routine has returned, as a message shows it.
    pub fn result_in_words(&self, routine: usize, seen: &[u8]) -> Option<String> {
        let errors = ErrorTypes::of(&self.program.plan.krate);
        let alike = Alike {
            error_type: true,
            dependencies: true,
        };
        let reader = Reader::new(self, &errors, routine, alike);
        Some(reader.read(&Outcome::Gives(seen.to_vec()))?.to_string())
    }

    /// The statements that show a test which fails.
    pub(super) fn code_of(&self, test: &Test, outcome: &Outcome) -> Result<String> {
        let routine = self.routine(test);
        let Some(start) = &routine.start else {
            return repok_emit::snippet(self.setting(), &self.case(test, outcome)?);
        };

        let call = start.earlier_calls + 1;
        let mut lines = vec![format!(
            "// In the test `{}`, call {call} of `{}`:",
            start.test, routine.name
        )];
        for (position, schema) in self.inputs.schemas(test.routine).iter().enumerate() {
            let [changed, given] = [&test.tapes, &start.arguments].map(|tapes| {
                tapes
                    .get(position)
                    .and_then(|tape| schema.expression(tape))
                    .unwrap_or_default()
            });
            if changed != given {
                let name = &routine.parameters[position].name;
                lines.push(format!("{name} = {changed}; // in place of {given}"));
            }
        }
        Ok(lines.join("\n"))
    }

    /// Each call that one of the crate's tests makes, as that test makes it.
    pub(super) fn starting_tests(&self) -> Vec<Test> {
        let routines = self.program.plan.subject.routines.iter().enumerate();
        let tests = routines.filter_map(|(routine, declared)| {
            let tapes = declared.start.as_ref()?.arguments.clone();
            Some(Test { routine, tapes })
        });
        tests.filter(|test| self.inputs.has(test)).collect()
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
            let smaller = smaller.filter(|other| self.keeps_unchanged(test, other));
            (self.plainer_call(test).into_iter())
                .chain(self.less_changed(test))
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

    /// The tests that give one more argument the value that the crate's own test gives it.
    fn less_changed(&self, test: &Test) -> Vec<Test> {
        let given = self
            .routine(test)
            .start
            .iter()
            .flat_map(|start| &start.arguments);
        let mut tests = Vec::new();
        for (position, tape) in given
            .enumerate()
            .filter(|&(it, tape)| test.tapes[it] != *tape)
        {
            let mut restored = test.clone();
            restored.tapes[position].clone_from(tape);
            tests.extend(self.inputs.has(&restored).then_some(restored));
        }
        tests
    }

    /// An argument that is as the crate's own test gives it is at its simplest.
    fn keeps_unchanged(&self, test: &Test, other: &Test) -> bool {
        let given = self
            .routine(test)
            .start
            .iter()
            .flat_map(|start| &start.arguments);
        let mut tapes = given.zip(test.tapes.iter().zip(&other.tapes));
        tapes.all(|(given, (before, after))| given != before || given == after)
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
