//! Runs tests against mutants, the cheapest first.

use super::programs::Kind;
use super::runner::{Run, Slot};
use super::{Health, Surveyed, TestRunner};
use repok_model::Result;
use repok_model::mutant::Status;
use repok_model::protocol::Switch;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A test gets this many times the steps that it took unmutated, and `SPARE_STEPS`.
const STEP_FACTOR: u64 = 20;
const SPARE_STEPS: u64 = 1_000_000;
/// The steps of a test whose runs differ may depend on how long it waits.
const UNSTEADY_FACTOR: u64 = 10;
/// The backstop for code that takes no steps is this many times a test's time, and `SPARE_TIME`. Enough is added for
/// the steps that it may take, and all grows where there are more jobs than cores.
const TIME_FACTOR: u32 = 3;
const SLOW_STEP: Duration = Duration::from_micros(1);
const SPARE_TIME: Duration = Duration::from_secs(2);
/// Tests that are quicker than this are ordered by their steps alone, which do not depend on the machine.
const QUICK: Duration = Duration::from_millis(250);
const LARGEST_BATCH: usize = 256;

/// One mutant.
pub struct Case {
    /// `None` if the build has no other.
    pub switch: Option<Switch>,
    /// The tests that might kill it, in order.
    pub tests: Vec<u32>,
    pub known: Verdicts,
}

#[derive(Clone, Default)]
pub struct Verdicts {
    /// For each test that has run, how it failed, if it did.
    pub cells: BTreeMap<u32, Option<Status>>,
    /// The functions that those runs entered.
    pub entered: BTreeSet<u32>,
}

impl Verdicts {
    pub fn kills(&self) -> impl Iterator<Item = (u32, Status)> {
        self.cells
            .iter()
            .filter_map(|(&test, &status)| Some((test, status?)))
    }
}

struct Judge<'a> {
    runner: &'a TestRunner<'a>,
    slot: &'a Slot,
    survey: &'a [Surveyed],
    functions: u32,
    switch: Option<Switch>,
    verdicts: Verdicts,
}

impl TestRunner<'_> {
    /// Runs the tests of each case until one fails, or with `is_matrix` all of them, and calls `done`.
    /// The build's first `functions` sites are the entries of its functions.
    pub fn judge(
        &self,
        (survey, functions): (&[Surveyed], u32),
        (count, case): (usize, impl Fn(usize) -> Case + Sync),
        is_matrix: bool,
        done: impl Fn(usize, Verdicts) + Sync,
    ) -> Result<()> {
        self.spread(count, false, |slot, number| {
            let Case {
                switch,
                mut tests,
                mut known,
            } = case(number);
            known
                .cells
                .retain(|test, _| tests.binary_search(test).is_ok());
            tests.retain(|test| !known.cells.contains_key(test));
            let slowness =
                |own: &Surveyed| (own.time.0.as_millis() / QUICK.as_millis()).checked_ilog(4);
            tests.sort_by_key(|&test| {
                (
                    slowness(&survey[test as usize]),
                    survey[test as usize].steps,
                    test,
                )
            });
            let mut judge = Judge {
                runner: self,
                slot,
                survey,
                functions,
                switch,
                verdicts: known,
            };
            if is_matrix {
                tests
                    .iter()
                    .try_for_each(|&test| judge.single(test, false))?
            } else {
                judge.until_killed(&tests)?
            }
            done(number, judge.verdicts);
            Ok(())
        })
    }
}

impl Judge<'_> {
    fn is_killed(&self) -> bool {
        self.verdicts.kills().next().is_some()
    }

    /// Most mutants die at once, and the others are likely to pass every test. So batches start at one, and grow.
    fn until_killed(&mut self, mut tests: &[u32]) -> Result<()> {
        let (built, mut size) = (self.runner.built, 1);
        while !tests.is_empty() && !self.is_killed() {
            let mut batches: BTreeMap<_, Vec<u32>> = BTreeMap::new();
            for &test in tests.split_off(..size.min(tests.len())).unwrap_or_default() {
                let (own, program) = (&self.survey[test as usize], built.program_of[test as usize]);
                let is_apart = own.health != Health::Sound
                    || own.time.0 > QUICK
                    || built.programs[program].kind != Kind::Harness;
                batches
                    .entry((own.time.0 > QUICK, program, is_apart.then_some(test)))
                    .or_default()
                    .push(test);
            }
            for batch in batches.values() {
                let mut was_late = false;
                if batch.len() > 1 && !self.is_killed() {
                    let failure;
                    (failure, was_late) = self.run(batch)?;
                    if failure.is_none() {
                        self.verdicts
                            .cells
                            .extend(batch.iter().map(|&test| (test, None)));
                        continue;
                    }
                }
                // Only a test that fails by itself kills.
                batch.iter().try_for_each(|&test| {
                    if self.is_killed() {
                        Ok(())
                    } else {
                        self.single(test, was_late)
                    }
                })?;
            }
            size = LARGEST_BATCH.min(size * 4);
        }
        Ok(())
    }

    /// What the clock, chance or another program may have caused has to happen twice.
    fn single(&mut self, test: u32, was_late: bool) -> Result<()> {
        let (mut failure, is_late) = self.run(&[test])?;
        if if is_late {
            !was_late
        } else {
            failure == Some(Status::Crashed)
                || (failure.is_some() && self.survey[test as usize].is_unsteady)
        } {
            failure = self.run(&[test])?.0;
            if failure.is_none() && !is_late {
                failure = self.run(&[test])?.0;
            }
        }
        self.verdicts.cells.insert(test, failure);
        Ok(())
    }

    /// How the tests failed, and whether that was by the clock.
    fn run(&mut self, tests: &[u32]) -> Result<(Option<Status>, bool)> {
        let all = || tests.iter().map(|&test| &self.survey[test as usize]);
        let steps = |own: &Surveyed| {
            (own.steps * STEP_FACTOR + SPARE_STEPS)
                * if own.is_unsteady { UNSTEADY_FACTOR } else { 1 }
        };
        // A batch that is cut short is run again one by one, so it needs no more than its hungriest test.
        let budget =
            all().map(steps).max().unwrap_or(0) + all().skip(1).map(|own| own.steps).sum::<u64>();
        let crowding = self
            .runner
            .builder
            .control
            .jobs
            .div_ceil(std::thread::available_parallelism().map_or(1, usize::from));
        let time = |own: &Surveyed| {
            own.time.1 * TIME_FACTOR
                + own.time.1.min(SLOW_STEP.mul_f64(own.steps as f64)) * STEP_FACTOR as u32
        };
        let limit = (all().map(time).sum::<Duration>() + SPARE_TIME) * crowding as u32;
        let mutant = self.switch.map_or(0, |switch| {
            u64::from(switch.site) << 8 | u64::from(switch.arm)
        });
        let run = Run {
            tests,
            orders: self.runner.orders(self.functions, mutant, budget),
            limit,
            keeps_output: false,
        };
        let ran = self.runner.run_isolated(
            self.slot,
            &run,
            all().any(|own| own.health != Health::Sound),
        )?;
        self.verdicts
            .entered
            .extend(ran.reached.iter().map(|site| site.0));
        Ok((ran.failure, ran.is_late))
    }
}
