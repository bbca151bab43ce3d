//! Subjects, bounds, and the code that lets a search build and watch a user's types.
//! Internal to repok, with no stable interface.
//!
//! All of it is text in and text out. Nothing here builds or runs anything.

#![forbid(unsafe_code)]

pub mod bounds;
pub mod choices;
pub mod clauses;
pub mod decisions;
pub mod facts;
pub mod fuzz;
pub mod glue;
pub mod json;
pub mod keys;
pub mod layout;
pub mod opaque;
pub mod parts;
pub mod subject;
pub mod tokens;
pub mod track;
pub mod untried;

#[cfg(test)]
mod tests;
