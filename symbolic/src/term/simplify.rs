//! Makes terms, each in its simplest form. That undoes how the compiler packs and widens values.

use super::{Node, Op, Term, Terms, mask, signed};

/// An operation with a constant is done on each leaf of a choice among no more constants than this.
const MOST_LEAVES: u16 = 300;

impl Terms {
    pub(crate) fn not(&mut self, term: Term) -> Term {
        let one = self.constant(1, 1);
        self.binary(Op::Xor, term, one)
    }

    pub(crate) fn binary(&mut self, op: Op, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let simpler = match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => {
                Some(self.constant(op.apply(width, a, b), op.result_width(width)))
            }
            (Some(_), None) if op.commutes() => Some(self.binary(op, b, a)),
            (Some(constant), None) => self.compared(op, b, constant, true),
            (None, Some(constant)) => self
                .with_constant(op, a, constant)
                .or_else(|| self.compared(op, a, constant, false)),
            (None, None) if a != b => match (op, self.node(a)) {
                (Op::Sub, Node::Binary(Op::Add, x, y)) if x == b || y == b => {
                    Some(if x == b { y } else { x })
                }
                (Op::Add, Node::Binary(Op::Sub, x, y)) if y == b => Some(x),
                (Op::And | Op::Or, _) if width == 1 => self.joined(op, a, b),
                _ => None,
            },
            (None, None) => match op {
                Op::And | Op::Or => Some(a),
                Op::Sub | Op::Xor | Op::ULt | Op::SLt | Op::Eq => {
                    Some(self.constant((op == Op::Eq).into(), op.result_width(width)))
                }
                _ => None,
            },
        };
        simpler
            .or_else(|| self.when_small(op, a, b))
            .unwrap_or_else(|| self.intern(Node::Binary(op, a, b), op.result_width(width)))
    }

    fn and_constant(&mut self, op: Op, term: Term, constant: u128) -> Term {
        let constant = self.constant(constant, self.width(term));
        self.binary(op, term, constant)
    }

    fn with_constant(&mut self, op: Op, a: Term, b: u128) -> Option<Term> {
        let (width, facts) = (self.width(a), *self.facts(a));
        let inner = if let Node::Binary(op, inner, constant) = self.node(a) {
            self.as_constant(constant).map(|own| (op, inner, own))
        } else {
            None
        };
        Some(match (op, inner) {
            (Op::Add | Op::Or | Op::Xor | Op::Shl | Op::LShr | Op::AShr, _) if b == 0 => a,
            (Op::Mul | Op::UDiv, _) if b == 1 => a,
            (Op::And, _) if b | facts.zeros == mask(width) => a,
            (Op::Sub, _) => self.and_constant(Op::Add, a, b.wrapping_neg()),
            (Op::Add | Op::Mul | Op::Xor | Op::And | Op::Or, Some((own, inner, first)))
                if own == op =>
            {
                self.and_constant(op, inner, op.apply(width, first, b))
            }
            (Op::Eq, _) if width == 1 => {
                if b == 1 {
                    a
                } else {
                    self.not(a)
                }
            }
            (Op::Eq, Some((Op::Add, inner, first))) => {
                self.and_constant(op, inner, b.wrapping_sub(first))
            }
            (Op::Eq, Some((Op::Xor, inner, first))) => self.and_constant(op, inner, b ^ first),
            (Op::LShr, _) if b < width.into() => {
                let high = self.extract(a, b as u8, width - b as u8);
                self.extend(high, width, false)
            }
            _ => return None,
        })
    }

    /// A comparison with a constant, which stands first if `is_first`.
    fn compared(&mut self, op: Op, term: Term, constant: u128, is_first: bool) -> Option<Term> {
        let width = self.width(term);
        let compare = |terms: &mut Terms, op, term| {
            let constant = terms.constant(constant, terms.width(term));
            if is_first {
                terms.binary(op, constant, term)
            } else {
                terms.binary(op, term, constant)
            }
        };
        match (op, self.node(term)) {
            (Op::Eq | Op::ULt | Op::SLt, Node::If(condition, a, b))
                if self.facts(term).leaves <= MOST_LEAVES =>
            {
                let (a, b) = (compare(self, op, a), compare(self, op, b));
                Some(self.choose(condition, a, b))
            }
            (
                Op::Eq | Op::ULt,
                Node::Extend {
                    of,
                    is_signed: false,
                },
            ) if constant <= mask(self.width(of)) => Some(compare(self, op, of)),
            (
                Op::Eq | Op::SLt,
                Node::Extend {
                    of,
                    is_signed: true,
                },
            ) => Some(
                match signed(constant, self.width(of)) == signed(constant, width) {
                    true => compare(self, op, of),
                    false => self.constant(
                        (op == Op::SLt && is_first == (signed(constant, width) < 0)).into(),
                        1,
                    ),
                },
            ),
            _ => None,
        }
    }

    /// A comparison as its operands in order, and a bit for each of less, equal and greater under which it holds.
    fn relation(&self, term: Term) -> Option<(Op, [Term; 2], u8)> {
        match self.node(term) {
            Node::Binary(Op::Xor, inner, one) if self.as_constant(one).is_some() => self
                .relation(inner)
                .map(|own| (own.0, own.1, own.2 ^ 0b111)),
            Node::Binary(op @ (Op::Eq | Op::ULt | Op::SLt), a, b) => Some((
                op,
                [a.min(b), a.max(b)],
                if op == Op::Eq {
                    0b010
                } else if a < b {
                    0b001
                } else {
                    0b100
                },
            )),
            _ => None,
        }
    }

    /// Two comparisons of the same operands are one, as when code matches on an `Ordering`.
    fn joined(&mut self, op: Op, first: Term, second: Term) -> Option<Term> {
        let ((one, [a, b], x), (other, operands, y)) =
            (self.relation(first)?, self.relation(second)?);
        let less = Some(if one == Op::Eq { other } else { one })
            .filter(|&less| operands == [a, b] && (other == less || other == Op::Eq))?;
        let when = if op == Op::And { x & y } else { x | y };
        let is_opposite = when.count_ones() > 1;
        let term = match if is_opposite { when ^ 0b111 } else { when } {
            0b001 => self.binary(less, a, b),
            0b010 => self.binary(Op::Eq, a, b),
            0b100 => self.binary(less, b, a),
            _ => self.constant(0, 1),
        };
        Some(if is_opposite { self.not(term) } else { term })
    }

    /// Where neither operand can be negative, or large enough to overflow.
    fn when_small(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let (width, x, y) = (self.width(a), self.facts(a).most, self.facts(b).most);
        let is_positive = x.max(y) <= mask(width) >> 1;
        Some(match op {
            Op::UAddOverflows | Op::UMulOverflows if op.apply(width, x, y) == 0 => {
                self.constant(0, 1)
            }
            Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows
                if is_positive && op.apply(width, x, y) == 0 =>
            {
                self.constant(0, 1)
            }
            Op::SLt if is_positive => self.binary(Op::ULt, a, b),
            Op::SDiv if is_positive && self.facts(b).least > 0 => self.binary(Op::UDiv, a, b),
            Op::SRem if is_positive => self.binary(Op::URem, a, b),
            _ => return None,
        })
    }

    pub(crate) fn choose(&mut self, condition: Term, a: Term, b: Term) -> Term {
        match (
            self.as_constant(condition),
            self.as_constant(a),
            self.as_constant(b),
        ) {
            (Some(holds), ..) => {
                if holds == 1 {
                    a
                } else {
                    b
                }
            }
            _ if a == b => a,
            _ if self.width(a) > 1 => self.intern(Node::If(condition, a, b), self.width(a)),
            (_, Some(1), _) => self.binary(Op::Or, condition, b),
            (_, _, Some(0)) => self.binary(Op::And, condition, a),
            (_, None, None) => self.intern(Node::If(condition, a, b), 1),
            _ => {
                let opposite = self.not(condition);
                self.choose(opposite, b, a)
            }
        }
    }

    pub(crate) fn extend(&mut self, of: Term, width: u8, is_signed: bool) -> Term {
        let (own, node) = (self.width(of), self.node(of));
        let is_signed = is_signed && self.facts(of).most > mask(own) >> 1;
        match node {
            _ if own == width => of,
            Node::Constant(bits) => self.constant(
                if is_signed {
                    signed(bits, own) as u128
                } else {
                    bits
                },
                width,
            ),
            Node::Extend {
                of,
                is_signed: inner,
            } if inner == is_signed => self.extend(of, width, is_signed),
            _ => self.intern(Node::Extend { of, is_signed }, width),
        }
    }

    pub(crate) fn extract(&mut self, of: Term, low: u8, width: u8) -> Term {
        let is_blank =
            |terms: &Terms, part| terms.facts(part).zeros >> low & mask(width) == mask(width);
        match self.node(of) {
            _ if width == self.width(of) => of,
            Node::Constant(bits) => self.constant(bits >> low, width),
            Node::Extract { of, low: first } => self.extract(of, first + low, width),
            Node::Extend { of, .. } if low + width <= self.width(of) => {
                self.extract(of, low, width)
            }
            Node::Extend { of, is_signed } if low < self.width(of) => {
                let rest = self.extract(of, low, self.width(of) - low);
                self.extend(rest, width, is_signed)
            }
            Node::Concat(_, part) if low + width <= self.width(part) => {
                self.extract(part, low, width)
            }
            Node::Concat(part, below) if low >= self.width(below) => {
                self.extract(part, low - self.width(below), width)
            }
            Node::Binary(Op::Or, a, b) if is_blank(self, a) => self.extract(b, low, width),
            Node::Binary(Op::Or, a, b) if is_blank(self, b) => self.extract(a, low, width),
            Node::Binary(Op::Shl, a, by)
                if let Some(by) = self.as_constant(by).filter(|&by| by <= low.into()) =>
            {
                self.extract(a, low - by as u8, width)
            }
            Node::If(condition, a, b)
                if self.as_constant(a).or(self.as_constant(b)).is_some()
                    && self.facts(of).depth < 8 =>
            {
                let (a, b) = (self.extract(a, low, width), self.extract(b, low, width));
                self.choose(condition, a, b)
            }
            _ => self.intern(Node::Extract { of, low }, width),
        }
    }

    pub(crate) fn concat(&mut self, high: Term, low: Term) -> Term {
        let (below, width) = (self.width(low), self.width(high) + self.width(low));
        match (self.node(high), self.node(low)) {
            (Node::Constant(high), Node::Constant(low)) => {
                self.constant(high << below | low, width)
            }
            (Node::Constant(0), _) => self.extend(low, width, false),
            (
                Node::Extract { of, low: upper },
                Node::Extract {
                    of: same,
                    low: lower,
                },
            ) if of == same && upper == lower + below => self.extract(of, lower, width),
            _ => self.intern(Node::Concat(high, low), width),
        }
    }
}
