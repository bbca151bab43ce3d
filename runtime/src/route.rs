//! Picks the best way to observe a value of a type that repok knows nothing about.
//!
//! Stable Rust cannot ask whether a type has a trait, but method lookup can be made to. It tries
//! the receiver as written first, then with one `&` fewer, and so on, and it skips an impl whose
//! bounds do not hold. So each *route* is a trait with the same method, implemented at its own
//! number of references:
//!
//! ```text
//! impl<T: Observe> Itself  for &&Borrowed<T>      tried first
//! impl<T: Debug>   Text    for  &Borrowed<T>      if T is not Observe
//! impl<T>          Nothing for   Borrowed<T>      if it is neither
//!
//! (&&&Borrowed(value)).look(sink)
//! ```
//!
//! That works only where the type is concrete, which is why the entry points are macros.

#![forbid(unsafe_code)]

use crate::observe::{DRAIN_LIMIT, Observe, Sink, tag};
use crate::symbolic;
use std::cell::Cell;
use std::fmt::{Debug, Display};
use std::ops::Deref;

/// Observes the value behind a reference.
#[macro_export]
macro_rules! look {
    ($value:expr, $sink:expr) => {{
        use $crate::route::borrowed::*;
        (&&&&&&&$crate::route::Borrowed($value)).__repok_look($sink)
    }};
}

/// Observes a value to tell it from others. If a part of it cannot be observed, its items or its
/// `Debug` are added.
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

/// Observes an owned value, and drains it if it is an iterator.
///
/// With `borrows`, the value need not be `'static`.
#[macro_export]
macro_rules! consume {
    (borrows $value:expr, $sink:expr) => {
        $crate::consume!(@with (), $value, $sink)
    };
    (@with $keep:expr, $value:expr, $sink:expr) => {{
        use $crate::route::owned::*;
        (&&&&&&&&&&&&&&&$crate::route::Owned::new($value, $keep)).__repok_consume($sink);
    }};
    ($value:expr, $sink:expr) => {
        $crate::consume!(@with $crate::route::Keep, $value, $sink)
    };
}

/// The receiver of the routes for a reference.
pub struct Borrowed<'a, T: ?Sized>(pub &'a T);

/// The receiver of the routes for an owned value. `K` is [`Keep`] or `()`.
pub struct Owned<T, K> {
    /// In a cell, so that a route can take it through a shared reference.
    value: Cell<Option<T>>,
    _keep: K,
}

/// Allows a value to be kept, to compare it with the mutants' by `PartialEq`.
pub struct Keep;

impl<T, K> Owned<T, K> {
    #[inline]
    pub fn new(value: T, keep: K) -> Self {
        Owned {
            value: Cell::new(Some(value)),
            _keep: keep,
        }
    }

    #[inline]
    fn take(&self) -> T {
        self.value.take().expect("one route is taken")
    }
}

fn debug<T: Debug>(value: &T, sink: &mut Sink) {
    sink.debug(value);
}

fn list_items(items: impl IntoIterator<Item: Observe>, sink: &mut Sink) {
    sink.list(
        tag::ITEMS,
        items.into_iter().take(DRAIN_LIMIT),
        Observe::observe,
    );
}

fn drain<I: IntoIterator>(items: I, sink: &mut Sink, write: impl Fn(&I::Item, &mut Sink)) {
    sink.list(tag::DRAINED, items.into_iter().take(DRAIN_LIMIT), write);
}

/// What a route does to its value. The solver's interpreter has no use for an observation, and
/// skips the routes that only look. But an iterator runs the routine's code as it is drained.
enum Effect {
    Looks,
    Iterates,
}

/// Declares routes, best first. The head names their method, and says how to get at the value.
macro_rules! routes {
    (
        $method:ident, $this:ident => $get:expr;
        $(
            $name:ident($effect:ident) [$($generics:tt)*] $ty:ty $(where [$($bounds:tt)*])?:
                |$value:pat_param, $sink:ident| $body:expr;
        )*
    ) => {$(
        pub trait $name {
            fn $method(&self, sink: &mut Sink);
        }

        impl<$($generics)*> $name for $ty $(where $($bounds)*)? {
            #[inline]
            fn $method(&self, $sink: &mut Sink) {
                let $this = self;
                let value = $get;
                if const { !symbolic::IS_ON || matches!(Effect::$effect, Effect::Iterates) } {
                    let $value = value;
                    $body
                }
            }
        }
    )*};
}

/// The routes of [`look!`](crate::look).
pub mod borrowed {
    use super::*;

