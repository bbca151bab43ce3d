//! The processes that run the user's code for generated tests, and how work is spread over them.
//!
//! A *worker* is the user's crate, built with the runtime's `main`. It reads requests from its
//! standard input and writes replies to its standard output; `protocol` in the runtime defines
//! them. [`Explorers`] use workers to search for values, and a [`Pool`] uses them to run tests. In
//! both, no result depends on how many workers there are, or on which of them is quicker.

mod agenda;
mod checkpoint;
mod explorers;
mod judging;
mod labelling;
mod matrix;
mod pool;
mod statics;
mod worker;

pub use explorers::{Explorers, reach};
pub use judging::{Job, Judged, Kill};
pub use pool::Pool;
pub use worker::{Estimate, Executable, MEMORY_CAP};
