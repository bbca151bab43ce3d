//! The thesis's list: a header, and then entries whose elements strictly ascend.

use std::collections::HashSet;

/// Lists of different pools share no entry.
pub struct StrictList<const POOL: u8 = 0> {
    header: *const Entry<POOL>,
    size: usize,
}

struct Entry<const POOL: u8> {
    element: Option<i32>,
    next: *const Entry<POOL>,
}

/// The parameters of the thesis's `list_as_set`: a list in any order, and one that ascends.
pub struct ListAsSet {
    list: StrictList<1>,
    set: StrictList<2>,
}

impl ListAsSet {
    pub fn rep_ok(&self) -> bool {
        self.list.has_its_size() && self.set.rep_ok()
    }

    /// Whether the set holds exactly the elements of the list.
    pub fn list_as_set(&self) -> bool {
        for element in self.list.elements().skip(1) {
            if !self.set.elements().any(|own| own == element) {
                return false;
            }
        }
        self.set.elements().skip(1).all(|element| self.list.elements().any(|own| own == element))
    }

    /// Whether the list is empty, has repeats and is sorted, and whether the set is empty.
    pub fn class(&self) -> [bool; 4] {
        let list: Vec<_> = self.list.elements().skip(1).collect();
        let has_repeats = HashSet::<_>::from_iter(&list).len() < list.len();
        [
            self.list.size == 0,
            has_repeats,
            list.is_sorted(),
            self.set.entry(self.set.header).is_some_and(|header| header.next.is_null()),
        ]
    }
}

impl<const POOL: u8> StrictList<POOL> {
    pub fn rep_ok(&self) -> bool {
        self.has_its_size() && self.ascends()
    }

    fn has_its_size(&self) -> bool {
        self.count().is_some_and(|count| count == self.size)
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
        self.elements().is_sorted_by(|before, after| before < after)
    }

    /// The header's too.
    fn elements(&self) -> impl Iterator<Item = Option<i32>> {
        std::iter::successors(self.entry(self.header), |entry| self.entry(entry.next))
            .map(|entry| entry.element)
    }

    fn entry(&self, pointer: *const Entry<POOL>) -> Option<&Entry<POOL>> {
        // SAFETY: a link is null, or leads to an entry that lives as long as the list.
        unsafe { pointer.as_ref() }
    }
}
