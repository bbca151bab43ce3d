//! The cheapest set of tests that has a member of each of some sets: exact where a bounded search proves it.

use std::collections::BTreeSet;

/// The search gives up after looking at this many members of sets. Unlike a clock, that is the same in every run.
const EFFORT: u64 = 1_000_000_000;

#[derive(Debug, PartialEq)]
pub struct Covered {
    /// Ascending.
    pub tests: Vec<u32>,
    pub cost: u64,
    /// No cover costs less. If it is `cost`, this one is proved to be the cheapest.
    pub lower_bound: u64,
}

/// Each of `sets` ascends and has a member. `costs` has one for each test, above 0. The search also ends once
/// `is_late` says so.
pub fn cover(
    sets: &[Vec<u32>],
    costs: &[u64],
    pinned: &[u32],
    is_late: &dyn Fn() -> bool,
) -> Covered {
    let mut kept = BTreeSet::from_iter(pinned.iter().copied());
    let mut sets = sets.to_vec();
    loop {
        let size = sets.iter().map(Vec::len).sum::<usize>();
        kept.extend(sets.iter().filter(|set| set.len() == 1).map(|set| set[0]));
        sets.retain(|set| !set.iter().any(|test| kept.contains(test)));
        sets = minimal(sets);
        drop_dominated_tests(&mut sets, costs);
        if size == sets.iter().map(Vec::len).sum::<usize>() {
            break;
        }
    }
    let cost_of = |tests: &mut dyn Iterator<Item = &u32>| {
        tests.map(|&test| costs[test as usize]).sum::<u64>()
    };
    let (fixed, best) = (cost_of(&mut kept.iter()), greedy(&sets, costs));
    let mut search = Search {
        costs,
        least: cost_of(&mut best.iter()),
        best,
        chosen: Vec::new(),
        effort: 0,
        is_late,
    };
    let bound = lower_bound(&sets, costs);
    let is_exact = search.branch(sets, 0);
    kept.extend(&search.best);
    let cost = fixed + search.least;
    Covered {
        tests: Vec::from_iter(kept),
        cost,
        lower_bound: if is_exact { cost } else { fixed + bound },
    }
}

fn is_subset(small: &[u32], large: &[u32]) -> bool {
    small
        .iter()
        .all(|member| large.binary_search(member).is_ok())
}

/// The distinct sets that hold no other, the smallest first. Whatever meets those meets all.
pub(crate) fn minimal(mut sets: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
    sets.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    let mut kept: Vec<Vec<u32>> = Vec::new();
    for set in sets {
        if !kept.iter().any(|small| is_subset(small, &set)) {
            kept.push(set);
        }
    }
    kept
}

/// By test, the positions of the sets that it is in.
fn memberships(sets: &[Vec<u32>], tests: usize) -> Vec<Vec<u32>> {
    let mut all = vec![Vec::new(); tests];
    sets.iter().zip(0..).for_each(|(set, position)| {
        set.iter()
            .for_each(|&test| all[test as usize].push(position))
    });
    all
}

/// Drops each test that another can stand in for, at no more cost.
fn drop_dominated_tests(sets: &mut [Vec<u32>], costs: &[u64]) {
    let memberships = memberships(sets, costs.len());
    let mut order: Vec<usize> = (0..costs.len())
        .filter(|&test| !memberships[test].is_empty())
        .collect();
    order.sort_by_key(|&test| (std::cmp::Reverse(memberships[test].len()), costs[test]));
    let (mut kept_in, mut is_kept) = (
        vec![Vec::<usize>::new(); sets.len()],
        vec![false; costs.len()],
    );
    for test in order {
        let (own, stands_in) = (&memberships[test], |&other: &usize| {
            costs[other] <= costs[test] && is_subset(&memberships[test], &memberships[other])
        });
        let rivals = own
            .iter()
            .map(|&set| &kept_in[set as usize])
            .min_by_key(|rivals| rivals.len());
        if !rivals.is_some_and(|rivals| rivals.iter().any(stands_in)) {
            is_kept[test] = true;
            own.iter().for_each(|&set| kept_in[set as usize].push(test));
        }
    }
    sets.iter_mut()
        .for_each(|set| set.retain(|&test| is_kept[test as usize]));
}

/// Takes the test that meets the most sets for its cost, again and again. Then drops those that became spare.
fn greedy(sets: &[Vec<u32>], costs: &[u64]) -> Vec<u32> {
    let (mut left, mut chosen) = (sets.to_vec(), Vec::new());
    while let Some(test) = by_worth(&left, costs, 0..costs.len() as u32)
        .first()
        .copied()
    {
        left.retain(|set| set.binary_search(&test).is_err());
        chosen.push(test);
    }
    for position in (0..chosen.len()).rev() {
        let test = chosen.remove(position);
        if !sets
            .iter()
            .all(|set| chosen.iter().any(|other| set.binary_search(other).is_ok()))
        {
            chosen.insert(position, test);
        }
    }
    chosen
}

/// Those of `tests` that are in any set, from the most sets for their cost down.
fn by_worth(sets: &[Vec<u32>], costs: &[u64], tests: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut counts = vec![0u128; costs.len()];
    sets.iter()
        .flatten()
        .for_each(|&test| counts[test as usize] += 1);
    let mut tests: Vec<u32> = tests.filter(|&test| counts[test as usize] > 0).collect();
    let times = |a: u32, b: u32| counts[a as usize] * u128::from(costs[b as usize]);
    tests.sort_by(|&a, &b| times(b, a).cmp(&times(a, b)));
    tests
}

