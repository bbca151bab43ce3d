//! The few Unix calls that the standard library does not offer. They are declared here because this
//! crate can have no dependencies.

pub(crate) mod confinement;

use std::ffi::{CStr, c_char, c_int, c_long, c_short, c_ulong, c_void};
use std::fs::File;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::ptr::NonNull;

#[repr(C)]
struct PollFd {
    fd: c_int,
    events: c_short,
    returned: c_short,
}

/// The C library's `rusage`, on a system with 64 bits.
#[repr(C)]
#[derive(Default)]
struct Usage {
    times: [c_long; 4],
    peak_kilobytes: c_long,
    others: [c_long; 17],
}

unsafe extern "C" {
    fn memcmp(left: *const c_void, right: *const c_void, len: usize) -> c_int;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn getrusage(who: c_int, usage: *mut Usage) -> c_int;
    fn signal(signal: c_int, handler: usize) -> usize;
    fn fork() -> c_int;
    fn waitpid(pid: c_int, status: *mut c_int, options: c_int) -> c_int;
    fn kill(pid: c_int, signal: c_int) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn poll(fds: *mut PollFd, count: c_ulong, milliseconds: c_int) -> c_int;
    fn mmap(
        address: *mut c_void,
        len: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: c_long,
    ) -> *mut c_void;
    fn mprotect(address: *mut c_void, len: usize, protection: c_int) -> c_int;
    safe fn clock() -> c_long;
    safe fn _exit(code: c_int) -> !;
    #[cfg(target_os = "linux")]
    fn prctl(option: c_int, ...) -> c_int;
}

const SIGKILL: c_int = 9;
const DEFAULT_HANDLER: usize = 0;
const OWN_PROCESS: c_int = 0;
const FOR_EVER: c_int = -1;
const NO_FILE: c_int = -1;
const SHARED: c_int = 1;
const POLLIN: c_short = 1;
const WNOHANG: c_int = 1;
/// `PROT_READ | PROT_WRITE`.
const READ_WRITE: c_int = 3;
/// `MAP_SHARED | MAP_ANONYMOUS`. The latter is 0x20 on Linux, and 0x1000 on macOS and the BSDs.
const SHARED_ANONYMOUS: c_int = if cfg!(target_os = "linux") {
    0x21
} else {
    0x1001
};
/// `MAP_PRIVATE` is 2, where `MAP_SHARED` is 1.
const PRIVATE_ANONYMOUS: c_int = SHARED_ANONYMOUS + 1;
const NO_ACCESS: c_int = 0;
const CLOCKS_PER_SECOND: f64 = 1e6;

/// The process's original standard input and output.
pub(crate) struct Streams {
    pub(crate) input: File,
    pub(crate) output: File,
}

/// Takes standard input and output for the protocol, and leaves the user's code the null device.
pub(crate) fn take_standard_streams() -> io::Result<Streams> {
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;

    let null = File::options().read(true).write(true).open("/dev/null")?;
    for stream in [0, 1] {
        // SAFETY: both descriptors are open, and stay so.
        unsafe { dup2(null.as_raw_fd(), stream) };
    }
    Ok(Streams {
        input: input.into(),
        output: output.into(),
    })
}

/// Zeroed memory that stays shared with forked children, and is never unmapped.
pub(crate) fn shared_memory(len: usize) -> io::Result<*mut u8> {
    map(len, SHARED_ANONYMOUS, NO_FILE)
}

/// The start of a file, as memory that is never unmapped.
pub(crate) fn shared_file(file: &File, len: usize) -> io::Result<*mut u8> {
    map(len, SHARED, file.as_raw_fd())
}

/// Zeroed memory with an inaccessible block below it, so that a stack there cannot overflow into
/// other data. It is never unmapped.
pub(crate) fn guarded_memory(len: usize) -> io::Result<*mut u8> {
    const GUARD: usize = 1 << 16;
    let memory = map(GUARD + len, PRIVATE_ANONYMOUS, NO_FILE)?;
    // SAFETY: nothing uses the new mapping yet.
    unsafe { mprotect(memory.cast(), GUARD, NO_ACCESS) };
    Ok(memory.wrapping_add(GUARD))
}

fn map(len: usize, flags: c_int, file: c_int) -> io::Result<*mut u8> {
    // SAFETY: a new mapping overlaps nothing.
    let memory = unsafe { mmap(std::ptr::null_mut(), len, READ_WRITE, flags, file, 0) };
    if memory as isize == -1 {
        Err(io::Error::last_os_error())
    } else {
        Ok(memory.cast())
    }
}

