//! The constructors of terms, each of which gives the simplest form that it knows.
//!
//! The compiler packs, widens and splits values: an `Option<u8>` travels as one integer, and a
//! field goes through memory byte by byte. These rules undo that, so that a condition comes out in
//! the variables that the source compared. Such a condition is small, and can be shown to a user.
//!
//! The rules rely on two normal forms. A constant is the right operand wherever the operation
//! commutes, and `x - 5` is `x + -5`.

use super::op::{Op, Signedness, mask, signed};
use super::{Node, Term, Terms};

/// A comparison with a constant is made on each leaf of a choice among no more constants than this.
const MOST_LEAVES: u16 = 300;
/// Bits are extracted from each side of an `If` that is less deep than this.
const SHALLOW: u32 = 8;

impl Terms {
    /// Both operands must have the same width.
    pub(crate) fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let simpler = match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => {
                Some(self.constant(op.apply(width, a, b), op.result_width(width)))
            }
            (Some(_), None) if op.commutes() => Some(self.binary(op, b, a)),
            (Some(constant), None) => self.fold_comparison(op, b, constant, Side::Left),
            (None, Some(constant)) => self
                .fold_constant(op, a, constant)
                .or_else(|| self.fold_comparison(op, a, constant, Side::Right)),
            (None, None) if a == b => self.fold_same_operands(op, a),
            (None, None) => self.fold_different_operands(op, a, b),
        };

        match simpler.or_else(|| self.fold_small_operands(op, a, b)) {
            Some(term) => term,
            None => self.intern(Node::Binary(op, a, b), op.result_width(width)),
        }
    }

    pub(crate) fn not(&mut self, condition: Term) -> Term {
        let one = self.constant(1, 1);
        self.binary(Op::Xor, condition, one)
    }

    /// `term op constant`.
    pub(crate) fn with_constant(&mut self, op: Op, term: Term, constant: u128) -> Term {
        let constant = self.constant(constant, self.width(term));
        self.binary(op, term, constant)
    }

    /// `if condition { a } else { b }`.
    pub(crate) fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        if let Some(holds) = self.as_constant(condition) {
            return if holds == 1 { a } else { b };
        }
        if a == b {
            return a;
        }
        if self.width(a) > 1 {
            return self.intern(Node::If(condition, a, b), self.width(a));
        }

        // A choice between a condition and a constant is an `||` or an `&&`.
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(1), _) => self.binary(Op::Or, condition, b),
            (_, Some(0)) => self.binary(Op::And, condition, a),
            (None, None) => self.intern(Node::If(condition, a, b), 1),
            _ => {
                let opposite = self.not(condition);
                self.choose(opposite, b, a)
            }
        }
    }

    /// Widens a term to `width` bits.
    pub(crate) fn extend(&mut self, term: Term, width: u8, signedness: Signedness) -> Term {
        let old_width = self.width(term);
        if old_width == width {
            return term;
        }

        let can_be_negative = self.facts(term).most > mask(old_width) >> 1;
        let signedness = if can_be_negative {
            signedness
        } else {
            Signedness::Unsigned
        };
        match self.node(term) {
            Node::Constant(bits) => self.constant(signedness.extend(bits, old_width), width),
            Node::Extend {
                of,
                signedness: inner,
            } if inner == signedness => self.extend(of, width, signedness),
            _ => self.intern(
                Node::Extend {
                    of: term,
                    signedness,
                },
                width,
            ),
        }
    }

    /// Takes `width` bits of a term, from the bit `low` up. The term must have them all.
    pub(crate) fn extract(&mut self, term: Term, low: u8, width: u8) -> Term {
        if width == self.width(term) {
            return term;
        }

        let is_zero_there =
            |terms: &Terms, part| terms.facts(part).zeros >> low & mask(width) == mask(width);
        match self.node(term) {
            Node::Constant(bits) => self.constant(bits >> low, width),
            Node::Extract { of, low: skipped } => self.extract(of, skipped + low, width),
            Node::Extend { of, .. } if low + width <= self.width(of) => {
                self.extract(of, low, width)
            }
            Node::Extend { of, signedness } if low < self.width(of) => {
                let rest = self.extract(of, low, self.width(of) - low);
                self.extend(rest, width, signedness)
            }
            Node::Concat(_, lower) if low + width <= self.width(lower) => {
                self.extract(lower, low, width)
            }
            Node::Concat(upper, lower) if low >= self.width(lower) => {
                self.extract(upper, low - self.width(lower), width)
            }
            // The next three take a field out of `high << 32 | low`.
            Node::Binary(Op::Or, a, b) if is_zero_there(self, a) => self.extract(b, low, width),
            Node::Binary(Op::Or, a, b) if is_zero_there(self, b) => self.extract(a, low, width),
            Node::Binary(Op::Shl, shifted, by)
                if let Some(by) = self.as_constant(by)
                    && by <= low.into() =>
            {
                self.extract(shifted, low - by as u8, width)
            }
            Node::If(condition, a, b)
                if (self.as_constant(a).is_some() || self.as_constant(b).is_some())
                    && self.facts(term).depth < SHALLOW =>
            {
                let a = self.extract(a, low, width);
                let b = self.extract(b, low, width);
                self.choose(condition, a, b)
            }
            _ => self.intern(Node::Extract { of: term, low }, width),
        }
    }

    /// Puts the bits of `high` above those of `low`.
    pub(crate) fn concat(&mut self, high: Term, low: Term) -> Term {
        let low_width = self.width(low);
        let width = self.width(high) + low_width;
        match (self.node(high), self.node(low)) {
            (Node::Constant(high), Node::Constant(low)) => {
                self.constant(high << low_width | low, width)
            }
            (Node::Constant(0), _) => self.extend(low, width, Signedness::Unsigned),
            // Neighbouring parts of one term grow together again.
            (
                Node::Extract { of, low: upper },
                Node::Extract {
                    of: other,
                    low: lower,
                },
            ) if of == other && upper == lower + low_width => self.extract(of, lower, width),
            _ => self.intern(Node::Concat(high, low), width),
        }
    }
}

