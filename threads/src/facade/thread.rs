//! Threads, and their locals.

pub use shuttle::thread::{
    AccessError, Builder, JoinHandle, Result, Scope, ScopedJoinHandle, Thread, ThreadId, current,
    panicking, scope, spawn,
};

use crate::stage::{self, operate};
use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::num::NonZero;
use std::time::Duration;

/// What is found must not depend on the machine.
pub fn available_parallelism() -> std::io::Result<NonZero<usize>> {
    Ok(NonZero::<usize>::MIN.saturating_add(1))
}

#[track_caller]
pub fn yield_now() {
    operate("yield_now", &(), shuttle::thread::yield_now);
}

#[track_caller]
pub fn sleep(_: Duration) {
    operate("sleep", &(), shuttle::thread::yield_now);
}

#[track_caller]
pub fn park() {
    operate("park", &(), shuttle::thread::park);
}

/// It may return early, and here it does as soon as another thread has done anything.
#[track_caller]
pub fn park_timeout(_: Duration) {
    operate("park_timeout", &(), stage::rest);
}

#[macro_export]
macro_rules! scheduled_local {
    () => {};
    ($(#[$meta:meta])* $visibility:vis static $name:ident: $ty:ty = const $value:block $(; $($rest:tt)*)?) => {
        $crate::scheduled_local!($(#[$meta])* $visibility static $name: $ty = $value $(; $($rest)*)?);
    };
    ($(#[$meta:meta])* $visibility:vis static $name:ident: $ty:ty = $value:expr $(; $($rest:tt)*)?) => {
        $(#[$meta])*
        $visibility static $name: $crate::facade::thread::LocalKey<$ty> =
            $crate::facade::thread::LocalKey::new(|| $value);
        $($crate::scheduled_local!($($rest)*);)?
    };
}

pub struct LocalKey<T: 'static>(shuttle::thread::LocalKey<T>);

impl<T> LocalKey<T> {
    pub const fn new(init: fn() -> T) -> Self {
        LocalKey(shuttle::thread::LocalKey {
            init,
            _p: PhantomData,
        })
    }

    pub fn with<R>(&'static self, action: impl FnOnce(&T) -> R) -> R {
        self.0.with(action)
    }

    pub fn try_with<R>(
        &'static self,
        action: impl FnOnce(&T) -> R,
    ) -> std::result::Result<R, AccessError> {
        self.0.try_with(action)
    }
}

/// Declares the methods that the locals in a `Cell` and in a `RefCell` both have.
macro_rules! local_cells {
    ($($cell:ident),*) => {$(
        impl<T> LocalKey<$cell<T>> {
            pub fn set(&'static self, value: T) {
                self.replace(value);
            }

            pub fn replace(&'static self, value: T) -> T {
                self.with(|cell| cell.replace(value))
            }

            pub fn take(&'static self) -> T where T: Default {
                self.with($cell::take)
            }
        }
    )*};
}
local_cells!(Cell, RefCell);

impl<T: Copy> LocalKey<Cell<T>> {
    pub fn get(&'static self) -> T {
        self.with(Cell::get)
    }
}

impl<T> LocalKey<RefCell<T>> {
    pub fn with_borrow<R>(&'static self, action: impl FnOnce(&T) -> R) -> R {
        self.with(|cell| action(&cell.borrow()))
    }

    pub fn with_borrow_mut<R>(&'static self, action: impl FnOnce(&mut T) -> R) -> R {
        self.with(|cell| action(&mut cell.borrow_mut()))
    }
}
