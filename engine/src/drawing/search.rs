//! Draws tests in rounds. Those that take a new series of decisions, or kill a mutant, are built on
//! in the next.

mod barring;
mod killing;

pub use killing::job;

use super::differences::Differences;
use super::faults::Faults;
use super::runner::Runner;
use super::solving;
use super::tried::Tried;
use super::versions::{Effort, Versions};
use super::workers::{Outcome, Workers};
use barring::{asks_too_much, is_barred, spare_costly};
use repok_api::view::tells_capacity;
use repok_generator::decisions::Decisions;
use repok_generator::fuzz::{Fuzzer, Lister, Measure};
use repok_model::id::Digest;
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::values::Test;
use repok_model::wire::Wire;
use repok_model::{Result, counted, pack};
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet, HashSet};

const ROUNDS: u64 = 40;
/// In this many rounds at the start, and in one of every this many after that, each routine is
/// called whether or not it is known to reach a live mutant.
const OPEN_ROUNDS: u64 = 4;
/// A search for kills ends once this many rounds in a row have had none.
const PATIENCE: u64 = 10;
/// A routine's share of a round is this, plus the root of the live mutants that it reaches.
const BASE_SHARE: usize = 4;
/// The size of a small test, which is about a dozen calls.
const SMALL: u64 = 400;

/// The first rounds give each routine at most this many tests. They show cheaply which functions take
/// a number for a size.
const TRIAL_SHARES: [usize; 2] = [24, 72];

/// The solver has its turn after this round. Most routines are idle by then, and those that it gets
/// further in have time to go on from there.
const SOLVER_ROUND: u64 = 24;

/// What a search spends its tests on.
#[derive(Clone, Copy)]
pub enum Aim<'a> {
    /// Killing these mutants, with the seeds and then with about `budget` more tests.
    Mutants {
        mutants: &'a [Switch],
        budget: u64,
        seeds: &'a [Test],
    },
    /// Finding faults. It goes on for as long as routines take new decisions.
    Faults { decisions: &'a Decisions, seed: u64 },
    /// The same for differences, with the decisions of both versions. The runner is the new one.
    Differences {
        versions: &'a Versions<'a>,
        seed: u64,
    },
}

pub struct Search {
    /// For each routine.
    pub tried: Vec<Tried>,
    pub live: BTreeSet<Switch>,
    /// The tests that took a new series of decisions.
    pub corpus: Vec<Test>,
    pub killers: Vec<Test>,
    pub faults: Faults,
    pub differences: Differences,
    /// The functions that have made a forbidden call. No test may call one, not even harmlessly, and
    /// not even to make an argument.
    pub barred: BTreeSet<FunctionId>,
    /// By each outcome of a decision, the first test that took it.
    takers: BTreeMap<u32, Test>,
    /// Digests of the tests that have been drawn.
    drawn: HashSet<u64>,
    /// Digests of the series of decisions that each routine has taken, in a test that can be written
    /// or in another.
    traces: HashSet<(usize, bool, u128)>,
}

/// Some tests, as one build has run them.
struct Batch<'a> {
    ran_on: Runner<'a>,
    /// They know the tests by their positions.
    workers: Workers<'a>,
    tests: &'a [Test],
    measures: &'a [Measure],
    outcomes: Vec<Outcome>,
}

