//! A quick cover, which is good but need not be the cheapest.

use super::simplify::sets_of_each_test;

/// A cover that is being chosen, test by test.
pub(super) struct Choosing<'a> {
    sets: &'a [Vec<u32>],
    costs: &'a [u64],
    sets_of: Vec<Vec<u32>>,
    /// For each set, how many of the chosen tests it has.
    times_met: Vec<u32>,
    /// For each test, how many of its sets are unmet.
    gains: Vec<u32>,
    pub(super) chosen: Vec<u32>,
}

impl<'a> Choosing<'a> {
    pub(super) fn new(sets: &'a [Vec<u32>], costs: &'a [u64]) -> Choosing<'a> {
        let sets_of = sets_of_each_test(sets, costs.len());
        Choosing {
            sets,
            costs,
            times_met: vec![0; sets.len()],
            gains: sets_of.iter().map(|sets| sets.len() as u32).collect(),
            sets_of,
            chosen: Vec::new(),
        }
    }

    pub(super) fn take(&mut self, test: u32) {
        self.chosen.push(test);
        for &set in &self.sets_of[test as usize] {
            self.times_met[set as usize] += 1;
            if self.times_met[set as usize] == 1 {
                for &member in &self.sets[set as usize] {
                    self.gains[member as usize] -= 1;
                }
            }
        }
    }

    pub(super) fn is_met(&self, set: usize) -> bool {
        self.times_met[set] > 0
    }

    pub(super) fn unmet_sets_of(&self, test: u32) -> impl Iterator<Item = &[u32]> {
        let sets = self.sets_of[test as usize].iter().map(|&set| set as usize);
        sets.filter(|&set| !self.is_met(set))
            .map(|set| &self.sets[set][..])
    }

    /// The first of the tests that meet the most unmet sets for their cost.
    pub(super) fn worthiest(&self) -> Option<u32> {
        let gain = |test: usize| u128::from(self.gains[test]);
        let cost = |test: usize| u128::from(self.costs[test]);
        let useful = (0..self.costs.len()).filter(|&test| gain(test) > 0);
        let best = useful.min_by(|&a, &b| (gain(b) * cost(a)).cmp(&(gain(a) * cost(b))))?;
        Some(best as u32)
    }

    pub(super) fn finish_greedily(&mut self) -> Vec<u32> {
        while let Some(test) = self.worthiest() {
            self.take(test);
        }
        self.chosen.clone()
    }

    /// Later choices may between them meet all the sets of an earlier one, which is then spare.
    fn drop_spare_tests(&mut self) {
        for position in (0..self.chosen.len()).rev() {
            let sets = &self.sets_of[self.chosen[position] as usize];
            if sets.iter().all(|&set| self.times_met[set as usize] > 1) {
                self.chosen.remove(position);
                for &set in sets {
                    self.times_met[set as usize] -= 1;
                }
            }
        }
    }
}

/// Takes the test that meets the most unmet sets for its cost, until all are met. None is left spare.
pub(super) fn cover(sets: &[Vec<u32>], costs: &[u64]) -> Vec<u32> {
    let mut choosing = Choosing::new(sets, costs);
    choosing.finish_greedily();
    choosing.drop_spare_tests();
    choosing.chosen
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
