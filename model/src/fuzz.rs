//! Seeded damage, for the property tests of every parser. `REPOK_FUZZ=N` makes them run N times as long.

use crate::rng::Rng;

const PIECES: [&str; 24] = [
    "0",
    "1",
    "-1",
    "99",
    "4294967295",
    "99999999999999999999999999999999999999999",
    "1e999",
    "..",
    "=",
    ",",
    "\"",
    "'",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "\n",
    " ",
    "\\",
    "é",
    "\0",
    "null",
];

pub fn rounds(usual: u64) -> u64 {
    usual
        * std::env::var("REPOK_FUZZ")
            .ok()
            .and_then(|factor| factor.parse().ok())
            .unwrap_or(1)
}

/// The sample with one to three small changes.
pub fn garbled(sample: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..=rng.below(3) {
        let mut stretch = |longest: u64| {
            let start = rng.below(bytes.len() as u64 + 1) as usize;
            start..bytes.len().min(start + rng.below(longest + 1) as usize)
        };
        let (old, other) = (stretch(3), stretch(24));
        // A number is often the most telling thing to change.
        let digit = bytes[old.start..]
            .iter()
            .position(u8::is_ascii_digit)
            .map(|offset| old.start + offset);
        let (old, new) = match rng.below(5) {
            0 => (old, bytes[other].to_vec()),
            1 => (old, vec![rng.bits() as u8]),
            2 => (old, PIECES[rng.below(PIECES.len() as u64) as usize].into()),
            3 => (
                digit.map_or(old, |at| at..at + 1),
                PIECES[rng.below(6) as usize].into(),
            ),
            _ => (other, Vec::new()),
        };
        bytes.splice(old, new);
    }
    bytes
}

/// `accepts` must take the sample, return on all damage, and both take and refuse some of that.
#[track_caller]
pub fn check(usual_rounds: u64, sample: &[u8], accepts: impl Fn(&[u8]) -> bool) {
    assert!(accepts(sample), "the sample is refused");
    let all = 0..rounds(usual_rounds);
    let accepted = all.clone().filter(|&seed| {
        let bytes = garbled(sample, &mut Rng(seed));
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| accepts(&bytes)));
        outcome.unwrap_or_else(|_| panic!("it panics on {}", bytes.escape_ascii()))
    });
    assert!((1..all.end).contains(&(accepted.count() as u64)));
}
