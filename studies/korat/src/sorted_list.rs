//! A sorted ring of counted entries, with weak pointers back and a header that holds no element.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::{Rc, Weak};

type Link = Rc<RefCell<Entry>>;

pub struct SortedList {
    header: Option<Link>,
    size: usize,
}

struct Entry {
    element: Option<i32>,
    next: Option<Link>,
    previous: Weak<RefCell<Entry>>,
}

impl SortedList {
    pub fn rep_ok(&self) -> bool {
        let Some(header) = &self.header else { return false };
        header.borrow().element.is_none()
            && ring_len(header).is_some_and(|len| len - 1 == self.size)
            && is_sorted(header)
    }
}

fn ring_len(header: &Link) -> Option<usize> {
    let (mut seen, mut current) = (HashSet::from([Rc::as_ptr(header)]), header.clone());
    loop {
        let next = current.borrow().next.clone()?;
        if next.borrow().previous.as_ptr() != Rc::as_ptr(&current) {
            return None;
        }
        if !seen.insert(Rc::as_ptr(&next)) {
            return Rc::ptr_eq(&next, header).then_some(seen.len());
        }
        current = next;
    }
}

fn is_sorted(header: &Link) -> bool {
    let (mut next, mut least) = (header.borrow().next.clone(), i32::MIN);
    while let Some(entry) = next.filter(|entry| !Rc::ptr_eq(entry, header)) {
        let Some(element) = entry.borrow().element.filter(|&element| element >= least) else { return false };
        (next, least) = (entry.borrow().next.clone(), element);
    }
    true
}
