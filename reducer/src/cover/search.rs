//! The exact search for the cheapest cover, by branch and bound.
//!
//! Every cover has a member of the smallest set, so the search tries each of those in turn, and
//! covers what is left in the same way. It leaves a branch as soon as a [`lower_bound`] shows that
//! the branch cannot beat the best cover so far.

use super::contains;
use super::greedy::by_worth;

/// The search gives up after about this many looks at members of sets. Unlike a limit on time, this
/// gives the same cover in every run.
const MAX_EFFORT: u64 = 1_000_000_000;
/// The effort of copying a set, besides that of its members.
const EFFORT_PER_SET: usize = 16;
/// Each level of the search holds a copy of its sets. It gives up where those would pass about 200 MB.
const MOST_HELD: usize = 50_000_000;

#[derive(Debug, PartialEq)]
pub(super) enum Ending {
    /// No cover in the branch is cheaper than the best.
    Complete,
    GaveUp,
}

pub(super) struct Search<'a> {
    /// The cheapest cover so far.
    pub(super) best: Vec<u32>,
    pub(super) best_cost: u64,
    costs: &'a [u64],
    /// The tests that were taken on the way to the current branch.
    chosen: Vec<u32>,
    effort: u64,
    /// The size of the sets of all the levels above the current one.
    held: usize,
    is_late: &'a dyn Fn() -> bool,
}

impl<'a> Search<'a> {
    /// A search for a cover that is cheaper than `best`.
    pub(super) fn new(
        costs: &'a [u64],
        best: Vec<u32>,
        best_cost: u64,
        is_late: &'a dyn Fn() -> bool,
    ) -> Search<'a> {
        Search {
            best,
            best_cost,
            costs,
            chosen: Vec::new(),
            effort: 0,
            held: 0,
            is_late,
        }
    }

    /// Tries every way to meet the `unmet` sets by adding to the chosen tests, which cost `spent`.
    pub(super) fn branch(&mut self, mut unmet: Vec<Vec<u32>>, spent: u64) -> Ending {
        let set_effort: usize = unmet.iter().map(|set| set.len() + EFFORT_PER_SET).sum();
        self.effort += (self.costs.len() + set_effort) as u64;

        unmet.sort_by_key(Vec::len);
        if spent + lower_bound(&unmet, self.costs) >= self.best_cost {
            return Ending::Complete;
        }
        let Some(smallest) = unmet.first() else {
            self.best = self.chosen.clone();
            self.best_cost = spent;
            return Ending::Complete;
        };

        for test in by_worth(&unmet, self.costs, smallest.iter().copied()) {
            if self.effort > MAX_EFFORT || self.held > MOST_HELD || (self.is_late)() {
                return Ending::GaveUp;
            }

            let still_unmet = unmet.iter().filter(|set| !contains(set, test));
            let still_unmet = still_unmet.cloned().collect();
            self.chosen.push(test);
            self.held += set_effort;
            if self.branch(still_unmet, spent + self.costs[test as usize]) == Ending::GaveUp {
                return Ending::GaveUp;
            }
            self.chosen.pop();
            self.held -= set_effort;

            // Every cover with this test has been seen, so the other branches do without it.
            for set in &mut unmet {
                set.retain(|&other| other != test);
            }
        }
        Ending::Complete
    }
}

/// A cost that no cover of `sets` is below.
///
/// Each test has its cost as a budget. Each set in turn gets a price, the least budget that any of
/// its members has left, and all its members pay that. A cover has a member of every set, so its
/// tests have between them paid every price, and none has paid more than it costs.
pub(super) fn lower_bound(sets: &[Vec<u32>], costs: &[u64]) -> u64 {
    let mut budgets = costs.to_vec();
    let mut bound = 0;
    for set in sets {
        let price = set.iter().map(|&test| budgets[test as usize]).min();
        let price = price.unwrap_or_default();
        for &test in set {
            budgets[test as usize] -= price;
        }
        bound += price;
    }
    bound
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cover::sets;
    use repok_model::rng::Rng;
    use std::collections::BTreeSet;

    fn triangle() -> Vec<Vec<u32>> {
        sets(&[&[0, 1], &[1, 2], &[0, 2]])
    }

    /// Tries every subset of eight tests.
    fn cheapest_by_brute_force(sets: &[Vec<u32>], costs: &[u64; 8]) -> u64 {
        let has = |subset: u32, test: u32| subset >> test & 1 == 1;
        let is_cover = |&subset: &u32| {
            sets.iter()
                .all(|set| set.iter().any(|&test| has(subset, test)))
        };
        let cost = |subset: u32| {
            let tests = (0..8).filter(|&test| has(subset, test));
            tests.map(|test| costs[test as usize]).sum()
        };
        (0..256).filter(is_cover).map(cost).min().unwrap()
    }

    #[test]
    fn the_bound_is_the_sum_of_the_prices() {
        assert_eq!(lower_bound(&triangle(), &[2, 5, 7]), 2 + 3);
    }

    #[test]
    fn the_search_alone_finds_the_cheapest_cover() {
        let mut rng = Rng(1);
        for _ in 0..300 {
            let mut problem = Vec::new();
            for _ in 0..9 {
                let set: BTreeSet<u32> = (0..3).map(|_| rng.below(8) as u32).collect();
                problem.push(set.into_iter().collect());
            }
            let costs = std::array::from_fn(|_| 1 + rng.below(5));
            let cheapest = cheapest_by_brute_force(&problem, &costs);

            let mut search = Search::new(&costs, Vec::new(), 99, &|| false);
            assert_eq!(search.branch(problem, 0), Ending::Complete);
            assert_eq!(search.best_cost, cheapest);
        }
    }

    #[test]
    fn the_search_ends_at_its_effort() {
        // The ending, the best cost and the effort used, when only so much effort is left.
        let search_with = |effort_left: u64| {
            let mut search = Search::new(&[1; 3], Vec::new(), 3, &|| false);
            search.effort += MAX_EFFORT - effort_left;
            let ending = search.branch(triangle(), 0);
            (
                ending,
                search.best_cost,
                search.effort + effort_left - MAX_EFFORT,
            )
        };

        assert_eq!(search_with(MAX_EFFORT), (Ending::Complete, 2, 104));
        assert_eq!(search_with(57), (Ending::GaveUp, 3, 78));
        assert_eq!(search_with(56), (Ending::GaveUp, 3, 57));
    }
}
