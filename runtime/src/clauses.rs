//! Lets a search run the clauses of a checker's conjunctions in another order than the written one.

use crate::global::Global;
use crate::search;

pub const MAX_CONJUNCTIONS: usize = 32;
pub const MAX_CLAUSES: usize = 16;

/// The position of each clause that is run, plus one. 0 leaves it in its place.
static ORDERS: Global<[[u8; MAX_CLAUSES]; MAX_CONJUNCTIONS]> =
    Global::new([[0; MAX_CLAUSES]; MAX_CONJUNCTIONS]);

/// The clause to run at this turn. On an ordinary value they run as written, so no trace depends on the order.
#[inline(always)]
pub fn at(conjunction: usize, turn: usize) -> usize {
    // SAFETY: the table is written only between searches.
    match unsafe { (*ORDERS.get())[conjunction][turn] } {
        clause @ 1.. if search::is_running() => usize::from(clause - 1),
        _ => turn,
    }
}

pub(crate) fn set(orders: &[Vec<u8>]) {
    let mut table = [[0; MAX_CLAUSES]; MAX_CONJUNCTIONS];
    for (row, order) in table.iter_mut().zip(orders) {
        row.iter_mut()
            .zip(order)
            .for_each(|(slot, clause)| *slot = clause + 1);
    }
    // SAFETY: no checker is running.
    unsafe { *ORDERS.get() = table };
}