/// The rules behind [`Terms::binary`]. Each gives `None` where it does not apply.
impl Terms {
    /// `term op constant`: drops what changes nothing, and merges two constants into one.
    fn fold_constant(&mut self, op: Op, term: Term, constant: u128) -> Option<Term> {
        let width = self.width(term);
        let simpler = match op {
            Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr if constant == 0 => term,
            Op::Mul | Op::UDiv if constant == 1 => term,
            Op::And if constant | self.facts(term).zeros == mask(width) => term,
            Op::Sub => self.with_constant(Op::Add, term, constant.wrapping_neg()),
            Op::Eq if width == 1 && constant == 1 => term,
            Op::Eq if width == 1 => self.not(term),
            Op::LShr if constant < width.into() => {
                let by = constant as u8;
                let high = self.extract(term, by, width - by);
                self.extend(high, width, Signedness::Unsigned)
            }
            _ => return self.fold_two_constants(op, term, constant),
        };
        Some(simpler)
    }

    /// `(x + 1) + 2` is `x + 3`, and `x + 1 == 3` is `x == 2`.
    fn fold_two_constants(&mut self, op: Op, term: Term, outer: u128) -> Option<Term> {
        let Node::Binary(inner_op, operand, inner) = self.node(term) else {
            return None;
        };
        let inner = self.as_constant(inner)?;

        let merged = match (op, inner_op) {
            (Op::Add | Op::Mul | Op::Xor | Op::And | Op::Or, _) if op == inner_op => {
                op.apply(self.width(term), inner, outer)
            }
            (Op::Eq, Op::Add) => outer.wrapping_sub(inner),
            (Op::Eq, Op::Xor) => outer ^ inner,
            _ => return None,
        };
        Some(self.with_constant(op, operand, merged))
    }

    /// Moves a comparison with a constant into a choice among constants, or under a widening.
    fn fold_comparison(&mut self, op: Op, term: Term, constant: u128, side: Side) -> Option<Term> {
        let compare = |terms: &mut Terms, term| {
            let constant = terms.constant(constant, terms.width(term));
            match side {
                Side::Left => terms.binary(op, constant, term),
                Side::Right => terms.binary(op, term, constant),
            }
        };

        match (op, self.node(term)) {
            (Op::Eq | Op::ULt | Op::SLt, Node::If(condition, a, b))
                if self.facts(term).leaves <= MOST_LEAVES =>
            {
                let a = compare(self, a);
                let b = compare(self, b);
                Some(self.choose(condition, a, b))
            }
            (
                Op::Eq | Op::ULt,
                Node::Extend {
                    of,
                    signedness: Signedness::Unsigned,
                },
            ) if constant <= mask(self.width(of)) => Some(compare(self, of)),
            (
                Op::Eq | Op::SLt,
                Node::Extend {
                    of,
                    signedness: Signedness::Signed,
                },
            ) => {
                let number = signed(constant, self.width(term));
                if signed(constant, self.width(of)) == number {
                    return Some(compare(self, of));
                }

                // The constant lies below or above every value of the narrower type.
                let lesser_side = if number < 0 { side } else { side.other() };
                let holds = op == Op::SLt && lesser_side == Side::Left;
                Some(self.constant(holds.into(), 1))
            }
            _ => None,
        }
    }

