//! Runs a test that is given as the calls which make it up, and writes what a `#[test]` could
//! assert of it.
//!
//! Such a test has one parameter, whose tape is its *script*: the number of each function to call,
//! and the numbers and texts to pass. Generated code reads those in turn.

use crate::symbolic;
use crate::trial::Trial;
use crate::wire::{Reader, put_bytes};
use std::cell::Cell;
use std::fmt::{Debug, Display};

thread_local! {
    /// What is unread of the running test's script.
    static REST: Cell<&'static [u8]> = const { Cell::new(&[]) };
}

/// Reads the choices, numbers and texts of the running test.
pub struct Script(());

impl Script {
    /// Panics in a trial on a search's candidate, whose tapes do not live long enough.
    pub fn start(trial: &Trial) -> &'static Script {
        if symbolic::IS_ON {
            symbolic::repok_open(0);
            return &Script(());
        }

        assert!(!trial.is_on_candidate(), "a script runs only in a batch");
        // SAFETY: every other trial runs in a batch's child, which exits without freeing or moving
        // its tapes.
        REST.set(unsafe { &*std::ptr::from_ref(trial.inputs[0]) });
        &Script(())
    }

    fn read<T>(&self, read: impl FnOnce(&mut Reader<'static>) -> Option<T>) -> Option<T> {
        let mut reader = Reader(REST.get());
        let item = read(&mut reader)?;
        REST.set(reader.0);
        Some(item)
    }

    pub fn number(&self) -> Option<i128> {
        if symbolic::IS_ON {
            Some(symbolic::number())
        } else {
            self.read(Reader::signed)
        }
    }

    pub fn text(&self) -> Option<&'static str> {
        if symbolic::IS_ON {
            Some(symbolic::text())
        } else {
            std::str::from_utf8(self.read(Reader::bytes)?).ok()
        }
    }
}

/// How a value was turned into text. None of these is the tag of a panic.
pub mod way {
    pub const DEBUG: u8 = 1;
    pub const DISPLAY: u8 = 2;
    pub const IS_SOME: u8 = 3;
    pub const IS_OK: u8 = 4;
    pub const NOT: u8 = 5;
}

/// A value as text.
pub struct Viewed {
    /// One of [`way`].
    way: u8,
    text: String,
}

/// Adds a value's text to the trial's observation.
pub fn write(trial: &mut Trial, viewed: Viewed) {
    put_bytes(
        &mut trial.sink.tag(viewed.way).bytes,
        viewed.text.as_bytes(),
    );
}

/// A method call on `&&&&View` takes the first of the traits below that its value allows.
/// [`crate::route`] explains how.
pub struct View<'a, T>(pub &'a T);

macro_rules! ways {
    ($(
        $name:ident { $([$($generics:tt)*] $ty:ty, $way:ident, |$value:ident| $text:expr;)* }
    )*) => {$(
        pub trait $name {
            fn view(&self) -> Viewed;
        }

        $(impl<$($generics)*> $name for $ty {
            fn view(&self) -> Viewed {
                if symbolic::IS_ON {
                    symbolic::seen(self.0);
                    return Viewed { way: way::NOT, text: String::new() };
                }
                let $value = self.0;
                Viewed { way: way::$way, text: $text }
            }
        })*
    )*};
}

ways! {
    ByDebug { [T: Debug] &&&View<'_, T>, DEBUG, |value| format!("{value:?}"); }
    ByDisplay { [T: Display] &&View<'_, T>, DISPLAY, |value| value.to_string(); }
    ByVariant {
        [T] &View<'_, Option<T>>, IS_SOME, |value| value.is_some().to_string();
        [T, E] &View<'_, Result<T, E>>, IS_OK, |value| value.is_ok().to_string();
    }
    ByNothing { [T] View<'_, T>, NOT, |_value| String::new(); }
}
