//! The steps that commands are made of. This is the only place where the other crates meet.

mod choosing;
pub mod covering;
pub mod exchange;
pub mod exporting;
pub mod failures;
pub mod gallery;
pub mod generation;
pub mod labels;
mod listed;
pub mod own;
pub mod plan;
pub mod program;
pub mod reach;
pub mod reducing;
pub mod replay;
mod scope;
pub mod scoring;
mod search;
mod shrink;
pub mod solving;
pub mod stored;
pub mod strengthening;
mod values;
pub mod verify;
