//! What repok and a worker process say to each other.

use crate::shortcuts::Shortcuts;
use crate::space::{NodeId, Space};
use crate::wire::{Bytes, messages};

messages! {
    pub enum Request {
        /// Answered by [`Reply::Estimate`]. A greater `width` costs more, and is nearer on a deep search.
        Estimate { search: Search, width: u32 } = 0,
        /// Sets the search that units are parts of. Not answered.
        Open { search: Search } = 1,
        /// Answered by [`Reply::Explored`], after at most `quota` candidates.
        Explore { unit: Unit, quota: u64 } = 4,
        /// Adds tapes, each preceded by its length, to one parameter's values. Not answered.
        Load { parameter: usize, tapes: Bytes } = 2,
        /// Answered by [`Reply::Ran`].
        Run { batch: Batch } = 3,
        /// Answered by [`Reply::Reached`].
        Reach { query: ReachQuery } = 5,
    }

    pub struct Search {
        /// The position of the type in the worker's list.
        pub ty: usize,
        pub space: Space,
        /// Without pruning, every candidate is tried.
        pub pruned: bool,
        /// Whether the checker goes on from the last choice, or runs from its start on each candidate.
        pub resumed: bool,
        pub goal: Goal,
        pub shortcuts: Shortcuts,
        /// What gives a value's class, if that is not the type's own function.
        pub branches: Option<Branches>,
        /// Whether to go back, after each value, to the last choice that was read to give its class.
        pub by_class: bool,
    }

    /// What a search is for.
    pub enum Goal {
        /// Each value, confirmed and with its trace.
        Values = 0,
        Count = 1,
        /// The same, but a candidate soon counts as diverged, and the first that does ends the search.
        Trial = 2,
        /// To find a value of which a fact does not hold. The facts prune nothing.
        Facts = 3,
        /// Each answer is the [`crate::shortcuts::TightBounds`] of some of the accepted structures.
        Bounds = 4,
        /// Each answer is a script of these fields.
        Part { fields: Vec<u32> } = 5,
        /// Each answer is a list of [`FieldNote`], for one value.
        Fields = 6,
        /// Values at random, without end. A unit's `floor` is the number of its first attempt.
        Sample { seed: u64 } = 7,
        /// As `Values`, with [`Found::explored_at`].
        Prefix = 8,
    }

    /// One field of a value's root struct.
    pub struct FieldNote {
        pub hash: u64,
        /// A bit for each field that it shares an object with.
        pub shares: u64,
        pub is_read: bool,
    }

    /// A state that the checker rejects, as the tapes of its calls and of its fields.
    pub struct Rejected {
        pub calls: Bytes,
        pub fields: Bytes,
    }

    /// A value's class is the set of outcomes that a routine takes on it, with each list of other arguments.
    pub struct Branches {
        pub routine: usize,
        /// The tapes of each parameter. That of the value itself has one, which is empty.
        pub arguments: Vec<Vec<Bytes>>,
    }

    /// Asks which values of a type sequences of calls reach.
    pub struct ReachQuery {
        pub ty: usize,
        pub fields: Space,
        /// Its root is the calls.
        pub calls: Space,
        /// Tapes of `fields`.
        pub targets: Vec<Bytes>,
        /// A state with a longer tape is not built on, unless it is new from a constructor or is shrinking.
        pub longest: usize,
        /// Whether to go on after the last target has been reached, and run the checker on each state.
        pub is_audit: bool,
    }

    #[derive(Default)]
    pub struct Reached {
        /// For each target, a shortest sequence, as a tape of the calls.
        pub sequences: Vec<Option<Bytes>>,
        pub states: u64,
        /// The states that the checker rejects, and the first of them.
        pub rejected: u64,
        pub first_rejected: Option<Rejected>,
        /// Whether a limit ended the search before it had built on every state within the bounds.
        pub is_cut: bool,
    }

    /// A part of a search: the candidates from `path` on that keep its first `floor` choices.
    #[derive(Default)]
    pub struct Unit {
        pub path: Vec<Choice>,
        pub floor: u32,
        pub patience: Patience,
        /// Whether the candidates before it were so often values that tracing each run pays.
        pub is_dense: bool,
    }

    #[derive(Copy)]
    pub struct Choice {
        pub cell: u32,
        pub alternative: u64,
        /// It has no alternative from this one on.
        pub end: u64,
    }

    /// What the checker's step budget follows from. It goes with the unit, so no worker's history matters.
    #[derive(Copy, Default)]
    pub struct Patience {
        /// The steps of the longest finished run.
        pub longest: u64,
        pub diverged: u32,
    }

    pub struct Batch {
        /// The position of the routine in the worker's list.
        pub routine: usize,
        pub task: Task,
        /// Positions in the product of the parameters' values. The last parameter varies fastest.
        pub tests: Vec<u64>,
    }

    pub enum Task {
        /// Labels each test with one byte: whether the precondition holds.
        Admit = 0,
        /// Labels each test with the result of the user's class function.
        Classify = 1,
        /// Labels each test with the sorted decision outcomes that the routine took.
        Trace = 2,
        /// Labels each test that does not fail with its result and the state it left.
        Observe = 3,
        /// Finds the first test that kills each mutant, or for a matrix every test that does.
        Judge { mutants: Vec<Switch>, compare_results: bool, is_matrix: bool } = 4,
        /// As `Admit`, but each parameter's checkers must accept it too.
        Accept = 5,
/// Labels each test that `accepts` holds of with the outcomes that were taken, in order.
Path = 6,
    }

    /// How one mutant is turned on.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct Switch {
        pub site: u32,
        pub arm: u8,
    }

    pub enum Reply {
        Estimate { explored: f64, valid: f64 } = 0,
        Explored { found: Box<Found>, rest: Vec<Unit> } = 1,
        Ran { events: Vec<Event> } = 3,
        Reached { reached: Option<Reached> } = 4,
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
        /// For each value, the candidates up to it.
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

    /// Something that the user should know of the checker.
    pub enum Remark {
        Untracked { function: u32 } = 0,
        Diverged { tape: Bytes } = 1,
        /// Two runs on one value took different decisions.
        Unsteady { tape: Bytes } = 2,
        Changed { before: Bytes, after: Bytes } = 3,
        /// It looked at an arena's item that no link leads to.
        Unreached = 4,
        /// The fact at this position does not hold of a valid value.
        Contradiction { fact: u32, tape: Bytes } = 5,
        /// The search's limit on size or depth has left something out.
        Limited = 6,
        /// Calls lead to more states than this, or take too long to try. Only the first were listed.
        TooManyStates { most: u64 } = 7,
        /// The states that calls lead to cannot be compared, so each sequence counts.
        Unmerged = 8,
    }

    pub enum Trouble {
        /// The checker rejected a value that the search had accepted.
        Unconfirmed { tape: Bytes } = 0,
        /// One candidate did not fit in the search's memory.
        TooLarge = 1,
        /// The checker has state that no snapshot holds, in this function if that is known.
        Unresumable { function: Option<u32> } = 2,
        /// No checker can be resumed on this system.
        Unsupported = 3,
        /// The function at this position in the worker's list made no value of any of its arguments.
        NothingMade { dedup_key: u32 } = 4,
        /// The worker ended, with this status. It is not the worker that says so.
        Died { status: String } = 5,
    }

    /// `at` is a position in the batch.
    pub enum Event {
        Label { at: u32, label: Bytes } = 0,
        /// The unmutated routine failed.
        Failure { at: u32, fault: Fault } = 1,
        Kill { at: u32, mutant: Switch, fault: Fault } = 2,
        Reached { site: u32 } = 3,
        /// Two runs of the unmutated routine on one test gave different results.
        Unstable { at: u32 } = 4,
        /// A result held a value of this type, which offers no way to compare it.
        Opaque { ty: String } = 5,
    }

    /// What went wrong in one run of a routine.
    pub enum Fault {
        Panic { message: String, file: String, line: u32 } = 0,
        /// The checker at this position rejected a parameter or the result.
        Checker { checker: u32 } = 1,
        Postcondition = 2,
        Differs = 3,
        Steps = 4,
        Wall = 5,
        Stack = 6,
        /// The process ended: by this signal, or by `exit` if it is 0.
        Crash { signal: u32 } = 7,
    }
}

impl Goal {
    /// Whether the search jumps about its tree, so that the checker cannot be resumed.
    pub(crate) fn jumps(&self) -> bool {
        matches!(self, Goal::Sample { .. })
    }
}
