//! Finds a valid value at random: the usual search, with each choice's alternatives in a seeded order.
//!
//! A search that has taken a wrong turn early can stay lost for very long, so each attempt is short.

use super::{Answer, Search};
use crate::rng::Rng;

/// The runs of the checker in one attempt. Every `PATIENT`th gets `PATIENT` times as many.
const RUNS: u64 = 2000;
const PATIENT: u64 = 16;
/// The most alternatives of one choice that are tried before an earlier choice is changed.
const MOST_TRIES: u64 = 512;

/// Makes one attempt, and calls `each` after every run of the checker. True if the candidate is then valid.
pub(crate) fn attempt(
    search: &mut Search,
    seed: u64,
    number: u64,
    mut each: impl FnMut(&mut Search, Answer),
) -> bool {
    let mut rng = Rng(crate::rng::mix(seed).wrapping_add(crate::rng::mix(number)));
    // How eagerly this attempt adds objects, in 256ths. Even odds would give mostly tiny trees.
    let greed = rng.below(200);
    // Past this many, it adds an object only where it must. Eager attempts would else all fill their pools.
    let room = rng.below(search.task.request.space.most_objects() + 1);
    let mut runs = if number % PATIENT == PATIENT - 1 {
        RUNS * PATIENT
    } else {
        RUNS
    };
    let mut orders: Vec<Order> = Vec::new();
    search.candidate.truncate(0);
    let mut answer = Some(search.judge_afresh());
    loop {
        answer.into_iter().for_each(|answer| each(search, answer));
        let depth = orders.len();
        if answer.is_some() && search.candidate.depth() > depth {
            // The objects are counted as they stand when this choice is made.
            search.candidate.truncate(depth + 1);
            let (first, end) = (
                search.candidate.first_alternative(depth),
                search.candidate.alternatives(depth),
            );
            let start = match search.candidate.grows(depth) {
                true if search.candidate.objects() >= room => Some(0),
                true if rng.below(256) < greed => Some(end - first - 1),
                _ => None,
            };
            orders.push(Order::new(first, end - first, start, &mut rng));
        } else if answer == Some(Answer::Accepted) {
            return true;
        }
        let alternative = loop {
            let Some(order) = orders.last_mut().filter(|_| runs > 0) else {
                return false;
            };
            match order.next() {
                Some(alternative) => break alternative,
                None => drop(orders.pop()),
            }
        };
        answer = search.take(orders.len() - 1, alternative);

        runs -= 1;
    }
}

/// The alternatives of one choice, each once: from a random one on, by a stride that has no factor of their number.
struct Order {
    first: u64,
    count: u64,
    at: u64,
    stride: u64,
    left: u64,
}

impl Order {
    fn new(first: u64, count: u64, start: Option<u64>, rng: &mut Rng) -> Order {
        let is_coprime = |&stride: &u64| {
            let (mut a, mut b) = (stride, count);
            while b > 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let stride = (1 + rng.below(count)..).find(is_coprime).unwrap_or(1);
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
        let next = (u128::from(self.at) + u128::from(self.stride)) % u128::from(self.count);
        Some(self.first + std::mem::replace(&mut self.at, next as u64))
    }
}

#[test]
fn an_order_gives_each_alternative_once() {
    for count in 1..40 {
        let mut all: Vec<u64> = Order::new(3, count, None, &mut Rng(count)).collect();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(3..3 + count));
    }
}
