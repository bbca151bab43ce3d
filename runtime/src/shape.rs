//! Builds values of the user's types from tapes, and shows the search where their parts are in memory.

use crate::search::shadow;
use crate::wire::{Reader, Wire};
use std::alloc::Layout;
use std::marker::PhantomData;

/// A type that can be built from a tape.
///
/// `M` mirrors the type: [`Of`] the mirrors of its arguments, or [`Fixed`] where another crate's type takes
/// its `Default`. The mirror lets one generic impl serve both cases with no impl on a foreign type.
pub trait Shape<M>: Sized {
    fn build(tape: &mut Tape) -> Self;

    /// Writes the tape that builds this value.
    fn write(&self, tape: &mut Vec<u8>);

    /// Lists the direct parts, in the order in which `build` made them.
    fn parts(&self, _parts: &mut Vec<Place>) {}
}

pub struct Of<M>(PhantomData<M>);
pub struct Fixed;
pub type Leaf = Of<()>;

/// Builds an ordinary owned value.
#[inline]
pub fn build<T: Shape<M>, M>(tape: &[u8]) -> T {
    T::build(&mut Tape { input: Reader(tape), candidate: false })
}

/// A copy, for a checker that takes its value or changes it. That counts as reading all of the value.
pub fn duplicate<T: Shape<M>, M>(value: &T) -> T {
    crate::search::with_candidate(|candidate| {
        shadow::offset((value as *const T).cast()).map(|_| candidate.read_everything())
    });
    let mut tape = Vec::new();
    value.write(&mut tape);
    build(&tape)
}

/// Writes a variant's index, or a length.
pub fn write_index(index: usize, tape: &mut Vec<u8>) {
    index.put(tape);
}

pub struct Tape<'a> {
    input: Reader<'a>,
    /// A candidate lives in the search's memory, and is never dropped.
    candidate: bool,
}

impl Tape<'_> {
    #[inline]
    pub fn take<T: Shape<M>, M>(&mut self) -> T {
        T::build(self)
    }

    /// A variant's index, or a length.
    #[inline]
    pub fn index(&mut self) -> usize {
        self.input.unsigned().expect("the tape fits the type") as usize
    }

    #[inline]
    fn scalar(&mut self) -> i128 {
        self.input.signed().expect("the tape fits the type")
    }

    #[inline]
    fn vec<T>(&mut self, len: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        let mut items = if self.candidate && len * size_of::<T>() > 0 {
            let memory = shadow::allocate(Layout::array::<T>(len).expect("the length is bounded"));
            // SAFETY: the memory fits `len` items. The vector never grows past that, and is never dropped.
            unsafe { Vec::from_raw_parts(memory.cast(), 0, len) }
        } else {
            Vec::with_capacity(len)
        };
        if self.candidate {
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
    /// Overwrites the place with a tape's value, and does not drop the old one.
    pub(crate) write: unsafe fn(*mut u8, &[u8]),
    pub(crate) parts: unsafe fn(*const u8, &mut Vec<Place>),
}

impl Place {
    #[inline]
    pub fn of<T: Shape<M>, M>(part: &T) -> Place {
        Place { address: shadow::writable((part as *const T).cast()), kind: Kind::of::<T, M>() }
    }
}

impl Kind {
    pub(crate) fn of<T: Shape<M>, M>() -> &'static Kind {
        &const {
            Kind {
                layout: Layout::new::<T>(),
                write: |address, tape| {
                    let value = T::build(&mut Tape { input: Reader(tape), candidate: true });
                    // SAFETY: the caller passes memory for a `T` that nothing borrows.
                    unsafe { address.cast::<T>().write(value) }
                },
                // SAFETY: the caller passes the address of a `T`.
                parts: |address, parts| unsafe { T::parts(&*address.cast::<T>(), parts) },
            }
        }
    }
}

impl<T: Default> Shape<Fixed> for T {
    fn build(_: &mut Tape) -> T {
        T::default()
    }
    fn write(&self, _: &mut Vec<u8>) {}
}

macro_rules! scalars {
    ($($($ty:ty),+: $n:ident => $value:expr, $x:ident => $code:expr;)*) => {$($(
        impl Shape<Leaf> for $ty {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                let $n = tape.scalar();
                $value
            }
            fn write(&self, tape: &mut Vec<u8>) {
                let $x = *self;
                i128::put(&$code, tape);
            }
        }
    )+)*};
}

scalars! {
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, isize: n => n as Self, x => x as i128;
    i128: n => n, x => x;
    bool: n => n != 0, x => x.into();
    char: n => char::from_u32(n as u32).unwrap_or(char::REPLACEMENT_CHARACTER), x => x as i128;
    f32: n => f32::from_bits(n as u32), x => x.to_bits().into();
    f64: n => f64::from_bits(n as u64), x => x.to_bits().into();
}

