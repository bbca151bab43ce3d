//! Adds runs to the tree, and solves for the inputs that take its open branches.

use super::tree::{NodeId, ROOT, State, Tree, Untaken};
use crate::imprecision::Imprecision;
use crate::inputs::{Assignment, Chosen, InputMaker, Stretched};
use crate::machine::{Literal, PathStep, Run};
use crate::solver::{Solver, Unsolved};
use crate::term::{Condition, Op, Style, Term, Terms, Variable};
use repok_model::rng::mix;
use repok_model::symbolic::Budget;
use std::collections::{BTreeMap, BTreeSet};

/// A query that is too hard takes as long as many others, and so counts as this many more.
const HARD_QUERY: u64 = 100;
/// The same for a search for floats that finds none.
const FRUITLESS_SEARCH: u64 = 10;
/// Of the steps before a mutant's site, only the last few are flipped. The earlier ones are how the
/// run gets there.
const STEPS_BEFORE_MUTANT: usize = 6;
/// The memory that one variable of a kept assignment takes.
const BYTES_PER_ASSIGNED: u64 = 64;

pub(super) struct Flipper<I> {
    pub(super) inputs: I,
    pub(super) terms: Terms,
    pub(super) tree: Tree,
    pub(super) queries: u64,
    /// Each with the outcomes of the user's code that were near.
    pub(super) imprecisions: BTreeMap<Imprecision, BTreeSet<u32>>,
    solver: Solver,
    /// The assignment of each run so far, and the number of variables in them all.
    assignments: Vec<Assignment>,
    assigned_count: u64,
    /// The node that the next run is meant to reach.
    target: NodeId,
}

/// How far a run has been followed down the tree.
struct Walk {
    /// The run's number.
    run: u32,
    node: NodeId,
    choices: Vec<Chosen>,
    /// Whether the branches that it passes are to be flipped.
    opens_branches: bool,
}

/// From a run to the tree.
impl<I: InputMaker> Flipper<I> {
    pub(super) fn new(inputs: I, budget: &Budget) -> Flipper<I> {
        Flipper {
            inputs,
            terms: Terms::new(),
            tree: Tree::new(budget.seed),
            queries: 0,
            imprecisions: BTreeMap::new(),
            solver: Solver::new(budget.effort),
            assignments: Vec::new(),
            assigned_count: 0,
            target: ROOT,
        }
    }

    pub(super) fn note_imprecision(&mut self, imprecision: Imprecision, near: Option<u32>) {
        self.imprecisions
            .entry(imprecision)
            .or_default()
            .extend(near);
    }

    /// Adds the path of a run, with an open node for each way off it. Gives its last node.
    pub(super) fn add(&mut self, assignment: Assignment, run: &Run) -> NodeId {
        let number = self.assignments.len() as u32;
        self.assigned_count += assignment.variables.len() as u64;
        self.assignments.push(assignment);
        for (imprecision, &near) in &run.imprecisions {
            self.note_imprecision(imprecision.clone(), near);
        }

        let first_flipped = run
            .steps_before_mutant
            .unwrap_or(0)
            .saturating_sub(STEPS_BEFORE_MUTANT);
        let mut walk = Walk {
            run: number,
            node: ROOT,
            choices: Vec::new(),
            opens_branches: false,
        };
        for (position, step) in run.steps.iter().enumerate() {
            walk.opens_branches = position >= first_flipped;
            match step.literal {
                Literal::Holds(condition) => self.follow_branch(&mut walk, step, condition),
                Literal::Equals(term, bits) => self.follow_pin(&mut walk, step, term, bits),
                Literal::Chose(slot, value) => {
                    self.follow_choice(&mut walk, Chosen { slot, value })
                }
            }
        }

        let target = self.tree.node(self.target);
        if target.state != State::Visited {
            self.note_imprecision(Imprecision::Diverged, target.beside);
        }
        self.target = ROOT;
        walk.node
    }

