//! Ten textbook collections of integers, each with a checker of its invariant.

pub mod aa_tree;
pub mod interval_set;
pub mod leftist_heap;
pub mod min_max_heap;
pub mod pairing_heap;
pub mod probing_set;
pub mod skew_heap;
pub mod splay_tree;
pub mod treap;
pub mod two_three_tree;
