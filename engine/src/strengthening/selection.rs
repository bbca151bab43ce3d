//! Goes from all the tests that killed something to a few small ones.

use crate::drawing::{Duty, Outcome, Runner, job};
use crate::shrinking::Batch;
use repok_model::Result;
use repok_model::protocol::Switch;
use repok_model::values::Test;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Other processes must see the same this often. Two keys of a hash map come in one order half the
/// time.
const REPEATS: u32 = 12;
/// A test costs this much beside its size, so that the fewest are chosen before the shortest.
const TEST_COST: u64 = 500;

/// Up to this many pairs of a test and a mutant, the choice is made among all tests.
const MOST_PAIRS: usize = 20_000;

pub(super) struct Choice {
    /// In the order of the functions that they call.
    pub(super) tests: Vec<Chosen>,
    /// Other killers, which have not been shrunk.
    pub(super) spares: Vec<Chosen>,
}

#[derive(Clone)]
pub(super) struct Chosen {
    pub(super) test: Test,
    pub(super) outcome: Outcome,
    /// In order.
    pub(super) kills: Vec<Switch>,
}

pub(super) fn choose(runner: &Runner, killers: &[Test], mutants: &[Switch]) -> Result<Choice> {
    let killers = needed(runner, steady(runner, killers.to_vec())?, mutants)?;
    let spares = with_kills(runner, killers, mutants)?;
    let first_choice = cover(runner, spares.clone());
    let progress = (runner.context).progress("Shrinking", "the tests", first_choice.len() as u64);

    let mut workers = runner.workers(&[])?;
    let mut shrunk = BTreeMap::new();
    let mut covered = BTreeSet::<Switch>::new();
    for (position, chosen) in first_choice.iter().enumerate() {
        // A test has to keep only the kills that no shrunk one has, and no later one.
        let later = &first_choice[position + 1..];
        let is_left = |mutant: &Switch| {
            let mut others = later.iter().map(|other| &other.kills);
            !covered.contains(mutant) && others.all(|kills| kills.binary_search(mutant).is_err())
        };
        let mut duty = Duty::new(chosen.kills.iter().copied().filter(is_left).collect());

        let first_good = |tests: &[Test]| {
            let position = workers.first_to_meet(tests, &mut duty)?;
            Ok(position.map_or(Batch::NoneGood, Batch::Good))
        };
        let smaller = runner.shrink(&chosen.test, |_| true, first_good)?;
        if smaller == chosen.test {
            covered.extend(&chosen.kills);
        } else {
            let kills = workers
                .kills(std::slice::from_ref(&smaller), mutants)?
                .concat();
            covered.extend(&kills);
            shrunk.insert(smaller, kills);
        }
        progress.advance(1);
    }

    // A shrunk test may turn out unsteady, so the first choice stays in the running.
    let mut candidates = first_choice;
    for mut candidate in steady(runner, shrunk.keys().cloned().collect())? {
        candidate.kills = shrunk.remove(&candidate.test).unwrap_or_default();
        candidates.push(candidate);
    }
    candidates.sort_by(|a, b| a.test.cmp(&b.test));
    let tests = cover(runner, candidates);
    Ok(Choice { tests, spares })
}

/// Drops the tests that kill nothing which a later one does not. To find all the kills of each would
/// take far longer, and the later killers of a search kill much that the first ones did.
fn needed(runner: &Runner, mut tests: Vec<Chosen>, mutants: &[Switch]) -> Result<Vec<Chosen>> {
    if tests.len() * mutants.len() <= MOST_PAIRS {
        return Ok(tests);
    }
    tests.reverse();
    tests.sort_by_key(|chosen| Reverse(rank(runner, &chosen.test)));

    let listed: Vec<Test> = tests.iter().map(|chosen| chosen.test.clone()).collect();
    let numbers: Vec<u64> = (0..listed.len() as u64).collect();
    let mut pool = runner.workers(&listed)?.pool;
    let judged = pool.judge(&[job(&numbers, mutants)], true, |_, _, _| {}, |_| {})?;

    let kills = judged[0].kills.values();
    let firsts: BTreeSet<u64> = kills.map(|kill| kill.position).collect();
    let kept = (0..)
        .zip(tests)
        .filter(|(number, _)| firsts.contains(number));
    Ok(kept.map(|(_, chosen)| chosen).collect())
}

/// The same tests, in the order of their functions, each with all its kills.
fn with_kills(runner: &Runner, mut tests: Vec<Chosen>, mutants: &[Switch]) -> Result<Vec<Chosen>> {
    tests.sort_by(|a, b| a.test.cmp(&b.test));

    let listed: Vec<Test> = tests.iter().map(|chosen| chosen.test.clone()).collect();
    for (chosen, kills) in tests.iter_mut().zip(runner.kills(&listed, mutants)?) {
        chosen.kills = kills;
    }
    Ok(tests)
}

/// The greater is the better. A test of a public function outlasts a change of the private ones, and
/// one of a value outlasts a change of how that is printed.
fn rank(runner: &Runner, test: &Test) -> impl Ord + use<> {
    (runner.is_public(test), !runner.shows_debug(test))
}

/// The cheapest of the tests that together have all the kills of those.
fn cover(runner: &Runner, candidates: Vec<Chosen>) -> Vec<Chosen> {
    let mut killers: BTreeMap<Switch, Vec<u32>> = BTreeMap::new();
    for (position, candidate) in (0..).zip(&candidates) {
        for &mutant in &candidate.kills {
            killers.entry(mutant).or_default().push(position);
        }
    }

    let rank = |&position: &u32| rank(runner, &candidates[position as usize].test);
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
    kept.map(|(_, candidate)| candidate).collect()
}

/// Those of the tests that give the same in every process, in their order. They have no kills yet.
fn steady(runner: &Runner, tests: Vec<Test>) -> Result<Vec<Chosen>> {
    let mut outcomes = runner.outcomes(&tests)?;
    for _ in 0..REPEATS {
        for (first, again) in outcomes.iter_mut().zip(runner.outcomes(&tests)?) {
            if *first != again {
                *first = Outcome::Unmade;
            }
        }
    }

    let mut steady = Vec::new();
    for (test, outcome) in tests.into_iter().zip(outcomes) {
        if outcome.is_worth_asserting() {
            let kills = Vec::new();
            steady.push(Chosen {
                test,
                outcome,
                kills,
            });
        }
    }
    Ok(steady)
}
