//! Finds a valid value at random: the usual search, with each choice's alternatives in a seeded
//! order.
//!
//! A search that has taken a wrong turn early can stay lost for very long, so each attempt is
//! short. An attempt depends only on the seed and on its number, so any worker can make it.

#![forbid(unsafe_code)]

use super::{Answer, Search};
use crate::rng::{Rng, mix};

/// The runs of the checker in one attempt.
const RUNS: u64 = 2000;
/// One attempt in this many gets this many times as many runs.
const PATIENT: u64 = 16;
/// The most alternatives of one choice that are tried before an earlier choice is changed.
const MOST_TRIES: u64 = 512;
/// The eagerness at which every choice would start by adding an object.
const ALWAYS_EAGER: u64 = 256;
/// The eagerness of each attempt is below this, so that some of its choices are left to chance.
const EAGERNESS_LIMIT: u64 = 200;

/// Makes one attempt, and calls `on_answer` after every run of the checker. True if the candidate
/// is then valid.
pub(crate) fn attempt(
    search: &mut Search,
    seed: u64,
    number: u64,
    mut on_answer: impl FnMut(&mut Search, Answer),
) -> bool {
    let mut rng = Rng(mix(seed).wrapping_add(mix(number)));
    let growth = Growth {
        eagerness: rng.below(EAGERNESS_LIMIT),
        room: rng.below(search.task.request.space.most_objects() + 1),
    };
    let is_patient = number % PATIENT == PATIENT - 1;
    let mut runs_left = if is_patient { RUNS * PATIENT } else { RUNS };

    // One order for each choice that has been made at random. The checker may have read more.
    let mut orders: Vec<Order> = Vec::new();
    search.candidate.truncate(0);
    let mut answer = Some(search.judge_afresh());

    loop {
        if let Some(answer) = answer {
            on_answer(search, answer);

            let depth = orders.len();
            if search.candidate.depth() > depth {
                orders.push(order_of_choice(search, depth, &growth, &mut rng));
            } else if answer == Answer::Accepted {
                return true;
            }
        }

        if runs_left == 0 {
            return false;
        }
        let Some(alternative) = next_alternative(&mut orders) else {
            return false;
        };
        answer = search.take(orders.len() - 1, alternative);
        runs_left -= 1;
    }
}

/// How large a value one attempt aims for.
struct Growth {
    /// How often it starts a choice by adding an object, out of [`ALWAYS_EAGER`]. With even odds
    /// among the alternatives, nearly all trees would be tiny.
    eagerness: u64,
    /// Past this many objects, it adds one only where it must. Without that, all eager attempts
    /// would fill their pools.
    room: u64,
}

fn order_of_choice(search: &mut Search, depth: usize, growth: &Growth, rng: &mut Rng) -> Order {
    // The objects are counted as they stand when this choice is made.
    let candidate = &mut search.candidate;
    candidate.truncate(depth + 1);
    let first = candidate.first_alternative(depth);
    let count = candidate.alternatives(depth) - first;

    let start = if !candidate.grows(depth) {
        None
    } else if candidate.objects() >= growth.room {
        Some(0)
    } else if rng.below(ALWAYS_EAGER) < growth.eagerness {
        Some(count - 1)
    } else {
        None
    };
    Order::new(first, count, start, rng)
}

/// The next alternative of the last choice that has one. The choices after that are dropped.
fn next_alternative(orders: &mut Vec<Order>) -> Option<u64> {
    loop {
        if let Some(alternative) = orders.last_mut()?.next() {
            return Some(alternative);
        }
        orders.pop();
    }
}

/// The alternatives of one choice, shuffled without being listed.
///
/// It goes round them by a stride that has no factor in common with their number, and so meets each
/// once. Of 10, from 4 by 3, those are 4 7 0 3 6 9 2 5 8 1.
struct Order {
    first: u64,
    count: u64,
    /// The next one, counted from `first`.
    at: u64,
    stride: u64,
    left: u64,
}

impl Order {
    /// With no `start`, it starts at random.
    fn new(first: u64, count: u64, start: Option<u64>, rng: &mut Rng) -> Order {
        let mut strides = 1 + rng.below(count)..;
        let stride = strides.find(|&stride| gcd(stride, count) == 1).unwrap_or(1);
        let at = start.unwrap_or_else(|| rng.below(count));
        Order {
            first,
            count,
            at,
            stride,
            left: count.min(MOST_TRIES),
        }
    }
}

impl Iterator for Order {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        self.left = self.left.checked_sub(1)?;
        let alternative = self.first + self.at;
        let next = (u128::from(self.at) + u128::from(self.stride)) % u128::from(self.count);
        self.at = next as u64;
        Some(alternative)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[test]
fn an_order_gives_each_alternative_once() {
    for count in 1..40 {
        let mut given: Vec<u64> = Order::new(3, count, None, &mut Rng(count)).collect();
        given.sort_unstable();
        assert_eq!(given, (3..3 + count).collect::<Vec<_>>());
    }
}
