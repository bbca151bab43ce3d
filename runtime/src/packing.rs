//! Packs a run of tapes.
//!
//! Neighbours mostly differ in a few bytes. So each tape is written as the lengths of the start and
//! of the end that it shares with the one before, and then the bytes between. After `abcdef`,
//! `abXYef` is written as 2, 2, `XY`.

#![forbid(unsafe_code)]

use crate::wire::{self, Reader, Wire};

#[derive(Default)]
pub struct Packer {
    pub bytes: Vec<u8>,
    last: Vec<u8>,
}

impl Packer {
    pub fn push(&mut self, tape: &[u8]) {
        let start = shared_start(tape, &self.last);
        let rest = &tape[start..];
        let end = shared_end(rest, &self.last[start..]);

        start.put(&mut self.bytes);
        end.put(&mut self.bytes);
        wire::put_bytes(&mut self.bytes, &rest[..rest.len() - end]);

        self.last.clear();
        self.last.extend_from_slice(tape);
    }
}

/// Calls `visit` with every tape. `None` if the bytes are malformed.
pub fn unpack(bytes: &[u8], mut visit: impl FnMut(&[u8])) -> Option<()> {
    let mut input = Reader(bytes);
    let mut tape = Vec::new();
    while !input.is_empty() {
        let start = usize::get(&mut input)?;
        let shared_end = usize::get(&mut input)?;
        let middle = input.bytes()?;
        let end = tape.len().checked_sub(shared_end)?;
        if start > end {
            return None;
        }

        if end - start == middle.len() {
            tape[start..end].copy_from_slice(middle);
        } else {
            tape.splice(start..end, middle.iter().copied());
        }
        visit(&tape);
    }
    Some(())
}

/// Compares eight bytes at a time, and then one at a time.
#[inline]
fn shared_start(a: &[u8], b: &[u8]) -> usize {
    let (a_words, _) = a.as_chunks::<8>();
    let (b_words, _) = b.as_chunks::<8>();
    let in_words = 8 * count_equal(a_words.iter().zip(b_words));
    in_words + count_equal(a[in_words..].iter().zip(&b[in_words..]))
}

#[inline]
fn shared_end(a: &[u8], b: &[u8]) -> usize {
    let (_, a_words) = a.as_rchunks::<8>();
    let (_, b_words) = b.as_rchunks::<8>();
    let in_words = 8 * count_equal(a_words.iter().rev().zip(b_words.iter().rev()));
    in_words + count_equal(a.iter().rev().zip(b.iter().rev()).skip(in_words))
}

/// The number of pairs before the first whose two sides differ.
#[inline]
fn count_equal<T: PartialEq>(pairs: impl Iterator<Item = (T, T)>) -> usize {
    pairs.take_while(|(a, b)| a == b).count()
}

#[test]
fn seeded_tapes_come_back_as_they_were() {
    let mut rng = crate::rng::Rng(1);
    let mut tape = || {
        (0..rng.below(24))
            .map(|_| u8::from(rng.below(9) == 0))
            .collect()
    };
    let tapes: Vec<Vec<u8>> = (0..2000).map(|_| tape()).collect();

    let mut packer = Packer::default();
    for tape in &tapes {
        packer.push(tape);
    }

    let mut found = Vec::new();
    unpack(&packer.bytes, |tape| found.push(tape.to_vec())).unwrap();
    assert_eq!(found, tapes);
    assert_eq!(unpack(&[1, 0, 0], |_| {}), None);
}
