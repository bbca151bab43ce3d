//! Deals the calls of a palette out to the threads, and explores those tests.
//!
//! A *family* is all the tests whose threads have certain lengths. Each is gone through in a seeded
//! order, so one that is too large for its budget is sampled.

use super::Bounds;
use super::explorer::{Answer, Explorer};
use super::palette::Palette;
use repok_model::Result;
use repok_model::protocol::Fault;
use repok_model::protocol::threads::{Call, Gravity, Scenario};
use repok_model::rng::Rng;
use std::collections::{BTreeMap, BTreeSet};

/// The schedules for the tests with one call in each thread, and for each longer family.
const SCHEDULES_OF_SHORTEST: u64 = 400_000;
const SCHEDULES_OF_OTHERS: u64 = 100_000;
/// No more tests of a family than this are listed.
const MOST_LISTED: u64 = 20_000;
/// Each failing test is run many times over, so a type that fails this often gets no more.
const MOST_FAILING: usize = 500;
const CHUNK: usize = 64;

/// What the tests of one type have shown.
#[derive(Default)]
pub(super) struct Coverage {
    pub(super) tests: u64,
    pub(super) schedules: u64,
    /// See [`repok_model::finding::TypeShared`].
    pub(super) exhausted_calls: usize,
    pub(super) failing: Vec<(Scenario, Answer)>,
    /// By their functions, and by the operations that each order of their calls has.
    pub(super) passed: BTreeMap<(Vec<usize>, Vec<u64>), Passed>,
    /// How many tests had too many schedules, and how many did not repeat themselves.
    pub(super) cut_short: u64,
    pub(super) unsteady: u64,
    /// How many ended their worker.
    pub(super) dying: u64,
    /// Whether a test has blocked where the scheduler cannot see, or has reached for files.
    pub(super) has_stalled: bool,
    pub(super) was_forbidden: bool,
    tests_by_routine: BTreeMap<usize, u64>,
}

/// A test with no finding.
pub(super) struct Passed {
    pub(super) scenario: Scenario,
    /// How many of its type were found before it.
    pub(super) rank: usize,
}

pub(super) fn explore(
    explorer: &mut Explorer,
    name: &str,
    palette: &Palette,
    bounds: Bounds,
) -> Result<Coverage> {
    let context = explorer.runner.context;
    let seed = explorer.runner.program.plan.settings.seed.unwrap_or(0);
    let total = SCHEDULES_OF_SHORTEST + bounds.threads as u64 * SCHEDULES_OF_OTHERS;
    let progress = context.progress("Scheduling", &format!("the calls of `{name}`"), total);

    let mut coverage = Coverage::default();
    let mut is_exhausted = true;
    for longer in 0..=bounds.threads {
        let lengths = Vec::from_iter((0..bounds.threads).map(|it| 1 + usize::from(it < longer)));
        let budget = match longer {
            0 => SCHEDULES_OF_SHORTEST,
            _ => SCHEDULES_OF_OTHERS,
        };
        let (tests, is_whole) = family(palette, &lengths, bounds.preemptions, Rng(seed));
        is_exhausted &= is_whole;

        let start = coverage.schedules;
        for chunk in tests.chunks(CHUNK) {
            let spent = coverage.schedules - start;
            if spent >= budget || coverage.has_stalled || coverage.failing.len() >= MOST_FAILING {
                is_exhausted = false;
                break;
            }
            for (scenario, answer) in chunk.iter().zip(explorer.run(chunk)?) {
                coverage.add(scenario, answer);
            }
            progress.advance((coverage.schedules - start).min(budget) - spent);
        }
        progress.advance(budget.saturating_sub(coverage.schedules - start));

        if is_exhausted {
            coverage.exhausted_calls = lengths[bounds.threads - 1];
        }
    }
    Ok(coverage)
}

impl Coverage {
    pub(super) fn tests_of(&self, routine: usize) -> u64 {
        self.tests_by_routine.get(&routine).copied().unwrap_or(0)
    }

    fn add(&mut self, scenario: &Scenario, answer: Answer) {
        let routines = scenario.threads.iter().flatten().map(|call| call.routine);
        let routines = Vec::from_iter(routines);
        self.tests += 1;
        for routine in BTreeSet::from_iter(&routines) {
            *self.tests_by_routine.entry(*routine).or_default() += 1;
        }

        let explored = match &answer {
            Ok(explored) => explored,
            Err(Fault::Wall) => return self.has_stalled = true,
            Err(Fault::Forbidden) => return self.was_forbidden = true,
            Err(_) => {
                self.dying += 1;
                return self.failing.push((scenario.clone(), answer));
            }
        };
        self.schedules += explored.schedules;
        self.cut_short += u64::from(!explored.is_whole);
        self.unsteady += u64::from(!explored.is_steady);

        if explored.gravity() > Gravity::Explained {
            self.failing.push((scenario.clone(), answer));
        } else if explored.is_whole && explored.is_steady {
            let footprints = explored.sequential.iter().map(|it| it.footprint).collect();
            let passed = Passed {
                scenario: scenario.clone(),
                rank: self.passed.len(),
            };
            self.passed.entry((routines, footprints)).or_insert(passed);
        }
    }
}

/// The tests whose threads have these lengths, and whether they are all of those.
fn family(
    palette: &Palette,
    lengths: &[usize],
    preemptions: u32,
    mut rng: Rng,
) -> (Vec<Scenario>, bool) {
    let choices = palette.calls.len() as u64;
    let calls = lengths.iter().sum::<usize>() as u32;
    let size = choices
        .saturating_pow(calls)
        .saturating_mul(palette.states.len() as u64);

    let is_whole = size <= MOST_LISTED;
    let mut numbers: Vec<u64> = match is_whole {
        true => (0..size).collect(),
        false => (0..MOST_LISTED).map(|_| rng.below(size)).collect(),
    };
    numbers.sort_by_cached_key(|_| rng.bits());

    // Which thread makes which calls does not matter.
    let mut listed = BTreeSet::new();
    let mut tests = Vec::new();
    for mut number in numbers {
        let mut digit = |base: u64| {
            let digit = number % base;
            number /= base;
            digit as usize
        };
        let state = digit(palette.states.len() as u64);
        let mut thread = |&length| Vec::from_iter((0..length).map(|_| digit(choices)));
        let mut threads: Vec<Vec<usize>> = lengths.iter().map(&mut thread).collect();
        threads.sort();

        let calls = |thread: &Vec<usize>| -> Vec<Call> {
            thread.iter().map(|&it| palette.calls[it].clone()).collect()
        };
        if listed.insert((state, threads.clone())) {
            tests.push(Scenario {
                threads: threads.iter().map(calls).collect(),
                preemptions,
                ..palette.states[state].clone()
            });
        }
    }
    (tests, is_whole)
}

#[test]
fn a_family_has_each_set_of_threads_once() {
    let call = |routine| Call {
        routine,
        arguments: Vec::new(),
        is_observed: true,
    };
    let state = Scenario {
        ty: 0,
        start: Default::default(),
        before: Vec::new(),
        threads: Vec::new(),
        after: Vec::new(),
        preemptions: 0,
    };
    let palette = Palette {
        states: vec![state],
        calls: (0..3).map(call).collect(),
        ..Palette::default()
    };

    let size = |lengths: &[usize]| family(&palette, lengths, 2, Rng(0)).0.len();
    assert_eq!([size(&[1, 1]), size(&[2, 1]), size(&[2, 2])], [6, 27, 45]);
}
