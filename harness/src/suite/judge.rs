//! Runs tests against mutants, the cheapest tests first.
//!
//! Starting a program costs more than most tests do, so tests of one program are run in *batches*.
//! A batch that passes clears all its tests. One that fails is run again test by test, since only
//! a test that fails by itself kills.
//!
//! A mutant that hangs is stopped by a budget of steps, which is the same on every machine. The
//! clock is only a backstop, for code that takes no steps.

use super::program::Kind;
use super::runner::{Company, Ran, Run, Slot, TemporaryFiles, TestRunner};
use super::survey::{Health, Surveyed};
use crate::libtest::ResultLine;
use repok_model::Result;
use repok_model::channel::Orders;
use repok_model::mutant::Status;
use repok_model::protocol::Switch;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

/// A test gets this many times the steps that it took unmutated, plus `SPARE_STEPS`.
const STEP_FACTOR: u64 = 20;
const SPARE_STEPS: u64 = 1_000_000;
/// A test whose runs differ gets this many times more. Its steps may depend on how long it waits.
const UNSTEADY_FACTOR: u64 = 10;

/// A test gets this many times the time that it took unmutated, and a run `SPARE_TIME` on top.
const TIME_FACTOR: u32 = 3;
const SPARE_TIME: Duration = Duration::from_secs(2);
/// No step is taken to need more time than this.
const SLOW_STEP: Duration = Duration::from_micros(1);

/// Tests that are quicker than this are ordered by their steps alone, which do not depend on the
/// machine. Slower ones are never batched.
const QUICK: Duration = Duration::from_millis(250);
const LARGEST_BATCH: usize = 256;
/// Nor is a test with more steps. It costs more than a start does, and a batch would run it even after
/// a cheaper test has failed.
const MOST_STEPS_IN_BATCH: u64 = 50_000;

/// A flaky test kills a mutant only by failing this many times in a row.
const FLAKY_STREAK: usize = 20;

/// One mutant.
#[derive(Clone)]
pub struct Case {
    /// `None` if the mutant was built alone, and so is always on.
    pub switch: Option<Switch>,
    /// The tests that might kill it, in ascending order.
    pub tests: Vec<u32>,
    /// One of them that is likely to kill it, and so runs before the cheaper ones.
    pub first: Option<u32>,
    /// What earlier runs have shown, which need not be shown again.
    pub known: Verdicts,
    /// Whether a failure counts only in a run that is seen to reach the mutant.
    pub must_be_reached: bool,
}

/// What tests have made of one mutant.
#[derive(Clone, Default)]
pub struct Verdicts {
    /// For each test that has run, how it failed, if it did.
    pub cells: BTreeMap<u32, Option<Status>>,
    /// The functions that those runs entered.
    pub entered: BTreeSet<u32>,
    /// The tests that have both failed and passed.
    pub wavering: BTreeSet<u32>,
    /// The tests that have failed in a run that never reached the mutant, and so by themselves.
    pub flaky: BTreeSet<u32>,
}

impl Verdicts {
    /// All that decides the mutant's status, which takes far less memory.
    pub fn without_passes(&self) -> Verdicts {
        let kills = self.kills().map(|(test, status)| (test, Some(status)));
        Verdicts {
            cells: kills.collect(),
            wavering: self.wavering.clone(),
            ..Verdicts::default()
        }
    }

    pub fn kills(&self) -> impl Iterator<Item = (u32, Status)> {
        self.cells
            .iter()
            .filter_map(|(&test, &status)| Some((test, status?)))
    }
}

/// How far the tests of a case are run.
#[derive(Clone, Copy)]
pub enum Until {
    FirstKill,
    /// Every test gets a verdict, as a matrix needs.
    LastTest,
}

impl TestRunner<'_> {
    /// Judges the `case` of each number below `count`, and calls `done` with that number.
    ///
    /// The build's first `functions` sites are the entries of its functions.
    pub fn judge(
        &self,
        survey: &[Surveyed],
        functions: u32,
        count: usize,
        case: impl Fn(usize) -> Case + Sync,
        until: Until,
        done: impl Fn(usize, Verdicts) + Sync,
    ) -> Result<()> {
        self.spread(count, TemporaryFiles::Separate, |slot, number| {
            let mut case = case(number);
            let tests = case.take_open_tests(survey);
            let mut judge = Judge {
                runner: self,
                slot,
                survey,
                functions,
                switch: case.switch,
                must_be_reached: case.must_be_reached,
                verdicts: case.known,
            };

            match until {
                Until::FirstKill => judge.run_until_killed(&tests)?,
                Until::LastTest => {
                    for test in tests {
                        judge.run_single(test, Lateness::NotSeen)?;
                    }
                }
            }
            done(number, judge.verdicts);
            Ok(())
        })
    }
}

