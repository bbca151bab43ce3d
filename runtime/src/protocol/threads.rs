//! A test from several threads, and what came of its schedules. Such a test travels as one tape, and
//! its answer as a label.

use super::Fault;
use crate::wire::{Bytes, messages};

messages! {
    /// Some calls on shared values. Only those in `threads` overlap.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct Scenario {
        /// The position of the values' type in the worker's list.
        pub ty: usize,
        /// The tape from which each value is made.
        pub start: Bytes,
        pub before: Vec<Call>,
        pub threads: Vec<Vec<Call>>,
        /// These show the state that the threads have left.
        pub after: Vec<Call>,
        /// How often a schedule may interrupt a thread that could go on.
        pub preemptions: u32,
    }

    #[derive(Eq, PartialOrd, Ord)]
    pub struct Call {
        pub routine: usize,
        pub arguments: Vec<Argument>,
        /// False if its result is ignored.
        pub is_observed: bool,
    }

    #[derive(Eq, PartialOrd, Ord)]
    pub enum Argument {
        /// One of the shared values, by its number.
        Shared { value: usize } = 0,
        Own { tape: Bytes } = 1,
    }

    pub struct Explored {
        pub schedules: u64,
        /// False if there were too many to run them all.
        pub is_whole: bool,
        /// False if one schedule has had several ends. Nothing is then called unexplained.
        pub is_steady: bool,
        pub has_own_threads: bool,
        /// One for each way in which the calls can end if they are run one at a time.
        pub sequential: Vec<History>,
        /// The first with other ends than those. None has fewer preemptions.
        pub unexplained: Option<History>,
    }

    /// What happened under one schedule.
    pub struct History {
        pub ends: Ends,
        /// From the start of the threads on, without the calls after them.
        pub steps: Vec<Step>,
        /// A digest of every operation, and of which of them were on the same lock or atomic.
        pub footprint: u64,
        /// Whether a `try_lock` or the like has found its lock taken.
        pub was_contended: bool,
    }

    #[derive(Default)]
    pub struct Ends {
        /// Whether the values were made, and the calls before the threads have returned.
        pub has_started: bool,
        /// A call that was never begun has no entry.
        pub threads: Vec<Vec<End>>,
        /// Empty unless every call of the threads has returned.
        pub after: Vec<End>,
        pub dropping: Option<End>,
        /// The panic of a thread that the crate has started.
        pub own_panic: Option<Fault>,
    }

    pub enum End {
        Gives { seen: Bytes } = 0,
        Panics { fault: Fault } = 1,
        NeverReturns = 2,
    }

    pub struct Step {
        pub actor: Actor,
        pub action: Action,
    }

    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum Actor {
        /// A position in [`Scenario::threads`].
        Thread { number: usize } = 0,
        /// A thread that the crate has started, in the order of those.
        Own { number: usize } = 1,
        /// The one that makes the values, makes the other calls, and drops the values.
        Main = 2,
    }

    #[derive(Eq, PartialOrd, Ord)]
    pub enum Action {
        /// It begins the call at this position of its own.
        Calls { position: usize } = 0,
        /// That call returns or panics.
        Ends { position: usize } = 1,
        Does { operation: Operation } = 2,
        /// It could go on, but another thread runs.
        IsPreempted = 3,
        /// It is in this operation when nothing more can happen.
        Waits { operation: Operation } = 4,
        Drops = 5,
    }

    /// A call of a method of `std::sync` or `std::thread`.
    #[derive(Eq, PartialOrd, Ord)]
    pub struct Operation {
        pub name: String,
        pub file: String,
        pub line: u32,
    }
}

/// How far a history is from any order of its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    Explained,
    /// Only its results differ, and may rightly do so: the crate's own threads were at work, or a call
    /// gave up on a lock that was taken.
    MayBeMeant,
    Sure,
}

impl Explored {
    pub fn gravity(&self) -> Gravity {
        let unexplained = self.unexplained.as_ref();
        unexplained.map_or(Gravity::Explained, |history| self.gravity_of(history))
    }

    pub fn gravity_of(&self, history: &History) -> Gravity {
        let orders = || self.sequential.iter().map(|history| &history.ends);
        let ends = &history.ends;

        // A panic that some order has too may poison a lock at any point of the other calls.
        let may_panic = orders().any(|order| order.panic().is_some());
        if orders().any(|order| order == ends) || (may_panic && ends.panic().is_some()) {
            return Gravity::Explained;
        }

        let ends_alike = ends.panic().is_none() && orders().any(|it| it.stuck() == ends.stuck());
        if ends_alike && (self.has_own_threads || history.was_contended) {
            Gravity::MayBeMeant
        } else {
            Gravity::Sure
        }
    }
}

impl Scenario {
    pub fn calls(&self) -> impl Iterator<Item = &Call> {
        let in_threads = self.threads.iter().flatten();
        self.before.iter().chain(in_threads).chain(&self.after)
    }

    /// How many shared values its calls name.
    pub fn values(&self) -> usize {
        let arguments = self.calls().flat_map(|call| &call.arguments);
        let counts = arguments.map(|argument| match argument {
            Argument::Shared { value } => value + 1,
            Argument::Own { .. } => 1,
        });
        counts.max().unwrap_or(1)
    }
}

impl Ends {
    pub fn all(&self) -> impl Iterator<Item = &End> {
        let of_threads = self.threads.iter().flatten();
        of_threads.chain(&self.after).chain(&self.dropping)
    }

    /// The first panic of any thread.
    pub fn panic(&self) -> Option<&Fault> {
        let of_calls = self.all().find_map(|end| match end {
            End::Panics { fault } => Some(fault),
            _ => None,
        });
        self.own_panic.as_ref().or(of_calls)
    }

    /// For each call, whether it never returns.
    pub fn stuck(&self) -> Vec<bool> {
        self.all().map(|end| *end == End::NeverReturns).collect()
    }
}
