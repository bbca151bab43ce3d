//! What holds of a term whatever the inputs are. Most of the standard library's checks are settled by this alone.

use super::{Node, Op, Term, Terms, mask, signed};

#[derive(Clone, Copy)]
pub(crate) struct Facts {
    /// As unsigned numbers.
    pub(crate) least: u128,
    pub(crate) most: u128,
    /// The bits that are known.
    pub(crate) zeros: u128,
    pub(crate) ones: u128,
    /// A bit for each variable in it. Several variables may share one.
    pub(crate) variables: u128,
    pub(crate) depth: u32,
    /// The constants that it chooses among, if it does nothing else. Otherwise the greatest value.
    pub(crate) leaves: u16,
    /// It divides the difference of any two of its values, unless the term wraps. 0 for a constant.
    pub(crate) stride: u64,
}

impl Facts {
    pub(super) fn exactly(bits: u128, width: u8) -> Facts {
        Facts {
            least: bits,
            most: bits,
            zeros: !bits & mask(width),
            ones: bits,
            variables: 0,
            depth: 0,
            leaves: 1,
            stride: 0,
        }
    }

    pub(crate) fn allow(&self, bits: u128) -> bool {
        (self.least..=self.most).contains(&bits) && bits & self.zeros == 0 && !bits & self.ones == 0
    }

    pub(super) fn of(terms: &Terms, node: Node, width: u8) -> Facts {
        let all = mask(width);
        let (mut variables, mut depth, mut leaves) = (0, 0, u16::MAX);
        let mut of = |part: Term| {
            let facts = *terms.facts(part);
            (variables, depth) = (variables | facts.variables, depth.max(facts.depth + 1));
            facts
        };
        let (range, (zeros, ones)) = match node {
            Node::Constant(bits) => return Facts::exactly(bits, width),
            Node::Variable(number) => {
                variables = 1 << (number % 128);
                let ranges = &terms.variables[number as usize].ranges;
                let (low, high) = ranges.iter().fold((i128::MAX, i128::MIN), |ends, own| {
                    (ends.0.min(own.0), ends.1.max(own.1))
                });
                ((low >= 0).then_some((low as u128, high as u128)), (0, 0))
            }
            Node::Binary(op, a, b) => binary(op, width, of(a), of(b)),
            Node::If(condition, a, b) => {
                let (_, a, b) = (of(condition), of(a), of(b));
                leaves = a.leaves.saturating_add(b.leaves);
                (
                    Some((a.least.min(b.least), a.most.max(b.most))),
                    (a.zeros & b.zeros, a.ones & b.ones),
                )
            }
            Node::Extend {
                of: inner,
                is_signed,
            } => {
                let a = of(inner);
                (
                    Some((a.least, a.most)).filter(|_| !is_signed),
                    (a.zeros, a.ones),
                )
            }
            Node::Extract { of: inner, low } => {
                let a = of(inner);
                (
                    Some((a.least >> low, a.most >> low)).filter(|own| own.1 <= all),
                    (a.zeros >> low, a.ones >> low),
                )
            }
            Node::Concat(high, low) => {
                let (a, b, by) = (of(high), of(low), terms.width(low));
                (None, (a.zeros << by | b.zeros, a.ones << by | b.ones))
            }
        };
        let (least, most) = range.filter(|own| own.1 <= all).unwrap_or((0, all));
        let (zeros, ones) = (
            (zeros | !u128::MAX.unbounded_shr(most.leading_zeros())) & all,
            ones & all,
        );
        let stride =
            stride(terms, node, width).unwrap_or(1 << (zeros | ones).trailing_ones().min(63));
        Facts {
            least: least.max(ones),
            most: most.min(!zeros & all),
            zeros,
            ones,
            variables,
            depth,
            leaves,
            stride,
        }
    }
}

fn stride(terms: &Terms, node: Node, width: u8) -> Option<u64> {
    match node {
        Node::Binary(Op::Add, a, b) => {
            let (mut a, mut b) = (terms.facts(a).stride, terms.facts(b).stride);
            while b != 0 {
                (a, b) = (b, a % b);
            }
            Some(a)
        }
        Node::Binary(Op::Mul, _, factor) => signed(terms.as_constant(factor)?, width)
            .unsigned_abs()
            .try_into()
            .ok(),
        _ => None,
    }
}

/// The range, unless it is not known, and the bits that are zeros and ones.
fn binary(op: Op, width: u8, a: Facts, b: Facts) -> (Option<(u128, u128)>, (u128, u128)) {
    let low_zeros = |count: u32| (!u128::MAX.unbounded_shl(count), 0);
    let (ends, by) = (
        (a.zeros.trailing_ones(), b.zeros.trailing_ones()),
        Some(b.least).filter(|&by| by == b.most && by < width.into()),
    );
    let decided = |holds: bool, fails: bool| (Some((holds.into(), (!fails).into())), (0, 0));
    match (op, by) {
        (Op::Add, _) => (
            a.least
                .checked_add(b.least)
                .zip(a.most.checked_add(b.most))
                .filter(|own| own.1 <= mask(width))
                .or_else(|| {
                    // It takes a constant away from something that is no less.
                    let taken = b.least.wrapping_neg() & mask(width);
                    a.least
                        .checked_sub(taken)
                        .zip(a.most.checked_sub(taken))
                        .filter(|_| b.least == b.most)
                }),
            low_zeros(ends.0.min(ends.1)),
        ),
        (Op::Sub, _) => (
            a.least.checked_sub(b.most).zip(a.most.checked_sub(b.least)),
            low_zeros(ends.0.min(ends.1)),
        ),
        (Op::Mul, _) => (
            a.least.checked_mul(b.least).zip(a.most.checked_mul(b.most)),
            low_zeros(ends.0 + ends.1),
        ),
        (Op::UDiv, _) => (
            a.least.checked_div(b.most).zip(a.most.checked_div(b.least)),
            (0, 0),
        ),
        (Op::URem, _) => (
            Some((
                0,
                if b.least > 0 {
                    a.most.min(b.most - 1)
                } else {
                    a.most
                },
            )),
            (0, 0),
        ),
        (Op::And, _) => (
            Some((0, a.most.min(b.most))),
            (a.zeros | b.zeros, a.ones & b.ones),
        ),
        (Op::Or, _) => (None, (a.zeros & b.zeros, a.ones | b.ones)),
        (Op::Xor, _) => (
            None,
            (
                a.zeros & b.zeros | a.ones & b.ones,
                a.zeros & b.ones | a.ones & b.zeros,
            ),
        ),
        (Op::Shl, Some(by)) => (None, (a.zeros << by | low_zeros(by as u32).0, a.ones << by)),
        (Op::LShr, Some(by)) => (
            Some((a.least >> by, a.most >> by)),
            (a.zeros >> by, a.ones >> by),
        ),
        (Op::LShr, None) => (Some((0, a.most)), (0, 0)),
        (Op::Eq, _) => decided(
            false,
            a.most < b.least || b.most < a.least || (a.zeros & b.ones | a.ones & b.zeros) != 0,
        ),
        (Op::ULt, _) => decided(a.most < b.least, a.least >= b.most),
        _ => (None, (0, 0)),
    }
}
