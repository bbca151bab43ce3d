//! Seeded damage, for the property tests of every parser. Only tests depend on this crate.
//!
//! `REPOK_FUZZ=N` makes those tests run N times as long.

#![forbid(unsafe_code)]

use repok_runtime::rng::Rng;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Tries a parser on damaged copies of a sample.
///
/// `accepts` must take the sample and never panic. It must also take some of the copies and refuse
/// others, or the damage would be too slight or too heavy to show anything.
#[track_caller]
pub fn check(usual_rounds: u64, sample: &[u8], accepts: impl Fn(&[u8]) -> bool) {
    assert!(accepts(sample), "the sample is refused");

    let rounds = rounds(usual_rounds);
    let mut accepted = 0;
    for seed in 0..rounds {
        let bytes = garbled(sample, &mut Rng(seed));
        match catch_unwind(AssertUnwindSafe(|| accepts(&bytes))) {
            Ok(is_accepted) => accepted += u64::from(is_accepted),
            Err(_) => panic!("it panics on {}", bytes.escape_ascii()),
        }
    }
    assert!((1..rounds).contains(&accepted));
}

/// The usual number of rounds, times `REPOK_FUZZ`.
pub fn rounds(usual: u64) -> u64 {
    let factor = std::env::var("REPOK_FUZZ").unwrap_or_default();
    usual * factor.parse().unwrap_or(1)
}

/// The sample with one to three small changes.
pub fn garbled(sample: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..=rng.below(3) {
        change_once(&mut bytes, rng);
    }
    bytes
}

/// Text that parsers give a meaning to. The first `NUMBERS` pieces are integers.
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

const NUMBERS: usize = 6;

fn change_once(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let mut replaced = stretch(bytes, 3, rng);
    let other = stretch(bytes, 24, rng);

    let replacement = match rng.below(5) {
        0 => bytes[other].to_vec(),
        1 => vec![rng.bits() as u8],
        2 => one_of(&PIECES, rng),
        3 => {
            // A number is often the most telling thing to change.
            let start = replaced.start;
            if let Some(offset) = bytes[start..].iter().position(u8::is_ascii_digit) {
                replaced = start + offset..start + offset + 1;
            }
            one_of(&PIECES[..NUMBERS], rng)
        }
        _ => {
            replaced = other;
            Vec::new()
        }
    };
    bytes.splice(replaced, replacement);
}

fn stretch(bytes: &[u8], longest: u64, rng: &mut Rng) -> Range<usize> {
    let start = rng.below(bytes.len() as u64 + 1) as usize;
    let length = rng.below(longest + 1) as usize;
    start..bytes.len().min(start + length)
}

fn one_of(pieces: &[&str], rng: &mut Rng) -> Vec<u8> {
    pieces[rng.below(pieces.len() as u64) as usize].into()
}
