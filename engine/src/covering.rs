//! The criterion `mutation`: the fewest or the quickest tests that kill all that a suite kills.

use super::own::{Patterns, Stored};
use super::program::Mutated;
use super::stored::Tests;
use crate::Context;
use crate::events::{Cost, CoverChosen, Event};
use repok_harness::Job;
use repok_model::criterion::Cover;
use repok_model::id::TestId;
use repok_model::protocol::Switch;
use repok_model::suite::{HeldOut, Sequence};
use repok_model::{Error, Result};
use repok_reducer::{Covered, Kills};
use std::collections::{BTreeMap, HashMap};

/// Times are weighed in units of this many seconds.
const TICK: f64 = 1e-4;

/// The tests of a cover, and how such covers do on other mutants.
pub type Chosen = (Vec<u64>, HeldOut);

fn sorted(tests: &dyn Sequence) -> Vec<u64> {
    let mut all = Vec::from_iter((0..tests.size()).map(|position| tests.test(position)));
    all.sort_unstable();
    all
}

/// Covers the kills of the tests `from` of a crate's own.
pub fn of_own(
    context: &Context,
    stored: &Stored,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Chosen> {
    let (numbers, pins) = (sorted(from), Patterns::new(&wanted.pins)?);
    let own = Vec::from_iter(numbers.iter().map(|&number| &tests.own[number as usize]));
    if let Some(glob) = pins.unused(&Vec::from_iter(own.iter().flat_map(|test| test.names()))) {
        return Err(
            Error::usage(format!("--pin `{glob}` names no test of the suite"))
                .help("`repok report --table tests` lists them"),
        );
    }
    let killers = Kills::of(&stored.score)
        .ok_or_else(|| Error::bug("a score has no matrix"))?
        .killers(&numbers);
    let costs = Vec::from_iter(own.iter().map(|test| {
        if wanted.is_by_time {
            ((test.seconds / TICK).round() as u64).max(1)
        } else {
            1
        }
    }));
    let pinned = Vec::from_iter(
        own.iter()
            .zip(0..)
            .filter(|(test, _)| pins.fit(&test.names()))
            .map(|own| own.1),
    );
    let kept = choose(
        context,
        &stored.set.setting.subject,
        &numbers,
        (&killers, &costs, &pinned),
        wanted.is_by_time,
    );
    Ok((
        kept,
        held_out(context, &killers, &vec![1; numbers.len()], from.size()),
    ))
}

/// Covers those of generated tests. Of the tests with the same kills, only the first is a candidate.
pub fn of_generated(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Chosen> {
    let mutants = Vec::from_iter(
        mutated
            .mutants
            .iter()
            .filter_map(|mutant| mutant.switch(&mutated.program.patch).ok()),
    );
    let pins = wanted
        .pins
        .iter()
        .map(|pin| pin.parse())
        .collect::<Result<Vec<TestId>>>()?;
    let pins = Vec::from_iter(
        pins.into_iter()
            .filter(|pin| pin.set == tests.set.id)
            .map(|pin| pin.index),
    );
    if let Some(index) = pins
        .iter()
        .find(|&&pin| !(0..from.size()).any(|position| from.test(position) == pin))
    {
        return Err(Error::usage(format!(
            "--pin {}-{index} names no test of the suite",
            tests.set.id
        ))
        .help("`repok show --suite NAME` lists them"));
    }
    let mut pool = mutated.program.load(context, tests)?.pool;
    // Each row has the number of tests that it stands for.
    let mut rows: BTreeMap<u64, (Vec<Switch>, u64)> = BTreeMap::new();
    // Results that differ from run to run kill nothing.
    for compare_results in [true, false] {
        let (mut firsts, progress) = (
            HashMap::new(),
            context.progress("Mutating", &tests.set.routine, from.size()),
        );
        rows = pins.iter().map(|&pin| (pin, Default::default())).collect();
        let add = |test: u64, kills: &[(Switch, _)]| {
            let kills = Vec::from_iter(kills.iter().map(|kill| kill.0));
            rows.get_mut(&test)
                .into_iter()
                .for_each(|pinned| pinned.0.clone_from(&kills));
            let (first, count) = firsts.entry(kills).or_insert((test, 0));
            (*first, *count) = (test.min(*first), *count + 1);
        };
        let job = Job {
            tests: from,
            count: from.size(),
            mutants: &mutants,
            exhaustive: true,
        };
        let is_stable = pool.matrix(&job, compare_results, add, |amount| {
            progress.advance(amount)
        })?;
        rows.extend(
            firsts
                .into_iter()
                .map(|(kills, (test, count))| (test, (kills, count))),
        );
        if is_stable {
            break;
        }
    }
    let mut killers: BTreeMap<Switch, Vec<u32>> = BTreeMap::new();
    rows.values().zip(0..).for_each(|((kills, _), row)| {
        kills
            .iter()
            .for_each(|&mutant| killers.entry(mutant).or_default().push(row))
    });
    let (numbers, weights): (Vec<u64>, Vec<u64>) =
        rows.into_iter().map(|(test, row)| (test, row.1)).unzip();
    let pinned = Vec::from_iter(
        numbers
            .iter()
            .zip(0..)
            .filter(|own| pins.contains(own.0))
            .map(|own| own.1),
    );
    let killers = Vec::from_iter(killers.into_values());
    let kept = choose(
        context,
        &tests.set.routine,
        &numbers,
        (&killers, &vec![1; numbers.len()], &pinned),
        false,
    );
    Ok((kept, held_out(context, &killers, &weights, from.size())))
}

fn held_out(context: &Context, killers: &[Vec<u32>], weights: &[u64], tests: u64) -> HeldOut {
    let score = repok_reducer::held_out(killers, weights, tests);
    context.emit(Event::HeldOut {
        score,
        kills: killers.len(),
    });
    score
}

/// Says how good the choice is known to be.
fn choose(
    context: &Context,
    name: &str,
    numbers: &[u64],
    (killers, costs, pinned): (&[Vec<u32>], &[u64], &[u32]),
    is_by_time: bool,
) -> Vec<u64> {
    let _step = context.step(
        "Choosing",
        &format!("the fewest tests that keep every kill of {name}"),
    );
    let Covered {
        tests,
        cost,
        lower_bound,
    } = repok_reducer::cover(killers, costs, pinned, &|| context.control.check().is_err());
    let amount = |cost: u64| {
        if is_by_time {
            Cost::Seconds(cost as f64 * TICK)
        } else {
            Cost::Tests(cost)
        }
    };
    context.emit(Event::CoverChosen(CoverChosen {
        of: name,
        tests: tests.len(),
        kills: killers.len(),
        cost: amount(cost),
        lower_bound: amount(lower_bound),
    }));
    tests
        .into_iter()
        .map(|position| numbers[position as usize])
        .collect()
}
