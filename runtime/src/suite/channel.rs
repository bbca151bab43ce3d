//! A file that repok shares with a test and its child processes. It holds their orders, and what
//! they have done.
//!
//! ```text
//! | orders: watched, mutant, budget, memory | steps | site 0: arms, pending | site 1: .. |
//!   repok writes these                        the test writes these
//! ```
//!
//! The test maps it, so that nothing is lost when the test crashes.

use std::ffi::{CStr, c_char, c_int, c_long, c_void};
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};

/// The variable that holds the file's path.
pub const VARIABLE: &str = as_text(C_VARIABLE);
const C_VARIABLE: &CStr = c"REPOK_CHANNEL";
/// The variable that holds repok's process id. A test that repok itself has started ends with it.
pub const PARENT: &str = as_text(C_PARENT);
const C_PARENT: &CStr = c"REPOK_PARENT";
/// In place of a mutant: the original runs, and each site notes what its mutants would change.
pub const WATCHING: u64 = u64::MAX;
pub const HEADER_LEN: usize = size_of::<Header>();
pub const SITE_LEN: usize = size_of::<Site>();

/// The start of the file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Orders {
    /// The number of sites that follow the header. Only those are noted.
    pub watched: u64,
    /// The mutant that is on, as `site << 8 | arm`. 0 for none, or [`WATCHING`].
    pub mutant: u64,
    /// In steps, for all threads and processes together.
    pub budget: u64,
    /// In bytes, for each process.
    pub memory: u64,
}

#[repr(C)]
pub(super) struct Header {
    pub(super) orders: Orders,
    pub(super) steps: AtomicU64,
}

#[repr(C)]
pub(super) struct Site {
    /// The arms that would have changed a value. Bit 0 says that the site was reached. The upper half
    /// has its [facts](crate::infect::fact).
    pub(super) arms: AtomicU32,
    /// The evaluations that began, less those that ended.
    pub(super) pending: AtomicI32,
}

#[cfg(not(repok_suite))]
impl Orders {
    /// A whole file, in which nothing has happened yet.
    pub fn to_file(self) -> Vec<u8> {
        let mut bytes = [self.watched, self.mutant, self.budget, self.memory]
            .map(u64::to_ne_bytes)
            .concat();
        bytes.resize(HEADER_LEN + self.watched as usize * SITE_LEN, 0);
        bytes
    }
}

/// A site that a run has come to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ReachedSite {
    pub site: u32,
    /// A bit for each arm that may change what the test does.
    pub arms: u16,
    /// The [facts](crate::infect::fact) that were seen there.
    pub facts: u8,
}

/// The steps that a file records, and each site that was reached.
#[cfg(not(repok_suite))]
pub fn read(file: &[u8]) -> (u64, Vec<ReachedSite>) {
    let steps = file[size_of::<Orders>()..]
        .first_chunk()
        .map_or(0, |bytes| u64::from_ne_bytes(*bytes));
    let (words, _) = file[HEADER_LEN..].as_chunks::<4>();
    let (sites, _) = words.as_chunks::<2>();

    let mut reached = Vec::new();
    for (&[arms, pending], site) in sites.iter().zip(0..) {
        let arms = u32::from_ne_bytes(arms);
        if arms == 0 {
            continue;
        }

        // An evaluation that a panic cut short has not said what its mutants would change.
        let was_cut_short = i32::from_ne_bytes(pending) != 0;
        reached.push(ReachedSite {
            site,
            arms: if was_cut_short { u16::MAX } else { arms as u16 },
            facts: (arms >> u16::BITS) as u8,
        });
    }
    (steps, reached)
}

/// Null in a process that has no orders.
static MAPPING: AtomicPtr<Header> = AtomicPtr::new(std::ptr::null_mut());

#[link(name = "c")]
unsafe extern "C" {
    fn getenv(name: *const c_char) -> *const c_char;
    #[link_name = "open"]
    fn open_file(path: *const c_char, flags: c_int, ...) -> c_int;
    fn lseek(fd: c_int, offset: c_long, from: c_int) -> c_long;
    fn close(fd: c_int) -> c_int;
    #[cfg(target_os = "linux")]
    safe fn getppid() -> c_int;
    fn mmap(
        address: *mut c_void,
        len: usize,
        protection: c_int,
        flags: c_int,
        fd: c_int,
        offset: c_long,
    ) -> *mut c_void;
    fn setrlimit(resource: c_int, limits: *const [u64; 2]) -> c_int;
    #[cfg(target_os = "linux")]
    fn prctl(option: c_int, ...) -> c_int;

    pub(super) safe fn _exit(code: c_int) -> !;
}

