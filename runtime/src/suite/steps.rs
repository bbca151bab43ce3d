//! The step budget, which all threads and processes of a test share.
//!
//! A process that finds it spent exits, and repok sees why from the count in the channel.

use super::channel;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Each thread draws this many steps at a time.
const SLICE: u32 = 256;

/// The key under which each thread keeps what is left of its slice, in the place of a pointer. Only
/// `std` has thread-locals.
static FUEL: AtomicUsize = AtomicUsize::new(NO_KEY);
const NO_KEY: usize = usize::MAX;

#[cfg(target_os = "macos")]
type Key = std::ffi::c_ulong;
#[cfg(not(target_os = "macos"))]
type Key = std::ffi::c_uint;

unsafe extern "C" {
    fn pthread_key_create(key: *mut Key, destructor: *const c_void) -> c_int;
    fn pthread_getspecific(key: Key) -> *mut c_void;
    fn pthread_setspecific(key: Key, value: *const c_void) -> c_int;
}

/// Has steps counted from now on. It is called once, before there is a second thread.
pub fn start_counting() {
    let mut key = 0;
    // SAFETY: `key` can be written, and a number needs no destructor.
    if unsafe { pthread_key_create(&mut key, std::ptr::null()) } == 0 {
        FUEL.store(key as usize, Relaxed);
    }
}

#[inline(never)]
pub fn step() {
    let key = FUEL.load(Relaxed);
    if key == NO_KEY {
        return;
    }

    // SAFETY: the key has been created, and its value is never taken for an address.
    unsafe {
        let fuel = pthread_getspecific(key as Key).addr() as u32;
        let left = fuel.checked_sub(1).unwrap_or_else(refuel);
        pthread_setspecific(key as Key, std::ptr::without_provenance(left as usize));
    }
}

/// Draws a slice, and gives what is left of it after this step.
#[cold]
fn refuel() -> u32 {
    let Some(header) = channel::header() else {
        return u32::MAX;
    };

    let drawn = header.steps.fetch_add(SLICE.into(), Relaxed) + u64::from(SLICE);
    if drawn > header.orders.budget {
        channel::_exit(1);
    }
    SLICE - 1
}
