//! Builds a workspace's own tests with edits, and runs them one by one.
//!
//! `cargo test` takes far too long to start once for each mutant. So it is run once, and watched:
//!
//! 1. A [`Workspace`] says which crates are mutated, and whose tests judge them.
//! 2. A [`Builder`] runs `cargo test` in the working copy, with repok in the place of cargo's
//!    *runner*, the program through which cargo starts each test program and each doctest. That
//!    runner starts nothing. It only *records* the program, its folder and its environment.
//! 3. The recorded programs list their tests, which gives a [`Built`].
//! 4. A [`TestRunner`] starts those programs itself, as cargo would have, on one test or a few at a
//!    time. First it *surveys* each test on the unmutated code. Then it *judges* each mutant by
//!    the tests that reach it.
//!
//! Each run shares a small mapped file with repok, the *channel*. There the runtime in the test
//! reads which mutant is on, and notes its steps and the sites that it has reached. So a crash
//! loses nothing, and the test's child processes take part.

mod build;
mod build_time;
mod built;
mod cargo_test;
mod judge;
mod log;
mod optimised;
mod packages;
mod plain;
mod program;
mod runner;
mod survey;
mod workspace;

pub use crate::tools::act_as_tool;
pub use crate::working_copy::Edit;
pub use build::{Alone, Builder};
pub use built::Built;
pub use judge::{Case, Until, Verdicts};
pub use plain::PlainRun;
pub use runner::TestRunner;
pub use survey::{Health, Sites, Surveyed};
pub use workspace::{Unit, Workspace};

/// A part of the tests that one call of cargo builds.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    /// These are no tests, but `cargo test` builds them, and integration tests may run them.
    Examples,
    /// The unit tests and the integration tests.
    Programs,
    Doctests,
}
