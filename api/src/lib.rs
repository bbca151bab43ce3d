//! What a crate offers: its types, functions and checkers, and how each of its values can be made.
//! Internal to repok, with no stable interface.
//!
//! Every answer here follows from the crate's source alone. How many values are wanted, and which,
//! is no concern of this crate: it knows no scope, no bound and no search.
//!
//! | Question | Module |
//! |---|---|
//! | Which function or type does the user mean? | [`names`], [`types`] |
//! | Which functions does a type offer? | [`functions`], [`methods`], [`checker`], [`observers`] |
//! | How is a function called? | [`call`], [`generics`] |
//! | How is a value of a type made? | [`build`], [`makers`], [`step`], [`via`] |
//! | What can users see of a value? | [`view`] |
//! | May a function touch files, processes or the network? | [`io`] |
//! | Is a panic meant? | [`panics`] |
//! | By which path does a test name an item? | [`paths`] |
//! | Which calls can a test make, and on what? | [`offer`] |
//! | What does the code in a flag do? | [`code`] |

#![forbid(unsafe_code)]

pub mod build;
pub mod call;
pub mod checker;
pub mod code;
pub mod functions;
pub mod generics;
pub mod io;
pub mod makers;
pub mod methods;
pub mod names;
pub mod observers;
pub mod offer;
pub mod panics;
pub mod paths;
pub mod standard;
pub mod step;
pub mod types;
pub mod versions;
pub mod via;
pub mod view;

mod closures;

#[cfg(test)]
mod tests;
