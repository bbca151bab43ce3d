//! A set of integers in an unbalanced binary search tree.

use std::cmp::Ordering;

#[derive(Default)]
pub struct SearchTree {
    root: Link,
    len: usize,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    left: Link,
    right: Link,
}

impl SearchTree {
    /// Adds a key. False if it was there already.
    pub fn insert(&mut self, key: i32) -> bool {
        let link = find(&mut self.root, key);
        if link.is_some() {
            return false;
        }
        *link = Some(Box::new(Node { key, left: None, right: None }));
        self.len += 1;
        true
    }

    /// Removes a key. False if it was not there.
    pub fn delete(&mut self, key: i32) -> bool {
        let link = find(&mut self.root, key);
        let Some(node) = link else { return false };
        if node.left.is_none() {
            *link = node.right.take();
        } else if node.right.is_none() {
            *link = node.left.take();
        } else {
            node.key = take_least(&mut node.right);
        }
        self.len -= 1;
        true
    }

    pub fn search(&self, key: i32) -> bool {
        let mut link = &self.root;
        while let Some(node) = link {
            if key == node.key {
                return true;
            }
            link = if key < node.key { &node.left } else { &node.right };
        }
        false
    }

    /// The keys ascend from left to right, and `len` counts them.
    pub fn rep_ok(&self) -> bool {
        match &self.root {
            None => self.len == 0,
            Some(root) => root.count() == self.len && root.is_between(i64::MIN, i64::MAX),
        }
    }
}

/// The link that holds a key, or the empty one where it belongs.
fn find(link: &mut Link, key: i32) -> &mut Link {
    let order = link.as_ref().map_or(Ordering::Equal, |node| key.cmp(&node.key));
    match (order, link) {
        (Ordering::Less, Some(node)) => find(&mut node.left, key),
        (Ordering::Greater, Some(node)) => find(&mut node.right, key),
        (_, link) => link,
    }
}

fn take_least(link: &mut Link) -> i32 {
    let node = link.as_mut().expect("the subtree is not empty");
    if node.left.is_some() {
        return take_least(&mut node.left);
    }
    let key = node.key;
    *link = node.right.take();
    key
}

impl Node {
    fn count(&self) -> usize {
        let mut count = 1;
        if let Some(left) = &self.left {
            count += left.count();
        }
        if let Some(right) = &self.right {
            count += right.count();
        }
        count
    }

    fn is_between(&self, low: i64, high: i64) -> bool {
        let key = i64::from(self.key);
        let mut ordered = low < key && key < high;
        if let Some(left) = &self.left {
            ordered = ordered && left.is_between(low, key);
        }
        if let Some(right) = &self.right {
            ordered = ordered && right.is_between(key, high);
        }
        ordered
    }
}
