//! One run of the user's code: on the candidate, whose reads it reports, or on an ordinary value.
//!
//! Any functions between a tracked read and the checkpoint that it takes have their frames on the
//! checker's stack. Those frames are copied with each snapshot, and return once for each
//! alternative. So they must be few and small, and may own nothing that needs to be dropped.

use super::candidate::{Candidate, Checkpoint, Impossible, Wanted};
use super::sweep;
use super::task::{Check, Compute};
use crate::allocator::{self, MemorySource};
use crate::ending::{self, Ending, end_run};
use crate::global::Global;
use crate::memory::heap;
use crate::memory::shadow::{self, TooLarge};
use crate::protocol::{Fault, Mishap, Stage};
use crate::running::{self, Mode};
use crate::steps::{self, Policy};
use crate::{journal, panics, resume, statics, switch};
use std::any::Any;
use std::cell::Cell;
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A run that holds more memory than this counts as diverged.
const MEMORY_BUDGET: usize = 32 << 20;

/// What the checker's calls into the runtime need, and cannot be handed.
struct Current {
    candidate: Cell<*mut Candidate>,
    check: Cell<*const Check>,
    computed: Cell<*const [Compute]>,
    /// The bytes that were held from the system when the run began.
    held_before: Cell<isize>,
    /// Whether the last run ended by unwinding.
    has_unwound: Cell<bool>,
    /// Whether a routine is changing the candidate.
    is_changing: Cell<bool>,
}

static CURRENT: Global<Current> = Global::new(Current {
    candidate: Cell::new(std::ptr::null_mut()),
    check: Cell::new(std::ptr::null()),
    computed: Cell::new(&[]),
    held_before: Cell::new(0),
    has_unwound: Cell::new(false),
    is_changing: Cell::new(false),
});

#[inline(always)]
fn current() -> &'static Current {
    // SAFETY: only shared references are made. Only the search's thread writes to the cells, and no
    // other is running then, since code that starts threads is not run on a candidate.
    unsafe { &*CURRENT.get() }
}

/// Sets the limits that every run of a checker is under.
pub(crate) fn set_limits() {
    panics::want_messages(true);
    steps::set_policy(Policy {
        is_out_of_memory: || {
            let used = if running::is_resuming() {
                heap::usage().top as isize
            } else {
                allocator::held() - current().held_before.get()
            };
            used > MEMORY_BUDGET as isize
        },
        on_exceeded: |fault| {
            end_run(Ending::Diverged);
            // The run is on an ordinary value, if that has returned.
            steps::unwind(fault);
        },
    });
}

/// Sets the functions of the computed fields.
///
/// # Safety
///
/// They must outlive every run on a candidate that is made before the next call.
pub(super) unsafe fn set_computed(computed: &[Compute]) {
    current().computed.set(computed);
}

/// A run on an ordinary value that did not diverge.
#[derive(Clone, Copy)]
pub(crate) struct Finished {
    /// A panic counts as a rejection.
    pub(crate) is_accepted: bool,
    has_panicked: bool,
    pub(crate) steps: u64,
}

/// Runs the user's code on an ordinary value. `None` if it diverges.
pub(crate) fn on_value(budget: u64, check: impl FnOnce() -> bool) -> Option<Finished> {
    // SAFETY: runs are made one after another.
    unsafe { statics::refresh() };
    current().held_before.set(allocator::held());
    steps::start(budget);

    let source = allocator::draw_from(MemorySource::Arena);
    let answer = catch_unwind(AssertUnwindSafe(check)).ok();
    drop(source);

    let steps = steps::stop()?;
    Some(Finished {
        is_accepted: answer == Some(true),
        has_panicked: answer.is_none(),
        steps,
    })
}

/// As [`on_value`], for the value that a tape stands for. The code notes its stages in the journal,
/// and `mishaps` gets what goes wrong in any but the checker's.
pub(crate) fn on_tape(
    node: u32,
    tape: &[u8],
    budget: u64,
    mishaps: &mut Mishaps,
    code: impl FnOnce() -> bool,
) -> Option<Finished> {
    journal::begin(node, tape);
    let finished = on_value(budget, code);
    if finished.is_none_or(|run| run.has_panicked) {
        mishaps.note(finished);
    }
    journal::end();
    finished
}

/// The first value that was left out for a panic, and the first for a hang.
#[derive(Default)]
pub(crate) struct Mishaps {
    panic: Option<Mishap>,
    hang: Option<Mishap>,
}

