//! What holds of a term whatever the inputs are: its range, and the bits that never change.
//!
//! Most checks in the standard library are settled by this alone. An index `x & 7` lies in `0..=7`,
//! so its bounds check against a length of 8 is a constant, and costs no query.

use super::op::{Op, Signedness, mask, signed};
use super::{Node, Style, Term, Terms};

#[derive(Clone, Copy)]
pub(crate) struct Facts {
    /// The ends of its range, as unsigned numbers.
    pub(crate) least: u128,
    pub(crate) most: u128,
    /// The bits that are always 0, and those that are always 1.
    pub(crate) zeros: u128,
    pub(crate) ones: u128,
    /// The variables in it. Variable `n` has the bit `n % 128`, so several may share one.
    pub(crate) variables: u128,
    /// Whether any part of it is a float.
    pub(crate) has_float: bool,
    /// How deeply its operations nest.
    pub(crate) depth: u32,
    /// How many constants it chooses among, if it is made of `If`s and constants alone. For any
    /// other term it is `u16::MAX`.
    pub(crate) leaves: u16,
    /// Its values lie a multiple of this apart, unless it wraps: 4 for the address `base + 4 * i`.
    /// It is 0 for a constant.
    pub(crate) stride: u64,
}

impl Facts {
    /// Whether the term could have this value.
    pub(crate) fn allow(&self, bits: u128) -> bool {
        (self.least..=self.most).contains(&bits) && bits & self.zeros == 0 && !bits & self.ones == 0
    }

    pub(super) fn exactly(bits: u128, width: u8) -> Facts {
        Facts {
            least: bits,
            most: bits,
            zeros: !bits & mask(width),
            ones: bits,
            variables: 0,
            has_float: false,
            depth: 0,
            leaves: 1,
            stride: 0,
        }
    }

    /// Derives the facts of a new term from those of its operands.
    pub(super) fn of(terms: &Terms, node: Node, width: u8) -> Facts {
        if let Node::Constant(bits) = node {
            return Facts::exactly(bits, width);
        }

        // A range that passes the width may have wrapped, and so says nothing.
        let greatest = mask(width);
        let range = match range(terms, node, width) {
            Some(range) if range.most <= greatest => range,
            _ => Range::up_to(greatest),
        };

        // The range and the bits each sharpen the other.
        let bits = known_bits(terms, node, width);
        let above_range = !u128::MAX.unbounded_shr(range.most.leading_zeros());
        let zeros = (bits.zeros | above_range) & greatest;
        let ones = bits.ones & greatest;
        let fixed_low_bits = (zeros | ones).trailing_ones().min(63);

        let mut facts = Facts {
            least: range.least.max(ones),
            most: range.most.min(!zeros & greatest),
            zeros,
            ones,
            variables: 0,
            has_float: false,
            depth: 0,
            leaves: u16::MAX,
            stride: stride(terms, node, width).unwrap_or(1 << fixed_low_bits),
        };
        for operand in node.operands().map(|operand| terms.facts(operand)) {
            facts.variables |= operand.variables;
            facts.has_float |= operand.has_float;
            facts.depth = facts.depth.max(operand.depth + 1);
        }
        match node {
            Node::Variable(number) => {
                facts.variables = 1 << (number % 128);
                facts.has_float = terms.variables[number as usize].style == Style::Float;
            }
            Node::Float(..) => facts.has_float = true,
            Node::If(_, a, b) => {
                facts.leaves = terms.facts(a).leaves.saturating_add(terms.facts(b).leaves);
            }
            _ => {}
        }
        facts
    }

    /// The distance of a shift, if that is a constant below the width.
    fn as_shift(&self, width: u8) -> Option<u32> {
        let is_fixed = self.least == self.most && self.least < width.into();
        is_fixed.then_some(self.least as u32)
    }
}

/// Unsigned numbers, with both ends included.
struct Range {
    least: u128,
    most: u128,
}

impl Range {
    fn new(least: u128, most: u128) -> Range {
        Range { least, most }
    }

    fn up_to(most: u128) -> Range {
        Range::new(0, most)
    }

    /// The range of a comparison that may be sure to hold, or sure to fail.
    fn of_comparison(certain: Option<bool>) -> Range {
        match certain {
            Some(holds) => Range::new(holds.into(), holds.into()),
            None => Range::up_to(1),
        }
    }
}

/// `None` if nothing is known. The range may pass the width.
fn range(terms: &Terms, node: Node, width: u8) -> Option<Range> {
    let facts = |term: Term| terms.facts(term);
    match node {
        Node::Variable(number) => {
            let ranges = &terms.variables[number as usize].ranges;
            let least = ranges.iter().map(|range| *range.start()).min()?;
            let most = ranges.iter().map(|range| *range.end()).max()?;
            (least >= 0).then_some(Range::new(least as u128, most as u128))
        }
        Node::Binary(op, a, b) => binary_range(op, width, facts(a), facts(b)),
        Node::If(_, a, b) => {
            let least = facts(a).least.min(facts(b).least);
            let most = facts(a).most.max(facts(b).most);
            Some(Range::new(least, most))
        }
        Node::Extend {
            of,
            signedness: Signedness::Unsigned,
        } => Some(Range::new(facts(of).least, facts(of).most)),
        Node::Extract { of, low } => {
            Some(Range::new(facts(of).least >> low, facts(of).most >> low))
        }
        Node::Constant(_) | Node::Extend { .. } | Node::Concat(..) | Node::Float(..) => None,
    }
}

