//! The memory that a candidate lives in, and the *shadow table* that says what is unread there.
//!
//! Tracked code reports every field that it reads, by the field's address, and nearly all of those
//! reads are repeats. To make a repeat cheap, each byte of the candidate's memory has a byte in a
//! table of the same size. That byte has a flag set if something unread *starts* at the address:
//!
//! ```text
//! struct Node { left: Option<Box<Node>>, right: Option<Box<Node>>, key: u8 }
//!
//! offset   0                  8                  16
//! memory   | left: Some(..)   | right: None      | key: 0
//! shadow   | 0                | SHAPE + CONTENTS | SHAPE + CONTENTS
//!            has been read      unread             unread
//! ```
//!
//! Reading `left` again costs a subtraction, a comparison and one load. Reading `right` finds a
//! flag and calls into the search, which records the choice and clears the flag. An address outside
//! this memory, such as that of a local variable, fails the comparison and is ignored.
//!
//! A struct and its first field start at the same address. The byte then holds the flags of both,
//! and the search tells them apart by the size of the read.

use crate::global::Global;
use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The most memory that one candidate can take.
pub(crate) const CAPACITY: usize = 1 << 20;

/// Something that starts at this address has a length or a variant that has not been read.
pub(crate) const SHAPE: u8 = 1;
/// Something that starts at this address has contents that have not been read.
pub(crate) const CONTENTS: u8 = 2;
/// Something that starts at this address, such as a pointer, has to be read before code can find
/// its way to a part of it.
pub(crate) const BASE: u8 = 4;

#[repr(C, align(4096))]
struct Memory([u8; CAPACITY]);

static MEMORY: Global<Memory> = Global::new(Memory([0; CAPACITY]));
static UNREAD: Global<[u8; CAPACITY]> = Global::new([0; CAPACITY]);
static TOP: AtomicUsize = AtomicUsize::new(0);

/// The panic payload of a candidate that outgrew [`CAPACITY`].
pub(crate) struct TooLarge;

/// The position of an address in the candidate's memory, if it is there.
#[inline(always)]
pub(crate) fn offset(address: *const u8) -> Option<usize> {
    let offset = address.addr().wrapping_sub(base().addr());
    (offset < CAPACITY).then_some(offset)
}

/// The same address, as a pointer that may be written through. One that comes from a shared
/// reference may not.
#[inline]
pub(crate) fn writable(address: *const u8) -> *mut u8 {
    base().with_addr(address.addr())
}

/// The flags at an offset.
#[inline(always)]
pub(crate) fn unread(offset: usize) -> u8 {
    // SAFETY: no reference to the table is ever made. An offset comes from a candidate's address,
    // which only the search's thread has, since a checker that starts threads is not tracked.
    unsafe { (*UNREAD.get())[offset] }
}

#[inline]
pub(crate) fn set_unread(offset: usize, flags: u8) {
    // SAFETY: as in `unread`.
    unsafe { (*UNREAD.get())[offset] = flags }
}

/// Takes a block, or unwinds with [`TooLarge`].
pub(crate) fn allocate(layout: Layout) -> *mut u8 {
    try_allocate(layout).unwrap_or_else(|| std::panic::resume_unwind(Box::new(TooLarge)))
}

/// Takes a block for the global allocator, which must not unwind. A failure leaves the memory full,
/// so that the next call of [`allocate`] reports it.
pub(crate) fn try_allocate(layout: Layout) -> Option<*mut u8> {
    let start = top().next_multiple_of(layout.align());
    let end = CAPACITY.min(start + layout.size());
    TOP.store(end, Relaxed);
    (end < CAPACITY).then(|| base().wrapping_add(start))
}

/// The bytes that are in use.
#[inline]
pub(crate) fn used() -> *mut [MaybeUninit<u8>] {
    std::ptr::slice_from_raw_parts_mut(base().cast(), top())
}

/// The number of bytes that are in use.
#[inline]
pub(crate) fn top() -> usize {
    TOP.load(Relaxed)
}

/// Frees all that was allocated since [`top`] gave this number. Nothing is dropped.
///
/// # Safety
///
/// No value that lies in the freed memory may be used again.
#[inline]
pub(crate) unsafe fn release(top: usize) {
    TOP.store(top, Relaxed);
}

#[inline(always)]
fn base() -> *mut u8 {
    MEMORY.get().cast()
}
