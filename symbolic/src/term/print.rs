//! Writes conditions as Rust, in the names of the inputs. The arithmetic in them wraps.

use super::{Node, Op, Style, Term, Terms, mask, signed};
use std::cell::Cell;

/// A condition with more parts has the rest as `…`.
const MOST_PARTS: u32 = 120;

/// How tightly each kind of expression binds.
const OR: u8 = 1;
const AND: u8 = 2;
const COMPARISON: u8 = 3;
const SUM: u8 = 8;
const CAST: u8 = 10;
const ATOM: u8 = 11;

struct Printer<'a> {
    terms: &'a Terms,
    room: Cell<u32>,
}

impl Terms {
    /// It can stand between two `&&`.
    pub(crate) fn written(&self, condition: Term, holds: bool) -> String {
        bound(
            Printer {
                terms: self,
                room: Cell::new(MOST_PARTS),
            }
            .condition(condition, holds),
            AND,
        )
    }
}

fn bound((text, binding): (String, u8), least: u8) -> String {
    if binding < least {
        format!("({text})")
    } else {
        text
    }
}

fn literal(bits: u128, width: u8, style: Style) -> String {
    match (style, char::from_u32(bits as u32)) {
        (Style::Signed, _) => signed(bits, width).to_string(),
        (Style::Char, Some(c)) => format!("{c:?}"),
        (Style::Byte, _) if width == 8 => format!("b'{}'", (bits as u8).escape_ascii()),
        _ => bits.to_string(),
    }
}

