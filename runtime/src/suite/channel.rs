//! A file that repok shares with a test and its child processes. It holds their orders, and what they have done.
//!
//! It is mapped, so that nothing is lost when a test crashes.

use std::ffi::{c_int, c_long, c_void};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicI32, AtomicPtr, AtomicU32, AtomicU64, Ordering::Relaxed};

/// The variable that holds the file's path.
pub const VARIABLE: &str = "REPOK_CHANNEL";
/// The variable that holds repok's process id. A test that repok itself has started ends with it.
pub const PARENT: &str = "REPOK_PARENT";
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
    /// The arms that would have changed a value. Bit 0 says that the site was reached.
    pub(super) arms: AtomicU32,
    /// The evaluations that began, less those that ended.
    pub(super) pending: AtomicI32,
}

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

/// The steps that a file records, and each site that was reached, with its arms. A site whose evaluation a panic
/// cut short has not said what its mutants would change, and so has them all.
pub fn read(file: &[u8]) -> (u64, Vec<(u32, u16)>) {
    let steps = file[size_of::<Orders>()..]
        .first_chunk()
        .map_or(0, |bytes| u64::from_ne_bytes(*bytes));
    let sites = file[HEADER_LEN..]
        .as_chunks::<4>()
        .0
        .as_chunks::<2>()
        .0
        .iter()
        .zip(0..);
    let reached = sites.filter(|([arms, _], _)| *arms != [0; 4]);
    let arms = |&[arms, pending]: &[[u8; 4]; 2]| {
        if pending == [0; 4] {
            u32::from_ne_bytes(arms) as u16
        } else {
            u16::MAX
        }
    };
    (
        steps,
        reached.map(|(words, site)| (site, arms(words))).collect(),
    )
}

static MAPPING: AtomicPtr<Header> = AtomicPtr::new(std::ptr::null_mut());

unsafe extern "C" {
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

/// Takes up the orders, if this process has any.
pub extern "C" fn open() {
    const READ_WRITE: c_int = 3;
    const SHARED: c_int = 1;
    const RLIMIT_DATA: c_int = 2;
    const RLIMIT_CORE: c_int = 4;
    let open = |path| {
        std::fs::File::options()
            .read(true)
            .write(true)
            .open(path)
            .ok()
    };
    let Some(file) = std::env::var_os(VARIABLE).and_then(open) else {
        return;
    };
    let Some(len) = file
        .metadata()
        .ok()
        .map(|file| file.len() as usize)
        .filter(|&len| len >= HEADER_LEN)
    else {
        return;
    };
    // SAFETY: a new mapping overlaps nothing.
    let mapping = unsafe {
        mmap(
            std::ptr::null_mut(),
            len,
            READ_WRITE,
            SHARED,
            file.as_raw_fd(),
            0,
        )
    };
    if mapping as isize == -1 {
        return;
    }
    MAPPING.store(mapping.cast(), Relaxed);
    let Some(Header { orders, .. }) = header() else {
        return;
    };
    // SAFETY: each call takes two numbers. Either fails only where a lower limit is in force already.
    unsafe {
        (
            setrlimit(RLIMIT_DATA, &[orders.memory; 2]),
            setrlimit(RLIMIT_CORE, &[0; 2]),
        )
    };
    #[cfg(target_os = "linux")]
    if std::env::var(PARENT)
        .is_ok_and(|parent| parent == std::os::unix::process::parent_id().to_string())
    {
        const PR_SET_PDEATHSIG: c_int = 1;
        // SAFETY: this option takes the number of a signal, which here is SIGKILL.
        unsafe { prctl(PR_SET_PDEATHSIG, 9 as c_long) };
    }
    super::switch::set(orders);
}

#[inline(always)]
pub(super) fn header() -> Option<&'static Header> {
    // SAFETY: the mapping is never removed, and repok writes to it only while no test runs.
    unsafe { MAPPING.load(Relaxed).as_ref() }
}

#[inline(always)]
pub(super) fn site(number: u32) -> Option<&'static Site> {
    header().filter(|header| u64::from(number) < header.orders.watched)?;
    // SAFETY: the file has that many sites after its header.
    Some(unsafe {
        &*MAPPING
            .load(Relaxed)
            .add(1)
            .cast::<Site>()
            .add(number as usize)
    })
}
