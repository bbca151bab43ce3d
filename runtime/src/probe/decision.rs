//! The probes that stand around an expression. The worker and a crate's own tests share them.
//!
//! A decision with two outcomes has two numbers: `first` for true, or for one more round, and
//! `first + 1` for the other way.

use super::took;
use std::ops::ControlFlow;

/// Records the value of a condition.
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
///
/// `track_caller` keeps the place of a panic at the loop, where the iterator blames its caller.
#[inline(always)]
#[track_caller]
pub fn rounds<I: IntoIterator>(first: u32, items: I) -> Rounds<I::IntoIter> {
    Rounds {
        first,
        items: items.into_iter(),
    }
}

/// The iterator that [`rounds`] gives.
pub struct Rounds<I> {
    first: u32,
    items: I,
}

impl<I: Iterator> Iterator for Rounds<I> {
    type Item = I::Item;

    #[inline(always)]
    #[track_caller]
    fn next(&mut self) -> Option<I::Item> {
        attempt(self.first, self.items.next())
    }
}

/// A type that `?` works on.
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
