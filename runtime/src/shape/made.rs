//! The shapes of types that a function makes, because their fields cannot or should not be named.
//!
//! The arguments cannot be told from the value, so such a type writes no tape.

use super::{Purpose, Shape, Tape, Writer};
use std::marker::PhantomData;

/// The mirror of a type that is collected from a sequence of `T`, whose mirror is `M`.
pub struct Collected<T, M>(PhantomData<(T, M)>);
/// The mirror of a type that is made `From` a `T`, whose mirror is `M`.
pub struct Converted<T, M>(PhantomData<(T, M)>);

/// What a function that makes a `T` may return. Panics if it made none.
pub trait Made<T> {
    fn value(self) -> T;
}

impl<T> Made<T> for T {
    fn value(self) -> T {
        self
    }
}

impl<T> Made<T> for Option<T> {
    fn value(self) -> T {
        self.unwrap_or_else(|| std::panic::resume_unwind(Box::new(())))
    }
}

impl<T, E> Made<T> for Result<T, E> {
    fn value(self) -> T {
        Made::value(self.ok())
    }
}

/// Makes a value from ordinary arguments, which the function is free to keep, grow or drop.
pub fn made<T>(tape: &mut Tape, make: impl FnOnce(&mut Tape) -> T) -> T {
    tape.in_place(|tape| {
        let purpose = tape.purpose;
        if tape.is_candidate() {
            tape.purpose = Purpose::Check;
        }

        let value = make(tape);
        tape.purpose = purpose;
        value
    })
}

impl<C: FromIterator<T>, T: Shape<M>, M> Shape<Collected<T, M>> for C {
    fn build(tape: &mut Tape) -> C {
        made(tape, |tape| {
            let items: Vec<T> = (0..tape.index()).map(|_| T::build(tape)).collect();
            items.into_iter().collect()
        })
    }

    fn write(&self, _: &mut Writer) {}
}

impl<C: From<T>, T: Shape<M>, M> Shape<Converted<T, M>> for C {
    fn build(tape: &mut Tape) -> C {
        made(tape, |tape| T::build(tape).into())
    }

    fn write(&self, _: &mut Writer) {}
}
