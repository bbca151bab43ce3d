//! The working copy, cargo, rollback, worker processes and their limits. Internal to repok, with no stable
//! interface.
//!
//! Every process that repok starts is started here, and every file that it writes for a build is below
//! cargo's target directory, but for a copy of the compiled runtime in the user's cache. It prints nothing: what it
//! is doing goes to the [`Observer`] in [`Control`].

mod build;
mod cargo;
mod clock;
mod control;
mod copy;
mod dev_dependencies;
mod events;
mod explore;
mod isolation;
mod judge;
mod listing;
mod locked;
mod manifest;
mod pool;
mod process;
mod project;
mod reaper;
mod runtime;
pub mod snapshot;
pub mod suite;
mod watch;
mod worker;

pub use build::{BuildError, Executable};
pub use clock::{all_cpu_seconds, own_cpu_seconds};
pub use control::{CargoOptions, Control, catch_interrupts, is_interrupted};
pub use copy::clear_copies;
pub use events::{Activity, Event, Observer};
pub use explore::{Explorers, reach};
pub use judge::{Job, Judged};
pub use pool::Pool;
pub use project::{Project, manifests, target_directory};
pub use runtime::cache_folder;
pub use worker::death;
