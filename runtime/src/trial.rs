//! One run of one routine on one test, as the generated code sees it.
//!
//! For each routine, repok generates a function of this outline:
//!
//! ```text
//! fn run(trial: &mut Trial) {
//!     let mut set = trial.input::<Set, _>(0);
//!     let key = trial.input::<u8, _>(1);
//!
//!     trial.enter();                  // Mutants and probes are on only from here ..
//!     consume!(set.insert(key), &mut trial.sink);
//!     trial.leave();                  // .. to here.
//!
//!     trial.checker(0, || set.rep_ok());
//!     if trial.is_sound() {
//!         look!(&set, &mut trial.sink);
//!     }
//! }
//! ```
//!
//! The same function serves to trace the routine, to record its result and to judge each mutant.
//! The solver interprets it too, and each method then calls a hook of [`crate::symbolic`] instead.

use crate::allocator::{self, MemorySource};
use crate::memory::shadow;
use crate::observe::{Sink, tag};
use crate::protocol::Fault;
use crate::shape::{self, Purpose, Shape};
use crate::switch::{self, Extent, Mode};
use crate::symbolic::{self, Phase};
use crate::wire::{Reader, Wire, put_bytes};
use crate::{drops, panics, steps};
use std::any::{Any, TypeId};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// What a checker or a condition may return. One that returns nothing rejects by panicking.
pub trait Answer {
    fn accepts(self) -> bool;
}

impl Answer for bool {
    #[inline(always)]
    fn accepts(self) -> bool {
        self
    }
}

impl Answer for () {
    #[inline(always)]
    fn accepts(self) -> bool {
        true
    }
}

impl<T: 'static, E> Answer for Result<T, E> {
    /// `Ok(false)` rejects too.
    #[inline(always)]
    fn accepts(self) -> bool {
        self.is_ok_and(|value| (&value as &dyn Any).downcast_ref() != Some(&false))
    }
}

/// Runs a written test as libtest runs one that has `#[should_panic(expected = …)]`.
///
/// # Panics
///
/// Unless the test does, with a message that holds `expected`.
pub fn expect_panic(test: fn(), expected: &str) {
    let payload = catch_unwind(test).expect_err("the test does not panic");
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or_else(|| payload.downcast_ref::<&str>().copied());
    assert!(
        message.unwrap_or_default().contains(expected),
        "the test panics with another message"
    );
}

/// Generated code. It must work for every lifetime of the trial, so it can keep nothing that it
/// borrows from one.
pub(crate) type Code = fn(&mut Trial);

pub struct Trial<'a> {
    /// Gets the observation: what the routine returned, and the state that it left.
    pub sink: Sink,
    /// The tape of each parameter.
    pub(crate) inputs: Vec<&'a [u8]>,
    pub(crate) extent: Extent,
    /// The position in `inputs` of the first parameter. It is 1 once a test has been unpacked.
    first_input: usize,
    on_panic: OnPanic,
    candidate: Loan,
    mode: Mode,
    /// Whether the routine's own code is running, as opposed to the code that judges it.
    in_routine: bool,
    counts_drops: bool,
    /// The first thing that went wrong.
    fault: Option<Fault>,
}

/// The search's candidate, as one of the inputs.
enum Loan {
    /// The trial is of an ordinary test.
    None,
    Offered {
        address: *const u8,
        ty: TypeId,
    },
    /// The generated code has its one reference.
    Taken,
}

/// What a panic of the routine itself counts as.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OnPanic {
    Fault,
    /// The routine may panic, so that is its result.
    Result,
}

/// How a run ended. Its observation is in the trial's sink.
pub(crate) struct RunEnd {
    pub(crate) fault: Option<Fault>,
    pub(crate) steps: u64,
}

impl<'a> Trial<'a> {
    /// Builds a new value for a parameter.
    #[inline]
    pub fn input<T: Shape<M>, M>(&self, parameter: usize) -> T {
        if symbolic::IS_ON {
            shape::interpreted_input(parameter)
        } else {
            shape::build(self.inputs[self.first_input + parameter], Purpose::Test)
        }
    }

