//! Gives equal things the same number, which is how every criterion names its classes.

use std::collections::HashMap;
use std::hash::Hash;

/// Numbers things from 0 as they first appear, so `b, a, b, c` become `0, 1, 0, 2`.
pub(crate) fn numbered<T: Hash + Eq>(things: impl Iterator<Item = T>) -> Vec<u32> {
    let mut numbering = Numbering::new();
    things.map(|thing| numbering.number(thing)).collect()
}

/// Does what [`numbered`] does, one thing at a time.
pub(crate) struct Numbering<T> {
    numbers: HashMap<T, u32>,
}

impl<T: Hash + Eq> Numbering<T> {
    pub(crate) fn new() -> Self {
        Numbering {
            numbers: HashMap::new(),
        }
    }

    pub(crate) fn number(&mut self, thing: T) -> u32 {
        let next = self.numbers.len() as u32;
        *self.numbers.entry(thing).or_insert(next)
    }

    /// Clones the thing only if it is new, so that the caller can reuse one buffer.
    pub(crate) fn number_borrowed(&mut self, thing: &T) -> u32
    where
        T: Clone,
    {
        match self.numbers.get(thing) {
            Some(&number) => number,
            None => self.number(thing.clone()),
        }
    }
}
