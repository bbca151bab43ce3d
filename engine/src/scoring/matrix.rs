//! Finds every test of a suite that kills each mutant.

use crate::Context;
use crate::program::Mutated;
use crate::stored::Tests;
use repok_harness::Job;
use repok_model::id::MutantId;
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::protocol::Switch;
use repok_model::suite::Suite;
use repok_model::{Error, Result, grouped};
use std::collections::{BTreeMap, BTreeSet};

/// A matrix is stored only for a suite with at most this many pairs of a test and a mutant.
const MAX_PAIRS: u64 = 20_000_000;

/// Adds every kill of every test to a suite's score.
pub fn add_matrix(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    suite: &Suite,
    score: &mut Score,
) -> Result<()> {
    let routine = &tests.set.routine;
    let killed = killed_mutants(mutated, score);
    if suite.tests.saturating_mul(killed.len() as u64) > MAX_PAIRS {
        let message = format!(
            "the matrix of `{}` for `{routine}` would have more than {} pairs",
            suite.name,
            grouped(MAX_PAIRS)
        );
        return Err(Error::usage(message).help(
            "name a smaller suite with --suite; `repok reduce --criterion mutation` needs no \
             stored matrix",
        ));
    }

    let switches: Vec<Switch> = killed.keys().copied().collect();
    let job = Job {
        tests: &*tests.sequence(suite)?,
        count: suite.tests,
        mutants: &switches,
        exhaustive: true,
    };
    let mut matrix = Vec::new();
    let add_row = |test, kills: &[(Switch, Status)]| {
        matrix.extend(kills.iter().map(|(switch, status)| Verdict {
            mutant: killed[switch].clone(),
            status: *status,
            test: Some(test),
        }));
    };

    let progress = context.progress("Crossing", routine, suite.tests);
    let mut pool = mutated.program.load(context, tests)?.pool;
    pool.matrix(&job, score.oracle == Oracle::Result, add_row, |done| {
        progress.advance(done)
    })?;
    score.matrix = Some(matrix);
    Ok(())
}

fn killed_mutants<'a>(mutated: &'a Mutated, score: &Score) -> BTreeMap<Switch, &'a MutantId> {
    let killed: BTreeSet<&MutantId> = score
        .verdicts
        .iter()
        .filter(|verdict| verdict.status.is_killed())
        .map(|verdict| &verdict.mutant)
        .collect();

    mutated
        .mutants
        .iter()
        .filter(|seeded| killed.contains(&seeded.mutant.id))
        .filter_map(|seeded| Some((mutated.switch(seeded)?, &seeded.mutant.id)))
        .collect()
}
