//! The two searches: for the `paths` of a routine, and for inputs that tell `mutants` from the
//! original.
//!
//! Both go round one loop. They run an input, `flipping` adds its path to the `tree`, the
//! `frontier` picks a branch that no run has taken, and `flipping` solves for an input that does.

mod condition;
mod flipping;
mod frontier;
mod mutants;
mod paths;
mod tree;

pub use mutants::separate;
pub use paths::{Exploration, Path, explore};
