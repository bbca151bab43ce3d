//! The requirements of tests that are known by name: a crate's own, and imported ones.

use super::{Candidates, TICK, positions};
use crate::own::Patterns;
use crate::stored::Tests;
use repok_model::cargo::OwnTest;
use repok_model::criterion::Cover;
use repok_model::suite::{Labels, Requirement, Sequence};
use repok_model::{Error, Result};
use repok_reducer::Kills;
use std::collections::BTreeMap;

/// What the database holds of the tests.
pub enum Known<'a> {
    Kills(Kills<'a>),
    Requirements(Vec<Requirement>),
    /// The meaning of a test's label has a line for each branch that it takes.
    Branches(&'a Labels),
}

pub fn of_named(
    known: &Known,
    tests: &Tests,
    from: &dyn Sequence,
    wanted: &Cover,
) -> Result<Candidates> {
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

    let cost = |test: &&OwnTest| match wanted.is_by_time {
        true => ((test.seconds / TICK).round() as u64).max(1),
        false => 1,
    };
    Ok(Candidates {
        requirements: known.among(&numbers),
        weights: vec![1; numbers.len()],
        costs: named.iter().map(cost).collect(),
        pinned: positions(&named, |test| pins.fit(&test.names())),
        tests: numbers,
    })
}

impl Known<'_> {
    /// For each requirement that some of these ascending tests meet, their positions.
    fn among(&self, tests: &[u64]) -> Vec<Vec<u32>> {
        match self {
            Known::Kills(kills) => kills.killers(tests),
            Known::Requirements(requirements) => {
                let position = |&test: &u32| Some(tests.binary_search(&test.into()).ok()? as u32);
                let meeting =
                    |it: &Requirement| Vec::from_iter(it.tests.iter().filter_map(position));
                requirements
                    .iter()
                    .map(meeting)
                    .filter(|it| !it.is_empty())
                    .collect()
            }
            Known::Branches(labels) => {
                let mut takers: BTreeMap<&str, Vec<u32>> = BTreeMap::new();
                for (position, &test) in (0..).zip(tests) {
                    let meaning = labels.meanings.get(labels.of(test) as usize);
                    for branch in meaning.into_iter().flat_map(|text| text.lines()) {
                        takers.entry(branch).or_default().push(position);
                    }
                }

                // A macro may put several branches at one place.
                takers.values_mut().for_each(Vec::dedup);
                takers.into_values().collect()
            }
        }
    }
}