    routes! { __repok_look, this => this.0;
        Itself(Looks) [T: Observe + ?Sized] &&&&&&Borrowed<'_, T>:
            |value, sink| value.observe(sink);
        Target(Looks) [T: Deref<Target: Observe> + ?Sized] &&&&&Borrowed<'_, T>:
            |value, sink| T::deref(value).observe(sink.tag(tag::DEREF));
        Items(Iterates) ['a, T: ?Sized] &&&&Borrowed<'a, T>
            where [&'a T: IntoIterator<Item: Observe>]:
            |value, sink| list_items(value, sink);
        Text(Looks) [T: Debug + ?Sized] &&&Borrowed<'_, T>:
            |value, sink| sink.debug(value);
        Shown(Looks) [T: Display + ?Sized] &&Borrowed<'_, T>:
            |value, sink| sink.display(value);
        Nothing(Looks) [T: ?Sized] &Borrowed<'_, T>:
            |value, sink| sink.opaque(value);
    }
}

/// The routes that [`identify!`](crate::identify) falls back on: what a value shows to its users.
pub mod outward {
    use super::*;

    routes! { __repok_outward, this => this.0;
        Items(Iterates) ['a, T: ?Sized] &&&Borrowed<'a, T>
            where [&'a T: IntoIterator<Item: Observe>]:
            |value, sink| list_items(value, sink);
        Text(Looks) [T: Debug + ?Sized] &&Borrowed<'_, T>:
            |value, sink| sink.debug(value);
        Nothing(Looks) [T: ?Sized] &Borrowed<'_, T>:
            |value, sink| sink.opaque(value);
    }
}

/// The routes of [`consume!`](crate::consume).
pub mod owned {
    use super::*;

    routes! { __repok_consume, this => this.take();
        Drained(Iterates) [T: Iterator<Item: Observe>, K] &&&&&&&&&&&&&&Owned<T, K>:
            |items, sink| drain(items, sink, Observe::observe);
        DrainedText(Iterates) [T: Iterator<Item: Debug>, K] &&&&&&&&&&&&&Owned<T, K>:
            |items, sink| drain(items, sink, debug);
        DrainedIfSome(Iterates) [T: Iterator<Item: Observe>, K] &&&&&&&&&&&&Owned<Option<T>, K>:
            |option, sink| match option {
                Some(items) => drain(items, sink.tag(tag::SOME), Observe::observe),
                None => sink.bytes.push(tag::NONE),
            };
        Itself(Looks) [T: Observe, K] &&&&&&&&&&&Owned<T, K>:
            |value, sink| value.observe(sink);
        Target(Looks) [T: Deref<Target: Observe>, K] &&&&&&&&&&Owned<T, K>:
            |value, sink| T::deref(&value).observe(sink.tag(tag::DEREF));
        ForeignError(Looks) [T: Observe, E: Debug, K] &&&&&&&&&Owned<Result<T, E>, K>:
            |result, sink| match result {
                Ok(value) => value.observe(sink.tag(tag::OK)),
                Err(error) => sink.tag(tag::ERR).debug(&error),
            };
        OpaqueError(Looks) [T: Observe, E, K] &&&&&&&&Owned<Result<T, E>, K>:
            |result, sink| match result {
                Ok(value) => value.observe(sink.tag(tag::OK)),
                Err(error) => sink.tag(tag::ERR).opaque(&error),
            };
        Items(Iterates) [T: IntoIterator<Item: Observe>, K] &&&&&&&Owned<T, K>:
            |items, sink| drain(items, sink, Observe::observe);
        Text(Looks) [T: Debug, K] &&&&&&Owned<T, K>:
            |value, sink| sink.debug(&value);
        // The first value of a test is the original's. It is kept, and the mutants' are compared.
        Equal(Looks) [T: PartialEq + 'static] &&&&&Owned<T, Keep>:
            |value, sink| {
                if sink.cannot_keep {
                    return sink.opaque(&value);
                }
                let original = sink.kept.as_ref();
                let is_equal = original.is_none_or(|kept| kept.downcast_ref() == Some(&value));
                sink.kept.get_or_insert_with(|| Box::new(value));
                sink.tag(if is_equal { tag::EQUAL } else { tag::UNEQUAL });
            };
        Shown(Looks) [T: Display, K] &&&&Owned<T, K>:
            |value, sink| sink.display(&value);
        OpaqueIfOk(Looks) [T, E, K] &&&Owned<Result<T, E>, K>:
            |result, sink| match result {
                Ok(value) => sink.tag(tag::OK).opaque(&value),
                Err(error) => sink.tag(tag::ERR).opaque(&error),
            };
        OpaqueIfSome(Looks) [T, K] &&Owned<Option<T>, K>:
            |option, sink| match option {
                Some(value) => sink.tag(tag::SOME).opaque(&value),
                None => sink.bytes.push(tag::NONE),
            };
        Nothing(Looks) [T, K] &Owned<T, K>:
            |value, sink| sink.opaque(&value);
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
        assert_eq!(first_tag!(Ok::<_, ()>(Closed(1))), tag::OK);
        assert_eq!(first_tag!(Closed(1)), tag::OPAQUE);
    }
}
