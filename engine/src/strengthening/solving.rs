//! Has the solver look for tests that kill the mutants which drawn tests have left. It starts from
//! drawn tests that reach each mutant.

use crate::drawing::{Runner, Search, intermediate_code, job, spread};
use repok_harness::Job;
use repok_model::protocol::Switch;
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use repok_model::{Result, counted};
use repok_mutator::Seeded;
use repok_symbolic::Program;
use std::collections::{BTreeMap, BTreeSet};

/// The most tests of one routine that may be started from.
const MOST_CANDIDATES: usize = 300;
/// The most that are started from for one mutant.
const MOST_SEEDS: usize = 12;
/// The `n`th attempt in a row at one function gets an `n`th of the budget, but no less than this share.
const MOST_DIVISOR: usize = 8;

/// Adds the killers that it finds to the search, and gives the mutants that it was tried on.
pub(super) fn solve(
    runner: &Runner,
    search: &mut Search,
    seeded: &BTreeMap<Switch, &Seeded>,
    budget: &Budget,
) -> Result<BTreeSet<Switch>> {
    let context = runner.context;
    let mut tried = BTreeSet::new();
    let candidates = candidates(runner, search);
    if budget.queries == 0 || search.live.is_empty() || candidates.is_empty() {
        return Ok(tried);
    }
    let Some(ir) = intermediate_code(runner)? else {
        return Ok(tried);
    };
    let mut program = Program::new(&ir)?;

    let mutants: Vec<Switch> = search.live.iter().copied().collect();
    let reaching = reaching(runner, &candidates, &mutants)?;
    let count = mutants.len() as u64;
    let progress = context.progress("Solving", &counted(count, "mutant"), count);
    let is_stopped = || context.control.check().is_err();

    let mut attempts = BTreeMap::new();
    for mutant in mutants {
        progress.advance(1);

        // Sites are numbered in the order of the source, so the way to one that nothing reaches is
        // likely to pass an earlier one.
        if search.live.contains(&mutant)
            && let Some((_, tests)) = reaching.range(..=mutant.site).next_back()
        {
            // The mutants of one function lie on the same paths, so each failure there makes the next
            // likelier. Those that are left are mostly equivalent.
            let attempt = attempts.entry(seeded[&mutant].function).or_insert(1);
            let budget = Budget {
                queries: budget.queries.div_ceil(*attempt as u64),
                ..budget.clone()
            };

            let seeds =
                spread(tests, MOST_SEEDS.div_ceil(*attempt)).map(|test| runner.inputs.seed(test));
            let seeds: Vec<Seed> = seeds.collect();
            let found =
                repok_symbolic::separate(&mut program, mutant, &seeds, &budget, &is_stopped);
            keep_killers(runner, search, &found)?;
            *attempt = if search.live.contains(&mutant) {
                MOST_DIVISOR.min(*attempt + 1)
            } else {
                1
            };
            tried.insert(mutant);
        }
    }
    Ok(tried)
}

/// Some of each routine's tests from the corpus, the smallest first.
fn candidates(runner: &Runner, search: &Search) -> Vec<Test> {
    let size = |test: &Test| runner.inputs.measure(test).size;

    let mut corpus: Vec<&Test> = search.corpus.iter().collect();
    corpus.retain(|test| search.tried[test.routine].refusal.is_none());
    corpus.sort_by_cached_key(|test| (test.routine, size(test)));

    let mut candidates: Vec<Test> = corpus
        .chunk_by(|a, b| a.routine == b.routine)
        .flat_map(|of_routine| spread(of_routine, MOST_CANDIDATES))
        .map(|&test| test.clone())
        .collect();
    candidates.sort_by_cached_key(size);
    candidates
}

/// By the site of a mutant, the tests that reach it.
fn reaching<'a>(
    runner: &Runner,
    tests: &'a [Test],
    mutants: &[Switch],
) -> Result<BTreeMap<u32, Vec<&'a Test>>> {
    let alone: Vec<Vec<u64>> = (0..tests.len() as u64).map(|test| vec![test]).collect();
    let jobs: Vec<Job> = alone.iter().map(|test| job(test, mutants)).collect();
    let results = runner
        .workers(tests)?
        .pool
        .judge(&jobs, false, |_, _, _| {}, |_| {})?;

    let mut reaching: BTreeMap<u32, Vec<&Test>> = BTreeMap::new();
    for (test, judged) in tests.iter().zip(results) {
        for site in judged.reached {
            reaching.entry(site).or_default().push(test);
        }
    }
    Ok(reaching)
}

/// The solver shows only that the two runs differ. A native run tells whether a test can see that.
fn keep_killers(runner: &Runner, search: &mut Search, found: &[Test]) -> Result<()> {
    let live: Vec<Switch> = search.live.iter().copied().collect();
    for (test, kills) in found.iter().zip(runner.kills(found, &live)?) {
        if kills.iter().any(|mutant| search.live.contains(mutant)) {
            search.live.retain(|mutant| !kills.contains(mutant));
            search.killers.push(test.clone());
        }
    }
    Ok(())
}
