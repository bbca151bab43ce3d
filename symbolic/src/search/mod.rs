//! The searches: for the `paths` of a routine, for inputs that tell `mutants` from the original
//! or two `versions` apart, and for the `branches` that drawn tests have left. `equivalence` is the search that finds no difference.
//!
//! All go round one loop. They run an input, `flipping` adds its path to the `tree`, the
//! `frontier` picks a branch that no run has taken, and `flipping` solves for an input that does.

mod branches;
mod condition;
mod equivalence;
mod flipping;
mod frontier;
mod mutants;
mod paths;
mod rivals;
mod tree;
mod versions;

pub use branches::vary;
pub use equivalence::Prover;
pub use mutants::separate;
pub use paths::{Exploration, Path, explore};
pub use versions::separate_versions;
