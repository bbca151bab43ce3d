//! The mutant switch, which stays as it is for the life of a process.
//!
//! It has the functions of the worker's switch, and `runtime/src/switch.rs` explains them. Tests are
//! mostly built without optimisation, so next to nothing here is inlined into them.

use super::channel::{self, Orders, WATCHING};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub type Arms = u32;
pub const ALL: Arms = u16::MAX as Arms;

/// Facts are noted beside the arms.
#[inline]
pub fn with_fact(arms: Arms, fact: u8) -> Arms {
    arms & ALL | Arms::from(fact) << u16::BITS
}

/// The mutant that is on, as `site << 8 | arm`. `WATCHING` stands for none, in the run that notes
/// which sites are reached.
static STATE: AtomicU64 = AtomicU64::new(0);

/// Turns on the mutant that the orders name.
pub fn obey(orders: &Orders) {
    STATE.store(orders.mutant, Relaxed);
}

#[inline(never)]
pub fn on(site: u32) -> u8 {
    on_noting(site, || ALL)
}

#[inline(never)]
pub fn keep(site: u32) -> bool {
    on_noting(site, || ALL) == 0
}

#[cold]
pub fn no_arm() -> ! {
    unreachable!("the switch chose an arm that was not built")
}

/// The arm to take, unless what the site's mutants would change has to be worked out.
#[inline(never)]
pub fn settled(site: u32) -> Option<u8> {
    (STATE.load(Relaxed) != WATCHING).then(|| on_noting(site, || ALL))
}

#[inline]
pub fn on_noting(site: u32, infected: impl FnOnce() -> Arms) -> u8 {
    match STATE.load(Relaxed) {
        WATCHING => note(site, infected()),
        mutant if mutant >> 8 == u64::from(site) => {
            note(site, 0);
            return mutant as u8;
        }
        _ => {}
    }
    0
}

/// Notes that a site was reached, and that these arms would have changed a value.
#[inline(never)]
pub(super) fn note(site: u32, arms: Arms) {
    // Arm 0 is the original, so its bit is free to say that the site was reached.
    let arms = arms | 1;

    // A load is far cheaper than a locked write, and nearly always shows that there is nothing new.
    if let Some(site) = channel::site(site).filter(|site| site.arms.load(Relaxed) & arms != arms) {
        site.arms.fetch_or(arms, Relaxed);
    }
}

/// Counts the start of an evaluation as 1, and its end as -1.
#[inline]
pub fn pending(site: u32, change: i32) {
    if let Some(site) = channel::site(site) {
        site.pending.fetch_add(change, Relaxed);
    }
}

/// What a `debug_assert!` calls is mutated like any other code.
#[inline(always)]
pub fn unwatched() {}
