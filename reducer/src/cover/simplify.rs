//! Makes a covering problem smaller, without changing the cost of its cheapest cover.

use super::contains;
use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

/// Adds to `taken` the tests that a cheapest cover needs, and returns the sets that are left to
/// meet.
pub(super) fn simplify(
    mut sets: Vec<Vec<u32>>,
    costs: &[u64],
    taken: &mut BTreeSet<u32>,
) -> Vec<Vec<u32>> {
    // Each rule can make room for the others, so all are repeated until nothing changes.
    loop {
        let size_before = total_size(&sets);

        for set in &sets {
            if let [only_member] = set[..] {
                taken.insert(only_member);
            }
        }
        sets.retain(|set| !set.iter().any(|test| taken.contains(test)));
        sets = minimal_sets(sets);
        drop_dominated_tests(&mut sets, costs);

        if total_size(&sets) == size_before {
            return sets;
        }
    }
}

/// The distinct sets that contain no other, the smallest first. Tests that meet those meet them
/// all: whatever meets {1, 2} meets {1, 2, 3} too.
pub(crate) fn minimal_sets(mut sets: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    sets.sort_by(|a, b| a.len().cmp(&b.len()).then_with(|| a.cmp(b)));

    // Each is filed under one of its members, so a set meets only those filed under its own.
    let mut minimal: Vec<Vec<u32>> = Vec::new();
    let mut filed: HashMap<u32, Vec<usize>> = HashMap::new();
    for set in sets {
        let mut rivals = set.iter().filter_map(|test| filed.get(test)).flatten();
        if rivals.any(|&smaller| is_subset(&minimal[smaller], &set)) {
            continue;
        }

        let least_used = set.iter().min_by_key(|test| filed.get(test).map(Vec::len));
        if let Some(&test) = least_used {
            filed.entry(test).or_default().push(minimal.len());
        }
        minimal.push(set);
    }
    minimal
}

/// Drops each test that another *dominates*, by being in all of its sets at no more cost.
pub(super) fn drop_dominated_tests(sets: &mut [Vec<u32>], costs: &[u64]) {
    let sets_of = sets_of_each_test(sets, costs.len());
    let dominates = |rival: usize, test: usize| {
        costs[rival] <= costs[test] && is_subset(&sets_of[test], &sets_of[rival])
    };

    // In this order a test comes after those that dominate it. So it is only compared with tests
    // that have been kept, and of two equal tests the first stays.
    let mut tests: Vec<usize> = (0..costs.len()).collect();
    tests.retain(|&test| !sets_of[test].is_empty());
    tests.sort_by_key(|&test| (Reverse(sets_of[test].len()), costs[test]));

    let mut kept_in_set = vec![Vec::new(); sets.len()];
    let mut is_kept = vec![false; costs.len()];
    for test in tests {
        // A test that dominates this one is in each of its sets, so the shortest list is enough.
        let rivals = sets_of[test]
            .iter()
            .map(|&set| &kept_in_set[set as usize])
            .min_by_key(|rivals| Vec::len(rivals));
        if rivals
            .into_iter()
            .flatten()
            .any(|&rival| dominates(rival, test))
        {
            continue;
        }

        is_kept[test] = true;
        for &set in &sets_of[test] {
            kept_in_set[set as usize].push(test);
        }
    }

    for set in sets {
        set.retain(|&test| is_kept[test as usize]);
    }
}

/// For each test, the positions of the sets that it is in, in ascending order.
pub(super) fn sets_of_each_test(sets: &[Vec<u32>], test_count: usize) -> Vec<Vec<u32>> {
    let mut sets_of = vec![Vec::new(); test_count];
    for (position, set) in sets.iter().enumerate() {
        for &test in set {
            sets_of[test as usize].push(position as u32);
        }
    }
    sets_of
}

fn is_subset(small: &[u32], large: &[u32]) -> bool {
    small.iter().all(|&member| contains(large, member))
}

fn total_size(sets: &[Vec<u32>]) -> usize {
    sets.iter().map(Vec::len).sum()
}

#[test]
fn a_test_goes_if_another_is_in_all_its_sets_at_no_more_cost() {
    use super::sets;

    let mut problem = sets(&[&[0, 1, 2], &[1, 2, 3], &[3, 4], &[3, 4, 5]]);
    drop_dominated_tests(&mut problem, &[2, 2, 2, 3, 4, 1]);
    assert_eq!(problem, sets(&[&[1], &[1, 3], &[3], &[3, 5]]));
}

#[test]
fn the_only_member_of_a_set_is_taken() {
    let mut taken = BTreeSet::new();
    let unmet = simplify(super::sets(&[&[0], &[0, 1]]), &[1, 1], &mut taken);

    assert!(unmet.is_empty());
    assert_eq!(taken, BTreeSet::from([0]));
}
