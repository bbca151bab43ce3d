//! One run of one routine on one test, as the generated code sees it.

use crate::allocator::{self, Source};
use crate::observe::{Sink, tag};
use crate::protocol::Fault;
use crate::shape::{self, Purpose, Shape};
use crate::switch::Mode;
use crate::symbolic::{self, Phase};
use crate::{panics, steps};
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
        self.is_ok_and(|value| (&value as &dyn std::any::Any).downcast_ref() != Some(&false))
    }
}

pub struct Trial<'a> {
    pub sink: Sink,
    pub(crate) inputs: Vec<&'a [u8]>,
    /// The address of the search's candidate, if that is one of the inputs.
    candidate: *const u8,
    mode: Mode,
    /// Whether the routine's own code is running, as opposed to the code that judges it.
    in_routine: bool,
    fault: Option<Fault>,
}

/// How a run ended. Its observation is in the trial's sink.
pub(crate) struct Outcome {
    pub(crate) fault: Option<Fault>,
    pub(crate) steps: u64,
}

impl Trial<'_> {
    #[inline]
    pub fn input<T: Shape<M>, M>(&self, parameter: usize) -> T {
        if symbolic::IS_ON {
            symbolic::input(parameter)
        } else {
            shape::build(self.inputs[parameter], Purpose::Test)
        }
    }

    /// `T` must be the type that is being searched.
    pub fn candidate<T>(&self) -> &'static T {
        // SAFETY: the search passes the address of the `T` that it built, and changes nothing during the run.
        unsafe { self.candidate.cast::<T>().as_ref() }.expect("the trial has a candidate")
    }

    /// The same, for a routine that is known to change it.
    pub fn candidate_mut<T>(&self) -> &'static mut T {
        // SAFETY: as in `candidate`. Nothing else borrows it, its memory is never freed, and it is restored.
        unsafe {
            crate::search::shadow::writable(self.candidate)
                .cast::<T>()
                .as_mut()
        }
        .expect("the trial has a candidate")
    }

    /// The routine's code is about to run.
    #[inline]
    pub fn enter(&mut self) {
        if symbolic::IS_ON {
            return Phase::Routine.enter();
        }
        self.in_routine = true;
        self.mode.enter();
    }

    #[inline]
    pub fn leave(&mut self) {
        if symbolic::IS_ON {
            return Phase::Idle.enter();
        }
        self.mode.leave();
        self.in_routine = false;
    }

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

    pub fn precondition(&mut self, holds: impl FnOnce() -> bool) {
        if symbolic::IS_ON {
            return symbolic::require(Phase::Admitting, holds);
        }
        self.sink.tag(if accepts(holds) {
            tag::TRUE
        } else {
            tag::FALSE
        });
    }

    #[inline]
    fn require(&mut self, holds: impl FnOnce() -> bool, fault: Fault) {
        if symbolic::IS_ON {
            symbolic::require(Phase::Judging, holds);
        } else if self.fault.is_none() && !accepts(holds) {
            self.fault = Some(fault);
        }
    }

    #[inline]
    pub(crate) fn new() -> Self {
        Trial {
            sink: Sink::default(),
            inputs: Vec::new(),
            candidate: std::ptr::null(),
            mode: Mode::Original,
            in_routine: false,
            fault: None,
        }
    }

    /// A trial that records the routine's decisions on a candidate.
    pub(crate) fn on_candidate(candidate: *const u8) -> Self {
        Trial {
            candidate,
            mode: Mode::Traced,
            ..Trial::new()
        }
    }

    /// Runs generated code on the current inputs. If `may_panic`, a panic of the routine is its result.
    pub(crate) fn run(
        &mut self,
        code: fn(&mut Trial),
        mode: Mode,
        budget: u64,
        may_panic: bool,
    ) -> Outcome {
        self.mode = mode;
        self.sink.clear();
        // Growing inside the arena would keep it from ever starting afresh.
        self.sink.bytes.reserve(256);
        panics::want_messages(!matches!(mode, Mode::Mutant(_)));
        steps::start(budget);
        let source = allocator::draw_from(Source::Arena);
        let panicked = catch_unwind(AssertUnwindSafe(|| code(self))).is_err();
        drop(source);
        let steps = steps::stop().unwrap_or(budget);
        if panicked && may_panic && self.in_routine {
            self.sink.clear();
            self.sink.tag(tag::PANICKED);
        } else if panicked {
            self.fault.get_or_insert_with(panics::take_last);
        }
        self.leave();
        Outcome {
            fault: self.fault.take(),
            steps,
        }
    }

    pub(crate) fn panicked(&self) -> bool {
        self.sink.bytes == [tag::PANICKED]
    }
}

#[inline]
fn accepts(check: impl FnOnce() -> bool) -> bool {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or(false)
}
