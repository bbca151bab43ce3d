//! Runs one of the crate's own tests up to a call, and gives that call other arguments.
//!
//! Each *watched* function is given a first statement of this outline:
//!
//! ```text
//! let mut entered = midrun::enter(7);
//! let key = entered.argument(key);
//! ```
//!
//! A [`survey`] notes every such entry of a test. A [`run`] then picks one, and ends when that call does.
//! The rest of the test is not run, since it expects what the original arguments gave.

#![forbid(unsafe_code)]

use crate::shape::{self, Shape};
use crate::symbolic::{self, Phase};
use crate::trial::Trial;
use crate::wire::{Bytes, Wire, messages};
use crate::{panics, steps};
use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;
use std::panic::{catch_unwind, resume_unwind};
use std::process::{ExitCode, Termination};

/// A survey notes no more calls of one function than this.
const MOST_CALLS: u32 = 2000;

thread_local! {
    /// The calls of other threads are not watched. It has no destructor, which the interpreter could not
    /// register.
    static STATE: RefCell<ManuallyDrop<State>> = const { RefCell::new(ManuallyDrop::new(State::Idle)) };
}

messages! {
    /// One call of a watched function.
    pub struct Entry {
        pub function: usize,
        /// How many calls of that function the test has made before.
        pub earlier_calls: u32,
        /// Those that the test has taken to get here.
        pub steps: u64,
        /// The tape of each argument that can be changed.
        pub arguments: Vec<Bytes>,
    }
}

/// New values for the arguments of a call, in their order.
pub type Values = Vec<Box<dyn Any>>;

enum State {
    Idle,
    Surveying {
        entries: Vec<Entry>,
        calls: BTreeMap<usize, u32>,
    },
    Waiting {
        function: usize,
        calls_left: u32,
        values: Values,
    },
    /// The picked call has returned, or has panicked.
    Ended {
        has_panicked: bool,
    },
}

/// It stands for a call, until that ends.
pub enum Entered {
    Ignored,
    /// Its entry is the last of the survey.
    Noted,
    Picked(Values),
}

/// A parameter's type, whose values are made as an `Owned`.
pub trait Argument<Owned> {
    fn owned(&self) -> Owned;
    fn of(owned: Owned) -> Self;
}

/// Labels a trial with the entries of the test that its tape names. One that fails has none.
pub fn survey(trial: &mut Trial, tests: &[fn()]) {
    let test = tests[usize::from_bytes(trial.inputs[0]).expect("the tape is a number")];
    replace(State::Surveying {
        entries: Vec::new(),
        calls: BTreeMap::new(),
    });

    let ended = catch_unwind(test);
    match (replace(State::Idle), ended) {
        (State::Surveying { entries, .. }, Ok(())) => {
            // A test that aborts when it is cut short, as a mock's destructor may, must do so now. Its
            // calls would be blamed for that.
            for entry in entries.first().into_iter().chain(entries.last()) {
                let _ = catch_unwind(|| run(test, entry.function, entry.earlier_calls, Vec::new()));
            }
            entries.put(&mut trial.sink.bytes)
        }
        (_, ended) => ended.unwrap_or_else(|panic| resume_unwind(panic)),
    }
}

/// Runs a test up to the end of one call of a function, which gets these `values`. With none, it keeps its own.
pub fn run(test: fn(), function: usize, earlier_calls: u32, values: Values) {
    replace(State::Waiting {
        function,
        calls_left: earlier_calls,
        values,
    });
    if symbolic::IS_ON {
        return test();
    }

    let _ = catch_unwind(test);
    match replace(State::Idle) {
        State::Ended {
            has_panicked: false,
        } => {}
        State::Ended { has_panicked: true } => resume_unwind(Box::new(())),
        // A panic with no place says that this is no test.
        _ => {
            panics::take_last();
            resume_unwind(Box::new(()))
        }
    }
}

/// Fails a test that returns an error, as libtest does.
pub fn must_succeed(result: impl Termination) {
    assert!(
        result.report() == ExitCode::SUCCESS,
        "the test returns an error"
    );
}

pub fn enter(entered: usize) -> Entered {
    STATE.with_borrow_mut(|state| match &mut **state {
        State::Surveying { entries, calls } => {
            let calls = calls.entry(entered).or_default();
            if *calls == MOST_CALLS {
                return Entered::Ignored;
            }
            entries.push(Entry {
                function: entered,
                earlier_calls: *calls,
                steps: steps::taken(),
                arguments: Vec::new(),
            });
            *calls += 1;
            Entered::Noted
        }
        State::Waiting {
            function,
            calls_left,
            values,
        } if *function == entered => {
            if let Some(left) = calls_left.checked_sub(1) {
                *calls_left = left;
                return Entered::Ignored;
            }
            let values = std::mem::take(values);
            **state = State::Idle;
            Entered::Picked(values)
        }
        _ => Entered::Ignored,
    })
}

impl Entered {
    /// What the function is to have in place of its next argument.
    pub fn argument<O: Shape<M> + 'static, M, A: Argument<O>>(&mut self, given: A) -> A {
        match self {
            Entered::Ignored => given,
            Entered::Picked(values) if values.is_empty() => given,
            Entered::Noted => {
                let tape = Bytes(shape::written(&given.owned()));
                STATE.with_borrow_mut(|state| {
                    if let State::Surveying { entries, .. } = &mut **state {
                        entries
                            .last_mut()
                            .expect("it was noted")
                            .arguments
                            .push(tape);
                    }
                });
                given
            }
            Entered::Picked(values) => A::of(
                *values
                    .remove(0)
                    .downcast()
                    .expect("the value has this type"),
            ),
        }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if !matches!(self, Entered::Picked(_)) {
            return;
        }
        if symbolic::IS_ON {
            return symbolic::require(Phase::Admitting, || false);
        }

        let has_panicked = std::thread::panicking();
        replace(State::Ended { has_panicked });
        if !has_panicked {
            resume_unwind(Box::new(()));
        }
    }
}

fn replace(new: State) -> State {
    ManuallyDrop::into_inner(STATE.replace(ManuallyDrop::new(new)))
}

impl<T: Clone> Argument<T> for T {
    fn owned(&self) -> T {
        self.clone()
    }

    fn of(owned: T) -> T {
        owned
    }
}

/// What a reference leads to is leaked, since the function may keep it.
macro_rules! references {
    ($([$($parameter:ident)?] $owned:ty => $target:ty,)*) => {$(
        impl$(<$parameter: Clone>)? Argument<$owned> for &$target {
            fn owned(&self) -> $owned {
                (**self).to_owned()
            }

            fn of(owned: $owned) -> Self {
                Box::<$owned>::leak(Box::new(owned))
            }
        }
    )*};
}

references! {
    [T] T => T,
    [T] Vec<T> => [T],
    [] String => str,
}
