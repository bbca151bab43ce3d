//! A binomial heap in an arena, whose links are a newtype.

pub struct BinomialHeap {
    nodes: Vec<Node>,
    head: Option<Id>,
    size: u32,
}

#[derive(Clone, Copy, PartialEq)]
struct Id(u16);

struct Node {
    parent: Option<Id>,
    sibling: Option<Id>,
    child: Option<Id>,
    key: i32,
    degree: u32,
}

impl BinomialHeap {
    pub fn rep_ok(&self) -> bool {
        self.has_its_shape() && self.siblings(self.head).all(|root| self.is_ordered(root))
    }

    /// The same invariant, with the keys before the degrees.
    pub fn keys_first(&self) -> bool {
        self.is_forest()
            && self.siblings(self.head).all(|root| self.is_ordered(root))
            && self.has_degrees_of_size()
    }

    pub fn has_its_shape(&self) -> bool {
        self.is_forest() && self.has_degrees_of_size()
    }

    fn is_forest(&self) -> bool {
        if self.size == 0 {
            return self.head.is_none();
        }
        self.head.is_some()
            && self.count(self.head, None, &mut vec![false; self.nodes.len()]) == Some(self.size)
    }

    /// The nodes of the trees that start at `first`, if none has been seen and each has its parent.
    fn count(&self, first: Option<Id>, parent: Option<Id>, seen: &mut [bool]) -> Option<u32> {
        let (mut next, mut count) = (first, 0);
        while let Some(id) = next {
            if std::mem::replace(&mut seen[usize::from(id.0)], true) || self.node(id).parent != parent {
                return None;
            }
            count += 1 + self.count(self.node(id).child, next, seen)?;
            next = self.node(id).sibling;
        }
        Some(count)
    }

    fn has_degrees_of_size(&self) -> bool {
        let mut bits = self.size;
        for root in self.siblings(self.head) {
            if bits == 0 || !self.has_degree(root, bits.trailing_zeros()) {
                return false;
            }
            bits &= bits - 1;
        }
        bits == 0
    }

    fn has_degree(&self, node: &Node, mut degree: u32) -> bool {
        if node.degree != degree {
            return false;
        }
        for child in self.siblings(node.child) {
            if child.degree + 1 != degree || !self.has_degree(child, child.degree) {
                return false;
            }
            degree -= 1;
        }
        degree == 0
    }

    fn is_ordered(&self, node: &Node) -> bool {
        self.siblings(node.child).all(|child| node.key <= child.key && self.is_ordered(child))
    }

    fn siblings(&self, first: Option<Id>) -> impl Iterator<Item = &Node> {
        std::iter::successors(first.map(|id| self.node(id)), |node| node.sibling.map(|id| self.node(id)))
    }

    fn node(&self, id: Id) -> &Node {
        &self.nodes[usize::from(id.0)]
    }
}
