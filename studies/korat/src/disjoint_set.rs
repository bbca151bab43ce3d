//! Disjoint sets, with union by rank. Each element has a record of its own.

use std::rc::Rc;

pub struct DisjSet {
    elements: Vec<Rc<Record>>,
    size: usize,
}

struct Record {
    parent: usize,
    rank: usize,
}

impl DisjSet {
    pub fn rep_ok(&self) -> bool {
        self.elements.len() == self.size && self.has_distinct_records() && self.has_ranks()
    }

    fn has_distinct_records(&self) -> bool {
        (0..self.size).all(|i| (i + 1..self.size).all(|j| !Rc::ptr_eq(&self.elements[i], &self.elements[j])))
    }

    fn has_ranks(&self) -> bool {
        let (mut roots, mut marked) = (0, vec![false; self.size]);
        for i in 0..self.size {
            let parent = self.elements[i].parent;
            if parent >= self.size {
                return false;
            }
            if parent == i {
                roots += 1;
                continue;
            }
            let (above, own) = (self.elements[parent].rank, self.elements[i].rank);
            if above <= own {
                return false;
            }
            marked[parent] |= above == own + 1;
        }
        roots <= (0..self.size).filter(|&i| !marked[i] && self.elements[i].rank == 0).count()
    }
}
