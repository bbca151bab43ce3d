//! The runtime of a crate's own tests, which run in processes and threads of their own.
//!
//! Instrumented code makes the same calls as in a worker. But one process runs under one mutant,
//! which it learns before `main` from the [`channel`], and all that it notes goes to that file.
//!
//! `root.rs` builds these modules as a crate by themselves. They stand here too, for repok's side
//! of the channel, and so that they are checked with the rest.

pub mod channel;
pub mod constant;
pub mod probe;
pub mod steps;
pub mod switch;
