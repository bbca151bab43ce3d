//! One run of the checker on the candidate: the reads that it makes, and the ways in which it can end.

use super::candidate::{Candidate, Flow, Wanted};
use super::shadow::{self, TooLarge};
use super::{heap, resume};
use crate::allocator::{self, Source};
use crate::global::Global;
use crate::steps;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A run that holds more memory than this counts as diverged.
const MEMORY_BUDGET: usize = 32 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Accepted,
    Rejected,
    Diverged,
    /// No value within the bounds agrees with the choices made.
    Impossible,
    /// The checker needs the whole value.
    Blind,
    /// The same, because it entered this function.
    Untracked(u32),
    /// The checker has state that no snapshot holds, in this function if that is known.
    Unresumable(Option<u32>),
    TooLarge,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Idle,
    Rerunning,
    Resuming,
}

pub(crate) type Check = dyn Fn(*const u8) -> bool;
/// Computes a field, from the addresses of the candidate and of the field's owner.
pub(crate) type Compute = Box<dyn Fn(*const u8, *const u8) -> i128>;

/// What the checker's calls into the runtime need, and cannot be handed.
struct Running {
    mode: Mode,
    candidate: *mut Candidate,
    check: Option<*const Check>,
    computed: *const [Compute],
    ending: Option<Ending>,
    /// The depth before the first read that was made during a panic. Those cannot change the answer.
    panicked_at: Option<usize>,
    held_before: isize,
    has_unwound: bool,
    /// Whether a routine is changing the candidate.
    is_changing: bool,
}

static RUNNING: Global<Running> = Global::new(Running {
    mode: Mode::Idle,
    candidate: std::ptr::null_mut(),
    check: None,
    computed: &[],
    ending: None,
    panicked_at: None,
    held_before: 0,
    has_unwound: false,
    is_changing: false,
});

#[inline(always)]
fn running() -> &'static mut Running {
    // SAFETY: a checker that starts threads is not tracked, and no caller keeps the result across user code.
    unsafe { &mut *RUNNING.get() }
}

#[inline(always)]
pub(crate) fn is_resuming() -> bool {
    running().mode == Mode::Resuming
}

/// Whether code is running on a candidate.
#[inline(always)]
pub(crate) fn is_running() -> bool {
    running().mode != Mode::Idle
}

pub(super) fn can_compute() -> bool {
    is_running() && !std::thread::panicking()
}

/// Sets the functions of the computed fields. They must outlive the search.
pub(super) fn set_computed(computed: &[Compute]) {
    running().computed = computed;
}

/// Whether a choice that is read now can be gone back to.
#[inline(always)]
pub(super) fn can_checkpoint() -> bool {
    is_resuming() && running().panicked_at.is_none()
}

/// Runs code of the user's that is no part of the checker's run, such as a key's `cmp`.
pub(super) fn paused<R>(action: impl FnOnce() -> R) -> R {
    struct Restore(Mode);
    impl Drop for Restore {
        fn drop(&mut self) {
            running().mode = self.0;
        }
    }
    let _unrecorded = crate::switch::unwatched();
    let _restore = Restore(std::mem::replace(&mut running().mode, Mode::Idle));
    action()
}

/// Ends the checker's run, if one is under way and is not ending already.
pub(crate) fn end_run(ending: Ending) {
    if running().mode != Mode::Idle && !std::thread::panicking() {
        running().ending.get_or_insert(ending);
        if is_resuming() {
            resume::leave()
        } else {
            resume_unwind(Box::new(()))
        }
    }
}

#[cold]
#[inline(never)]
pub(crate) fn read_at(offset: usize, size: usize, depth: u8) {
    reading(|candidate| candidate.read_at(offset, size, depth));
}

#[inline(never)]
pub(crate) fn read_items(offset: usize, size: usize) {
    reading(|candidate| candidate.read_items(offset..offset + size));
}

#[inline(always)]
fn reading(read: impl Fn(&mut Candidate) -> Flow) {
    if running().mode == Mode::Idle {
        return;
    }
    // SAFETY: the search lends its candidate for the run, and a read runs no checker.
    let candidate = unsafe { &mut *running().candidate };
    if std::thread::panicking() {
        running().panicked_at.get_or_insert(candidate.depth());
    }
    if allocator::outside(|| read(candidate)).is_err() {
        compute_and_read(&read);
    }
}

/// Goes on with a read that stopped at a computed field. One that stopped for another reason ends the run.
#[cold]
#[inline(never)]
fn compute_and_read(read: &dyn Fn(&mut Candidate) -> Flow) {
    // SAFETY: as in `reading`. No result is kept while the user's function runs.
    let candidate = || unsafe { &mut *running().candidate };
    while let Some(Wanted {
        cell,
        function,
        owner,
    }) = candidate().take_wanted()
    {
        let unrecorded = crate::switch::unwatched();
        // SAFETY: the functions outlive the search.
        let value = unsafe { &*running().computed }[function as usize](candidate().root(), owner);
        drop(unrecorded);
        if allocator::outside(|| {
            candidate()
                .settle(cell, value)
                .and_then(|()| read(candidate()))
        })
        .is_ok()
        {
            return;
        }
    }
    end_run(Ending::Impossible);
}

