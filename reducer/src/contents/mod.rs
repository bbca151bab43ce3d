//! Reads the stored values themselves, for the two criteria that need them: [`order`] and
//! [`field`].
//!
//! A value is stored as a tape. Its schema reads that back as a list of *choices*: the scalars,
//! lengths and variants of the value, in field order.

mod field;
mod order;

pub(crate) use field::field_cover;
pub(crate) use order::order_classes;

use repok_model::schema::{Choice, Schema, integer_range};
use repok_model::suite::is_called;
use repok_model::values::Tapes;
use repok_model::{Error, Result};
use std::collections::BTreeSet;

/// The values of one parameter.
pub struct Contents<'a> {
    /// The name of the routine, and that of the parameter.
    pub parameter: (&'a str, &'a str),
    pub schema: &'a Schema,
    pub tapes: &'a Tapes,
}

/// Those names of keys that stand for no integer in any of these values, and so are likely typos.
pub fn unmatched_keys(parameters: &[Contents], names: &[String]) -> Result<BTreeSet<String>> {
    let mut unmatched: BTreeSet<String> = names.iter().cloned().collect();
    for parameter in parameters {
        // The last values are the largest and hold the most kinds of field, so they match soonest.
        for value in (0..parameter.tapes.count()).rev() {
            if unmatched.is_empty() {
                return Ok(unmatched);
            }
            parameter.walk(value, |choice| {
                unmatched.retain(|name| !parameter.is_named(&choice, name));
            })?;
        }
    }
    Ok(unmatched)
}

impl Contents<'_> {
    /// Visits each choice of the value with this number.
    fn walk(&self, value: u64, visit: impl FnMut(Choice)) -> Result<()> {
        self.schema
            .walk(self.tapes.get(value), visit)
            .ok_or_else(|| Error::usage("a stored value does not fit its type"))
    }

    /// Whether a choice is an integer that `name` stands for. A name is that of a field
    /// (`Node.key`), of a parameter (`insert.key`) or of a type (`u8`).
    fn is_named(&self, choice: &Choice, name: &str) -> bool {
        let Some(integer_type) = choice.scalar.filter(|ty| integer_range(ty).is_some()) else {
            return false;
        };
        let Some((named_owner, named_field)) = name.rsplit_once('.') else {
            return name == integer_type;
        };

        // The fields of the variant `Tree::Node` answer to `Node` and to `Tree`.
        let (owner, field) = choice.field.unwrap_or(self.parameter);
        field == named_field
            && (is_called(owner, named_owner) || owner.split("::").next() == Some(named_owner))
    }
}

/// The value that a test gives to one parameter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Argument {
    /// The position of the parameter.
    parameter: usize,
    /// The number of the value among the parameter's.
    value: u64,
}

/// Takes a test's number apart into its arguments, from the last to the first.
fn arguments(parameters: &[Contents], mut test: u64) -> impl Iterator<Item = Argument> {
    let last_to_first = parameters.iter().enumerate().rev();
    last_to_first.map(move |(parameter, contents)| {
        let value = test % contents.tapes.count();
        test /= contents.tapes.count();
        Argument { parameter, value }
    })
}

#[cfg(test)]
mod tests;
