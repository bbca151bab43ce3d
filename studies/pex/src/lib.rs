//! The examples that Pex and Symbolic PathFinder are introduced with.

/// Of its eight paths, four are feasible.
pub fn three_branches(x: i32, y: i32) -> u32 {
    let (mut is_positive, mut score) = (false, 0);
    if x > 0 {
        is_positive = true;
    }
    if y > 0 {
        score += 1;
    }
    if is_positive {
        score += 2;
    }
    score
}

pub fn raise(mut x: i32) {
    while x < 10 {
        x += 1;
    }
    assert!(x == 11);
}

/// The assertion cannot fail, but the sum can overflow.
pub fn swap_by_sums(mut x: i32, mut y: i32) -> (i32, i32) {
    if x > y {
        x += y;
        y = x - y;
        x -= y;
        if x > y {
            unreachable!("they were swapped");
        }
    }
    (x, y)
}

/// A parameterised test.
pub fn division(dividend: i8, divisor: i8) {
    let quotient = dividend / divisor;
    let remainder = dividend % divisor;
    assert_eq!(quotient * divisor + remainder, dividend);
}

/// Its links may lead anywhere.
pub struct List {
    first: *mut Node,
}

struct Node {
    element: i32,
    next: *mut Node,
}

impl List {
    /// Swaps the first two nodes if they are out of order.
    pub fn swap_node(&mut self) {
        // SAFETY: each link is null or leads to a node of the list.
        unsafe {
            let (first, second) = (self.first, (*self.first).next);
            if !second.is_null() && (*first).element > (*second).element {
                (*first).next = (*second).next;
                (*second).next = first;
                self.first = second;
            }
        }
    }

    pub fn has_a_node(&self) -> bool {
        !self.first.is_null()
    }

    pub fn is_acyclic(&self) -> bool {
        let (mut seen, mut node) = (Vec::new(), self.first);
        while !node.is_null() && !seen.contains(&node) {
            seen.push(node);
            // SAFETY: as in `swap_node`.
            node = unsafe { (*node).next };
        }
        node.is_null()
    }
}
