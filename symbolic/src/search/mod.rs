//! The two searches: for the paths of a routine, and for an input that tells a mutant from the original.

mod flipping;
mod mutants;
mod tree;

pub use mutants::separate;

use crate::Imprecision;
use crate::inputs::{Assignment, Inputs, Parameter, Typed};
use crate::machine::{Ending, Literal, Machine, Program};
use flipping::Flipper;
use repok_model::id::Digest;
use repok_model::symbolic::Budget;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

/// Once they have begun, one query in this many is a stretched input.
const STRETCH_INTERVAL: u64 = 2;
/// A longer condition is cut.
const LONGEST_CONDITION: usize = 2000;

/// Inputs with the same outcomes in the same order, the same choices and the same ending share a path.
pub struct Path {
    /// One for each parameter.
    pub tapes: Vec<Vec<u8>>,
    /// Those of the routine, sorted.
    pub outcomes: Vec<u32>,
    pub ending: Ending,
    node: u32,
}

pub struct Exploration<'a> {
    /// In the order in which they were found. None is rejected.
    pub paths: Vec<Path>,
    flipper: Flipper<Typed<'a>>,
}

/// Once the `enough` outcomes are covered, it ends when a third of the budget's queries in a row have found nothing new.
pub fn explore<'a>(
    program: &mut Program,
    (routine, parameters): (usize, &'a [Parameter]),
    budget: &Budget,
    mut enough: Option<BTreeSet<u32>>,
    is_stopped: &dyn Fn() -> bool,
) -> Exploration<'a> {
    let (mut flipper, mut paths, mut known) = (
        Flipper::new(Typed::new(parameters), budget.seed),
        Vec::new(),
        HashSet::new(),
    );
    let (mut next, mut progress) = (Some(Assignment::default()), 0);
    let mut stretched = VecDeque::new();
    while let Some(mut assignment) = next {
        if let Some(feed) = flipper.inputs.feed(&mut assignment, &mut flipper.terms) {
            let mut machine = Machine::new(program, &mut flipper.terms, &feed, routine, budget);
            let (ending, mut run) = (machine.execute(None), machine.run);
            let missing = enough.as_ref().map(BTreeSet::len);
            enough.iter_mut().for_each(|missing| {
                run.trace
                    .iter()
                    .for_each(|outcome| _ = missing.remove(outcome))
            });
            let longer = (enough.as_ref().map(BTreeSet::len) < missing).then(|| {
                flipper
                    .inputs
                    .stretched(&feed, &assignment, &mut flipper.terms)
            });
            let (taken, node) = (flipper.tree.taken, flipper.add(assignment, &run));
            stretched.extend(longer.into_iter().flatten().map(|own| (own, node)));
            progress = if flipper.tree.taken > taken {
                flipper.queries
            } else {
                progress
            };
            let choices = Vec::from_iter(
                run.steps
                    .iter()
                    .map(|step| step.literal)
                    .filter(|own| matches!(own, Literal::Chose(..))),
            );
            let mut path = Digest::of([format!("{ending:?} {choices:?} {}", run.making)]);
            run.trace
                .iter()
                .for_each(|outcome| path.extend(&outcome.to_le_bytes()));
            if feed.is_lacking {
                flipper.doubt(Imprecision::Lacking, None);
            } else if ending != Ending::Rejected && known.insert(path.finish::<String>()) {
                run.trace.sort_unstable();
                run.trace.dedup();
                paths.push(Path {
                    tapes: feed.parameters.into_iter().map(|own| own.tape).collect(),
                    outcomes: run.trace.to_vec(),
                    ending,
                    node,
                });
            }
        } else {
            if flipper.inputs.may_fit_otherwise {
                flipper.doubt(Imprecision::Lacking, None);
            }
            flipper.skip();
        }
        let patience = if enough.as_ref().is_some_and(BTreeSet::is_empty) {
            budget.queries.div_ceil(3)
        } else {
            budget.queries
        };
        // Long inputs make poor tests, so they wait until short ones have had their turn.
        let stretches = (budget.queries / 3..budget.queries).contains(&flipper.queries)
            && flipper.queries.is_multiple_of(STRETCH_INTERVAL)
            && enough.as_ref().is_some_and(|missing| !missing.is_empty());
        next = stretches
            .then(|| stretched.pop_front())
            .flatten()
            .map(|(own, node)| flipper.raised(own, node))
            .or_else(|| {
                flipper.next(
                    budget.queries.min(progress.saturating_add(patience)),
                    budget,
                    is_stopped,
                )
            });
    }
    Exploration { paths, flipper }
}

impl Exploration<'_> {
    pub fn queries(&self) -> u64 {
        self.flipper.queries
    }

    /// Each with the outcomes that were taken just before it, or in the place of what was missed. With none, every
    /// path within the bounds has been found.
    pub fn doubts(&self) -> &BTreeMap<Imprecision, BTreeSet<u32>> {
        &self.flipper.doubts
    }

    /// What holds of the inputs that go as this path's own does.
    pub fn condition(&self, path: &Path) -> String {
        let written = |literal| match literal {
            Literal::Holds(term, holds) => Some(self.flipper.terms.written(term, holds)),
            Literal::Chose(slot, value) => self.flipper.inputs.written(slot, value),
            Literal::Equals(..) => None,
        };
        let mut text = String::new();
        let (terms, mut literals) = (&self.flipper.terms, Vec::new());
        for literal in self.flipper.tree.path(path.node) {
            match literal {
                Literal::Holds(term, true) => literals.extend(
                    terms
                        .conjuncts(term)
                        .into_iter()
                        .map(|own| Literal::Holds(own, true)),
                ),
                other => literals.push(other),
            }
        }
        // Once a variable is known to have one value, nothing else needs saying of it alone.
        let fixes = |literal: &Literal| match *literal {
            Literal::Holds(term, true) if terms.variables.len() <= 128 => {
                terms.fixed_variable(term)
            }
            _ => None,
        };
        let fixed = literals
            .iter()
            .filter_map(fixes)
            .fold(0, |all, own| all | terms.facts(own).variables);
        literals.retain(|own| !matches!(*own, Literal::Holds(term, _) if fixes(own).is_none() && terms.facts(term).variables & !fixed == 0));
        for part in literals.into_iter().filter_map(written) {
            if text.len() > LONGEST_CONDITION {
                return text + " && …";
            }
            text += &if text.is_empty() {
                part
            } else {
                format!(" && {part}")
            };
        }
        if text.is_empty() { "true".into() } else { text }
    }
}
