//! The calls that tell the search what a checker reads.
//!
//! In tracked code, each use of a field is wrapped in one of these, by how much the use can learn:
//!
//! ```text
//! self.size == 0        *contents(&self.size) == 0
//! self.keys.len()       shape(&self.keys).len()
//! self.root.key         *contents(&base(&self.root).key)
//! ```
//!
//! Each looks the address up in the shadow table (`memory/shadow.rs`), and calls the search only if
//! something there is unread. Outside a candidate's memory they do nothing.
//!
//! A first read may change the place, and a resumed checker comes out of the same call again with
//! yet another value there. The optimiser assumes that nothing changes behind a shared reference,
//! and would gladly load the field before the call, or only once. So each call returns a reference
//! that the optimiser cannot trace to the one that it was given, and the code goes on with that.

use crate::ending::{Ending, end_run};
use crate::memory::shadow::{self, BASE, CONTENTS, SHAPE};
use crate::{running, search};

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
    end_run(Ending::Untracked(function));
}

/// Stands on entry to a function that uses state which no snapshot holds.
pub fn unresumable(function: u32) {
    if running::is_resuming() {
        end_run(Ending::Unresumable(Some(function)));
    }
}

#[inline(always)]
fn note<T: ?Sized>(place: &T, depth: u8) {
    let Some(offset) = shadow::offset((place as *const T).cast()) else {
        return;
    };

    // A slice has no cell of its own, so it is read as its items.
    let is_slice = size_of::<&T>() != size_of::<usize>();
    if is_slice {
        if depth != BASE {
            search::read_items(offset, size_of_val(place));
        }
    } else if shadow::unread(offset) & depth != 0 {
        search::read_at(offset, size_of_val(place), depth);
    }
}

/// The same reference, passed through an empty `asm!`. That costs no instruction.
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

/// Hides the references in a value from the optimiser, once a pattern's probe has read them.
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

/// The iterators that [`each`] can wrap.
///
/// For any other, the result has no type at all. So the compiler's only error is at the call, and
/// repok knows which probe to replace.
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

/// What those iterators yield.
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
        // The keys were read with the map's shape.
        let (key, value) = self;
        (key, contents(value))
    }
}

/// An iterator that reads each item as it yields it.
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
