//! The jobs that repok does: options in, results and events out. This is the only place where the
//! other crates meet. Internal to repok, with no stable interface.

#![forbid(unsafe_code)]

pub mod baseline;
pub mod caveats;
mod choosing;
pub mod config;
mod context;
pub mod covering;
pub mod events;
pub mod exchange;
pub mod exporting;
pub mod failures;
mod found;
pub mod generation;
pub mod grid;
pub mod labels;
mod listed;
pub mod merging;
mod names;
mod needs;
pub mod options;
pub mod own;
pub mod plan;
pub mod program;
pub mod reach;
pub mod recommending;
pub mod reducing;
pub mod replay;
mod requested;
mod scope;
pub mod scoring;
mod search;
pub mod shell;
mod shrink;
mod slices;
pub mod solving;
pub mod stored;
pub mod strengthening;
mod too_large;
pub mod trust;
mod value_store;
mod values;
pub mod verify;
pub mod whereabouts;

pub use context::Context;
