//! The shapes of scalars, and of the standard library's types that have a fixed number of parts.

use super::{Fixed, Leaf, Of, Place, Purpose, Shape, Tape, Writer};
use crate::memory::shadow;
use crate::wire::{self, Wire};
use crate::{allocator, symbolic};
use std::alloc::Layout;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::mem::ManuallyDrop;
use std::num::{NonZero, Saturating, Wrapping};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::sync::{Mutex, PoisonError, RwLock};

impl<T: Default> Shape<Fixed> for T {
    fn build(_: &mut Tape) -> T {
        // It may set up a static, which must outlive the memory that the value is built in.
        allocator::outside(T::default)
    }

    fn write(&self, _: &mut Writer) {}
}

/// Each row has some types, the value of a tape's number `n`, and the number of a value `x`.
macro_rules! scalars {
    ($($($ty:ty),+: $n:ident => $value:expr, $x:ident => $code:expr;)*) => {$($(
        impl Shape<Leaf> for $ty {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                let $n = tape.scalar();
                $value
            }

            fn write(&self, out: &mut Writer) {
                let $x = *self;
                i128::put(&$code, &mut out.bytes);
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
    fn write(&self, _: &mut Writer) {}
}

impl Shape<Leaf> for String {
    fn build(tape: &mut Tape) -> String {
        if symbolic::IS_ON {
            return symbolic::text().into();
        }

        let mut bytes = tape.text().bytes();
        let bytes = tape.vec(bytes.len(), |_| bytes.next().unwrap_or_default());
        // SAFETY: these are the bytes of a `str`.
        unsafe { String::from_utf8_unchecked(bytes) }
    }

    fn write(&self, out: &mut Writer) {
        self.put(&mut out.bytes);
    }
}

/// Stands for a literal, so it lives as long as the process.
impl Shape<Leaf> for &'static str {
    fn build(tape: &mut Tape) -> Self {
        if symbolic::IS_ON {
            return symbolic::text();
        }

        let text = tape.text();
        if tape.purpose != Purpose::Test {
            return allocator::outside(|| String::from(text).leak());
        }
        // SAFETY: a test is built from a tape of the worker's parameters. That happens only in a
        // batch's child, which exits without freeing or moving those.
        unsafe { &*std::ptr::from_ref(text) }
    }

    fn write(&self, out: &mut Writer) {
        wire::put_bytes(&mut out.bytes, self.as_bytes());
    }
}

impl<T: Shape<M>, M> Shape<Of<M>> for Option<T> {
    #[inline]
    fn build(tape: &mut Tape) -> Self {
        if tape.index() == 0 {
            None
        } else {
            Some(T::build(tape))
        }
    }

    fn write(&self, out: &mut Writer) {
        self.is_some().put(&mut out.bytes);
        if let Some(item) = self {
            item.write(out);
        }
    }

    fn parts(&self, parts: &mut Vec<Place>) {
        parts.extend(self.iter().map(Place::of::<T, M>));
    }
}

impl<T: Shape<M>, M, E: Shape<N>, N> Shape<Of<(M, N)>> for Result<T, E> {
    fn build(tape: &mut Tape) -> Self {
        if tape.index() == 0 {
            Ok(T::build(tape))
        } else {
            Err(E::build(tape))
        }
    }

    fn write(&self, out: &mut Writer) {
        self.is_err().put(&mut out.bytes);
        match self {
            Ok(value) => value.write(out),
            Err(error) => error.write(out),
        }
    }

    fn parts(&self, parts: &mut Vec<Place>) {
        parts.push(match self {
            Ok(value) => Place::of::<T, M>(value),
            Err(error) => Place::of::<E, N>(error),
        });
    }
}

impl<T: Shape<M>, M> Shape<Of<M>> for Box<T> {
    #[inline]
    fn build(tape: &mut Tape) -> Self {
        if !tape.is_candidate() || size_of::<T>() == 0 {
            return Box::new(T::build(tape));
        }

        let memory = shadow::allocate(Layout::new::<T>()).cast::<T>();
        // SAFETY: the memory fits a `T`. As for `Tape::vec`, it is never handed to the system.
        unsafe {
            memory.write(T::build(tape));
            Box::from_raw(memory)
        }
    }

    fn write(&self, out: &mut Writer) {
        T::write(self, out);
    }

    fn parts(&self, parts: &mut Vec<Place>) {
        parts.push(Place::of::<T, M>(self));
    }
}

impl<T: Shape<M>, M, const N: usize> Shape<Of<M>> for [T; N] {
    fn build(tape: &mut Tape) -> Self {
        std::array::from_fn(|_| T::build(tape))
    }

    fn write(&self, out: &mut Writer) {
        for item in self {
            item.write(out);
        }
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

            fn write(&self, out: &mut Writer) {
                let ($($ty,)+) = self;
                $($ty.write(out);)+
            }

            fn parts(&self, parts: &mut Vec<Place>) {
                let ($($ty,)+) = self;
                parts.extend([$(Place::of::<$ty, $mirror>($ty)),+]);
            }
        }
    };
}

tuples!(A MA, B MB, C MC, D MD, E ME, F MF, G MG, H MH, I MI, J MJ, K MK, L ML);

macro_rules! non_zero {
    ($($ty:ty),*) => {$(
        impl Shape<Leaf> for NonZero<$ty> {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                NonZero::new(tape.scalar() as $ty).expect("the tape fits the type")
            }

            fn write(&self, out: &mut Writer) {
                Shape::<Leaf>::write(&self.get(), out);
            }
        }
    )*};
}

non_zero!(
    u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize
);

/// Types that hold one or two `T`s: how each is made of them, and where they are.
macro_rules! wrappers {
    ($($ty:ty: |$($part:ident),+| $make:expr, |$this:ident| $places:expr;)*) => {$(
        impl<T: Shape<M>, M> Shape<Of<M>> for $ty {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                $(let $part = T::build(tape);)+
                $make
            }

            fn write(&self, out: &mut Writer) {
                let $this = self;
                let places: &[*const T] = &$places;
                for &part in places {
                    // SAFETY: the part lives as long as `self`, and nothing is changing it.
                    unsafe { &*part }.write(out);
                }
            }

            fn parts(&self, parts: &mut Vec<Place>) {
                let $this = self;
                let places: &[*const T] = &$places;
                for &part in places {
                    // SAFETY: as in `write`.
                    parts.push(Place::of::<T, M>(unsafe { &*part }));
                }
            }
        }
    )*};
}

