//! From the inputs that killed something to a few small tests.

use super::runner::{Runner, is_test};
use crate::shrinking::{self, Batch, Effort, invented};
use repok_generator::strengthen::Input;
use repok_model::Result;
use repok_model::protocol::{Fault, Switch};
use std::collections::{BTreeMap, BTreeSet};

/// Other processes must see the same this often. Two keys of a hash map come in one order half the time.
const REPEATS: u32 = 12;
/// A test costs this much beside its size, so that the fewest are chosen before the shortest.
const TEST_COST: u64 = 500;
const EFFORT: Effort = Effort {
    batch_size: 64,
    most_batches: 200,
    most_steps: usize::MAX,
};
const SHOWN_FAILURES: usize = 10;

pub(super) struct Chosen {
    pub(super) input: Input,
    pub(super) seen: Vec<u8>,
    pub(super) kills: Vec<Switch>,
}

/// In the order of the functions that they call.
pub(super) fn choose(
    runner: &Runner,
    killers: &[Input],
    mutants: &[Switch],
) -> Result<Vec<Chosen>> {
    let first = cover(runner, killers.to_vec(), mutants)?;
    let (mut shrunk, mut covered) = (Vec::new(), BTreeSet::new());
    let progress = runner
        .context
        .progress("Shrinking", "the tests", first.len() as u64);
    for test in &first {
        // A test has to keep only the kills that no shrunk one has, and no later one.
        let later = &first[shrunk.len() + 1..];
        let mut duty = test.kills.clone();
        duty.retain(|mutant| {
            !covered.contains(mutant) && later.iter().all(|other| !other.kills.contains(mutant))
        });
        let small = shrink(runner, &test.input, |inputs| {
            let kills = runner.kills(inputs, &duty)?;
            Ok(Batch::first_good(&kills, |kills| *kills == duty))
        })?;
        covered.extend(
            runner
                .kills(std::slice::from_ref(&small), mutants)?
                .concat(),
        );
        shrunk.push(small);
        progress.advance(1);
    }
    cover(
        runner,
        shrunk
            .into_iter()
            .chain(first.into_iter().map(|test| test.input))
            .collect(),
        mutants,
    )
}

fn shrink(
    runner: &Runner,
    input: &Input,
    run: impl FnMut(&[Input]) -> Result<Batch>,
) -> Result<Input> {
    let simpler = |input: &Input| invented::simpler(runner.catalog, input);
    shrinking::shrink(input.clone(), &EFFORT, simpler, run)
}

/// The cheapest of the inputs that give the same in every run, with all the kills of those. Public calls come first.
fn cover(runner: &Runner, mut inputs: Vec<Input>, mutants: &[Switch]) -> Result<Vec<Chosen>> {
    inputs.sort();
    inputs.dedup();
    let (seen, mut kills) = (runner.observe(&inputs)?, runner.kills(&inputs, mutants)?);
    for _ in 0..REPEATS {
        let again = runner.observe(&inputs)?;
        (0..inputs.len())
            .filter(|&at| again[at] != seen[at] || !is_test(&seen[at]))
            .for_each(|at| kills[at].clear());
    }
    let is_public = |at: u32| runner.catalog.callables[inputs[at as usize].callable].is_public;
    let mut killers: BTreeMap<Switch, Vec<u32>> = BTreeMap::new();
    kills.iter().zip(0..).for_each(|(row, at)| {
        row.iter()
            .for_each(|&mutant| killers.entry(mutant).or_default().push(at))
    });
    for own in killers
        .values_mut()
        .filter(|own| own.iter().any(|&at| is_public(at)))
    {
        own.retain(|&at| is_public(at));
    }
    let costs = Vec::from_iter(inputs.iter().map(|input| TEST_COST + input.size()));
    let kept = repok_reducer::cover(&Vec::from_iter(killers.into_values()), &costs, &[], &|| {
        runner.context.control.check().is_err()
    })
    .tests;
    let chosen = |at: usize| Chosen {
        input: inputs[at].clone(),
        seen: seen[at].clone().unwrap_or_default(),
        kills: kills[at].clone(),
    };
    Ok(kept.into_iter().map(|at| chosen(at as usize)).collect())
}

/// The smallest inputs on which the unmutated code panics, each with where and why.
pub(super) fn failures(
    runner: &Runner,
    found: &BTreeMap<(String, u32), Input>,
) -> Result<Vec<(Input, String)>> {
    let mut all = Vec::new();
    let is_public = |input: &Input| runner.catalog.callables[input.callable].is_public;
    for ((file, line), input) in found
        .iter()
        .filter(|(place, input)| !place.0.starts_with('/') && is_public(input))
        .take(SHOWN_FAILURES)
    {
        let message = |seen: &super::runner::Answer| match seen {
            Err(Fault::Panic {
                message,
                file: own,
                line: at,
            }) if (own, at) == (file, line) => Some(message.clone()),
            _ => None,
        };
        let small = shrink(runner, input, |inputs| {
            let answers = runner.observe(inputs)?;
            Ok(Batch::first_good(&answers, |seen| message(seen).is_some()))
        })?;
        let message = message(&runner.observe(std::slice::from_ref(&small))?[0]);
        all.extend(message.map(|message| (small, format!("panics at {file}:{line}: {message}"))));
    }
    Ok(all)
}
