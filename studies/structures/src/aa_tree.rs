//! A set in an AA tree: a search tree that is balanced by a level in each node.

use std::cmp::Ordering;

#[derive(Default)]
pub struct AaTree {
    root: Link,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    /// 1 for a leaf. An empty link counts as level 0.
    level: u8,
    left: Link,
    right: Link,
}

impl AaTree {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key. False if it was there already.
    pub fn insert(&mut self, key: i32) -> bool {
        insert_into(&mut self.root, key)
    }

    /// Removes a key. False if it was not there.
    pub fn remove(&mut self, key: i32) -> bool {
        remove_from(&mut self.root, key)
    }

    /// The levels are balanced, and the keys ascend from left to right.
    pub fn rep_ok(&self) -> bool {
        is_balanced(&self.root) && is_between(&self.root, i64::MIN, i64::MAX)
    }
}

fn insert_into(link: &mut Link, key: i32) -> bool {
    let Some(node) = link else {
        *link = Some(Box::new(Node { key, level: 1, left: None, right: None }));
        return true;
    };

    let added = match key.cmp(&node.key) {
        Ordering::Less => insert_into(&mut node.left, key),
        Ordering::Greater => insert_into(&mut node.right, key),
        Ordering::Equal => return false,
    };

    skew(node);
    split(node);
    added
}

fn remove_from(link: &mut Link, key: i32) -> bool {
    let Some(node) = link else { return false };

    let removed = match key.cmp(&node.key) {
        Ordering::Less => remove_from(&mut node.left, key),
        Ordering::Greater => remove_from(&mut node.right, key),
        Ordering::Equal => {
            // Only a leaf has no right child.
            let Some(right) = &node.right else {
                *link = None;
                return true;
            };
            node.key = least_key(right);
            remove_from(&mut node.right, node.key)
        }
    };

    if removed {
        rebalance(node);
    }
    removed
}

fn least_key(mut node: &Node) -> i32 {
    while let Some(left) = &node.left {
        node = left;
    }
    node.key
}

/// Restores the balance after one subtree may have lost a level.
fn rebalance(node: &mut Box<Node>) {
    let new_level = level(&node.left).min(level(&node.right)) + 1;
    if new_level >= node.level {
        return;
    }

    node.level = new_level;
    if let Some(right) = &mut node.right {
        right.level = right.level.min(new_level);
    }

    // Up to six nodes now share this level. Chain them to the right, then split the chain.
    skew(node);
    if let Some(right) = &mut node.right {
        skew(right);
        if let Some(grandchild) = &mut right.right {
            skew(grandchild);
        }
    }

    split(node);
    if let Some(right) = &mut node.right {
        split(right);
    }
}

/// Rotates right if the left child is on the node's level.
fn skew(node: &mut Box<Node>) {
    if let Some(mut left) = node.left.take_if(|left| left.level == node.level) {
        node.left = left.right.take();
        let old_root = std::mem::replace(node, left);
        node.right = Some(old_root);
    }
}

/// Rotates left if three nodes in a row share a level, and raises the middle one.
fn split(node: &mut Box<Node>) {
    if let Some(mut right) = node.right.take_if(|right| level(&right.right) == node.level) {
        node.right = right.left.take();
        right.level += 1;
        let old_root = std::mem::replace(node, right);
        node.left = Some(old_root);
    }
}

fn level(link: &Link) -> u8 {
    link.as_ref().map_or(0, |node| node.level)
}

/// A left child is one level down. So is a right child, or else both of its children are.
fn is_balanced(link: &Link) -> bool {
    let Some(node) = link else { return true };
    let Some(below) = node.level.checked_sub(1) else { return false };

    let steps_down = match &node.right {
        Some(right) if right.level == node.level => level(&right.right) == below,
        right => level(right) == below,
    };
    steps_down && level(&node.left) == below && is_balanced(&node.left) && is_balanced(&node.right)
}

fn is_between(link: &Link, low: i64, high: i64) -> bool {
    let Some(node) = link else { return true };
    let key = i64::from(node.key);
    low < key && key < high && is_between(&node.left, low, key) && is_between(&node.right, key, high)
}
