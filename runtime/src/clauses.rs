//! Lets a search run the clauses of a checker's conjunctions in another order than the written one.
//!
//! The order decides which fields are read first, and so how many candidates are explored. To try
//! another order without another build, `a && b && c` is rewritten as a loop of three turns, and
//! each turn asks [`at`] which clause to run.

#![forbid(unsafe_code)]

use crate::running;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Any further conjunctions of a checker run as written.
pub const MAX_CONJUNCTIONS: usize = 32;
/// A conjunction with more clauses runs as written.
pub const MAX_CLAUSES: usize = 16;

/// By conjunction and turn: the position of the clause to run, plus one. 0 is the written order.
static ORDERS: [[AtomicU8; MAX_CLAUSES]; MAX_CONJUNCTIONS] =
    [const { [const { AtomicU8::new(0) }; MAX_CLAUSES] }; MAX_CONJUNCTIONS];

/// The clause to run at this turn. On an ordinary value the clauses run as written, so that no
/// trace depends on the order.
#[inline(always)]
pub fn at(conjunction: usize, turn: usize) -> usize {
    match ORDERS[conjunction][turn].load(Relaxed) {
        clause @ 1.. if running::is_on_candidate() => usize::from(clause - 1),
        _ => turn,
    }
}

/// Sets the order of each conjunction. One that is missing or empty runs as written.
pub(crate) fn set(orders: &[Vec<u8>]) {
    for slot in ORDERS.as_flattened() {
        slot.store(0, Relaxed);
    }

    for (row, order) in ORDERS.iter().zip(orders) {
        for (slot, clause) in row.iter().zip(order) {
            slot.store(clause + 1, Relaxed);
        }
    }
}
