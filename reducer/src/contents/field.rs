//! The criterion `field`: tests that between them give each field of each object each of its
//! values.
//!
//! It forms no classes. Tests are taken in turn, and one is kept if it has a pair of a field and a
//! value that no earlier one has.

use super::{Contents, arguments};
use crate::limit::check_listable;
use crate::permutation::Shuffled;
use repok_model::Result;
use repok_model::criterion::Pick;
use repok_model::suite::Sequence;
use std::collections::HashSet;

/// The tests that are kept of those in `within`, or else of the whole product.
pub(crate) fn field_cover(
    parameters: &[Contents],
    within: Option<&dyn Sequence>,
    pick: Pick,
) -> Result<Vec<u64>> {
    match within {
        Some(tests) => {
            check_listable(tests.size(), "tests")?;
            cover_tests(parameters, tests, pick)
        }
        None => cover_product(parameters, pick),
    }
}

/// Covers each parameter by itself, so that the product is never listed. Test `n` then takes the
/// `n`th value of each cover, and a cover that runs out starts again.
fn cover_product(parameters: &[Contents], pick: Pick) -> Result<Vec<u64>> {
    let mut covers = Vec::new();
    for (position, parameter) in parameters.iter().enumerate() {
        // With one seed for all, two parameters of the same type would be equal in every test.
        let pick = match pick {
            Pick::First => Pick::First,
            Pick::Seeded(seed) => Pick::Seeded(seed ^ (position as u64) << 48),
        };
        let values = 0..parameter.tapes.count();
        covers.push(cover_tests(std::slice::from_ref(parameter), &values, pick)?);
    }

    // A routine without parameters has one test.
    let test_count = covers.iter().map(Vec::len).max().unwrap_or(1);
    let mut tests = Vec::new();
    for n in 0..test_count {
        let mut test = 0;
        for (cover, parameter) in covers.iter().zip(parameters) {
            test = test * parameter.tapes.count() + cover[n % cover.len()];
        }
        tests.push(test);
    }
    Ok(tests)
}

fn cover_tests(parameters: &[Contents], tests: &dyn Sequence, pick: Pick) -> Result<Vec<u64>> {
    let tests = match pick {
        Pick::First => tests,
        Pick::Seeded(seed) => &Shuffled::new(tests, seed),
    };

    let mut seen_arguments = HashSet::new();
    let mut covered = HashSet::new();
    let mut kept = Vec::new();
    for position in 0..tests.size() {
        let test = tests.test(position);

        let mut covers_more = false;
        for argument in arguments(parameters, test) {
            // An argument that an earlier test had holds nothing new, and need not be read again.
            if seen_arguments.insert(argument) {
                parameters[argument.parameter].walk(argument.value, |choice| {
                    let field = (argument.parameter, choice.path.to_vec());
                    covers_more |= covered.insert((field, choice.value));
                })?;
            }
        }

        // Even values without any field get one test.
        if covers_more || kept.is_empty() {
            kept.push(test);
        }
    }
    Ok(kept)
}
