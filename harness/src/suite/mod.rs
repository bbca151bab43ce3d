//! Builds a workspace's own tests with edits, and runs them one by one.
//!
//! Cargo builds them as `cargo test` would, with repok in the place of its runner. That records each program and
//! its surroundings, and does not run it.

mod build;
mod judge;
mod log;
mod programs;
mod runner;
mod survey;
mod tools;
mod workspace;

pub use build::{Alone, Builder, Edit, Stage};
pub use judge::{Case, Verdicts};
pub use programs::Built;
pub use runner::TestRunner;
pub use survey::{Health, Surveyed};
pub use tools::act_as_tool;
pub use workspace::{Unit, Workspace};
