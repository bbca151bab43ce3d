//! Builds values of the user's types from tapes, and shows the search where their parts lie.
//!
//! Rust has no reflection, so repok generates an impl of [`Shape`] beside each of the user's types,
//! where its private fields can be named. The impls for the standard library's types are here. No
//! layout is ever assumed: the address of a part is that of a real reference to it.
//!
//! The same `build` makes ordinary values and the search's candidate. For a candidate, boxes and
//! vectors take their memory from the region that the shadow table covers.

mod collections;
mod interpreted;
mod lent;
mod made;
mod plain;
mod pointers;

pub use lent::Lent;
pub use made::{Collected, Converted, Made, made};
pub use pointers::Owning;

pub(crate) use interpreted::interpreted_input;
pub(crate) use lent::drop_owners;

use crate::allocator::{self, MemorySource};
use crate::ending::{Ending, end_run};
use crate::memory::shadow;
use crate::symbolic;
use crate::wire::{self, Reader, Wire};
use pointers::{Object, Unwritten};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// A type that can be built from a tape.
///
/// `M` is the type's *mirror*, which says how each type in it is to be built. For
/// `Vec<(u8, Duration)>` it might be `Of<Of<(Leaf, Fixed)>>`: the `Duration` cannot be taken apart.
/// The working copy may not implement this trait for another crate's type, and one type may be
/// built in several ways. With the mirror, one generic impl for `Vec` serves every case.
pub trait Shape<M>: Sized {
    fn build(tape: &mut Tape) -> Self;

    /// Writes the tape that builds this value.
    fn write(&self, out: &mut Writer);

    /// Lists the direct parts, in the order in which `build` made them. The search writes to these
    /// places, so each must be memory that the value owns.
    fn parts(&self, _parts: &mut Vec<Place>) {}
}

/// The mirror of a type that is built from its parts. `M` has the mirrors of its type arguments.
pub struct Of<M>(PhantomData<M>);
/// The mirror of a type that always takes its `Default`.
pub struct Fixed;
/// The mirror of a type that has no type arguments.
pub type Leaf = Of<()>;

/// What a value is built for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// An ordinary owned value.
    Test,
    /// The same, but its hashed collections always have one order, so that a checker's trace does.
    Check,
    /// It lives in the search's memory, and is never dropped.
    Candidate,
}

/// Builds a whole value, with the objects that its pointers lead to.
#[inline]
pub(crate) fn build<T: Shape<M>, M>(tape: &[u8], purpose: Purpose) -> T {
    let mut tape = Tape::new(tape, purpose);
    let value = T::build(&mut tape);
    tape.finish_objects();
    value
}

/// The tape of a whole value.
pub(crate) fn written<T: Shape<M>, M>(value: &T) -> Vec<u8> {
    let mut out = Writer::default();
    value.write(&mut out);
    out.finish_objects();
    out.bytes
}

/// A copy, for a checker that takes its value or changes it. The reads of a copy cannot be tracked,
/// so this counts as reading all of the value.
pub fn duplicate<T: Shape<M>, M>(value: &T) -> T {
    end_run(Ending::NeedsWholeValue);
    build(&written(value), Purpose::Check)
}

/// A tape that is being written.
#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// The objects that pointers have led to, by number.
    objects: Vec<Unwritten>,
}

impl Writer {
    /// Writes a variant's index, or a length.
    pub fn index(&mut self, index: usize) {
        index.put(&mut self.bytes);
    }
}

/// A tape that is being read. Its methods panic if it does not fit the type.
pub struct Tape<'a> {
    input: Reader<'a>,
    purpose: Purpose,
    /// The objects that pointers have led to, by number.
    objects: Vec<Option<Object>>,
    /// Whether the last set or map to be finished is smaller than the tape says, because two of its
    /// keys were equal.
    is_spoiled: bool,
}

impl<'a> Tape<'a> {
    #[inline]
    fn new(tape: &'a [u8], purpose: Purpose) -> Self {
        Tape {
            input: Reader(tape),
            purpose,
            objects: Vec::new(),
            is_spoiled: false,
        }
    }

    /// Builds the next part.
    #[inline]
    pub fn take<T: Shape<M>, M>(&mut self) -> T {
        T::build(self)
    }

