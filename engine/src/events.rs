//! How a job tells what it is doing and what it has found, while it runs.
//!
//! The engine prints nothing. Whoever starts a job gives it one [`Observer`], which gets the
//! engine's events and those of the harness below it.

use crate::failures::Shown;
use repok_model::id::TestId;
use repok_model::shard::Shard;
use repok_model::suite::HeldOut;
use repok_model::{Error, Location};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// Gets each [`Event`], on any thread.
pub trait Observer: Send + Sync {
    fn notify(&self, event: Event);
}

pub enum Event<'a> {
    /// What cargo, the compiler and the workers are doing.
    Harness(repok_harness::Event<'a>),
    StepBegan(&'a Arc<Step>),
    StepEnded(&'a Arc<Step>),
    /// What is being done, or was chosen, as in "Skipping" and the routine with its reason.
    Status {
        verb: &'a str,
        text: &'a str,
    },
    /// Something that is no fault, but that the user must not miss.
    Note(&'a str),
    Warning {
        text: &'a str,
        location: Option<&'a Location>,
    },
    /// A search has met this error, and the job goes on with what was found before it.
    SearchStopped(&'a Error),
    /// A limit has left some of the job undone.
    LeftIncomplete,
    /// A routine fails, and the baseline does not accept that.
    FailureFound(FailureFound<'a>),
    CoverChosen(CoverChosen<'a>),
    /// How a cover does on mutants that it was not chosen for.
    HeldOut {
        score: HeldOut,
        /// The mutants that the whole suite kills. One alone cannot be split into halves.
        kills: usize,
    },
    /// Rows of an imported file that are no valid tests, out of so many `rows`.
    RowsRejected {
        rejected: &'a [RejectedRow],
        rows: usize,
    },
    /// The events from here to [`Event::CellEnded`] are of one cell of a study.
    CellBegan,
    CellEnded,
    /// The job has ended, and its database holds only this shard.
    ShardStored {
        database: &'a Path,
        shard: Shard,
    },
}

/// A part of a job that may take long.
pub struct Step {
    pub verb: &'static str,
    pub text: String,
    pub started: Instant,
    /// The observer reads this when it likes, since an event for each test would be too slow.
    pub done: AtomicU64,
    /// `None` if its work cannot be counted. It may be only an estimate.
    pub total: Option<u64>,
}

pub struct FailureFound<'a> {
    pub routine: &'a str,
    pub test: TestId,
    /// Where the test is stored.
    pub database: &'a Path,
    pub shown: &'a Shown,
}

/// The tests that keep every kill of a suite, and how good that choice is known to be.
pub struct CoverChosen<'a> {
    /// The routine, or the crate for its own tests.
    pub of: &'a str,
    pub tests: usize,
    pub kills: usize,
    pub cost: Cost,
    /// No cover costs less. It equals `cost` unless the search stopped at its limit.
    pub lower_bound: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    Tests(u64),
    Seconds(f64),
}

pub struct RejectedRow {
    pub line: u32,
    pub reason: String,
}

/// A step that is under way, until this is dropped.
#[must_use]
pub struct Progress {
    observer: Arc<dyn Observer>,
    step: Arc<Step>,
}

impl Progress {
    pub(crate) fn begin(
        observer: Arc<dyn Observer>,
        verb: &'static str,
        text: &str,
        total: Option<u64>,
    ) -> Progress {
        let step = Arc::new(Step {
            verb,
            text: text.into(),
            started: Instant::now(),
            done: 0.into(),
            total,
        });
        observer.notify(Event::StepBegan(&step));
        Progress { observer, step }
    }

    /// It takes no lock, so it may be called for each test.
    #[inline]
    pub fn advance(&self, amount: u64) {
        self.step.done.fetch_add(amount, Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.observer.notify(Event::StepEnded(&self.step));
    }
}

/// Passes the harness's events on to the job's observer.
pub(crate) struct Relay(pub Arc<dyn Observer>);

impl repok_harness::Observer for Relay {
    fn notify(&self, event: repok_harness::Event) {
        self.0.notify(Event::Harness(event));
    }
}
