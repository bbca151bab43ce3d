//! The mutant switch. Each site asks which arm to take: 0 is the original code.
//!
//! While the original runs, a site with live mutants is *watched*: it notes which of its arms would have
//! changed a value. A test is then run against those mutants only.

use crate::probe;
use crate::protocol::Switch;
use std::sync::atomic::{
    AtomicPtr, AtomicU8, AtomicU16, AtomicU32, AtomicUsize, Ordering::Relaxed,
};

/// The most sites in one build.
pub const MAX_SITES: usize = 1 << 18;
/// The highest arm of a site.
pub const MAX_ARM: u8 = 15;

/// A set of arms, one bit each. Bit 0 says that the site was reached.
pub(crate) type Arms = u16;
pub(crate) const ALL: Arms = Arms::MAX;

const WATCHED: u8 = u8::MAX;

type Table = [AtomicU8; MAX_SITES];

static ORIGINAL: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static WATCHING: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static MUTATING: Table = [const { AtomicU8::new(0) }; MAX_SITES];
static CURRENT: AtomicPtr<Table> = AtomicPtr::new((&raw const ORIGINAL).cast_mut());

static INFECTED: [AtomicU16; MAX_SITES] = [const { AtomicU16::new(0) }; MAX_SITES];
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

/// The suite's runtime and the interpreter know an arm before they have the operands. In a worker those cost nothing to look at.
#[inline(always)]
pub(crate) fn settled(site: u32) -> Option<u8> {
    crate::symbolic::IS_ON.then(|| state(site))
}

/// The suite's runtime counts evaluations. Here a run that panics has all its sites' mutants tried.
#[inline(always)]
pub(crate) fn pending(_site: u32, _change: i32) {}

/// The arm to take. If the site is watched, `infected` says which arms would change a value.
#[inline(always)]
pub(crate) fn on_noting(site: u32, infected: impl FnOnce() -> Arms) -> u8 {
    match state(site) {
        0 => 0,
        WATCHED => {
            note(site, infected);
            0
        }
        arm => arm,
    }
}

#[inline(always)]
fn state(site: u32) -> u8 {
    if crate::symbolic::IS_ON {
        return crate::symbolic::repok_arm(site);
    }
    // SAFETY: the pointer is always to one of the three static tables.
    let table = unsafe { &*CURRENT.load(Relaxed) };
    table[site as usize].load(Relaxed)
}

#[cold]
#[inline(never)]
fn note(site: u32, infected: impl FnOnce() -> Arms) {
    add_infected(site, infected());
}

fn add_infected(site: u32, arms: Arms) {
    let known = INFECTED[site as usize].load(Relaxed);
    INFECTED[site as usize].store(known | arms | 1, Relaxed);
    if known == 0 {
        TOUCHED[TOUCHED_COUNT.fetch_add(1, Relaxed) % MAX_SITES].store(site, Relaxed);
    }
}

/// While it lives, the original code runs, and neither sites nor decisions are noted.
pub struct Unmutated {
    table: *mut Table,
    recording: bool,
}

/// For `debug_assert!`.
#[inline(always)]
pub fn unwatched() -> Unmutated {
    Unmutated {
        table: select(&ORIGINAL),
        recording: probe::set_recording(false),
    }
}

impl Drop for Unmutated {
    #[inline(always)]
    fn drop(&mut self) {
        CURRENT.store(self.table, Relaxed);
        probe::set_recording(self.recording);
    }
}

#[inline(always)]
fn select(table: &'static Table) -> *mut Table {
    let previous = CURRENT.load(Relaxed);
    CURRENT.store((&raw const *table).cast_mut(), Relaxed);
    previous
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
    #[inline]
    pub(crate) fn enter(self) {
        match self {
            Mode::Original => {}
            Mode::Traced => drop(probe::set_recording(true)),
            Mode::Watched => drop(select(&WATCHING)),
            Mode::Mutant(mutant) => {
                MUTATING[mutant.site as usize].store(mutant.arm, Relaxed);
                select(&MUTATING);
            }
        }
    }

    #[inline]
    pub(crate) fn leave(self) {
        if let Mode::Mutant(mutant) = self {
            MUTATING[mutant.site as usize].store(0, Relaxed);
        }
        select(&ORIGINAL);
        probe::set_recording(false);
    }
}

pub(crate) fn watch(site: u32, on: bool) {
    WATCHING[site as usize].store(if on { WATCHED } else { 0 }, Relaxed);
}

/// Moves the sites reached since the last call into `reached`, each with the arms that would change a value.
pub(crate) fn take_reached(reached: &mut Vec<(u32, Arms)>) {
    reached.clear();
    for slot in &TOUCHED[..TOUCHED_COUNT.load(Relaxed).min(MAX_SITES)] {
        let site = slot.load(Relaxed);
        reached.push((site, INFECTED[site as usize].load(Relaxed)));
        INFECTED[site as usize].store(0, Relaxed);
    }
    TOUCHED_COUNT.store(0, Relaxed);
}
