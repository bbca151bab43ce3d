//! The heap of a checker that is resumed: a bump allocator, small enough to copy at every choice.

use crate::global::Global;
use std::alloc::Layout;

pub(super) const CAPACITY: usize = 128 << 20;

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) top: usize,
    pub(super) live: usize,
}

pub(super) struct Heap {
    pub(super) base: *mut u8,
    /// 0 until the memory has been mapped.
    pub(super) capacity: usize,
    pub(super) usage: Usage,
    /// Whether the checker has taken or given back other memory.
    pub(super) has_escaped: bool,
}

static HEAP: Global<Heap> = Global::new(Heap {
    base: std::ptr::null_mut(),
    capacity: 0,
    usage: Usage { top: 0, live: 0 },
    has_escaped: false,
});

/// Only the search's thread may call this, and it must not allocate while it holds the result.
#[inline(always)]
pub(super) fn get() -> &'static mut Heap {
    // SAFETY: as above.
    unsafe { &mut *HEAP.get() }
}

#[inline(always)]
pub(crate) fn holds(block: *mut u8) -> bool {
    // SAFETY: these two are written once, while the worker has one thread.
    unsafe { block.addr().wrapping_sub((*HEAP.get()).base.addr()) < (*HEAP.get()).capacity }
}

#[inline(always)]
pub(crate) fn allocate(layout: Layout) -> Option<*mut u8> {
    let heap = get();
    let start = (heap.usage.top + layout.align() - 1) & !(layout.align() - 1);
    (layout.align() <= 4096 && start + layout.size() <= heap.capacity).then(|| {
        heap.usage = Usage {
            top: start + layout.size(),
            live: heap.usage.live + 1,
        };
        heap.base.wrapping_add(start)
    })
}

#[inline(always)]
pub(crate) fn free(block: *mut u8, size: usize) {
    resize(block, size, 0);
    let usage = &mut get().usage;
    usage.live = usage.live.wrapping_sub(1);
    if usage.live == 0 {
        usage.top = 0;
    }
}

/// Changes the size of a block where it is, which works for the last one.
#[inline(always)]
pub(crate) fn resize(block: *mut u8, old: usize, new: usize) -> bool {
    let heap = get();
    let start = block.addr() - heap.base.addr();
    let fits = start + old == heap.usage.top && start + new <= heap.capacity;
    if fits {
        heap.usage.top = start + new;
    }
    fits
}

pub(crate) fn escape() {
    get().has_escaped = true;
}
