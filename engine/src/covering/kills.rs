//! The kills of generated tests, as what a cover must keep. Every mutant is run on each test.

use super::{Candidates, Row, pinned_tests};
use crate::Context;
use crate::program::Mutated;
use crate::stored::Tests;
use repok_harness::Job;
use repok_model::Result;
use repok_model::criterion::Cover;
use repok_model::protocol::Switch;
use repok_model::suite::Sequence;
use std::collections::{BTreeMap, HashMap};

pub fn by_kills(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Candidates> {
    let pins = pinned_tests(&tests.set, from, &wanted.pins)?;
    let rows = distinct_rows(context, mutated, tests, from, &pins)?;
    Ok(Candidates::of_rows(rows, &pins))
}

/// The rows of the kill matrix by their test. Of the tests with the same kills, only the first and
/// those that are pinned have a row.
fn distinct_rows(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    from: &dyn Sequence,
    pins: &[u64],
) -> Result<BTreeMap<u64, Row<Switch>>> {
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
        rows = pins
            .iter()
            .map(|&pin| {
                (
                    pin,
                    Row {
                        met: Vec::new(),
                        tests: 0,
                    },
                )
            })
            .collect();
        let mut by_kills = HashMap::new();
        let add = |test: u64, kills: &[(Switch, _)]| {
            let kills: Vec<Switch> = kills.iter().map(|&(mutant, _)| mutant).collect();
            if let Some(pinned) = rows.get_mut(&test) {
                pinned.met.clone_from(&kills);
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
                    met: kills,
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
