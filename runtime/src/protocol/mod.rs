//! What repok and a worker process say to each other. [`crate::worker`] shows a conversation.
//!
//! Both sides are built from this one source, so the messages have no version. Some of their parts
//! are stored in databases, though, so the number after a variant must never change.

#![forbid(unsafe_code)]

mod batch;
mod process;
mod reach;
mod search;
pub mod threads;

pub use batch::{Batch, Event, Fault, NO_STRING, Switch, Task};
pub use process::{Activity, Filter, Mishap, OWN_CALL, Span, Stage, Statics};
pub use reach::{ReachQuery, Reached, Rejected};
pub use search::{
    Branches, Choice, FieldNote, Found, Goal, Patience, Remark, Search, Trouble, Unit,
};

use crate::wire::{Bytes, messages};

messages! {
    pub enum Request {
        /// Comes before any other. `journal` is the path of a file: see [`crate::journal`]. With
        /// any `filters`, the worker is confined from then on. Not answered.
        Prepare { statics: Statics, journal: Option<String>, filters: Vec<Filter> } = 6,
        /// Answered by [`Reply::Estimate`]. A greater `width` costs more, and comes nearer to the
        /// truth on a deep search.
        Estimate { search: Search, width: u32 } = 0,
        /// Sets the search that units are parts of. Not answered.
        Open { search: Search } = 1,
        /// Answered by [`Reply::Explored`], after about `quota` candidates at most.
        Explore { unit: Unit, quota: u64 } = 4,
        /// Adds tapes, each preceded by its length, to one parameter's values. Not answered.
        Load { parameter: usize, tapes: Bytes } = 2,
        /// Answered by [`Reply::Ran`].
        Run { batch: Batch } = 3,
        /// Answered by [`Reply::Reached`].
        Reach { query: ReachQuery } = 5,
    }

    pub enum Reply {
        Estimate { explored: f64, valid: f64 } = 0,
        /// `rest` is what is left of the unit, in the order of the search.
        Explored { found: Box<Found>, rest: Vec<Unit> } = 1,
        Ran { events: Vec<Event> } = 3,
        /// `None` if the type cannot be made by calls.
        Reached { reached: Option<Reached> } = 4,
    }
}
