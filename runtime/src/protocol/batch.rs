//! The messages about running tests: a batch of them, what to do with each, and what came of that.

use crate::wire::{Bytes, messages};

/// The message of a [`Fault::Panic`] whose payload is no text.
pub const NO_STRING: &str = "a panic that is not a string";

messages! {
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
        /// Finds the tests that kill mutants.
        Judge {
            mutants: Vec<Switch>,
            /// Whether a different result kills, or only a broken contract.
            compare_results: bool,
            /// Whether to find every test that kills a mutant, and not only the first.
            is_matrix: bool,
        } = 4,
        /// As `Admit`, but each parameter's checkers must accept it too.
        Accept = 5,
        /// Labels each test that `Accept` accepts with the outcomes taken on the way, in order.
        Path = 6,
        /// As `Observe`, but any panic is a failure, so that its message and its place are told.
        ObserveStrictly = 7,
        /// As `Observe`, but a drawn test gets as many steps as any other.
        ObservePatiently = 8,
    }

    /// How one mutant is turned on: see [`crate::switch`].
    #[derive(Copy, Eq, Hash, PartialOrd, Ord)]
    pub struct Switch {
        pub site: u32,
        pub arm: u8,
    }

    /// Something that happened in a batch. `at` is the position of a test in that.
    pub enum Event {
        /// What the task asks to know of a test.
        Label { at: u32, label: Bytes } = 0,
        /// The unmutated routine failed.
        Failure { at: u32, fault: Fault } = 1,
        Kill { at: u32, mutant: Switch, fault: Fault } = 2,
        /// Some test came to a site that has live mutants.
        Reached { site: u32 } = 3,
        /// Two runs of the unmutated routine on one test gave different results.
        Unstable { at: u32 } = 4,
        /// A result held a value of this type, which offers no way to compare it.
        Opaque { ty: String } = 5,
        /// A test that changes statics came to a site, though perhaps not in the routine itself.
        ReachedInWhole { site: u32 } = 6,
    }

    /// What went wrong in one run of a routine.
    pub enum Fault {
        Panic { message: String, file: String, line: u32 } = 0,
        /// The checker at this position rejected a parameter or the result.
        Checker { checker: u32 } = 1,
        Postcondition = 2,
        /// A mutant's result is not the original's.
        Differs = 3,
        /// It ran out of steps.
        Steps = 4,
        /// It ran out of time, without taking steps.
        Wall = 5,
        /// It ran out of stack.
        Stack = 6,
        /// The process ended: by this signal, or by `exit` if it is 0.
        Crash { signal: u32 } = 7,
        /// In a confined worker, it reached for a file, the network or another process.
        Forbidden = 8,
        /// In a test that counts drops, an element was dropped more often than it was made.
        DroppedTwice = 9,
        /// In such a test, one was never dropped.
        Leak = 10,
    }
}

impl Fault {
    /// Such a test is no finding, and must never be written: unconfined, it would make the call.
    pub fn is_forbidden_call(&self) -> bool {
        *self == Fault::Forbidden
    }
}
