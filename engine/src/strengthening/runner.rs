//! Runs invented tests in workers.

use crate::Context;
use repok_api::catalog::Catalog;
use repok_generator::strengthen::Input;
use repok_harness::{Executable, Job, Pool};
use repok_model::Result;
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::values::Tapes;

pub(super) struct Runner<'a> {
    pub(super) context: &'a Context,
    pub(super) catalog: &'a Catalog<'a>,
    pub(super) executable: &'a Executable,
}

/// What a task gave on a test.
pub(super) type Answer = Result<Vec<u8>, Fault>;

impl Runner<'_> {
    /// Calls `work` with fresh workers that hold the inputs, and with the positions of those that they can run.
    /// That is once for the calls that may panic, and once for the others.
    pub(super) fn with_pools(
        &self,
        inputs: &[Input],
        mut work: impl FnMut(&mut Pool, Vec<u64>) -> Result<()>,
    ) -> Result<()> {
        let mut tapes = Tapes::default();
        inputs.iter().for_each(|input| tapes.push(&input.tape()));
        for may_panic in [false, true] {
            let own = Vec::from_iter(
                (0..)
                    .zip(inputs)
                    .filter(|(_, input)| {
                        self.catalog.callables[input.callable].may_panic == may_panic
                    })
                    .map(|own| own.0),
            );
            if !own.is_empty() {
                work(
                    &mut Pool::start(
                        self.executable,
                        may_panic.into(),
                        &[&tapes],
                        &self.context.control,
                    )?,
                    own,
                )?;
            }
        }
        Ok(())
    }

    /// What the unmutated code gives on each. That is nothing if its arguments cannot be made.
    pub(super) fn observe(&self, inputs: &[Input]) -> Result<Vec<Answer>> {
        let mut seen = vec![Ok(Vec::new()); inputs.len()];
        self.with_pools(inputs, |pool, tests| {
            pool.label(Task::Observe, &tests, |test, answer| {
                seen[test as usize] = answer
            })
        })?;
        Ok(seen)
    }

    /// For each input, those of the mutants that it kills, in order.
    pub(super) fn kills(&self, inputs: &[Input], mutants: &[Switch]) -> Result<Vec<Vec<Switch>>> {
        let (seen, mut rows) = (self.observe(inputs)?, vec![Vec::new(); inputs.len()]);
        self.with_pools(inputs, |pool, mut tests| {
            tests.retain(|&test| is_test(&seen[test as usize]));
            let job = Job {
                tests: &tests,
                count: tests.len() as u64,
                mutants,
                exhaustive: true,
            };
            pool.matrix(
                &job,
                true,
                |test, kills| rows[test as usize] = kills.iter().map(|kill| kill.0).collect(),
                |_| {},
            )
            .map(drop)
        })?;
        Ok(rows)
    }
}

/// A longer result is of no use to a reader.
const LONGEST_RESULT: usize = 1000;

pub(super) fn is_test(seen: &Answer) -> bool {
    seen.as_ref()
        .is_ok_and(|seen| (1..=LONGEST_RESULT).contains(&seen.len()))
}
