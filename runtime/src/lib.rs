//! The code that is linked into the working copy of a user's crate: the search, the probes and the mutant
//! switch. Internal to repok, with no stable interface.
//!
//! It has no dependencies, because their trait impls could change type inference in the user's code. The
//! rest of repok links it too, for the [`protocol`] that both sides speak.

pub mod allocator;
pub mod changing;
pub mod clauses;
pub mod infect;
pub mod observe;
pub mod packing;
pub mod probe;
pub mod protocol;
pub mod read;
pub mod reject;
pub mod rng;
pub mod route;
pub mod script;
pub mod shape;
pub mod shortcuts;
pub mod space;
pub mod steps;
pub mod switch;
pub mod symbolic;
pub mod trial;
pub mod value;
pub mod wire;
pub mod worker;

mod decision;
mod global;
mod panics;
mod search;
mod sys;
mod valgrind;

#[cfg(not(repok_working_copy))]
mod sources;
#[cfg(not(repok_working_copy))]
pub mod suite;
#[cfg(not(repok_working_copy))]
pub use sources::SOURCES;

/// Lets generated code name the standard library from a `no_std` crate.
#[doc(hidden)]
pub extern crate std;