    /// Takes apart a test that comes as one tape, and gives the number of its routine. One batch
    /// can so hold the tests of many routines. [`pack`] makes such a tape.
    pub fn unpack(&mut self) -> usize {
        let mut packed = Reader(self.inputs[0]);
        let routine = usize::get(&mut packed).expect("the test is packed");

        self.inputs.truncate(1);
        self.first_input = 1;
        allocator::outside(|| self.inputs.extend(std::iter::from_fn(|| packed.bytes())));
        routine
    }

    /// Says that this run must drop each [element](drops::element) that it makes exactly once.
    pub fn count_drops(&mut self) {
        self.counts_drops = true;
        drops::watch();
    }

    /// Shows the solver a value that a test could assert on. A native run does nothing.
    #[inline(always)]
    pub fn show_to_solver<T>(&self, value: &T) {
        if symbolic::IS_ON {
            symbolic::seen(value);
        }
    }

    /// Borrows the search's candidate.
    ///
    /// # Panics
    ///
    /// If the run has no candidate, has taken it already, or if it is no `T`.
    pub fn candidate<T: 'static>(&mut self) -> &'a T {
        // SAFETY: `run_on_candidate` was promised a `T` there for as long as the code runs. The
        // code cannot keep the reference for longer, and gets no other.
        unsafe { &*self.take_candidate::<T>() }
    }

    /// As [`Trial::candidate`], for a routine that is known to change it.
    pub fn candidate_mut<T: 'static>(&mut self) -> &'a mut T {
        let address = self.take_candidate::<T>();
        // SAFETY: as in `candidate`, so this is the only reference.
        unsafe { &mut *shadow::writable(address.cast()).cast::<T>() }
    }

    /// Says that the routine's code is about to run.
    #[inline]
    pub fn enter(&mut self) {
        if symbolic::IS_ON {
            return Phase::Routine.enter();
        }
        self.in_routine = true;
        self.mode.enter();
    }

    /// Says that the routine's code has returned.
    #[inline]
    pub fn leave(&mut self) {
        if symbolic::IS_ON {
            return Phase::Idle.enter();
        }
        self.mode.leave();
        self.in_routine = false;
    }

    /// Runs the checker at a position on what the routine left.
    #[inline]
    pub fn checker(&mut self, checker: u32, accepts: impl FnOnce() -> bool) {
        self.require(accepts, Fault::Checker { checker });
    }

    #[inline]
    pub fn postcondition(&mut self, holds: impl FnOnce() -> bool) {
        self.require(holds, Fault::Postcondition);
    }

    /// Whether nothing is broken so far, so that the state is safe to look at.
    #[inline]
    pub fn is_sound(&self) -> bool {
        self.fault.is_none()
    }

    /// Writes to the sink whether a condition on the inputs holds.
    pub fn precondition(&mut self, holds: impl FnOnce() -> bool) {
        if symbolic::IS_ON {
            return symbolic::require(Phase::Admitting, holds);
        }
        let answer = if passes(holds) { tag::TRUE } else { tag::FALSE };
        self.sink.tag(answer);
    }

    #[inline]
    pub(crate) fn new() -> Self {
        Trial {
            sink: Sink::default(),
            inputs: Vec::new(),
            extent: Extent::Routine,
            first_input: 0,
            on_panic: OnPanic::Fault,
            candidate: Loan::None,
            mode: Mode::Original,
            in_routine: false,
            counts_drops: false,
            fault: None,
        }
    }

