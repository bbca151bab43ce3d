//! A set in a splay tree: a search tree that rotates each key it looks for up to the root.

use std::cmp::Ordering;

#[derive(Default)]
pub struct SplayTree {
    root: Link,
    len: usize,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    left: Link,
    right: Link,
}

impl SplayTree {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key, and leaves it at the root. False if it was there already.
    pub fn insert(&mut self, key: i32) -> bool {
        splay(&mut self.root, key);
        if self.root.as_ref().is_some_and(|root| root.key == key) {
            return false;
        }

        // The old root is the key's neighbour in order, so the tree divides beside it.
        let (left, right) = match self.root.take() {
            None => (None, None),
            Some(mut root) if key < root.key => (root.left.take(), Some(root)),
            Some(mut root) => {
                let right = root.right.take();
                (Some(root), right)
            }
        };

        self.root = Some(Box::new(Node { key, left, right }));
        self.len += 1;
        true
    }

    /// Removes a key. False if it was not there.
    pub fn remove(&mut self, key: i32) -> bool {
        splay(&mut self.root, key);
        let Some(mut removed) = self.root.take_if(|root| root.key == key) else { return false };

        // This raises the greatest key on the left, which then has no right child.
        splay(&mut removed.left, key);
        self.root = match removed.left {
            None => removed.right,
            Some(mut left) => {
                left.right = removed.right;
                Some(left)
            }
        };

        self.len -= 1;
        true
    }

    /// The keys ascend from left to right, and `len` counts them.
    pub fn rep_ok(&self) -> bool {
        is_between(&self.root, i64::MIN, i64::MAX) && count(&self.root) == self.len
    }
}

/// Raises a key to the root, two levels at a time. If it is absent, raises the last node on its path.
fn splay(link: &mut Link, key: i32) {
    let Some(node) = link else { return };

    match key.cmp(&node.key) {
        Ordering::Less => {
            let Some(left) = &mut node.left else { return };
            if key < left.key {
                splay(&mut left.left, key);
                rotate_right(node);
            } else if key > left.key {
                splay(&mut left.right, key);
                rotate_left(left);
            }
            rotate_right(node);
        }
        Ordering::Greater => {
            let Some(right) = &mut node.right else { return };
            if key > right.key {
                splay(&mut right.right, key);
                rotate_left(node);
            } else if key < right.key {
                splay(&mut right.left, key);
                rotate_right(right);
            }
            rotate_left(node);
        }
        Ordering::Equal => {}
    }
}

/// Raises the left child, if there is one.
fn rotate_right(node: &mut Box<Node>) {
    let Some(mut left) = node.left.take() else { return };
    node.left = left.right.take();
    let old_root = std::mem::replace(node, left);
    node.right = Some(old_root);
}

/// Raises the right child, if there is one.
fn rotate_left(node: &mut Box<Node>) {
    let Some(mut right) = node.right.take() else { return };
    node.right = right.left.take();
    let old_root = std::mem::replace(node, right);
    node.left = Some(old_root);
}

fn is_between(link: &Link, low: i64, high: i64) -> bool {
    let Some(node) = link else { return true };
    let key = i64::from(node.key);
    low < key && key < high && is_between(&node.left, low, key) && is_between(&node.right, key, high)
}

fn count(link: &Link) -> usize {
    link.as_ref().map_or(0, |node| 1 + count(&node.left) + count(&node.right))
}
