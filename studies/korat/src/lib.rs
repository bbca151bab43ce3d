//! The eleven structures that Korat is measured on, and the lists of Bengolea's thesis.
//!
//! Each is a representation with its invariant. Between them they use arenas, raw pointers and `Rc`.

pub mod binary_tree;
pub mod binomial_heap;
pub mod caching_list;
pub mod dag;
pub mod disjoint_set;
pub mod doubly_linked_list;
pub mod fibonacci_heap;
pub mod heap_array;
pub mod red_black_tree;
pub mod search_tree;
pub mod singly_linked_list;
pub mod sorted_list;
pub mod strict_list;
