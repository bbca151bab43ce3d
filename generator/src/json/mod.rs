//! The values of a JSON Schema within bounds, for checkers that are written in other languages.
//!
//! A schema becomes [`Shapes`]: for each *slot* that a value can have, the alternatives that may fill it.
//! `reading` makes those, `pools` limits their recursion, and `search` walks them as the search of Rust
//! values does. That one works on the memory of a compiled type, which these values do not have.

mod candidate;
mod keywords;
mod pools;
mod reading;
mod search;
mod stored;

pub use candidate::Candidate;
pub use search::{Checker, Verdict};

use crate::bounds::Count;
use serde_json::Value;

pub struct Shapes {
    /// Each has its cheapest alternative first. Slot 0 is the whole value.
    slots: Vec<Vec<Alternative>>,
    /// How many objects each recursive definition may have in one value.
    pools: Vec<Count>,
}

struct Alternative {
    form: Form,
    /// The definitions that `$ref` has led through to it.
    definitions: Vec<String>,
    /// Where it stands in the schema.
    place: String,
    /// Those that it takes an object from.
    pools: Vec<usize>,
    /// The fewest objects that it takes from all pools, with all that it holds.
    cost: u32,
}

enum Form {
    /// A property is left out.
    Absent,
    Constant(Value),
    /// The name is what bounds and keys call it.
    Object {
        name: String,
        properties: Vec<(String, usize)>,
    },
    /// Each length is an alternative of its own.
    Array(Vec<usize>),
}

impl Form {
    fn slots(&self) -> Vec<usize> {
        match self {
            Form::Absent | Form::Constant(_) => Vec::new(),
            Form::Object { properties, .. } => properties.iter().map(|(_, slot)| *slot).collect(),
            Form::Array(items) => items.clone(),
        }
    }
}

#[cfg(test)]
mod tests;