impl Shape<Leaf> for () {
    fn build(_: &mut Tape) {}
    fn write(&self, _: &mut Vec<u8>) {}
}

impl Shape<Leaf> for String {
    fn build(tape: &mut Tape) -> String {
        let text = tape.input.bytes().and_then(|bytes| str::from_utf8(bytes).ok());
        let mut bytes = text.expect("the tape fits the type").bytes();
        let bytes = tape.vec(bytes.len(), |_| bytes.next().unwrap_or_default());
        // SAFETY: these are the bytes of a `str`.
        unsafe { String::from_utf8_unchecked(bytes) }
    }
    fn write(&self, tape: &mut Vec<u8>) {
        self.put(tape);
    }
}

impl<T: Shape<M>, M> Shape<Of<M>> for Option<T> {
    #[inline]
    fn build(tape: &mut Tape) -> Self {
        if tape.index() == 0 { None } else { Some(T::build(tape)) }
    }
    fn write(&self, tape: &mut Vec<u8>) {
        self.is_some().put(tape);
        self.iter().for_each(|item| item.write(tape));
    }
    fn parts(&self, parts: &mut Vec<Place>) {
        parts.extend(self.iter().map(Place::of::<T, M>));
    }
}

impl<T: Shape<M>, M, E: Shape<N>, N> Shape<Of<(M, N)>> for Result<T, E> {
    fn build(tape: &mut Tape) -> Self {
        if tape.index() == 0 { Ok(T::build(tape)) } else { Err(E::build(tape)) }
    }
    fn write(&self, tape: &mut Vec<u8>) {
        self.is_err().put(tape);
        match self {
            Ok(value) => value.write(tape),
            Err(error) => error.write(tape),
        }
    }
    fn parts(&self, parts: &mut Vec<Place>) {
        parts.push(self.as_ref().map_or_else(Place::of::<E, N>, Place::of::<T, M>));
    }
}

impl<T: Shape<M>, M> Shape<Of<M>> for Box<T> {
    #[inline]
    fn build(tape: &mut Tape) -> Self {
        if !tape.candidate || size_of::<T>() == 0 {
            return Box::new(T::build(tape));
        }
        let memory = shadow::allocate(Layout::new::<T>()).cast::<T>();
        // SAFETY: the memory fits a `T`, and the box is never dropped.
        unsafe {
            memory.write(T::build(tape));
            Box::from_raw(memory)
        }
    }
    fn write(&self, tape: &mut Vec<u8>) {
        T::write(self, tape);
    }
    fn parts(&self, parts: &mut Vec<Place>) {
        parts.push(Place::of::<T, M>(self));
    }
}

macro_rules! sequences {
    ($($ty:ty),*) => {$(
        impl<T: Shape<M>, M> Shape<Of<M>> for $ty {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                let len = tape.index();
                tape.vec(len, T::build).into()
            }
            fn write(&self, tape: &mut Vec<u8>) {
                self.len().put(tape);
                self.iter().for_each(|item| item.write(tape));
            }
            fn parts(&self, parts: &mut Vec<Place>) {
                parts.extend(self.iter().map(Place::of::<T, M>));
            }
        }
    )*};
}

sequences!(Vec<T>, Box<[T]>, std::collections::VecDeque<T>);

impl<T: Shape<M>, M, const N: usize> Shape<Of<M>> for [T; N] {
    fn build(tape: &mut Tape) -> Self {
        std::array::from_fn(|_| T::build(tape))
    }
    fn write(&self, tape: &mut Vec<u8>) {
        self.iter().for_each(|item| item.write(tape));
    }
    fn parts(&self, parts: &mut Vec<Place>) {
        parts.extend(self.iter().map(Place::of::<T, M>));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $first_mirror:ident $(, $ty:ident $mirror:ident)*) => {
        tuples!(@one $first $first_mirror $(, $ty $mirror)*);
        tuples!($($ty $mirror),*);
    };
    (@one $($ty:ident $mirror:ident),+) => {
        #[allow(non_snake_case)]
        impl<$($ty: Shape<$mirror>, $mirror),+> Shape<Of<($($mirror,)+)>> for ($($ty,)+) {
            fn build(tape: &mut Tape) -> Self {
                ($($ty::build(tape),)+)
            }
            fn write(&self, tape: &mut Vec<u8>) {
                let ($($ty,)+) = self;
                $($ty.write(tape);)+
            }
            fn parts(&self, parts: &mut Vec<Place>) {
                let ($($ty,)+) = self;
                parts.extend([$(Place::of::<$ty, $mirror>($ty)),+]);
            }
        }
    };
}

tuples!(A MA, B MB, C MC, D MD, E ME, F MF, G MG, H MH, I MI, J MJ, K MK, L ML);
