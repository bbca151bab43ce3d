//! Draws tests in rounds. Those that take a new series of decisions, or kill a mutant, are built on
//! in the next.

mod barring;
mod killing;

pub use killing::job;

use super::faults::Faults;
use super::runner::Runner;
use super::solving;
use super::tried::Tried;
use super::workers::Outcome;
use barring::{asks_too_much, is_barred, spare_costly};
use repok_api::view::tells_capacity;
use repok_generator::decisions::Decisions;
use repok_generator::fuzz::{Fuzzer, Lister, Measure};
use repok_harness::Pool;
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
}

pub struct Search {
    /// For each routine.
    pub tried: Vec<Tried>,
    pub live: BTreeSet<Switch>,
    /// The tests that took a new series of decisions.
    pub corpus: Vec<Test>,
    pub killers: Vec<Test>,
    pub faults: Faults,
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

impl Search {
    pub fn run(runner: &Runner, mut fuzzer: Fuzzer, aim: Aim) -> Result<Search> {
        let (mutants, what) = match aim {
            Aim::Mutants {
                mutants, budget, ..
            } => (mutants, counted(budget, "input")),
            Aim::Faults { .. } => (&[][..], "inputs for the public functions".into()),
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
            barred: BTreeSet::new(),
            takers: BTreeMap::new(),
            drawn: HashSet::new(),
            traces: HashSet::new(),
        };

        if let Aim::Mutants { .. } = aim {
            search.refuse_capacities(runner);
        }

        let progress = runner.context.progress("Inventing", &what, ROUNDS);
        match aim {
            Aim::Mutants { seeds, .. } if !seeds.is_empty() => {
                search.try_seeds(runner, &mut fuzzer, seeds)?
            }
            _ => search.try_small_tests(runner, &mut fuzzer)?,
        }

        let mut last_kill = 0;
        for round in 0..ROUNDS {
            let live_before = search.live.len();
            let mut shares = match aim {
                Aim::Mutants { budget, .. } => {
                    search.shares(round, budget.div_ceil(ROUNDS) as usize)
                }
                Aim::Faults { .. } => search.tried.iter_mut().map(Tried::next_share).collect(),
            };
            match TRIAL_SHARES.get(round as usize) {
                Some(&most) => shares
                    .iter_mut()
                    .for_each(|share| *share = most.min(*share)),
                None => fuzzer.trust_steps(),
            }

            let drawn = draw(&mut fuzzer, &shares);
            search.try_round(runner, &mut fuzzer, drawn)?;
            progress.advance(1);

            if search.live.len() < live_before {
                last_kill = round;
            }
            if matches!(aim, Aim::Mutants { .. }) && round >= last_kill + PATIENCE {
                break;
            }

            if let (Aim::Faults { decisions, seed }, SOLVER_ROUND) = (aim, round) {
                let solved =
                    solving::for_untaken_branches(runner, decisions, &search.takers, seed)?;
                let tamed = solved.iter().map(|test| fuzzer.tamed(test)).collect();
                search.try_round(runner, &mut fuzzer, measured(runner, tamed))?;
            }
        }

        search.forget_barred(runner, mutants)?;
        Ok(search)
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
    fn try_small_tests(&mut self, runner: &Runner, fuzzer: &mut Fuzzer) -> Result<()> {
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
        self.try_round(runner, fuzzer, measured(runner, all))
    }

    /// The small ones go first, since a killer that is small from the start needs less shrinking.
    fn try_seeds(&mut self, runner: &Runner, fuzzer: &mut Fuzzer, seeds: &[Test]) -> Result<()> {
        let mut seeds = measured(runner, seeds.to_vec());
        for most in [SMALL / 8, SMALL / 4, SMALL / 2, SMALL, u64::MAX] {
            let small = seeds.extract_if(.., |(_, measure)| measure.size <= most);
            self.try_round(runner, fuzzer, small.collect())?;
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
        fuzzer: &mut Fuzzer,
        mut drawn: Vec<(Test, Measure)>,
    ) -> Result<()> {
        drawn.retain(|(test, _)| {
            let digest = Digest::wide(&pack(test.routine, &test.tapes)) as u64;
            self.tried[test.routine].refusal.is_none()
                && self.drawn.insert(digest)
                && !is_barred(runner, &self.barred, test)
        });

        // The smallest go first, so that a mutant's first killer is small.
        drawn.sort_by_key(|(test, measure)| (test.routine, measure.size));
        let (tests, measures): (Vec<Test>, Vec<Measure>) = drawn.into_iter().unzip();

        let known_novel = self.corpus.len();
        let known_killers = self.killers.len();
        self.try_all(runner, fuzzer, &tests, &measures)?;

        let novel = self.corpus[known_novel..].iter();
        for test in novel.chain(&self.killers[known_killers..]) {
            fuzzer.keep(test);
        }
        Ok(())
    }

    fn try_all(
        &mut self,
        runner: &Runner,
        fuzzer: &mut Fuzzer,
        tests: &[Test],
        measures: &[Measure],
    ) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }

        let mut workers = runner.workers(tests)?;
        let outcomes = workers.outcomes(tests, 0..tests.len() as u64)?;

        self.bar_forbidden(runner, tests, &outcomes)?;
        spare_costly(runner, fuzzer, tests, measures, &outcomes)?;
        for ((test, outcome), measure) in tests.iter().zip(&outcomes).zip(measures) {
            let is_barred = self.barred.contains(&runner.routine(test).function);
            if !is_barred && !asks_too_much(outcome, measure) {
                self.tried[test.routine].count(outcome);
            }
            self.faults.note(runner, test, outcome)?;
        }

        self.keep_novel(&mut workers.pool, tests, measures, &outcomes)?;
        if !self.live.is_empty() {
            self.kill_mutants(runner, &mut workers.pool, tests, measures, &outcomes)?;
        }
        Ok(())
    }

    /// Adds to the corpus the tests whose decisions are new.
    ///
    /// A large test takes a set of decisions that no other does, merely by being large. So it is kept
    /// only for an outcome that its routine has not taken before.
    fn keep_novel(
        &mut self,
        pool: &mut Pool,
        tests: &[Test],
        measures: &[Measure],
        outcomes: &[Outcome],
    ) -> Result<()> {
        // A test that panics has taken branches too, but nothing can be built on it.
        let has_ended = |&position: &u64| {
            let outcome = &outcomes[position as usize];
            matches!(
                outcome,
                Outcome::Gives(_) | Outcome::Refuses(_) | Outcome::Fails(Fault::Panic { .. })
            )
        };
        let positions: Vec<u64> = (0..tests.len() as u64).filter(has_ended).collect();

        pool.label(Task::Trace, &positions, |position, trace| {
            let test = &tests[position as usize];
            let trace = trace.unwrap_or_default();
            let is_sound = outcomes[position as usize].is_worth_asserting();
            if !self
                .traces
                .insert((test.routine, is_sound, Digest::wide(&trace)))
            {
                return;
            }

            let taken = Vec::<u32>::from_bytes(&trace).unwrap_or_default();
            for &outcome in &taken {
                self.takers.entry(outcome).or_insert_with(|| test.clone());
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
