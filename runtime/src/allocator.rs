//! The worker's allocator. Each thread draws from one [`Source`] at a time.

use crate::global::Global;
use crate::search::{heap, shadow};
use crate::valgrind;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const CAPACITY: usize = 1 << 20;
/// Unused bytes at both ends of the arena, for writes that miss their block.
const MARGIN: usize = 4096;

#[repr(C, align(4096))]
struct Memory([u8; CAPACITY]);

static MEMORY: Global<Memory> = Global::new(Memory([0; CAPACITY]));

/// Only one thread may draw from any but the first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    System,
    /// A bump arena that starts afresh whenever nothing in it is live. Tests allocate a little and free it all,
    /// millions of times over. The arena makes that cheap, and keeps what a faulty mutant writes out of bounds
    /// away from the worker's own data.
    Arena,
    /// The search's memory, which is freed all at once.
    Candidate,
    /// The heap that is saved and restored with a checker's stack.
    Checker,
}

struct State {
    source: Cell<Source>,
    top: Cell<usize>,
    /// A block freed by another thread stays counted, so the arena is then never reused.
    live: Cell<isize>,
    /// The bytes held from the system.
    held: Cell<isize>,
}

thread_local!(static STATE: State = const {
    State { source: Cell::new(Source::System), top: Cell::new(MARGIN), live: Cell::new(0), held: Cell::new(0) }
});

pub struct Allocator;

/// Goes back to the earlier source when it is dropped.
pub(crate) struct Drawing(Source);

#[inline(always)]
pub(crate) fn draw_from(source: Source) -> Drawing {
    // Valgrind can check only the blocks that the system hands out.
    let source = if source == Source::Arena && valgrind::is_running() {
        Source::System
    } else {
        source
    };
    STATE.with(|state| {
        if source == Source::Arena && state.live.get() == 0 {
            state.top.set(MARGIN);
        }
        Drawing(state.source.replace(source))
    })
}

impl Drop for Drawing {
    #[inline(always)]
    fn drop(&mut self) {
        STATE.with(|state| state.source.set(self.0));
    }
}

/// Runs `action` on the system's memory, for long-lived data.
#[inline(always)]
pub(crate) fn outside<R>(action: impl FnOnce() -> R) -> R {
    let _source = draw_from(Source::System);
    action()
}

/// The bytes that this thread holds from the system.
#[inline]
pub(crate) fn held() -> isize {
    STATE.with(|state| state.held.get())
}

/// Whether this is the program's allocator. A crate may bring its own.
pub(crate) fn is_installed() -> bool {
    let before = held();
    let _block = outside(|| std::hint::black_box(Box::new(0u8)));
    held() != before
}

#[inline(always)]
fn in_arena(block: *mut u8) -> bool {
    block.addr().wrapping_sub(MEMORY.get().addr()) < CAPACITY
}

impl State {
    #[inline]
    fn bump(&self, layout: Layout) -> Option<*mut u8> {
        let start = (self.top.get() + layout.align() - 1) & !(layout.align() - 1);
        if layout.align() > MARGIN || start + layout.size() > CAPACITY - MARGIN {
            return None;
        }
        self.top.set(start + layout.size());
        self.live.set(self.live.get() + 1);
        Some(MEMORY.get().cast::<u8>().wrapping_add(start))
    }

    /// Notes a change to the system's blocks, which no snapshot can undo.
    #[inline]
    fn hold(&self, bytes: isize) {
        self.held.set(self.held.get().wrapping_add(bytes));
        if self.source.get() == Source::Checker {
            heap::escape();
        }
    }
}

// SAFETY: each source hands out aligned, disjoint blocks, and reuses memory only when its owner is done with it.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if crate::symbolic::IS_ON {
            // SAFETY: the caller's contract is the same.
            return unsafe { System.alloc(layout) };
        }
        STATE.with(|state| {
            let block = match state.source.get() {
                Source::Checker => heap::allocate(layout),
                Source::Arena => state.bump(layout),
                Source::Candidate => shadow::try_allocate(layout),
                Source::System => None,
            };
            block.unwrap_or_else(|| {
                state.hold(layout.size() as isize);
                // SAFETY: the caller's contract is the same.
                unsafe { System.alloc(layout) }
            })
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if crate::symbolic::IS_ON {
            // The interpreter never uses a block twice.
        } else if heap::holds(block) {
            heap::free(block, layout.size());
        } else if in_arena(block) {
            STATE.with(|state| state.live.set(state.live.get() - 1));
        } else if shadow::offset(block).is_none() {
            STATE.with(|state| state.hold(-(layout.size() as isize)));
            // SAFETY: the block came from the system allocator.
            unsafe { System.dealloc(block, layout) }
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's contract covers the block and the new size.
        unsafe {
            if crate::symbolic::IS_ON {
                return System.realloc(block, layout, size);
            } else if heap::holds(block) {
                if heap::resize(block, layout.size(), size) {
                    return block;
                }
            } else if !in_arena(block) && shadow::offset(block).is_none() {
                STATE.with(|state| state.hold(size as isize - layout.size() as isize));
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
