//! A set in a treap: a search tree by key that is also a max-heap by priority.

use std::cmp::Ordering;

#[derive(Default)]
pub struct Treap {
    root: Link,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    priority: u32,
    left: Link,
    right: Link,
}

impl Treap {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key. False if it was there already, in which case it keeps its priority.
    ///
    /// Random priorities keep the tree shallow.
    pub fn insert(&mut self, key: i32, priority: u32) -> bool {
        insert_into(&mut self.root, key, priority)
    }

    /// Removes a key. False if it was not there.
    pub fn remove(&mut self, key: i32) -> bool {
        remove_from(&mut self.root, key)
    }

    /// The keys ascend from left to right, and no child has a higher priority than its parent.
    pub fn rep_ok(&self) -> bool {
        is_treap(&self.root, i64::MIN, i64::MAX, u32::MAX)
    }
}

/// Adds a leaf, and rotates it up past each ancestor of lower priority.
fn insert_into(link: &mut Link, key: i32, priority: u32) -> bool {
    let Some(node) = link else {
        *link = Some(Box::new(Node { key, priority, left: None, right: None }));
        return true;
    };

    match key.cmp(&node.key) {
        Ordering::Less => {
            let added = insert_into(&mut node.left, key, priority);
            if let Some(mut left) = node.left.take_if(|left| left.priority > node.priority) {
                node.left = left.right.take();
                left.right = link.take();
                *link = Some(left);
            }
            added
        }
        Ordering::Greater => {
            let added = insert_into(&mut node.right, key, priority);
            if let Some(mut right) = node.right.take_if(|right| right.priority > node.priority) {
                node.right = right.left.take();
                right.left = link.take();
                *link = Some(right);
            }
            added
        }
        Ordering::Equal => false,
    }
}

fn remove_from(link: &mut Link, key: i32) -> bool {
    let Some(node) = link else { return false };

    match key.cmp(&node.key) {
        Ordering::Less => remove_from(&mut node.left, key),
        Ordering::Greater => remove_from(&mut node.right, key),
        Ordering::Equal => {
            *link = join(node.left.take(), node.right.take());
            true
        }
    }
}

/// Joins two treaps, where all keys of the left one are less than those of the right one.
fn join(left: Link, right: Link) -> Link {
    let Some(mut left) = left else { return right };
    let Some(mut right) = right else { return Some(left) };

    if left.priority >= right.priority {
        left.right = join(left.right.take(), Some(right));
        Some(left)
    } else {
        right.left = join(Some(left), right.left.take());
        Some(right)
    }
}

fn is_treap(link: &Link, low: i64, high: i64, max_priority: u32) -> bool {
    let Some(node) = link else { return true };

    let key = i64::from(node.key);
    if key <= low || key >= high || node.priority > max_priority {
        return false;
    }

    is_treap(&node.left, low, key, node.priority) && is_treap(&node.right, key, high, node.priority)
}
