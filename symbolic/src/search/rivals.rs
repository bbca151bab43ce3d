//! The search for inputs that tell two *rivals* apart: a mutant and its original, or two versions.
//!
//! Each input is executed by both. They use the same variables, and add to one path. If the two do
//! the same, that path ends with the condition that their results are equal. Flipping any of the
//! second's own conditions, or that last one, then asks for a difference.

use super::flipping::Flipper;
use crate::inputs::{Assignment, Feed, InputMaker, Seeded};
use crate::machine::{Literal, Run};
use crate::term::Terms;
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use std::collections::HashSet;

/// What came of both executions of one input.
pub(super) struct Executed {
    pub(super) run: Run,
    pub(super) differs: bool,
}

pub(super) struct Tried {
    pub(super) test: Test,
    pub(super) differs: bool,
}

/// Varies the `seeds`. `execute` runs both rivals on an input of the routine at a position.
pub(super) fn search(
    seeds: &[Seed],
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
    mut execute: impl FnMut(&mut Terms, &Feed, usize) -> Executed,
) -> Vec<Tried> {
    let mut flipper = Flipper::new(Seeded::new(seeds), budget);
    let mut known = HashSet::new();
    let mut tried = Vec::new();

    // Inputs that were solved for a parting go before any that the tree proposes.
    let mut urgent = vec![Assignment::default()];
    while let Some(mut assignment) = urgent
        .pop()
        .or_else(|| flipper.flip(budget.queries, budget, is_stopped))
    {
        let Some(feed) = flipper.inputs.feed(&mut assignment, &mut flipper.terms) else {
            break;
        };
        let routine = seeds[Seeded::chosen(&assignment)].routine;
        let Executed { run, differs } = execute(&mut flipper.terms, &feed, routine);

        let test = feed.into_test(routine);
        if known.insert(test.clone()) {
            tried.push(Tried { test, differs });
            if !differs && flipper.queries < budget.queries {
                urgent.extend(solve_partings(&mut flipper, &assignment, &run));
            }
        }
        flipper.add(assignment, &run);
    }
    tried
}

/// Solves for the second's first condition of its own to disagree with the one that the first
/// had in its place. For `x < 10` mutated to `x <= 10`, that finds `x = 10`.
///
/// Such a query keeps only the steps that both executions shared. The tree's would keep all that
/// the first did afterwards too, which often cannot hold at the one value that separates them.
fn solve_partings(flipper: &mut Flipper<Seeded>, base: &Assignment, run: &Run) -> Vec<Assignment> {
    let literals: Vec<Literal> = run.literals().collect();
    let (original, mutants_own) = literals.split_at(run.original_steps);
    let ([_, ..], &[mutated, ..]) = (original, mutants_own) else {
        return Vec::new();
    };

    // The first step is always shared, since it is the choice of the seed.
    let (shared, after) = original.split_at(run.followed_steps.clamp(1, original.len()));

    let mut partings = Vec::new();
    if let Some(&unmutated) = after.first() {
        partings.extend(opposite(mutated).map(|flipped| vec![unmutated, flipped]));
        partings.extend(opposite(unmutated).map(|flipped| vec![flipped, mutated]));
    } else {
        partings.extend(opposite(mutated).map(|flipped| vec![flipped]));
    }

    let solved = partings
        .iter()
        .map(|wanted| flipper.solve(base.clone(), shared, wanted));
    solved.filter_map(Result::ok).collect()
}

fn opposite(literal: Literal) -> Option<Literal> {
    match literal {
        Literal::Holds(condition) => Some(Literal::Holds(condition.opposite())),
        Literal::Equals(..) | Literal::Chose(..) => None,
    }
}
