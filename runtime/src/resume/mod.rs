//! Lets a checker go on from the moment at which it read a choice, with another alternative there.
//!
//! Neighbouring candidates differ only in the last choice that was read, so a checker that runs
//! from its start repeats nearly all of its last run. To save that work, the checker gets a stack
//! and a heap of its own, and both are copied whenever it reads a new choice:
//!
//! ```text
//! the search's stack              the checker's stack
//!
//! start ------------------------> reads `root`          checkpoint: snapshot 0
//!                                 reads `root.left`     checkpoint: snapshot 1
//!       <------------------------ rejects; leave
//! writes the next `root.left`
//! resume: copies snapshot 1 back
//!       ------------------------> the read of `root.left` returns a second time
//!                                 reads `root.right`    checkpoint: snapshot 2
//!       <------------------------ accepts; leave
//! ```
//!
//! A copy goes back to the addresses that it came from, so every pointer in it stays valid. The
//! candidate is no part of it: that is how the checker comes to see another value. Snapshots form a
//! stack, in step with the search's choices.
//!
//! This is right only if all of the checker's state lies on that stack and that heap. A checker
//! that changes a static, or keeps or frees other memory, has *escaped*, and repok then repeats the
//! search by rerunning. Rerunning is also the portable way, and the reference that resuming is
//! tested against.

mod returns;
mod stacks;

use crate::allocator::{self, MemorySource};
use crate::global::Global;
use crate::memory::heap::{self, Usage};
use crate::probe::Position;
use crate::{statics, steps, sys, valgrind};
use std::mem::MaybeUninit;

/// The bytes in a line of the processor's cache.
const LINE: usize = 64;
const STACK_SIZE: usize = 8 << 20;
/// The bytes below the stack pointer that a function may use without moving it.
const RED_ZONE: usize = 128;
/// Past this, copying costs more than most checkers take to run again.
const LARGEST_SNAPSHOT: usize = 256 << 10;

struct Machine {
    /// The top of the checker's stack, which grows downwards. Null until it has been mapped.
    top: *mut u8,
    /// Where the search's stack stands while the checker runs.
    home: *mut u8,
    /// The snapshot that runs go on from, which is kept apart so that it is quick to find.
    last: Snapshot,
    earlier: Vec<Snapshot>,
    /// The bytes of all the snapshots, end to end.
    lines: Vec<Line>,
}

/// Memory is copied in whole lines, since a store across two is slow.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([MaybeUninit<u8>; LINE]);

#[derive(Clone, Copy)]
struct Snapshot {
    /// Where in [`Machine::lines`] the stack's bytes lie. The heap's follow them.
    start: usize,
    /// The stack pointer.
    stack: *mut u8,
    /// The lines of the checker's stack from there up.
    stack_lines: *mut [Line],
    heap: Usage,
    source: MemorySource,
    steps: steps::Count,
    trace: Position,
}

/// Stands below the first snapshot, and is never gone back to.
const NO_SNAPSHOT: Snapshot = Snapshot {
    start: 0,
    stack: std::ptr::null_mut(),
    stack_lines: std::ptr::slice_from_raw_parts_mut(std::ptr::null_mut(), 0),
    heap: Usage { top: 0, live: 0 },
    source: MemorySource::System,
    steps: steps::Count::FIRST_SLICE,
    trace: Position::OFF,
};

/// Only the search's thread uses it. Each function below ends its borrow before it returns or
/// changes stacks, and calls none of the others while it has one.
static MACHINE: Global<Machine> = Global::new(Machine {
    top: std::ptr::null_mut(),
    home: std::ptr::null_mut(),
    last: NO_SNAPSHOT,
    earlier: Vec::new(),
    lines: Vec::new(),
});

/// Gets ready for a search. False if this system cannot resume.
pub(crate) fn set_up() -> bool {
    if stack_top().is_null() && stacks::IS_SUPPORTED && allocator::is_installed() {
        let Ok(stack) = sys::guarded_memory(STACK_SIZE) else {
            return false;
        };
        let Ok(heap_memory) = sys::guarded_memory(heap::CAPACITY) else {
            return false;
        };

        let top = stack.wrapping_add(STACK_SIZE);
        valgrind::register_stack(stack, top);
        // SAFETY: see `MACHINE`. The heap's mapping is new, is that large, and is never unmapped.
        unsafe {
            (*MACHINE.get()).top = top;
            heap::set_memory(heap_memory);
        }
    }

    // SAFETY: see `MACHINE`.
    let machine = unsafe { &mut *MACHINE.get() };
    machine.last = NO_SNAPSHOT;
    machine.earlier.clear();
    machine.lines.clear();

    heap::forget_escape();
    !stack_top().is_null()
}

/// Drops the last snapshot.
#[inline(always)]
pub(crate) fn drop_last() {
    // SAFETY: see `MACHINE`.
    let machine = unsafe { &mut *MACHINE.get() };
    machine.lines.truncate(machine.last.start);
    machine.last = machine.earlier.pop().expect("there is a snapshot");
}

/// Calls `entry` on the checker's stack, and returns when that calls [`leave`].
///
/// # Safety
///
/// [`set_up`] must have succeeded, and the caller must be on the search's stack.
pub(crate) unsafe fn start(entry: stacks::Entry) {
    // SAFETY: the heap's blocks belong to a run that has been abandoned.
    unsafe { heap::set_usage(Usage::default()) };
    valgrind::reopen(stack_top().wrapping_sub(2 * RED_ZONE), 2 * RED_ZONE);

    let _source = allocator::draw_from(MemorySource::Checker);
    // SAFETY: the checker's stack is mapped, and nothing runs on it.
    unsafe { stacks::enter(&raw mut (*MACHINE.get()).home, stack_top(), entry) };
    returns::clear_mark();
}

