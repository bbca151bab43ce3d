//! The code that is linked into the working copy of a user's crate: the search, the probes and the
//! mutant switch. Internal to repok, with no stable interface.
//!
//! It has no dependencies, because their trait impls could change type inference in the user's
//! code. Its source travels inside repok and is compiled with the user's toolchain, in three ways:
//!
//! | `cfg` | Root | Used by |
//! |---|---|---|
//! | `repok_working_copy` | this file | A [`worker`], which searches and runs generated tests |
//! | that and `repok_symbolic` | this file | The solver's interpreter: see [`symbolic`] |
//! | `repok_suite` | `suite/root.rs` | A crate's own tests |
//!
//! The rest of repok links it too, for the [`protocol`] that both sides speak.
//!
//! # Where things are
//!
//! Imports run down this table.
//!
//! | Modules | Job |
//! |---|---|
//! | [`worker`] | Answers requests, and survives the crashes of tests |
//! | [`read`], [`changing`], `search` | Finds the values that a checker accepts |
//! | [`concurrent`], [`midrun`] | Serves tests from several threads, and tests that start inside the crate's own |
//! | [`trial`], [`route`], [`observe`] | Runs a routine, and writes down its result |
//! | [`shape`] | Builds the user's values from tapes |
//! | [`reject`], `ending`, `resume` | Stops a checker, and goes back into it |
//! | [`infect`], [`switch`], [`probe`], [`steps`], [`clauses`], [`block!`] | What instrumented code calls |
//! | `statics`, `threads`, [`drops`], [`journal`] | What a run leaves behind, and what it was doing |
//! | [`allocator`], `memory`, `running`, `sys` | Memory, and the state of the process |
//! | [`protocol`], [`shortcuts`], [`value`], [`space`], [`wire`] | Data that repok shares |
//!
//! Most public items are named only by generated code, which is compiled with the user's crate. A
//! renamed one therefore fails in the end-to-end tests, and not when this workspace is built.
//!
//! # What the `unsafe` code trusts
//!
//! Generated code may stand in a crate that forbids `unsafe`, so all that it calls is safe, and
//! checks what it can. Three things cannot be checked here, and are the generator's to get right:
//!
//! - An impl of [`shape::Shape`] lists as parts only memory that its value owns.
//! - A request's [`space::Space`] and facts describe the type that they are sent for.
//! - Tracked code looks at no part of a candidate before it has passed that part to [`read`].
//!
//! The harness, for its part, must list the program's [`protocol::Statics`] rightly.
//!
//! The search also writes to a candidate that the checker has borrowed, which Rust's rules do not
//! allow. [`read`] explains how the optimiser is kept from noticing. As a last guard, each value
//! that is stored was first built the ordinary way and checked again, or differs from such a value
//! only in small scalars.

pub mod allocator;
pub mod changing;
pub mod clauses;
pub mod concurrent;
pub mod drops;
pub mod infect;
pub mod journal;
pub mod midrun;
pub mod observe;
pub mod packing;
pub mod probe;
pub mod protocol;
pub mod read;
pub mod reject;
pub mod rng;
pub mod route;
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

mod block;
mod ending;
mod global;
mod memory;
mod panics;
mod resume;
mod running;
mod search;
mod statics;
mod sys;
mod threads;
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