    fn fold_same_operands(&mut self, op: Op, operand: Term) -> Option<Term> {
        let width = op.result_width(self.width(operand));
        match op {
            Op::And | Op::Or => Some(operand),
            Op::Eq => Some(self.constant(1, width)),
            Op::Sub | Op::Xor | Op::ULt | Op::SLt => Some(self.constant(0, width)),
            _ => None,
        }
    }

    fn fold_different_operands(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        match (op, self.node(a)) {
            (Op::Sub, Node::Binary(Op::Add, x, y)) if x == b => Some(y),
            (Op::Sub, Node::Binary(Op::Add, x, y)) if y == b => Some(x),
            (Op::Add, Node::Binary(Op::Sub, x, y)) if y == b => Some(x),
            (Op::And | Op::Or, _) if self.width(a) == 1 => self.join_comparisons(op, a, b),
            _ => None,
        }
    }

    /// Operands that cannot overflow need no check, and those that cannot be negative need no sign.
    fn fold_small_operands(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let width = self.width(a);
        let most_a = self.facts(a).most;
        let most_b = self.facts(b).most;
        let never_negative = most_a.max(most_b) <= mask(width) >> 1;
        let never_overflows = || op.apply(width, most_a, most_b) == 0;

        let simpler = match op {
            Op::UAddOverflows | Op::UMulOverflows if never_overflows() => self.constant(0, 1),
            Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows
                if never_negative && never_overflows() =>
            {
                self.constant(0, 1)
            }
            Op::SLt if never_negative => self.binary(Op::ULt, a, b),
            Op::SDiv if never_negative && self.facts(b).least > 0 => self.binary(Op::UDiv, a, b),
            Op::SRem if never_negative => self.binary(Op::URem, a, b),
            _ => return None,
        };
        Some(simpler)
    }

    /// Makes one comparison of two on the same operands, which a `match` on an `Ordering` leaves
    /// behind: `!(a < b) && !(a == b)` is `b < a`.
    fn join_comparisons(&mut self, op: Op, first: Term, second: Term) -> Option<Term> {
        let first = self.as_comparison(first)?;
        let second = self.as_comparison(second)?;

        // A signed order and an unsigned one do not mix, but equality goes with either.
        let less_than = if first.op == Op::Eq {
            second.op
        } else {
            first.op
        };
        if first.operands != second.operands || ![less_than, Op::Eq].contains(&second.op) {
            return None;
        }

        let orderings = match op {
            Op::And => first.orderings & second.orderings,
            _ => first.orderings | second.orderings,
        };
        // Two orderings are the opposite of the third, and all three the opposite of none.
        let is_negated = orderings.count_ones() > 1;
        let single = if is_negated {
            orderings ^ ANY
        } else {
            orderings
        };

        let [a, b] = first.operands;
        let term = match single {
            LESS => self.binary(less_than, a, b),
            EQUAL => self.binary(Op::Eq, a, b),
            GREATER => self.binary(less_than, b, a),
            _ => self.constant(0, 1),
        };
        Some(if is_negated { self.not(term) } else { term })
    }

    fn as_comparison(&self, condition: Term) -> Option<Comparison> {
        if let Some(inner) = self.as_negation(condition) {
            let mut comparison = self.as_comparison(inner)?;
            comparison.orderings ^= ANY;
            return Some(comparison);
        }

        let Node::Binary(op, a, b) = self.node(condition) else {
            return None;
        };
        let orderings = match op {
            Op::Eq => EQUAL,
            Op::ULt | Op::SLt if a < b => LESS,
            Op::ULt | Op::SLt => GREATER,
            _ => return None,
        };
        Some(Comparison {
            op,
            operands: [a.min(b), a.max(b)],
            orderings,
        })
    }
}

/// The side of an operator on which a constant stands.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
}

impl Side {
    fn other(self) -> Side {
        match self {
            Side::Left => Side::Right,
            Side::Right => Side::Left,
        }
    }
}

/// A comparison in a form in which `a < b` and `b < a` have the same operands.
struct Comparison {
    op: Op,
    /// The older term comes first.
    operands: [Term; 2],
    /// The set of `LESS`, `EQUAL` and `GREATER` under which it holds.
    orderings: u8,
}

const LESS: u8 = 0b001;
const EQUAL: u8 = 0b010;
const GREATER: u8 = 0b100;
const ANY: u8 = LESS | EQUAL | GREATER;
