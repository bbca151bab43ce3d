//! The criterion `order`: tests are alike if renaming their keys, in a way that keeps the order of
//! the keys, turns one into the other.
//!
//! Code that only compares keys cannot tell `insert(3)` on `[1, 5]` from `insert(4)` on `[2, 9]`.
//! To rank the keys of every test afresh would be slow, so the work is done in two steps:
//!
//! 1. Once for each value, its keys are replaced by their ranks. That gives its *shape*: both lists
//!    become `[0, 1]`.
//! 2. For each test, the keys of all arguments are merged, to see how they interleave. In both
//!    tests the order is: one of the list's, the new key, one of the list's.
//!
//! Tests share a class if they agree on the shapes and on the interleaving.

use super::{Contents, arguments};
use crate::numbering::Numbering;
use repok_model::Result;
use repok_model::schema::Choice;
use std::collections::BTreeSet;

/// The class of each test. `key_names` say which integers are keys. If there are none, the schemas
/// do.
pub(crate) fn order_classes(
    parameters: &[Contents],
    key_names: &[String],
    tests: &[u64],
) -> Result<Vec<u32>> {
    let ranked_values = parameters
        .iter()
        .map(|parameter| rank_values(parameter, key_names))
        .collect::<Result<Vec<_>>>()?;

    let mut patterns = Numbering::new();
    let mut class_of = Vec::with_capacity(tests.len());
    // There can be millions of tests, so they share these two buffers.
    let mut pattern = Vec::new();
    let mut keys = Vec::new();
    for &test in tests {
        pattern.clear();
        keys.clear();

        for argument in arguments(parameters, test) {
            let ranked = &ranked_values[argument.parameter][argument.value as usize];
            let parameter = argument.parameter as u32;
            pattern.push(ranked.shape);
            keys.extend(ranked.keys.iter().map(|&value| Key { value, parameter }));
        }
        push_interleaving(&mut keys, &mut pattern);

        class_of.push(patterns.number_borrowed(&pattern));
    }
    Ok(class_of)
}

/// A value, taken apart into its shape and its keys.
struct RankedValue {
    /// Equal for two values exactly if they are equal once each key is replaced by its rank.
    shape: u32,
    /// The distinct keys, in ascending order.
    keys: Vec<i128>,
}

/// A key in one of a test's arguments.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    value: i128,
    parameter: u32,
}

fn rank_values(parameter: &Contents, key_names: &[String]) -> Result<Vec<RankedValue>> {
    let mut shapes = Numbering::new();
    let mut ranked_values = Vec::new();
    for value in 0..parameter.tapes.count() {
        let mut choices = Vec::new();
        let mut key_positions = Vec::new();
        parameter.walk(value, |choice| {
            if is_key(parameter, &choice, key_names) {
                key_positions.push(choices.len());
            }
            choices.push(choice.value);
        })?;

        let keys: BTreeSet<i128> = key_positions.iter().map(|&at| choices[at]).collect();
        let keys: Vec<i128> = keys.into_iter().collect();
        for at in key_positions {
            let rank = keys.partition_point(|&key| key < choices[at]);
            choices[at] = rank as i128;
        }

        let shape = shapes.number(choices);
        ranked_values.push(RankedValue { shape, keys });
    }
    Ok(ranked_values)
}

fn is_key(parameter: &Contents, choice: &Choice, key_names: &[String]) -> bool {
    if key_names.is_empty() {
        return choice.is_key;
    }
    key_names
        .iter()
        .any(|name| parameter.is_named(choice, name))
}

/// Adds a number for each key, from the least up. It says which parameter the key is in, and
/// whether it equals the key before.
fn push_interleaving(keys: &mut [Key], pattern: &mut Vec<u32>) {
    keys.sort_unstable();

    let mut previous = None;
    for key in keys {
        let is_repeat = previous == Some(key.value);
        pattern.push(2 * key.parameter + u32::from(is_repeat));
        previous = Some(key.value);
    }
}
