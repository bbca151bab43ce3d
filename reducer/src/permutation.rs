//! Seeded permutations that are computed one element at a time.
//!
//! To shuffle a billion tests in a list would take gigabytes, and often only the first few are
//! wanted. So a shuffle is a function here, from a position to the test that lands there.
//!
//! The function is a small block cipher, a *Feistel network*. It cuts a number into two halves. In
//! each round, it XORs one half with a hash of the other and the key, and swaps them. A round can
//! be undone whatever the hash is, so no two numbers get the same result.
//!
//! That permutes all numbers of some even count of bits, which may be too many. For 10 tests it
//! permutes `0..16`, and might take 3 to 14. It is then applied again, say from 14 to 6, until the
//! result is in range. This *cycle walking* ends, at worst back at 3, and is still a permutation.
//!
//! A database stores a reduced suite as its rule and seed. Every constant here is therefore part of
//! the database's format.

use repok_model::rng::mix;
use repok_model::suite::Sequence;

const ROUNDS: u64 = 6;
/// Halves of a single bit would mix too poorly.
const MIN_HALF_BITS: u32 = 2;
/// The purpose of a key that shuffles a whole suite. No class has this number.
const WHOLE_SUITE: u64 = u64::MAX;

/// Tests in a seeded order. Each prefix is a random suite of that size.
pub struct Shuffled<'a> {
    tests: &'a dyn Sequence,
    key: u64,
}

impl<'a> Shuffled<'a> {
    pub fn new(tests: &'a dyn Sequence, seed: u64) -> Shuffled<'a> {
        Shuffled {
            tests,
            key: key(seed, WHOLE_SUITE),
        }
    }
}

impl Sequence for Shuffled<'_> {
    fn size(&self) -> u64 {
        self.tests.size()
    }

    fn test(&self, position: u64) -> u64 {
        let original = permute(position, self.tests.size(), self.key);
        self.tests.test(original)
    }
}

/// Derives unrelated keys from one seed. The `purpose` is, for example, the number of a class.
pub(crate) fn key(seed: u64, purpose: u64) -> u64 {
    mix(mix(seed ^ 0x5eed).wrapping_add(purpose))
}

/// Where `index` goes under the permutation of `0..size` that the key selects.
pub(crate) fn permute(mut index: u64, size: u64, key: u64) -> u64 {
    let bits = u64::BITS - size.saturating_sub(1).leading_zeros();
    let half_bits = bits.div_ceil(2).max(MIN_HALF_BITS);
    loop {
        index = feistel(index, half_bits, key);
        if index < size {
            return index;
        }
    }
}

/// Permutes the numbers of twice `half_bits` bits.
fn feistel(number: u64, half_bits: u32, key: u64) -> u64 {
    let mask = (1 << half_bits) - 1;
    let mut left = number >> half_bits;
    let mut right = number & mask;

    for round in 0..ROUNDS {
        let hash = mix(key.wrapping_add(round << 32 | right));
        left ^= hash & mask;
        std::mem::swap(&mut left, &mut right);
    }
    left << half_bits | right
}
