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

mod stacks;

use crate::allocator::{self, MemorySource};
use crate::global::Global;
use crate::memory::heap::{self, Usage};
use crate::probe::Position;
use crate::{statics, steps, sys, valgrind};
use std::mem::MaybeUninit;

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
    snapshots: Vec<StackSnapshot>,
    /// The bytes of all the snapshots, end to end.
    bytes: Vec<MaybeUninit<u8>>,
}

#[derive(Clone, Copy)]
struct StackSnapshot {
    /// Where in [`Machine::bytes`] the stack's bytes lie. The heap's follow them.
    start: usize,
    stack_len: usize,
    heap: Usage,
    steps: steps::Count,
    trace: Position,
}

/// Only the search's thread uses it. Each function below ends its borrow before it returns or
/// changes stacks, and calls none of the others while it has one.
static MACHINE: Global<Machine> = Global::new(Machine {
    top: std::ptr::null_mut(),
    home: std::ptr::null_mut(),
    snapshots: Vec::new(),
    bytes: Vec::new(),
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

    keep(0);
    heap::forget_escape();
    !stack_top().is_null()
}

/// The number of snapshots.
#[inline(always)]
pub(crate) fn count() -> usize {
    // SAFETY: see `MACHINE`.
    unsafe { (*MACHINE.get()).snapshots.len() }
}

/// Drops all but the first `count` snapshots.
#[inline(always)]
pub(crate) fn keep(count: usize) {
    // SAFETY: see `MACHINE`.
    let machine = unsafe { &mut *MACHINE.get() };
    if let Some(first_dropped) = machine.snapshots.get(count) {
        machine.bytes.truncate(first_dropped.start);
        machine.snapshots.truncate(count);
    }
}

/// Calls `entry` on the checker's stack, and returns when that calls [`leave`].
///
/// # Safety
///
/// [`set_up`] must have succeeded, and the caller must be on the search's stack.
pub(crate) unsafe fn start(entry: extern "C" fn() -> !) {
    // SAFETY: the heap's blocks belong to a run that has been abandoned.
    unsafe { heap::set_usage(Usage::default()) };
    valgrind::reopen(stack_top().wrapping_sub(2 * RED_ZONE), 2 * RED_ZONE);

    let _source = allocator::draw_from(MemorySource::Checker);
    // SAFETY: the checker's stack is mapped, and nothing runs on it.
    unsafe {
        let stack = stacks::prepare(stack_top(), entry);
        stacks::enter(stack, &raw mut (*MACHINE.get()).home);
    }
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
    // SAFETY: see `MACHINE`.
    let machine = unsafe { &*MACHINE.get() };
    let snapshot = *machine.snapshots.last().expect("the choice has a snapshot");
    let stack = machine.top.wrapping_sub(snapshot.stack_len);
    valgrind::reopen(stack.wrapping_sub(RED_ZONE), snapshot.stack_len + RED_ZONE);

    // SAFETY: the later blocks belong to a run that has been abandoned.
    unsafe { heap::set_usage(snapshot.heap) };
    snapshot.trace.set();
    steps::go_on(snapshot.steps, budget);

    // A checkpoint is taken inside a read, which draws on the system's memory. The read sets the
    // source back to the checker's heap as it returns.
    let _source = allocator::draw_from(MemorySource::System);
    // SAFETY: the bytes go back to where they were copied from, and nothing runs there.
    unsafe {
        let copy = machine.bytes.as_ptr().add(snapshot.start).cast::<u8>();
        stack.copy_from_nonoverlapping(copy, snapshot.stack_len);
        if snapshot.heap.top > 0 {
            heap::base().copy_from_nonoverlapping(copy.add(snapshot.stack_len), snapshot.heap.top);
        }
        stacks::enter(stack, &raw mut (*MACHINE.get()).home);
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
    // SAFETY: see `MACHINE`.
    let machine = unsafe { &mut *MACHINE.get() };
    let usage = heap::usage();
    let start = machine.bytes.len();
    let stack_len = machine.top.addr() - stack.addr();
    if stack_len + usage.top > LARGEST_SNAPSHOT || statics::have_changed() {
        heap::note_escape();
    }

    machine.snapshots.push(StackSnapshot {
        start,
        stack_len,
        heap: usage,
        steps: steps::count(),
        trace: Position::get(),
    });

    machine.bytes.reserve(stack_len + usage.top);
    // SAFETY: both ranges are mapped, the room for them is reserved, and any byte of the copy may
    // be uninitialised.
    unsafe {
        let copy = machine.bytes.as_mut_ptr().add(start).cast::<u8>();
        copy.copy_from_nonoverlapping(stack, stack_len);
        copy.add(stack_len)
            .copy_from_nonoverlapping(heap::base(), usage.top);
        machine.bytes.set_len(start + stack_len + usage.top);
    }
}

#[inline(always)]
fn stack_top() -> *mut u8 {
    // SAFETY: see `MACHINE`.
    unsafe { (*MACHINE.get()).top }
}
