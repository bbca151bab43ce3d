//! Packs a run of tapes. Neighbours mostly differ in a few bytes, so each is written as the lengths of the
//! start and the end that it shares with the one before, and then the bytes between.

use crate::wire::{self, Reader, Wire};

#[derive(Default)]
pub struct Packer {
    pub bytes: Vec<u8>,
    last: Vec<u8>,
}

impl Packer {
    pub fn push(&mut self, tape: &[u8]) {
        let (ours, theirs) = (tape.as_chunks::<8>().0, self.last.as_chunks::<8>().0);
        let mut start = 8 * ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
        start += tape[start..]
            .iter()
            .zip(&self.last[start..])
            .take_while(|(a, b)| a == b)
            .count();
        let (rest, old) = (&tape[start..], &self.last[start..]);
        let (ours, theirs) = (
            rest.as_rchunks::<8>().1.iter().rev(),
            old.as_rchunks::<8>().1.iter().rev(),
        );
        let mut end = 8 * ours.zip(theirs).take_while(|(a, b)| a == b).count();
        end += rest
            .iter()
            .rev()
            .zip(old.iter().rev())
            .skip(end)
            .take_while(|(a, b)| a == b)
            .count();
        start.put(&mut self.bytes);
        end.put(&mut self.bytes);
        wire::put_bytes(&mut self.bytes, &rest[..rest.len() - end]);
        self.last.clear();
        self.last.extend_from_slice(tape);
    }
}

/// Calls `each` with every tape. `None` if the bytes are malformed.
pub fn unpack(bytes: &[u8], mut each: impl FnMut(&[u8])) -> Option<()> {
    let (mut input, mut tape) = (Reader(bytes), Vec::new());
    while !input.is_empty() {
        let (start, end, middle) = (
            usize::get(&mut input)?,
            usize::get(&mut input)?,
            input.bytes()?,
        );
        let changed = start..tape.len().checked_sub(end).filter(|&end| start <= end)?;
        if changed.len() == middle.len() {
            tape[changed].copy_from_slice(middle);
        } else {
            tape.splice(changed, middle.iter().copied());
        }
        each(&tape);
    }
    Some(())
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
    let (mut packer, mut found) = (Packer::default(), Vec::new());
    tapes.iter().for_each(|tape| packer.push(tape));
    unpack(&packer.bytes, |tape| found.push(tape.to_vec())).unwrap();
    assert_eq!(found, tapes);
    assert_eq!(unpack(&[1, 0, 0], |_| {}), None);
}
