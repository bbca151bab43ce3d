//! The worker's global allocator.
//!
//! The user's code allocates as it always does, but where a block should lie depends on what the
//! code is being run for. So each thread draws from one `MemorySource` at a time, which the runtime
//! sets around its calls. A source that is full falls back on the system. A block that is freed is
//! told by its address, so it may outlive the choice of its source.

use crate::global::Global;
use crate::memory::{heap, shadow};
use crate::valgrind;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

const ARENA_SIZE: usize = 1 << 20;
/// Unused bytes at both ends of the arena, for writes that miss their block.
const MARGIN: usize = 4096;
/// The system's allocator aligns every block to this. A mutant that asks for less must not notice a
/// difference, since it would not under `cargo test`.
const SYSTEM_ALIGN: usize = 2 * size_of::<usize>();
/// The byte before a block of the arena has this value once the block has been freed.
const FREED: u8 = 0xDD;

#[repr(C, align(4096))]
struct Arena([u8; ARENA_SIZE]);

static ARENA: Global<Arena> = Global::new(Arena([0; ARENA_SIZE]));

/// Only the worker's main thread may draw from any but the first.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MemorySource {
    System,
    /// A bump arena that starts afresh whenever nothing in it is live. Tests allocate a little and
    /// free it all, millions of times over. The arena makes that cheap, and keeps what a faulty
    /// mutant writes out of bounds away from the worker's own data.
    Arena,
    /// The search's memory, which is freed all at once.
    Candidate,
    /// The heap that is saved and restored with a checker's stack.
    Checker,
}

struct State {
    source: Cell<MemorySource>,
    /// The offset of the arena's first free byte.
    top: Cell<usize>,
    /// The arena's blocks that have not been freed. One that another thread frees stays counted, so
    /// the arena is then never reused.
    live: Cell<isize>,
    /// The bytes held from the system.
    held: Cell<isize>,
}

thread_local! {
    static STATE: State = const {
        State {
            source: Cell::new(MemorySource::System),
            top: Cell::new(MARGIN),
            live: Cell::new(0),
            held: Cell::new(0),
        }
    };
}

/// What the working copy declares as its `#[global_allocator]`.
pub struct Allocator;

/// Goes back to the earlier source when it is dropped.
pub(crate) struct Drawing {
    earlier: MemorySource,
}

/// Makes this thread draw from a source for as long as the result lives.
#[inline(always)]
pub(crate) fn draw_from(source: MemorySource) -> Drawing {
    // Valgrind can check only the blocks that the system hands out.
    let source = if source == MemorySource::Arena && valgrind::is_running() {
        MemorySource::System
    } else {
        source
    };

    STATE.with(|state| {
        if source == MemorySource::Arena && state.live.get() == 0 {
            state.top.set(MARGIN);
        }
        Drawing {
            earlier: state.source.replace(source),
        }
    })
}

#[inline(always)]
pub(crate) fn source() -> MemorySource {
    STATE.with(|state| state.source.get())
}

impl Drop for Drawing {
    #[inline(always)]
    fn drop(&mut self) {
        STATE.with(|state| state.source.set(self.earlier));
    }
}

/// Runs `action` on the system's memory, for long-lived data.
#[inline(always)]
pub(crate) fn outside<R>(action: impl FnOnce() -> R) -> R {
    let _source = draw_from(MemorySource::System);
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
    block.addr().wrapping_sub(ARENA.get().addr()) < ARENA_SIZE
}

impl State {
    #[inline]
    fn bump(&self, layout: Layout) -> Option<*mut u8> {
        // This leaves at least one byte before the block, to say whether it has been freed.
        let align = layout.align().max(SYSTEM_ALIGN);
        let start = (self.top.get() + align) & !(align - 1);
        if layout.align() > MARGIN || start + layout.size() > ARENA_SIZE - MARGIN {
            return None;
        }

        self.top.set(start + layout.size());
        self.live.set(self.live.get() + 1);
        let block = ARENA.get().cast::<u8>().wrapping_add(start);
        // SAFETY: the byte is inside the arena, and belongs to no block.
        unsafe { block.sub(1).write(!FREED) };
        Some(block)
    }

    /// A block that is freed twice ends the process, as it mostly does with the system's allocator.
    /// Otherwise the count would be wrong, and a later run would suffer for it.
    ///
    /// # Safety
    ///
    /// The block must have come from [`State::bump`].
    #[inline]
    unsafe fn release(&self, block: *mut u8) {
        // SAFETY: the byte before such a block is inside the arena, and belongs to no block.
        if unsafe { block.sub(1).replace(FREED) } == FREED {
            std::process::abort();
        }
        self.live.set(self.live.get() - 1);
    }

    /// Notes a change to the system's blocks, which no snapshot can undo.
    #[inline]
    fn hold(&self, bytes: isize) {
        self.held.set(self.held.get().wrapping_add(bytes));
        if self.source.get() == MemorySource::Checker {
            heap::note_escape();
        }
    }
}

// SAFETY: each source hands out aligned, disjoint blocks. It reuses memory only when that has been
// freed, or belongs to a candidate or a run that the search has abandoned.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if crate::symbolic::IS_ON {
            // SAFETY: the caller's contract is the same.
            return unsafe { System.alloc(layout) };
        }

        STATE.with(|state| {
            let block = match state.source.get() {
                MemorySource::Checker => heap::allocate(layout),
                MemorySource::Arena => state.bump(layout),
                MemorySource::Candidate => shadow::try_allocate(layout),
                MemorySource::System => None,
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
            // SAFETY: the block is the heap's, and the caller gives it up.
            unsafe { heap::free(block, layout.size()) };
        } else if in_arena(block) {
            // SAFETY: the block is the arena's.
            STATE.with(|state| unsafe { state.release(block) });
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

            // The block cannot grow where it lies.
            let grown = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !grown.is_null() {
                grown.copy_from_nonoverlapping(block, layout.size().min(size));
                self.dealloc(block, layout);
            }
            grown
        }
    }
}

#[test]
fn the_arena_aligns_even_bytes_as_the_system_does() {
    STATE.with(|state| {
        for size in 1..4 {
            let block = state.bump(Layout::from_size_align(size, 1).unwrap());
            assert_eq!(block.unwrap().addr() % SYSTEM_ALIGN, 0);
        }
    });
}
