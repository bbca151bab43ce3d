//! The cheapest tests that kill every mutant.
//!
//! Each mutant is given as a *set*: the tests that kill it, in ascending order. A *cover* has a
//! test of every set. To find the cheapest is the weighted hitting set problem, which is NP-hard,
//! but kill matrices are so redundant that three steps usually settle it:
//!
//! 1. [`simplify`] takes the tests that every cover needs, and drops the sets and the tests that
//!    cannot matter.
//! 2. [`greedy`] finds a good cover of what is left.
//! 3. [`search`] looks for a cheaper one, by branch and bound. If it comes to its end, the best
//!    cover is proved to be the cheapest. If it gives up, a lower bound says how far off it may be.
//!
//! Take the sets {0}, {0, 1}, {1, 2} and {2, 3}, with equal costs. Test 0 is needed, and meets the
//! first two. Test 2 is in both of the others, so it stands in for 1 and 3, and is then needed too.
//! Step 1 alone has found the cover {0, 2}.
//!
//! Any other requirement is a set in the same way. [`baselines`] has the published heuristics.

mod baselines;
mod greedy;
mod search;
mod simplify;

pub(crate) use simplify::minimal_sets;

use greedy::Choosing;
use repok_model::criterion::Algorithm;
use search::{Ending, Search};
use std::collections::BTreeSet;

/// A cover, and how near it is to the cheapest.
#[derive(Debug, PartialEq)]
pub struct Covered {
    /// In ascending order.
    pub tests: Vec<u32>,
    pub cost: u64,
    /// No cover costs less. If this equals `cost`, the cover is proved to be the cheapest.
    pub lower_bound: u64,
}

/// The cheapest cover of `sets` that can be found, among those that have the `pinned` tests.
///
/// Each set must ascend and have a member. `costs` has the cost of each test, which must be above
/// 0. The search gives up after a fixed amount of work, or once `is_late` says so.
pub fn cover(
    sets: &[Vec<u32>],
    costs: &[u64],
    pinned: &[u32],
    is_late: &dyn Fn() -> bool,
) -> Covered {
    let mut tests: BTreeSet<u32> = pinned.iter().copied().collect();
    let unmet = simplify::simplify(sets.to_vec(), costs, &mut tests);
    let needed_cost = total_cost(&tests, costs);

    let first_cover = greedy::cover(&unmet, costs);
    let first_cost = total_cost(&first_cover, costs);
    let first_bound = search::lower_bound(&unmet, costs);

    let mut search = Search::new(costs, first_cover, first_cost, is_late);
    let bound = match search.branch(unmet, 0) {
        Ending::Complete => search.best_cost,
        Ending::GaveUp => first_bound,
    };

    tests.extend(search.best);
    Covered {
        tests: tests.into_iter().collect(),
        cost: needed_cost + search.best_cost,
        lower_bound: needed_cost + bound,
    }
}

/// As [`cover`], by any algorithm. One that is not exact gives no cover of its own once it `is_late`.
pub fn cover_by(
    algorithm: Algorithm,
    sets: &[Vec<u32>],
    costs: &[u64],
    pinned: &[u32],
    is_late: &dyn Fn() -> bool,
) -> Covered {
    let choose = match algorithm {
        Algorithm::Exact => return cover(sets, costs, pinned, is_late),
        Algorithm::Greedy => baselines::greedy,
        Algorithm::Hgs => baselines::harrold_gupta_soffa,
        Algorithm::Gre => baselines::greedy_redundant_essential,
    };
    let mut unmet = sets.to_vec();
    unmet.retain(|set| !pinned.iter().any(|&test| contains(set, test)));

    let mut tests = [pinned, &choose(&unmet, costs, is_late)].concat();
    tests.sort_unstable();
    unmet.sort_by_key(Vec::len);
    Covered {
        cost: total_cost(&tests, costs),
        lower_bound: total_cost(pinned, costs) + search::lower_bound(&unmet, costs),
        tests,
    }
}

/// The tests that meet a new set, in the order in which each meets the most for its cost.
pub fn by_added_worth(sets: &[Vec<u32>], costs: &[u64]) -> Vec<u32> {
    Choosing::new(sets, costs).finish_greedily()
}

fn total_cost<'a>(tests: impl IntoIterator<Item = &'a u32>, costs: &[u64]) -> u64 {
    tests.into_iter().map(|&test| costs[test as usize]).sum()
}

/// Whether an ascending list has a member.
fn contains(set: &[u32], member: u32) -> bool {
    set.binary_search(&member).is_ok()
}

#[cfg(test)]
fn sets(lists: &[&[u32]]) -> Vec<Vec<u32>> {
    lists.iter().map(|set| set.to_vec()).collect()
}

#[test]
fn a_search_that_is_stopped_says_what_it_knows() {
    let ring_and_one = sets(&[&[1, 2], &[2, 3], &[3, 4], &[4, 5], &[1, 5], &[0]]);
    let stopped = cover(&ring_and_one, &[7, 1, 1, 1, 1, 1], &[], &|| true);

    assert_eq!(stopped.cost, 10);
    assert_eq!(stopped.lower_bound, 9);
}

#[test]
fn dropping_tests_and_sets_in_turn_can_settle_a_cover_with_no_search() {
    let mut chain: Vec<_> = (0..6).map(|test| vec![test, test + 1]).collect();
    chain.push(vec![1, 3, 5]);

    let expected = Covered {
        tests: vec![1, 3, 5],
        cost: 3,
        lower_bound: 3,
    };
    assert_eq!(cover(&chain, &[1; 7], &[], &|| true), expected);
}
