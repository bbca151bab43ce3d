//! Draws tests in rounds. Those that take a new series of decisions, or kill a mutant, are built on
//! in the next.

use super::faults::Faults;
use super::runner::{Outcome, Runner, worth_asserting};
use repok_generator::fuzz::{Fuzzer, Measure};
use repok_harness::{Job, Judged, Pool};
use repok_model::id::Digest;
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::values::Test;
use repok_model::{Result, counted, pack};
use std::collections::{BTreeSet, HashSet};

const ROUNDS: u64 = 40;
/// In this many rounds at the start, and in one of every this many after that, each routine is
/// called whether or not it is known to reach a live mutant.
const OPEN_ROUNDS: u64 = 4;
/// A routine's share of a round is this, plus the root of the live mutants that it reaches.
const BASE_SHARE: usize = 4;
/// A routine is given up once this many of its tests have hung or crashed, since each is slow.
const MOST_CRASHES: u32 = 50;

pub(super) struct Search {
    /// For each routine.
    pub(super) tried: Vec<Tried>,
    pub(super) live: BTreeSet<Switch>,
    /// The tests that took a new series of decisions.
    pub(super) corpus: Vec<Test>,
    pub(super) killers: Vec<Test>,
    pub(super) faults: Faults,
    /// Digests of the tests that have been drawn.
    drawn: HashSet<u64>,
    /// Digests of the series of decisions that each routine has taken.
    traces: HashSet<(usize, u128)>,
}

/// What has been done with one routine.
#[derive(Default)]
pub(super) struct Tried {
    /// How many tests have met the mutants.
    pub(super) tests: u64,
    /// The length of their longest text or list.
    pub(super) longest: usize,
    /// The sites that they reached.
    pub(super) sites: BTreeSet<u32>,
    /// Why it is not called, or no longer.
    pub(super) refusal: Option<String>,
    crashes: u32,
}

