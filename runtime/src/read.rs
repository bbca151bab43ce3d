//! The calls that tell the search what a checker reads. Outside a candidate's memory they do nothing.
//!
//! A read may change the place, and a resumed checker finds it changed again. So each call returns a reference
//! that the optimiser cannot trace to the one that it was given, and no load can be moved ahead of the call.

use crate::search::shadow::{self, BASE, CONTENTS, SHAPE};
use crate::search::{self, Ending};

macro_rules! reads {
    ($($(#[$doc:meta])* $name:ident, $behind:ident, $depth:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        pub fn $name<T: ?Sized>(place: &T) -> &T {
            note(place, $depth);
            disguised(place)
        }

        /// The same, of what a local variable refers to.
        #[inline(always)]
        pub fn $behind<'a, T: ?Sized>(variable: &&'a T) -> &'a T {
            $name(*variable)
        }
    )*};
}

reads! {
    /// Reads a place, down to the next type whose fields are tracked.
    contents, contents_behind, CONTENTS;
    /// Reads only the length of a sequence, or the variant of an `Option`.
    shape, shape_behind, SHAPE;
    /// Reads only what it takes to go on to a field: the pointer, if the place is one.
    base, base_behind, BASE;
}

/// Stands on entry to a function whose reads cannot be tracked.
pub fn everything(function: u32) {
    search::end_run(Ending::Untracked(function));
}

/// Stands on entry to a function that uses state which no snapshot holds.
pub fn unresumable(function: u32) {
    if search::is_resuming() {
        search::end_run(Ending::Unresumable(Some(function)));
    }
}

#[inline(always)]
fn note<T: ?Sized>(place: &T, depth: u8) {
    let Some(offset) = shadow::offset((place as *const T).cast()) else { return };
    if size_of::<&T>() != size_of::<usize>() {
        if depth != BASE {
            search::read_items(offset, size_of_val(place));
        }
    } else if shadow::unread(offset) & depth != 0 {
        search::read_at(offset, size_of_val(place), depth);
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
#[inline(always)]
fn disguised<T: ?Sized>(place: &T) -> &T {
    let place: *const T = place;
    let mut address = place.expose_provenance();
    // SAFETY: the address comes back as it was.
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) address, options(nomem, nostack, preserves_flags));
        &*place.with_addr(address)
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
#[inline(always)]
fn disguised<T: ?Sized>(place: &T) -> &T {
    std::hint::black_box(place)
}

/// Hides the references in a value from the optimiser, after a pattern's probe has read through them.
#[inline(always)]
pub fn afresh<T>(value: T) -> T {
    std::hint::black_box(value)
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
