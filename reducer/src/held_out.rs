//! How a cover does on mutants that it was not chosen on.
//!
//! A cover kills every mutant that it was chosen to kill, so its score says nothing of other bugs.
//! For a fair figure, the mutants are split in two at random. A cover is chosen on one half, and
//! scored on the other beside random suites of its size.

use crate::cover::cover;
use repok_model::rng::Rng;
use repok_model::suite::HeldOut;
use std::collections::BTreeSet;

/// The number of splits that are averaged.
const SPLITS: u32 = 20;
/// The number of random suites that each split's cover is compared with.
const DRAWS: u32 = 10;

/// The mean results of covers that are chosen on half of the mutants.
///
/// Tests that kill the same mutants can share a *row*, and `weights` has the number of tests in
/// each row. `killers` has, for each mutant, the rows that kill it, in ascending order. `tests`
/// counts all tests, also those that kill nothing and are in no row.
pub fn held_out(killers: &[Vec<u32>], weights: &[u64], tests: u64) -> HeldOut {
    let suite = Suite::new(weights, tests);
    let unit_costs = vec![1; weights.len()];
    let mut mutants = killers.to_vec();
    let mut rng = Rng(1);
    let mut total = HeldOut::default();

    for _ in 0..SPLITS {
        shuffle(&mut mutants, &mut rng);
        let (seen, unseen) = mutants.split_at(mutants.len() / 2);

        // The exact search is stopped at once: the greedy cover is near enough, and far quicker.
        let chosen = cover(seen, &unit_costs, &[], &|| true).tests;
        total.tests += chosen.len() as f64;
        total.mutants += unseen.len() as f64;
        total.killed += count_killed(unseen, &chosen);

        for _ in 0..DRAWS {
            let drawn = suite.draw_rows(chosen.len(), &mut rng);
            total.random += count_killed(unseen, &drawn) / f64::from(DRAWS);
        }
    }

    HeldOut {
        tests: mean(total.tests),
        mutants: mean(total.mutants),
        killed: mean(total.killed),
        random: mean(total.random),
    }
}

/// All tests, numbered row by row. Those that kill nothing come last.
struct Suite {
    /// The number after each row's last test.
    row_ends: Vec<u64>,
    tests: u64,
}

impl Suite {
    fn new(weights: &[u64], tests: u64) -> Suite {
        let mut row_ends = Vec::new();
        let mut end = 0;
        for weight in weights {
            end += weight;
            row_ends.push(end);
        }
        Suite { row_ends, tests }
    }

    /// The rows of `count` different random tests. A test in no row gets the row after the last.
    fn draw_rows(&self, count: usize, rng: &mut Rng) -> Vec<u32> {
        let mut drawn = BTreeSet::new();
        while drawn.len() < count {
            drawn.insert(rng.below(self.tests));
        }

        let row_of = |test| self.row_ends.partition_point(|&end| end <= test) as u32;
        drawn.into_iter().map(row_of).collect()
    }
}

fn shuffle<T>(items: &mut [T], rng: &mut Rng) {
    for position in 1..items.len() {
        let other = rng.below(position as u64 + 1);
        items.swap(position, other as usize);
    }
}

fn count_killed(mutants: &[Vec<u32>], rows: &[u32]) -> f64 {
    mutants
        .iter()
        .filter(|killers| rows.iter().any(|row| killers.binary_search(row).is_ok()))
        .count() as f64
}

/// The mean over all splits, to two decimal places.
fn mean(total: f64) -> f64 {
    (100.0 * total / f64::from(SPLITS)).round() / 100.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cover_kills_no_unseen_mutant_if_none_share_a_killer() {
        let killers: Vec<_> = (0..10).map(|row| vec![row]).collect();
        let result = held_out(&killers, &[1; 10], 10);

        assert_eq!([result.tests, result.mutants, result.killed], [5., 5., 0.]);
        assert!((2.0..3.0).contains(&result.random), "{result:?}");
    }

    #[test]
    fn a_cover_kills_every_unseen_mutant_if_all_share_a_killer() {
        let result = held_out(&vec![vec![0]; 10], &[1], 1000);

        assert_eq!(result.killed, 5.0);
        assert!(result.random < 0.5, "{result:?}");
    }

    /// Published tables must come out the same again.
    #[test]
    fn the_splits_and_the_draws_never_change() {
        let mut rng = Rng(2);
        let mut killers = Vec::new();
        for _ in 0..61 {
            let rows: BTreeSet<u32> = (0..4).map(|_| rng.below(20) as u32).collect();
            killers.push(rows.into_iter().collect());
        }
        let weights: Vec<u64> = (1..=20).collect();

        let expected = HeldOut {
            tests: 6.35,
            mutants: 31.0,
            killed: 24.7,
            random: 20.37,
        };
        assert_eq!(held_out(&killers, &weights, 250), expected);
    }
}
