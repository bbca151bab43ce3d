//! Goes from all the tests that killed something to a few small ones.

use crate::drawing::{Outcome, Runner};
use crate::shrinking::Batch;
use repok_model::Result;
use repok_model::protocol::Switch;
use repok_model::values::Test;
use std::collections::{BTreeMap, BTreeSet};

/// Other processes must see the same this often. Two keys of a hash map come in one order half the
/// time.
const REPEATS: u32 = 12;
/// A test costs this much beside its size, so that the fewest are chosen before the shortest.
const TEST_COST: u64 = 500;

pub(super) struct Chosen {
    pub(super) test: Test,
    pub(super) outcome: Outcome,
    pub(super) kills: Vec<Switch>,
}

/// The tests come in the order of the functions that they call.
pub(super) fn choose(runner: &Runner, killers: &[Test], mutants: &[Switch]) -> Result<Vec<Chosen>> {
    let first_choice = cover(runner, killers.to_vec(), mutants)?;
    let progress = (runner.context).progress("Shrinking", "the tests", first_choice.len() as u64);

    let mut candidates = Vec::new();
    let mut covered = BTreeSet::new();
    for (position, chosen) in first_choice.iter().enumerate() {
        // A test has to keep only the kills that no shrunk one has, and no later one.
        let later = &first_choice[position + 1..];
        let mut duty = chosen.kills.clone();
        duty.retain(|mutant| {
            !covered.contains(mutant) && later.iter().all(|other| !other.kills.contains(mutant))
        });

        let mut workers = runner.workers(&[])?;
        let first_good = |tests: &[Test]| {
            let position = workers.first_to_kill(tests, &duty)?;
            Ok(position.map_or(Batch::NoneGood, Batch::Good))
        };
        let shrunk = [runner.shrink(&chosen.test, |_| true, first_good)?];
        covered.extend(workers.kills(&shrunk, mutants)?.concat());
        candidates.extend(shrunk);
        progress.advance(1);
    }

    // A shrunk test may turn out unsteady, so the first choice stays in the running.
    candidates.extend(first_choice.into_iter().map(|chosen| chosen.test));
    cover(runner, candidates, mutants)
}

/// The cheapest of the steady tests that together have all the kills of those.
fn cover(runner: &Runner, tests: Vec<Test>, mutants: &[Switch]) -> Result<Vec<Chosen>> {
    let candidates = steady(runner, tests, mutants)?;

    let mut killers: BTreeMap<Switch, Vec<u32>> = BTreeMap::new();
    for (position, candidate) in (0..).zip(&candidates) {
        for &mutant in &candidate.kills {
            killers.entry(mutant).or_default().push(position);
        }
    }

    // A test of a public function outlasts a change of the private ones, and one of a value outlasts
    // a change of how it is printed.
    let rank = |&position: &u32| {
        let test = &candidates[position as usize].test;
        (runner.is_public(test), !runner.shows_debug(test))
    };
    for positions in killers.values_mut() {
        let best = positions.iter().map(rank).max();
        positions.retain(|position| Some(rank(position)) == best);
    }

    let cost = |candidate: &Chosen| TEST_COST + runner.inputs.measure(&candidate.test).size;
    let costs: Vec<u64> = candidates.iter().map(cost).collect();
    let requirements: Vec<Vec<u32>> = killers.into_values().collect();
    let is_stopped = || runner.context.control.check().is_err();
    let kept = repok_reducer::cover(&requirements, &costs, &[], &is_stopped).tests;

    let numbered = (0..).zip(candidates);
    let kept = numbered.filter(|(position, _)| kept.contains(position));
    Ok(kept.map(|(_, candidate)| candidate).collect())
}

/// Those of the tests that give the same in every process, each with its kills.
fn steady(runner: &Runner, mut tests: Vec<Test>, mutants: &[Switch]) -> Result<Vec<Chosen>> {
    tests.sort();
    tests.dedup();

    let mut outcomes = runner.outcomes(&tests)?;
    for _ in 0..REPEATS {
        for (first, again) in outcomes.iter_mut().zip(runner.outcomes(&tests)?) {
            if *first != again {
                *first = Outcome::Unmade;
            }
        }
    }

    let kills = runner.kills(&tests, mutants)?;
    let mut steady = Vec::new();
    for ((test, outcome), kills) in tests.into_iter().zip(outcomes).zip(kills) {
        if outcome.is_worth_asserting() {
            steady.push(Chosen {
                test,
                outcome,
                kills,
            });
        }
    }
    Ok(steady)
}
