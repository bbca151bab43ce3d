//! A priority queue of integers as a forest of binomial trees.

#[derive(Default)]
pub struct BinomialHeap {
    /// One tree for each set bit of `len`, the smallest first.
    roots: Vec<Node>,
    len: usize,
}

struct Node {
    key: i32,
    /// The largest first. Their number is the node's degree.
    children: Vec<Node>,
}

impl BinomialHeap {
    pub fn insert(&mut self, key: i32) {
        self.add_trees(vec![Node { key, children: Vec::new() }]);
        self.len += 1;
    }

    /// Moves all keys of another heap into this one.
    pub fn merge(&mut self, other: BinomialHeap) {
        self.add_trees(other.roots);
        self.len += other.len;
    }

    pub fn find(&self, key: i32) -> bool {
        self.roots.iter().any(|root| root.holds(key))
    }

    /// Removes one copy of a key. False if there is none.
    pub fn delete(&mut self, key: i32) -> bool {
        let Some(index) = self.roots.iter_mut().position(|root| root.raise(key)) else { return false };
        let mut orphans = self.roots.remove(index).children;
        orphans.reverse();
        self.add_trees(orphans);
        self.len -= 1;
        true
    }

    /// Adds trees of ascending degree, as one adds two binary numbers.
    fn add_trees(&mut self, trees: Vec<Node>) {
        let mut index = 0;
        for mut tree in trees {
            while index < self.roots.len() && self.roots[index].degree() < tree.degree() {
                index += 1;
            }
            while index < self.roots.len() && self.roots[index].degree() == tree.degree() {
                tree = self.roots.remove(index).link(tree);
            }
            self.roots.insert(index, tree);
        }
    }

    /// The trees are binomial and match the bits of `len`, and no key is below its parent's.
    pub fn rep_ok(&self) -> bool {
        let mut bits = self.len;
        for root in &self.roots {
            if bits == 0 || !root.is_binomial(bits.trailing_zeros() as usize) {
                return false;
            }
            bits &= bits - 1;
        }
        bits == 0 && self.roots.iter().all(Node::is_ordered)
    }
}

impl Node {
    fn degree(&self) -> usize {
        self.children.len()
    }

    /// Joins two trees of one degree under the smaller root.
    fn link(self, other: Node) -> Node {
        let (mut parent, child) = if self.key <= other.key { (self, other) } else { (other, self) };
        parent.children.insert(0, child);
        parent
    }

    fn holds(&self, key: i32) -> bool {
        self.key == key || (self.key < key && self.children.iter().any(|child| child.holds(key)))
    }

    /// Moves one copy of a key up to this node, and the keys above it down. False if there is none.
    fn raise(&mut self, key: i32) -> bool {
        if self.key == key {
            return true;
        }
        for child in &mut self.children {
            if child.raise(key) {
                std::mem::swap(&mut self.key, &mut child.key);
                return true;
            }
        }
        false
    }

    fn is_binomial(&self, degree: usize) -> bool {
        self.children.len() == degree
            && self.children.iter().zip((0..degree).rev()).all(|(child, degree)| child.is_binomial(degree))
    }

    fn is_ordered(&self) -> bool {
        self.children.iter().all(|child| self.key <= child.key && child.is_ordered())
    }
}
