//! The mutant switch, by which all the mutants of a crate live in one build.
//!
//! Each place that has mutants is a numbered *site*, and is rewritten to ask which *arm* to take.
//! Arm 0 is the original code. In outline, `a < b` at site 7 becomes:
//!
//! ```text
//! match infect::compare(7, LT, &a, &b) {
//!     0 => a < b,
//!     LE => a <= b,
//!     NE => a != b,
//!     _ => switch::no_arm(),
//! }
//! ```
//!
//! The answer is one byte of a table with a byte for each site. There are three tables, so that
//! changing between the original and a mutant is one store of a pointer:
//!
//! | Table | Holds |
//! |---|---|
//! | `ORIGINAL` | 0 everywhere. Checkers and conditions always run under it |
//! | `WATCHING` | `WATCHED` at each site that still has live mutants |
//! | `MUTATING` | One mutant's arm at its site |
//!
//! Each thread has its own pointer, so that a checker on one cannot turn the mutant off for another.
//! That of a thread which the routine starts is to `FOLLOWING`, whose bytes all say to look in the
//! table of the current run.
//!
//! # Infection
//!
//! Running every mutant on every test would waste most runs. So each test first runs the original,
//! and a watched site notes which of its arms *would have* given another value: those are
//! *infected*. With `a = 1` and `b = 2` above, `<=` and `!=` both agree with `<`. If that is so
//! each time that the site is reached, they would run exactly as the original did, and the test is
//! not run against them. [`crate::infect`] works this out for each kind of site.

use crate::protocol::Switch;
use crate::wire::messages;
use crate::{probe, symbolic};
use std::cell::Cell;
use std::sync::atomic::{
    AtomicBool, AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicUsize, Ordering::Relaxed,
};

/// The most sites in one build.
pub const MAX_SITES: usize = 1 << 18;
/// The highest arm of a site.
pub const MAX_ARM: u8 = 15;

/// A set of arms, one bit each. Bit 0 says that the site was reached.
pub(crate) type Arms = u16;
pub(crate) const ALL: Arms = Arms::MAX;

/// In a table, in place of an arm: take arm 0, and note which arms are infected.
const WATCHED: u8 = u8::MAX;
/// In a table, in place of an arm: look in the table that [`OF_RUN`] points to.
const FOLLOW: u8 = WATCHED - 1;

type Table = [AtomicU8; MAX_SITES];

static ORIGINAL: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static WATCHING: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static MUTATING: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static FOLLOWING: Table = [const { AtomicU8::new(FOLLOW) }; MAX_SITES];

/// The table that the routine was last entered with. It stays when the routine returns, for the
/// threads that are still at work then, except while a checker runs.
static OF_RUN: AtomicPtr<Table> = AtomicPtr::new((&raw const ORIGINAL).cast_mut());
/// Whether [`unwatched`] leaves the mutant on: see [`Extent::Whole`].
static IS_WHOLE: AtomicBool = AtomicBool::new(false);

thread_local! {
    static CURRENT: Cell<&'static Table> = const { Cell::new(&FOLLOWING) };
}

/// By site, the arms that the current run has infected.
static INFECTED: [AtomicU16; MAX_SITES] = [const { AtomicU16::new(0) }; MAX_SITES];
/// The sites that have an entry in `INFECTED`, so that it need not be scanned after each run.
static TOUCHED: [AtomicU32; MAX_SITES] = [const { AtomicU32::new(0) }; MAX_SITES];
static TOUCHED_COUNT: AtomicUsize = AtomicUsize::new(0);

/// The arm to take at a site whose mutants always change something.
#[inline(always)]
pub fn on(site: u32) -> u8 {
    on_noting(site, || ALL)
}

/// Whether the statement or match arm at a site stays.
#[inline(always)]
pub fn keep(site: u32) -> bool {
    on(site) == 0
}

/// For the arms of a site that no mutant has.
#[cold]
pub fn no_arm() -> ! {
    unreachable!("the switch chose an arm that was not built")
}

/// The arm to take, if it is better not to look at the site's operands. That is so under the
/// interpreter. In a worker the look is optimised away unless the site is watched.
#[inline(always)]
pub(crate) fn settled(site: u32) -> Option<u8> {
    symbolic::IS_ON.then(|| state(site))
}

/// The runtime of a crate's own tests counts here the evaluations that a panic cuts short. A worker
/// has no need to: after a panic, it tries all the mutants of each site that was reached.
#[inline(always)]
pub(crate) fn pending(_site: u32, _change: i32) {}

/// That runtime also notes facts.
#[inline(always)]
pub(crate) fn with_fact(arms: Arms, _fact: u8) -> Arms {
    arms
}

/// The arm to take. If the site is watched, `infected` says which arms would change a value.
#[inline(always)]
pub(crate) fn on_noting(site: u32, infected: impl FnOnce() -> Arms) -> u8 {
    match state(site) {
        0 => 0,
        state if symbolic::IS_ON => state,
        state => resolve(site, state, infected),
    }
}

#[inline(always)]
fn state(site: u32) -> u8 {
    if symbolic::IS_ON {
        return symbolic::repok_arm(site);
    }

    CURRENT.get()[site as usize].load(Relaxed)
}

