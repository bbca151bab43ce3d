//! The standard library, with shuttle's locks, atomics, channels and threads in place of its own.
//!
//! Each is wrapped, so that a history can name the line of every operation, and so that timeouts fire.
//! A method that has no wrapper is reached by `Deref`.

/// Declares a wrapper of one of shuttle's types.
macro_rules! wrapper {
    ($name:ident $(<$parameter:ident $(: ?$sized:ident)?>)? = $inner:ty) => {
        pub struct $name$(<$parameter $(: ?$sized)?>)?($inner);

        impl$(<$parameter $(: ?$sized)?>)? std::ops::Deref for $name$(<$parameter>)? {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }

        impl$(<$parameter $(: ?$sized)?>)? std::ops::DerefMut for $name$(<$parameter>)? {
            fn deref_mut(&mut self) -> &mut $inner {
                &mut self.0
            }
        }

        impl$(<$parameter $(: ?$sized)?>)? std::fmt::Debug for $name$(<$parameter>)? {
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(stringify!($name))
            }
        }
    };
}

/// Declares methods that hand on to those of the wrapped type, as operations.
macro_rules! operations {
    ($($name:ident($($parameter:ident: $ty:ty),*) -> $output:ty;)*) => {$(
        #[track_caller]
        pub fn $name(&self, $($parameter: $ty),*) -> $output {
            crate::stage::operate(stringify!($name), self, || self.0.$name($($parameter),*))
        }
    )*};
}

mod atomic;
mod locks;
mod mpsc;
pub mod thread;

pub use crate::scheduled_local as thread_local;
pub use ::std::*;

pub mod sync {
    pub use super::locks::{Barrier, Condvar, Mutex, OnceLock, RwLock, WaitTimeoutResult};
    pub use ::std::sync::*;
    pub use shuttle::sync::{
        BarrierWaitResult, MutexGuard, Once, OnceState, RwLockReadGuard, RwLockWriteGuard,
    };

    pub mod atomic {
        pub use super::super::atomic::*;
    }

    pub mod mpsc {
        pub use super::super::mpsc::*;
    }
}