/// Runs code that may change the candidate, and then puts that back as it was.
pub(crate) fn while_changing(change: impl FnOnce()) {
    struct Restore(Vec<std::mem::MaybeUninit<u8>>);
    impl Drop for Restore {
        fn drop(&mut self) {
            running().is_changing = false;
            // SAFETY: the copy is of this range, and the code that borrowed the candidate has ended.
            unsafe { (*shadow::used()).copy_from_slice(&self.0) };
        }
    }
    // SAFETY: the memory in use is mapped, and any byte of it may be uninitialised.
    let _restore = Restore(unsafe { &*shadow::used() }.to_vec());
    running().is_changing = true;
    change();
}

/// A routine that is changing the candidate has done what its reads cannot account for.
#[inline(always)]
pub(crate) fn lose_sight() {
    if running().is_changing {
        end_run(Ending::Blind);
    }
}

pub(crate) fn note_overwritten(offset: usize, size: usize) {
    // SAFETY: as in `reading`.
    if running().is_changing && unsafe { &*running().candidate }.holds_struct(offset, size) {
        end_run(Ending::Blind);
    }
}

/// Sets the limits that every run of a checker is under.
pub(crate) fn set_limits() {
    steps::on_exceeded(|fault| {
        end_run(Ending::Diverged);
        steps::unwind(fault);
    });
    steps::watch_memory(|| {
        let used = if is_resuming() {
            heap::get().usage.top as isize
        } else {
            allocator::held() - running().held_before
        };
        used > MEMORY_BUDGET as isize
    });
}

/// Runs a checker on an ordinary value. `None` if it diverges.
pub(crate) fn on_value(budget: u64, check: impl FnOnce() -> bool) -> Option<(bool, u64)> {
    running().held_before = allocator::held();
    steps::start(budget);
    let source = allocator::draw_from(Source::Arena);
    let accepted = catch_unwind(AssertUnwindSafe(check)).unwrap_or(false);
    drop(source);
    steps::stop().map(|steps| (accepted, steps))
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    Rerun,
    /// The same, on a candidate whose reads are only watched.
    Watch,
    /// From the start, taking snapshots.
    Start,
    Resume,
}

/// Runs the checker on the candidate, and gives its steps.
#[inline(always)]
pub(super) fn on_candidate(
    candidate: &mut Candidate,
    check: &Check,
    way: Way,
    budget: u64,
) -> (Ending, u64) {
    let state = running();
    (state.candidate, state.check, state.mode) = (
        &raw mut *candidate,
        Some(check as *const Check),
        Mode::Resuming,
    );
    match way {
        Way::Resume => resume::resume(budget),
        Way::Start => {
            steps::start(budget);
            resume::start(entry);
        }
        Way::Rerun | Way::Watch => {
            (state.mode, state.held_before) = (Mode::Rerunning, allocator::held());
            steps::start(budget);
            let _source = allocator::draw_from(Source::Arena);
            call();
        }
    }
    let (state, steps) = (running(), steps::stop());
    state.mode = Mode::Idle;
    if let Some(depth) = state.panicked_at.take() {
        candidate.truncate(depth);
    }
    if matches!(way, Way::Rerun) && state.has_unwound && state.ending != Some(Ending::TooLarge) {
        candidate.renew();
    }
    match running().ending.take() {
        _ if matches!(way, Way::Start | Way::Resume) && heap::get().has_escaped => {
            (Ending::Unresumable(None), 0)
        }
        Some(ending) if steps.is_some() => (ending, steps.unwrap_or(0)),
        _ => (Ending::Diverged, 0),
    }
}

#[inline(always)]
fn call() {
    // SAFETY: `on_candidate` set both, and is still borrowing them.
    let (check, root) = unsafe {
        (
            &*running().check.expect("a run has a checker"),
            (*running().candidate).root(),
        )
    };
    let answer = catch_unwind(AssertUnwindSafe(|| check(root)));
    running().has_unwound = answer.is_err();
    let ending = match answer {
        Ok(true) => Ending::Accepted,
        Err(payload) if payload.is::<TooLarge>() => Ending::TooLarge,
        _ => Ending::Rejected,
    };
    running().ending.get_or_insert(ending);
}

extern "C" fn entry() -> ! {
    steps::move_stack();
    call();
    // A block that outlives the run is held by a static.
    heap::get().has_escaped |= heap::get().usage.live != 0;
    resume::leave()
}
