//! Collects the tests on which the unmutated routine fails, and finds the best example of each
//! kind.
//!
//! The best example is the smallest that public calls can build, since it shows a bug that a user
//! can meet. If calls build none, the checker may only be too weak.

mod calls;
mod shrink;

pub use crate::faults::describe;

use crate::events::{CallSearch, Event, FailureExample, FailureFound};
use crate::program::Program;
use crate::stored::{Tests, on_one_line, written};
use crate::{Context, faults};
use calls::Calls;
use repok_model::Result;
use repok_model::id::TestId;
use repok_model::protocol::Fault;
use repok_model::suite::{Failure, TestSet};
use repok_model::values::Tapes;
use std::collections::BTreeMap;
use std::path::Path;

/// Of each kind of failure, calls are looked for that reach one of this many of the smallest tests.
const KEPT: usize = 20_000;

/// The failing tests of one routine.
pub struct Failures<'a> {
    set: &'a TestSet,
    /// The values of each parameter.
    values: Vec<&'a Tapes>,
    kinds: BTreeMap<String, Kind>,
}

#[derive(Default)]
struct Kind {
    smallest: BTreeMap<Size, Fault>,
    count: u64,
}

/// Orders tests by how simple they are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Size {
    tape_length: usize,
    tape_sum: u64,
    test: u64,
}

/// One failing test, as its tapes.
#[derive(Clone)]
struct Example {
    test: u64,
    tapes: Vec<Vec<u8>>,
    fault: Fault,
    is_shrunk: bool,
}

impl<'a> Failures<'a> {
    pub fn new(tests: &'a Tests) -> Result<Failures<'a>> {
        let values = (0..tests.generations.len())
            .map(|parameter| tests.tapes(parameter))
            .collect::<Result<_>>()?;
        Ok(Failures {
            set: &tests.set,
            values,
            kinds: BTreeMap::new(),
        })
    }

    pub fn add(&mut self, test: u64, fault: Fault) {
        let bytes = self.tapes(test).into_iter().flatten();
        let size = Size {
            tape_length: bytes.clone().count(),
            tape_sum: bytes.map(|&byte| u64::from(byte)).sum(),
            test,
        };

        let kind = self.kinds.entry(kind_of(&fault)).or_default();
        kind.count += 1;
        kind.smallest.insert(size, fault);
        if kind.smallest.len() > KEPT {
            kind.smallest.pop_last();
        }
    }

    /// Of each kind, the smallest test that calls reach, or else the smallest. A random one is
    /// shrunk first.
    pub fn finish(
        self,
        context: &Context,
        program: &Program,
        tests: &Tests,
    ) -> Result<Vec<FailureExample>> {
        let plan = program.plan;
        let routine = program.find(&tests.set)?;
        if self.kinds.is_empty() {
            return Ok(Vec::new());
        }

        let mut kinds: Vec<&Kind> = self.kinds.values().collect();
        kinds.sort_by_key(|kind| kind.smallest.keys().next());
        let mut examples: Vec<Vec<Example>> =
            kinds.iter().map(|kind| self.examples(kind)).collect();

        // After the time limit, failures are still shown as they were found.
        if let Some(spaces) = shrink::spaces(plan, routine, tests)
            && context.control.check().is_ok()
        {
            for of_kind in &mut examples {
                let smallest = &of_kind[0];
                let shrunk = shrink::shrink(context, program, routine, &spaces, smallest)
                    .unwrap_or_else(|_| smallest.clone());
                of_kind.insert(0, shrunk);
            }
        }

        let calls = Calls::search(context, plan, routine, tests, &examples);
        let mut best = Vec::new();
        for (kind, examples) in kinds.iter().zip(&examples) {
            let choice = calls.choose(examples);
            let inputs = tests.written(&choice.example.tapes)?;
            let fault = faults::relocated(plan, routine, &choice.example.fault);
            best.push(FailureExample {
                failure: Failure {
                    test: choice.example.test,
                    input: on_one_line(&inputs),
                    description: describe(plan, &fault),
                    nature: faults::nature(plan, &fault),
                    count: kind.count,
                    reach: choice.reach,
                },
                is_shrunk: choice.example.is_shrunk,
                inputs: written(&inputs, 4),
                calls: choice.search,
            });
        }
        Ok(best)
    }

    fn tapes(&self, test: u64) -> Vec<&'a [u8]> {
        let numbers = self.set.values_of(test).into_iter();
        numbers
            .zip(&self.values)
            .map(|(value, tapes)| tapes.get(value))
            .collect()
    }

    /// From the smallest.
    fn examples(&self, kind: &Kind) -> Vec<Example> {
        let example = |(size, fault): (&Size, &Fault)| Example {
            test: size.test,
            tapes: self.tapes(size.test).into_iter().map(Vec::from).collect(),
            fault: fault.clone(),
            is_shrunk: false,
        };
        kind.smallest.iter().map(example).collect()
    }
}

/// Failures that were found earlier.
pub fn stored(failures: &[Failure]) -> Vec<FailureExample> {
    let example = |failure: &Failure| FailureExample {
        failure: failure.clone(),
        is_shrunk: false,
        inputs: format!("    {}", failure.input),
        calls: CallSearch::NotRun,
    };
    failures.iter().map(example).collect()
}

/// Reports the failures that the baseline does not accept.
pub fn report(context: &Context, database: &Path, set: &TestSet, examples: &[FailureExample]) {
    let routine = &set.routine;
    for example in examples {
        let description = &example.failure.description;
        if context
            .baseline
            .borrow_mut()
            .accepts_failure(routine, description)
        {
            let text = format!("`{routine}` {description}, as the baseline says");
            context.status("Accepted", &text);
            continue;
        }

        let test = TestId {
            set: set.id.clone(),
            index: example.failure.test,
        };
        context.emit(Event::FailureFound(FailureFound {
            routine,
            test,
            database,
            is_of_command: set.is_of_schema(),
            example,
        }));
    }
}

/// Panics at one line are one kind, whatever their messages hold. Each check of arithmetic is a
/// kind of its own, though, since a line can have several.
pub fn kind_of(fault: &Fault) -> String {
    match fault {
        Fault::Panic {
            file,
            line,
            message,
        } if message.starts_with("attempt to ") => {
            format!("{file}:{line} {message}")
        }
        Fault::Panic { file, line, .. } => format!("{file}:{line}"),
        _ => format!("{fault:?}"),
    }
}
