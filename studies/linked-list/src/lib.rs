//! A doubly linked ring of integers, with a header that holds none.

pub struct LinkedList {
    header: usize,
    size: usize,
    entries: Vec<Entry>,
}

struct Entry {
    element: Option<i32>,
    next: usize,
    previous: usize,
}

impl LinkedList {
    /// Whether it reads the same in both directions.
    pub fn is_palindromic(&self) -> bool {
        let (mut front, mut back) = (self.header, self.header);
        for _ in 0..self.size / 2 {
            (front, back) = (self.entries[front].next, self.entries[back].previous);
            if self.entries[front].element != self.entries[back].element {
                return false;
            }
        }
        true
    }

    /// Each entry's next points back at it, all but the header hold an element, and `size` counts those.
    pub fn rep_ok(&self) -> bool {
        let (mut current, mut count) = (self.header, 0);
        if self.entries[current].element.is_some() {
            return false;
        }
        loop {
            let next = self.entries[current].next;
            if self.entries[next].previous != current {
                return false;
            }
            if next == self.header {
                break;
            }
            (current, count) = (next, count + 1);
        }
        let mut backwards =
            std::iter::successors(Some(current), |&entry| Some(self.entries[entry].previous)).take(count);
        count == self.size && backwards.all(|entry| self.entries[entry].element.is_some())
    }
}
