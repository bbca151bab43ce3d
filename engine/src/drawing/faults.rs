//! Keeps the smallest test for each cause of a panic, a hang, a crash or a broken law.

use super::grading::{grade, is_broken_law};
use super::runner::{COSTLY, Runner};
use super::workers::Outcome;
use crate::failures::kind_of;
use crate::faults::{describe, nature, relocated};
use crate::shrinking::Batch;
use repok_api::panics::{self, Panic};
use repok_model::Result;
use repok_model::finding::{Grade, Kind, Nature};
use repok_model::protocol::Fault;
use repok_model::values::Test;
use repok_source::{Crate, FunctionId};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// An input on which a public function fails.
pub struct Finding {
    pub function: String,
    /// As in "overflows the stack".
    pub failure: String,
    pub nature: Nature,
    /// The statements that show it.
    pub code: String,
}

/// A finding with its test.
pub struct Found {
    pub finding: Finding,
    pub test: Test,
    /// How many drawn tests had the same cause.
    pub count: u64,
}

pub struct Faults {
    best: BTreeMap<Cause, Example>,
    /// The kinds of fault that have been met while arguments were made.
    met_in_making: BTreeSet<String>,
    /// The file and the line of each call of a macro that declares functions.
    macro_calls: BTreeSet<(String, u32)>,
}

/// Faults with one cause are one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cause {
    /// A panic at a line of the crate is one cause, whoever called it. Any other fault does not say
    /// where in the crate it comes from, so each function has its own.
    function: Option<FunctionId>,
    kind: String,
}

/// Of the tests with one cause, the smallest of those with the highest grade.
#[derive(Clone)]
struct Example {
    test: Test,
    fault: Fault,
    /// `None` for a panic that seems to be meant.
    grade: Option<Grade>,
    size: u64,
    count: u64,
}

impl Faults {
    pub(super) fn new(krate: &Crate) -> Faults {
        let declared = krate.functions.iter().map(|function| &function.declared);
        let places = declared
            .filter(|it| it.is_expanded)
            .map(|it| krate.location(it));
        Faults {
            best: BTreeMap::new(),
            met_in_making: BTreeSet::new(),
            macro_calls: places.map(|place| (place.file, place.line)).collect(),
        }
    }

