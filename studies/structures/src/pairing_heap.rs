//! A min-heap in a pairing heap: a tree of any shape, which is tidied only when its root is taken.

#[derive(Default)]
pub struct PairingHeap {
    root: Option<Node>,
    len: usize,
}

struct Node {
    key: i32,
    /// The newest child is last.
    children: Vec<Node>,
}

impl PairingHeap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, even if it is there already.
    pub fn insert(&mut self, key: i32) {
        let leaf = Node { key, children: Vec::new() };
        self.root = match self.root.take() {
            None => Some(leaf),
            Some(root) => Some(meld(root, leaf)),
        };
        self.len += 1;
    }

    /// Takes the least key.
    pub fn pop(&mut self) -> Option<i32> {
        let root = self.root.take()?;
        self.root = meld_in_pairs(root.children);
        self.len -= 1;
        Some(root.key)
    }

    /// No child is less than its parent, and `len` counts the keys.
    pub fn rep_ok(&self) -> bool {
        match &self.root {
            None => self.len == 0,
            Some(root) => root.is_ordered() && root.count() == self.len,
        }
    }
}

/// Makes the tree with the greater root a child of the other.
fn meld(mut first: Node, mut second: Node) -> Node {
    if first.key <= second.key {
        first.children.push(second);
        first
    } else {
        second.children.push(first);
        second
    }
}

/// Melds neighbours from the newest to the oldest, and then the pairs in the opposite direction.
fn meld_in_pairs(mut trees: Vec<Node>) -> Option<Node> {
    let mut pairs = Vec::new();
    while let Some(first) = trees.pop() {
        match trees.pop() {
            Some(second) => pairs.push(meld(first, second)),
            None => pairs.push(first),
        }
    }

    pairs.into_iter().rev().reduce(meld)
}

impl Node {
    fn is_ordered(&self) -> bool {
        self.children.iter().all(|child| self.key <= child.key && child.is_ordered())
    }

    fn count(&self) -> usize {
        1 + self.children.iter().map(Node::count).sum::<usize>()
    }
}