impl Mishaps {
    #[cold]
    fn note(&mut self, finished: Option<Finished>) {
        let last_panic = panics::take_last();
        let (first, fault) = match finished {
            None => (&mut self.hang, Fault::Steps),
            // A function that gives no value is unwound too, but from no place in the source.
            Some(_) if matches!(last_panic, Fault::Panic { line: 0, .. }) => return,
            Some(_) => (&mut self.panic, last_panic),
        };

        if first.is_none() {
            let activity = journal::current().filter(|activity| activity.stage != Stage::Checking);
            *first = activity.map(|activity| Mishap { activity, fault });
        }
    }

    pub(crate) fn into_iter(self) -> impl Iterator<Item = Mishap> {
        self.hang.into_iter().chain(self.panic)
    }
}

/// How to run on the candidate.
#[derive(Clone, Copy)]
pub(super) enum Way {
    /// From the start, on the search's own stack.
    Rerun,
    /// The same, on a candidate that is decided already and whose reads are only watched.
    Watch,
    /// From the start, on the checker's stack, taking snapshots.
    Start,
    /// From the last snapshot.
    Resume,
}

pub(super) struct Ran {
    pub(super) ending: Ending,
    /// 0 if it diverged, or could not be resumed.
    pub(super) steps: u64,
}

/// Runs a check on the candidate.
///
/// # Safety
///
/// The check must be for the candidate's type. To start or to resume, [`resume::set_up`] must have
/// succeeded, and neither the candidate nor the check may have moved since the last start.
#[inline(always)]
pub(super) unsafe fn on_candidate(
    candidate: &mut Candidate,
    check: &Check,
    way: Way,
    budget: u64,
) -> Ran {
    // SAFETY: runs are made one after another. One that is resumed has changed no static.
    unsafe { statics::refresh() };
    current().candidate.set(&raw mut *candidate);
    current().check.set(check);
    running::set(Mode::Resuming);
    match way {
        // SAFETY: the caller's contract covers this.
        Way::Resume => unsafe { resume::resume(budget) },
        Way::Start => {
            steps::start(budget);
            // SAFETY: the caller's contract covers this.
            unsafe { resume::start(entry) };
        }
        Way::Rerun | Way::Watch => {
            running::set(Mode::Rerunning);
            current().has_unwound.set(false);
            current().held_before.set(allocator::held());
            steps::start(budget);
            let _source = allocator::draw_from(MemorySource::Arena);
            // SAFETY: the candidate and the check were set above.
            match unsafe { call() } {
                Ok(is_accepted) => note_answer(is_accepted),
                Err(payload) => note_unwound(payload),
            }
        }
    }
    let steps = steps::stop();
    running::set(Mode::Idle);
    let ending = ending::take();

    // What was read on the way out of a panic cannot change the answer, and so is not varied.
    if let Some(depth) = running::take_depth_at_panic() {
        candidate.truncate(depth);
    }
    if matches!(way, Way::Rerun) && current().has_unwound.get() && ending != Some(Ending::TooLarge)
    {
        candidate.renew();
    }

    if matches!(way, Way::Start | Way::Resume) && (heap::has_escaped() || statics::have_changed()) {
        return Ran {
            ending: Ending::Unresumable(None),
            steps: 0,
        };
    }
    match (ending, steps) {
        (Some(ending), Some(steps)) => Ran { ending, steps },
        _ => Ran {
            ending: Ending::Diverged,
            steps: 0,
        },
    }
}

/// The first function on the checker's stack.
extern "C" fn entry() -> ! {
    steps::move_stack();
    // SAFETY: only `on_candidate` starts a run here.
    match unsafe { call() } {
        // SAFETY: `on_candidate` lends the candidate, and no read is under way. A sweep goes on only
        // if the heap is empty, and the last snapshot was taken after a read.
        Ok(is_accepted) => unsafe {
            if sweep::try_next(|| current().candidate.get(), is_accepted) {
                resume::repeat();
            }
            note_answer(is_accepted);
        },
        Err(payload) => note_unwound(payload),
    }

    // A block that outlives the run is held by a static.
    if heap::live() != 0 {
        heap::note_escape();
    }
    // SAFETY: this is the checker's stack.
    unsafe { resume::leave() }
}

/// Calls the current check.
///
/// # Safety
///
/// [`on_candidate`] must be under way.
#[inline(always)]
unsafe fn call() -> std::thread::Result<bool> {
    // SAFETY: `on_candidate` set both, is still borrowing them, and was promised that they match.
    unsafe {
        let check = &*current().check.get();
        let root = (*current().candidate.get()).root();
        catch_unwind(AssertUnwindSafe(|| check.call(root)))
    }
}

