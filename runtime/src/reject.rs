//! Lets a checker's assertions reject a candidate without the cost of a panic.
//!
//! Unwinding takes microseconds, which is as long as dozens of candidates take. So a call of
//! [`now`] is put before each panic in tracked code, and a resumed run is simply abandoned there.

#![forbid(unsafe_code)]

use crate::ending::{Ending, end_run};

/// Stands before a panic. Outside a search it does nothing.
#[cold]
pub fn now() {
    end_run(Ending::Rejected);
}

/// Stands around the condition of an `assert!`.
#[inline(always)]
pub fn unless(holds: bool) -> bool {
    if !holds {
        now();
    }
    holds
}

/// Stands for `assert_eq!` and `assert_ne!`, which it is given with their operator.
#[macro_export]
macro_rules! assert_by {
    ($original:ident $operator:tt $left:expr, $right:expr $(, $($message:tt)*)?) => {
        match (&$left, &$right) {
            (left, right) => if !$crate::reject::unless(*left $operator *right) {
                $crate::std::$original!(*left, *right $(, $($message)*)?)
            }
        }
    };
}
