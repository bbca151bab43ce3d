//! Tests for a crate that has no checker: calls of its functions, on values that other calls have
//! made. A [`Fuzzer`] invents them from the entries of a catalog, and a [`Driver`] runs them.

mod driver;
mod inputs;
mod literals;
mod pieces;

pub use driver::Driver;
pub use inputs::{Fuzzer, Input, Value};
pub use literals::Literals;
