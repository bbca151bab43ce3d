//! Runs a test that is given as the calls which make it up, and writes what a `#[test]` could assert of it.

use crate::symbolic;
use crate::trial::Trial;
use crate::wire::{Reader, put_bytes};
use std::cell::Cell;
use std::fmt::{Debug, Display};

thread_local!(static REST: Cell<&'static [u8]> = const { Cell::new(&[]) });

/// Reads the choices, numbers and texts of the running test.
pub struct Script(());

impl Script {
    pub fn start(trial: &Trial) -> &'static Script {
        if symbolic::IS_ON {
            symbolic::repok_open(0);
            return &Script(());
        }
        // SAFETY: a worker never frees or moves its tapes once tests run.
        REST.set(unsafe { &*std::ptr::from_ref(trial.inputs[0]) });
        &Script(())
    }

    fn read<T>(&self, read: impl FnOnce(&mut Reader<'static>) -> Option<T>) -> Option<T> {
        let mut reader = Reader(REST.get());
        read(&mut reader).inspect(|_| REST.set(reader.0))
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

pub fn write(trial: &mut Trial, (way, text): (u8, String)) {
    put_bytes(&mut trial.sink.tag(way).bytes, text.as_bytes());
}

/// A method call on `&&&&View` takes the first of these traits that its value allows.
pub struct View<'a, T>(pub &'a T);

macro_rules! ways {
    ($($name:ident { $([$($generics:tt)*] $ty:ty, |$value:ident| $text:expr;)* })*) => {$(
        pub trait $name {
            fn view(&self) -> (u8, String);
        }
        $(impl<$($generics)*> $name for $ty {
            fn view(&self) -> (u8, String) {
                if symbolic::IS_ON {
                    symbolic::seen(self.0);
                    return (way::NOT, String::new());
                }
                let $value = self.0;
                $text
            }
        })*
    )*};
}

ways! {
    ByDebug { [T: Debug] &&&View<'_, T>, |value| (way::DEBUG, format!("{value:?}")); }
    ByDisplay { [T: Display] &&View<'_, T>, |value| (way::DISPLAY, value.to_string()); }
    ByVariant {
        [T] &View<'_, Option<T>>, |value| (way::IS_SOME, value.is_some().to_string());
        [T, E] &View<'_, Result<T, E>>, |value| (way::IS_OK, value.is_ok().to_string());
    }
    ByNothing { [T] View<'_, T>, |_value| (way::NOT, String::new()); }
}