/// The arm to take at a site whose byte is not 0.
#[cold]
#[inline(never)]
fn resolve(site: u32, mut state: u8, infected: impl FnOnce() -> Arms) -> u8 {
    if state == FOLLOW {
        // SAFETY: the pointer is always to a static table.
        state = unsafe { &*OF_RUN.load(Relaxed) }[site as usize].load(Relaxed);
    }
    if state != WATCHED {
        return state;
    }

    let infected = infected();
    add_visit(Visit { site, infected });
    0
}

/// Notes that the current run has reached a site.
pub(crate) fn add_visit(Visit { site, infected }: Visit) {
    let noted = &INFECTED[site as usize];
    let arms = infected | 1;

    // A load is far cheaper than a locked write, and in a loop it mostly shows nothing new.
    if noted.load(Relaxed) & arms != arms && noted.fetch_or(arms, Relaxed) == 0 {
        // A thread that outlives the run may go on listing sites after they were taken.
        let slot = TOUCHED_COUNT.fetch_add(1, Relaxed) % MAX_SITES;
        TOUCHED[slot].store(site, Relaxed);
    }
}

/// While it lives, this thread runs the original code, and notes neither sites nor decisions.
pub struct Unmutated {
    table: &'static Table,
    recording: bool,
}

/// Stands before code that is no part of what is being tested, such as a `debug_assert!`.
#[inline(always)]
pub fn unwatched() -> Unmutated {
    let keeps_table = symbolic::IS_ON || IS_WHOLE.load(Relaxed);
    let table = if symbolic::IS_ON {
        &ORIGINAL
    } else {
        CURRENT.get()
    };
    if !keeps_table {
        select(&ORIGINAL);
    }
    Unmutated {
        table,
        recording: probe::set_recording(false),
    }
}

impl Drop for Unmutated {
    #[inline(always)]
    fn drop(&mut self) {
        select(self.table);
        probe::set_recording(self.recording);
    }
}

/// Runs a check of what the routine has left, with the original code on every thread: the check may
/// start threads, or share a pool with the routine. It must not unwind.
#[inline]
pub(crate) fn on_all_threads_unmutated(check: impl FnOnce() -> bool) -> bool {
    let of_run = OF_RUN.load(Relaxed);
    OF_RUN.store((&raw const ORIGINAL).cast_mut(), Relaxed);
    let holds = check();
    OF_RUN.store(of_run, Relaxed);
    holds
}

/// Makes a table this thread's. The interpreter has its own way to choose arms.
#[inline(always)]
fn select(table: &'static Table) {
    if !symbolic::IS_ON {
        CURRENT.set(table);
    }
}

/// How much of a run a mutant is on for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// The routine, but for the assertions and the checkers that it calls.
    Routine,
    /// Those too, and the code that builds the inputs. Any of them may fill a static for the
    /// routine to read, and that must not hide the mutants of the code that fills it.
    Whole,
}

/// Which code a routine runs.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Original,
    /// The original, recording its decisions.
    Traced,
    /// The original, noting what the live mutants would change.
    Watched,
    Mutant(Switch),
}

impl Mode {
    /// Stands before all the code of a run.
    #[inline]
    pub(crate) fn start_run(self, extent: Extent) {
        if let Mode::Mutant(mutant) = self {
            MUTATING[mutant.site as usize].store(mutant.arm, Relaxed);
        }

        select(&ORIGINAL);
        IS_WHOLE.store(extent == Extent::Whole, Relaxed);
        if extent == Extent::Whole {
            self.enter();
        }
    }

    /// Stands before the routine's own code.
    #[inline]
    pub(crate) fn enter(self) {
        let table = match self {
            Mode::Original => return,
            Mode::Traced => {
                probe::set_recording(true);
                return;
            }
            Mode::Watched => &WATCHING,
            Mode::Mutant(_) => &MUTATING,
        };
        OF_RUN.store((&raw const *table).cast_mut(), Relaxed);
        select(table);
    }

    /// Stands after the routine's own code. The threads that it has started keep the mutant.
    #[inline]
    pub(crate) fn leave(self) {
        select(&ORIGINAL);
        probe::set_recording(false);
    }

    /// Makes way for another run in this process.
    #[inline]
    pub(crate) fn end_run(self) {
        if let Mode::Mutant(mutant) = self {
            MUTATING[mutant.site as usize].store(0, Relaxed);
        }
        OF_RUN.store((&raw const ORIGINAL).cast_mut(), Relaxed);
    }
}

/// Sets whether a site notes its infected arms under [`Mode::Watched`].
pub(crate) fn set_watched(site: u32, is_watched: bool) {
    let state = if is_watched { WATCHED } else { 0 };
    WATCHING[site as usize].store(state, Relaxed);
}

messages! {
    /// A watched site that a run has reached.
    #[derive(Copy)]
    pub struct Visit {
        pub site: u32,
        /// The arms that would have changed a value.
        pub infected: u16,
    }
}

/// Moves the sites that were reached since the last call into `visits`.
pub(crate) fn take_visits(visits: &mut Vec<Visit>) {
    visits.clear();
    let count = TOUCHED_COUNT.load(Relaxed).min(MAX_SITES);
    for slot in &TOUCHED[..count] {
        let site = slot.load(Relaxed);
        let infected = INFECTED[site as usize].load(Relaxed);
        visits.push(Visit { site, infected });
        INFECTED[site as usize].store(0, Relaxed);
    }
    TOUCHED_COUNT.store(0, Relaxed);
}
