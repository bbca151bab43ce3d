//! How a job tells what it is doing and what it has found, while it runs.
//!
//! The engine prints nothing. Whoever starts a job gives it one [`Observer`], which gets the
//! engine's events and those of the harness below it.

mod results;
mod step;

pub use results::*;
pub use step::{Progress, ProgressStep};

use repok_model::difference::Comparison;
use repok_model::finding::{FunctionTested, TypeShared};
use repok_model::shard::Shard;
use repok_model::suite::{HeldOut, OperandPair};
use repok_model::table::Table;
use repok_model::{Error, Location};
use std::path::Path;
use std::sync::Arc;

/// Gets each [`Event`], on any thread.
pub trait Observer: Send + Sync {
    fn notify(&self, event: Event);
}

pub enum Event<'a> {
    // How the job goes.
    /// What cargo, the compiler and the workers are doing.
    Harness(repok_harness::Event<'a>),
    StepBegan(&'a Arc<ProgressStep>),
    StepEnded(&'a Arc<ProgressStep>),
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
    /// The events from here to [`Event::CellEnded`] are of one cell of a study.
    CellBegan,
    CellEnded,
    /// The job has ended, and its database holds only this shard.
    ShardStored {
        database: &'a Path,
        shard: Shard,
    },

    // What is wrong with the code under test.
    /// A routine fails, and the baseline does not accept that.
    FailureFound(FailureFound<'a>),
    /// A suite of drawn tests has been picked, and scored.
    SuiteRecommended(SuiteBeside),
    /// The public functions that belong to no subject have been tested.
    FunctionsTested {
        functions: &'a [FunctionTested],
        /// From the end of the build.
        seconds: f64,
    },
    /// Some types have been tested from so many threads, with up to so many preemptions.
    TypesShared {
        types: &'a [TypeShared],
        functions: &'a [FunctionTested],
        threads: usize,
        preemptions: u32,
    },
    VersionsCompared {
        /// The locations of the differences lie below this.
        root: &'a Path,
        comparison: &'a Comparison,
    },
    ResultChanged(ResultChanged<'a>),
    RejectedStates(RejectedStates<'a>),
    UnreachedValues(UnreachedValues<'a>),

    // Tests that were made, chosen or written.
    /// A row for each type whose values were counted.
    ValuesCounted(&'a Table),
    PathsSolved(PathsSolved<'a>),
    /// Rows of an imported file that are no valid tests, out of so many `rows`.
    RowsRejected {
        rejected: &'a [RejectedRow],
        rows: usize,
    },
    CoverChosen(CoverChosen<'a>),
    /// How a cover does on mutants that it was not chosen for.
    HeldOut {
        score: HeldOut,
        /// The mutants that the whole suite kills. One alone cannot be split into halves.
        kills: usize,
    },
    /// Each operand of a routine's conditions, with the tests that `mcdc` has kept for it.
    PairsChosen {
        routine: &'a str,
        pairs: &'a [OperandPair],
    },
    TestsExported(TestsExported<'a>),
    TestsVerified(TestsVerified<'a>),

    // Scores.
    Survivors(Survivors<'a>),
    BaselineChecked(BaselineChecked),
    OwnTestsScored(OwnTestsScored),
    /// No more scores and no more failures follow.
    SuitesScored(&'a Scores),
    ScoreMissed(Shortfall),
}

/// Passes the harness's events on to the job's observer.
pub(crate) struct Relay(pub Arc<dyn Observer>);

impl repok_harness::Observer for Relay {
    fn notify(&self, event: repok_harness::Event) {
        self.0.notify(Event::Harness(event));
    }
}
