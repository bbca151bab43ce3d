//! The thesis's list: a header, and then entries whose elements strictly ascend.

use std::collections::HashSet;

pub struct StrictList {
    header: *const Entry,
    size: usize,
}

struct Entry {
    element: Option<i32>,
    next: *const Entry,
}

impl StrictList {
    pub fn rep_ok(&self) -> bool {
        self.count().is_some_and(|count| count == self.size) && self.ascends()
    }

    /// The same invariant, with the order checked before the size.
    pub fn order_first(&self) -> bool {
        self.count().is_some_and(|count| self.ascends() && count == self.size)
    }

    /// The entries after the header, if they all hold an element and the list ends.
    fn count(&self) -> Option<usize> {
        let mut current = self.entry(self.header).filter(|header| header.element.is_none())?;
        let mut seen = HashSet::from([self.header]);
        while let Some(next) = self.entry(current.next) {
            if next.element.is_none() || !seen.insert(current.next) {
                return None;
            }
            current = next;
        }
        Some(seen.len() - 1)
    }

    fn ascends(&self) -> bool {
        let entries = std::iter::successors(self.entry(self.header), |entry| self.entry(entry.next));
        entries.map(|entry| entry.element).is_sorted_by(|before, after| before < after)
    }

    fn entry(&self, pointer: *const Entry) -> Option<&Entry> {
        // SAFETY: a link is null, or leads to an entry that lives as long as the list.
        unsafe { pointer.as_ref() }
    }
}