impl Search {
    /// Draws about `budget` tests.
    pub(super) fn run(
        runner: &Runner,
        mut fuzzer: Fuzzer,
        mutants: &[Switch],
        budget: u64,
    ) -> Result<Search> {
        let routines = 0..runner.program.plan.subject.routines.len();
        let mut search = Search {
            tried: routines
                .map(|routine| Tried::new(runner, routine))
                .collect(),
            live: mutants.iter().copied().collect(),
            corpus: Vec::new(),
            killers: Vec::new(),
            faults: Faults::default(),
            drawn: HashSet::new(),
            traces: HashSet::new(),
        };

        let progress = runner
            .context
            .progress("Inventing", &counted(budget, "input"), ROUNDS);
        for round in 0..ROUNDS {
            let known_novel = search.corpus.len();
            let known_killers = search.killers.len();

            let shares = search.shares(round, budget.div_ceil(ROUNDS) as usize);
            let (tests, measures) = search.draw(&mut fuzzer, &shares);
            search.try_all(runner, &tests, &measures)?;

            let novel = search.corpus[known_novel..].iter();
            for test in novel.chain(&search.killers[known_killers..]) {
                fuzzer.keep(test);
            }
            progress.advance(1);
        }
        Ok(search)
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

    /// New tests, routine by routine and the smallest first, so that a mutant's first killer is small.
    fn draw(&mut self, fuzzer: &mut Fuzzer, shares: &[usize]) -> (Vec<Test>, Vec<Measure>) {
        let mut drawn = Vec::new();
        for (routine, &share) in shares.iter().enumerate() {
            for (test, measure) in (0..share).filter_map(|_| fuzzer.draw(routine)) {
                if self
                    .drawn
                    .insert(Digest::wide(&pack(routine, &test.tapes)) as u64)
                {
                    drawn.push((test, measure));
                }
            }
        }

        drawn.sort_by_key(|(test, measure)| (test.routine, measure.size));
        drawn.into_iter().unzip()
    }

    fn try_all(&mut self, runner: &Runner, tests: &[Test], measures: &[Measure]) -> Result<()> {
        if tests.is_empty() {
            return Ok(());
        }

        let mut pool = runner.load(tests)?;
        let outcomes = runner.outcomes_in(&mut pool, tests)?;
        for (test, outcome) in tests.iter().zip(&outcomes) {
            self.tried[test.routine].count_crash(outcome);
            self.faults.note(runner, test, outcome)?;
        }

        let sound = worth_asserting(&outcomes);
        self.keep_novel(&mut pool, tests, &sound)?;

        // Each routine is a job of its own, to learn which sites it reaches.
        let routine_of = |&position: &u64| tests[position as usize].routine;
        let groups: Vec<Vec<u64>> = sound
            .chunk_by(|a, b| routine_of(a) == routine_of(b))
            .map(Vec::from)
            .collect();
        let live: Vec<Switch> = self.live.iter().copied().collect();
        let jobs: Vec<Job> = groups.iter().map(|group| job(group, &live)).collect();

        let results = pool.judge(&jobs, true, |_, _, _| {}, |_| {})?;
        for (group, judged) in groups.iter().zip(results) {
            let lengths = group
                .iter()
                .map(|&position| measures[position as usize].longest);
            let tried = &mut self.tried[routine_of(&group[0])];
            if tried.add(group.len(), lengths.max().unwrap_or(0), &judged) {
                self.add_kills(&judged, |position| tests[group[position] as usize].clone());
            }
        }
        Ok(())
    }

    /// Adds to the corpus those of the tests at these positions whose decisions are new.
    fn keep_novel(&mut self, pool: &mut Pool, tests: &[Test], positions: &Vec<u64>) -> Result<()> {
        pool.label(Task::Trace, positions, |position, trace| {
            let test = &tests[position as usize];
            let digest = Digest::wide(&trace.unwrap_or_default());
            if self.traces.insert((test.routine, digest)) {
                self.corpus.push(test.clone());
            }
        })
    }

    /// `test_at` gives the test at a position of the job.
    fn add_kills(&mut self, judged: &Judged, test_at: impl Fn(usize) -> Test) {
        let kills = judged.kills.values();
        let positions: BTreeSet<usize> = kills.map(|kill| kill.position as usize).collect();

        self.killers.extend(positions.into_iter().map(test_at));
        self.live
            .retain(|mutant| !judged.kills.contains_key(mutant));
    }
}

impl Tried {
    fn new(runner: &Runner, routine: usize) -> Tried {
        let mut refusal = runner.program.refusal(routine).map(|error| error.message);
        if !runner.inputs.can_call(routine) {
            refusal.get_or_insert("its arguments cannot be made".into());
        }
        Tried {
            refusal,
            ..Tried::default()
        }
    }

    fn count_crash(&mut self, outcome: &Outcome) {
        if let Outcome::Fails(fault) | Outcome::FailsInMaking(fault) = outcome
            && !matches!(fault, Fault::Panic { .. })
        {
            self.crashes += 1;
        }
        if self.crashes > MOST_CRASHES {
            self.refusal
                .get_or_insert_with(|| "it hangs or crashes on many inputs".into());
        }
    }

    /// Adds a job of the routine's tests, and says whether its kills can be trusted.
    fn add(&mut self, tests: usize, longest: usize, judged: &Judged) -> bool {
        if judged.unstable {
            self.refusal = Some("its results differ from run to run".into());
            return false;
        }

        self.tests += tests as u64;
        self.longest = self.longest.max(longest);
        self.sites.extend(&judged.reached);
        true
    }
}

/// The job of running some tests until these mutants are dead.
pub(super) fn job<'a>(tests: &'a Vec<u64>, mutants: &'a [Switch]) -> Job<'a> {
    Job {
        tests,
        count: tests.len() as u64,
        mutants,
        exhaustive: false,
    }
}