impl<'a> Batch<'a> {
    fn run(runner: &Runner<'a>, tests: &'a [Test], measures: &'a [Measure]) -> Result<Batch<'a>> {
        let mut workers = runner.workers(tests)?;
        Ok(Batch {
            outcomes: workers.outcomes(tests, 0..tests.len() as u64)?,
            ran_on: *runner,
            workers,
            tests,
            measures,
        })
    }
}

impl Search {
    pub fn run(runner: &Runner, mut fuzzer: Fuzzer, aim: Aim) -> Result<Search> {
        let (mutants, what) = match aim {
            Aim::Mutants {
                mutants, budget, ..
            } => (mutants, counted(budget, "input")),
            _ => (&[][..], "inputs for the public functions".into()),
        };
        let routines = 0..runner.program.plan.subject.routines.len();
        let mut search = Search {
            tried: routines
                .map(|routine| Tried::new(runner, routine))
                .collect(),
            live: mutants.iter().copied().collect(),
            corpus: Vec::new(),
            killers: Vec::new(),
            faults: Faults::new(&runner.program.plan.krate),
            differences: Differences::default(),
            barred: BTreeSet::new(),
            takers: BTreeMap::new(),
            drawn: HashSet::new(),
            traces: HashSet::new(),
        };

        match aim {
            Aim::Mutants { .. } => search.refuse_capacities(runner),
            Aim::Differences { versions, .. } => search.refuse_incomparable(versions),
            Aim::Faults { .. } => {}
        }

        let progress = runner.context.progress("Inventing", &what, ROUNDS);
        let starts = measured(runner, runner.starting_tests());
        search.try_round(runner, aim, &mut fuzzer, starts)?;
        match aim {
            Aim::Mutants { seeds, .. } if !seeds.is_empty() => {
                search.try_seeds(runner, aim, &mut fuzzer, seeds)?
            }
            _ => search.try_small_tests(runner, aim, &mut fuzzer)?,
        }

        let mut last_kill = 0;
        for round in 0..ROUNDS {
            let live_before = search.live.len();
            let mut shares = match aim {
                Aim::Mutants { budget, .. } => {
                    search.shares(round, budget.div_ceil(ROUNDS) as usize)
                }
                Aim::Faults { .. } => search.tried.iter_mut().map(Tried::next_share).collect(),
                Aim::Differences { versions, .. } => search.shares_near_change(round, versions),
            };
            match TRIAL_SHARES.get(round as usize) {
                Some(&most) => shares
                    .iter_mut()
                    .for_each(|share| *share = most.min(*share)),
                None => fuzzer.trust_steps(),
            }

            let drawn = draw(&mut fuzzer, &shares);
            search.try_round(runner, aim, &mut fuzzer, drawn)?;
            progress.advance(1);

            if search.live.len() < live_before {
                last_kill = round;
            }
            if matches!(aim, Aim::Mutants { .. }) && round >= last_kill + PATIENCE {
                break;
            }

            if round == SOLVER_ROUND {
                let solved = search.solve(runner, aim)?;
                let tamed = solved.iter().map(|test| fuzzer.tamed(test)).collect();
                search.try_round(runner, aim, &mut fuzzer, measured(runner, tamed))?;
            }
        }

        search.forget_barred(runner, mutants)?;
        Ok(search)
    }

    fn solve(&self, runner: &Runner, aim: Aim) -> Result<Vec<Test>> {
        match aim {
            Aim::Faults { seed, .. } if runner.program.plan.subject.midrun.is_some() => {
                solving::around_starts(runner, seed)
            }
            Aim::Faults { decisions, seed } => {
                solving::for_untaken_branches(runner, decisions, &self.takers, seed)
            }
            Aim::Differences { versions, seed } => {
                let differing = self.differences.functions();
                let is_open = |test: &&Test| {
                    self.tried[test.routine].refusal.is_none()
                        && !differing.contains(&runner.routine(test).function)
                };
                solving::for_differences(versions, self.corpus.iter().filter(is_open), seed)
            }
            // That waits until it is known which mutants are left.
            Aim::Mutants { .. } => Ok(Vec::new()),
        }
    }

    fn refuse_incomparable(&mut self, versions: &Versions) {
        for (routine, tried) in self.tried.iter_mut().enumerate() {
            if let Some(reason) = versions.refusal(routine) {
                tried.refuse(&reason);
                self.differences.refuse(routine);
            } else if versions.stakes[routine].effort == Effort::Unwanted {
                tried.refuse("it was not asked for");
            }
        }
    }

    fn shares_near_change(&mut self, round: u64, versions: &Versions) -> Vec<usize> {
        let is_trial = (round as usize) < TRIAL_SHARES.len();
        let focus = versions.focus();
        let routines = self.tried.iter_mut().zip(&versions.stakes);
        routines
            .map(|(tried, stake)| match stake.effort {
                Effort::Sample if !is_trial => 0,
                _ => focus * tried.next_share(),
            })
            .collect()
    }

