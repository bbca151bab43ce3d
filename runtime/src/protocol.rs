//! What repok and a worker process say to each other.

use crate::space::Space;
use crate::wire::{Bytes, messages};

messages! {
    pub enum Request {
        /// Answered by [`Reply::Estimate`].
        Estimate { search: Search } = 0,
        /// Answered by any number of [`Reply::Values`], then [`Reply::Searched`].
        Generate { search: Search, max_explored: u64, max_valid: u64 } = 1,
        /// Adds tapes, each preceded by its length, to one parameter's values. Not answered.
        Load { parameter: usize, tapes: Bytes } = 2,
        /// Answered by [`Reply::Ran`].
        Run { batch: Batch } = 3,
    }

    pub struct Search {
        /// The position of the type in the worker's list.
        pub ty: usize,
        pub space: Space,
        /// Without pruning, every candidate is tried.
        pub pruned: bool,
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
        /// Finds the first test that kills each mutant.
        Judge { mutants: Vec<Switch>, compare_results: bool } = 4,
    }

    /// How one mutant is turned on.
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct Switch {
        pub site: u32,
        pub arm: u8,
    }

    pub enum Reply {
        Estimate { explored: f64, valid: f64 } = 0,
        Values { chunk: Chunk } = 1,
        Searched { summary: Searched } = 2,
        Ran { events: Vec<Event> } = 3,
    }

    /// The values found since the last chunk.
    #[derive(Default)]
    pub struct Chunk {
        /// Each tape, preceded by its length.
        pub tapes: Bytes,
        /// For each value, the number of its trace. Traces are numbered as they first appear.
        pub traces: Vec<u32>,
        pub new_traces: Vec<Vec<u32>>,
        /// Candidates explored so far.
        pub explored: u64,
    }

    pub struct Searched {
        pub explored: u64,
        pub valid: u64,
        pub diverged: u64,
        pub end: End,
        /// The untracked functions that the checker entered.
        pub untracked: Vec<u32>,
        pub cpu_seconds: f64,
    }

    #[derive(Copy)]
    pub enum End {
        Exhausted = 0,
        /// One of the request's limits was reached.
        Limit = 1,
        /// The checker rejected a value that the search had accepted.
        Unconfirmed = 2,
        /// One candidate did not fit in the search's memory.
        TooLarge = 3,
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
