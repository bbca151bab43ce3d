//! Tells valgrind about the checker's own stack, so that resuming is not reported as a fault.
//!
//! A *client request* is a sequence of instructions that does nothing on a real processor, and that
//! valgrind recognises.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const MAKE_MEM_UNDEFINED: usize = 0x4d43_0001;

static RUNNING: AtomicBool = AtomicBool::new(false);

pub(crate) fn detect() {
    RUNNING.store(request(RUNNING_ON_VALGRIND, 0, 0) != 0, Relaxed);
}

#[inline(always)]
pub(crate) fn is_running() -> bool {
    RUNNING.load(Relaxed)
}

pub(crate) fn register_stack(bottom: *mut u8, top: *mut u8) {
    request(STACK_REGISTER, bottom.addr(), top.addr());
}

/// Allows writing to a part of a stack that has been popped.
#[inline(always)]
pub(crate) fn reopen(start: *mut u8, len: usize) {
    if is_running() {
        request(MAKE_MEM_UNDEFINED, start.addr(), len);
    }
}

#[cfg(target_arch = "x86_64")]
#[cold]
fn request(code: usize, first: usize, second: usize) -> usize {
    let arguments = [code, first, second, 0, 0, 0];
    let mut answer = 0;
    // SAFETY: the rotations add up to two whole turns, so on a real processor this changes only the
    // flags. Valgrind only reads the arguments, and writes the answer.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") arguments.as_ptr(),
            inout("rdx") answer,
            options(nostack),
        );
    }
    answer
}

#[cfg(not(target_arch = "x86_64"))]
fn request(_: usize, _: usize, _: usize) -> usize {
    0
}
