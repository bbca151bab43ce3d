//! A red-black tree of raw pointers, with parent links. Its root may be red.

use std::collections::{HashSet, VecDeque};
use std::ptr::NonNull;

type Link = Option<NonNull<Node>>;

pub struct RedBlackTree {
    root: Link,
    size: usize,
}

struct Node {
    left: Link,
    right: Link,
    parent: Link,
    color: Color,
    key: i32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Color {
    Red,
    Black,
}

impl RedBlackTree {
    pub fn rep_ok(&self) -> bool {
        let Some(root) = self.root else { return self.size == 0 };
        self.node(root).parent.is_none()
            && self.count(root).is_some_and(|count| count == self.size)
            && self.has_no_red_pair(root)
            && self.is_balanced(root)
            && self.is_between(root, i32::MIN, i32::MAX)
    }

    /// The same invariant in one walk, which checks a key on its way down and the colours on its way up.
    pub fn in_one_pass(&self) -> bool {
        let mut seen = HashSet::new();
        self.walk(self.root, None, Some((-1, i32::MAX)), &mut seen).is_some() && seen.len() == self.size
    }

    /// All of the invariant but the keys.
    pub fn has_its_shape(&self) -> bool {
        let mut seen = HashSet::new();
        self.walk(self.root, None, None, &mut seen).is_some() && seen.len() == self.size
    }

    /// The black height of a sound subtree, and whether its root is red. Keys are checked if they have limits.
    fn walk(
        &self,
        link: Link,
        parent: Link,
        limits: Option<(i32, i32)>,
        seen: &mut HashSet<Link>,
    ) -> Option<(u32, bool)> {
        let Some(node) = link.map(|pointer| self.node(pointer)) else { return Some((0, false)) };
        if !seen.insert(link)
            || node.parent != parent
            || limits.is_some_and(|(low, high)| node.key <= low || high <= node.key)
        {
            return None;
        }
        let left = self.walk(node.left, link, limits.map(|(low, _)| (low, node.key)), seen)?;
        let right = self.walk(node.right, link, limits.map(|(_, high)| (node.key, high)), seen)?;
        let is_red = node.color == Color::Red;
        (left.0 == right.0 && !(is_red && (left.1 || right.1)))
            .then_some((left.0 + u32::from(!is_red), is_red))
    }

    fn count(&self, root: NonNull<Node>) -> Option<usize> {
        let (mut seen, mut queue) = (HashSet::from([root]), VecDeque::from([root]));
        while let Some(current) = queue.pop_front() {
            let mut enter = |child| {
                queue.push_back(child);
                seen.insert(child) && self.node(child).parent == Some(current)
            };
            if !self.node(current).left.is_none_or(&mut enter)
                || !self.node(current).right.is_none_or(&mut enter)
            {
                return None;
            }
        }
        Some(seen.len())
    }

    fn has_no_red_pair(&self, root: NonNull<Node>) -> bool {
        let mut queue = VecDeque::from([root]);
        while let Some(current) = queue.pop_front() {
            let node = self.node(current);
            let children = [node.left, node.right].into_iter().flatten();
            if node.color == Color::Red && children.clone().any(|child| self.node(child).color == Color::Red)
            {
                return false;
            }
            queue.extend(children);
        }
        true
    }

    fn is_balanced(&self, root: NonNull<Node>) -> bool {
        let (mut queue, mut height) = (VecDeque::from([(Some(root), 0)]), None);
        while let Some((link, blacks)) = queue.pop_front() {
            if let Some(node) = link.map(|pointer| self.node(pointer)) {
                let blacks = blacks + u32::from(node.color == Color::Black);
                queue.extend([(node.left, blacks), (node.right, blacks)]);
            } else if *height.get_or_insert(blacks) != blacks {
                return false;
            }
        }
        true
    }

    /// The key -1 stands for none.
    fn is_between(&self, pointer: NonNull<Node>, low: i32, high: i32) -> bool {
        let node = self.node(pointer);
        node.key != -1
            && low < node.key
            && node.key < high
            && node.left.is_none_or(|left| self.is_between(left, low, node.key))
            && node.right.is_none_or(|right| self.is_between(right, node.key, high))
    }

    fn node(&self, pointer: NonNull<Node>) -> &Node {
        // SAFETY: every link leads to a node that lives as long as the tree.
        unsafe { pointer.as_ref() }
    }
}
