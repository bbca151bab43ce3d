//! A quick cover, which is good but need not be the cheapest.

use super::contains;

/// Takes the test that meets the most unmet sets for its cost, until all are met.
pub(super) fn cover(sets: &[Vec<u32>], costs: &[u64]) -> Vec<u32> {
    let mut unmet = sets.to_vec();
    let mut chosen = Vec::new();
    while let Some(&test) = by_worth(&unmet, costs, 0..costs.len() as u32).first() {
        unmet.retain(|set| !contains(set, test));
        chosen.push(test);
    }

    // Later choices may between them meet all the sets of an earlier one, which is then spare.
    for position in (0..chosen.len()).rev() {
        let test = chosen.remove(position);
        if !is_cover(&chosen, sets) {
            chosen.insert(position, test);
        }
    }
    chosen
}

/// Those of `tests` that are in any set, the worthiest first. A test's *worth* is the number of its
/// sets, divided by its cost.
pub(super) fn by_worth(
    sets: &[Vec<u32>],
    costs: &[u64],
    tests: impl Iterator<Item = u32>,
) -> Vec<u32> {
    let mut set_counts = vec![0u128; costs.len()];
    for set in sets {
        for &test in set {
            set_counts[test as usize] += 1;
        }
    }
    let set_count = |test: u32| set_counts[test as usize];
    let cost = |test: u32| u128::from(costs[test as usize]);

    let mut tests: Vec<u32> = tests.filter(|&test| set_count(test) > 0).collect();
    // The two fractions are multiplied out, so that nothing is rounded.
    tests.sort_by(|&a, &b| (set_count(b) * cost(a)).cmp(&(set_count(a) * cost(b))));
    tests
}

fn is_cover(tests: &[u32], sets: &[Vec<u32>]) -> bool {
    sets.iter()
        .all(|set| tests.iter().any(|&test| contains(set, test)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Test 0 is in four sets, and tests 1 and 2 are in three each.
    fn problem() -> Vec<Vec<u32>> {
        crate::cover::sets(&[&[0, 1], &[0, 2], &[0, 1], &[0, 2], &[1], &[2]])
    }

    #[test]
    fn tests_are_ranked_by_their_sets_for_their_cost() {
        assert_eq!(by_worth(&problem(), &[9, 2, 3, 1], 0..4), [1, 2, 0]);
        assert_eq!(by_worth(&problem(), &[7, 6, 30], 0..2), [0, 1]);
        assert_eq!(by_worth(&problem(), &[20, 18, 1], 0..2), [0, 1]);
    }

    #[test]
    fn the_worthiest_test_stays_unless_later_ones_make_it_spare() {
        assert_eq!(cover(&problem()[..4], &[1; 3]), [0]);
        assert_eq!(cover(&problem(), &[1; 3]), [1, 2]);
    }
}
