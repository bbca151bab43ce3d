//! The messages about a search: what is asked for, how it is cut into units, and what is found.

use super::{Activity, Fault, Mishap};
use crate::shortcuts::Shortcuts;
use crate::space::{NodeId, Space};
use crate::wire::{Bytes, messages};

messages! {
    pub struct Search {
        /// The position of the type in the worker's list.
        pub ty: usize,
        pub space: Space,
        /// Without pruning, every candidate is tried.
        pub pruned: bool,
        /// Whether the checker goes on from the last choice, or runs from its start each time.
        pub resumed: bool,
        pub goal: Goal,
        pub shortcuts: Shortcuts,
        /// What gives a value's class, if that is not the type's own function.
        pub branches: Option<Branches>,
        /// Whether to skip, after each value, those that must be of the same class.
        pub by_class: bool,
    }

    /// What a search is for.
    pub enum Goal {
        /// Each value, confirmed and with its trace.
        Values = 0,
        /// Only the number of values.
        Count = 1,
        /// As `Count`, but a candidate soon counts as diverged, and the first that does ends the
        /// search. This is for trying out an order of clauses, under which a checker may hang.
        Trial = 2,
        /// To find a value of which a fact does not hold. The facts prune nothing.
        Facts = 3,
        /// Each answer is the [`crate::shortcuts::TightBounds`] of some of the accepted structures.
        Bounds = 4,
        /// Each answer is a script of these fields: see [`crate::shortcuts::Part`].
        Part { fields: Vec<u32> } = 5,
        /// Each answer is a list of [`FieldNote`], for one value.
        Fields = 6,
        /// Values at random, without end. A unit's `floor` is the number of its first attempt.
        Sample { seed: u64 } = 7,
        /// As `Values`, with [`Found::explored_at`].
        Prefix = 8,
    }

    /// Makes a value's class the outcomes that a routine takes on it, with each list of the other
    /// arguments.
    pub struct Branches {
        /// The position of the routine in the worker's list.
        pub routine: usize,
        /// The tapes of each parameter. That of the value itself has one, which is empty.
        pub arguments: Vec<Vec<Bytes>>,
    }

    /// A part of a search: the candidates from `path` on that keep its first `floor` choices. The
    /// default is the whole search.
    #[derive(Default)]
    pub struct Unit {
        pub path: Vec<Choice>,
        pub floor: u32,
        pub patience: Patience,
        /// Whether the candidates before it were so often values that tracing each run pays.
        pub is_dense: bool,
    }

    /// One choice of a path. The same choices before it give its cell the same number everywhere.
    #[derive(Copy)]
    pub struct Choice {
        pub cell: u32,
        pub alternative: u64,
        /// It has no alternative from this one on.
        pub end: u64,
    }

    /// What the checker's step budget follows from. It goes with the unit, so that the result does
    /// not depend on what a worker has explored before.
    #[derive(Copy, Default)]
    pub struct Patience {
        /// The steps of the longest finished run.
        pub longest: u64,
        /// The number of candidates that have diverged.
        pub diverged: u32,
    }

    /// What one go at a unit found.
    #[derive(Default)]
    pub struct Found {
        pub explored: u64,
        pub valid: u64,
        pub diverged: u64,
        /// The values, as [`crate::packing`] writes them.
        pub tapes: Bytes,
        /// For each value, its position in `traces`.
        pub trace_of_value: Vec<u32>,
        /// For each value, the number of candidates explored up to it.
        pub explored_at: Vec<u64>,
        /// Each is a list of outcomes, encoded.
        pub traces: Vec<Bytes>,
        /// What the goal asks for, or else the values' classes if they have any. Each comes once.
        pub answers: Vec<Bytes>,
        /// Under [`Goal::Bounds`], the nodes whose domains played a part.
        pub read_nodes: Vec<NodeId>,
        pub remarks: Vec<Remark>,
        /// Why the unit was given up. What it found is then void.
        pub trouble: Option<Trouble>,
        pub cpu_seconds: f64,
    }

    /// One field of a value's root struct, for finding the fields that can be searched apart.
    pub struct FieldNote {
        /// A hash of all that lies below it.
        pub hash: u64,
        /// A bit for each field that it shares an object with.
        pub shares: u64,
        /// Whether the checker read any of it.
        pub is_read: bool,
    }

    /// Something that the user should know of the checker.
    pub enum Remark {
        /// It entered this function, whose reads cannot be tracked.
        Untracked { function: u32 } = 0,
        /// It did not finish on this value.
        Diverged { tape: Bytes } = 1,
        /// Two runs on one value took different decisions.
        Unsteady { tape: Bytes } = 2,
        /// It changed a value.
        Changed { before: Bytes, after: Bytes } = 3,
        /// It looked at an arena's item that no link leads to.
        Unreached = 4,
        /// The fact at this position does not hold of a valid value.
        Contradiction { fact: u32, tape: Bytes } = 5,
        /// The search's limit on size or depth has left something out.
        Limited = 6,
        /// Calls lead to more states than this, or take too long to try. The first were listed.
        TooManyStates { most: u64 } = 7,
        /// The states that calls lead to cannot be compared, so each sequence counts.
        Unmerged = 8,
        /// The first value that was left out for a panic, or for a hang.
        LeftOut { mishap: Mishap } = 9,
        /// Some runs started from the statics that earlier ones had left.
        SharedStatics = 10,
        /// Making a value changes statics, so nothing was pruned.
        MadeWithStatics = 11,
    }

    /// Why a search cannot go on.
    pub enum Trouble {
        /// The checker rejected a value that the search had accepted.
        Unconfirmed { tape: Bytes } = 0,
        /// One candidate did not fit in the search's memory.
        TooLarge = 1,
        /// The checker has state that no snapshot holds, in this function if that is known.
        Unresumable { function: Option<u32> } = 2,
        /// No checker can be resumed on this system.
        Unsupported = 3,
        /// The function at this position in the worker's list made no value of any arguments.
        NothingMade { dedup_key: u32, example: Option<Box<Mishap>> } = 4,
        /// The worker ended, with this status. It is repok that says so, in the worker's place.
        Died { status: String, activity: Option<Box<Activity>> } = 5,
        /// The worker gave no answer in this time. It is repok that says this too.
        Silent { seconds: u64, activity: Option<Box<Activity>> } = 6,
        /// The user's code panicked as a part of a candidate was built.
        Panicked { fault: Box<Fault> } = 7,
    }
}

impl Goal {
    /// Whether the search jumps about its tree, so that the checker cannot be resumed.
    pub(crate) fn jumps(&self) -> bool {
        matches!(self, Goal::Sample { .. })
    }
}
