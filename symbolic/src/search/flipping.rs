//! Adds runs to the tree, and solves for the inputs that take its open branches.

use super::tree::{ROOT, Tree};
use crate::Imprecision;
use crate::inputs::{Assignment, Inputs, Stretched};
use crate::machine::{Literal, Run, Step};
use crate::solver::{Answer, Condition, Solver};
use crate::term::{Op, Style, Terms};
use repok_model::rng::mix;
use repok_model::symbolic::Budget;
use std::collections::{BTreeMap, BTreeSet};

/// What a query that is too hard counts as.
const HARD_QUERY: u64 = 100;
/// Of a path that reaches a mutant, only this many earlier conditions are flipped. The rest are how it gets there.
const BEFORE_MUTANT: usize = 6;

pub(super) struct Flipper<I> {
    pub(super) inputs: I,
    pub(super) terms: Terms,
    pub(super) tree: Tree,
    solver: Solver,
    /// Those of the runs so far.
    assignments: Vec<Assignment>,
    assigned: u64,
    /// The node that the next run is meant to reach.
    target: u32,
    pub(super) queries: u64,
    /// Each with the crate's outcomes that were near.
    pub(super) doubts: BTreeMap<Imprecision, BTreeSet<u32>>,
}

impl<I: Inputs> Flipper<I> {
    pub(super) fn new(inputs: I, seed: u64) -> Flipper<I> {
        let (solver, assignments, doubts) = Default::default();
        Flipper {
            inputs,
            terms: Terms::new(),
            tree: Tree::new(seed),
            solver,
            assignments,
            assigned: 0,
            target: ROOT,
            queries: 0,
            doubts,
        }
    }

    pub(super) fn doubt(&mut self, doubt: Imprecision, near: Option<u32>) {
        self.doubts.entry(doubt).or_default().extend(near);
    }

    /// Gives the last node of the run's path.
    pub(super) fn add(&mut self, assignment: Assignment, run: &Run) -> u32 {
        let (number, mut node, mut choices) = (self.assignments.len() as u32, ROOT, Vec::new());
        self.assigned += assignment.variables.len() as u64;
        self.assignments.push(assignment);
        run.doubts
            .iter()
            .for_each(|(doubt, &near)| self.doubt(doubt.clone(), near));
        let first_open = run
            .at_mutant
            .map_or(0, |at| at.saturating_sub(BEFORE_MUTANT));
        for (
            position,
            &Step {
                literal,
                site,
                outcome,
            },
        ) in run.steps.iter().enumerate()
        {
            let branch = |tree: &mut Tree, node, term, holds: bool| {
                let way = |holds| mix(site) ^ u64::from(holds);
                if position >= first_open {
                    tree.offer(
                        node,
                        Literal::Holds(term, !holds),
                        (way(!holds), false),
                        number,
                        outcome,
                    );
                }
                tree.take(node, Literal::Holds(term, holds), way(holds))
            };
            match literal {
                Literal::Holds(term, holds) => node = branch(&mut self.tree, node, term, holds),
                // The values that it has had here are tested one after another.
                Literal::Equals(term, bits) => loop {
                    let tried = *self.tree.pins.entry((node, term)).or_insert(bits);
                    let constant = self.terms.constant(tried, self.terms.width(term));
                    node = branch(
                        &mut self.tree,
                        node,
                        self.terms.binary(Op::Eq, term, constant),
                        tried == bits,
                    );
                    if tried == bits {
                        break;
                    }
                },
                Literal::Chose(slot, value) => {
                    let mut way = 0;
                    if !self.tree.has_child(node, literal)
                        || self.tree.nodes[self.target as usize].literal == literal
                    {
                        let (alternatives, doubt) = self.inputs.alternatives(slot, &choices);
                        doubt.into_iter().for_each(|doubt| self.doubt(doubt, None));
                        way = alternatives
                            .iter()
                            .find(|own| own.value == value)
                            .map_or(0, |own| own.kind);
                        for other in alternatives.iter().filter(|own| own.value != value) {
                            self.tree.offer(
                                node,
                                Literal::Chose(slot, other.value),
                                (other.kind, other.is_rare),
                                number,
                                None,
                            );
                        }
                    }
                    node = self.tree.take(node, literal, way);
                    choices.push((slot, value));
                }
            }
        }
        let target = &self.tree.nodes[std::mem::replace(&mut self.target, ROOT) as usize];
        if !target.is_visited {
            self.doubt(Imprecision::Diverged, target.beside);
        }
        node
    }

