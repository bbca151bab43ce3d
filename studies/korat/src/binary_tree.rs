//! A binary tree in an arena.

use std::collections::VecDeque;

pub struct BinaryTree {
    nodes: Vec<Node>,
    root: Option<usize>,
    size: usize,
}

struct Node {
    left: Option<usize>,
    right: Option<usize>,
}

impl BinaryTree {
    pub fn rep_ok(&self) -> bool {
        let Some(root) = self.root else { return self.size == 0 };
        let (left, right) = (|index: usize| self.nodes[index].left, |index: usize| self.nodes[index].right);
        count_tree(root, self.nodes.len(), left, right).is_some_and(|count| count == self.size)
    }
}

/// The number of nodes below a root, unless a breadth-first walk comes to one twice.
pub(crate) fn count_tree(
    root: usize,
    capacity: usize,
    left: impl Fn(usize) -> Option<usize>,
    right: impl Fn(usize) -> Option<usize>,
) -> Option<usize> {
    let (mut seen, mut queue, mut count) = (vec![false; capacity], VecDeque::from([root]), 0);
    seen[root] = true;
    while let Some(index) = queue.pop_front() {
        let mut enter = |child: usize| {
            queue.push_back(child);
            !std::mem::replace(&mut seen[child], true)
        };
        if !left(index).is_none_or(&mut enter) || !right(index).is_none_or(&mut enter) {
            return None;
        }
        count += 1;
    }
    Some(count)
}
