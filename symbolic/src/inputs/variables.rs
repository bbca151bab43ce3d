//! Gives each scalar of an input its variable, and that variable its first value.

use super::{Assignment, Slot};
use crate::term::{Style, Terms, Value, Variable, mask};
use repok_model::schema::integer_range;
use rustc_hash::FxHashMap;
use std::ops::RangeInclusive;

/// The numbers among those of `char` that are no characters.
const SURROGATES: Range = 0xd800..=0xdfff;

pub(super) type Range = RangeInclusive<i128>;

/// The variable of each slot. It is the same in every run, so that their conditions are too.
#[derive(Default)]
pub(super) struct Variables {
    numbers: FxHashMap<Slot, u32>,
}

impl Variables {
    pub(super) fn get(&self, slot: Slot) -> Option<u32> {
        self.numbers.get(&slot).copied()
    }

    /// The number of a slot's variable, which `describe` gives if the slot has none yet.
    pub(super) fn get_or_declare(
        &mut self,
        slot: Slot,
        terms: &mut Terms,
        describe: impl FnOnce() -> Variable,
    ) -> u32 {
        *self
            .numbers
            .entry(slot)
            .or_insert_with(|| terms.declare(describe()))
    }
}

impl Assignment {
    /// The value of a variable. If it has none yet, it gets the allowed one nearest to `default`.
    pub(super) fn value(&mut self, number: u32, default: i128, terms: &mut Terms) -> Value {
        let term = terms.of_variable(number);
        let variable = &terms.variables[number as usize];
        let bits = self
            .variables
            .entry(number)
            .or_insert_with(|| nearest(variable, default));
        terms.value(*bits, term)
    }

    /// The same, widened to the 128 bits in which the program reads every number.
    pub(super) fn wide_value(&mut self, number: u32, default: i128, terms: &mut Terms) -> Value {
        let narrow = self.value(number, default, terms);
        let Variable { width, style, .. } = terms.variables[number as usize];

        let term = terms.of_variable(number);
        let wide = terms.extend(term, 128, style.signedness());
        terms.value(style.signedness().extend(narrow.bits, width), wide)
    }
}

/// A variable of the primitive type with the name `ty`.
pub(super) fn primitive(name: String, ty: &str, ranges: Vec<Range>) -> Variable {
    match ty {
        "bool" => Variable {
            name,
            width: 1,
            style: Style::Unsigned,
            ranges,
        },
        "char" => {
            let ranges = without(ranges, SURROGATES);
            Variable {
                name,
                width: 32,
                style: Style::Char,
                ranges,
            }
        }
        "f32" | "f64" => Variable {
            name,
            width: if ty == "f32" { 32 } else { 64 },
            style: Style::Float,
            ranges,
        },
        _ if let Some((least, most)) = integer_range(ty) => {
            let is_signed = least < 0;
            let style = if is_signed {
                Style::Signed
            } else {
                Style::Unsigned
            };
            // A tape holds only 127 bits of a `u128`, hence the rounding.
            let bits = i128::BITS - most.leading_zeros() + u32::from(is_signed);
            Variable {
                name,
                width: bits.next_multiple_of(8) as u8,
                style,
                ranges,
            }
        }
        _ => text_byte(name, ranges),
    }
}

pub(super) fn text_byte(name: String, ranges: Vec<Range>) -> Variable {
    Variable {
        name,
        width: 8,
        style: Style::Byte,
        ranges,
    }
}

/// Cuts a gap out of some ranges.
pub(super) fn without(ranges: Vec<Range>, gap: Range) -> Vec<Range> {
    let sides = |range: Range| {
        let (low, high) = range.into_inner();
        [
            low..=high.min(gap.start() - 1),
            low.max(gap.end() + 1)..=high,
        ]
    };
    ranges
        .into_iter()
        .flat_map(sides)
        .filter(|side| !side.is_empty())
        .collect()
}

/// Of two allowed values that are equally near, it takes one that is not negative.
fn nearest(variable: &Variable, wanted: i128) -> u128 {
    let candidates = variable
        .ranges
        .iter()
        .map(|range| wanted.clamp(*range.start(), *range.end()));
    let nearest = candidates.min_by_key(|&value| (value.abs_diff(wanted), value < 0));
    nearest.unwrap_or(0) as u128 & mask(variable.width)
}