    fn refuse_capacities(&mut self, runner: &Runner) {
        let plan = runner.program.plan;
        for (routine, tried) in plan.subject.routines.iter().zip(&mut self.tried) {
            if tells_capacity(&plan.krate, routine.function) {
                tried.refuse("it tells a capacity, which no test should pin");
            }
        }
    }

    /// Runs every test of each routine up to some scope.
    fn try_small_tests(&mut self, runner: &Runner, aim: Aim, fuzzer: &mut Fuzzer) -> Result<()> {
        let mut lister = Lister::new(runner.inputs);
        let mut all = Vec::new();
        for (routine, tried) in self.tried.iter_mut().enumerate() {
            if tried.refusal.is_none()
                && let Some((tests, extent)) = lister.small_tests(routine)
            {
                tried.exhausted = Some(extent);
                all.extend(tests);
            }
        }
        self.try_round(runner, aim, fuzzer, measured(runner, all))
    }

    /// The small ones go first, since a killer that is small from the start needs less shrinking.
    fn try_seeds(
        &mut self,
        runner: &Runner,
        aim: Aim,
        fuzzer: &mut Fuzzer,
        seeds: &[Test],
    ) -> Result<()> {
        let mut seeds = measured(runner, seeds.to_vec());
        for most in [SMALL / 8, SMALL / 4, SMALL / 2, SMALL, u64::MAX] {
            let small = seeds.extract_if(.., |(_, measure)| measure.size <= most);
            self.try_round(runner, aim, fuzzer, small.collect())?;
        }
        Ok(())
    }

    /// For each routine, how many of a round's tests it gets.
    fn shares(&self, round: u64, tests: usize) -> Vec<usize> {
        let is_open = round < OPEN_ROUNDS || round.is_multiple_of(OPEN_ROUNDS);
        let weight = |tried: &Tried| {
            let live = self.live.iter();
            let reached = live
                .filter(|mutant| tried.sites.contains(&mutant.site))
                .count();

            let is_wanted = reached > 0 || (is_open && !self.live.is_empty());
            if is_wanted && tried.refusal.is_none() {
                BASE_SHARE + reached.isqrt()
            } else {
                0
            }
        };

        let weights: Vec<usize> = self.tried.iter().map(weight).collect();
        let total = weights.iter().sum::<usize>().max(1);
        weights
            .iter()
            .map(|weight| (tests * weight).div_ceil(total))
            .collect()
    }

    /// Runs the new ones among some tests, and has the fuzzer build on those that did something.
    fn try_round(
        &mut self,
        runner: &Runner,
        aim: Aim,
        fuzzer: &mut Fuzzer,
        mut drawn: Vec<(Test, Measure)>,
    ) -> Result<()> {
        drawn.retain(|(test, _)| {
            let digest = Digest::wide(&pack(test.routine, &test.tapes)) as u64;
            self.tried[test.routine].refusal.is_none()
                && self.drawn.insert(digest)
                && !is_barred(runner, &self.barred, test)
        });

        if let Aim::Differences { versions, .. } = aim {
            drawn.retain(|(test, _)| versions.base.inputs.has(test));
        }

        // The smallest go first, so that a mutant's first killer is small.
        drawn.sort_by_key(|(test, measure)| (test.routine, measure.size));
        let (tests, measures): (Vec<Test>, Vec<Measure>) = drawn.into_iter().unzip();

        let known_novel = self.corpus.len();
        let known_killers = self.killers.len();
        self.try_all(runner, aim, fuzzer, &tests, &measures)?;

        let novel = self.corpus[known_novel..].iter();
        for test in novel.chain(&self.killers[known_killers..]) {
            fuzzer.keep(test);
        }
        Ok(())
    }

    fn try_all(
        &mut self,
        runner: &Runner,
        aim: Aim,
        fuzzer: &mut Fuzzer,
        tests: &[Test],
        measures: &[Measure],
    ) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }

        let mut batch = Batch::run(runner, tests, measures)?;
        self.learn_from(runner, fuzzer, &mut batch, 0)?;

