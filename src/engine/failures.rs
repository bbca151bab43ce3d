//! Collects the tests on which the unmutated routine fails, and shows the smallest of each kind.

use super::plan::Plan;
use super::stored::{Tests, on_one_line, written};
use crate::{Context, Exit};
use repok_model::id::TestId;
use repok_model::protocol::Fault;
use repok_model::suite::{Failure, TestSet};
use repok_model::values::Tapes;
use repok_model::{Result, counted};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;

pub struct Failures<'a> {
    set: &'a TestSet,
    values: Vec<&'a Tapes>,
    kinds: BTreeMap<String, Kind>,
}

struct Kind {
    /// The length of the smallest test's tapes, their sum, and its index.
    smallest: (usize, u64, u64),
    fault: Fault,
    count: u64,
}

impl<'a> Failures<'a> {
    pub fn new(tests: &'a Tests) -> Result<Failures<'a>> {
        let values =
            (0..tests.generations.len()).map(|parameter| tests.tapes(parameter)).collect::<Result<_>>()?;
        Ok(Failures { set: &tests.set, values, kinds: BTreeMap::new() })
    }

    pub fn add(&mut self, test: u64, fault: Fault) {
        let tapes: Vec<&[u8]> = self
            .set
            .values_of(test)
            .into_iter()
            .zip(&self.values)
            .map(|(value, tapes)| tapes.get(value))
            .collect();
        let size = (
            tapes.iter().map(|tape| tape.len()).sum(),
            tapes.iter().copied().flatten().map(|&byte| u64::from(byte)).sum(),
            test,
        );
        // Panics at one line are one kind, whatever numbers their messages hold.
        let key = if let Fault::Panic { file, line, .. } = &fault {
            format!("{file}:{line}")
        } else {
            format!("{fault:?}")
        };
        let kind =
            self.kinds.entry(key).or_insert_with(|| Kind { smallest: size, fault: fault.clone(), count: 0 });
        kind.count += 1;
        if size < kind.smallest {
            (kind.smallest, kind.fault) = (size, fault);
        }
    }

    /// The smallest test of each kind, the smallest first.
    pub fn finish(self, plan: &Plan, tests: &Tests) -> Result<Vec<Failure>> {
        let mut kinds: Vec<Kind> = self.kinds.into_values().collect();
        kinds.sort_by_key(|kind| kind.smallest);
        let failure = |Kind { smallest: (.., test), fault, count }| {
            Ok(Failure {
                test,
                input: on_one_line(&tests.inputs(test)?),
                description: describe(plan, &fault),
                count,
            })
        };
        kinds.into_iter().map(failure).collect()
    }
}

pub fn describe(plan: &Plan, fault: &Fault) -> String {
    match fault {
        Fault::Panic { message, file, .. } if file.is_empty() => format!("panics {message}").trim().into(),
        Fault::Panic { message, file, line } => {
            // The standard library's paths hold the compiler's hash.
            let file = file
                .split_once("/library/")
                .filter(|_| file.starts_with('/'))
                .map_or(file.as_str(), |(_, inside)| inside);
            format!("panics at {file}:{line}: {message}")
        }
        Fault::Checker { checker } => {
            format!("breaks the checker `{}`", plan.subject.checkers[*checker as usize].name)
        }
        Fault::Postcondition => "breaks its postcondition".into(),
        Fault::Differs => "gives another result".into(),
        Fault::Steps => "does not end within its step budget".into(),
        Fault::Wall => "does not end within its time limit".into(),
        Fault::Stack => "overflows the stack".into(),
        Fault::Crash { signal: 0 } => "ends the process".into(),
        Fault::Crash { signal } => format!("crashes with signal {signal}, or runs out of memory"),
    }
}

/// Prints failures with their input and the command that replays them.
pub fn show(context: &Context, database: &Path, tests: &Tests, failures: &[Failure]) -> Result<()> {
    for failure in failures {
        context.raise(Exit::FailureFound);
        let (routine, test) = (&tests.set.routine, TestId { set: tests.set.id.clone(), index: failure.test });
        let replay = format!("repok test {} --test {test}", crate::commands::shell_word(database));
        context.console.heading(&format!("failure: `{routine}` {}", failure.description));
        let which = if failure.count == 1 {
            "on this test".into()
        } else {
            format!("on {}; the smallest is", counted(failure.count, "test"))
        };
        let text = format!("  {which}\n{}\n  replay: {replay}", written(&tests.inputs(failure.test)?, 4));
        let fields = json!({ "routine": routine, "test": test.to_string(), "input": failure.input, "failure": failure.description, "tests": failure.count, "replay": replay });
        context.console.result("failure", &text, fields);
    }
    Ok(())
}

/// What to keep in mind about the failures just shown.
pub fn advise(context: &Context) {
    if context.exit.get() == Exit::FailureFound {
        context.console.say(
            "\nIf no sequence of public calls can build such an input, the checker is too weak: add a --checker.\n\
             If a routine is meant to refuse it, give a --pre, or --may-panic. Failing tests take no part in scoring.",
        );
    }
}
