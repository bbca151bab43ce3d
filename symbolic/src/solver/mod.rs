//! Finds values of the variables under which some conditions hold.
//!
//! A query goes through four steps:
//!
//! 1. Conditions that have nothing to do with the wanted ones are left out. Their variables keep
//!    the values that they have, which are known to meet them.
//! 2. What remains is looked up among the earlier queries, since many paths ask the same.
//! 3. `blast` turns the terms into a `circuit`, which a SAT solver solves.
//! 4. `tidy` makes the solution change as little, and be as small, as it can.
//!
//! The circuit leaves out the arithmetic of floats. Where there is any, `descent` goes on from the
//! circuit's answer, and changes variables until the `distance` to each condition is zero.

mod blast;
mod circuit;
mod descent;
mod distance;
#[cfg(test)]
mod tests;
mod tidy;

use crate::term::{Condition, Terms};
use blast::Blaster;
use circuit::Satisfiable;
use repok_model::id::Digest;
use rustc_hash::FxHashMap;

/// A query that takes the SAT solver more conflicts is too hard.
const MOST_CONFLICTS: u64 = 30_000;

/// The same where there are floats, and so another way to go on.
const MOST_CONFLICTS_WITH_FLOATS: u64 = 1_000;

/// A value for each variable that the query is about, in the order of their numbers.
pub(crate) type Answer = Result<Vec<Binding>, Unsolved>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Binding {
    pub(crate) variable: u32,
    pub(crate) bits: u128,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unsolved {
    Impossible,
    TooHard,
    /// A search for floats has ended without any. That does not show that there are none.
    NotFound,
}

pub(crate) struct Solver {
    /// That of a [budget](repok_model::symbolic::Budget::effort).
    effort: u64,
    /// The answers so far, by a hash of their conditions.
    answers: FxHashMap<u128, Answer>,
}

impl Solver {
    pub(crate) fn new(effort: u64) -> Solver {
        let answers = FxHashMap::default();
        Solver { effort, answers }
    }

    /// Makes `wanted` hold, and keeps the `path`, which holds under the variables' `old` bits.
    pub(crate) fn solve(
        &mut self,
        terms: &Terms,
        path: &[Condition],
        wanted: &[Condition],
        old: impl Fn(u32) -> u128,
    ) -> Answer {
        let conditions = related(terms, path, wanted);
        let answer = self.answers.entry(hash(&conditions));
        answer
            .or_insert_with(|| solve_afresh(terms, &conditions, self.effort, old))
            .clone()
    }
}

/// The wanted conditions, and those of the path that share variables with them, directly or through
/// others. To make `x < y` hold on the path `y < z, w == 0`, it takes `y < z` and leaves `w == 0`.
fn related(terms: &Terms, path: &[Condition], wanted: &[Condition]) -> Vec<Condition> {
    let variables_of = |condition: &Condition| terms.facts(condition.term).variables;

    let mut related = wanted.to_vec();
    let mut others = path.to_vec();
    loop {
        let variables = related
            .iter()
            .fold(0, |set, condition| set | variables_of(condition));
        let count = related.len();
        related.extend(others.extract_if(.., |other| variables_of(other) & variables != 0));
        if related.len() == count {
            break;
        }
    }

    // In a fixed order, the same conditions have the same hash on whichever path they were met.
    related.sort_unstable();
    related
}

fn hash(conditions: &[Condition]) -> u128 {
    let encode = |&Condition { term, holds }| (term.0 << 1 | u32::from(holds)).to_le_bytes();
    let bytes: Vec<u8> = conditions.iter().flat_map(encode).collect();
    Digest::wide(&bytes)
}

fn solve_afresh(
    terms: &Terms,
    conditions: &[Condition],
    effort: u64,
    old: impl Fn(u32) -> u128,
) -> Answer {
    if !conditions.iter().any(|it| terms.facts(it.term).has_float) {
        return solve_circuit(terms, conditions, effort, MOST_CONFLICTS, old);
    }

    let guess = match solve_circuit(terms, conditions, effort, MOST_CONFLICTS_WITH_FLOATS, &old) {
        Err(Unsolved::Impossible) => return Err(Unsolved::Impossible),
        other => other.unwrap_or_default(),
    };
    descent::solve(terms, conditions, &guess, old).ok_or(Unsolved::NotFound)
}

fn solve_circuit(
    terms: &Terms,
    conditions: &[Condition],
    effort: u64,
    most_conflicts: u64,
    old: impl Fn(u32) -> u128,
) -> Answer {
    let mut blaster = Blaster::new(terms);
    for &condition in conditions {
        blaster.require(condition).ok_or(Unsolved::TooHard)?;
    }

    let affordable = effort / u64::from(blaster.circuit.wire_count()).max(1);
    match blaster.circuit.solve(&[], affordable.min(most_conflicts)) {
        Satisfiable::Yes => Ok(tidy::tidy(blaster, old)),
        Satisfiable::No => Err(Unsolved::Impossible),
        Satisfiable::Unknown => Err(Unsolved::TooHard),
    }
}
