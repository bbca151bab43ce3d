//! The record of a run: the path that it took, and what the program told of itself.

use crate::imprecision::Imprecision;
use crate::inputs::{Feed, Slot};
use crate::term::{Condition, Term, Value};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// One fact about the input that a path depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Literal {
    /// A branch went by this condition.
    Holds(Condition),
    /// A term had to be concrete, as an address or a size does, and had these bits.
    Equals(Term, u128),
    /// The program read the choice in this slot, which had this value.
    Chose(Slot, i128),
}

/// One literal of a path, with where it came up. These are not the steps that a budget counts.
#[derive(Clone, Copy)]
pub(crate) struct PathStep {
    pub(crate) literal: Literal,
    /// A hash of the instruction, the phase, and the outcome that the user's code took last. So a
    /// branch in the standard library counts anew for each decision that leads to it.
    pub(crate) site: u64,
    /// The outcome that the user's code took on it, if it is one of that code's decisions.
    pub(crate) outcome: Option<u32>,
}

/// A run is one execution, or two on the same input: of the original, and then of a mutant.
#[derive(Default)]
pub(crate) struct Run {
    /// The path. No term or choice is in it twice.
    pub(crate) steps: Vec<PathStep>,
    /// The position of each term among the steps.
    pub(super) positions: FxHashMap<Term, usize>,
    /// For each of the feed's choices, whether it is among the steps.
    pub(super) is_read: Vec<bool>,
    /// The outcomes that the routine took, in order.
    pub(crate) trace: Vec<u32>,
    /// A hash of the outcomes that were taken while the inputs were made.
    pub(crate) making: u64,
    pub(super) last_outcome: Option<u32>,
    /// Each with the outcome that was taken before it first came up.
    pub(crate) imprecisions: BTreeMap<Imprecision, Option<u32>>,
    /// The bytes of the routine's results.
    pub(crate) result_bytes: Vec<Value>,
    /// How many steps the original took. It is 0 until the mutant runs.
    pub(crate) original_steps: usize,
    /// How many of those the mutant followed, before it took a step of its own.
    pub(crate) followed_steps: usize,
    /// How many steps there were when the mutant's site was first reached.
    pub(crate) steps_before_mutant: Option<usize>,
    /// Every symbolic value that an instruction gave.
    #[cfg(test)]
    pub(crate) computed: Vec<Value>,
}

impl Run {
    pub(super) fn new(feed: &Feed) -> Run {
        Run {
            is_read: vec![false; feed.choices.len()],
            ..Run::default()
        }
    }

    pub(crate) fn literals(&self) -> impl Iterator<Item = Literal> {
        self.steps.iter().map(|step| step.literal)
    }

    pub(super) fn note_imprecision(&mut self, imprecision: Imprecision) {
        self.imprecisions
            .entry(imprecision)
            .or_insert(self.last_outcome);
    }
}
