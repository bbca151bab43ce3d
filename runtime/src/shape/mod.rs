//! Builds values of the user's types from tapes, and shows the search where their parts are in memory.

mod collections;
mod made;
mod plain;
mod pointers;

pub use made::{Collected, Converted, Made, made};
pub use pointers::Owning;

use crate::allocator::{self, Source};
use crate::search::{self, Ending, shadow};
use crate::wire::{self, Reader, Wire};
use pointers::{Object, Unwritten};
use std::alloc::Layout;
use std::marker::PhantomData;

/// A type that can be built from a tape.
///
/// `M` mirrors the type: [`Of`] the mirrors of its arguments, or [`Fixed`] where another crate's type takes
/// its `Default`. The mirror lets one generic impl serve both cases with no impl on a foreign type.
pub trait Shape<M>: Sized {
    fn build(tape: &mut Tape) -> Self;

    /// Writes the tape that builds this value.
    fn write(&self, out: &mut Writer);

    /// Lists the direct parts, in the order in which `build` made them.
    fn parts(&self, _parts: &mut Vec<Place>) {}
}

pub struct Of<M>(PhantomData<M>);
pub struct Fixed;
pub type Leaf = Of<()>;

/// What a value is built for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// An ordinary owned value.
    Test,
    /// The same, but its hashed collections always have one order.
    Check,
    /// It lives in the search's memory, and is never dropped.
    Candidate,
}

#[inline]
pub(crate) fn build<T: Shape<M>, M>(tape: &[u8], purpose: Purpose) -> T {
    let mut tape = Tape::new(tape, purpose);
    let value = T::build(&mut tape);
    tape.finish_objects();
    value
}

pub(crate) fn written<T: Shape<M>, M>(value: &T) -> Vec<u8> {
    let mut out = Writer::default();
    value.write(&mut out);
    out.finish_objects();
    out.bytes
}

/// A copy, for a checker that takes its value or changes it. That counts as reading all of the value.
pub fn duplicate<T: Shape<M>, M>(value: &T) -> T {
    search::end_run(Ending::Blind);
    build(&written(value), Purpose::Check)
}

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    objects: Vec<Unwritten>,
}

impl Writer {
    /// Writes a variant's index, or a length.
    pub fn index(&mut self, index: usize) {
        index.put(&mut self.bytes);
    }
}

pub struct Tape<'a> {
    input: Reader<'a>,
    purpose: Purpose,
    objects: Vec<Option<Object>>,
    /// Whether the last set or map to be finished differs from the tape, because two of its keys were equal.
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

    #[inline]
    pub fn take<T: Shape<M>, M>(&mut self) -> T {
        T::build(self)
    }

    /// A variant's index, or a length.
    #[inline]
    pub fn index(&mut self) -> usize {
        if crate::symbolic::IS_ON {
            return crate::symbolic::number() as usize;
        }
        self.short()
            .map_or_else(|| self.long() as usize, usize::from)
    }

    /// Takes the next number if it is one byte, as nearly all are.
    #[inline(always)]
    fn short(&mut self) -> Option<u8> {
        let (&byte, rest) = self
            .input
            .0
            .split_first()
            .filter(|(byte, _)| **byte < 0x80)?;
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
        if crate::symbolic::IS_ON {
            return crate::symbolic::number();
        }
        match self.short() {
            Some(byte) => i128::from((byte >> 1) as i8 ^ -((byte & 1) as i8)),
            None => wire::with_sign(self.long()),
        }
    }

    #[inline]
    fn is_candidate(&self) -> bool {
        !crate::symbolic::IS_ON && self.purpose == Purpose::Candidate
    }

    /// Runs code that allocates by itself, so that a candidate's parts land in the search's memory.
    fn in_place<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> R {
        if !self.is_candidate() {
            return make(self);
        }
        let _source = allocator::draw_from(Source::Candidate);
        make(self)
    }

    #[inline]
    fn vec<T>(&mut self, len: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = if self.is_candidate() && len * size_of::<T>() > 0 {
            let memory = shadow::allocate(Layout::array::<T>(len).expect("the length is bounded"));
            // SAFETY: the memory fits `len` items. The vector never grows past that, and is never dropped.
            unsafe { Vec::from_raw_parts(memory.cast(), 0, len) }
        } else {
            Vec::with_capacity(len)
        };
        if self.is_candidate() {
            // If an item panics, the search's memory must not be handed to the allocator.
            let mut items = std::mem::ManuallyDrop::new(items);
            (0..len).for_each(|_| items.push(item(self)));
            return std::mem::ManuallyDrop::into_inner(items);
        }
        (0..len).for_each(|_| items.push(item(self)));
        items
    }
}

/// One part of a candidate: where it is, and how to rewrite it without knowing its type.
#[derive(Clone, Copy)]
pub struct Place {
    pub(crate) address: *mut u8,
    pub(crate) kind: &'static Kind,
}

pub(crate) struct Kind {
    pub(crate) layout: Layout,
    /// Overwrites the place with a tape's value, and does not drop the old one. False if it is spoiled.
    pub(crate) write: unsafe fn(*mut u8, &[u8]) -> bool,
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
