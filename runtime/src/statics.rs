//! Puts the user's statics and thread-locals back as they were when the process started.
//!
//! Every run has to end as it would in a process of its own, and yet a process makes millions of
//! them. So repok looks up in the program's symbol table where the changeable statics of the crate
//! and of its dependencies lie, and the worker keeps a copy of those bytes. Most programs have
//! none, and then all of this costs one comparison for each run.
//!
//! Nothing is dropped when the bytes go back: what a static owned is leaked, as at the end of a
//! process. That is enough for memory. A thread or an open file would outlive it, so after those
//! only a new process will do: see [`can_restore`].

use crate::global::Global;
use crate::protocol::{Span, Statics};
use crate::{allocator, sys, threads};
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU8, AtomicU64, Ordering::Relaxed};

/// A search cannot move to a new process. It stops leaking at this size, which leaves it room below
/// the worker's cap on memory.
const SEARCH_MEMORY: usize = 160 << 20;
/// Asking for the size of the process costs as much as several runs.
const RESTORES_BETWEEN_LOOKS: u64 = 256;

/// The places of the user's statics are given as distances from these two, since addresses change
/// from one process to the next. repok finds them by their names.
static ANCHOR: AtomicU8 = AtomicU8::new(0);
thread_local! {
    static LOCAL_ANCHOR: Cell<u8> = const { Cell::new(0) };
}

/// Only the worker's main thread uses it, and only [`watch`] changes it.
static REGIONS: Global<Vec<Region>> = Global::new(Vec::new());
/// Whether the program may keep state outside the regions.
static HAS_UNSEEN_STATE: AtomicBool = AtomicBool::new(false);
/// Whether a run may have left state that could not be put back, for a search to go on from.
static IS_SHARED: AtomicBool = AtomicBool::new(false);
/// The number that the next file to be opened gets, as long as no run has left one open.
static NEXT_DESCRIPTOR: AtomicI32 = AtomicI32::new(0);
static RESTORES: AtomicU64 = AtomicU64::new(0);

/// Some neighbouring statics, or thread-locals of the main thread.
struct Region {
    address: *mut u8,
    pristine: Vec<MaybeUninit<u8>>,
}

/// Takes the copy.
///
/// # Safety
///
/// `statics` must describe this program, and none of the user's code may have run yet.
pub(crate) unsafe fn watch(statics: &Statics) {
    let anchor = std::hint::black_box(&raw const ANCHOR).addr();
    let local_anchor = LOCAL_ANCHOR.with(|anchor| std::hint::black_box(anchor.as_ptr()).addr());
    let shared = statics.shared.iter().map(|span| (anchor, span));
    let local = statics.local.iter().map(|span| (local_anchor, span));

    for (anchor, &Span { offset, len }) in shared.chain(local) {
        let address: *mut u8 =
            std::ptr::with_exposed_provenance_mut(anchor.wrapping_add(offset as usize));
        // SAFETY: the caller vouches for the span, and any byte of the copy may be uninitialised.
        // No reference to the list outlives a function of this file.
        unsafe {
            let pristine = std::slice::from_raw_parts(address.cast(), len).to_vec();
            (*REGIONS.get()).push(Region { address, pristine });
        }
    }

    HAS_UNSEEN_STATE.store(!statics.is_complete, Relaxed);
    note_open_files();
}

/// Says that the files which are open now are the worker's own.
pub(crate) fn note_open_files() {
    NEXT_DESCRIPTOR.store(sys::next_descriptor(), Relaxed);
}

#[inline(always)]
fn regions() -> &'static [Region] {
    // SAFETY: see `REGIONS`.
    unsafe { &*REGIONS.get() }
}

/// Whether any static is not as it was at the start.
#[inline(always)]
pub(crate) fn have_changed() -> bool {
    !regions().is_empty() && any_differs()
}

#[cold]
#[inline(never)]
fn any_differs() -> bool {
    // SAFETY: a region is a static's memory, which is always mapped.
    let differs = |region: &Region| unsafe { sys::differs(region.address, &region.pristine) };
    regions().iter().any(differs)
}

/// Whether a run may have changed the process in a way that [`have_changed`] does not show.
#[inline(always)]
pub(crate) fn may_miss_changes() -> bool {
    HAS_UNSEEN_STATE.load(Relaxed) || threads::were_started()
}

/// Whether putting the bytes back would undo what they stand for.
///
/// A thread may still be using them, and a file that they own would stay open. A crate's own
/// allocator may keep its books in them, for the worker's memory too.
pub(crate) fn can_restore() -> bool {
    allocator::is_installed()
        && sys::next_descriptor() == NEXT_DESCRIPTOR.load(Relaxed)
        && threads::others().is_some_and(|others| others.is_empty())
}

/// Puts the bytes back.
///
/// # Safety
///
/// [`can_restore`] must hold, and no code may be using or have borrowed any of the statics.
pub(crate) unsafe fn restore() {
    for Region { address, pristine } in regions() {
        // SAFETY: the bytes go back to where they were copied from, and were valid there. What they
        // pointed to then is constant.
        unsafe { address.copy_from_nonoverlapping(pristine.as_ptr().cast(), pristine.len()) };
    }
    RESTORES.store(restores() + 1, Relaxed);
}

/// How often the bytes have been put back, each time with whatever that leaked.
#[inline]
pub(crate) fn restores() -> u64 {
    RESTORES.load(Relaxed)
}

/// Stands before each run of a search. If it cannot start afresh, [`are_shared`] says so.
///
/// # Safety
///
/// No other run may be under way.
#[inline(always)]
pub(crate) unsafe fn refresh() {
    #[cold]
    unsafe fn restore_if_possible() {
        let is_too_large = allocator::held() > SEARCH_MEMORY as isize
            || restores().is_multiple_of(RESTORES_BETWEEN_LOOKS)
                && sys::peak_memory() > SEARCH_MEMORY;
        if are_shared() || is_too_large || !can_restore() {
            return IS_SHARED.store(true, Relaxed);
        }
        // SAFETY: the contract of `refresh` covers the rest.
        unsafe { restore() };
    }

    if have_changed() {
        // SAFETY: the caller's contract is the same.
        unsafe { restore_if_possible() };
    }
}

/// Whether some runs of a search have started from what earlier ones left.
pub(crate) fn are_shared() -> bool {
    IS_SHARED.load(Relaxed)
}
