//! What a crate offers: its types, functions and checkers, and how each value can be made.
//! Internal to repok, with no stable interface.

#![forbid(unsafe_code)]

pub mod build;
pub mod call;
pub mod checker;
pub mod code;
pub mod functions;
pub mod generics;
pub mod names;
pub mod observers;
pub mod types;
pub mod via;
