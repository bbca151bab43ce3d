//! The probes that see more than which way a decision went. Only the builds of some criteria have them.

use super::took;
use crate::infect::integer;
use std::cell::Cell;
use std::cmp::Ordering;

/// Notes the operands of one evaluation of a decision, and reports their combination when it is dropped.
pub struct Operands {
    first: u32,
    /// For each outcome from `first` on, what `seen` ends as.
    codes: &'static [u64],
    /// A one, and then a bit for each operand so far.
    seen: Cell<u64>,
}

impl Operands {
    pub fn new(first: u32, codes: &'static [u64]) -> Operands {
        let seen = Cell::new(1);
        Operands { first, codes, seen }
    }

    pub fn note(&self, value: bool) -> bool {
        self.seen.set(self.seen.get() << 1 | u64::from(value));
        value
    }
}

impl Drop for Operands {
    fn drop(&mut self) {
        // An evaluation that an operand has left by `?` or by a panic has no combination.
        if let Some(position) = self.codes.iter().position(|&it| it == self.seen.get()) {
            took(self.first + position as u32);
        }
    }
}

/// The outcomes of a comparison, in the order of their numbers.
pub enum Sides {
    Below,
    JustBelow,
    Equal,
    JustAbove,
    Above,
    /// Of sides that are no integers, only the answer is known.
    Holds,
    Fails,
}

/// Reports how the sides of a comparison lie, and gives back its answer.
#[inline]
pub fn compared<L: ?Sized, R: ?Sized, A: Answer>(first: u32, left: &L, right: &R, answer: A) -> A {
    let Some((left, right)) = integer(left).zip(integer(right)) else {
        return answered(first, answer);
    };

    let sides = match left.value - right.value {
        ..-1 => Sides::Below,
        -1 => Sides::JustBelow,
        0 => Sides::Equal,
        1 => Sides::JustAbove,
        2.. => Sides::Above,
    };
    took(first + sides as u32);
    answer
}

/// As [`compared`], where the sides are no integers or cannot be looked at.
#[inline]
pub fn answered<A: Answer>(first: u32, answer: A) -> A {
    took(first + answer.sides() as u32);
    answer
}

/// What a comparison gives.
pub trait Answer {
    fn sides(&self) -> Sides;
}

impl Answer for bool {
    fn sides(&self) -> Sides {
        if *self { Sides::Holds } else { Sides::Fails }
    }
}

impl Answer for Ordering {
    fn sides(&self) -> Sides {
        match self {
            Ordering::Less => Sides::Below,
            Ordering::Equal => Sides::Equal,
            Ordering::Greater => Sides::Above,
        }
    }
}

impl Answer for Option<Ordering> {
    fn sides(&self) -> Sides {
        self.map_or(Sides::Fails, |ordering| ordering.sides())
    }
}
