//! What a run has shown of its input: the conditions that it met, and the choices that it read.

use super::Machine;
use crate::Imprecision;
use crate::inputs::{Feed, Slot};
use crate::term::{Node, Op, Term, Value};
use repok_model::symbolic::Phase;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// The rest of a longer path runs concretely.
const LONGEST_PATH: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    Holds(Term, bool),
    /// An address or a size had to be concrete.
    Equals(Term, u128),
    Chose(Slot, i128),
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) literal: Literal,
    /// The instruction, together with the phase and the crate's last decision before it.
    pub(crate) site: u64,
    /// The outcome that the crate's own code took on it, if this is one of its decisions.
    pub(crate) outcome: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Run {
    pub(crate) steps: Vec<Step>,
    /// The position of each condition among the steps.
    positions: FxHashMap<Term, usize>,
    is_read: Vec<bool>,
    /// The outcomes of the routine, in order.
    pub(crate) trace: Vec<u32>,
    /// A hash of the outcomes that were taken while the inputs were made.
    pub(crate) making: u64,
    pub(crate) last_outcome: Option<u32>,
    /// Each with the outcome before it.
    pub(crate) doubts: BTreeMap<Imprecision, Option<u32>>,
    /// How many of the steps a later execution has met again before it had one of its own.
    pub(crate) followed: usize,
    pub(crate) first_steps: usize,
    /// The steps before the mutant's site was first reached.
    pub(crate) at_mutant: Option<usize>,
    /// The bytes of the results.
    pub(crate) seen: Vec<Value>,
    #[cfg(test)]
    pub(crate) results: Vec<Value>,
}

impl Run {
    pub(super) fn new(feed: &Feed) -> Run {
        Run {
            is_read: vec![false; feed.choices.len()],
            ..Run::default()
        }
    }

    pub(crate) fn doubt(&mut self, doubt: Imprecision) {
        self.doubts.entry(doubt).or_insert(self.last_outcome);
    }

    pub(super) fn has_seen(&self, mark: u32) -> bool {
        mark == 0 || self.is_read[mark as usize - 1]
    }
}

impl Machine<'_, '_> {
    fn note(&mut self, term: Term, literal: Literal) {
        let run = &mut self.run;
        match run.positions.get(&term) {
            _ if self.state.phase == Phase::Idle => {}
            Some(&position) if run.steps.len() == run.first_steps => {
                run.followed = run.followed.max(position + 1)
            }
            Some(_) => {}
            None if run.steps.len() >= run.first_steps + LONGEST_PATH => {
                run.doubt(Imprecision::LongPath)
            }
            None => {
                run.positions.insert(term, run.steps.len());
                run.steps.push(Step {
                    literal,
                    site: repok_model::rng::mix(self.site)
                        ^ (self.state.phase as u64) << 32
                        ^ u64::from(run.last_outcome.unwrap_or(u32::MAX)),
                    outcome: None,
                });
                self.state.undecided = Some(run.steps.len() - 1);
            }
        }
    }

    /// Whether a condition holds.
    #[inline]
    pub(crate) fn branch(&mut self, condition: Value) -> bool {
        let holds = condition.bits == 1;
        if condition.term.is_symbolic() {
            let (term, is_opposite) = match self.terms.node(condition.term) {
                Node::Binary(Op::Xor, inner, one) if self.terms.as_constant(one).is_some() => {
                    (inner, true)
                }
                _ => (condition.term, false),
            };
            self.note(term, Literal::Holds(term, holds != is_opposite));
        }
        holds
    }

    /// The bits of a value, which the rest of the path takes for granted.
    #[inline]
    pub(super) fn pin(&mut self, value: Value, width: u8) -> u128 {
        if value.term.is_symbolic() {
            // With two values to choose from, the condition between them says it more plainly.
            let facts = self.terms.facts(value.term);
            if facts.most - facts.least == 1 || facts.leaves == 2 {
                let is_least = self.binary(Op::Eq, width, value, Value::of(facts.least));
                self.branch(is_least);
            } else {
                self.note(value.term, Literal::Equals(value.term, value.bits));
            }
        }
        value.bits
    }

    /// A part of an input takes its place in the path when it is first read, and only then are others tried for it.
    #[inline]
    pub(super) fn look_at(&mut self, address: u64, size: usize) {
        while self.state.phase != Phase::Idle
            && let Some(&mark) = self
                .program
                .memory
                .marks(address, size)
                .iter()
                .find(|&&mark| !self.run.has_seen(mark))
        {
            self.read_choice(mark as usize - 1);
        }
    }

    pub(super) fn read_choice(&mut self, number: usize) {
        if !std::mem::replace(&mut self.run.is_read[number], true) {
            let choice = &self.feed.choices[number];
            choice
                .parent
                .into_iter()
                .for_each(|parent| self.read_choice(parent));
            self.run.steps.push(Step {
                literal: Literal::Chose(choice.slot, choice.value),
                site: 0,
                outcome: None,
            });
        }
    }
}
