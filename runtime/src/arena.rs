//! The worker's allocator: a bump arena that starts afresh whenever nothing in it is live.
//!
//! Tests allocate a little and free it all, millions of times over. The arena makes that cheap, and keeps
//! what a faulty mutant writes out of bounds away from the worker's own data.

use crate::global::Global;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const CAPACITY: usize = 1 << 20;
/// Unused bytes at both ends, for writes that miss their block.
const MARGIN: usize = 4096;

#[repr(C, align(4096))]
struct Memory([u8; CAPACITY]);

static MEMORY: Global<Memory> = Global::new(Memory([0; CAPACITY]));

struct State {
    open: Cell<bool>,
    top: Cell<usize>,
    /// A block freed by another thread stays counted, so the arena is then never reused.
    live: Cell<isize>,
}

thread_local!(static STATE: State = const {
    State { open: Cell::new(false), top: Cell::new(MARGIN), live: Cell::new(0) }
});

pub struct Allocator;

/// Serves this thread's allocations from the arena, or stops doing so. Only one thread may open it.
#[inline]
pub(crate) fn set_open(open: bool) -> bool {
    STATE.with(|state| {
        if state.live.get() == 0 {
            state.top.set(MARGIN);
        }
        state.open.replace(open)
    })
}

/// Runs `action` with the arena closed, for the worker's own long-lived data.
pub(crate) fn outside<R>(action: impl FnOnce() -> R) -> R {
    let was_open = STATE.with(|state| state.open.replace(false));
    let result = action();
    STATE.with(|state| state.open.set(was_open));
    result
}

#[inline(always)]
fn holds(block: *mut u8) -> bool {
    block.addr().wrapping_sub(MEMORY.get().addr()) < CAPACITY
}

// SAFETY: arena blocks are aligned and disjoint, and none is handed out again until all have been freed.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let block = STATE.with(|state| {
            let start = (state.top.get() + layout.align() - 1) & !(layout.align() - 1);
            if !state.open.get() || layout.align() > MARGIN || start + layout.size() > CAPACITY - MARGIN {
                return None;
            }
            state.top.set(start + layout.size());
            state.live.set(state.live.get() + 1);
            Some(MEMORY.get().cast::<u8>().wrapping_add(start))
        });
        // SAFETY: the caller's contract is the same.
        block.unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if holds(block) {
            STATE.with(|state| state.live.set(state.live.get() - 1));
        } else {
            // SAFETY: the block came from the system allocator.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract covers the block and the new size.
        unsafe {
            if !holds(block) {
                return System.realloc(block, layout, size);
            }
            let grown = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !grown.is_null() {
                grown.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            grown
        }
    }
}
