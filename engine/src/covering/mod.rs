//! The fewest or the quickest tests that meet all the *requirements* that a suite meets.
//!
//! A requirement is a kill, a branch, or an operand's deciding its condition. Each child of this module
//! finds those of one sort, as [`Candidates`].

mod branches;
mod kills;
mod named;

pub use branches::Branches;
pub use kills::by_kills;
pub use named::{Known, of_named};

use crate::Context;
use crate::events::{Cost, CoverChosen, Event};
use repok_model::criterion::{Algorithm, Cover};
use repok_model::id::TestId;
use repok_model::suite::{HeldOut, Sequence, TestSet};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, HashSet};

/// Times are weighed in units of this many seconds.
const TICK: f64 = 1e-4;

/// The tests that a cover is chosen from. The other fields go by positions among these.
pub struct Candidates {
    tests: Vec<u64>,
    /// For each requirement, the candidates that meet it.
    requirements: Vec<Vec<u32>>,
    /// How many tests of the suite each stands for.
    weights: Vec<u64>,
    /// The run time of each in ticks, if that is to be made least. Otherwise each costs 1.
    costs: Vec<u64>,
    /// Those that are kept whatever they meet.
    pinned: Vec<u32>,
}

/// The requirements that a test meets, with the number of tests that it stands for.
struct Row<R> {
    met: Vec<R>,
    tests: u64,
}

impl Candidates {
    /// The rows are by their tests.
    fn of_rows<R: Ord + Copy>(rows: BTreeMap<u64, Row<R>>, pins: &[u64]) -> Candidates {
        let mut requirements: BTreeMap<R, Vec<u32>> = BTreeMap::new();
        for (position, row) in (0..).zip(rows.values()) {
            for &requirement in &row.met {
                requirements.entry(requirement).or_default().push(position);
            }
        }

        let tests: Vec<u64> = rows.keys().copied().collect();
        Candidates {
            requirements: requirements.into_values().collect(),
            weights: rows.values().map(|row| row.tests).collect(),
            costs: vec![1; tests.len()],
            pinned: positions(&tests, |test| pins.contains(test)),
            tests,
        }
    }

    /// Fills in a cover of the tests of `name`, and reports how good it is known to be. The `noun` is for
    /// one requirement.
    pub fn choose(
        &self,
        context: &Context,
        name: &str,
        noun: &str,
        cover: &mut Cover,
    ) -> Result<()> {
        let _step = context.step(
            "Choosing",
            &format!("the fewest tests that keep every {noun} of {name}"),
        );
        let is_late = || context.control.check().is_err();
        let Candidates {
            requirements,
            costs,
            pinned,
            ..
        } = self;
        let found = repok_reducer::cover_by(cover.algorithm, requirements, costs, pinned, &is_late);
        if cover.algorithm != Algorithm::Exact {
            context.control.check()?;
        }

        let in_units = |cost: u64| match cover.is_by_time {
            true => Cost::Seconds(cost as f64 * TICK),
            false => Cost::Tests(cost),
        };
        context.emit(Event::CoverChosen(CoverChosen {
            of: name,
            algorithm: cover.algorithm,
            tests: found.tests.len(),
            kept: requirements.len(),
            noun,
            cost: in_units(found.cost),
            lower_bound: in_units(found.lower_bound),
        }));

        cover.tests = self.numbers(&found.tests);
        cover.lower_bound = Some(found.lower_bound);
        Ok(())
    }

    /// Reports how covers of some kills do on mutants that they were not chosen for.
    pub fn hold_out(&self, context: &Context, suite: &dyn Sequence) -> HeldOut {
        let score = repok_reducer::held_out(&self.requirements, &self.weights, suite.size());
        context.emit(Event::HeldOut {
            score,
            kills: self.requirements.len(),
        });
        score
    }

    /// The tests of their `suite`: first those that add the most, and then the rest as they were.
    pub fn sorted(&self, suite: &dyn Sequence) -> Vec<u64> {
        let mut order = self.numbers(&repok_reducer::by_added_worth(
            &self.requirements,
            &self.costs,
        ));
        let placed: HashSet<u64> = order.iter().copied().collect();

        let tests = (0..suite.size()).map(|position| suite.test(position));
        order.extend(tests.filter(|test| !placed.contains(test)));
        order
    }

    fn numbers(&self, positions: &[u32]) -> Vec<u64> {
        positions
            .iter()
            .map(|&it| self.tests[it as usize])
            .collect()
    }
}

/// The pins that are ids of this set's tests. Each must be in the suite.
fn pinned_tests(set: &TestSet, suite: &dyn Sequence, pins: &[String]) -> Result<Vec<u64>> {
    let mut ids: Vec<TestId> = pins.iter().map(|pin| pin.parse()).collect::<Result<_>>()?;
    ids.retain(|id| id.set == set.id);

    for TestId { set, index } in &ids {
        if !(0..suite.size()).any(|position| suite.test(position) == *index) {
            return Err(
                Error::usage(format!("--pin {set}-{index} names no test of the suite"))
                    .help("`repok show --suite NAME` lists them"),
            );
        }
    }
    Ok(ids.iter().map(|id| id.index).collect())
}

fn positions<T>(items: &[T], is_wanted: impl Fn(&T) -> bool) -> Vec<u32> {
    (0..)
        .zip(items)
        .filter(|(_, item)| is_wanted(item))
        .map(|(position, _)| position)
        .collect()
}
