//! Puts the worker under the harness's filters on system calls, and makes the few calls that those
//! allow to the worker but not to the user's code.
//!
//! A filter sees only the numbers that a call is given. So the worker marks its own `kill` and
//! `openat` with [`OWN_CALL`], in the upper half of an argument of which the kernel uses the lower.
//! Code could copy the mark, but none makes it by accident, and accidents are what this is for.

use crate::protocol::{Filter, OWN_CALL};
use std::ffi::{CStr, CString, c_char, c_int, c_long, c_ulong, c_void};
use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The kernel's `sock_fprog`.
#[repr(C)]
struct Program {
    len: u16,
    instructions: *const u64,
}

unsafe extern "C" {
    fn syscall(number: c_long, ...) -> c_long;
    fn pthread_atfork(before: extern "C" fn(), in_parent: usize, in_child: usize) -> c_int;
    fn fdopendir(fd: c_int) -> *mut c_void;
    fn readdir(folder: *mut c_void) -> *const c_char;
    fn closedir(folder: *mut c_void) -> c_int;
}

// The harness has filters only for Linux on x86-64 and on 64-bit ARM.
const IS_X86: bool = cfg!(target_arch = "x86_64");
const KILL: c_long = if IS_X86 { 62 } else { 129 };
const OPENAT: c_long = if IS_X86 { 257 } else { 56 };
const PRCTL: c_long = if IS_X86 { 157 } else { 167 };

const PR_SET_SECCOMP: c_ulong = 22;
const PR_SET_NO_NEW_PRIVS: c_ulong = 38;
const SECCOMP_MODE_FILTER: c_ulong = 2;
const CURRENT_FOLDER: c_int = -100;
const READ_ONLY: c_long = 0;
/// Where the name begins in the C library's `dirent`, on Linux with 64 bits.
const NAME_OFFSET: usize = 19;
/// The signal by which the kernel ends a process that makes a forbidden call.
const SIGSYS: c_int = 31;

static IS_CONFINED: AtomicBool = AtomicBool::new(false);
static IS_OWN_FORK: AtomicBool = AtomicBool::new(false);

/// Confines this process, which has one thread, and all that it starts. No filters confine nothing.
pub(crate) fn enter(filters: &[Filter]) -> io::Result<()> {
    if filters.is_empty() {
        return Ok(());
    }

    // Only a process that has given up gaining privileges may have a filter.
    set_option(PR_SET_NO_NEW_PRIVS, 1, None)?;
    for Filter { instructions } in filters {
        let program = Program {
            len: instructions.len() as u16,
            instructions: instructions.as_ptr(),
        };
        set_option(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, Some(&program))?;
    }
    IS_CONFINED.store(true, Relaxed);

    // SAFETY: the handler is a function of this program, and zero stands for no handler.
    match unsafe { pthread_atfork(refuse_foreign_fork, 0, 0) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

fn set_option(option: c_ulong, value: c_ulong, program: Option<&Program>) -> io::Result<()> {
    let unused: c_ulong = 0;
    // SAFETY: the kernel only reads the program, whose instructions outlive the call.
    match unsafe { syscall(PRCTL, option, value, program, unused, unused) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Whether a process that ended by this signal had made a forbidden call.
pub(crate) fn is_refusal(signal: c_int) -> bool {
    signal == SIGSYS && IS_CONFINED.load(Relaxed)
}

/// Calls `fork`, which only the worker may do.
pub(super) fn own_fork(fork: impl FnOnce() -> c_int) -> c_int {
    IS_OWN_FORK.store(true, Relaxed);
    let pid = fork();
    IS_OWN_FORK.store(false, Relaxed);
    pid
}

/// A filter cannot tell the user's `fork` from the worker's. The copy would be confined as well, but
/// a forbidden call would end the copy alone, and the test would record that as a result.
extern "C" fn refuse_foreign_fork() {
    if !IS_OWN_FORK.load(Relaxed) {
        super::end_by(SIGSYS);
    }
}

/// Sends a signal to this process or to one of its children.
pub(super) fn kill(pid: c_int, signal: c_int) {
    // SAFETY: either call takes two numbers.
    unsafe {
        if IS_CONFINED.load(Relaxed) {
            syscall(KILL, c_long::from(pid), marked(signal));
        } else {
            super::kill(pid, signal);
        }
    }
}

/// The text of a file in `/proc`.
pub(crate) fn read(path: &str) -> Option<String> {
    io::read_to_string(open(path)?).ok()
}

/// The names in a folder of `/proc`, which only Linux has in this form.
pub(crate) fn list(path: &str) -> Option<Vec<String>> {
    if !cfg!(all(target_os = "linux", target_pointer_width = "64")) {
        return None;
    }

    // SAFETY: the stream takes over an open descriptor.
    let folder = unsafe { fdopendir(open(path)?.into_raw_fd()) };
    if folder.is_null() {
        return None;
    }

    let mut names = Vec::new();
    // SAFETY: the stream is open until the last line. Each entry has a name that ends in a zero, and
    // lasts until the next is read.
    unsafe {
        while let Some(entry) = Some(readdir(folder)).filter(|entry| !entry.is_null()) {
            let name = CStr::from_ptr(entry.add(NAME_OFFSET));
            names.push(name.to_string_lossy().into_owned());
        }
        closedir(folder);
    }
    names.retain(|name| name != "." && name != "..");
    Some(names)
}

fn open(path: &str) -> Option<File> {
    if !IS_CONFINED.load(Relaxed) {
        return File::open(path).ok();
    }

    let path = CString::new(path).ok()?;
    // SAFETY: the path ends in a zero.
    let fd = unsafe { syscall(OPENAT, marked(CURRENT_FOLDER), path.as_ptr(), READ_ONLY) };
    // SAFETY: nothing else owns the new descriptor.
    (fd >= 0).then(|| unsafe { File::from_raw_fd(fd as c_int) })
}

fn marked(argument: c_int) -> u64 {
    OWN_CALL | u64::from(argument as u32)
}