impl Case {
    /// The tests that have no verdict yet, the cheapest first. Verdicts of any tests that are not
    /// the case's are dropped.
    fn take_open_tests(&mut self, survey: &[Surveyed]) -> Vec<u32> {
        let mut tests = std::mem::take(&mut self.tests);
        let cells = &mut self.known.cells;
        cells.retain(|test, _| tests.binary_search(test).is_ok());
        let wavering = &mut self.known.wavering;
        wavering.retain(|&test| survey[test as usize].can_judge());
        tests.retain(|test| !cells.contains_key(test));

        tests.sort_by_key(|&test| {
            let surveyed = &survey[test as usize];
            let is_later = self.first != Some(test);
            (is_later, slowness(surveyed), surveyed.steps, test)
        });
        tests
    }
}

/// The judging of one mutant.
struct Judge<'a> {
    runner: &'a TestRunner<'a>,
    slot: &'a Slot,
    survey: &'a [Surveyed],
    functions: u32,
    switch: Option<Switch>,
    must_be_reached: bool,
    verdicts: Verdicts,
}

/// Tests with the same key share a batch. Batches are run in the order of their keys.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct BatchKey {
    is_slow: bool,
    /// Those of a slow test, so that the cheapest of those runs first.
    steps: u64,
    program: usize,
    /// The test itself, if it shares a batch with no other.
    apart: Option<u32>,
}

/// Whether the clock has already ended a batch that a test was in.
#[derive(Clone, Copy, PartialEq)]
enum Lateness {
    NotSeen,
    Seen,
}

