//! The heap of a checker that is resumed.
//!
//! It is copied at every choice, so it has to stay small and in one piece. Blocks are taken from
//! its top. Memory comes back when the topmost block is freed, or when no block is left.

use std::alloc::Layout;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering::Relaxed};

pub(crate) const CAPACITY: usize = 128 << 20;
/// The heap starts at a page, so it can give no greater alignment.
const PAGE: usize = 4096;

/// All that has to be saved beside the heap's bytes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    /// The number of bytes in use.
    pub(crate) top: usize,
    /// The number of blocks that have not been freed.
    pub(crate) live: usize,
}

/// Only the search's thread changes it. The fields are atomic because every thread asks [`holds`].
struct Heap {
    base: AtomicPtr<u8>,
    /// 0 until the memory has been mapped.
    capacity: AtomicUsize,
    top: AtomicUsize,
    live: AtomicUsize,
    has_escaped: AtomicBool,
}

static HEAP: Heap = Heap {
    base: AtomicPtr::new(std::ptr::null_mut()),
    capacity: AtomicUsize::new(0),
    top: AtomicUsize::new(0),
    live: AtomicUsize::new(0),
    has_escaped: AtomicBool::new(false),
};

/// Gives the heap its memory.
///
/// # Safety
///
/// `memory` must be [`CAPACITY`] bytes that start at a page and serve nothing else, for good.
pub(crate) unsafe fn set_memory(memory: *mut u8) {
    HEAP.base.store(memory, Relaxed);
    HEAP.capacity.store(CAPACITY, Relaxed);
}

#[inline(always)]
pub(crate) fn base() -> *mut u8 {
    HEAP.base.load(Relaxed)
}

#[inline(always)]
pub(crate) fn usage() -> Usage {
    Usage {
        top: HEAP.top.load(Relaxed),
        live: HEAP.live.load(Relaxed),
    }
}

/// [`Usage::live`] alone, since the optimiser keeps even an atomic load that is not used.
#[inline(always)]
pub(crate) fn live() -> usize {
    HEAP.live.load(Relaxed)
}

/// # Safety
///
/// No block above the new top may be used again.
#[inline(always)]
pub(crate) unsafe fn set_usage(usage: Usage) {
    HEAP.top.store(usage.top, Relaxed);
    HEAP.live.store(usage.live, Relaxed);
}

#[inline(always)]
pub(crate) fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub(base().addr()) < HEAP.capacity.load(Relaxed)
}

#[inline(always)]
pub(crate) fn allocate(layout: Layout) -> Option<*mut u8> {
    let Usage { top, live } = usage();
    let start = (top + layout.align() - 1) & !(layout.align() - 1);
    let end = start + layout.size();
    if layout.align() > PAGE || end > HEAP.capacity.load(Relaxed) {
        return None;
    }

    HEAP.top.store(end, Relaxed);
    HEAP.live.store(live + 1, Relaxed);
    Some(base().wrapping_add(start))
}

/// # Safety
///
/// `block` must be a block of this heap of that size, and must not be used again.
#[inline(always)]
pub(crate) unsafe fn free(block: *mut u8, size: usize) {
    // SAFETY: the caller gives up the whole block.
    unsafe { resize(block, size, 0) };

    let live = HEAP.live.load(Relaxed).wrapping_sub(1);
    HEAP.live.store(live, Relaxed);
    if live == 0 {
        HEAP.top.store(0, Relaxed);
    }
}

/// Changes the size of a block where it lies. That works only for the topmost one.
///
/// # Safety
///
/// `block` must be a block of this heap, of the size `old`.
#[inline(always)]
pub(crate) unsafe fn resize(block: *mut u8, old: usize, new: usize) -> bool {
    let start = block.addr() - base().addr();
    let fits = start + old == HEAP.top.load(Relaxed) && start + new <= HEAP.capacity.load(Relaxed);
    if fits {
        HEAP.top.store(start + new, Relaxed);
    }
    fits
}

/// Notes that the checker has state which no snapshot holds, such as memory from elsewhere.
pub(crate) fn note_escape() {
    HEAP.has_escaped.store(true, Relaxed);
}

#[inline(always)]
pub(crate) fn has_escaped() -> bool {
    HEAP.has_escaped.load(Relaxed)
}

pub(crate) fn forget_escape() {
    HEAP.has_escaped.store(false, Relaxed);
}
