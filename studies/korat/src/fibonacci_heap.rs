//! A Fibonacci heap in an arena, whose links have a sentinel for null.

const NIL: usize = usize::MAX;

pub struct FibonacciHeap {
    nodes: Vec<Node>,
    head: usize,
    min: usize,
    size: usize,
}

struct Node {
    parent: usize,
    right: usize,
    left: usize,
    child: usize,
    key: i32,
    degree: usize,
}

impl FibonacciHeap {
    pub fn rep_ok(&self) -> bool {
        if self.head == NIL || self.min == NIL {
            return self.head == NIL && self.min == NIL && self.size == 0;
        }
        let mut seen = vec![false; self.nodes.len()];
        let Some(count) = self.count(self.head, NIL, &mut seen) else { return false };
        self.ring(self.head).any(|root| root == self.min)
            && count == self.size
            && self.ring(self.head).all(|root| self.has_degrees(root))
            && self.ring(self.head).all(|root| self.is_ordered(root))
            && self.ring(self.head).all(|root| self.nodes[self.min].key <= self.nodes[root].key)
    }

    /// The nodes of a ring and of all rings below it, if they are linked rightly.
    fn count(&self, first: usize, parent: usize, seen: &mut [bool]) -> Option<usize> {
        let (mut current, mut count) = (first, 0);
        loop {
            let node = &self.nodes[current];
            if node.parent != parent || std::mem::replace(&mut seen[current], true) {
                return None;
            }
            count += 1 + if node.child == NIL { 0 } else { self.count(node.child, current, seen)? };
            if node.right == NIL || self.nodes[node.right].left != current {
                return None;
            }
            current = node.right;
            if current == first {
                return Some(count);
            }
        }
    }

    fn has_degrees(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        node.degree == self.ring(node.child).count()
            && self.ring(node.child).all(|child| self.has_degrees(child))
    }

    fn is_ordered(&self, index: usize) -> bool {
        let key = self.nodes[index].key;
        self.ring(self.nodes[index].child).all(|child| self.nodes[child].key >= key && self.is_ordered(child))
    }

    fn ring(&self, first: usize) -> impl Iterator<Item = usize> {
        let next = move |&index: &usize| Some(self.nodes[index].right).filter(|&right| right != first);
        std::iter::successors(Some(first).filter(|&first| first != NIL), next)
    }
}
