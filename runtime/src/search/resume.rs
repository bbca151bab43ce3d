//! Runs the checker on a stack and a heap of its own, and copies both at each choice. Trying that choice's next
//! alternative then costs one copy back, and not a run from the start.

use super::heap::{self, Usage};
use super::switch;
use crate::allocator::{self, Source};
use crate::global::Global;
use crate::probe::Position;
use crate::{steps, sys, valgrind};
use std::mem::MaybeUninit;

const STACK: usize = 8 << 20;
/// The bytes below the stack pointer that a function may use without moving it.
const RED_ZONE: usize = 128;
/// Past this, copying costs more than most checkers take to run again.
const LARGEST_SNAPSHOT: usize = 256 << 10;

struct Machine {
    /// The top of the checker's stack. Null until it has been mapped.
    top: *mut u8,
    /// The search's stack, while the checker runs.
    home: *mut u8,
    snapshots: Vec<Snapshot>,
    bytes: Vec<MaybeUninit<u8>>,
}

/// The stack's bytes and then the heap's lie at `start`.
#[derive(Clone, Copy)]
struct Snapshot {
    start: usize,
    stack: usize,
    heap: Usage,
    steps: steps::Count,
    trace: Position,
}

static MACHINE: Global<Machine> = Global::new(Machine {
    top: std::ptr::null_mut(),
    home: std::ptr::null_mut(),
    snapshots: Vec::new(),
    bytes: Vec::new(),
});

#[inline(always)]
fn machine() -> &'static mut Machine {
    // SAFETY: only the search's thread comes here, and no caller keeps the result across a change of stacks.
    unsafe { &mut *MACHINE.get() }
}

/// Gets ready for a search. False if this system cannot resume.
pub(super) fn set_up() -> bool {
    if machine().top.is_null() && switch::IS_SUPPORTED && allocator::is_installed() {
        let (Ok(stack), Ok(memory)) = (
            sys::guarded_memory(STACK),
            sys::guarded_memory(heap::CAPACITY),
        ) else {
            return false;
        };
        machine().top = stack.wrapping_add(STACK);
        valgrind::register_stack(stack, machine().top);
        (heap::get().base, heap::get().capacity) = (memory, heap::CAPACITY);
    }
    keep(0);
    heap::get().has_escaped = false;
    !machine().top.is_null()
}

#[inline(always)]
pub(super) fn count() -> usize {
    machine().snapshots.len()
}

/// Drops all but the first `count` snapshots.
#[inline(always)]
pub(super) fn keep(count: usize) {
    let machine = machine();
    if let Some(first) = machine.snapshots.get(count) {
        machine.bytes.truncate(first.start);
        machine.snapshots.truncate(count);
    }
}

/// Calls `entry` on the checker's stack, and returns when that calls [`leave`].
pub(super) fn start(entry: extern "C" fn() -> !) {
    heap::get().usage = Usage::default();
    valgrind::reopen(machine().top.wrapping_sub(2 * RED_ZONE), 2 * RED_ZONE);
    let _source = allocator::draw_from(Source::Checker);
    // SAFETY: the stack is mapped, and nothing runs on it.
    unsafe {
        switch::enter(
            switch::prepare(machine().top, entry),
            &raw mut (*MACHINE.get()).home,
        )
    };
}

/// Adds a snapshot. This returns now, and again whenever that snapshot is resumed.
#[inline(always)]
pub(super) fn checkpoint() {
    // SAFETY: the caller is on the checker's stack. What it owns lies there or on the checker's heap.
    unsafe { switch::fork(save) };
}

extern "C" fn save(stack: *mut u8) {
    let (machine, base, usage) = (machine(), heap::get().base, heap::get().usage);
    let (start, stack_len) = (machine.bytes.len(), machine.top.addr() - stack.addr());
    heap::get().has_escaped |= stack_len + usage.top > LARGEST_SNAPSHOT;
    machine.snapshots.push(Snapshot {
        start,
        stack: stack_len,
        heap: usage,
        steps: steps::count(),
        trace: Position::get(),
    });
    machine.bytes.reserve(stack_len + usage.top);
    // SAFETY: both ranges are mapped, the room for them is reserved, and any byte may be uninitialised.
    unsafe {
        let copy = machine.bytes.as_mut_ptr().add(start).cast::<u8>();
        copy.copy_from_nonoverlapping(stack, stack_len);
        copy.add(stack_len)
            .copy_from_nonoverlapping(base, usage.top);
        machine.bytes.set_len(start + stack_len + usage.top);
    }
}

/// Goes on from the last snapshot, and returns when the checker calls [`leave`].
#[inline(always)]
pub(super) fn resume(budget: u64) {
    let (machine, heap) = (machine(), heap::get());
    let snapshot = *machine.snapshots.last().expect("the choice has a snapshot");
    let stack = machine.top.wrapping_sub(snapshot.stack);
    valgrind::reopen(stack.wrapping_sub(RED_ZONE), snapshot.stack + RED_ZONE);
    heap.usage = snapshot.heap;
    snapshot.trace.set();
    steps::go_on(snapshot.steps, budget);
    // A checkpoint is taken inside a read, which sets the source back to the checker's heap as it returns.
    let _source = allocator::draw_from(Source::System);
    // SAFETY: the bytes go back to where they were copied from, and nothing runs there.
    unsafe {
        let copy = machine.bytes.as_ptr().add(snapshot.start).cast::<u8>();
        stack.copy_from_nonoverlapping(copy, snapshot.stack);
        if snapshot.heap.top > 0 {
            heap.base
                .copy_from_nonoverlapping(copy.add(snapshot.stack), snapshot.heap.top);
        }
        switch::enter(stack, &raw mut (*MACHINE.get()).home);
    }
}

/// Abandons the checker's run where it is. Only call it from the checker's stack.
#[inline(always)]
pub(super) fn leave() -> ! {
    // SAFETY: what the run owns lies on its own stack and heap, so nothing needs to be dropped.
    unsafe { switch::leave(machine().home) }
}
