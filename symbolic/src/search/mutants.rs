//! The search for inputs that tell a mutant from the original.
//!
//! Each input is executed twice, with the mutant's switch off and then on. Both executions use the
//! same variables, and add to one path. If the two do the same, that path ends with the condition
//! that their results are equal. Flipping any of the mutant's own conditions, or that last one,
//! then asks for a difference.

use super::flipping::Flipper;
use crate::inputs::{Assignment, InputMaker, Seeded};
use crate::machine::{Ending, Literal, Machine, Program, Run};
use repok_model::protocol::Switch;
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use std::collections::HashSet;
use std::mem::take;

/// Varies the `seeds`, and gives the tests on which the mutant and the original
/// differ in any way. Only a native run can tell which of those kill it.
pub fn separate(
    program: &mut Program,
    mutant: Switch,
    seeds: &[Seed],
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
) -> Vec<Test> {
    let mut flipper = Flipper::new(Seeded::new(seeds), budget.seed);
    let mut tried = HashSet::new();
    let mut separating = Vec::new();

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
        let mut machine = Machine::new(program, &mut flipper.terms, &feed, routine, budget);
        let differs = execute_both(&mut machine, mutant);
        let run = machine.run;

        let test = feed.into_test(routine);
        let is_new = tried.insert(test.clone());
        if is_new && differs {
            separating.push(test);
        } else if is_new && flipper.queries < budget.queries {
            urgent.extend(solve_partings(&mut flipper, &assignment, &run));
        }
        flipper.add(assignment, &run);
    }
    separating
}

/// Whether the mutant differs, in its ending, its outcomes or its results. An input on which the
/// original does not return is no test, so the mutant is not run on it.
fn execute_both(machine: &mut Machine, mutant: Switch) -> bool {
    // With the arm 0 the code is the original, but the run still notes when it reaches the site.
    if machine.execute(Some(Switch { arm: 0, ..mutant })) != Ending::Returned {
        return false;
    }
    let original_trace = take(&mut machine.run.trace);
    let original_result = take(&mut machine.run.result_bytes);
    machine.run.original_steps = machine.run.steps.len();

    if machine.execute(Some(mutant)) != Ending::Returned || machine.run.trace != original_trace {
        return true;
    }
    let result = take(&mut machine.run.result_bytes);
    if result
        .iter()
        .map(|byte| byte.bits)
        .ne(original_result.iter().map(|byte| byte.bits))
    {
        return true;
    }

    machine.compare_results(&original_result, &result);
    false
}

/// Solves for the mutant's first condition of its own to disagree with the one that the original
/// had in its place. For `x < 10` mutated to `x <= 10`, that finds `x = 10`.
///
/// Such a query keeps only the steps that both executions shared. The tree's would keep all that
/// the original did afterwards too, which often cannot hold at the one value that separates them.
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
