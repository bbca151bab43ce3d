//! Inputs of two parts that share no objects.

/// Two heaps in arrays.
pub struct TwoHeaps {
    first: Vec<i32>,
    second: Vec<i32>,
}

impl TwoHeaps {
    pub fn rep_ok(&self) -> bool {
        is_heap(&self.first) && is_heap(&self.second)
    }
}

fn is_heap(keys: &[i32]) -> bool {
    (1..keys.len()).all(|child| keys[(child - 1) / 2] <= keys[child])
}

/// An AVL tree, and an ascending list of keys to add to it.
pub struct TreeAndList {
    tree: Option<Box<Node>>,
    list: Option<Box<Entry>>,
}

struct Node {
    left: Option<Box<Node>>,
    key: i32,
    right: Option<Box<Node>>,
}

struct Entry {
    key: i32,
    next: Option<Box<Entry>>,
}

impl TreeAndList {
    pub fn rep_ok(&self) -> bool {
        self.tree_ok() && self.list_ok()
    }

    pub fn tree_ok(&self) -> bool {
        height(&self.tree, i32::MIN, i32::MAX).is_some()
    }

    pub fn list_ok(&self) -> bool {
        std::iter::successors(self.list.as_ref(), |entry| entry.next.as_ref())
            .is_sorted_by(|a, b| a.key < b.key)
    }
}

/// `None` unless the tree is balanced, with its keys in order between the two.
fn height(tree: &Option<Box<Node>>, low: i32, high: i32) -> Option<u32> {
    let Some(node) = tree else { return Some(0) };
    if node.key <= low || high <= node.key {
        return None;
    }
    let (left, right) = (height(&node.left, low, node.key)?, height(&node.right, node.key, high)?);
    (left.abs_diff(right) <= 1).then_some(1 + left.max(right))
}
