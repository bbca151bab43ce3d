//! A min-heap in a skew heap: a binary tree that swaps the children of each node that a merge passes.

#[derive(Default)]
pub struct SkewHeap {
    root: Link,
    len: usize,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    left: Link,
    right: Link,
}

impl SkewHeap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, even if it is there already.
    pub fn insert(&mut self, key: i32) {
        let leaf = Box::new(Node { key, left: None, right: None });
        self.root = meld(self.root.take(), Some(leaf));
        self.len += 1;
    }

    /// Adds all keys of another heap.
    pub fn merge(&mut self, other: SkewHeap) {
        self.root = meld(self.root.take(), other.root);
        self.len += other.len;
    }

    /// Takes the least key.
    pub fn pop(&mut self) -> Option<i32> {
        let root = self.root.take()?;
        self.root = meld(root.left, root.right);
        self.len -= 1;
        Some(root.key)
    }

    /// No child is less than its parent, and `len` counts the keys.
    pub fn rep_ok(&self) -> bool {
        is_ordered(&self.root, i32::MIN) && count(&self.root) == self.len
    }
}

fn meld(first: Link, second: Link) -> Link {
    let Some(mut root) = first else { return second };
    let Some(mut other) = second else { return Some(root) };
    if other.key < root.key {
        std::mem::swap(&mut root, &mut other);
    }

    // The subtree that grew goes to the left, where the next merge will not walk it.
    let melded = meld(root.right.take(), Some(other));
    root.right = std::mem::replace(&mut root.left, melded);
    Some(root)
}

fn is_ordered(link: &Link, least: i32) -> bool {
    let Some(node) = link else { return true };
    least <= node.key && is_ordered(&node.left, node.key) && is_ordered(&node.right, node.key)
}

fn count(link: &Link) -> usize {
    link.as_ref().map_or(0, |node| 1 + count(&node.left) + count(&node.right))
}
