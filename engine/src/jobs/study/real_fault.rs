//! Finds whether each suite tells a version with a real fault from the one that mends it.
//!
//! The suites are made and reduced on the faulty version, as its author's would have been. A test is
//! *telling* if `repok test` would report another result for it on the fixed one.

use crate::program::Program;
use crate::stored::Tests;
use crate::{Context, faults, replay};
use repok_data::Database;
use repok_model::id::Digest;
use repok_model::suite::{Sequence, Suite};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

/// Stores how many telling tests each suite has. The first of the `suites` is the full one.
pub fn measure(
    context: &Context,
    database: &Database,
    [buggy, fixed]: [&Program; 2],
    tests: &Tests,
    suites: &[Suite],
) -> Result<()> {
    let all = tests.sequence(&suites[0])?;
    if all.size() > repok_reducer::MAX_LISTED {
        return Err(Error::usage("it has too many tests"));
    }

    let before = steady_results(context, buggy, tests, &*all)?;
    let after = steady_results(context, fixed, tests, &*all)?;
    let positions = (0..all.size()).filter(|&at| before[at as usize] != after[at as usize]);
    let telling: BTreeSet<u64> = positions.map(|position| all.test(position)).collect();

    for suite in suites {
        let sequence = tests.sequence(suite)?;
        let members = (0..sequence.size()).map(|position| sequence.test(position));
        let count = members.filter(|test| telling.contains(test)).count() as u64;
        let chance = chance_of_any(all.size(), telling.len() as u64, sequence.size());
        database.put_telling(&suite.id, count, chance)?;
    }
    Ok(())
}

/// A digest of what each test gives, which must be the same in new processes.
fn steady_results(
    context: &Context,
    program: &Program,
    tests: &Tests,
    all: &dyn Sequence,
) -> Result<Vec<u128>> {
    let write = replay::writer(program, tests)?;
    let run = || -> Result<Vec<u128>> {
        let mut answers = Vec::new();
        replay::replay(context, program, tests, all, |_, gave| {
            answers.push(gave.map(|gave| Digest::wide(write(&gave).as_bytes())));
        })?;

        // The line and the message of a panic change with the code around it.
        let of_fault = |fault| faults::nature(program.plan, &fault).kind as u128;
        Ok(answers
            .into_iter()
            .map(|it| it.unwrap_or_else(of_fault))
            .collect())
    };

    let results = run()?;
    if run()? != results {
        return Err(Error::usage("its results differ from run to run"));
    }
    Ok(results)
}

/// The chance that `drawn` of `all` tests, none twice, include one of the `telling` ones.
fn chance_of_any(all: u64, telling: u64, drawn: u64) -> f64 {
    let misses = (0..drawn).map(|taken| {
        let left = all - taken;
        left.saturating_sub(telling) as f64 / left as f64
    });
    1.0 - misses.product::<f64>()
}

#[test]
fn the_chance_is_the_share_of_all_suites_that_have_a_telling_test() {
    for (telling, drawn) in [(0, 3), (1, 1), (2, 3), (3, 6), (1, 8)] {
        let suites = (0..1u32 << 8).filter(|suite| suite.count_ones() == drawn);
        let detecting = suites.clone().filter(|suite| suite % (1 << telling) > 0);
        let share = detecting.count() as f64 / suites.count() as f64;
        assert!((chance_of_any(8, telling, drawn.into()) - share).abs() < 1e-12);
    }
}
