//! The messages about the worker's process: where it keeps state, and what it was doing.

use super::Fault;
use crate::wire::{Bytes, messages};

/// The upper half of an argument, by which a [`Filter`] knows a call as the worker's own.
pub const OWN_CALL: u64 = 0x7265_706b << 32;

messages! {
    /// A seccomp program, which decides on each system call of a confined worker.
    pub struct Filter {
        pub instructions: Vec<u64>,
    }

    /// Where the user's code can keep state from one run to the next.
    #[derive(Default)]
    pub struct Statics {
        pub shared: Vec<Span>,
        /// The thread-locals.
        pub local: Vec<Span>,
        /// False if the program can also keep state elsewhere, as in its environment variables.
        pub is_complete: bool,
        pub can_start_threads: bool,
    }

    #[derive(Copy)]
    pub struct Span {
        /// The distance from a static of the runtime's. It wraps round if it is negative.
        pub offset: u64,
        pub len: usize,
    }

    /// What the user's code was doing with one value of a search.
    pub struct Activity {
        pub stage: Stage,
        /// The node of the space that the tape is a value of.
        pub node: u32,
        pub tape: Bytes,
    }

    #[derive(Copy)]
    pub enum Stage {
        /// Functions make it, before any search.
        Making = 1,
        /// What they made is observed, to tell it from other values, and is dropped.
        Comparing = 2,
        /// It is built for the checker.
        Building = 3,
        Checking = 4,
        /// It is dropped after the checker has seen it.
        Dropping = 5,
    }

    /// A value that was left out, because code other than the checker panicked or hung on it.
    pub struct Mishap {
        pub activity: Activity,
        pub fault: Fault,
    }
}
