//! Numbers distinct byte strings, such as names or tapes, in the order in which they first appear.

use repok_model::id::Digest;
use repok_model::values::Tapes;
use std::collections::HashMap;

#[derive(Default)]
pub struct Names {
    /// By a hash of the bytes, so that those are held only once. Two halves need less alignment
    /// than a `u128`.
    numbers: HashMap<[u64; 2], u32>,
    distinct: Tapes,
}

impl Names {
    /// The number of a name. One that is new gets the next.
    pub fn number(&mut self, name: &[u8]) -> u32 {
        let hash = Digest::wide(name);
        let halves = [hash as u64, (hash >> 64) as u64];
        *self.numbers.entry(halves).or_insert_with(|| {
            self.distinct.push(name);
            self.distinct.count() as u32 - 1
        })
    }

    /// Frees the memory that [`Names::number`] needs, which must not be called afterwards.
    pub fn stop_numbering(&mut self) {
        self.numbers = HashMap::new();
    }

    pub fn count(&self) -> u64 {
        self.distinct.count()
    }

    pub fn get(&self, number: u32) -> &[u8] {
        self.distinct.get(number.into())
    }

    /// All names, in the order of their numbers.
    pub fn tapes(&self) -> &Tapes {
        &self.distinct
    }

    /// The same, as text.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        (0..self.count()).map(|number| String::from_utf8_lossy(self.distinct.get(number)).into())
    }
}
