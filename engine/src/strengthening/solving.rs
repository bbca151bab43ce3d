//! Has the solver look for inputs that kill the mutants which invented ones have left, starting from those.

use super::runner::Runner;
use super::search::Search;
use repok_generator::strengthen::Input;
use repok_harness::Job;
use repok_model::protocol::Switch;
use repok_model::symbolic::Budget;
use repok_model::{Result, counted};
use repok_symbolic::Program;
use std::collections::{BTreeMap, BTreeSet};

/// The most inputs of one function that may be started from, and the most for one mutant.
const CANDIDATES: usize = 300;
const SEEDS: usize = 12;

/// Up to `most`, evenly apart.
fn spread<T>(all: &[T], most: usize) -> impl Iterator<Item = &T> {
    all.iter().step_by(all.len().div_ceil(most).max(1))
}

/// Adds the killers that it finds to the search. It gives the mutants that it was tried on.
pub(super) fn solve(
    runner: &Runner,
    search: &mut Search,
    ir: &str,
    budget: &Budget,
) -> Result<BTreeSet<Switch>> {
    let (context, mut program, mut corpus) = (
        runner.context,
        Program::new(ir)?,
        std::mem::take(&mut search.corpus),
    );
    corpus.retain(|input| !search.is_refused(input.callable));
    corpus.sort_by_cached_key(|input| (input.callable, input.size()));
    let mut corpus = Vec::from_iter(
        corpus
            .chunk_by(|a, b| a.callable == b.callable)
            .flat_map(|own| spread(own, CANDIDATES))
            .cloned(),
    );
    corpus.sort_by_cached_key(Input::size);
    let (mutants, mut reaching) = (
        Vec::from_iter(search.live.iter().copied()),
        BTreeMap::<u32, Vec<&Input>>::new(),
    );
    runner.with_pools(&corpus, |pool, all| {
        let alone = Vec::from_iter(all.iter().map(|&test| vec![test]));
        let jobs = Vec::from_iter(alone.iter().map(|tests| Job {
            tests,
            count: 1,
            mutants: &mutants,
            exhaustive: false,
        }));
        for (test, judged) in all
            .into_iter()
            .zip(pool.judge(&jobs, false, |_, _, _| {}, |_| {})?)
        {
            judged.reached.into_iter().for_each(|site| {
                reaching
                    .entry(site)
                    .or_default()
                    .push(&corpus[test as usize])
            });
        }
        Ok(())
    })?;
    let (progress, mut tried) = (
        context.progress(
            "Solving",
            &counted(mutants.len() as u64, "mutant"),
            mutants.len() as u64,
        ),
        BTreeSet::new(),
    );
    for mutant in mutants {
        progress.advance(1);
        // Sites are numbered in the order of the source, so the way to one that nothing reaches is likely to pass an earlier one.
        let Some((_, inputs)) = reaching
            .range(..=mutant.site)
            .next_back()
            .filter(|_| search.live.contains(&mutant))
        else {
            continue;
        };
        let seeds = Vec::from_iter(spread(inputs, SEEDS));
        let pieces = Vec::from_iter(seeds.iter().map(|seed| seed.pieces(runner.catalog)));
        let tapes = repok_symbolic::separate(&mut program, mutant, &pieces, budget, &|| {
            context.control.check().is_err()
        });
        let found = Vec::from_iter(
            tapes
                .iter()
                .filter_map(|tape| seeds.iter().find_map(|seed| seed.refilled(tape))),
        );
        for (input, kills) in found
            .iter()
            .zip(runner.kills(&found, &Vec::from_iter(search.live.iter().copied()))?)
        {
            if kills.iter().filter(|&own| search.live.remove(own)).count() > 0 {
                search.killers.push(input.clone());
            }
        }
        tried.insert(mutant);
    }
    Ok(tried)
}
