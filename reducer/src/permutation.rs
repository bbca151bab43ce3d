//! Seeded permutations that are computed one element at a time.

use repok_model::rng::mix;
use repok_model::suite::Sequence;

const ROUNDS: u64 = 6;

/// The image of `index` under a permutation of `0..size` that the key selects.
///
/// A Feistel network permutes the numbers of some even width, and is applied until the result is in range.
pub(crate) fn permute(mut index: u64, size: u64, key: u64) -> u64 {
    let half = (u64::BITS - size.saturating_sub(1).leading_zeros())
        .div_ceil(2)
        .max(2);
    let mask = (1 << half) - 1;
    loop {
        let (mut left, mut right) = (index >> half, index & mask);
        for round in 0..ROUNDS {
            (left, right) = (
                right,
                left ^ (mix(key.wrapping_add(round << 32 | right)) & mask),
            );
        }
        index = left << half | right;
        if index < size {
            return index;
        }
    }
}

/// A key for each pair of a seed and a use of it.
pub(crate) fn key(seed: u64, purpose: u64) -> u64 {
    mix(mix(seed ^ 0x5eed).wrapping_add(purpose))
}

/// Tests in a seeded order. Each prefix is a random suite of that size.
pub struct Shuffled<'a> {
    tests: &'a dyn Sequence,
    key: u64,
}

impl<'a> Shuffled<'a> {
    pub fn new(tests: &'a dyn Sequence, seed: u64) -> Shuffled<'a> {
        Shuffled {
            tests,
            key: key(seed, u64::MAX),
        }
    }
}

impl Sequence for Shuffled<'_> {
    fn size(&self) -> u64 {
        self.tests.size()
    }
    fn test(&self, position: u64) -> u64 {
        self.tests
            .test(permute(position, self.tests.size(), self.key))
    }
}
