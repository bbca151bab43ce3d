//! Lends a block of this crate's edition to code of a later one.
//!
//! Up to edition 2021, the temporaries of a block's last expression live to the end of the statement
//! around the block. That is the only way to choose between two expressions and leave their
//! temporaries as they were: see `mutator/src/forms.rs`. Edition 2024 drops them at the closing
//! brace, but it goes by the edition of the crate that wrote the braces.

/// `block!('a x)` is `'a: { x }`.
#[macro_export]
macro_rules! block {
    ($label:lifetime $($body:tt)*) => { $label: { $($body)* } };
}
