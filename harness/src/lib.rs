//! The working copy, cargo, rollback, worker processes and their limits. Internal to repok, with no
//! stable interface.
//!
//! Every process that repok starts is started here. Every file that it writes for a build is below
//! cargo's target directory, but for a copy of the compiled runtime in the user's cache. Nothing is
//! printed: what is going on goes to the [`Observer`] in [`Control`].
//!
//! The user's code is run in two ways, and both build it in the one kind of `working_copy`:
//!
//! - For generated tests, a [`Project`] builds one package as a *worker*, a program that answers
//!   requests. [`Explorers`] search for values with workers, and a [`Pool`] runs tests on them.
//! - For the tests that a crate already has, [`suite`] builds what `cargo test` would, and runs the
//!   tests one by one.

#![deny(unsafe_code)]

mod cargo;
mod clock;
mod control;
mod dialogue;
mod doctests;
mod events;
mod files;
mod git;
mod libtest;
mod process;
mod project;
mod runtime;
mod scheduler;
pub mod snapshot;
pub mod suite;
mod tools;
mod workers;
mod working_copy;

pub use cargo::metadata::{manifests, target_directory};
pub use clock::{all_cpu_seconds, own_cpu_seconds};
pub use control::{CargoOptions, Control, catch_interrupts, is_interrupted};
pub use dialogue::Dialogue;
pub use events::{Activity, Event, Observer};
pub use files::{is_rust, real_path};
pub use git::OldCommit;
pub use project::{BuildError, OtherVersion, Project};
pub use runtime::cache_folder;
pub use workers::{Estimate, Executable, Explorers, Job, Judged, Kill, MEMORY_CAP, Pool, reach};
pub use working_copy::{clear_copies, repository_around};
