//! The search for inputs that take the branches which given tests have left.

use super::flipping::Flipper;
use crate::inputs::{Assignment, InputMaker, Seeded};
use crate::machine::{Machine, Program};
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use std::collections::BTreeSet;

/// Varies the `seeds` until each of the `wanted` outcomes has been taken, or the budget is spent. With
/// `None`, it goes on while any path is left. It gives every test that it has tried, since one that takes no new branch may still panic.
pub fn vary(
    program: &mut Program,
    seeds: &[Seed],
    mut wanted: Option<BTreeSet<u32>>,
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
) -> BTreeSet<Test> {
    let mut flipper = Flipper::new(Seeded::new(seeds), budget);
    let mut tried = BTreeSet::new();

    let mut next = Some(Assignment::default());
    while let Some(mut assignment) = next {
        let Some(feed) = flipper.inputs.feed(&mut assignment, &mut flipper.terms) else {
            break;
        };
        let routine = seeds[Seeded::chosen(&assignment)].routine;
        let mut machine = Machine::new(program, &mut flipper.terms, &feed, routine, budget);
        machine.execute(None);
        let run = machine.run;

        tried.insert(feed.into_test(routine));
        if let Some(wanted) = &mut wanted {
            wanted.retain(|outcome| !run.trace.contains(outcome));
            if wanted.is_empty() {
                break;
            }
        }

        flipper.add(assignment, &run);
        next = flipper.flip(budget.queries, budget, is_stopped);
    }
    tried
}