/// Whether some memory is other than its copy, in its padding too.
///
/// # Safety
///
/// As many bytes as the copy has must be mapped at the address.
#[inline]
pub(crate) unsafe fn differs(address: *const u8, copy: &[MaybeUninit<u8>]) -> bool {
    // SAFETY: the caller's contract is the same.
    unsafe { memcmp(address.cast(), copy.as_ptr().cast(), copy.len()) != 0 }
}

/// The address of something in a shared library, if this system's has it.
pub(crate) fn library_symbol(name: &CStr) -> Option<NonNull<c_void>> {
    // SAFETY: the name ends in a zero, and the null handle stands for all libraries.
    NonNull::new(unsafe { dlsym(std::ptr::null_mut(), name.as_ptr()) })
}

/// The number that a file would get if it were opened now, which is the lowest that is free.
pub(crate) fn next_descriptor() -> c_int {
    let copy = io::stderr().as_fd().try_clone_to_owned();
    copy.map_or(NO_FILE, |copy| copy.as_raw_fd())
}

/// The most bytes of memory that this process has had in use.
pub(crate) fn peak_memory() -> usize {
    let mut usage = Usage::default();
    // SAFETY: `usage` has room for all that the call writes.
    unsafe { getrusage(OWN_PROCESS, &mut usage) };
    usage.peak_kilobytes as usize * 1024
}

pub(crate) fn cpu_seconds() -> f64 {
    clock() as f64 / CLOCKS_PER_SECOND
}

/// Ends the process with no destructor run and no buffer flushed, as a forked child must.
pub(crate) fn exit_now() -> ! {
    _exit(0)
}

/// Waits for a child to end, and ends this process by the same signal, if there was one.
pub(crate) fn end_like(child: Child) -> ! {
    if let Some(number) = child.wait(FOR_EVER).and_then(|status| status.signal()) {
        end_by(number);
    }
    exit_now()
}

fn end_by(number: c_int) -> ! {
    // SAFETY: the call takes numbers, and no code relies on a handler from here on.
    unsafe { signal(number, DEFAULT_HANDLER) };
    confinement::kill(std::process::id() as c_int, number);
    exit_now()
}

/// Has this process killed when its parent ends, where the system can.
pub(crate) fn die_with_parent() {
    #[cfg(target_os = "linux")]
    {
        const PR_SET_PDEATHSIG: c_int = 1;
        // SAFETY: this option takes one integer.
        unsafe { prctl(PR_SET_PDEATHSIG, SIGKILL as c_ulong) };
    }
}

/// A forked copy of this process.
pub(crate) struct Child {
    pid: c_int,
    /// Only the child has the other end, so this reads as closed once that has ended. Unlike
    /// `waitpid`, a pipe can be waited for with a timeout.
    alive: io::PipeReader,
}

impl Child {
    /// Runs `work` in the copy, which then exits.
    pub(crate) fn spawn(work: impl FnOnce()) -> io::Result<Child> {
        let (alive, _held_by_child) = io::pipe()?;
        // SAFETY: the worker starts no thread, and a process in which the user's code has started
        // one does not fork. So the copy holds no lock that another thread would have to release.
        match confinement::own_fork(|| unsafe { fork() }) {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                die_with_parent();
                let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
                exit_now()
            }
            pid => Ok(Child { pid, alive }),
        }
    }

    /// Waits up to this long for the child to end.
    pub(crate) fn wait(&self, milliseconds: c_int) -> Option<ExitStatus> {
        let mut fd = PollFd {
            fd: self.alive.as_raw_fd(),
            events: POLLIN,
            returned: 0,
        };
        // SAFETY: `fd` is one valid entry.
        let closed = unsafe { poll(&mut fd, 1, milliseconds) } > 0;
        self.reap(if closed { 0 } else { WNOHANG })
    }

    /// Kills a child that [`Child::wait`] has not seen end. Until then, its id is still its own.
    pub(crate) fn kill(self) {
        confinement::kill(self.pid, SIGKILL);
        self.reap(0);
    }

    fn reap(&self, options: c_int) -> Option<ExitStatus> {
        let mut status = 0;
        // SAFETY: `status` can be written.
        let reaped = unsafe { waitpid(self.pid, &mut status, options) };
        (reaped == self.pid).then(|| ExitStatus::from_raw(status))
    }
}
