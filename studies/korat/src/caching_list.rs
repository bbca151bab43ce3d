//! The thesis's node-caching list: a ring with a header, and a chain of spare nodes from the same pool.

use std::collections::HashSet;
use std::ptr::NonNull;

type Link = Option<NonNull<Node>>;

pub struct CachingList {
    header: Link,
    size: usize,
    first_cached: Link,
    cache_size: usize,
    most_cached: usize,
}

struct Node {
    value: Option<i32>,
    next: Link,
    previous: Link,
}

impl CachingList {
    pub fn rep_ok(&self) -> bool {
        self.has_header() && self.cache_size <= self.most_cached && self.has_ring() && self.has_chain()
    }

    /// The list by itself.
    pub fn list_ok(&self) -> bool {
        self.has_header() && self.has_ring()
    }

    /// The cache by itself.
    pub fn cache_ok(&self) -> bool {
        self.cache_size <= self.most_cached && self.has_chain()
    }

    fn has_header(&self) -> bool {
        self.header
            .is_some_and(|header| self.node(header).next.is_some() && self.node(header).previous.is_some())
    }

    fn has_ring(&self) -> bool {
        let (size, mut len) = (self.size, 0);
        let Some(mut current) = self.header else { return false };
        loop {
            let node = self.node(current);
            if node.previous.is_none_or(|previous| self.node(previous).next != Some(current)) {
                return false;
            }
            let Some(next) = node.next.filter(|&next| self.node(next).previous == Some(current)) else {
                return false;
            };
            if Some(next) == self.header {
                return len == size;
            }
            (current, len) = (next, len + 1);
        }
    }

    fn has_chain(&self) -> bool {
        let (mut seen, mut next) = (HashSet::new(), self.first_cached);
        while let Some(current) = next {
            let node = self.node(current);
            if !seen.insert(current) || node.previous.is_some() || node.value.is_none() {
                return false;
            }
            next = node.next;
        }
        seen.len() == self.cache_size
    }

    fn node(&self, pointer: NonNull<Node>) -> &Node {
        // SAFETY: every link leads to a node that lives as long as the list.
        unsafe { pointer.as_ref() }
    }
}
