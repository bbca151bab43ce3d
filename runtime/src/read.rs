//! The calls that tell the search what a checker reads. Outside a candidate's memory they do nothing.

use crate::search::shadow::{self, CONTENTS, SHAPE};
use crate::search::with_candidate;
use std::sync::Mutex;

/// The untracked functions that were entered during a search.
static UNTRACKED: Mutex<Vec<u32>> = Mutex::new(Vec::new());

/// Reads a place, down to the next type whose fields are tracked.
#[inline(always)]
pub fn contents<T: ?Sized>(place: &T) -> &T {
    note(place, CONTENTS);
    place
}

/// Reads only the length of a sequence, or the variant of an `Option`.
#[inline(always)]
pub fn shape<T: ?Sized>(place: &T) -> &T {
    note(place, SHAPE);
    place
}

/// [`contents`] of what a local variable refers to.
#[inline(always)]
pub fn contents_behind<'a, 'b, T: ?Sized>(variable: &'a &'b T) -> &'a &'b T {
    contents(*variable);
    variable
}

/// [`shape`] of what a local variable refers to.
#[inline(always)]
pub fn shape_behind<'a, 'b, T: ?Sized>(variable: &'a &'b T) -> &'a &'b T {
    shape(*variable);
    variable
}

/// Reads the whole candidate, on entry to a function whose reads cannot be tracked.
pub fn everything(function: u32) {
    if with_candidate(|candidate| candidate.read_everything()).is_some()
        && let Ok(mut entered) = UNTRACKED.lock()
        && !entered.contains(&function)
    {
        entered.push(function);
    }
}

pub(crate) fn take_untracked() -> Vec<u32> {
    UNTRACKED.lock().map(|mut entered| std::mem::take(&mut *entered)).unwrap_or_default()
}

#[inline(always)]
fn note<T: ?Sized>(place: &T, depth: u8) {
    let Some(offset) = shadow::offset((place as *const T).cast()) else { return };
    if size_of::<&T>() != size_of::<usize>() {
        note_items(offset, size_of_val(place));
    } else if shadow::unread(offset) & depth != 0 {
        note_first(offset, size_of_val(place), depth);
    }
}

#[inline(never)]
fn note_first(offset: usize, size: usize, depth: u8) {
    with_candidate(|candidate| candidate.read_at(offset, size, depth));
}

#[inline(never)]
fn note_items(offset: usize, size: usize) {
    with_candidate(|candidate| candidate.read_items(offset..offset + size));
}

/// Reads the item that `get`, `first` or `last` found.
#[inline(always)]
pub fn found<T: ?Sized>(item: Option<&T>) -> Option<&T> {
    item.map(contents)
}

/// Wraps an iterator over a slice, so that each item is read when it is yielded.
#[inline(always)]
pub fn each<I: SliceIterator>(items: I) -> Each<I> {
    Each(items)
}

pub trait SliceIterator {}
impl<T> SliceIterator for std::slice::Iter<'_, T> {}
impl<T> SliceIterator for std::slice::Windows<'_, T> {}
impl<T> SliceIterator for std::slice::Chunks<'_, T> {}
impl<T> SliceIterator for std::collections::vec_deque::Iter<'_, T> {}

#[derive(Clone)]
pub struct Each<I>(I);

impl<'a, T: ?Sized + 'a, I: Iterator<Item = &'a T>> Iterator for Each<I> {
    type Item = &'a T;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a T> {
        found(self.0.next())
    }
    #[inline(always)]
    fn nth(&mut self, n: usize) -> Option<&'a T> {
        found(self.0.nth(n))
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<'a, T: ?Sized + 'a, I: DoubleEndedIterator<Item = &'a T>> DoubleEndedIterator for Each<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<&'a T> {
        found(self.0.next_back())
    }
}

impl<'a, T: ?Sized + 'a, I: ExactSizeIterator<Item = &'a T>> ExactSizeIterator for Each<I> {}
