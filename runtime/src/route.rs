//! Picks the best way to observe a value of a type that repok knows nothing about.
//!
//! Method lookup tries the most-referenced receiver first and skips impls whose bounds do not hold. So each
//! route is one trait, implemented on one level of references, and the compiler takes the first that applies.

use crate::observe::{DRAIN_LIMIT, Observe, Sink, tag};
use std::cell::Cell;
use std::fmt::Debug;
use std::ops::Deref;

/// Observes the value behind a reference.
#[macro_export]
macro_rules! look {
    ($value:expr, $sink:expr) => {{
        use $crate::route::borrowed::*;
        (&&&&&&&$crate::route::Borrowed($value)).__repok_look($sink)
    }};
}

/// Observes a value to tell it from others. If a part of it cannot be observed, its items or its `Debug` stand in.
#[macro_export]
macro_rules! identify {
    ($value:expr, $sink:expr) => {{
        use $crate::route::outward::*;
        let value = $value;
        $crate::look!(value, $sink);
        if $sink.forget_opaque() {
            (&&&&$crate::route::Borrowed(value)).__repok_outward($sink)
        }
    }};
}

/// Observes an owned value. With `borrows`, the value need not be `'static`.
#[macro_export]
macro_rules! consume {
    (borrows $value:expr, $sink:expr) => {
        $crate::consume!(@with (), $value, $sink)
    };
    (@with $keep:expr, $value:expr, $sink:expr) => {{
        use $crate::route::owned::*;
        (&&&&&&&&&&&&&$crate::route::Owned::new($value, $keep)).__repok_consume($sink);
    }};
    ($value:expr, $sink:expr) => {
        $crate::consume!(@with $crate::route::Keep, $value, $sink)
    };
}

pub struct Borrowed<'a, T: ?Sized>(pub &'a T);

pub struct Owned<T, K>(Cell<Option<T>>, K);

/// Allows a value to be kept, to compare it with the mutants' by `PartialEq`.
pub struct Keep;

impl<T, K> Owned<T, K> {
    #[inline]
    pub fn new(value: T, keep: K) -> Self {
        Owned(Cell::new(Some(value)), keep)
    }

    #[inline]
    fn take(&self) -> T {
        self.0.take().expect("one route is taken")
    }
}

fn debug<T: Debug>(value: &T, sink: &mut Sink) {
    sink.debug(value);
}

fn drain<I: IntoIterator>(items: I, sink: &mut Sink, write: impl Fn(&I::Item, &mut Sink)) {
    sink.list(tag::DRAINED, items.into_iter().take(DRAIN_LIMIT), write);
}

macro_rules! routes {
    ($method:ident, $this:ident => $get:expr; $($name:ident [$($generics:tt)*] $ty:ty $(where [$($bounds:tt)*])?: |$value:pat_param, $sink:ident| $body:expr;)*) => {$(
        pub trait $name {
            fn $method(&self, sink: &mut Sink);
        }
        impl<$($generics)*> $name for $ty $(where $($bounds)*)? {
            #[inline]
            fn $method(&self, $sink: &mut Sink) {
                let $this = self;
                let value = $get;
                // The interpreter has no use for an observation, but an iterator runs the routine's code.
                if !crate::symbolic::IS_ON || const { matches!(stringify!($name).as_bytes(), [b'D', ..] | b"Items") } {
                        let $value = value;
                    $body
                }
            }
        }
    )*};
}

pub mod borrowed {
    use super::*;

