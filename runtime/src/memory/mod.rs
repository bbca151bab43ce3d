//! The two regions that a search manages itself, so that it can undo and copy what lies in them.
//!
//! Both are bump allocators. The worker's global allocator hands out their blocks, so the user's
//! `Box` and `Vec` land in them without knowing.

pub(crate) mod heap;
pub(crate) mod shadow;
