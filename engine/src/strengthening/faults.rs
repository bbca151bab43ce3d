//! Keeps the smallest test for each way in which the unmutated code panics, hangs or crashes.

use super::runner::{Outcome, Runner};
use super::writing::Writer;
use crate::failures::kind_of;
use crate::faults::{describe, relocated};
use crate::shrinking::Batch;
use repok_model::Result;
use repok_model::protocol::Fault;
use repok_model::values::Test;
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// A larger number may be a size. A run can then take seconds to fill the memory that it asks for.
const COSTLY: u128 = 1 << 20;

/// An input on which a public function fails.
pub struct Finding {
    pub function: String,
    /// As in "overflows the stack".
    pub failure: String,
    /// Whether a `# Panics` in the function's documentation would make this a result.
    pub is_panic: bool,
    /// The statements that show it.
    pub code: String,
}

#[derive(Default)]
pub(super) struct Faults {
    smallest: BTreeMap<Cause, Example>,
    /// The kinds of fault that have been met while arguments were made.
    met_in_making: BTreeSet<String>,
}

/// Faults with one cause are one finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Cause {
    /// A panic at a line of the crate is one cause, whoever called it. Any other fault does not say
    /// where in the crate it comes from, so each function has its own.
    function: Option<FunctionId>,
    kind: String,
}

struct Example {
    test: Test,
    size: u64,
    fault: Fault,
}

impl Faults {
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

    /// Each with its test shrunk.
    pub(super) fn findings(&self, runner: &Runner, writer: &Writer) -> Result<Vec<Finding>> {
        let plan = runner.program.plan;
        let _step = runner.context.step("Shrinking", "the inputs that fail");
        let mut findings = Vec::new();
        for example in self.smallest.values() {
            let (test, fault) = shrunk(runner, example)?;
            findings.push(Finding {
                function: runner.routine(&test).name.clone(),
                failure: describe(plan, &relocated(plan, test.routine, &fault)),
                is_panic: matches!(fault, Fault::Panic { .. }),
                code: writer.snippet(&test)?,
            });
        }
        Ok(findings)
    }

    /// A private function may rightly trust its callers, so its faults are no findings.
    fn add(&mut self, runner: &Runner, test: &Test, fault: &Fault) {
        if !runner.is_public(test) {
            return;
        }

        let is_in_crate =
            matches!(fault, Fault::Panic { file, .. } if Path::new(file).is_relative());
        let cause = Cause {
            function: (!is_in_crate).then(|| runner.routine(test).function),
            kind: kind_of(fault),
        };
        let size = runner.inputs.measure(test).size;
        if self
            .smallest
            .get(&cause)
            .is_none_or(|known| size < known.size)
        {
            let test = test.clone();
            let fault = fault.clone();
            self.smallest.insert(cause, Example { test, size, fault });
        }
    }
}

/// The simplest test that fails in the same way, with its own fault.
fn shrunk(runner: &Runner, example: &Example) -> Result<(Test, Fault)> {
    let mut fault = example.fault.clone();

    // Each run of such a test takes as long as its limit of time, or of memory, allows.
    let largest = runner.inputs.measure(&example.test).largest;
    if fault == Fault::Wall || (largest >= COSTLY && !matches!(fault, Fault::Panic { .. })) {
        return Ok((example.test.clone(), fault));
    }

    let kind = kind_of(&fault);

    // A size that is refused at once may be granted when it is halved.
    let is_cheap = |test: &Test| {
        let number = runner.inputs.measure(test).largest;
        number < COSTLY || number == largest
    };
    let test = runner.shrink(&example.test, is_cheap, |tests| {
        for (position, outcome) in runner.outcomes(tests)?.into_iter().enumerate() {
            if let Outcome::Fails(found) = outcome
                && kind_of(&found) == kind
            {
                fault = found;
                return Ok(Batch::Good(position));
            }
        }
        Ok(Batch::NoneGood)
    })?;
    Ok((test, fault))
}
