//! The unknowns that terms are made of: the scalars of an input.

use super::op::Signedness;
use std::ops::RangeInclusive;

#[derive(Clone)]
pub(crate) struct Variable {
    /// What the source would call it, such as `list[2].key`.
    pub(crate) name: String,
    pub(crate) width: u8,
    pub(crate) style: Style,
    /// Its value lies in one of these.
    pub(crate) ranges: Vec<RangeInclusive<i128>>,
}

/// What the bits of a variable mean. That decides how it is printed, and which values are plainest.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    Unsigned,
    Signed,
    Char,
    /// One byte of a text.
    Byte,
    /// Its ranges are those of its bits.
    Float,
}

impl Variable {
    pub(crate) fn allows(&self, bits: u128) -> bool {
        let value = self.style.signedness().extend(bits, self.width) as i128;
        self.ranges.iter().any(|range| range.contains(&value))
    }
}

impl Style {
    pub(crate) fn signedness(self) -> Signedness {
        match self {
            Style::Signed => Signedness::Signed,
            Style::Unsigned | Style::Char | Style::Byte | Style::Float => Signedness::Unsigned,
        }
    }
}
