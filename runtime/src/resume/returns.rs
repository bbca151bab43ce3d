//! Makes it cheap to return through the frames that a snapshot has brought back.
//!
//! A processor predicts each `ret` from the calls that it has seen. It has not seen those of a
//! restored stack, so it guesses every one of their returns wrong, and that would be most of a
//! search's time. A jump is predicted from where it went before, which is nearly always right.
//!
//! So the harness compiles a worker with a flag that turns each `ret` into a jump to the few
//! instructions below. They leave a restored frame by a jump, and any other frame by `ret`:
//!
//! ```text
//! entry          restored: jumps back
//! rep_ok         restored: jumps back
//! is_sorted      restored: jumps back, and moves the mark up      <- the mark
//! compare        called since: `ret`
//! ```
//!
//! Both ways lead to the same place. So only speed depends on the mark, or on what has the flag.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A return address that lies here or above has been restored.
static MARK: AtomicUsize = AtomicUsize::new(usize::MAX);

// LLVM knows the routine by this name. No calling convention returns a value in `r11`.
#[cfg(all(
    target_arch = "x86_64",
    target_os = "linux",
    repok_working_copy,
    not(repok_symbolic)
))]
std::arch::global_asm!(
    ".globl __x86_return_thunk",
    ".p2align 5",
    "__x86_return_thunk:",
    "cmp rsp, [rip + {mark}]",
    "jb 2f",
    "pop r11",
    "mov [rip + {mark}], rsp",
    "jmp r11",
    "2:",
    "ret",
    mark = sym MARK,
);

/// Says that the stack from this address up has been restored.
#[inline(always)]
pub(super) fn mark(stack: *mut u8) {
    MARK.store(stack.addr(), Relaxed);
}

/// Says that the checker's stack has been left.
#[inline(always)]
pub(super) fn clear_mark() {
    MARK.store(usize::MAX, Relaxed);
}
