//! What generated code must import to name the items of the standard library.

/// What a module of a `no_std` crate lacks.
pub const STD_PRELUDE: &str =
    "extern crate std;\nuse self::std::{boxed::Box, format, string::String, vec, vec::Vec};\n";
