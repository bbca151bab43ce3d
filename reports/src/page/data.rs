//! Helps to write the data that the page's scripts read.

use serde_json::Value;
use std::collections::HashMap;
use std::hash::Hash;

/// JSON that cannot end the `script` element which holds it.
pub fn script_data(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

/// Numbers values in the order in which they are first met, so that the page holds each only once.
pub struct Interner<T> {
    numbers: HashMap<T, usize>,
    pub values: Vec<T>,
}

impl<T: Copy + Eq + Hash> Interner<T> {
    pub fn new() -> Interner<T> {
        Interner {
            numbers: HashMap::new(),
            values: Vec::new(),
        }
    }

    pub fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with(|| {
            self.values.push(value);
            self.values.len() - 1
        })
    }
}
