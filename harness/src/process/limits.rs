//! The two system calls behind the limits on a process, which are the harness's only `unsafe`.
//!
//! The limit on memory is set in the child before its program starts. The limit on time needs a
//! wait that leaves the child's id taken, so that its group can still be ended safely.

#![allow(unsafe_code)]

use nix::errno::Errno;
use nix::libc;
use nix::sys::resource::{Resource, setrlimit};
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

/// Caps the memory of each process that a command starts. None of them leaves a core file.
pub(crate) fn cap_memory(command: &mut Command, bytes: u64) {
    let set_limits = move || {
        // Either call fails only where a lower limit is in force already.
        let _ = setrlimit(Resource::RLIMIT_DATA, bytes, bytes);
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
        Ok(())
    };
    // SAFETY: `setrlimit` is one system call, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(set_limits) };
}

/// Waits until a child has ended, and leaves its status to be collected.
pub(crate) fn wait_for_end(child: &Child) {
    peek_at_end(child, 0);
}

/// Whether a child has ended. Its status is left to be collected.
pub(crate) fn has_ended(child: &Child) -> bool {
    peek_at_end(child, libc::WNOHANG)
}

/// `nix` wraps `waitid` only for some systems, and macOS is not one of them.
fn peek_at_end(child: &Child, more_options: libc::c_int) -> bool {
    let options = libc::WEXITED | libc::WNOWAIT | more_options;
    let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
    loop {
        // SAFETY: `info` has room for all that the call writes.
        let result = unsafe { libc::waitid(libc::P_PID, child.id(), info.as_mut_ptr(), options) };
        if result == 0 || Errno::last() != Errno::EINTR {
            break;
        }
    }

    // SAFETY: `info` was zeroed, and the call writes a whole one or nothing.
    unsafe { info.assume_init().si_pid() != 0 }
}
