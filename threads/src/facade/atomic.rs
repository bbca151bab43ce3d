//! The atomics. Shuttle takes every ordering for `SeqCst`.

// Old crates call `compare_and_swap`, and start their statics from constants.
#![allow(deprecated, clippy::declare_interior_mutable_const)]

pub use std::sync::atomic::{Ordering, compiler_fence, fence, spin_loop_hint};

macro_rules! atomic {
    ($name:ident $(<$parameter:ident>)?: $value:ty; $($fetch:ident)*) => {
        wrapper!($name$(<$parameter>)? = shuttle::sync::atomic::$name$(<$parameter>)?);

        impl$(<$parameter>)? $name$(<$parameter>)? {
            pub const fn new(value: $value) -> Self {
                $name(shuttle::sync::atomic::$name::new(value))
            }

            pub fn into_inner(self) -> $value {
                self.0.into_inner()
            }

            operations! {
                load(order: Ordering) -> $value;
                store(value: $value, order: Ordering) -> ();
                swap(value: $value, order: Ordering) -> $value;
                compare_and_swap(old: $value, new: $value, order: Ordering) -> $value;
                compare_exchange(old: $value, new: $value, success: Ordering, failure: Ordering)
                    -> Result<$value, $value>;
                compare_exchange_weak(old: $value, new: $value, success: Ordering, failure: Ordering)
                    -> Result<$value, $value>;
                fetch_update(set: Ordering, fetch: Ordering, change: impl FnMut($value) -> Option<$value>)
                    -> Result<$value, $value>;
                $($fetch(value: $value, order: Ordering) -> $value;)*
            }
        }

        impl$(<$parameter>)? Default for $name$(<$parameter>)? {
            fn default() -> Self {
                $name(Default::default())
            }
        }

        impl$(<$parameter>)? From<$value> for $name$(<$parameter>)? {
            fn from(value: $value) -> Self {
                $name::new(value)
            }
        }
    };
}

macro_rules! integers {
    ($($name:ident: $value:ty),*) => {$(
        atomic!($name: $value; fetch_add fetch_sub fetch_max fetch_min fetch_and fetch_nand fetch_or fetch_xor);
    )*};
}

atomic!(AtomicBool: bool; fetch_and fetch_nand fetch_or fetch_xor);
atomic!(AtomicPtr<T>: *mut T;);
integers!(AtomicU8: u8, AtomicU16: u16, AtomicU32: u32, AtomicU64: u64, AtomicUsize: usize);
integers!(AtomicI8: i8, AtomicI16: i16, AtomicI32: i32, AtomicI64: i64, AtomicIsize: isize);

pub const ATOMIC_BOOL_INIT: AtomicBool = AtomicBool::new(false);
pub const ATOMIC_ISIZE_INIT: AtomicIsize = AtomicIsize::new(0);
pub const ATOMIC_USIZE_INIT: AtomicUsize = AtomicUsize::new(0);
