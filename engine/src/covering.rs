//! The criterion `mutation`: the fewest or the quickest tests that kill all that a suite kills.

use crate::Context;
use crate::events::{Cost, CoverChosen, Event};
use crate::own::{Patterns, Stored};
use crate::program::Mutated;
use crate::stored::Tests;
use repok_harness::Job;
use repok_model::cargo::OwnTest;
use repok_model::criterion::Cover;
use repok_model::id::TestId;
use repok_model::protocol::Switch;
use repok_model::suite::{HeldOut, Sequence, TestSet};
use repok_model::{Error, Result};
use repok_reducer::Kills;
use std::collections::{BTreeMap, HashMap};

/// Times are weighed in units of this many seconds.
const TICK: f64 = 1e-4;

pub struct Chosen {
    pub tests: Vec<u64>,
    /// How such covers do on mutants that they were not chosen for.
    pub held_out: HeldOut,
}

/// Covers the kills of the tests `from`, which are known by name and have a stored kill matrix.
pub fn of_named(
    context: &Context,
    stored: &Stored,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Chosen> {
    let mut numbers: Vec<u64> = (0..from.size())
        .map(|position| from.test(position))
        .collect();
    numbers.sort_unstable();
    let named: Vec<&OwnTest> = numbers
        .iter()
        .map(|&test| &tests.named[test as usize])
        .collect();

    let pins = Patterns::new(&wanted.pins)?;
    let names: Vec<_> = named.iter().flat_map(|test| test.names()).collect();
    if let Some(glob) = pins.unused(&names) {
        return Err(
            Error::usage(format!("--pin `{glob}` names no test of the suite"))
                .help("`repok report --table tests` lists them"),
        );
    }

    let kills = Kills::of(&stored.score).ok_or_else(|| Error::bug("a score has no matrix"))?;
    let ticks = |test: &&OwnTest| ((test.seconds / TICK).round() as u64).max(1);
    let candidates = Candidates {
        killers: kills.killers(&numbers),
        weights: vec![1; numbers.len()],
        ticks: wanted.is_by_time.then(|| named.iter().map(ticks).collect()),
        pinned: positions(&named, |test| pins.fit(&test.names())),
        tests: numbers,
    };
    Ok(candidates.choose(context, &stored.set.setting.subject, from))
}

/// Covers the kills of generated tests, by running every mutant on each.
pub fn of_generated(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Chosen> {
    let pins = pinned_tests(&tests.set, from, &wanted.pins)?;
    let rows = distinct_rows(context, mutated, tests, from, &pins)?;

    let mut killers: BTreeMap<Switch, Vec<u32>> = BTreeMap::new();
    for (position, row) in (0..).zip(rows.values()) {
        for &mutant in &row.kills {
            killers.entry(mutant).or_default().push(position);
        }
    }

    let numbers: Vec<u64> = rows.keys().copied().collect();
    let candidates = Candidates {
        killers: killers.into_values().collect(),
        weights: rows.values().map(|row| row.tests).collect(),
        ticks: None,
        pinned: positions(&numbers, |test| pins.contains(test)),
        tests: numbers,
    };
    Ok(candidates.choose(context, &tests.set.routine, from))
}

/// The tests that a cover is chosen from. The other fields go by positions among these.
struct Candidates {
    tests: Vec<u64>,
    /// For each mutant, the candidates that kill it.
    killers: Vec<Vec<u32>>,
    /// How many tests of the suite each stands for.
    weights: Vec<u64>,
    /// The run time of each, if that is to be made least in place of their number.
    ticks: Option<Vec<u64>>,
    /// Those that are kept whatever they kill.
    pinned: Vec<u32>,
}

impl Candidates {
    /// Also reports how good the choice is known to be.
    fn choose(&self, context: &Context, name: &str, suite: &dyn Sequence) -> Chosen {
        let tests = self.cover(context, name);

        let held_out = repok_reducer::held_out(&self.killers, &self.weights, suite.size());
        context.emit(Event::HeldOut {
            score: held_out,
            kills: self.killers.len(),
        });
        Chosen { tests, held_out }
    }

    fn cover(&self, context: &Context, name: &str) -> Vec<u64> {
        let text = format!("the fewest tests that keep every kill of {name}");
        let _step = context.step("Choosing", &text);

        let costs = self
            .ticks
            .clone()
            .unwrap_or_else(|| vec![1; self.tests.len()]);
        let is_late = || context.control.check().is_err();
        let cover = repok_reducer::cover(&self.killers, &costs, &self.pinned, &is_late);

        let in_units = |cost: u64| match self.ticks {
            Some(_) => Cost::Seconds(cost as f64 * TICK),
            None => Cost::Tests(cost),
        };
        context.emit(Event::CoverChosen(CoverChosen {
            of: name,
            tests: cover.tests.len(),
            kills: self.killers.len(),
            cost: in_units(cover.cost),
            lower_bound: in_units(cover.lower_bound),
        }));
        cover
            .tests
            .iter()
            .map(|&position| self.tests[position as usize])
            .collect()
    }
}

/// One row of a kill matrix, with the number of tests that it stands for.
#[derive(Default)]
struct Row {
    kills: Vec<Switch>,
    tests: u64,
}

/// The rows of the kill matrix by their test. Of the tests with the same kills, only the first and
/// those that are pinned have a row.
fn distinct_rows(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    from: &dyn Sequence,
    pins: &[u64],
) -> Result<BTreeMap<u64, Row>> {
    let mutants: Vec<Switch> = mutated
        .mutants
        .iter()
        .filter_map(|mutant| mutated.switch(mutant))
        .collect();
    let job = Job {
        tests: from,
        count: from.size(),
        mutants: &mutants,
        exhaustive: true,
    };
    let mut pool = mutated.program.load(context, tests)?.pool;

    // Results that differ from run to run kill nothing. If any do, a second pass leaves them aside.
    let mut rows = BTreeMap::new();
    for compare_results in [true, false] {
        rows = pins.iter().map(|&pin| (pin, Row::default())).collect();
        let mut by_kills = HashMap::new();
        let add = |test: u64, kills: &[(Switch, _)]| {
            let kills: Vec<Switch> = kills.iter().map(|&(mutant, _)| mutant).collect();
            if let Some(pinned) = rows.get_mut(&test) {
                pinned.kills.clone_from(&kills);
            }
            let (first, count) = by_kills.entry(kills).or_insert((test, 0));
            *first = test.min(*first);
            *count += 1;
        };

        let progress = context.progress("Mutating", &tests.set.routine, from.size());
        let is_stable = pool.matrix(&job, compare_results, add, |done| progress.advance(done))?;
        for (kills, (first, count)) in by_kills {
            rows.insert(
                first,
                Row {
                    kills,
                    tests: count,
                },
            );
        }
        if is_stable {
            break;
        }
    }
    Ok(rows)
}

/// The pins that are ids of this set's tests. Each must be in the suite.
fn pinned_tests(set: &TestSet, suite: &dyn Sequence, pins: &[String]) -> Result<Vec<u64>> {
    let mut ids: Vec<TestId> = pins.iter().map(|pin| pin.parse()).collect::<Result<_>>()?;
    ids.retain(|id| id.set == set.id);

    for TestId { set, index } in &ids {
        if !(0..suite.size()).any(|position| suite.test(position) == *index) {
            return Err(
                Error::usage(format!("--pin {set}-{index} names no test of the suite"))
                    .help("`repok show --suite NAME` lists them"),
            );
        }
    }
    Ok(ids.iter().map(|id| id.index).collect())
}

fn positions<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> Vec<u32> {
    (0..)
        .zip(items)
        .filter(|(_, item)| is_wanted(item))
        .map(|(position, _)| position)
        .collect()
}
