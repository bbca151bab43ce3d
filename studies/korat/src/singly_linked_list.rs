//! A list with a header, in an arena. Its elements are opaque, and two entries may share one.

pub struct SinglyLinkedList {
    entries: Vec<Entry>,
    pub elements: Vec<Element>,
    header: Option<u32>,
    size: usize,
}

struct Entry {
    element: Option<u32>,
    next: Option<u32>,
}

pub struct Element;

impl SinglyLinkedList {
    pub fn rep_ok(&self) -> bool {
        let Some(header) = self.header else { return false };
        if self.entries[header as usize].element.is_some() {
            return false;
        }
        let (mut seen, mut current, mut count) = (vec![false; self.entries.len()], header as usize, 0);
        seen[current] = true;
        while let Some(next) = self.entries[current].next {
            current = next as usize;
            if self.entries[current].element.is_none() || std::mem::replace(&mut seen[current], true) {
                return false;
            }
            count += 1;
        }
        count == self.size
    }
}
