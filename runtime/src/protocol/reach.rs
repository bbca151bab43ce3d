//! The messages about which values of a type can be reached by sequences of its public calls.

use crate::space::Space;
use crate::wire::{Bytes, messages};

messages! {
    pub struct ReachQuery {
        /// The position of the type in the worker's list.
        pub ty: usize,
        /// The type, as its fields.
        pub fields: Space,
        /// The type, as calls. Its root is a [`crate::space::Node::Calls`].
        pub calls: Space,
        /// The values to reach, as tapes of `fields`.
        pub targets: Vec<Bytes>,
        /// No method is called on a state with a longer tape, unless that is new from a constructor
        /// or is smaller than the state before it.
        pub longest: usize,
        /// Whether to go on after the last target is reached, and run the checker on each state.
        pub is_audit: bool,
    }

    #[derive(Default)]
    pub struct Reached {
        /// For each target, a shortest sequence, as a tape of the calls.
        pub sequences: Vec<Option<Bytes>>,
        /// The number of distinct states.
        pub states: u64,
        /// The number of those that the checker rejects.
        pub rejected: u64,
        pub first_rejected: Option<Rejected>,
        /// Whether a limit ended the search before it had built on every state within the bounds.
        pub is_cut: bool,
    }

    /// A state that the checker rejects, as the tapes of its calls and of its fields.
    pub struct Rejected {
        pub calls: Bytes,
        pub fields: Bytes,
    }
}
