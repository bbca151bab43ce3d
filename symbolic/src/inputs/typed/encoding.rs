//! The value of every choice is one number. This is what that number means for pointers and texts.

use crate::inputs::Slot;
use crate::inputs::variables::Range;

/// The choice of a pointer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pointee {
    Null,
    /// An object that comes to exist for this pointer, which is its *owner*.
    New,
    /// The object of the owner in another slot.
    SharedWith(Slot),
}

impl Pointee {
    pub(super) fn encode(self) -> i128 {
        match self {
            Pointee::Null => 0,
            Pointee::New => 1,
            Pointee::SharedWith(owner) => 2 + i128::from(owner.0),
        }
    }

    pub(super) fn decode(value: i128) -> Pointee {
        match value {
            0 => Pointee::Null,
            1 => Pointee::New,
            _ => Pointee::SharedWith(Slot((value - 2) as u32)),
        }
    }
}

/// The forms that a character takes which is not ASCII: one of two bytes, and one of three. Any
/// bytes in these ranges are valid UTF-8, so the solver needs no further condition for that.
const WIDE_FORMS: [&[Range]; 2] = [
    &[0xc2..=0xdf, 0x80..=0xbf],
    &[0xe1..=0xec, 0x80..=0xbf, 0x80..=0xbf],
];

/// The one character of a text that is not ASCII. The choice is 0 if the text has none.
#[derive(Clone, Copy)]
pub(super) struct WideChar {
    /// Its position among the characters.
    pub(super) position: i128,
    /// A position in [`WIDE_FORMS`].
    pub(super) form: usize,
}

impl WideChar {
    const FORMS: i128 = WIDE_FORMS.len() as i128;

    /// The values of the choice, for a text of `len` characters.
    pub(super) fn values(len: i128) -> Range {
        0..=len * WideChar::FORMS
    }

    pub(super) fn decode(value: i128) -> Option<WideChar> {
        (value > 0).then(|| WideChar {
            position: (value - 1) / WideChar::FORMS,
            form: ((value - 1) % WideChar::FORMS) as usize,
        })
    }

    /// The range of each of its bytes.
    pub(super) fn byte_ranges(self) -> &'static [Range] {
        WIDE_FORMS[self.form]
    }
}

/// The position of a text's byte below the text's slot. Bytes at one offset have other ranges in
/// other forms, so each has a slot of its own. `variety` tells those apart, and is 0 for ASCII.
pub(super) fn byte_position(offset: u64, variety: u64) -> u64 {
    offset << 4 | variety
}
