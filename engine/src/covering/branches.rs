//! The requirements of `coverage` and `mcdc`, which come of running the routine on generated tests.
//!
//! Under masking MC/DC, any evaluation in which an operand decides by being true makes a pair with any in
//! which it decides by being false. So the halves of a pair are requirements of their own.

use super::{Candidates, Row, pinned_tests};
use crate::Context;
use crate::labels::{self, Traced};
use crate::program::Probed;
use crate::stored::Tests;
use repok_model::Result;
use repok_model::criterion::Cover;
use repok_model::suite::{OperandPair, Sequence};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Met {
    /// The routine is run, so that one with no branch keeps a test.
    Entry,
    Branch(u32),
    Decides(Operand, bool),
}

/// By the position of its condition in the build, and its own position in that.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Operand {
    condition: usize,
    position: usize,
}

/// What one routine's tests meet. Operands count if the build has probes for their combinations.
pub struct Branches<'a> {
    probed: &'a Probed<'a>,
    tests: &'a Tests<'a>,
    traced: Traced,
    /// By outcome.
    met_by: Vec<Vec<Met>>,
}

impl<'a> Branches<'a> {
    pub fn run(
        context: &Context,
        probed: &'a Probed<'a>,
        tests: &'a Tests<'a>,
    ) -> Result<Branches<'a>> {
        let decisions = &probed.decisions;
        let mut met_by = Vec::new();
        for (number, outcome) in (0..).zip(&decisions.outcomes) {
            met_by.push(Vec::from_iter(
                (!outcome.operand).then_some(Met::Branch(number)),
            ));
        }

        // Each branch must be taken, but not each combination.
        for (condition, probed) in decisions.conditions.iter().enumerate() {
            for (outcome, combination) in &probed.combinations {
                let met = &mut met_by[*outcome as usize];
                if probed.operands.len() > 1 {
                    met.clear();
                }
                for &(position, value) in &combination.deciding {
                    met.push(Met::Decides(
                        Operand {
                            condition,
                            position,
                        },
                        value,
                    ));
                }
            }
        }

        Ok(Branches {
            traced: labels::trace(context, &probed.program, tests)?,
            probed,
            tests,
            met_by,
        })
    }

    pub fn candidates(&self, from: &dyn Sequence, wanted: &Cover) -> Result<Candidates> {
        let pins = pinned_tests(&self.tests.set, from, &wanted.pins)?;
        let mut rows = self.rows(from);
        for &pin in &pins {
            let met = self.met_in(pin);
            rows.entry(pin).or_insert(Row { met, tests: 0 });
        }

        // Half of a pair shows nothing.
        let all: BTreeSet<Met> = rows.values().flat_map(|row| &row.met).copied().collect();
        for row in rows.values_mut() {
            row.met.retain(|met| match *met {
                Met::Decides(operand, value) => all.contains(&Met::Decides(operand, !value)),
                _ => true,
            });
        }
        Ok(Candidates::of_rows(rows, &pins))
    }

    /// Each operand of the routine's conditions, with its pair among the tests of a suite.
    pub fn pairs(&self, suite: &dyn Sequence) -> Result<Vec<OperandPair>> {
        let mut showing = BTreeMap::new();
        for (test, row) in self.rows(suite) {
            for met in row.met {
                showing.entry(met).or_insert(test);
            }
        }

        let routine = self.probed.program.find(&self.tests.set)?;
        let taken = self.traced.outcomes.iter().flatten().flatten().copied();
        let functions = self.probed.functions_of(routine, taken);

        let mut pairs = Vec::new();
        let conditions = self.probed.decisions.conditions.iter().enumerate();
        for (condition, probed) in conditions.filter(|(_, it)| functions.contains(&it.function)) {
            for (position, (location, text)) in probed.operands.iter().enumerate() {
                let operand = Operand {
                    condition,
                    position,
                };
                let when = |value| showing.get(&Met::Decides(operand, value)).copied();
                pairs.push(OperandPair {
                    location: location.clone(),
                    decision: probed.text.clone(),
                    operand: text.clone(),
                    tests: when(true).zip(when(false)).map(Into::into),
                });
            }
        }
        pairs.sort_by(|a, b| a.location.cmp(&b.location));
        Ok(pairs)
    }

    /// Of the tests that take the same outcomes, only the first has a row.
    fn rows(&self, suite: &dyn Sequence) -> BTreeMap<u64, Row<Met>> {
        let mut by_label: BTreeMap<u32, (u64, u64)> = BTreeMap::new();
        for test in (0..suite.size()).map(|position| suite.test(position)) {
            let (first, count) = by_label
                .entry(self.traced.labels.of(test))
                .or_insert((test, 0));
            *first = test.min(*first);
            *count += 1;
        }

        let row = |(first, tests)| {
            (
                first,
                Row {
                    met: self.met_in(first),
                    tests,
                },
            )
        };
        by_label.into_values().map(row).collect()
    }

    fn met_in(&self, test: u64) -> Vec<Met> {
        let outcomes = self.traced.outcomes[self.traced.labels.of(test) as usize]
            .iter()
            .flatten();
        let met = outcomes.flat_map(|&outcome| &self.met_by[outcome as usize]);
        Vec::from_iter(BTreeSet::from_iter(met.copied().chain([Met::Entry])))
    }
}