    /// Runs generated code on the current inputs, within a budget of steps. Before another run, the
    /// caller must call [`Mode::end_run`].
    pub(crate) fn run(&mut self, code: Code, mode: Mode, budget: u64, on_panic: OnPanic) -> RunEnd {
        self.mode = mode;
        self.on_panic = on_panic;
        self.sink.clear();
        // A sink that grew inside the arena would keep that from ever starting afresh.
        self.sink.bytes.reserve(256);
        panics::want_messages(!matches!(mode, Mode::Mutant(_)));

        mode.start_run(self.extent);
        steps::start(budget);
        let source = allocator::draw_from(MemorySource::Arena);
        let mut has_panicked = catch_unwind(AssertUnwindSafe(|| code(self))).is_err();
        // SAFETY: the test's values have ended with its code.
        while catch_unwind(|| unsafe { shape::drop_owners() }).is_err() {
            has_panicked = true;
        }
        drop(source);
        let steps = steps::stop().unwrap_or(budget);

        // A panic may leak, but it must not lead to a second drop.
        if std::mem::take(&mut self.counts_drops) {
            self.fault = drops::settle().filter(|it| !has_panicked || *it == Fault::DroppedTwice);
        }

        if has_panicked && self.on_panic == OnPanic::Result && self.in_routine {
            self.sink.clear();
            self.sink.tag(tag::PANICKED);
        } else if has_panicked {
            self.fault.get_or_insert_with(panics::take_last);
        }

        self.leave();
        RunEnd {
            fault: self.fault.take(),
            steps,
        }
    }

    /// Runs generated code that may borrow the search's candidate, and records its decisions.
    ///
    /// # Safety
    ///
    /// `address` must hold a value of the type `ty`, which nothing else borrows during the call.
    pub(crate) unsafe fn run_on_candidate(&mut self, code: Code, address: *const u8, ty: TypeId) {
        self.mode = Mode::Traced;
        self.sink.clear();
        self.candidate = Loan::Offered { address, ty };
        code(self);
        self.candidate = Loan::Taken;
    }

    /// Whether the result of the last run was a panic.
    pub(crate) fn panicked(&self) -> bool {
        self.sink.bytes == [tag::PANICKED]
    }

    fn take_candidate<T: 'static>(&mut self) -> *const T {
        let Loan::Offered { address, ty } = self.candidate else {
            panic!("the trial has no candidate to lend");
        };
        assert!(ty == TypeId::of::<T>(), "the candidate has another type");

        self.candidate = Loan::Taken;
        address.cast()
    }

    /// Later checks are skipped after a fault, since they may not be safe on a broken value.
    #[inline]
    fn require(&mut self, holds: impl FnOnce() -> bool, fault: Fault) {
        if symbolic::IS_ON {
            symbolic::require(Phase::Judging, holds);
        } else if self.fault.is_none() && !switch::on_all_threads_unmutated(|| passes(holds)) {
            self.fault = Some(fault);
        }
    }
}

/// One tape for the test of a routine that has these tapes, for [`Trial::unpack`].
pub fn pack(routine: usize, tapes: &[Vec<u8>]) -> Vec<u8> {
    let mut packed = routine.to_bytes();
    for tape in tapes {
        put_bytes(&mut packed, tape);
    }
    packed
}

/// A check that panics has failed.
#[inline]
fn passes(check: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs_on_a_number(code: Code) -> bool {
        let number = 7u32;
        let address = (&raw const number).cast();
        // SAFETY: the number is a `u32` that nothing else borrows. No test writes to it.
        let run = || unsafe { Trial::new().run_on_candidate(code, address, TypeId::of::<u32>()) };
        catch_unwind(run).is_ok()
    }

    #[test]
    fn a_run_borrows_its_candidate_only_once() {
        assert!(runs_on_a_number(|trial| assert_eq!(
            *trial.candidate::<u32>(),
            7
        )));
        assert!(!runs_on_a_number(|trial| {
            trial.candidate::<u32>();
            trial.candidate_mut::<u32>();
        }));
    }

    #[test]
    fn a_candidate_is_not_lent_as_another_type() {
        assert!(!runs_on_a_number(
            |trial| _ = trial.candidate_mut::<String>()
        ));
    }
}