#[inline(always)]
fn note_answer(is_accepted: bool) {
    ending::note(if is_accepted {
        Ending::Accepted
    } else {
        Ending::Rejected
    });
}

#[cold]
#[inline(never)]
fn note_unwound(payload: Box<dyn Any + Send>) {
    current().has_unwound.set(true);
    ending::note(if payload.is::<TooLarge>() {
        Ending::TooLarge
    } else {
        Ending::Rejected
    });
}

/// Reads the part of this size at an offset of the candidate's memory, to a depth.
#[cold]
#[inline(never)]
pub(crate) fn read_at(offset: usize, size: usize, depth: u8) {
    // Most snapshots are taken here. As the last call, this leaves them no frame of the runtime's.
    choose_at(offset, size, depth).take();
}

#[inline(never)]
fn choose_at(offset: usize, size: usize, depth: u8) -> Checkpoint {
    reading(
        #[inline(always)]
        move |candidate| candidate.read_at(offset, size, depth),
    )
}

/// Reads the items of a slice of this size.
#[inline(never)]
pub(crate) fn read_items(offset: usize, size: usize) {
    let _ = reading(|candidate| {
        candidate.read_items(offset..offset + size)?;
        Ok(Checkpoint::Needless)
    });
}

#[inline(always)]
fn reading(read: impl Fn(&mut Candidate) -> Result<Checkpoint, Impossible>) -> Checkpoint {
    if !running::is_on_candidate() {
        return Checkpoint::Needless;
    }

    // SAFETY: `on_candidate` lends the candidate for the run. No other read is under way, since the
    // user's code that a read runs is paused.
    let candidate = unsafe { &mut *current().candidate.get() };
    sweep::stop_dial();
    if std::thread::panicking() {
        running::note_read_in_panic(candidate.depth());
    }

    let source = allocator::draw_from(MemorySource::System);
    let flow = read(candidate);
    drop(source);
    flow.unwrap_or_else(move |_| compute_and_read(&read))
}

/// Goes on with a read that stopped at a computed field. If it stopped for another reason, no value
/// fits the choices made, and the run ends.
#[cold]
#[inline(never)]
fn compute_and_read(read: &dyn Fn(&mut Candidate) -> Result<Checkpoint, Impossible>) -> Checkpoint {
    // SAFETY: as in `reading`. The user's function makes reads of its own, so no borrow is kept
    // while it runs.
    let candidate = || unsafe { &mut *current().candidate.get() };

    while let Some(Wanted {
        cell,
        function,
        owner,
    }) = candidate().take_wanted()
    {
        let unrecorded = switch::unwatched();
        // SAFETY: the functions outlive the run, and `owner` has the field that the fact names.
        let value = unsafe {
            let compute = &(&*current().computed.get())[function as usize];
            compute.call(candidate().root(), owner)
        };
        drop(unrecorded);

        let flow = allocator::outside(|| {
            candidate().settle(cell, value)?;
            read(candidate())
        });
        if let Ok(checkpoint) = flow {
            return checkpoint;
        }
    }
    end_run(Ending::Impossible);
    Checkpoint::Needless
}

/// Runs code that may change the candidate, and then puts that back as it was, even after a panic.
pub(crate) fn while_changing(change: impl FnOnce()) {
    struct Restore(Vec<MaybeUninit<u8>>);

    impl Drop for Restore {
        fn drop(&mut self) {
            current().is_changing.set(false);
            // SAFETY: the copy is of this range, and the code that borrowed the candidate is over.
            unsafe { (*shadow::used()).copy_from_slice(&self.0) };
        }
    }

    // SAFETY: the memory in use is mapped, and any byte of the copy may be uninitialised.
    let _restore = Restore(unsafe { &*shadow::used() }.to_vec());
    current().is_changing.set(true);
    change();
}

/// Says that a routine which is changing the candidate has done what its reads cannot account for.
#[inline(always)]
pub(crate) fn lose_sight() {
    if current().is_changing.get() {
        end_run(Ending::NeedsWholeValue);
    }
}

/// Says that a routine may overwrite a place, or move what lies there.
pub(crate) fn note_overwritten(offset: usize, size: usize) {
    if !current().is_changing.get() {
        return;
    }

    // SAFETY: a routine changes the candidate only within a run, and no read is under way.
    let candidate = unsafe { &*current().candidate.get() };
    if candidate.holds_struct(offset, size) {
        end_run(Ending::NeedsWholeValue);
    }
}