impl Printer<'_> {
    /// That of its first variable, unless an operation has made it a plain number.
    fn style(&self, term: Term) -> Option<Style> {
        let plain = |style| {
            if style == Style::Signed {
                style
            } else {
                Style::Unsigned
            }
        };
        match self.terms.node(term) {
            Node::Constant(_) => None,
            Node::Variable(number) => Some(self.terms.variables[number as usize].style),
            Node::Extend {
                is_signed: true, ..
            }
            | Node::Binary(Op::SDiv | Op::SRem | Op::AShr, ..) => Some(Style::Signed),
            Node::Binary(
                Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl,
                a,
                b,
            )
            | Node::If(_, a, b) => self.style(a).or_else(|| self.style(b)).map(plain),
            _ => Some(Style::Unsigned),
        }
    }

    /// With a cast where the term's own signedness is another.
    fn operand(&self, term: Term, style: Style, least: u8) -> String {
        let (width, is_signed) = (self.terms.width(term), style == Style::Signed);
        let is_other = self
            .style(term)
            .is_some_and(|own| (own == Style::Signed) != is_signed)
            && self.terms.facts(term).most > mask(width) >> 1;
        match self.terms.as_constant(term) {
            Some(bits) => literal(bits, width, style),
            None if is_other => format!(
                "({} as {}{width})",
                bound(self.number(term), CAST),
                if is_signed { 'i' } else { 'u' }
            ),
            None => bound(self.number(term), least),
        }
    }

    fn condition(&self, term: Term, holds: bool) -> (String, u8) {
        let sign = if holds { "" } else { "!" };
        if self.room.replace(self.room.get().saturating_sub(1)) == 0 {
            return ("…".into(), ATOM);
        }
        let Node::Binary(op, a, b) = self.terms.node(term) else {
            return (format!("{sign}{}", bound(self.number(term), ATOM)), ATOM);
        };
        let (width, own) = (
            self.terms.width(a),
            self.style(a).or(self.style(b)).unwrap_or(Style::Unsigned),
        );
        let style = match op {
            Op::SLt | Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows => Style::Signed,
            Op::Eq => own,
            _ if own == Style::Signed => Style::Unsigned,
            _ => own,
        };
        let between = |a, symbols: [&str; 2], b| {
            (
                format!(
                    "{} {} {}",
                    self.operand(a, style, COMPARISON + 1),
                    symbols[usize::from(!holds)],
                    self.operand(b, style, COMPARISON + 1)
                ),
                COMPARISON,
            )
        };
        let checked = |name: &str| {
            (
                format!(
                    "{}.checked_{name}({}).is_{}()",
                    self.operand(a, style, ATOM),
                    self.operand(b, style, 0),
                    if holds { "none" } else { "some" }
                ),
                ATOM,
            )
        };
        match (op, self.terms.node(a), self.terms.as_constant(b)) {
            (Op::Xor, _, Some(1)) => self.condition(a, !holds),
            (Op::And | Op::Or, ..) => {
                let (symbol, binding) = if (op == Op::And) == holds {
                    ("&&", AND)
                } else {
                    ("||", OR)
                };
                (
                    format!(
                        "{} {symbol} {}",
                        bound(self.condition(a, holds), binding),
                        bound(self.condition(b, holds), binding)
                    ),
                    binding,
                )
            }
            (Op::Eq, ..) => between(a, ["==", "!="], b),
            // The compiler tests both ends of a range with one subtraction.
            (Op::ULt, Node::Binary(Op::Add, inner, by), Some(count @ 1..))
                if let (Some(by), Some(style)) =
                    (self.terms.as_constant(by), self.style(inner))
                    && let (first, last) = (
                        by.wrapping_neg() & mask(width),
                        (count - 1).wrapping_sub(by) & mask(width),
                    )
                    && (if style == Style::Signed {
                        signed(first, width) <= signed(last, width)
                    } else {
                        first <= last
                    }) =>
            {
                (
                    format!(
                        "{sign}({}..={}).contains(&{})",
                        literal(first, width, style),
                        literal(last, width, style),
                        self.operand(inner, style, ATOM)
                    ),
                    ATOM,
                )
            }
            (Op::ULt | Op::SLt, Node::Constant(_), _) => between(b, [">", "<="], a),
            (Op::ULt | Op::SLt, ..) => between(a, ["<", ">="], b),
            (Op::UAddOverflows | Op::SAddOverflows, ..) => checked("add"),
            (Op::UMulOverflows | Op::SMulOverflows, ..) => checked("mul"),
            (Op::SSubOverflows, ..) => checked("sub"),
            _ => between(a, ["!=", "=="], b),
        }
    }

    fn number(&self, term: Term) -> (String, u8) {
        let (width, style) = (
            self.terms.width(term),
            self.style(term).unwrap_or(Style::Unsigned),
        );
        if self.room.replace(self.room.get().saturating_sub(1)) == 0 {
            return ("…".into(), ATOM);
        }
        match self.terms.node(term) {
            Node::Constant(bits) => (bits.to_string(), ATOM),
            Node::Variable(number) => (self.terms.variables[number as usize].name.clone(), ATOM),
            Node::Binary(..) if width == 1 => self.condition(term, true),
            Node::Binary(Op::Add, a, b)
                if let Some(taken @ ..0) =
                    self.terms.as_constant(b).map(|bits| signed(bits, width)) =>
            {
                (
                    format!("{} - {}", self.operand(a, style, SUM), taken.unsigned_abs()),
                    SUM,
                )
            }
            Node::Binary(op, a, b) => {
                let (symbol, binding) = match op {
                    Op::Or => ("|", 4),
                    Op::Xor => ("^", 5),
                    Op::And => ("&", 6),
                    Op::Shl => ("<<", 7),
                    Op::LShr | Op::AShr => (">>", 7),
                    Op::Add => ("+", SUM),
                    Op::Sub => ("-", SUM),
                    Op::Mul => ("*", 9),
                    Op::UDiv | Op::SDiv => ("/", 9),
                    _ => ("%", 9),
                };
                (
                    format!(
                        "{} {symbol} {}",
                        self.operand(a, style, binding),
                        self.operand(b, style, binding + 1)
                    ),
                    binding,
                )
            }
            Node::If(condition, a, b) => (
                format!(
                    "if {} {{ {} }} else {{ {} }}",
                    self.condition(condition, true).0,
                    self.operand(a, style, 0),
                    self.operand(b, style, 0)
                ),
                0,
            ),
            Node::Extend { of, is_signed } => match (self.terms.node(of), self.terms.width(of)) {
                (Node::Extract { of, low }, kept)
                    if !is_signed && low + kept == width && self.terms.width(of) == width =>
                {
                    (format!("{} >> {low}", self.operand(of, style, 7)), 7)
                }
                _ => (
                    format!(
                        "({} as {}{width})",
                        self.operand(of, style, CAST),
                        if is_signed { 'i' } else { 'u' }
                    ),
                    ATOM,
                ),
            },
            Node::Extract { of, low } => {
                let shifted = if low == 0 {
                    bound(self.number(of), CAST)
                } else {
                    format!("({} >> {low})", bound(self.number(of), 7))
                };
                if width == 1 {
                    (format!("{shifted} & 1 == 1"), COMPARISON)
                } else {
                    (format!("({shifted} as u{width})"), ATOM)
                }
            }
            Node::Concat(high, low) => (
                format!(
                    "({} as u{width}) << {} | {}",
                    self.operand(high, style, CAST),
                    self.terms.width(low),
                    self.operand(low, style, 4)
                ),
                4,
            ),
        }
    }
}
