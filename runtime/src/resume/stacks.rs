//! Moves between the search's stack and the checker's. Only this file knows the processor.
//!
//! A stack that is not running is known by its stack pointer, and has on top the address to go on
//! from. Entering it is therefore `mov rsp, ..; pop rax; jmp rax`. A jump, unlike a `ret`, leaves
//! the processor's prediction of returns alone.
//!
//! No registers are saved by hand but `rbx` and `rbp`, which `asm!` cannot declare as lost. All the
//! others are so declared, and the compiler puts what it still needs on the stack, where a snapshot
//! finds it.

#[cfg(target_arch = "x86_64")]
mod native {
    use std::arch::asm;

    pub(in crate::resume) const IS_SUPPORTED: bool = true;

    /// Runs some lines with the address that follows them on top of the stack.
    macro_rules! suspended {
        ($($line:literal),*; $($operands:tt)*) => {
            asm!(
                "push rbx", "push rbp", "lea rax, [rip + 2f]", "push rax",
                $($line,)*
                "2:", "pop rbp", "pop rbx",
                $($operands)*
                out("rax") _, out("r12") _, out("r13") _, out("r14") _, out("r15") _,
                clobber_abi("C"),
            )
        };
    }

    /// Prepares an empty stack so that entering it calls `entry`.
    ///
    /// # Safety
    ///
    /// `top` must be the top of a stack that nothing runs on, aligned to 16 bytes.
    pub(in crate::resume) unsafe fn prepare(top: *mut u8, entry: extern "C" fn() -> !) -> *mut u8 {
        let stack = top.cast::<[usize; 2]>().wrapping_sub(1);
        // The 0 stands where a call would have left its return address, which keeps the alignment
        // that `entry` expects.
        // SAFETY: the caller passes the aligned top of a stack.
        unsafe { stack.write([entry as usize, 0]) };
        stack.cast()
    }

    /// Goes on from another stack, until that calls [`leave`] with what is stored in `home`.
    ///
    /// # Safety
    ///
    /// `stack` must come from [`prepare`] or [`fork`], and hold the bytes that it held then.
    #[inline(always)]
    pub(in crate::resume) unsafe fn enter(stack: *mut u8, home: *mut *mut u8) {
        // SAFETY: the caller passes a stack that `prepare` or `fork` left.
        unsafe {
            suspended!(
                "mov [rsi], rsp", "mov rsp, rdi", "pop rax", "jmp rax";
                in("rdi") stack, in("rsi") home,
            )
        }
    }

    /// Makes [`enter`] return.
    ///
    /// # Safety
    ///
    /// `home` must be what a call of `enter` stored, and that call must not have returned yet.
    #[inline(always)]
    pub(in crate::resume) unsafe fn leave(home: *mut u8) -> ! {
        // SAFETY: the caller passes what `enter` stored.
        unsafe { asm!("mov rsp, rdi", "pop rax", "jmp rax", in("rdi") home, options(noreturn)) }
    }

    /// Calls `save` with the running stack. Entering a copy of that returns from here again.
    ///
    /// # Safety
    ///
    /// If a copy is entered, the frames on this stack must be fit to go on a second time.
    #[inline(always)]
    pub(in crate::resume) unsafe fn fork(save: extern "C" fn(*mut u8)) {
        // After the call, `add rsp, 16` drops the padding and the address to go on from.
        // SAFETY: `suspended!` pushes three words, and `push rax` pads them to the 16 bytes of
        // alignment that the call needs.
        unsafe {
            suspended!("mov rdi, rsp", "push rax", "call rsi", "add rsp, 16"; in("rsi") save,)
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
mod native {
    pub(in crate::resume) const IS_SUPPORTED: bool = false;

    pub(in crate::resume) unsafe fn prepare(_: *mut u8, _: extern "C" fn() -> !) -> *mut u8 {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn enter(_: *mut u8, _: *mut *mut u8) {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn leave(_: *mut u8) -> ! {
        unreachable!("this processor only reruns")
    }
    pub(in crate::resume) unsafe fn fork(_: extern "C" fn(*mut u8)) {
        unreachable!("this processor only reruns")
    }
}

pub(super) use native::*;
