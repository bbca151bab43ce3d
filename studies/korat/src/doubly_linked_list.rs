//! A ring of raw pointers. Its header holds an element like any other entry.

use std::collections::HashSet;
use std::ptr::NonNull;
use std::rc::Rc;

type Link = Option<NonNull<Entry>>;

pub struct DoublyLinkedList {
    header: Link,
    size: usize,
}

struct Entry {
    element: Option<Rc<Element>>,
    next: Link,
    previous: Link,
}

pub struct Element;

impl DoublyLinkedList {
    pub fn rep_ok(&self) -> bool {
        let Some(header) = self.header else { return false };
        if self.entry(header).element.is_none() {
            return self.size == 0
                && self.entry(header).next == self.header
                && self.entry(header).previous == self.header;
        }
        let (mut seen, mut current) = (HashSet::from([header]), header);
        loop {
            let Some(next) = self.entry(current).next else { return false };
            if self.entry(next).previous != Some(current) {
                return false;
            }
            if !seen.insert(next) {
                return next == header && seen.len() == self.size;
            }
            current = next;
        }
    }

    fn entry(&self, pointer: NonNull<Entry>) -> &Entry {
        // SAFETY: every link leads to an entry that lives as long as the list.
        unsafe { pointer.as_ref() }
    }
}