/// Each set in turn is charged what its cheapest member has left, and all its members pay that.
fn lower_bound(sets: &[Vec<u32>], costs: &[u64]) -> u64 {
    let mut left = costs.to_vec();
    let charge = |set: &Vec<u32>| {
        let price = set
            .iter()
            .map(|&test| left[test as usize])
            .min()
            .unwrap_or(0);
        set.iter().for_each(|&test| left[test as usize] -= price);
        price
    };
    sets.iter().map(charge).sum()
}

struct Search<'a> {
    costs: &'a [u64],
    best: Vec<u32>,
    least: u64,
    chosen: Vec<u32>,
    effort: u64,
    is_late: &'a dyn Fn() -> bool,
}

impl Search<'_> {
    /// Tries each member of the smallest set. False if it gave up.
    fn branch(&mut self, mut sets: Vec<Vec<u32>>, cost: u64) -> bool {
        self.effort +=
            (self.costs.len() + sets.iter().map(|set| set.len() + 16).sum::<usize>()) as u64;
        sets.sort_by_key(Vec::len);
        if cost + lower_bound(&sets, self.costs) >= self.least {
            return true;
        }
        let Some(smallest) = sets.first() else {
            (self.best, self.least) = (self.chosen.clone(), cost);
            return true;
        };
        for test in by_worth(&sets, self.costs, smallest.iter().copied()) {
            self.chosen.push(test);
            let left = sets
                .iter()
                .filter(|set| set.binary_search(&test).is_err())
                .cloned()
                .collect();
            if self.effort > EFFORT
                || (self.is_late)()
                || !self.branch(left, cost + self.costs[test as usize])
            {
                return false;
            }
            self.chosen.pop();
            // Every cover with this test has now been seen.
            sets.iter_mut()
                .for_each(|set| set.retain(|&other| other != test));
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sets(all: &[&[u32]]) -> Vec<Vec<u32>> {
        all.iter().map(|set| set.to_vec()).collect()
    }

    #[test]
    fn each_step_before_the_search_does_its_part() {
        let mut dominated = sets(&[&[0, 1, 2], &[1, 2, 3], &[3, 4], &[3, 4, 5]]);
        drop_dominated_tests(&mut dominated, &[2, 2, 2, 3, 4, 1]);
        assert_eq!(dominated, sets(&[&[1], &[1, 3], &[3], &[3, 5]]));
        let all = sets(&[&[0, 1], &[0, 2], &[0, 1], &[0, 2], &[1], &[2]]);
        assert_eq!(by_worth(&all, &[9, 2, 3, 1], 0..4), [1, 2, 0]);
        assert_eq!(greedy(&all, &[1; 3]), [1, 2]);
        assert_eq!(
            [
                by_worth(&all, &[7, 6, 30], 0..2),
                by_worth(&all, &[20, 18, 1], 0..2)
            ],
            [[0, 1]; 2]
        );
        assert_eq!(greedy(&all[..4], &[1; 3]), [0]);
        assert_eq!(
            lower_bound(&sets(&[&[0, 1], &[1, 2], &[2, 0]]), &[2, 5, 7]),
            5
        );
    }

    #[test]
    fn a_search_that_is_stopped_says_what_it_knows() {
        let ring = |from: u32| {
            (0..5).map(move |at| Vec::from_iter(BTreeSet::from([from + at, from + (at + 1) % 5])))
        };
        let stopped = cover(
            &Vec::from_iter(ring(1).chain([vec![0]])),
            &[7, 1, 1, 1, 1, 1],
            &[],
            &|| true,
        );
        assert_eq!((stopped.cost, stopped.lower_bound), (10, 9));
        // Dropping spare tests and sets in turn settles this one with no search.
        let chain = sets(&[
            &[0, 1],
            &[1, 2],
            &[2, 3],
            &[3, 4],
            &[4, 5],
            &[5, 6],
            &[1, 3, 5],
        ]);
        assert_eq!(
            cover(&chain, &[1; 7], &[], &|| true),
            Covered {
                tests: vec![1, 3, 5],
                cost: 3,
                lower_bound: 3
            }
        );
    }

    #[test]
    fn the_search_alone_finds_the_cheapest_cover() {
        let mut rng = repok_model::rng::Rng(1);
        for _ in 0..300 {
            let all =
                Vec::from_iter((0..9).map(|_| {
                    Vec::from_iter(BTreeSet::from([(); 3].map(|()| rng.below(8) as u32)))
                }));
            let costs = [(); 8].map(|()| 1 + rng.below(5));
            let covers = (0..256).filter(|bits| {
                all.iter()
                    .all(|set| set.iter().any(|test| bits >> test & 1 == 1))
            });
            let least = covers
                .map(|bits: u64| (0..8).map(|test| costs[test] * (bits >> test & 1)).sum())
                .min();
            let mut search = Search {
                costs: &costs,
                best: Vec::new(),
                least: 99,
                chosen: Vec::new(),
                effort: 0,
                is_late: &|| false,
            };
            assert_eq!((search.branch(all, 0), Some(search.least)), (true, least));
        }
    }

    #[test]
    fn the_search_ends_at_its_effort() {
        let triangle = sets(&[&[0, 1], &[1, 2], &[0, 2]]);
        let search = |effort| {
            let mut search = Search {
                costs: &[1; 3],
                best: Vec::new(),
                least: 3,
                chosen: Vec::new(),
                effort,
                is_late: &|| false,
            };
            (
                search.branch(triangle.clone(), 0),
                search.least,
                search.effort - effort,
            )
        };
        assert_eq!(
            [search(0), search(EFFORT - 57), search(EFFORT - 56)],
            [(true, 2, 104), (false, 3, 78), (false, 3, 57)]
        );
    }
}
