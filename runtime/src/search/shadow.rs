//! The memory that candidates live in, and beside it one byte an address that says what is unread there.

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
/// Something that starts at this address has to be read before code can find its way to a part of it.
pub(crate) const BASE: u8 = 4;

#[repr(C, align(4096))]
struct Memory([u8; CAPACITY]);

static MEMORY: Global<Memory> = Global::new(Memory([0; CAPACITY]));
static UNREAD: Global<[u8; CAPACITY]> = Global::new([0; CAPACITY]);
static TOP: AtomicUsize = AtomicUsize::new(0);

/// The panic payload of a candidate that outgrew [`CAPACITY`].
pub(crate) struct TooLarge;

#[inline(always)]
fn base() -> *mut u8 {
    MEMORY.get().cast()
}

/// The position of an address in the candidates' memory, if it is there.
#[inline(always)]
pub(crate) fn offset(address: *const u8) -> Option<usize> {
    Some(address.addr().wrapping_sub(base().addr())).filter(|&offset| offset < CAPACITY)
}

/// The same address, with the right to write there between runs of the checker.
#[inline]
pub(crate) fn writable(address: *const u8) -> *mut u8 {
    base().with_addr(address.addr())
}

#[inline(always)]
pub(crate) fn unread(offset: usize) -> u8 {
    // SAFETY: only the search's thread writes the table, and it holds no reference to it.
    unsafe { (*UNREAD.get())[offset] }
}

#[inline]
pub(crate) fn set_unread(offset: usize, flags: u8) {
    // SAFETY: as in `unread`.
    unsafe { (*UNREAD.get())[offset] = flags }
}

pub(crate) fn allocate(layout: Layout) -> *mut u8 {
    try_allocate(layout).unwrap_or_else(|| std::panic::resume_unwind(Box::new(TooLarge)))
}

/// After a failure, [`allocate`] fails too until the memory is released.
pub(crate) fn try_allocate(layout: Layout) -> Option<*mut u8> {
    let start = top().next_multiple_of(layout.align());
    release(CAPACITY.min(start + layout.size()));
    (top() < CAPACITY).then(|| base().wrapping_add(start))
}

/// The bytes that are in use.
#[inline]
pub(crate) fn used() -> *mut [MaybeUninit<u8>] {
    std::ptr::slice_from_raw_parts_mut(base().cast(), top())
}

#[inline]
pub(crate) fn top() -> usize {
    TOP.load(Relaxed)
}

/// Frees all that was allocated since [`top`] gave this number.
#[inline]
pub(crate) fn release(top: usize) {
    TOP.store(top, Relaxed);
}
