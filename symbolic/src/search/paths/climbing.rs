//! Goes after an outcome that no condition on the input leads to, since earlier decisions settle it.
//!
//! `if errors.is_empty()` after 30 checks is one. Only one path in 2^30 takes it, and flipping at random
//! does not find that. But such outcomes mostly lie where little was done before them, or much. So a run that
//! comes to their decision is changed one branch at a time, and each change is kept that makes it shorter.
//! The same is then done to make it longer.

use super::Explorer;
use crate::inputs::Assignment;
use crate::machine::{Literal, Program};
use std::cmp::Ordering;

/// Of the conditions after the one that is flipped, this many are kept where not all can be. They are
/// the ones that lead to the decision.
const LAST_CONDITIONS: usize = 3;

/// An input that has been run.
#[derive(Clone)]
pub(super) struct Tried {
    pub(super) assignment: Assignment,
    pub(super) literals: Vec<Literal>,
    pub(super) outcomes: Vec<u32>,
    pub(super) instructions: u64,
}

impl Explorer<'_, '_> {
    /// It ends when the count of queries reaches `most_queries`.
    pub(super) fn climb(
        &mut self,
        program: &mut Program,
        most_queries: u64,
        is_stopped: &dyn Fn() -> bool,
    ) {
        for direction in [Ordering::Less, Ordering::Greater] {
            // The outcomes of one decision are numbered in a row, so a neighbour is of the same one.
            let uncovered = self.uncovered.clone().into_iter().flatten();
            let pairs = uncovered.flat_map(|it| [(it, it + 1), (it, it.wrapping_sub(1))]);
            for (wanted, neighbour) in pairs {
                let Some(mut best) = self.first_takers.get(&neighbour).cloned() else {
                    continue;
                };

                let mut position = 0;
                while position < best.literals.len() && self.lacks(wanted) {
                    if self.flipper.queries >= most_queries || is_stopped() {
                        return;
                    }
                    if let Some(tried) = self.try_flipping(program, &best, position)
                        && tried.outcomes.contains(&neighbour)
                        && tried.instructions.cmp(&best.instructions) == direction
                    {
                        best = tried;
                    }
                    position += 1;
                }
            }
        }
    }

    fn lacks(&self, outcome: u32) -> bool {
        (self.uncovered.as_ref()).is_some_and(|uncovered| uncovered.contains(&outcome))
    }

    /// Runs an input that goes the other way at one position of a path, and is otherwise much the same.
    fn try_flipping(
        &mut self,
        program: &mut Program,
        from: &Tried,
        position: usize,
    ) -> Option<Tried> {
        let (before, rest) = from.literals.split_at(position);
        let (Literal::Holds(condition), after) = rest.split_first()? else {
            return None;
        };
        let flipped = [Literal::Holds(condition.opposite())];

        let last = &after[after.len().saturating_sub(LAST_CONDITIONS)..];
        let solved = [after, last].into_iter().find_map(|kept| {
            let path = [before, kept].concat();
            self.flipper
                .solve(from.assignment.clone(), &path, &flipped)
                .ok()
        });
        self.try_input(program, solved?)
    }
}
