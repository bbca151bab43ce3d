//! Mutable statics for the state that instrumented code reaches without a handle.

use std::cell::UnsafeCell;

/// A static that belongs to the search's thread.
///
/// It serves where an atomic would not do: for a large or compound value, and for a table whose
/// loads the optimiser should be free to merge.
#[repr(transparent)]
pub(crate) struct Global<T>(UnsafeCell<T>);

// SAFETY: the only access is through a raw pointer, and each user of it gives its own reason.
unsafe impl<T> Sync for Global<T> {}

impl<T> Global<T> {
    pub(crate) const fn new(value: T) -> Self {
        Global(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub(crate) const fn get(&self) -> *mut T {
        self.0.get()
    }
}
