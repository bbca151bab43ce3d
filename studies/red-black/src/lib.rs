//! A set of integers in a red-black tree. The root may be red.

#[derive(Default)]
pub struct RedBlackTree {
    root: Link,
    len: usize,
}

type Link = Option<Box<Node>>;

struct Node {
    key: i32,
    color: Color,
    left: Link,
    right: Link,
}

#[derive(Clone, Copy, PartialEq)]
enum Color {
    Red,
    Black,
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

impl RedBlackTree {
    /// Adds a key. False if it was there already.
    pub fn add(&mut self, key: i32) -> bool {
        if !add_below(&mut self.root, key) {
            return false;
        }
        paint(&mut self.root, Color::Black);
        self.len += 1;
        true
    }

    /// Removes a key. False if it was not there.
    pub fn remove(&mut self, key: i32) -> bool {
        if remove_below(&mut self.root, key).is_none() {
            return false;
        }
        self.len -= 1;
        true
    }

    pub fn contains(&self, key: i32) -> bool {
        let mut link = &self.root;
        while let Some(node) = link {
            if key == node.key {
                return true;
            }
            link = if key < node.key { &node.left } else { &node.right };
        }
        false
    }

    /// `len` counts the nodes, no red node has a red child, every path down has as many black nodes, and
    /// the keys ascend from left to right.
    pub fn rep_ok(&self) -> bool {
        match &self.root {
            None => self.len == 0,
            Some(root) => {
                root.count() == self.len
                    && root.black_height(false).is_some()
                    && root.is_between(i64::MIN, i64::MAX)
            }
        }
    }
}

fn add_below(link: &mut Link, key: i32) -> bool {
    let Some(node) = link else {
        *link = Some(Box::new(Node { key, color: Color::Red, left: None, right: None }));
        return true;
    };
    if key == node.key {
        return false;
    }
    let side = if key < node.key { Side::Left } else { Side::Right };
    let added = add_below(node.child(side), key);
    node.mend_double_red(side);
    added
}

/// Whether the subtree lost a level of black nodes, or `None` if it does not hold the key.
fn remove_below(link: &mut Link, key: i32) -> Option<bool> {
    let node = link.as_mut()?;
    let (side, key) = if key < node.key {
        (Side::Left, key)
    } else if key > node.key {
        (Side::Right, key)
    } else if let (Some(_), Some(right)) = (&node.left, &node.right) {
        node.key = right.least();
        (Side::Right, node.key)
    } else {
        let was_black = node.color == Color::Black;
        *link = node.left.take().or(node.right.take());
        paint(link, Color::Black);
        return Some(was_black && link.is_none());
    };
    let shorter = remove_below(node.child(side), key)?;
    Some(shorter && node.mend_short_side(side))
}

fn is_red(link: &Link) -> bool {
    link.as_ref().is_some_and(|node| node.color == Color::Red)
}

fn paint(link: &mut Link, color: Color) {
    if let Some(node) = link {
        node.color = color;
    }
}

impl Side {
    fn other(self) -> Side {
        if self == Side::Left { Side::Right } else { Side::Left }
    }
}

impl Node {
    fn child(&mut self, side: Side) -> &mut Link {
        if side == Side::Left { &mut self.left } else { &mut self.right }
    }

    fn existing(&mut self, side: Side) -> &mut Node {
        self.child(side).as_mut().expect("the black heights call for a child here")
    }

    fn least(&self) -> i32 {
        self.left.as_ref().map_or(self.key, |left| left.least())
    }

    /// Lifts the child on one side into this place. The two nodes exchange their colours.
    fn lift(&mut self, side: Side) {
        let mut child = self.child(side).take().expect("there is a child to lift");
        *self.child(side) = child.child(side.other()).take();
        std::mem::swap(&mut self.color, &mut child.color);
        std::mem::swap(self, &mut child);
        *self.child(side.other()) = Some(child);
    }

    /// Repairs a red child on one side that has a red child itself.
    fn mend_double_red(&mut self, side: Side) {
        let child = self.existing(side);
        if child.color == Color::Black || !(is_red(&child.left) || is_red(&child.right)) {
            return;
        }
        if is_red(self.child(side.other())) {
            self.color = Color::Red;
            paint(&mut self.left, Color::Black);
            paint(&mut self.right, Color::Black);
            return;
        }
        if is_red(self.existing(side).child(side.other())) {
            self.existing(side).lift(side.other());
        }
        self.lift(side);
    }

    /// Repairs a side that is one black node short. True if the whole subtree is then short.
    fn mend_short_side(&mut self, side: Side) -> bool {
        let far = side.other();
        if is_red(self.child(far)) {
            self.lift(far);
            return self.existing(side).mend_short_side(side);
        }
        let sibling = self.existing(far);
        if !is_red(&sibling.left) && !is_red(&sibling.right) {
            sibling.color = Color::Red;
            return std::mem::replace(&mut self.color, Color::Black) == Color::Black;
        }
        if !is_red(sibling.child(far)) {
            sibling.lift(side);
        }
        self.lift(far);
        paint(self.child(far), Color::Black);
        false
    }

    fn count(&self) -> usize {
        let left = if let Some(left) = &self.left { left.count() } else { 0 };
        let right = if let Some(right) = &self.right { right.count() } else { 0 };
        left + 1 + right
    }

    /// The black nodes on each path down, if the colours obey the rules.
    fn black_height(&self, under_red: bool) -> Option<u32> {
        let (red, own) = match self.color {
            Color::Red => (true, 0),
            Color::Black => (false, 1),
        };
        if red && under_red {
            return None;
        }
        let left = if let Some(left) = &self.left { left.black_height(red)? } else { 0 };
        let right = if let Some(right) = &self.right { right.black_height(red)? } else { 0 };
        (left == right).then_some(left + own)
    }

    fn is_between(&self, low: i64, high: i64) -> bool {
        let key = i64::from(self.key);
        (low < key && key < high)
            && (if let Some(left) = &self.left { left.is_between(low, key) } else { true })
            && (if let Some(right) = &self.right { right.is_between(key, high) } else { true })
    }
}