    pub(super) fn note(&mut self, runner: &Runner, test: &Test, outcome: &Outcome) -> Result<()> {
        match outcome {
            Outcome::Fails(fault) => self.add(runner, test, fault),
            // The test's own routine was never called, so the calls before it are tried one by one.
            Outcome::FailsInMaking(fault) if self.met_in_making.insert(kind_of(fault)) => {
                let calls = runner.inputs.calls_within(test);
                for (call, outcome) in calls.iter().zip(runner.outcomes(&calls)?) {
                    if let Outcome::Fails(fault) = outcome {
                        self.add(runner, call, &fault);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Test) -> bool) {
        self.best.retain(|_, example| is_kept(&example.test));
    }

    /// The failures and the suspicions, each with its test shrunk.
    pub fn graded(&self, runner: &Runner) -> Result<Vec<Found>> {
        let _step = runner.context.step("Shrinking", "the inputs that fail");
        let mut graded: Vec<Example> = self.best.values().cloned().collect();
        graded.retain(|example| example.grade.is_some());
        graded.sort_by_key(|example| example.size);

        // A function that lacks one check of its arguments may panic at many lines for it.
        let mut folded: Vec<Example> = Vec::new();
        for example in graded {
            let sort = example.sort_of_panic(runner);
            let mut known = folded.iter_mut();
            match known.find(|known| sort.is_some() && known.sort_of_panic(runner) == sort) {
                Some(known) => known.count += example.count,
                None => folded.push(example),
            }
        }
        folded
            .iter()
            .map(|example| example.shrunk(runner))
            .collect()
    }

    /// The same, and also the faults that seem to be meant. Those count as suspicions.
    pub fn all(&self, runner: &Runner) -> Result<Vec<Found>> {
        let _step = runner.context.step("Shrinking", "the inputs that fail");
        self.best
            .values()
            .map(|example| example.shrunk(runner))
            .collect()
    }

    fn add(&mut self, runner: &Runner, test: &Test, fault: &Fault) {
        // A private function may rightly trust its callers. And a law is not to blame for a fault of
        // the functions that it calls, which have routines of their own.
        let routine = runner.routine(test);
        let is_law = routine.law.is_some();
        if (!runner.is_public(test) && routine.start.is_none())
            || fault.is_forbidden_call()
            || is_law != is_broken_law(runner, test, fault)
        {
            return;
        }

        let krate = &runner.program.plan.krate;
        let cause = match (fault, &routine.law) {
            (Fault::Panic { .. }, Some(law)) => Cause {
                function: Some(routine.function),
                kind: law.breach.clone(),
            },
            // All the code of a macro has the line of its call, and it may be called for many types.
            (
                Fault::Panic {
                    file,
                    line,
                    message,
                },
                _,
            ) if self.macro_calls.contains(&(file.clone(), *line)) => Cause {
                function: None,
                kind: format!(
                    "{} {}",
                    krate[routine.function].declared.name,
                    without_numbers(message)
                ),
            },
            (Fault::Panic { file, line, .. }, _) if is_in_crate(runner, file, *line) => Cause {
                function: None,
                kind: kind_of(fault),
            },
            _ => Cause {
                function: Some(routine.function),
                kind: kind_of(fault),
            },
        };

        let mut example = Example {
            test: test.clone(),
            fault: fault.clone(),
            grade: grade(runner, test, fault),
            size: runner.inputs.measure(test).size,
            count: 1,
        };
        let Some(known) = self.best.get_mut(&cause) else {
            self.best.insert(cause, example);
            return;
        };
        known.count += 1;
        if example.grade > known.grade
            || (example.grade == known.grade && example.size < known.size)
        {
            example.count = known.count;
            *known = example;
        }
    }
}

impl Finding {
    /// What a test shows that has this fault. `None` if the fault seems to be meant.
    pub fn of(runner: &Runner, test: &Test, fault: &Fault) -> Result<Option<Finding>> {
        let grade = grade(runner, test, fault);
        grade
            .map(|grade| Finding::graded(runner, test, fault, grade))
            .transpose()
    }

    fn graded(runner: &Runner, test: &Test, fault: &Fault, grade: Grade) -> Result<Finding> {
        let plan = runner.program.plan;
        let routine = runner.routine(test);
        let fault = &relocated(plan, test.routine, fault);

        let mut failure = describe(plan, fault);
        let mut nature = Nature {
            grade,
            ..nature(plan, fault)
        };
        if let Some(law) = &routine.law {
            let place = plan.krate.location(&plan.krate[routine.function].declared);
            nature.kind = law.kind;
            nature.location = Some(format!("{}:{}", place.file, place.line));
            if law.kind != Kind::Drop {
                failure.clone_from(&law.breach);
            }
        }

        Ok(Finding {
            function: plan.krate.short_name(routine.function),
            failure,
            nature,
            code: runner.code_of(test, &Outcome::Fails(fault.clone()))?,
        })
    }
}

impl Example {
    /// What it has in common with the other panics of its function that are one finding with it.
    fn sort_of_panic(&self, runner: &Runner) -> Option<impl PartialEq + use<>> {
        let routine = runner.routine(&self.test);
        let (
            Fault::Panic {
                message,
                file,
                line,
            },
            None,
        ) = (&self.fault, &routine.law)
        else {
            return None;
        };

        let panic = Panic {
            message,
            file,
            line: *line,
            has_huge_number: false,
        };
        let cause = panics::cause(&runner.program.plan.krate, routine.function, &panic);
        let is_one_mistake = cause != panics::Cause::Impossible && cause != panics::Cause::Other;
        is_one_mistake.then_some((routine.function, cause, self.grade))
    }

    /// With the simplest test that fails in the same way, and is no less grave.
    fn shrunk(&self, runner: &Runner) -> Result<Found> {
        let mut fault = self.fault.clone();
        let kind = kind_of(&fault);
        let mut workers = runner.workers(&[])?;
        let first_alike = |tests: &[Test]| {
            let numbers = workers.add(tests);
            for (position, outcome) in workers.outcomes(tests, numbers)?.into_iter().enumerate() {
                if let Outcome::Fails(found) = outcome
                    && kind_of(&found) == kind
                    && grade(runner, &tests[position], &found) >= self.grade
                {
                    fault = found;
                    return Ok(Batch::Good(position));
                }
            }
            Ok(Batch::NoneGood)
        };

        // Each run of such a test takes as long as its limit of time, or of memory, allows.
        let largest = runner.inputs.measure(&self.test).largest;
        let is_slow = self.fault == Fault::Wall
            || (largest >= COSTLY && !matches!(self.fault, Fault::Panic { .. }));
        let test = if is_slow {
            self.test.clone()
        } else {
            runner.shrink(&self.test, runner.as_cheap_as(&self.test), first_alike)?
        };

        let grade = grade(runner, &test, &fault).unwrap_or(Grade::Suspicion);
        Ok(Found {
            finding: Finding::graded(runner, &test, &fault, grade)?,
            test,
            count: self.count,
        })
    }
}

/// The standard library and other crates have absolute paths.
fn is_in_crate(runner: &Runner, file: &str, line: u32) -> bool {
    Path::new(file).is_relative() && !runner.program.plan.krate.is_appended(file, line)
}

/// What panics of one cause have in common.
fn without_numbers(message: &str) -> String {
    message.replace(|c: char| c.is_ascii_digit(), "")
}
