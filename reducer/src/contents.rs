//! The criteria that look at the values themselves: `order` and `field`.

use crate::Shuffled;
use repok_model::criterion::Pick;
use repok_model::schema::{Choice, Schema, integer_range};
use repok_model::suite::{Sequence, is_called};
use repok_model::values::Tapes;
use repok_model::{Error, Result};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The values of one parameter.
pub struct Contents<'a> {
    /// The routine, and the parameter's name.
    pub parameter: (&'a str, &'a str),
    pub schema: &'a Schema,
    pub tapes: &'a Tapes,
}

impl Contents<'_> {
    fn walk(&self, value: u64, visit: impl FnMut(Choice)) -> Result<()> {
        self.schema
            .walk(self.tapes.get(value), visit)
            .ok_or_else(|| Error::usage("a stored value does not fit its type"))
    }

    /// Whether `name`, as in `Node.key`, `insert.key` or `u8`, stands for an integer.
    fn is_named(&self, choice: &Choice, name: &str) -> bool {
        let (owner, field) = choice.field.unwrap_or(self.parameter);
        let is_owner = |wanted| is_called(owner, wanted) || owner.split("::").next() == Some(wanted);
        let Some(ty) = choice.scalar.filter(|ty| integer_range(ty).is_some()) else { return false };
        name.rsplit_once('.')
            .map_or(name == ty, |(wanted, wanted_field)| wanted_field == field && is_owner(wanted))
    }
}

/// Each test's values, by the test's index in their product.
fn values_of(parameters: &[Contents], mut test: u64) -> impl Iterator<Item = (usize, usize)> {
    parameters.iter().enumerate().rev().map(move |(position, parameter)| {
        let value = test % parameter.tapes.count();
        test /= parameter.tapes.count();
        (position, value as usize)
    })
}

/// The names that stand for no integer of these values.
pub fn unmatched_keys(parameters: &[Contents], names: &[String]) -> Result<BTreeSet<String>> {
    let mut left: BTreeSet<String> = names.iter().cloned().collect();
    for parameter in parameters {
        // The last values are the largest, and hold the most kinds of field.
        for value in (0..parameter.tapes.count()).rev() {
            if left.is_empty() {
                break;
            }
            parameter.walk(value, |choice| left.retain(|name| !parameter.is_named(&choice, name)))?;
        }
    }
    Ok(left)
}

/// A value with its keys taken out.
struct Skeleton {
    /// Equal for two values exactly if a renaming of keys that keeps their order turns one into the other.
    number: u32,
    /// Ascending, each once.
    keys: Vec<i128>,
}

fn skeletons(parameter: &Contents, names: &[String]) -> Result<Vec<Skeleton>> {
    let mut numbers = HashMap::new();
    let skeleton = |value| {
        let mut choices = Vec::new();
        parameter.walk(value, |choice| {
            let is_key = if names.is_empty() {
                choice.is_key
            } else {
                names.iter().any(|name| parameter.is_named(&choice, name))
            };
            choices.push((is_key, choice.value));
        })?;
        let keys = Vec::from_iter(
            choices.iter().filter(|choice| choice.0).map(|choice| choice.1).collect::<BTreeSet<_>>(),
        );
        let ranked =
            |(is_key, value)| if is_key { keys.partition_point(|&key| key < value) as i128 } else { value };
        let next = numbers.len() as u32;
        let number = *numbers.entry(choices.into_iter().map(ranked).collect::<Vec<_>>()).or_insert(next);
        Ok(Skeleton { number, keys })
    };
    (0..parameter.tapes.count()).map(skeleton).collect()
}

/// Gives each test a number, which is equal for those that differ only by a renaming of keys that keeps their order.
pub(crate) fn order_classes(parameters: &[Contents], names: &[String], tests: &[u64]) -> Result<Vec<u32>> {
    let skeletons =
        parameters.iter().map(|parameter| skeletons(parameter, names)).collect::<Result<Vec<_>>>()?;
    let (mut numbers, mut keys, mut pattern) = (HashMap::<Vec<u32>, u32>::new(), Vec::new(), Vec::new());
    let class = |&test: &u64| {
        keys.clear();
        pattern.clear();
        for (position, value) in values_of(parameters, test) {
            pattern.push(skeletons[position][value].number);
            keys.extend(skeletons[position][value].keys.iter().map(|&key| (key, position as u32)));
        }
        // How the parameters' keys interleave: whose each is, and whether it equals the one before.
        keys.sort_unstable();
        pattern.extend(
            keys.iter().enumerate().map(|(n, key)| 2 * key.1 + u32::from(n > 0 && keys[n - 1].0 == key.0)),
        );
        let next = numbers.len() as u32;
        numbers.get(&pattern).copied().unwrap_or_else(|| *numbers.entry(pattern.clone()).or_insert(next))
    };
    Ok(tests.iter().map(class).collect())
}

/// Tests that between them hold each value of each field of each object. Each holds one that no earlier test does.
pub(crate) fn field_cover(
    parameters: &[Contents],
    within: Option<&dyn Sequence>,
    pick: Pick,
) -> Result<Vec<u64>> {
    // Each parameter has an order of its own, or two of one type would always be equal.
    let cover = |parameters: &[Contents], tests: &dyn Sequence, position: u64| -> Result<Vec<u64>> {
        let shuffled = if let Pick::Seeded(seed) = pick {
            Some(Shuffled::new(tests, seed ^ position << 48))
        } else {
            None
        };
        let tests = shuffled.as_ref().map_or(tests, |shuffled| shuffled);
        let (mut covered, mut walked, mut kept) = (HashSet::new(), HashSet::new(), Vec::new());
        for test in (0..tests.size()).map(|position| tests.test(position)) {
            let before = covered.len();
            for (position, value) in values_of(parameters, test).filter(|&value| walked.insert(value)) {
                parameters[position].walk(value as u64, |choice| {
                    covered.extend([(position, choice.path.to_vec(), choice.value)])
                })?;
            }
            kept.extend((covered.len() > before || kept.is_empty()).then_some(test));
        }
        Ok(kept)
    };
    if let Some(tests) = within {
        crate::check_listable(tests.size(), "tests")?;
        return cover(parameters, tests, 0);
    }
    // In a product, each parameter is covered by itself, and the covers run side by side.
    let covers = parameters
        .chunks(1)
        .zip(0..)
        .map(|(one, position)| cover(one, &(0..one[0].tapes.count()), position))
        .collect::<Result<Vec<_>>>()?;
    let test = |n: usize| {
        covers
            .iter()
            .zip(parameters)
            .fold(0, |test, (cover, parameter)| test * parameter.tapes.count() + cover[n % cover.len()])
    };
    Ok((0..covers.iter().map(Vec::len).max().unwrap_or(1)).map(test).collect())
}