    /// Takes the place of [`add`](Self::add) when the input passes a bound, and so is not run.
    pub(super) fn skip(&mut self) {
        self.target = ROOT;
    }

    fn follow_branch(&mut self, walk: &mut Walk, step: &PathStep, taken: Condition) {
        let way = |condition: Condition| mix(step.site) ^ u64::from(condition.holds);
        if walk.opens_branches {
            let untaken = Untaken {
                literal: Literal::Holds(taken.opposite()),
                way: way(taken.opposite()),
                is_rare: false,
                run: walk.run,
                beside: step.outcome,
            };
            self.tree.offer(walk.node, untaken);
        }
        walk.node = self.tree.take(walk.node, Literal::Holds(taken), way(taken));
    }

    /// A pin becomes a chain of branches, one for each value that the term has had here. If earlier
    /// runs had 4 and then 9, the value 7 is `x != 4`, `x != 9`, `x == 7`. Flipping the last of
    /// those asks for a value that none has had.
    fn follow_pin(&mut self, walk: &mut Walk, step: &PathStep, term: Term, bits: u128) {
        loop {
            let tried = self.tree.first_pin(walk.node, term, bits);
            let is_tried = self.terms.with_constant(Op::Eq, term, tried);
            self.follow_branch(
                walk,
                step,
                Condition {
                    term: is_tried,
                    holds: tried == bits,
                },
            );
            if tried == bits {
                return;
            }
        }
    }

    fn follow_choice(&mut self, walk: &mut Walk, chosen: Chosen) {
        let Chosen { slot, value } = chosen;
        let literal = Literal::Chose(slot, value);

        // Listing the alternatives takes time. It is needed only to open them, or to learn the way
        // of the one that this run was meant to take.
        let mut way = 0;
        let is_target = self.tree.node(self.target).literal == literal;
        if is_target || !self.tree.has_child(walk.node, literal) {
            let alternatives = self.inputs.alternatives(slot, &walk.choices);
            if let Some(imprecision) = alternatives.imprecision {
                self.note_imprecision(imprecision, None);
            }

            for alternative in alternatives.list {
                if alternative.value == value {
                    way = alternative.kind;
                    continue;
                }
                let untaken = Untaken {
                    literal: Literal::Chose(slot, alternative.value),
                    way: alternative.kind,
                    is_rare: alternative.is_rare,
                    run: walk.run,
                    beside: None,
                };
                self.tree.offer(walk.node, untaken);
            }
        }

        walk.node = self.tree.take(walk.node, literal, way);
        walk.choices.push(chosen);
    }
}

