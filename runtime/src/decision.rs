//! The probes that stand around an expression.
//!
//! A decision with two outcomes has the numbers `n` (true, or one more round) and `n + 1`.

use crate::probe::took;
use std::ops::ControlFlow;

#[inline(always)]
pub fn branch(first: u32, condition: bool) -> bool {
    took(first + u32::from(!condition));
    condition
}

/// Records whether a `?` goes on.
#[inline(always)]
pub fn attempt<T: Attempt>(first: u32, value: T) -> T {
    branch(first, value.goes_on());
    value
}

/// Records each choice of a `for` loop to go round again.
#[inline(always)]
pub fn rounds<I: IntoIterator>(first: u32, items: I) -> Rounds<I::IntoIter> {
    Rounds(first, items.into_iter())
}

pub struct Rounds<I>(u32, I);

impl<I: Iterator> Iterator for Rounds<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        attempt(self.0, self.1.next())
    }
}

pub trait Attempt {
    fn goes_on(&self) -> bool;
}

impl<T> Attempt for Option<T> {
    fn goes_on(&self) -> bool {
        self.is_some()
    }
}

impl<T, E> Attempt for Result<T, E> {
    fn goes_on(&self) -> bool {
        self.is_ok()
    }
}

impl<B, C> Attempt for ControlFlow<B, C> {
    fn goes_on(&self) -> bool {
        self.is_continue()
    }
}
