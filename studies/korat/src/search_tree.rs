//! A binary search tree in an arena.

use crate::binary_tree::count_tree;

pub struct SearchTree {
    nodes: Vec<Node>,
    root: Option<usize>,
    size: usize,
}

struct Node {
    left: Option<usize>,
    right: Option<usize>,
    key: i32,
}

impl SearchTree {
    pub fn rep_ok(&self) -> bool {
        self.has_its_shape() && self.root.is_none_or(|root| self.is_between(root, i32::MIN, i32::MAX))
    }

    /// The same invariant, with the keys first. A cycle cannot pass their bounds.
    pub fn keys_first(&self) -> bool {
        self.root.is_none_or(|root| self.is_between(root, i32::MIN, i32::MAX)) && self.has_its_shape()
    }

    pub fn has_its_shape(&self) -> bool {
        let Some(root) = self.root else { return self.size == 0 };
        let (left, right) = (|index: usize| self.nodes[index].left, |index: usize| self.nodes[index].right);
        count_tree(root, self.nodes.len(), left, right).is_some_and(|count| count == self.size)
    }

    fn is_between(&self, index: usize, low: i32, high: i32) -> bool {
        let node = &self.nodes[index];
        low < node.key
            && node.key < high
            && node.left.is_none_or(|left| self.is_between(left, low, node.key))
            && node.right.is_none_or(|right| self.is_between(right, node.key, high))
    }
}
