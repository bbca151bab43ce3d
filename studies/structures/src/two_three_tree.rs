//! A set in a 2-3 tree: a B-tree with one or two keys in each node.

const MAX_KEYS: usize = 2;

#[derive(Default)]
pub struct TwoThreeTree {
    root: Option<Node>,
}

struct Node {
    keys: Vec<i32>,
    /// A leaf has none. Any other node has one more than it has keys.
    children: Vec<Node>,
}

/// What a node with too many keys hands to its parent.
struct Split {
    middle: i32,
    right: Node,
}

impl TwoThreeTree {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key. False if it was there already.
    pub fn insert(&mut self, key: i32) -> bool {
        let Some(mut root) = self.root.take() else {
            self.root = Some(Node { keys: vec![key], children: Vec::new() });
            return true;
        };

        let added = root.insert(key);
        if let Some(split) = root.split_if_overfull() {
            root = Node { keys: vec![split.middle], children: vec![root, split.right] };
        }

        self.root = Some(root);
        added
    }

    pub fn contains(&self, key: i32) -> bool {
        let mut next = self.root.as_ref();
        while let Some(node) = next {
            let index = node.position(key);
            if node.keys.get(index) == Some(&key) {
                return true;
            }
            next = node.children.get(index);
        }
        false
    }

    /// Each node has a legal size, all leaves are equally deep, and the keys ascend from left to right.
    pub fn rep_ok(&self) -> bool {
        let Some(root) = &self.root else { return true };
        root.checked_height().is_some() && root.is_between(i64::MIN, i64::MAX)
    }
}

impl Node {
    /// The index of a key in this node, or else of the child where it belongs.
    fn position(&self, key: i32) -> usize {
        self.keys.iter().take_while(|&&other| other < key).count()
    }

    /// May leave this node with one key too many, for the caller to split.
    fn insert(&mut self, key: i32) -> bool {
        let index = self.position(key);
        if self.keys.get(index) == Some(&key) {
            return false;
        }

        let Some(child) = self.children.get_mut(index) else {
            self.keys.insert(index, key);
            return true;
        };

        let added = child.insert(key);
        if let Some(split) = child.split_if_overfull() {
            self.keys.insert(index, split.middle);
            self.children.insert(index + 1, split.right);
        }
        added
    }

    fn split_if_overfull(&mut self) -> Option<Split> {
        if self.keys.len() <= MAX_KEYS {
            return None;
        }

        let keys = self.keys.split_off(2);
        let middle = self.keys.pop()?;
        let children = if self.children.is_empty() { Vec::new() } else { self.children.split_off(2) };
        Some(Split { middle, right: Node { keys, children } })
    }

    /// The height, if each node has a legal size and all leaves are equally deep.
    fn checked_height(&self) -> Option<usize> {
        if self.keys.is_empty() || self.keys.len() > MAX_KEYS {
            return None;
        }
        if self.children.is_empty() {
            return Some(1);
        }
        if self.children.len() != self.keys.len() + 1 {
            return None;
        }

        let height = self.children[0].checked_height()?;
        for child in self.children.iter().skip(1) {
            if child.checked_height()? != height {
                return None;
            }
        }
        Some(height + 1)
    }

    fn is_between(&self, mut low: i64, high: i64) -> bool {
        for (index, &key) in self.keys.iter().enumerate() {
            let key = i64::from(key);
            if key <= low || key >= high {
                return false;
            }
            if self.children.get(index).is_some_and(|child| !child.is_between(low, key)) {
                return false;
            }
            low = key;
        }

        self.children.last().is_none_or(|child| child.is_between(low, high))
    }
}
