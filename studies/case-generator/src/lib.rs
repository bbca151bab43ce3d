//! The subjects of Case Generator: plain types and functions, with their pre- and postconditions.

#[derive(Clone)]
pub enum Tree {
    Empty,
    Node(Box<Tree>, u8, Box<Tree>),
}

pub fn insert_in_list(list: &[u8], key: u8) -> Vec<u8> {
    match list {
        [first, rest @ ..] if *first < key => [vec![*first], insert_in_list(rest, key)].concat(),
        _ => [&[key], list].concat(),
    }
}

/// Inserts among the first `len` items, and gives up the item after those.
pub fn insert_in_prefix(array: &mut [u8], len: usize, key: u8) {
    let mut hole = len;
    while hole > 0 && array[hole - 1] > key {
        array[hole] = array[hole - 1];
        hole -= 1;
    }
    array[hole] = key;
}

pub fn insert(tree: &Tree, key: u8) -> Tree {
    match tree {
        Tree::Empty => Tree::Node(Tree::Empty.into(), key, Tree::Empty.into()),
        Tree::Node(left, own, right) if key < *own => {
            Tree::Node(insert(left, key).into(), *own, right.clone())
        }
        Tree::Node(left, own, right) if key > *own => {
            Tree::Node(left.clone(), *own, insert(right, key).into())
        }
        Tree::Node(..) => tree.clone(),
    }
}

pub fn search(tree: &Tree, key: u8) -> bool {
    match tree {
        Tree::Empty => false,
        Tree::Node(left, own, right) => key == *own || search(if key < *own { left } else { right }, key),
    }
}

/// Goes right for a smaller key too.
pub fn faulty_search(tree: &Tree, key: u8) -> bool {
    match tree {
        Tree::Empty => false,
        Tree::Node(_, own, right) => key == *own || faulty_search(right, key),
    }
}

/// Overwrites a node's key on its way right.
pub fn faulty_insert(tree: &Tree, key: u8) -> Tree {
    match tree {
        Tree::Node(left, own, right) if key < *own => {
            Tree::Node(faulty_insert(left, key).into(), *own, right.clone())
        }
        Tree::Node(left, own, right) if key > *own => {
            Tree::Node(left.clone(), key, faulty_insert(right, key).into())
        }
        _ => insert(tree, key),
    }
}

/// The keys from left to right.
pub fn keys(tree: &Tree) -> Vec<u8> {
    match tree {
        Tree::Empty => Vec::new(),
        Tree::Node(left, key, right) => [keys(left), vec![*key], keys(right)].concat(),
    }
}

pub fn is_search_tree(tree: &Tree) -> bool {
    keys(tree).is_sorted_by(|a, b| a < b)
}

/// Whether `new` is `old` with one more `key`, in order.
pub fn has_gained(old: &[u8], key: u8, new: &[u8]) -> bool {
    let mut expected = [old, &[key]].concat();
    expected.sort_unstable();
    new == expected
}

/// Whether `new` has the keys of `old`, and `key` once.
pub fn holds_too(old: &Tree, key: &u8, new: &Tree) -> bool {
    if keys(old).contains(key) { keys(new) == keys(old) } else { has_gained(&keys(old), *key, &keys(new)) }
}

pub fn tells_membership(tree: &Tree, key: &u8, found: &bool) -> bool {
    *found == keys(tree).contains(key)
}
