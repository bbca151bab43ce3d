//! The heuristics that papers on suite reduction compare with, as they were published. None looks for
//! spare tests at the end. Where one would break a tie at random, the first test wins.

use super::contains;
use super::greedy::Choosing;
use super::simplify::drop_dominated_tests;
use std::collections::BTreeMap;

/// Chvátal's: takes the test that meets the most unmet sets for its cost.
pub(super) fn greedy(sets: &[Vec<u32>], costs: &[u64], _: &dyn Fn() -> bool) -> Vec<u32> {
    Choosing::new(sets, costs).finish_greedily()
}

/// Meets the smallest sets first, each time by the test that is in the most unmet sets of that size. A tie
/// goes to the test that is in the most of the next size, and so on.
pub(super) fn harrold_gupta_soffa(
    sets: &[Vec<u32>],
    costs: &[u64],
    is_late: &dyn Fn() -> bool,
) -> Vec<u32> {
    let mut by_size: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (position, set) in sets.iter().enumerate() {
        by_size.entry(set.len()).or_default().push(position);
    }

    let mut choosing = Choosing::new(sets, costs);
    for mut of_size in by_size.into_values() {
        while !is_late() {
            of_size.retain(|&set| !choosing.is_met(set));
            let mut counts: BTreeMap<u32, usize> = BTreeMap::new();
            for &test in of_size.iter().flat_map(|&set| &sets[set]) {
                *counts.entry(test).or_default() += 1;
            }

            let most = counts.values().copied().max();
            counts.retain(|_, count| Some(*count) == most);
            match counts
                .into_keys()
                .min_by_key(|&test| unmet_sizes(&choosing, test))
            {
                Some(test) => choosing.take(test),
                None => break,
            }
        }
    }
    choosing.chosen
}

/// In ascending order, and then a size that no set has. The lesser of two such lists has more sets of the
/// first size at which they differ.
fn unmet_sizes(choosing: &Choosing, test: u32) -> Vec<usize> {
    let mut sizes: Vec<usize> = choosing.unmet_sets_of(test).map(<[u32]>::len).collect();
    sizes.sort_unstable();
    sizes.push(usize::MAX);
    sizes
}

/// Takes the *essential* tests, which alone meet some set. Where there are none, it drops each test that
/// another stands for. Only if that leaves none essential does it take one greedily.
pub(super) fn greedy_redundant_essential(
    sets: &[Vec<u32>],
    costs: &[u64],
    is_late: &dyn Fn() -> bool,
) -> Vec<u32> {
    let mut unmet = sets.to_vec();
    let mut chosen = Vec::new();
    while !unmet.is_empty() && !is_late() {
        let mut taken = essential_tests(&unmet);
        if taken.is_empty() {
            drop_dominated_tests(&mut unmet, costs);
            taken = essential_tests(&unmet);
        }
        if taken.is_empty() {
            taken.extend(Choosing::new(&unmet, costs).worthiest());
        }

        unmet.retain(|set| !set.iter().any(|&test| contains(&taken, test)));
        chosen.extend(taken);
    }
    chosen
}

fn essential_tests(sets: &[Vec<u32>]) -> Vec<u32> {
    let mut tests: Vec<u32> = sets
        .iter()
        .filter(|set| set.len() == 1)
        .map(|set| set[0])
        .collect();
    tests.sort_unstable();
    tests.dedup();
    tests
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cover::{cover, cover_by, sets};
    use repok_model::criterion::Algorithm;
    use repok_model::rng::Rng;
    use std::collections::BTreeSet;

    #[test]
    fn greedy_keeps_a_test_that_the_others_see_to_be_spare() {
        let problem = sets(&[&[0, 1], &[0, 2], &[0, 1], &[0, 2], &[1], &[2]]);
        assert_eq!(greedy(&problem, &[1; 3], &|| false), [0, 1, 2]);
        assert_eq!(harrold_gupta_soffa(&problem, &[1; 3], &|| false), [1, 2]);
        assert_eq!(
            greedy_redundant_essential(&problem, &[1; 3], &|| false),
            [1, 2]
        );
    }

    #[test]
    fn a_tie_among_the_smallest_sets_is_broken_by_the_next_size() {
        // Test 0 is in more sets, but test 1 is in one of three members.
        let problem = sets(&[&[0, 1], &[1, 2, 3], &[0, 2, 3, 4], &[0, 2, 3, 5]]);
        assert_eq!(harrold_gupta_soffa(&problem, &[1; 6], &|| false), [1, 0]);
    }

    #[test]
    fn dropping_redundant_tests_makes_others_essential() {
        // Tests 3 and 4 do only part of what 1 and 2 do. Without them, test 0 is never wanted.
        let problem = sets(&[&[0, 1], &[0, 1], &[0, 2], &[0, 2], &[1, 3], &[2, 4]]);
        assert_eq!(
            greedy_redundant_essential(&problem, &[1; 5], &|| false),
            [1, 2]
        );
    }

    #[test]
    fn each_meets_every_set_and_its_bound_is_below_the_exact_cover() {
        let mut rng = Rng(3);
        for _ in 0..200 {
            let mut set = |_| BTreeSet::from_iter((0..3).map(|_| rng.below(12) as u32));
            let problem = Vec::from_iter((0..15).map(|it| Vec::from_iter(set(it))));
            let exact = cover(&problem, &[1; 12], &[4], &|| false).cost;

            for algorithm in [Algorithm::Greedy, Algorithm::Hgs, Algorithm::Gre] {
                let found = cover_by(algorithm, &problem, &[1; 12], &[4], &|| false);
                let is_met = |set: &Vec<u32>| set.iter().any(|it| found.tests.contains(it));
                assert!(problem.iter().all(is_met) && found.tests.contains(&4));
                assert!((found.lower_bound..=found.cost).contains(&exact));
            }
        }
    }
}