wrappers! {
    Cell<T>: |inner| Cell::new(inner), |cell| [cell.as_ptr()];
    RefCell<T>: |inner| RefCell::new(inner), |cell| [cell.as_ptr()];
    UnsafeCell<T>: |inner| UnsafeCell::new(inner), |cell| [cell.get()];
    Mutex<T>: |inner| Mutex::new(inner),
        |lock| [&*lock.lock().unwrap_or_else(PoisonError::into_inner)];
    RwLock<T>: |inner| RwLock::new(inner),
        |lock| [&*lock.read().unwrap_or_else(PoisonError::into_inner)];
    ManuallyDrop<T>: |inner| ManuallyDrop::new(inner), |kept| [&**kept];
    Wrapping<T>: |inner| Wrapping(inner), |number| [&number.0];
    Saturating<T>: |inner| Saturating(inner), |number| [&number.0];
    std::cmp::Reverse<T>: |inner| std::cmp::Reverse(inner), |reverse| [&reverse.0];
    Range<T>: |start, end| start..end, |range| [&range.start, &range.end];
    RangeInclusive<T>: |start, end| start..=end, |range| [range.start(), range.end()];
    RangeFrom<T>: |start| start.., |range| [&range.start];
    RangeTo<T>: |end| ..end, |range| [&range.end];
    RangeToInclusive<T>: |end| ..=end, |range| [&range.end];
}