/// Adds a snapshot. This returns at once, and again each time that the snapshot is resumed.
///
/// # Safety
///
/// The caller must be on the checker's stack, and all that the frames there own must lie on that
/// stack or on the checker's heap. Anything else would be freed once for each return.
#[inline(always)]
pub(crate) unsafe fn checkpoint() {
    // SAFETY: the caller's contract is the same.
    unsafe { stacks::fork(save) };
}

/// Goes on from the last snapshot, and returns when the checker calls [`leave`].
///
/// # Safety
///
/// The caller must be on the search's stack, and all that the checker had borrowed when the
/// snapshot was taken must still be where it was.
#[inline(always)]
pub(crate) unsafe fn resume(budget: u64) {
    extern "C" fn last_snapshot() -> ! {
        // SAFETY: only `resume` comes here, with all else in place.
        unsafe { repeat() }
    }

    // SAFETY: see `MACHINE`.
    let snapshot = unsafe { (*MACHINE.get()).last };
    let stack = bytes_of(snapshot.stack_lines);
    let bottom = stack.cast::<u8>();
    valgrind::reopen(bottom.wrapping_sub(RED_ZONE), stack.len() + RED_ZONE);
    steps::allow(budget);
    let _source = allocator::draw_from(snapshot.source);

    // SAFETY: the heap's blocks, and all on the stack, belong to a run that has been abandoned.
    unsafe {
        heap::set_usage(Usage::default());
        stacks::enter(&raw mut (*MACHINE.get()).home, bottom, last_snapshot);
    }
    returns::clear_mark();
}

/// Abandons the checker's run, and goes on from the last snapshot without a return to the search.
///
/// # Safety
///
/// [`start`] or [`resume`] must be under way, and the latter's contract must hold. The heap must be
/// empty, and the allocator's source the snapshot's. Only `resume` tells valgrind of the copy.
#[inline(always)]
pub(crate) unsafe fn repeat() -> ! {
    // SAFETY: see `MACHINE`.
    let machine = unsafe { &*MACHINE.get() };
    let snapshot = &machine.last;
    let stack_lines = snapshot.stack_lines;
    let copy = machine.lines.as_ptr().wrapping_add(snapshot.start);

    snapshot.trace.set();
    steps::go_on(snapshot.steps);
    returns::mark(snapshot.stack);

    // SAFETY: the bytes go back to where they were copied from.
    unsafe {
        if snapshot.heap.live > 0 {
            std::hint::cold_path();
            heap::set_usage(snapshot.heap);
            let heap_lines = heap_lines(snapshot.heap);
            let heap_copy = copy.add(stack_lines.len());
            heap_copy.copy_to_nonoverlapping(heap_lines.cast(), heap_lines.len());
        }
        stacks::restore(copy.cast(), bytes_of(stack_lines), snapshot.stack)
    }
}

/// Abandons the checker's run where it is. What the run owns lies on its own stack and heap, so
/// nothing needs to be dropped.
///
/// # Safety
///
/// The caller must be on the checker's stack.
#[inline(always)]
pub(crate) unsafe fn leave() -> ! {
    // SAFETY: `start` or `resume` stored `home` on the way to this stack.
    unsafe { stacks::leave((*MACHINE.get()).home) }
}

/// Copies the checker's stack from `stack` up, and its heap.
extern "C" fn save(stack: *mut u8) {
    let usage = heap::usage();
    let stack_lines = lines_from(stack);
    let heap_lines = heap_lines(usage);
    let count = stack_lines.len() + heap_lines.len();
    if count * LINE > LARGEST_SNAPSHOT || statics::have_changed() {
        heap::note_escape();
    }

    // SAFETY: see `MACHINE`.
    let machine = unsafe { &mut *MACHINE.get() };
    allocator::outside(|| {
        machine.earlier.push(machine.last);
        machine.lines.reserve(count);
    });
    let start = machine.lines.len();
    machine.last = Snapshot {
        start,
        stack,
        stack_lines,
        source: allocator::source(),
        heap: usage,
        steps: steps::count(),
        trace: Position::get(),
    };

    // SAFETY: both ranges are mapped, and the room for them is reserved.
    unsafe {
        let copy = machine.lines.as_mut_ptr().add(start);
        copy.copy_from_nonoverlapping(stack_lines.cast(), stack_lines.len());
        if usage.live > 0 {
            let heap_copy = copy.add(stack_lines.len());
            heap_copy.copy_from_nonoverlapping(heap_lines.cast(), heap_lines.len());
        }
        machine.lines.set_len(start + count);
    }
}

/// The lines of the checker's stack from an address up.
#[inline(always)]
fn lines_from(stack: *mut u8) -> *mut [Line] {
    let count = (stack_top().addr() - stack.addr()).div_ceil(LINE);
    std::ptr::slice_from_raw_parts_mut(stack_top().cast::<Line>().wrapping_sub(count), count)
}

#[inline(always)]
fn heap_lines(usage: Usage) -> *mut [Line] {
    std::ptr::slice_from_raw_parts_mut(heap::base().cast(), usage.top.div_ceil(LINE))
}

#[inline(always)]
fn bytes_of(lines: *mut [Line]) -> *mut [u8] {
    std::ptr::slice_from_raw_parts_mut(lines.cast(), lines.len() * LINE)
}

#[inline(always)]
fn stack_top() -> *mut u8 {
    // SAFETY: see `MACHINE`.
    unsafe { (*MACHINE.get()).top }
}