    /// A variant's index, or a length.
    #[inline]
    pub fn index(&mut self) -> usize {
        if symbolic::IS_ON {
            return symbolic::number() as usize;
        }
        match self.short() {
            Some(byte) => byte.into(),
            None => self.long() as usize,
        }
    }

    /// Takes the next number if it is one byte, as nearly all are.
    #[inline(always)]
    fn short(&mut self) -> Option<u8> {
        let (&byte, rest) = self.input.0.split_first()?;
        if byte >= 0x80 {
            return None;
        }
        self.input.0 = rest;
        Some(byte)
    }

    #[cold]
    #[inline(never)]
    fn long(&mut self) -> u128 {
        self.input.unsigned().expect("the tape fits the type")
    }

    #[inline]
    fn scalar(&mut self) -> i128 {
        if symbolic::IS_ON {
            return symbolic::number();
        }
        match self.short() {
            // This is `wire::with_sign`, in eight bits.
            Some(byte) => i128::from((byte >> 1) as i8 ^ -((byte & 1) as i8)),
            None => wire::with_sign(self.long()),
        }
    }

    fn text(&mut self) -> &'a str {
        let bytes = self.input.bytes();
        let text = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
        text.expect("the tape fits the type")
    }

    #[inline]
    fn is_candidate(&self) -> bool {
        !symbolic::IS_ON && self.purpose == Purpose::Candidate
    }

    /// Runs code that allocates by itself, so that a candidate's parts land in the search's memory.
    fn in_place<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> R {
        if !self.is_candidate() {
            return make(self);
        }
        let _source = allocator::draw_from(MemorySource::Candidate);
        make(self)
    }

    /// Builds a vector of `len` items.
    #[inline]
    fn vec<T>(&mut self, len: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = if self.is_candidate() && len * size_of::<T>() > 0 {
            let memory = shadow::allocate(Layout::array::<T>(len).expect("the length is bounded"));
            // SAFETY: the memory fits `len` items, so the vector does not grow here. A candidate is
            // never dropped, and is changed only under the worker's allocator, which knows that
            // this memory is not to be freed.
            unsafe { Vec::from_raw_parts(memory.cast(), 0, len) }
        } else {
            Vec::with_capacity(len)
        };

        if self.is_candidate() {
            // If an item panics, the search's memory must not be handed to the allocator.
            let mut items = ManuallyDrop::new(items);
            for _ in 0..len {
                items.push(item(self));
            }
            return ManuallyDrop::into_inner(items);
        }

        for _ in 0..len {
            items.push(item(self));
        }
        items
    }
}

/// One part of a candidate: where it is, and how to rewrite it without knowing its type.
#[derive(Clone, Copy)]
pub struct Place {
    pub(crate) address: *mut u8,
    pub(crate) kind: &'static Kind,
}

/// What the search needs of a type.
pub(crate) struct Kind {
    pub(crate) layout: Layout,
    /// Overwrites a place with a tape's value, and does not drop the old one. False if the tape is
    /// of a set or a map that has two equal keys.
    pub(crate) write: unsafe fn(*mut u8, &[u8]) -> bool,
    /// Lists the parts of the value at an address.
    pub(crate) parts: unsafe fn(*const u8, &mut Vec<Place>),
}

impl Place {
    #[inline]
    pub fn of<T: Shape<M>, M>(part: &T) -> Place {
        Place {
            address: shadow::writable((part as *const T).cast()),
            kind: Kind::of::<T, M>(),
        }
    }
}

impl Kind {
    pub(crate) fn of<T: Shape<M>, M>() -> &'static Kind {
        &const {
            Kind {
                layout: Layout::new::<T>(),
                write: |address, tape| {
                    let mut tape = Tape::new(tape, Purpose::Candidate);
                    let value = T::build(&mut tape);
                    // SAFETY: the caller passes memory for a `T` that nothing borrows.
                    unsafe { address.cast::<T>().write(value) };
                    !tape.is_spoiled
                },
                // SAFETY: the caller passes the address of a `T`.
                parts: |address, parts| unsafe { T::parts(&*address.cast::<T>(), parts) },
            }
        }
    }
}
