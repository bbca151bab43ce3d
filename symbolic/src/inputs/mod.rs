//! What a program is run on.
//!
//! An input has two kinds of part. Its scalars are *variables*, which the solver changes. Its
//! lengths, variants and pointers are *choices*: they decide which other parts exist, so they are
//! concrete, and their alternatives are tried one by one. `vec![Some(7), None]` has three choices
//! (the length and two variants) and one variable.
//!
//! An [`Assignment`] gives values to some of both. An [`InputMaker`] completes it to a
//! [`Feed`], which is what a run reads. [`Typed`] makes any value of a routine's parameters, and
//! [`Seeded`] varies the scalars of some given tests.

mod feed;
mod seeded;
mod typed;
mod variables;

pub(crate) use feed::{Answer, Feed, Place};
pub(crate) use seeded::Seeded;
pub use typed::Parameter;
pub(crate) use typed::{Stretched, Typed};

use crate::imprecision::Imprecision;
use crate::term::Terms;
use rustc_hash::FxHashMap;

/// A part of an input, such as "the variant of the second item". It is the same in every run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

/// Values for some variables and some choices. What is not here has its default.
#[derive(Clone, Default)]
pub(crate) struct Assignment {
    /// The bits of each variable, by its number.
    pub(crate) variables: FxHashMap<u32, u128>,
    pub(crate) choices: FxHashMap<Slot, i128>,
}

/// A choice that a path has made.
#[derive(Clone, Copy)]
pub(crate) struct Chosen {
    pub(crate) slot: Slot,
    pub(crate) value: i128,
}

/// What a choice can be.
pub(crate) struct Alternatives {
    pub(crate) list: Vec<Alternative>,
    /// Why there may be more.
    pub(crate) imprecision: Option<Imprecision>,
}

pub(crate) struct Alternative {
    pub(crate) value: i128,
    /// The search counts the alternatives of one kind as one way of a branch, in whichever slots.
    pub(crate) kind: u64,
    /// It seldom leads to anything new, so the paths below it wait for the others.
    pub(crate) is_rare: bool,
}

/// The inputs that one search ranges over.
pub(crate) trait InputMaker {
    /// Makes the input, and adds the default of each variable that the assignment lacks. `None` if
    /// the choices together pass a bound.
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed>;

    /// What a choice can be on a path that has made the `earlier` ones.
    fn alternatives(&self, slot: Slot, earlier: &[Chosen]) -> Alternatives;
}
