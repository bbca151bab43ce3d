//! What a search is given: the request, and the user's functions with their types erased.

use crate::observe::Sink;
use crate::protocol;
use crate::shape::Kind;
use crate::shortcuts::Shortcuts;
use std::cell::RefCell;
use std::rc::Rc;

/// A search that a worker has been asked for. Its functions are all for the request's type.
pub(crate) struct Task<'a> {
    pub(crate) checker: &'a Checker,
    pub(crate) classifier: Option<&'a Classifier>,
    pub(crate) request: &'a protocol::Search,
    /// The request's shortcuts, which have been moved out of it.
    pub(crate) shortcuts: Rc<Shortcuts>,
}

/// The checkers of one type.
pub(crate) struct Checker {
    pub(crate) kind: &'static Kind,
    pub(crate) on_candidate: Check,
    pub(crate) on_tape: Box<dyn Fn(&mut Inspection) -> bool>,
    /// The functions that facts name, by position.
    pub(crate) computed: Vec<Compute>,
}

/// A run of the checkers on an ordinary value, which is built from a tape.
pub(crate) struct Inspection<'a> {
    pub(crate) tape: &'a [u8],
    /// The user's `Drop` may not be safe on every graph of pointers, so those are never dropped.
    pub(crate) has_pointers: bool,
    pub(crate) is_traced: bool,
    /// Gets the value's tape as the checkers left it.
    pub(crate) after: Option<&'a mut Vec<u8>>,
}

/// Gives the class of a candidate.
pub(crate) struct Classifier {
    /// Writes the class to `result`, or returns false if it cannot.
    pub(crate) run: Check,
    pub(crate) result: Rc<RefCell<Sink>>,
}

/// Code that runs on a candidate.
pub(crate) struct Check(Box<dyn Fn(*const u8) -> bool>);

impl Check {
    pub(crate) fn new<T>(check: impl Fn(&T) -> bool + 'static) -> Check {
        // SAFETY: the closure is reached only through `call`.
        Check::on_address(move |address| check(unsafe { &*address.cast::<T>() }))
    }

    /// The closure can count on what [`Check::call`] is promised.
    pub(crate) fn on_address(check: impl Fn(*const u8) -> bool + 'static) -> Check {
        Check(Box::new(check))
    }

    /// # Safety
    ///
    /// `candidate` must be the address of a value of the type that this was made for, and nothing
    /// else may borrow that value.
    #[inline(always)]
    pub(super) unsafe fn call(&self, candidate: *const u8) -> bool {
        (self.0)(candidate)
    }
}

/// Computes a field from the rest of the candidate, so that the search need not guess it.
pub(crate) struct Compute(Box<dyn Fn(*const u8, *const u8) -> i128>);

impl Compute {
    pub(crate) fn new<T: 'static, O: 'static>(compute: fn(&T, &O) -> i128) -> Compute {
        // SAFETY: the closure is reached only through `call`.
        Compute(Box::new(move |root, owner| unsafe {
            compute(&*root.cast(), &*owner.cast())
        }))
    }

    /// # Safety
    ///
    /// These must be the addresses of the candidate and of the struct that has the field, and both
    /// must have the types that this was made for.
    pub(super) unsafe fn call(&self, root: *const u8, owner: *const u8) -> i128 {
        (self.0)(root, owner)
    }
}