    /// An input for the next open branch that has one. `None` if none is left, or at `last` queries.
    pub(super) fn next(
        &mut self,
        last: u64,
        budget: &Budget,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Assignment> {
        loop {
            let node = self.tree.next()?;
            let bytes = self.terms.count() * Terms::BYTES_EACH
                + self.tree.nodes.len() as u64 * Tree::BYTES_EACH
                + self.assigned * 64;
            let limits = [
                (self.queries >= last, Imprecision::Queries),
                (bytes > budget.bytes() / 2, Imprecision::Memory),
                (is_stopped(), Imprecision::Stopped),
            ];
            if let Some((_, doubt)) = limits.into_iter().rfind(|own| own.0) {
                self.doubt(doubt, None);
                return None;
            }
            let (path, own) = (self.tree.path(node), &self.tree.nodes[node as usize]);
            let (beside, base) = (own.beside, self.assignments[own.run as usize].clone());
            match self.solve(base, &path[..path.len() - 1], &path[path.len() - 1..]) {
                Ok(found) => {
                    self.target = node;
                    return Some(found);
                }
                Err(Answer::TooHard) => self.doubt(Imprecision::HardQuery, beside),
                Err(_) => {}
            }
        }
    }

    /// Changes an assignment under which `path` holds, so that `wanted` does too. Choices that neither has are open again.
    pub(super) fn solve(
        &mut self,
        mut base: Assignment,
        path: &[Literal],
        wanted: &[Literal],
    ) -> Result<Assignment, Answer> {
        let choices = path.iter().chain(wanted).filter_map(|own| {
            if let Literal::Chose(slot, value) = *own {
                Some((slot, value))
            } else {
                None
            }
        });
        (base.choices, self.queries) = (choices.collect(), self.queries + 1);
        let [path, wanted] = [path, wanted]
            .map(|all| Vec::from_iter(all.iter().filter_map(|&own| self.condition(own))));
        if !wanted.is_empty() {
            match self.solver.solve(&self.terms, &path, &wanted, |number| {
                base.variables.get(&number).copied().unwrap_or(0)
            }) {
                Answer::Found(values) => base.variables.extend(values),
                // Such a query takes as long as many others.
                Answer::TooHard => {
                    self.queries += HARD_QUERY;
                    return Err(Answer::TooHard);
                }
                other => return Err(other),
            }
        }
        Ok(base)
    }

    /// Gives the repeated item the greatest value that takes it the way which it went on the path to a node.
    pub(super) fn raised(
        &mut self,
        Stretched {
            mut assignment,
            run,
        }: Stretched,
        node: u32,
    ) -> Assignment {
        let (variable, mut value) = (
            self.terms.of_variable(run[0]),
            assignment.variables[&run[0]],
        );
        let (only, width) = (
            self.terms.facts(variable).variables,
            self.terms.width(variable),
        );
        let mut path = Vec::from_iter(
            self.tree
                .path(node)
                .into_iter()
                .filter_map(|own| self.condition(own)),
        );
        path.retain(|condition| self.terms.facts(condition.0).variables == only);
        let (signs, known) = (
            u8::from(self.terms.variables[run[0] as usize].style == Style::Signed),
            value,
        );
        for bit in (0..width - signs).rev() {
            let least = self.terms.constant((value >> bit | 1) << bit, width);
            let wanted = [(self.terms.binary(Op::ULt, variable, least), false)];
            if value >> bit & 1 == 0
                && let Answer::Found(values) =
                    self.solver.solve(&self.terms, &path, &wanted, |_| known)
            {
                value = values
                    .into_iter()
                    .find(|own| own.0 == run[0])
                    .map_or(value, |own| own.1);
            }
        }
        assignment
            .variables
            .extend(run.into_iter().map(|number| (number, value)));
        self.queries += 1;
        assignment
    }

    /// The input that was solved for passes a bound, so there is nothing to run.
    pub(super) fn skip(&mut self) {
        self.target = ROOT;
    }

    fn condition(&mut self, literal: Literal) -> Option<Condition> {
        match literal {
            Literal::Holds(term, holds) => Some((term, holds)),
            Literal::Equals(term, bits) => {
                let constant = self.terms.constant(bits, self.terms.width(term));
                Some((self.terms.binary(Op::Eq, term, constant), true))
            }
            Literal::Chose(..) => None,
        }
    }
}
