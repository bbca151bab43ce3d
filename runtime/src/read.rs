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
    let Some(offset) = shadow::offset((place as *const T).cast()) else {
        return;
    };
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

/// Wraps an iterator over a collection, so that each item is read when it is yielded.
#[inline(always)]
pub fn each<I: Items>(items: I) -> I::Each {
    items.each()
}

/// For any other iterator the wrapper has no type, so the compiler's only error is at the call.
pub trait Items {
    type Each;

    fn each(self) -> Self::Each;
}

macro_rules! items {
    ($([$($generics:ident),*] $ty:ty,)*) => {$(
        impl<$($generics),*> Items for $ty {
            type Each = Each<Self>;

            #[inline(always)]
            fn each(self) -> Each<Self> {
                Each(self)
            }
        }
    )*};
}

items! {
    [T] std::slice::Iter<'_, T>,
    [T] std::slice::Windows<'_, T>,
    [T] std::slice::Chunks<'_, T>,
    [T] std::collections::vec_deque::Iter<'_, T>,
    [K, V] std::collections::btree_map::Iter<'_, K, V>,
    [K, V] std::collections::hash_map::Iter<'_, K, V>,
}

pub trait Item {
    fn read(self) -> Self;
}

impl<T: ?Sized> Item for &T {
    #[inline(always)]
    fn read(self) -> Self {
        contents(self)
    }
}

impl<K, V> Item for (&K, &V) {
    #[inline(always)]
    fn read(self) -> Self {
        (self.0, contents(self.1))
    }
}

#[derive(Clone)]
pub struct Each<I>(I);

impl<I: Iterator<Item: Item>> Iterator for Each<I> {
    type Item = I::Item;

    #[inline(always)]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next().map(Item::read)
    }
    #[inline(always)]
    fn nth(&mut self, n: usize) -> Option<I::Item> {
        self.0.nth(n).map(Item::read)
    }
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<I: DoubleEndedIterator<Item: Item>> DoubleEndedIterator for Each<I> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<I::Item> {
        self.0.next_back().map(Item::read)
    }
}

impl<I: ExactSizeIterator<Item: Item>> ExactSizeIterator for Each<I> {}
