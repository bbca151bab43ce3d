//! How a cover does on mutants that it was not chosen on.

use crate::cover;
use repok_model::rng::Rng;
use repok_model::suite::HeldOut;

const SPLITS: u32 = 20;
/// The random suites that each split's cover is set beside.
const DRAWS: u32 = 10;

/// `killers` has the ascending rows that kill each mutant. Each row stands for `weights` tests, and `tests` counts
/// also those that kill nothing.
pub fn held_out(killers: &[Vec<u32>], weights: &[u64], tests: u64) -> HeldOut {
    let (mut rng, mut sum, mut order) = (Rng(1), HeldOut::default(), Vec::from_iter(killers));
    let ends = Vec::from_iter(weights.iter().scan(0, |end, weight| {
        *end += weight;
        Some(*end)
    }));
    for _ in 0..SPLITS {
        (1..order.len()).for_each(|at| order.swap(at, rng.below(at as u64 + 1) as usize));
        let (seen, unseen) = order.split_at(order.len() / 2);
        let killed = |rows: &[u32]| {
            unseen
                .iter()
                .filter(|own| rows.iter().any(|row| own.binary_search(row).is_ok()))
                .count() as f64
        };
        // The greedy cover is near enough, and costs the same in every run.
        let chosen = cover(
            &Vec::from_iter(seen.iter().copied().cloned()),
            &vec![1; weights.len()],
            &[],
            &|| true,
        )
        .tests;
        for _ in 0..DRAWS {
            let mut drawn = std::collections::BTreeSet::new();
            while drawn.len() < chosen.len() {
                drawn.insert(rng.below(tests));
            }
            sum.random += killed(&Vec::from_iter(
                drawn
                    .iter()
                    .map(|&test| ends.partition_point(|&end| end <= test) as u32),
            )) / f64::from(DRAWS);
        }
        (sum.tests, sum.mutants, sum.killed) = (
            sum.tests + chosen.len() as f64,
            sum.mutants + unseen.len() as f64,
            sum.killed + killed(&chosen),
        );
    }
    let mean = |sum: f64| (100.0 * sum / f64::from(SPLITS)).round() / 100.0;
    HeldOut {
        tests: mean(sum.tests),
        mutants: mean(sum.mutants),
        killed: mean(sum.killed),
        random: mean(sum.random),
    }
}

#[test]
fn a_cover_kills_unseen_mutants_only_as_far_as_they_share_killers() {
    let apart = held_out(&Vec::from_iter((0..10).map(|row| vec![row])), &[1; 10], 10);
    assert!(
        (apart.tests, apart.mutants, apart.killed) == (5.0, 5.0, 0.0)
            && (2.0..3.0).contains(&apart.random),
        "{apart:?}"
    );
    let together = held_out(&vec![vec![0]; 10], &[1], 1000);
    assert!(
        together.killed == 5.0 && together.random < 0.5,
        "{together:?}"
    );

    // Published tables must come out the same again.
    let mut rng = Rng(2);
    let killers = Vec::from_iter((0..61).map(|_| {
        Vec::from_iter(std::collections::BTreeSet::from(
            [(); 4].map(|()| rng.below(20) as u32),
        ))
    }));
    assert_eq!(
        held_out(&killers, &Vec::from_iter(1..=20), 250),
        HeldOut {
            tests: 6.35,
            mutants: 31.0,
            killed: 24.7,
            random: 20.37
        }
    );
}
