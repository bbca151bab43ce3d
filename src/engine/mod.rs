//! The steps that commands are made of. This is the only place where the other crates meet.

pub mod failures;
pub mod generation;
pub mod labels;
pub mod plan;
pub mod program;
pub mod replay;
mod scope;
pub mod scoring;
mod search;
pub mod stored;
mod values;
