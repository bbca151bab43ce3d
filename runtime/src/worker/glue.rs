//! What generated code hands to a worker: the user's types and routines, with their types erased.
//!
//! Nothing behind these is generic. So the search is compiled once, with the runtime, and not with
//! each build of the user's crate.

#![forbid(unsafe_code)]

use crate::allocator::{self, MemorySource};
use crate::observe::Sink;
use crate::protocol::Stage;
use crate::search::{Check, Checker, Classifier, Compute, Inspection};
use crate::shape::{self, Kind, Purpose, Shape};
use crate::trial::Trial;
use crate::{journal, probe};
use std::any::TypeId;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

/// A type whose values can be generated.
pub struct Type {
    pub(super) id: TypeId,
    pub(super) checker: Checker,
    pub(super) classifier: Option<Classifier>,
    pub(super) by_calls: Option<FieldsByCalls>,
}

/// Makes a value from a tape of calls, and gives the tape of its fields.
pub(super) type FieldsByCalls = fn(&[u8]) -> Vec<u8>;

impl Type {
    /// `check` runs all of the type's checkers.
    pub fn new<T: Shape<M> + 'static, M>(check: impl Fn(&T) -> bool + Copy + 'static) -> Type {
        let checker = Checker {
            kind: Kind::of::<T, M>(),
            on_candidate: Check::new(check),
            on_tape: Box::new(move |inspection| inspect::<T, M>(inspection, check)),
            computed: Vec::new(),
        };
        Type {
            id: TypeId::of::<T>(),
            checker,
            classifier: None,
            by_calls: None,
        }
    }

    /// Adds the function that gives a value's class. Panics if this was not made for `T`.
    pub fn with_class<T: 'static>(mut self, class: fn(&T, &mut Sink)) -> Type {
        self.assert_is::<T>();

        let result = Rc::new(RefCell::new(Sink::default()));
        let sink = result.clone();
        let run = Check::new(move |value: &T| {
            allocator::outside(|| class(value, &mut sink.borrow_mut()));
            true
        });
        self.classifier = Some(Classifier { run, result });
        self
    }

    /// Adds the function that computes a field of each `O`. Panics if this was not made for `T`.
    pub fn with_computed<T: 'static, O: 'static>(mut self, compute: fn(&T, &O) -> i128) -> Type {
        self.assert_is::<T>();
        self.checker.computed.push(Compute::new(compute));
        self
    }

    /// Lets calls make the type too, under the mirror `C`.
    pub fn with_calls<T: Shape<M> + Shape<C>, M, C>(mut self) -> Type {
        self.by_calls = Some(|calls| {
            let value = sample::<T, C>(calls);
            allocator::outside(|| shape::written::<T, M>(&value))
        });
        self
    }

    fn assert_is<T: 'static>(&self) {
        assert!(
            self.id == TypeId::of::<T>(),
            "the function is for another type"
        );
    }
}

/// Builds a made value from a tape, and observes it if equal values are to count once.
pub type DedupKey = fn(&[u8], &mut Sink);

/// Builds the value that a [`DedupKey`] observes.
pub fn sample<T: Shape<M>, M>(tape: &[u8]) -> T {
    journal::enter(Stage::Making);
    let value = shape::build(tape, Purpose::Check);
    journal::enter(Stage::Comparing);
    value
}

/// The generated code for one routine.
#[derive(Clone, Copy)]
pub struct Routine {
    /// Calls the routine, checks its contract and observes its result.
    pub run: fn(&mut Trial),
    pub precondition: fn(&mut Trial),
    /// The checkers of each parameter, and then the precondition.
    pub accepts: fn(&mut Trial),
    /// Observes what the user's class function says of the inputs.
    pub class: fn(&mut Trial),
    /// Calls the routine on a search's candidate.
    pub on_candidate: fn(&mut Trial),
    pub changes_candidate: bool,
    /// Whether a panic is a result like any other, and no failure.
    pub may_panic: bool,
    /// Whether its inputs are made up. Many of those ask for endless work, so it gets fewer steps.
    pub is_drawn: bool,
    /// Whether a run is all the schedules of a [scenario](crate::protocol::threads::Scenario).
    pub is_scheduled: bool,
}

/// Builds an ordinary value, and runs the checkers on it.
#[inline(always)]
fn inspect<T: Shape<M>, M>(inspection: &mut Inspection, check: impl Fn(&T) -> bool) -> bool {
    journal::enter(Stage::Building);
    // A value with pointers is never dropped, so it goes where it can be freed all at once.
    let source = inspection
        .has_pointers
        .then(|| allocator::draw_from(MemorySource::Candidate));
    let value = shape::build::<T, M>(inspection.tape, Purpose::Check);
    drop(source);

    let dropped;
    let leaked;
    let value = if inspection.has_pointers {
        leaked = ManuallyDrop::new(value);
        &*leaked
    } else {
        dropped = value;
        &dropped
    };

    journal::enter(Stage::Checking);
    probe::set_recording(inspection.is_traced);
    let is_accepted = check(value);
    probe::set_recording(false);

    if let Some(after) = &mut inspection.after {
        **after = allocator::outside(|| shape::written(value));
    }
    journal::enter(Stage::Dropping);
    is_accepted
}

#[test]
#[should_panic(expected = "another type")]
fn a_class_function_for_another_type_is_refused() {
    Type::new::<u8, shape::Leaf>(|_| true).with_class(|_: &String, _| {});
}
