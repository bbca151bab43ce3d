//! A hash set with open addressing and linear probing. Removal shifts keys back, so it needs no tombstones.

const MIN_SLOTS: usize = 4;

pub struct ProbingSet {
    slots: Vec<Option<i32>>,
    len: usize,
}

impl Default for ProbingSet {
    fn default() -> Self {
        Self::new()
    }
}

impl ProbingSet {
    pub fn new() -> Self {
        Self { slots: vec![None; MIN_SLOTS], len: 0 }
    }

    /// Adds a key. False if it was there already.
    pub fn insert(&mut self, key: i32) -> bool {
        let mut index = self.probe(key);
        if self.slots[index].is_some() {
            return false;
        }

        if self.len == self.max_len() {
            self.grow();
            index = self.probe(key);
        }

        self.slots[index] = Some(key);
        self.len += 1;
        true
    }

    /// Removes a key. False if it was not there.
    pub fn remove(&mut self, key: i32) -> bool {
        let mut hole = self.probe(key);
        if self.slots[hole].take().is_none() {
            return false;
        }
        self.len -= 1;

        // A later key whose probe passes the hole would be lost behind it, so it moves in.
        let mut index = self.next(hole);
        while let Some(later) = self.slots[index] {
            if self.distance(self.home(later), index) >= self.distance(hole, index) {
                self.slots.swap(hole, index);
                hole = index;
            }
            index = self.next(index);
        }
        true
    }

    /// The table's size is a power of two, probing finds each key where it is, and `len` counts the keys.
    /// At most three quarters of the slots are taken.
    pub fn rep_ok(&self) -> bool {
        if self.slots.len() < MIN_SLOTS || !self.slots.len().is_power_of_two() {
            return false;
        }

        // Going backwards, each key says which of the slots still to come its probe passes.
        let mut count = 0;
        let mut first_probed = self.slots.len();
        for index in (0..self.slots.len()).rev() {
            let Some(key) = self.slots[index] else {
                if first_probed <= index {
                    return false;
                }
                continue;
            };

            if (index + 1..self.slots.len()).any(|later| self.slots[later] == Some(key)) {
                return false;
            }

            let home = self.home(key);
            let wraps = home > index;
            if wraps && (home..self.slots.len()).any(|later| self.slots[later].is_none()) {
                return false;
            }
            first_probed = if wraps { 0 } else { first_probed.min(home) };

            count += 1;
            let still_needed = index - first_probed;
            if count + still_needed > self.max_len() {
                return false;
            }
        }
        count == self.len
    }

    /// The slot that holds a key, or the empty one where it belongs.
    fn probe(&self, key: i32) -> usize {
        let mut index = self.home(key);
        while self.slots[index].is_some_and(|other| other != key) {
            index = self.next(index);
        }
        index
    }

    fn grow(&mut self) {
        let doubled = vec![None; 2 * self.slots.len()];
        let old_slots = std::mem::replace(&mut self.slots, doubled);

        for key in old_slots.into_iter().flatten() {
            let index = self.probe(key);
            self.slots[index] = Some(key);
        }
    }

    fn max_len(&self) -> usize {
        self.slots.len() / 4 * 3
    }

    /// The slot where the probe for a key starts. A key is its own hash.
    fn home(&self, key: i32) -> usize {
        key.cast_unsigned() as usize % self.slots.len()
    }

    fn next(&self, index: usize) -> usize {
        (index + 1) % self.slots.len()
    }

    /// The steps forward from one slot to another, wrapping round the end.
    fn distance(&self, from: usize, to: usize) -> usize {
        (to + self.slots.len() - from) % self.slots.len()
    }
}
