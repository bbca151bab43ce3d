//! Moves between the search's stack and the checker's. Only this file and [`super::returns`] know
//! the processor.
//!
//! A stack that is not running is known by its stack pointer. It was left by a call of one of the
//! functions here, and so has on top the registers that a call must keep, and then the address to
//! return to. To the compiler these are ordinary calls, which may change any memory. From another stack,
//! or for a second time, they come back by a jump, for the reason that [`super::returns`] gives.

/// Where a stack starts to run. It is never returned from.
pub(crate) type Entry = extern "C" fn() -> !;

#[cfg(all(target_arch = "x86_64", not(repok_symbolic)))]
mod native {
    use super::Entry;
    use std::arch::{asm, naked_asm};

    pub(in crate::resume) const IS_SUPPORTED: bool = true;

    macro_rules! push_registers {
        () => {
            "push rbp; push rbx; push r12; push r13; push r14; push r15"
        };
    }

    macro_rules! pop_registers {
        () => {
            "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp"
        };
    }

    /// Calls `entry` on an empty stack. This returns when that calls [`leave`] with what is stored
    /// in `home`.
    ///
    /// # Safety
    ///
    /// `top` must be the top of a stack that nothing runs on, aligned to 16 bytes.
    #[unsafe(naked)]
    pub(in crate::resume) unsafe extern "C" fn enter(
        home: *mut *mut u8,
        top: *mut u8,
        entry: Entry,
    ) {
        // The 0 stands where a call would have left its return address, and ends a backtrace.
        naked_asm!(
            push_registers!(),
            "mov [rdi], rsp",
            "mov rsp, rsi",
            "push 0",
            "jmp rdx"
        )
    }

    /// Makes [`enter`] return.
    ///
    /// # Safety
    ///
    /// `home` must be what a call of `enter` stored, and that call must not have returned yet.
    #[inline(always)]
    pub(in crate::resume) unsafe fn leave(home: *mut u8) -> ! {
        // SAFETY: the caller passes what `enter` stored.
        unsafe {
            asm!("mov rsp, rdi", pop_registers!(), "pop rax", "jmp rax", in("rdi") home, options(noreturn))
        }
    }

    /// Calls `save` with the running stack. Restoring a copy of that returns from here again.
    ///
    /// # Safety
    ///
    /// If a copy is restored, the frames on this stack must be fit to go on a second time.
    #[unsafe(naked)]
    pub(in crate::resume) unsafe extern "C" fn fork(save: extern "C" fn(*mut u8)) {
        // One more word gives the 16 bytes of alignment that a call needs. `save` keeps the six
        // registers, so they need not be loaded again.
        naked_asm!(
            push_registers!(),
            "mov rax, rdi",
            "mov rdi, rsp",
            "push rax",
            "call rax",
            "add rsp, 56",
            "ret"
        )
    }

    /// Copies bytes back to a stack, which may be the running one, and returns from the [`fork`]
    /// that left it at `stack`.
    ///
    /// # Safety
    ///
    /// `to` must be the stack's bytes from `stack` or below up to its top, aligned to 16 bytes, and
    /// `from` a copy of them that `fork`'s `save` made.
    #[inline(always)]
    pub(in crate::resume) unsafe fn restore(from: *const u8, to: *mut [u8], stack: *mut u8) -> ! {
        extern "C" {
            fn memcpy(to: *mut u8, from: *const u8, len: usize) -> *mut u8;
        }

        // SAFETY: `memcpy` runs below the bytes that it writes, and keeps `r12`.
        unsafe {
            asm!(
                "mov rsp, rdi", "call rax", "mov rsp, r12", pop_registers!(), "pop rax", "jmp rax",
                in("rax") memcpy, in("rdi") to.cast::<u8>(), in("rsi") from, in("rdx") to.len(), in("r12") stack,
                options(noreturn),
            )
        }
    }
}

#[cfg(any(not(target_arch = "x86_64"), repok_symbolic))]
mod native {
    use super::Entry;

    pub(in crate::resume) const IS_SUPPORTED: bool = false;

    pub(in crate::resume) unsafe fn enter(_: *mut *mut u8, _: *mut u8, _: Entry) {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn leave(_: *mut u8) -> ! {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn fork(_: extern "C" fn(*mut u8)) {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn restore(_: *const u8, _: *mut [u8], _: *mut u8) -> ! {
        unreachable!("this processor only reruns")
    }
}

pub(super) use native::*;