        if let Aim::Differences { versions, .. } = aim {
            let mut before = Batch::run(&versions.base, tests, measures)?;
            self.learn_from(runner, fuzzer, &mut before, versions.first_base_outcome)?;
            (self.differences).note(versions, tests, &before.outcomes, &batch.outcomes)?;

            // A test whose arguments only one version makes has compared nothing.
            for ((test, before), after) in
                tests.iter().zip(&before.outcomes).zip(&mut batch.outcomes)
            {
                if before.is_made() != after.is_made() {
                    self.tried[test.routine].exhausted = None;
                    *after = Outcome::Unmade;
                }
            }
        } else {
            for (test, outcome) in tests.iter().zip(&batch.outcomes) {
                self.faults.note(runner, test, outcome)?;
            }
        }

        for ((test, outcome), measure) in tests.iter().zip(&batch.outcomes).zip(measures) {
            let is_barred = self.barred.contains(&runner.routine(test).function);
            let counts = outcome.is_made() && !is_barred && !asks_too_much(outcome, measure);
            self.tried[test.routine].calls += u64::from(counts);
        }
        if !self.live.is_empty() {
            self.kill_mutants(
                runner,
                &mut batch.workers.pool,
                tests,
                measures,
                &batch.outcomes,
            )?;
        }
        Ok(())
    }

    /// Steers later rounds towards new decisions, and away from what is forbidden or costly. The
    /// outcomes of the batch's decisions are numbered from `first_outcome`.
    fn learn_from(
        &mut self,
        runner: &Runner,
        fuzzer: &mut Fuzzer,
        batch: &mut Batch,
        first_outcome: u32,
    ) -> Result<()> {
        self.bar_forbidden(runner, batch)?;
        spare_costly(runner, fuzzer, batch)?;
        for ((test, outcome), measure) in
            batch.tests.iter().zip(&batch.outcomes).zip(batch.measures)
        {
            if outcome.is_costly() && !asks_too_much(outcome, measure) {
                self.tried[test.routine].count_crash();
            }
        }
        self.keep_novel(batch, first_outcome)
    }

    /// Adds to the corpus the tests whose decisions are new.
    ///
    /// A large test takes a set of decisions that no other does, merely by being large. So it is kept
    /// only for an outcome that its routine has not taken before.
    fn keep_novel(&mut self, batch: &mut Batch, first_outcome: u32) -> Result<()> {
        let Batch {
            workers,
            tests,
            measures,
            outcomes,
            ..
        } = batch;

        // A test that panics has taken branches too, but nothing can be built on it.
        let has_ended = |&position: &u64| {
            let outcome = &outcomes[position as usize];
            matches!(
                outcome,
                Outcome::Gives(_) | Outcome::Refuses(_) | Outcome::Fails(Fault::Panic { .. })
            )
        };
        let positions: Vec<u64> = (0..tests.len() as u64).filter(has_ended).collect();

        workers
            .pool
            .label(Task::Trace, &positions, |position, trace| {
                let test = &tests[position as usize];
                let trace = trace.unwrap_or_default();
                let is_sound = outcomes[position as usize].is_worth_asserting();
                let digest = Digest::wide(&trace) ^ u128::from(first_outcome);
                if !self.traces.insert((test.routine, is_sound, digest)) {
                    return;
                }

                let mut taken = Vec::<u32>::from_bytes(&trace).unwrap_or_default();
                for outcome in &mut taken {
                    *outcome += first_outcome;
                    self.takers.entry(*outcome).or_insert_with(|| test.clone());
                }
                let has_new_outcome = self.tried[test.routine].take(taken);

                // Most changes to a test that panics would panic too.
                let is_small = measures[position as usize].size <= SMALL
                    && matches!(outcomes[position as usize], Outcome::Gives(_));
                if is_sound && (has_new_outcome || is_small) {
                    self.corpus.push(test.clone());
                }
            })
    }
}

fn measured(runner: &Runner, tests: Vec<Test>) -> Vec<(Test, Measure)> {
    let with_measure = |test: Test| {
        let measure = runner.inputs.measure(&test);
        (test, measure)
    };
    tests.into_iter().map(with_measure).collect()
}

/// `shares` has the number of tests for each routine.
fn draw(fuzzer: &mut Fuzzer, shares: &[usize]) -> Vec<(Test, Measure)> {
    let mut drawn = Vec::new();
    for (routine, &share) in shares.iter().enumerate() {
        drawn.extend((0..share).filter_map(|_| fuzzer.draw(routine)));
    }
    drawn
}
