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

/// Makes one attempt, and adds its runs to `explored`. True if the candidate is then valid.
pub(crate) fn attempt(search: &mut Search, seed: u64, number: u64, explored: &mut u64) -> bool {
    let mut rng = Rng(crate::rng::mix(seed).wrapping_add(crate::rng::mix(number)));
    // How eagerly this attempt adds objects, in 256ths. Even odds would give mostly tiny trees.
    let greed = rng.below(200);
    let mut runs = if number % PATIENT == PATIENT - 1 { RUNS * PATIENT } else { RUNS };
    let mut orders: Vec<Order> = Vec::new();
    search.candidate.truncate(0);
    let mut answer = Some(search.judge_afresh());
    *explored += 1;
    loop {
        let depth = orders.len();
        if answer.is_some() && search.candidate.depth() > depth {
            let (first, end) =
                (search.candidate.first_alternative(depth), search.candidate.alternatives(depth));
            let is_greedy = search.candidate.grows(depth) && rng.below(256) < greed;
            orders.push(Order::new(first, end - first, is_greedy, &mut rng));
        } else if answer == Some(Answer::Accepted) {
            return true;
        }
        let alternative = loop {
            let Some(order) = orders.last_mut().filter(|_| runs > 0) else { return false };
            match order.next() {
                Some(alternative) => break alternative,
                None => drop(orders.pop()),
            }
        };
        answer = search.take(orders.len() - 1, alternative);
        *explored += u64::from(answer.is_some_and(|answer| answer != Answer::Impossible));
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
    fn new(first: u64, count: u64, starts_last: bool, rng: &mut Rng) -> Order {
        let is_coprime = |&stride: &u64| {
            let (mut a, mut b) = (stride, count);
            while b > 0 {
                (a, b) = (b, a % b);
            }
            a == 1
        };
        let stride = (1 + rng.below(count)..).find(is_coprime).unwrap_or(1);
        let at = if starts_last { count - 1 } else { rng.below(count) };
        Order { first, count, at, stride, left: count.min(MOST_TRIES) }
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
        let mut all: Vec<u64> = Order::new(3, count, false, &mut Rng(count)).collect();
        all.sort_unstable();
        assert_eq!(all, Vec::from_iter(3..3 + count));
    }
}
