//! Tests for a crate that has no checker: calls of its functions, on values that other calls have made.
//!
//! Each call and each way to make a value is one template of code. A worker runs those templates, and the tests
//! are written from them, so what is judged is what is written.

mod api;
mod driver;
mod inputs;
mod literals;
mod pieces;
mod simpler;
mod writing;

pub use api::Api;
pub use driver::Driver;
pub use inputs::{Fuzzer, Input};
pub use literals::Literals;
pub use simpler::simpler;
pub use writing::{Written, file, statements};

use repok_source::FunctionId;

/// A position in [`Api::shapes`].
type ShapeId = usize;

struct Shape {
    /// Its type, as code.
    ty: String,
    kind: Kind,
}

enum Kind {
    /// With the least and the greatest.
    Integer(i128, i128),
    Bool,
    Char,
    Float,
    Text {
        is_owned: bool,
    },
    List(ShapeId),
    /// By any of these in [`Api::makers`].
    Made(Vec<usize>),
}

#[derive(Clone)]
struct Argument {
    name: String,
    shape: ShapeId,
    /// What stands before it, such as `&mut `.
    passing: &'static str,
}

/// Code with a [`hole`] for each argument.
#[derive(Clone)]
struct Template {
    code: String,
    arguments: Vec<Argument>,
}

fn hole(position: usize) -> String {
    format!("\0{position}\0")
}

impl Template {
    fn filled(&self, arguments: &[String]) -> String {
        let pieces = self.code.split('\0').enumerate();
        pieces
            .map(|(n, piece)| {
                piece
                    .parse::<usize>()
                    .ok()
                    .filter(|_| n % 2 == 1)
                    .map_or(piece, |at| &arguments[at])
            })
            .collect()
    }
}

struct Maker {
    template: Template,
    yields: Yields,
}

#[derive(Clone, Copy, PartialEq)]
enum Yields {
    Value,
    Option,
    /// What a `Result` holds on one side. It is unwrapped by this code.
    Result {
        is_ok: bool,
        unwrap: &'static str,
    },
    /// Its first argument, which it has changed.
    Receiver,
}

/// What a test can call.
pub struct Callable {
    pub function: FunctionId,
    pub is_public: bool,
    /// Whether its documentation says that it panics, so that a test may expect that.
    pub may_panic: bool,
    template: Template,
    /// What is asserted of, with a hole for the call.
    adapter: &'static str,
    /// Whether the `Debug` text of that is code for the same value.
    is_literal: bool,
}
