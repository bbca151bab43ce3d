//! The step budget, which all threads and processes of a test share.
//!
//! A process that finds it spent exits, and repok sees why from the count in the channel.

use super::channel;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Each thread draws this many steps at a time.
const SLICE: u32 = 256;

/// What is left of a slice. Each has a cache line to itself, so that no thread slows another down.
#[repr(align(64))]
struct Tank(AtomicU32);

/// Only `std` has thread-locals, so each thread picks one of these. Two that pick the same one may
/// lose a few steps.
static TANKS: [Tank; 256] = [const { Tank(AtomicU32::new(0)) }; 256];

/// Threads keep their own data at least a page apart.
const PAGE: usize = 4096;

#[inline(never)]
pub fn step() {
    let Tank(fuel) = &TANKS[thread_address() / PAGE % TANKS.len()];
    let left = fuel.load(Relaxed).checked_sub(1);
    fuel.store(left.unwrap_or_else(refuel), Relaxed);
}

/// What `pthread_self` gives. A call of that would make each step three times as slow.
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[inline(always)]
fn thread_address() -> usize {
    let address;
    // SAFETY: on this platform, the first word of a thread's own data holds its address.
    unsafe { std::arch::asm!("mov {}, fs:0", out(reg) address, options(nostack, readonly, pure)) };
    address
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
fn thread_address() -> usize {
    unsafe extern "C" {
        safe fn pthread_self() -> usize;
    }
    pthread_self()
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