/// From the tree to an input.
impl<I: InputMaker> Flipper<I> {
    /// An input for the next open node that has one. `None` if no node is left, or at a limit.
    pub(super) fn flip(
        &mut self,
        most_queries: u64,
        budget: &Budget,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Assignment> {
        loop {
            // A limit is an imprecision only if a node is left, so that is asked first.
            let id = self.tree.pick()?;
            if let Some(limit) = self.limit_reached(most_queries, budget, is_stopped) {
                self.note_imprecision(limit, None);
                return None;
            }

            let node = self.tree.node(id);
            let beside = node.beside;
            let base = self.assignments[node.run as usize].clone();
            let path = self.tree.path(id);
            let (kept, flipped) = path.split_at(path.len() - 1);

            match self.solve(base, kept, flipped) {
                Ok(assignment) => {
                    self.target = id;
                    return Some(assignment);
                }
                Err(Unsolved::TooHard) => self.note_imprecision(Imprecision::HardQuery, beside),
                Err(Unsolved::NotFound) => self.note_imprecision(Imprecision::Float, beside),
                Err(Unsolved::Impossible) => {}
            }
        }
    }

    /// Changes an assignment under which `path` holds, so that `wanted` does too. The choices that
    /// neither of them has go back to their defaults.
    pub(super) fn solve(
        &mut self,
        mut assignment: Assignment,
        path: &[Literal],
        wanted: &[Literal],
    ) -> Result<Assignment, Unsolved> {
        self.queries += 1;

        let choices = path
            .iter()
            .chain(wanted)
            .filter_map(|literal| match *literal {
                Literal::Chose(slot, value) => Some((slot, value)),
                _ => None,
            });
        assignment.choices = choices.collect();

        // Flipping a choice needs no solver.
        let path = self.conditions(path);
        let wanted = self.conditions(wanted);
        if wanted.is_empty() {
            return Ok(assignment);
        }

        let old = |variable| assignment.variables.get(&variable).copied().unwrap_or(0);
        let answer = self.solver.solve(&self.terms, &path, &wanted, old);
        self.queries += match answer {
            Err(Unsolved::TooHard) => HARD_QUERY,
            Err(Unsolved::NotFound) => FRUITLESS_SEARCH,
            _ => 0,
        };
        for binding in answer? {
            assignment.variables.insert(binding.variable, binding.bits);
        }
        Ok(assignment)
    }

    /// Gives the repeated items of a stretched input the greatest value that keeps the first of
    /// them on its path, which ends at `node`. So a run of digits becomes a run of nines.
    pub(super) fn maximise(&mut self, stretched: Stretched, node: NodeId) -> Assignment {
        let Stretched {
            mut assignment,
            repeated,
        } = stretched;
        let variable = repeated[0];
        let greatest = self.greatest_value(variable, assignment.variables[&variable], node);

        for variable in repeated {
            assignment.variables.insert(variable, greatest);
        }
        self.queries += 1;
        assignment
    }

    /// The greatest value, from `start` up, that meets a path's conditions on one variable alone.
    fn greatest_value(&mut self, variable: u32, start: u128, node: NodeId) -> u128 {
        let term = self.terms.of_variable(variable);
        let alone = self.terms.facts(term).variables;
        let mut path = self.conditions(&self.tree.path(node));
        path.retain(|condition| self.terms.facts(condition.term).variables == alone);

        // Going down from the highest bit below any sign, it asks whether each can be set.
        let Variable { width, style, .. } = self.terms.variables[variable as usize];
        let mut value = start;
        for bit in (0..width - u8::from(style == Style::Signed)).rev() {
            let is_less = self
                .terms
                .with_constant(Op::ULt, term, (value >> bit | 1) << bit);
            let is_no_less = Condition::holding(is_less).opposite();
            if value >> bit & 1 == 0
                && let Ok(bindings) = self
                    .solver
                    .solve(&self.terms, &path, &[is_no_less], |_| start)
                && let Some(found) = bindings.iter().find(|binding| binding.variable == variable)
            {
                value = found.bits;
            }
        }
        value
    }

    fn limit_reached(
        &self,
        most_queries: u64,
        budget: &Budget,
        is_stopped: &dyn Fn() -> bool,
    ) -> Option<Imprecision> {
        let bytes =
            self.terms.bytes() + self.tree.bytes() + self.assigned_count * BYTES_PER_ASSIGNED;
        if is_stopped() {
            Some(Imprecision::Stopped)
        } else if bytes > budget.bytes() / 2 {
            Some(Imprecision::Memory)
        } else if self.queries >= most_queries {
            Some(Imprecision::Queries)
        } else {
            None
        }
    }

    /// What some literals say of the variables.
    fn conditions(&mut self, literals: &[Literal]) -> Vec<Condition> {
        let condition = |literal: &Literal| match *literal {
            Literal::Holds(condition) => Some(condition),
            Literal::Equals(term, bits) => Some(Condition::holding(self.terms.with_constant(
                Op::Eq,
                term,
                bits,
            ))),
            Literal::Chose(..) => None,
        };
        literals.iter().filter_map(condition).collect()
    }
}
