//! A min-heap in a leftist heap: a binary tree whose shortest path down is always the rightmost.

#[derive(Default)]
pub struct LeftistHeap {
    root: Link,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    /// The number of nodes on the rightmost path from here.
    rank: u8,
    left: Link,
    right: Link,
}

impl LeftistHeap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, even if it is there already.
    pub fn insert(&mut self, key: i32) {
        let leaf = Box::new(Node { key, rank: 1, left: None, right: None });
        self.root = meld(self.root.take(), Some(leaf));
    }

    /// Takes the least key.
    pub fn pop(&mut self) -> Option<i32> {
        let root = self.root.take()?;
        self.root = meld(root.left, root.right);
        Some(root.key)
    }

    /// The ranks are correct and never greater on the right, and no child is less than its parent.
    pub fn rep_ok(&self) -> bool {
        is_leftist(&self.root) && is_ordered(&self.root, i32::MIN)
    }
}

/// Merges two heaps along their rightmost paths.
fn meld(first: Link, second: Link) -> Link {
    let Some(mut root) = first else { return second };
    let Some(mut other) = second else { return Some(root) };
    if other.key < root.key {
        std::mem::swap(&mut root, &mut other);
    }

    root.right = meld(root.right.take(), Some(other));
    if rank(&root.left) < rank(&root.right) {
        std::mem::swap(&mut root.left, &mut root.right);
    }

    root.rank = rank(&root.right) + 1;
    Some(root)
}

fn rank(link: &Link) -> u8 {
    link.as_ref().map_or(0, |node| node.rank)
}

fn is_leftist(link: &Link) -> bool {
    let Some(node) = link else { return true };

    let right_rank = rank(&node.right);
    if node.rank.checked_sub(1) != Some(right_rank) || rank(&node.left) < right_rank {
        return false;
    }

    is_leftist(&node.left) && is_leftist(&node.right)
}

fn is_ordered(link: &Link, least: i32) -> bool {
    let Some(node) = link else { return true };
    least <= node.key && is_ordered(&node.left, node.key) && is_ordered(&node.right, node.key)
}