    routes! { __repok_look, this => this.0;
        Itself [T: Observe + ?Sized] &&&&&&Borrowed<'_, T>: |value, sink| value.observe(sink);
        Target [T: Deref<Target: Observe> + ?Sized] &&&&&Borrowed<'_, T>:
            |value, sink| T::deref(value).observe(sink.tag(tag::DEREF));
        Items ['a, T: ?Sized] &&&&Borrowed<'a, T> where [&'a T: IntoIterator<Item: Observe>]:
            |value, sink| sink.list(tag::ITEMS, value.into_iter().take(DRAIN_LIMIT), Observe::observe);
        Text [T: Debug + ?Sized] &&&Borrowed<'_, T>: |value, sink| sink.debug(value);
        Nothing [T: ?Sized] &&Borrowed<'_, T>: |value, sink| sink.opaque(value);
    }
}

pub mod outward {
    use super::*;

    routes! { __repok_outward, this => this.0;
        Items ['a, T: ?Sized] &&&Borrowed<'a, T> where [&'a T: IntoIterator<Item: Observe>]:
            |value, sink| sink.list(tag::ITEMS, value.into_iter().take(DRAIN_LIMIT), Observe::observe);
        Text [T: Debug + ?Sized] &&Borrowed<'_, T>: |value, sink| sink.debug(value);
        Nothing [T: ?Sized] &Borrowed<'_, T>: |value, sink| sink.opaque(value);
    }
}

pub mod owned {
    use super::*;

    routes! { __repok_consume, this => this.take();
        Drained [T: Iterator<Item: Observe>, K] &&&&&&&&&&&&Owned<T, K>:
            |items, sink| drain(items, sink, Observe::observe);
        DrainedText [T: Iterator<Item: Debug>, K] &&&&&&&&&&&Owned<T, K>: |items, sink| drain(items, sink, debug);
        DrainedIfSome [T: Iterator<Item: Observe>, K] &&&&&&&&&&Owned<Option<T>, K>: |option, sink| match option {
            Some(items) => drain(items, sink.tag(tag::SOME), Observe::observe),
            None => sink.bytes.push(tag::NONE),
        };
        Itself [T: Observe, K] &&&&&&&&&Owned<T, K>: |value, sink| value.observe(sink);
        Target [T: Deref<Target: Observe>, K] &&&&&&&&Owned<T, K>:
            |value, sink| T::deref(&value).observe(sink.tag(tag::DEREF));
        ForeignError [T: Observe, E: Debug, K] &&&&&&&Owned<Result<T, E>, K>: |result, sink| match result {
            Ok(value) => value.observe(sink.tag(tag::OK)),
            Err(error) => sink.tag(tag::ERR).debug(&error),
        };
        OpaqueError [T: Observe, E, K] &&&&&&Owned<Result<T, E>, K>: |result, sink| match result {
            Ok(value) => value.observe(sink.tag(tag::OK)),
            Err(error) => sink.tag(tag::ERR).opaque(&error),
        };
        Items [T: IntoIterator<Item: Observe>, K] &&&&&Owned<T, K>: |items, sink| drain(items, sink, Observe::observe);
        Text [T: Debug, K] &&&&Owned<T, K>: |value, sink| sink.debug(&value);
        Equal [T: PartialEq + 'static] &&&Owned<T, Keep>: |value, sink| {
            let equal = sink.kept.as_ref().is_none_or(|kept| kept.downcast_ref() == Some(&value));
            sink.kept.get_or_insert_with(|| Box::new(value));
            sink.tag(if equal { tag::EQUAL } else { tag::UNEQUAL });
        };
        OpaqueIfSome [T, K] &&Owned<Option<T>, K>: |option, sink| match option {
            Some(value) => sink.tag(tag::SOME).opaque(&value),
            None => sink.bytes.push(tag::NONE),
        };
        Nothing [T, K] &Owned<T, K>: |value, sink| sink.opaque(&value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    macro_rules! first_tag {
        ($value:expr) => {{
            let mut sink = Sink::default();
            consume!($value, &mut sink);
            sink.bytes[0]
        }};
    }

    #[test]
    fn each_value_takes_the_first_route_that_applies() {
        #[derive(PartialEq)]
        struct OnlyEq(u8);
        struct Closed(#[allow(dead_code)] u8);
        assert_eq!(first_tag!(0u32..), tag::DRAINED);
        assert_eq!(first_tag!(vec![1u8]), tag::LIST);
        assert_eq!(first_tag!(std::mem::ManuallyDrop::new(1u8)), tag::DEREF);
        assert_eq!(first_tag!("x".parse::<u8>()), tag::ERR);
        assert_eq!(first_tag!(std::time::Duration::ZERO), tag::DEBUG);
        assert_eq!(first_tag!(OnlyEq(1)), tag::EQUAL);
        assert_eq!(first_tag!(Some(Closed(1))), tag::SOME);
        assert_eq!(first_tag!(Closed(1)), tag::OPAQUE);
    }
}
