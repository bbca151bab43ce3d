//! Runs the original and then a mutant on one input, and solves for a difference.

use super::flipping::Flipper;
use crate::inputs::{Assignment, Inputs, Seeded};
use crate::machine::{Ending, Literal, Machine, Program, Run};
use crate::term::{Op, Value};
use repok_model::protocol::Switch;
use repok_model::symbolic::{Budget, Piece};
use std::collections::HashSet;

/// Gives the tapes of the inputs on which the two differ in any way. Only a native run can tell which of them kill it.
pub fn separate(
    program: &mut Program,
    mutant: Switch,
    seeds: &[Vec<Piece>],
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
) -> Vec<Vec<u8>> {
    let (mut flipper, mut found) = (Flipper::new(Seeded::new(seeds), budget.seed), Vec::new());
    let (mut urgent, mut tried) = (vec![Assignment::default()], HashSet::new());
    while let Some(mut assignment) = urgent
        .pop()
        .or_else(|| flipper.next(budget.queries, budget, is_stopped))
    {
        let Some(mut feed) = flipper.inputs.feed(&mut assignment, &mut flipper.terms) else {
            break;
        };
        let (run, differs) = compare(
            Machine::new(program, &mut flipper.terms, &feed, 0, budget),
            mutant,
        );
        let tape = feed.parameters.remove(0).tape;
        if tried.insert(tape.clone()) {
            found.extend(differs.then_some(tape));
            let attempts = if differs || flipper.queries >= budget.queries {
                Vec::new()
            } else {
                partings(&run)
            };
            urgent.extend(attempts.into_iter().filter_map(|(path, wanted)| {
                flipper.solve(assignment.clone(), &path, &wanted).ok()
            }));
        }
        flipper.add(assignment, &run);
    }
    found
}

/// The conditions of both runs, and whether they differ.
fn compare(mut machine: Machine, mutant: Switch) -> (Run, bool) {
    let original = machine.execute(Some(Switch { arm: 0, ..mutant }));
    if original != Ending::Returned {
        return (machine.run, false);
    }
    let (trace, seen) = (
        std::mem::take(&mut machine.run.trace),
        std::mem::take(&mut machine.run.seen),
    );
    machine.run.first_steps = machine.run.steps.len();
    let mut differs = machine.execute(Some(mutant)) != original || machine.run.trace != trace;
    let theirs = std::mem::take(&mut machine.run.seen);
    differs |=
        seen.len() != theirs.len() || seen.iter().zip(&theirs).any(|(a, b)| a.bits != b.bits);
    if !differs {
        let same = seen
            .into_iter()
            .zip(theirs)
            .fold(Value::of(1), |same, (a, b)| {
                let own = machine.binary(Op::Eq, 8, a, b);
                machine.binary(Op::And, 1, same, own)
            });
        machine.conclude(same);
    }
    (machine.run, differs)
}

/// Ways to make the mutant's first condition of its own disagree with the one that the original had there. They keep only
/// what came before, where the tree would keep all that the original did afterwards.
fn partings(run: &Run) -> Vec<(Vec<Literal>, Vec<Literal>)> {
    let literals = Vec::from_iter(run.steps.iter().map(|step| step.literal));
    let opposite = |literal| {
        if let Literal::Holds(term, holds) = literal {
            Some(Literal::Holds(term, !holds))
        } else {
            None
        }
    };
    let Some(&own) = literals
        .get(run.first_steps)
        .filter(|_| run.first_steps > 0)
    else {
        return Vec::new();
    };
    let (shared, rest) =
        literals[..run.first_steps].split_at(run.followed.clamp(1, run.first_steps));
    let wanted = match rest.first() {
        Some(&theirs) => {
            vec![
                opposite(own).map(|own| vec![theirs, own]),
                opposite(theirs).map(|theirs| vec![theirs, own]),
            ]
        }
        None => vec![opposite(own).map(|own| vec![own])],
    };
    wanted
        .into_iter()
        .flatten()
        .map(|wanted| (shared.to_vec(), wanted))
        .collect()
}