/// Maps the file, if this process was given one, and puts the process under its limits.
pub fn open() -> Option<&'static Orders> {
    const READ_AND_WRITE: c_int = 2;

    // SAFETY: the path ends with a zero.
    let file = unsafe { open_file(variable(C_VARIABLE)?.as_ptr(), READ_AND_WRITE) };
    if file < 0 {
        return None;
    }
    let mapping = map(file);
    // SAFETY: the descriptor is ours, and the mapping does not need it.
    unsafe { close(file) };
    MAPPING.store(mapping?, Relaxed);

    let orders = &header()?.orders;
    limit_memory(orders.memory);
    die_with_repok();
    Some(orders)
}

const fn as_text(name: &'static CStr) -> &'static str {
    match name.to_str() {
        Ok(text) => text,
        Err(_) => panic!("the name of a variable is ASCII"),
    }
}

fn variable(name: &CStr) -> Option<&'static CStr> {
    // SAFETY: this runs before `main`, so no thread changes the environment. A value ends with a
    // zero, and the caller does not keep it.
    unsafe {
        let value = getenv(name.as_ptr());
        (!value.is_null()).then(|| CStr::from_ptr(value))
    }
}

/// `None` also if the file is shorter than its header says.
fn map(file: c_int) -> Option<*mut Header> {
    const READ_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    const FROM_END: c_int = 2;

    // SAFETY: the call takes three numbers.
    let len = usize::try_from(unsafe { lseek(file, 0, FROM_END) }).ok()?;
    let room_for_sites = len.checked_sub(HEADER_LEN)? / SITE_LEN;

    // SAFETY: a new mapping overlaps nothing.
    let mapping = unsafe { mmap(std::ptr::null_mut(), len, READ_WRITE, SHARED, file, 0) };
    if mapping as isize == -1 {
        return None;
    }

    let header = mapping.cast::<Header>();
    // SAFETY: the mapping starts at a page and has room for a header, which any bytes make.
    let watched = unsafe { (*header).orders.watched };
    (watched <= room_for_sites as u64).then_some(header)
}

/// Also turns off core dumps, since crashes are routine.
fn limit_memory(bytes: u64) {
    const RLIMIT_DATA: c_int = 2;
    const RLIMIT_CORE: c_int = 4;

    // SAFETY: each call reads two numbers. It fails only where a lower limit is in force already.
    unsafe {
        setrlimit(RLIMIT_DATA, &[bytes; 2]);
        setrlimit(RLIMIT_CORE, &[0; 2]);
    }
}

/// Has the process killed when repok ends, if repok itself started it and the system can do that.
fn die_with_repok() {
    #[cfg(target_os = "linux")]
    {
        const PR_SET_PDEATHSIG: c_int = 1;
        const SIGKILL: c_long = 9;

        let repok = variable(C_PARENT).and_then(|id| id.to_str().ok()?.parse().ok());
        if repok == Some(getppid()) {
            // SAFETY: this option takes the number of a signal.
            unsafe { prctl(PR_SET_PDEATHSIG, SIGKILL) };
        }
    }
}

#[inline(always)]
pub(super) fn header() -> Option<&'static Header> {
    // SAFETY: the mapping is never removed, and repok writes to it only while no test runs.
    unsafe { MAPPING.load(Relaxed).as_ref() }
}

/// `None` if the site is not watched.
#[inline(always)]
pub(super) fn site(number: u32) -> Option<&'static Site> {
    if u64::from(number) >= header()?.orders.watched {
        return None;
    }

    // SAFETY: `map` has seen that the file has that many sites after its header.
    unsafe {
        let sites = MAPPING.load(Relaxed).add(1).cast::<Site>();
        Some(&*sites.add(number as usize))
    }
}

/// As [`header`], by a plain read.
pub(super) const fn header_in_const() -> Option<&'static Header> {
    // SAFETY: as there. The pointer is written only before `main`.
    unsafe { (*MAPPING.as_ptr()).cast_const().as_ref() }
}

/// Notes these arms of a site by a plain write. All threads write the same to one site.
pub(super) const fn note_in_const(number: u32, arms: u32) {
    if matches!(header_in_const(), Some(header) if (number as u64) < header.orders.watched) {
        // SAFETY: as in `site`.
        unsafe {
            let sites = (*MAPPING.as_ptr()).add(1).cast::<Site>();
            *(*sites.add(number as usize)).arms.as_ptr() |= arms;
        }
    }
}
