//! The jobs that repok does: options in, results and events out. This is the only place where the
//! other crates meet. Internal to repok, with no stable interface.
//!
//! Start at [`jobs`]. A caller makes a [`Context`] with an [`events::Observer`], calls one job, and
//! hands its outcome to [`Context::end`]. The engine prints nothing and picks no exit code.

#![forbid(unsafe_code)]

pub mod baseline;
pub mod caveats;
pub mod events;
pub mod jobs;
pub mod options;
pub mod output;
pub mod shell;
pub mod stored;
pub mod tables;

pub use context::Context;

mod agreement;
mod builds;
mod choosing;
mod comparing;
mod config;
mod context;
mod covering;
mod drawing;
mod exchange;
mod exporting;
mod failures;
mod faults;
mod foreign;
mod found;
mod generation;
mod labels;
mod listed;
mod loading;
mod merging;
mod midrun;
mod mishaps;
mod names;
mod needs;
mod own;
mod placing;
mod plan;
mod program;
mod reach;
mod recommending;
mod reducing;
mod replay;
mod requested;
mod scope;
mod scoreboard;
mod scorer;
mod scoring;
mod search;
mod seeding;
mod shrinking;
mod slices;
mod solving;
mod strengthening;
mod sweeping;
mod threading;
mod too_large;
mod trust;
mod value_store;
mod values;
mod verify;
mod whereabouts;
