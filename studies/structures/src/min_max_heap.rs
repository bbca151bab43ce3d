//! A min-max heap: a complete binary tree in a vector, whose levels are ordered in alternate directions.
//!
//! A key on a min level, such as the root, is the least of its subtree. A key on a max level is the greatest.

#[derive(Default)]
pub struct MinMaxHeap {
    keys: Vec<i32>,
}

impl MinMaxHeap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, even if it is there already.
    pub fn push(&mut self, key: i32) {
        let mut index = self.keys.len();
        self.keys.push(key);

        // The parent decides whether the key climbs the min levels or the max levels.
        if let Some(parent) = parent(index)
            && self.is_out_of_order(parent, index)
        {
            self.keys.swap(parent, index);
            index = parent;
        }

        while let Some(grandparent) = grandparent(index)
            && self.is_out_of_order(grandparent, index)
        {
            self.keys.swap(grandparent, index);
            index = grandparent;
        }
    }

    /// Takes the greatest key.
    pub fn pop_max(&mut self) -> Option<i32> {
        if self.keys.len() <= 2 {
            return self.keys.pop();
        }

        let index = if self.keys[1] > self.keys[2] { 1 } else { 2 };
        let max = self.keys.swap_remove(index);
        self.sift_down(index);
        Some(max)
    }

    /// Each key is in order with its parent and its grandparent, and so with all its ancestors.
    pub fn rep_ok(&self) -> bool {
        for index in 0..self.keys.len() {
            let ancestors = [parent(index), grandparent(index)];
            if ancestors.into_iter().flatten().any(|ancestor| self.is_out_of_order(ancestor, index)) {
                return false;
            }
        }
        true
    }

    /// Sinks a key on a max level until nothing below it is greater.
    fn sift_down(&mut self, mut index: usize) {
        while let Some(greatest) = self.greatest_below(index)
            && self.keys[greatest] > self.keys[index]
        {
            self.keys.swap(index, greatest);

            // A child is the greatest only if it is a leaf, so the key stops there.
            let Some(between) = parent(greatest).filter(|&parent| parent != index) else { return };
            if self.is_out_of_order(between, greatest) {
                self.keys.swap(between, greatest);
            }
            index = greatest;
        }
    }

    /// The child or grandchild with the greatest key. Of equal ones, the last.
    fn greatest_below(&self, index: usize) -> Option<usize> {
        let children = 2 * index + 1..=2 * index + 2;
        let grandchildren = 4 * index + 3..=4 * index + 6;
        children
            .chain(grandchildren)
            .filter(|&below| below < self.keys.len())
            .max_by_key(|&below| self.keys[below])
    }

    fn is_out_of_order(&self, ancestor: usize, descendant: usize) -> bool {
        if is_on_min_level(ancestor) {
            self.keys[ancestor] > self.keys[descendant]
        } else {
            self.keys[ancestor] < self.keys[descendant]
        }
    }
}

fn is_on_min_level(index: usize) -> bool {
    (index + 1).ilog2().is_multiple_of(2)
}

fn parent(index: usize) -> Option<usize> {
    Some(index.checked_sub(1)? / 2)
}

fn grandparent(index: usize) -> Option<usize> {
    parent(parent(index)?)
}
