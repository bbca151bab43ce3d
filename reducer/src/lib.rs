//! Sorts tests into classes, and picks reduced suites from them. Internal to repok, with no stable
//! interface.
//!
//! The crate is pure: it opens no file and starts no process. It knows a test only as a number, its
//! place in the product of the parameters' values, and lists tests only when it has to.
//!
//! - To reduce by a criterion, [`Classes::of`] sorts tests by the [`Facts`] that are known of them,
//!   and a [`Selection`] keeps some tests of each class.
//! - To reduce by mutation, [`Kills`] says which tests kill each mutant, and [`cover()`] finds the
//!   cheapest tests that kill them all.
//! - To judge a reduced suite, [`Shuffled`] draws random suites of its size, and [`held_out()`]
//!   scores a cover on mutants that it was not chosen on.

#![forbid(unsafe_code)]

mod classes;
mod contents;
mod cover;
mod facts;
mod held_out;
mod kills;
mod limit;
mod numbering;
mod permutation;
mod selection;
mod traces;

pub use classes::Classes;
pub use contents::{Contents, unmatched_keys};
pub use cover::{Covered, by_added_worth, cover, cover_by};
pub use facts::{Facts, ParameterFacts};
pub use held_out::held_out;
pub use kills::Kills;
pub use limit::MAX_LISTED;
pub use permutation::Shuffled;
pub use selection::Selection;
pub use traces::signature;

#[cfg(test)]
mod tests;