impl Judge<'_> {
    /// Most mutants die at once, and the others are likely to pass every test. So the tests are
    /// taken in rounds, which start at one test and grow.
    fn run_until_killed(&mut self, mut tests: &[u32]) -> Result<()> {
        let mut size = 1;
        while !tests.is_empty() && !self.is_killed() {
            let (round, later) = tests.split_at(size.min(tests.len()));
            for batch in self.batches(round).values() {
                self.run_batch(batch)?;
            }

            tests = later;
            size = LARGEST_BATCH.min(size * 4);
        }
        Ok(())
    }

    fn batches(&self, tests: &[u32]) -> BTreeMap<BatchKey, Vec<u32>> {
        let built = self.runner.built;
        let mut batches: BTreeMap<BatchKey, Vec<u32>> = BTreeMap::new();
        for &test in tests {
            let surveyed = &self.survey[test as usize];
            let is_slow = surveyed.shortest_time > QUICK || surveyed.steps > MOST_STEPS_IN_BATCH;
            let can_share = !is_slow
                && surveyed.health == Health::Sound
                && built.program_of(test).kind == Kind::Harness;

            let key = BatchKey {
                is_slow,
                steps: if is_slow { surveyed.steps } else { 0 },
                program: built.program_of[test as usize],
                apart: (!can_share).then_some(test),
            };
            batches.entry(key).or_default().push(test);
        }
        batches
    }

    /// It does nothing more once the mutant is dead.
    fn run_batch(&mut self, batch: &[u32]) -> Result<()> {
        let mut batch = batch.to_vec();
        let mut lateness = Lateness::NotSeen;
        if batch.len() > 1 && !self.is_killed() {
            let ran = self.run(&batch)?;
            if ran.failure.is_none() {
                let passes = batch.iter().map(|&test| (test, None));
                self.verdicts.cells.extend(passes);
                return Ok(());
            }
            if ran.is_late {
                lateness = Lateness::Seen;
            }

            // Those that the harness has called good go last, and so are seldom run again.
            let tests = &self.runner.built.tests;
            let passed: BTreeSet<&str> = passed_in(&ran.output).collect();
            batch.sort_by_key(|&test| passed.contains(tests[test as usize].name.as_str()));
        }

        for test in batch {
            if self.is_killed() {
                break;
            }
            self.run_single(test, lateness)?;
        }
        Ok(())
    }

    /// Gives one test its verdict. A failure that the clock, chance or another program may have
    /// caused has to happen twice.
    fn run_single(&mut self, test: u32, lateness: Lateness) -> Result<()> {
        if self.survey[test as usize].health == Health::Flaky {
            return self.run_flaky(test);
        }

        let first = self.run(&[test])?;
        let is_doubtful = match first.failure {
            _ if first.is_late => lateness == Lateness::NotSeen,
            Some(Status::Crashed) if !first.has_aborted => true,
            Some(_) => first.has_waited || self.survey[test as usize].is_unsteady,
            None => false,
        };

        let mut failure = first.failure;
        if is_doubtful {
            failure = self.run(&[test])?.failure;
            // A pass clears a test that was only late. After another failure, a third run decides.
            if failure.is_none() && !first.is_late {
                self.verdicts.wavering.insert(test);
                failure = self.run(&[test])?.failure;
            }
        }
        self.verdicts.cells.insert(test, failure);
        Ok(())
    }

    /// A test that may fail for no reason is cleared by one pass.
    fn run_flaky(&mut self, test: u32) -> Result<()> {
        let mut failure = None;
        for _ in 0..FLAKY_STREAK {
            failure = self.run(&[test])?.failure;
            if failure.is_none() {
                break;
            }
        }
        self.verdicts.cells.insert(test, failure);
        Ok(())
    }

    fn run(&mut self, tests: &[u32]) -> Result<Ran> {
        let survey = self.survey;
        let surveyed: Vec<&Surveyed> = tests.iter().map(|&test| &survey[test as usize]).collect();
        let mutant = match self.switch {
            Some(Switch { site, arm }) => u64::from(site) << 8 | u64::from(arm),
            None => 0,
        };
        let required = self.switch.filter(|_| self.must_be_reached);
        let run = Run {
            tests,
            orders: Orders {
                watched: required.map_or(self.functions, |it| it.site + 1).into(),
                mutant,
                budget: step_budget(&surveyed),
                memory: self.runner.memory(),
            },
            limit: time_limit(&surveyed, self.runner.control().jobs),
            usual_memory: surveyed.iter().map(|test| test.memory).max(),
            keeps_output: tests.len() > 1,
        };

        let company = if surveyed.iter().all(|test| test.health == Health::Sound) {
            Company::Any
        } else {
            Company::Alone
        };
        let mut ran = self.runner.run_isolated(self.slot, &run, company)?;

        let mut reached = ran.reached.iter().map(|reached| reached.site);
        let entered = reached.clone().filter(|&site| site < self.functions);
        self.verdicts.entered.extend(entered);

        if let (Some(mutant), &[test]) = (required, tests)
            && !reached.any(|site| site == mutant.site)
            && ran.failure.take().is_some()
            && !ran.is_late
        {
            self.verdicts.flaky.insert(test);
        }
        Ok(ran)
    }

    fn is_killed(&self) -> bool {
        self.verdicts.kills().next().is_some()
    }
}

/// The names of the tests that the harness's output reports as passed.
fn passed_in(output: &str) -> impl Iterator<Item = &str> {
    let verdicts = output.lines().filter_map(ResultLine::parse);
    verdicts.filter(|it| !it.has_failed).map(|it| it.name)
}

/// A test's time in classes so coarse that it seldom changes its class from run to run: `None` if
/// it is quick, and then one class for each factor of four.
fn slowness(test: &Surveyed) -> Option<u32> {
    (test.shortest_time.as_millis() / QUICK.as_millis()).checked_ilog(4)
}

/// A batch that is cut short is run again one by one. So it needs room only for its hungriest test,
/// and for the usual steps of the rest.
fn step_budget(tests: &[&Surveyed]) -> u64 {
    let budget = |test: &&Surveyed| {
        let factor = if test.is_unsteady { UNSTEADY_FACTOR } else { 1 };
        (test.steps * STEP_FACTOR + SPARE_STEPS) * factor
    };
    let hungriest = tests.iter().map(budget).max().unwrap_or(0);
    let rest: u64 = tests.iter().skip(1).map(|test| test.steps).sum();
    hungriest + rest
}

fn time_limit(tests: &[&Surveyed], jobs: usize) -> Duration {
    let mut limit = SPARE_TIME;
    for test in tests {
        // The clock must not end a run that is still within its budget of steps.
        let usual = test.longest_time;
        let in_steps = usual.min(SLOW_STEP.mul_f64(test.steps as f64));
        limit += usual * TIME_FACTOR + in_steps * STEP_FACTOR as u32;
    }

    // With more jobs than cores, every run takes longer.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    limit * jobs.div_ceil(cores) as u32
}
