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

/// Imports `std` and its prelude, in a crate of any edition and with or without `no_std`. A plain
/// `use` of edition 2015 could not name this crate.
#[macro_export]
macro_rules! prelude {
    () => {
        #[allow(unused_imports)]
        use $crate::std::{self, prelude::v1::*};
    };
}
