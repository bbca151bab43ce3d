//! The names of the suites that repok makes unasked.

/// The name of the suite of all generated tests.
pub const FULL: &str = "full";

/// The name of the suite of a crate's own tests, and their method.
pub const CARGO: &str = "cargo";

/// The name of the suite that `run` advises keeping.
pub const RECOMMENDED: &str = "recommended";

/// Whether the suite of this name has all the tests of its set.
pub fn is_whole(name: &str) -> bool {
    name == FULL || name == CARGO
}
