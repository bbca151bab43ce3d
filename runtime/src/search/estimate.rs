//! Estimates the size of a search from random descents of its tree, after Knuth.
//!
//! A plain descent nearly always ends at an early rejection. This one tries several alternatives at
//! each choice, counts those that end there, and goes on through some that do not. Each of those
//! then stands for the ones that were dropped.
//!
//! A descent's *width* is how many it goes on through. Narrow descents are cheap and tell a
//! hopeless search from a small one, but they seldom reach the few deep branches that hold most of
//! a red-black tree's candidates. A wide one does, and so can say how long a search will take.

#![forbid(unsafe_code)]

use super::{Answer, Search};
use crate::rng::Rng;
use crate::sys::cpu_seconds;

/// The descents of width 1 that are averaged. Wider ones are as many times fewer.
const NARROW_DESCENTS: u32 = 48;
/// The most alternatives tried at one choice.
const SAMPLE: u64 = 24;
/// No search this large can finish, so a descent stops on reaching it.
const HOPELESS: f64 = 1e18;
/// A wide descent gives up after this long, and estimates nothing. Only progress depends on it, so
/// a clock may decide.
const WIDE_SECONDS: f64 = 1.0;

#[derive(Default)]
pub(crate) struct Estimate {
    pub(crate) explored: f64,
    pub(crate) valid: f64,
}

/// A node of the tree at which the checker reads one more choice.
struct Branch {
    /// The alternative of each choice above it.
    path: Vec<u64>,
    /// The number of nodes that it stands for.
    weight: f64,
}

pub(crate) fn estimate(search: &mut Search, width: u32) -> Estimate {
    let descents = NARROW_DESCENTS.div_ceil(width);
    let mut total = Estimate::default();
    let mut rng = Rng(0);
    for _ in 0..descents {
        if total.explored < HOPELESS {
            descend(search, width as usize, &mut rng, &mut total);
        }
    }
    Estimate {
        explored: total.explored / f64::from(descents),
        valid: total.valid / f64::from(descents),
    }
}

fn descend(search: &mut Search, width: usize, rng: &mut Rng, total: &mut Estimate) {
    search.candidate.truncate(0);
    let answer = search.judge_afresh();
    if search.candidate.depth() == 0 {
        return total.count(answer, 1.0);
    }

    let mut level = vec![Branch {
        path: Vec::new(),
        weight: 1.0,
    }];
    let mut taken = Vec::new();
    let deadline = (width > 1).then(|| cpu_seconds() + WIDE_SECONDS);
    while !level.is_empty() {
        let mut below = Vec::new();
        for branch in &level {
            if deadline.is_some_and(|deadline| cpu_seconds() > deadline) {
                *total = Estimate::default();
                return;
            }
            if !go_to(search, &mut taken, &branch.path) {
                return; // The checker is not deterministic.
            }
            expand(search, branch, rng, total, &mut below);
        }

        level = thinned(below, width, rng);
        if let Some(branch) = level.iter().find(|branch| branch.weight > HOPELESS) {
            return total.count(Answer::Rejected, branch.weight);
        }
    }
}

/// Makes the choices of `path`, from where it parts from those that are `taken`. False if no choice
/// follows them.
fn go_to(search: &mut Search, taken: &mut Vec<u64>, path: &[u64]) -> bool {
    let shared = taken
        .iter()
        .zip(path)
        .take_while(|(old, new)| old == new)
        .count();
    taken.truncate(shared);
    for (depth, &alternative) in path.iter().enumerate().skip(shared) {
        search.take(depth, alternative);
        taken.push(alternative);
        if search.candidate.depth() <= depth + 1 {
            return false;
        }
    }
    true
}

/// Tries the alternatives of a branch's choice. Those that end there are counted, and the others go
/// `below`.
fn expand(
    search: &mut Search,
    branch: &Branch,
    rng: &mut Rng,
    total: &mut Estimate,
    below: &mut Vec<Branch>,
) {
    let depth = branch.path.len();
    let first = search.candidate.first_alternative(depth);
    let alternatives = search.candidate.alternatives(depth) - first;
    let tried = alternatives.min(SAMPLE);
    let weight = branch.weight * (alternatives as f64 / tried as f64);

    for n in 0..tried {
        let offset = if tried == alternatives {
            n
        } else {
            rng.below(alternatives)
        };
        let alternative = first + offset;
        match search.take(depth, alternative) {
            Some(_) if search.candidate.depth() > depth + 1 => {
                below.push(Branch {
                    path: [&branch.path[..], &[alternative]].concat(),
                    weight,
                });
            }
            Some(answer) => total.count(answer, weight),
            None => {}
        }
    }
}

/// At most `width` of the branches, drawn at random. They take on the weight of the others.
fn thinned(mut branches: Vec<Branch>, width: usize, rng: &mut Rng) -> Vec<Branch> {
    let count = branches.len();
    let kept = count.min(width);
    for position in 0..kept {
        branches.swap(
            position,
            position + rng.below((count - position) as u64) as usize,
        );
        branches[position].weight *= count as f64 / kept as f64;
    }
    branches.truncate(kept);

    // Neighbours share most of their path, which then need not be taken again.
    branches.sort_by(|a, b| a.path.cmp(&b.path));
    branches
}

impl Estimate {
    fn count(&mut self, answer: Answer, weight: f64) {
        if answer != Answer::Impossible {
            self.explored += weight;
        }
        if answer == Answer::Accepted {
            self.valid += weight;
        }
    }
}

#[test]
fn the_branches_that_stay_take_on_the_weight_of_all() {
    for width in [1, 5, 20, 64] {
        let branches = (0..20)
            .map(|alternative| Branch {
                path: vec![alternative],
                weight: 3.0,
            })
            .collect();
        let kept = thinned(branches, width, &mut Rng(1));

        assert_eq!(kept.len(), width.min(20));
        assert!(kept.is_sorted_by(|a, b| a.path < b.path));
        assert_eq!(kept.iter().map(|branch| branch.weight).sum::<f64>(), 60.0);
    }
}