fn binary_range(op: Op, width: u8, a: &Facts, b: &Facts) -> Option<Range> {
    let range = match op {
        Op::Add => return sum_range(width, a, b),
        Op::Sub => Range::new(a.least.checked_sub(b.most)?, a.most.checked_sub(b.least)?),
        Op::Mul => Range::new(a.least.checked_mul(b.least)?, a.most.checked_mul(b.most)?),
        Op::UDiv => Range::new(a.least.checked_div(b.most)?, a.most.checked_div(b.least)?),
        Op::URem if b.least > 0 => Range::up_to(a.most.min(b.most - 1)),
        Op::URem => Range::up_to(a.most),
        Op::And => Range::up_to(a.most.min(b.most)),
        Op::LShr => match b.as_shift(width) {
            Some(by) => Range::new(a.least >> by, a.most >> by),
            None => Range::up_to(a.most),
        },
        Op::Eq => {
            let are_apart = a.most < b.least || b.most < a.least;
            let differ_in_a_bit = (a.zeros & b.ones | a.ones & b.zeros) != 0;
            Range::of_comparison((are_apart || differ_in_a_bit).then_some(false))
        }
        Op::ULt if a.most < b.least => Range::of_comparison(Some(true)),
        Op::ULt => Range::of_comparison((a.least >= b.most).then_some(false)),
        _ => return None,
    };
    Some(range)
}

fn sum_range(width: u8, a: &Facts, b: &Facts) -> Option<Range> {
    if let Some(most) = a.most.checked_add(b.most)
        && most <= mask(width)
    {
        return Some(Range::new(a.least + b.least, most));
    }
    if b.least != b.most {
        return None;
    }

    // `x - 1` is stored as `x + 0xff…ff`. That sum always wraps if `x` is at least 1.
    let taken = b.least.wrapping_neg() & mask(width);
    Some(Range::new(
        a.least.checked_sub(taken)?,
        a.most.checked_sub(taken)?,
    ))
}

/// Either set may have bits above the width.
#[derive(Default)]
struct KnownBits {
    zeros: u128,
    ones: u128,
}

impl KnownBits {
    fn low_zeros(count: u32) -> KnownBits {
        KnownBits {
            zeros: !u128::MAX.unbounded_shl(count),
            ones: 0,
        }
    }

    fn shifted_right(facts: &Facts, by: u32) -> KnownBits {
        KnownBits {
            zeros: facts.zeros >> by,
            ones: facts.ones >> by,
        }
    }
}

fn known_bits(terms: &Terms, node: Node, width: u8) -> KnownBits {
    let facts = |term: Term| terms.facts(term);
    match node {
        Node::Constant(_) | Node::Variable(_) | Node::Float(..) => KnownBits::default(),
        Node::Binary(op, a, b) => binary_bits(op, width, facts(a), facts(b)),
        Node::If(_, a, b) => KnownBits {
            zeros: facts(a).zeros & facts(b).zeros,
            ones: facts(a).ones & facts(b).ones,
        },
        Node::Extend { of, .. } => KnownBits {
            zeros: facts(of).zeros,
            ones: facts(of).ones,
        },
        Node::Extract { of, low } => KnownBits::shifted_right(facts(of), low.into()),
        Node::Concat(high, low) => KnownBits {
            zeros: facts(high).zeros << terms.width(low) | facts(low).zeros,
            ones: facts(high).ones << terms.width(low) | facts(low).ones,
        },
    }
}

fn binary_bits(op: Op, width: u8, a: &Facts, b: &Facts) -> KnownBits {
    let low_zeros_of_a = a.zeros.trailing_ones();
    let low_zeros_of_b = b.zeros.trailing_ones();
    match (op, b.as_shift(width)) {
        (Op::Add | Op::Sub, _) => KnownBits::low_zeros(low_zeros_of_a.min(low_zeros_of_b)),
        (Op::Mul, _) => KnownBits::low_zeros(low_zeros_of_a + low_zeros_of_b),
        (Op::And, _) => KnownBits {
            zeros: a.zeros | b.zeros,
            ones: a.ones & b.ones,
        },
        (Op::Or, _) => KnownBits {
            zeros: a.zeros & b.zeros,
            ones: a.ones | b.ones,
        },
        (Op::Xor, _) => KnownBits {
            zeros: a.zeros & b.zeros | a.ones & b.ones,
            ones: a.zeros & b.ones | a.ones & b.zeros,
        },
        (Op::Shl, Some(by)) => KnownBits {
            zeros: a.zeros << by | KnownBits::low_zeros(by).zeros,
            ones: a.ones << by,
        },
        (Op::LShr, Some(by)) => KnownBits::shifted_right(a, by),
        _ => KnownBits::default(),
    }
}

/// The stride of the operations that addresses are made of. `None` for any other.
fn stride(terms: &Terms, node: Node, width: u8) -> Option<u64> {
    match node {
        Node::Binary(Op::Add, a, b) => Some(greatest_common_divisor(
            terms.facts(a).stride,
            terms.facts(b).stride,
        )),
        Node::Binary(Op::Mul, _, factor) => {
            let factor = signed(terms.as_constant(factor)?, width);
            factor.unsigned_abs().try_into().ok()
        }
        _ => None,
    }
}

fn greatest_common_divisor(mut a: u64, mut b: u64) -> u64 {
    while b != 0 {
        (a, b) = (b, a % b);
    }
    a
}
