//! Writes conditions as Rust, in the names of the inputs. The arithmetic in them wraps.

mod floats;

use super::op::{Op, Signedness, mask, signed};
use super::variable::Style;
use super::{Condition, FloatOp, Node, Term, Terms};

/// A condition with more parts has the rest as `…`.
const MOST_PARTS: u32 = 120;

/// How tightly an expression binds, as in Rust's grammar.
type Precedence = u8;

const LOOSEST: Precedence = 0;
const OR: Precedence = 1;
const AND: Precedence = 2;
const COMPARISON: Precedence = 3;
const BIT_OR: Precedence = 4;
const BIT_XOR: Precedence = 5;
const BIT_AND: Precedence = 6;
const SHIFT: Precedence = 7;
const SUM: Precedence = 8;
const PRODUCT: Precedence = 9;
const CAST: Precedence = 10;
const UNARY: Precedence = 11;
const ATOM: Precedence = 12;

impl Terms {
    /// A condition as text that can stand between two `&&`.
    pub(crate) fn written(&self, condition: Condition) -> String {
        let mut printer = Printer {
            terms: self,
            parts_left: MOST_PARTS,
        };
        printer.condition(condition.term, condition.holds).at(AND)
    }
}

struct Expression {
    text: String,
    precedence: Precedence,
}

impl Expression {
    fn new(precedence: Precedence, text: String) -> Expression {
        Expression { text, precedence }
    }

    /// Its text, in brackets if it binds less tightly than its place needs.
    fn at(self, needed: Precedence) -> String {
        if self.precedence < needed {
            format!("({})", self.text)
        } else {
            self.text
        }
    }
}

struct Printer<'a> {
    terms: &'a Terms,
    /// Terms share their parts, so without a limit the text could grow exponentially.
    parts_left: u32,
}

impl Printer<'_> {
    /// Counts one more part. Once there are too many, it gives the `…` that stands for it.
    fn elided(&mut self) -> Option<Expression> {
        if self.parts_left == 0 {
            return Some(Expression::new(ATOM, "…".into()));
        }
        self.parts_left -= 1;
        None
    }

    /// Writes a term of one bit, or its opposite. A negation is pushed inwards, so `!(a < b)` comes
    /// out as `a >= b`.
    fn condition(&mut self, term: Term, holds: bool) -> Expression {
        if let Some(dots) = self.elided() {
            return dots;
        }

        let not = if holds { "" } else { "!" };
        if let Node::Float(FloatOp::Compare(orderings), [a, b, _]) = self.terms.node(term) {
            return self.float_comparison(a, orderings, b, holds);
        }
        let Node::Binary(op, a, b) = self.terms.node(term) else {
            let bit = self.number(term).at(ATOM);
            return Expression::new(ATOM, format!("{not}{bit}"));
        };

        let style = self.style_of_operands(op, a, b);
        let either = |if_holds, if_fails| if holds { if_holds } else { if_fails };
        match op {
            Op::Xor if self.terms.as_constant(b) == Some(1) => self.condition(a, !holds),
            Op::And | Op::Or => {
                let needs_both = (op == Op::And) == holds;
                let (symbol, precedence) = if needs_both { ("&&", AND) } else { ("||", OR) };
                let left = self.condition(a, holds).at(precedence);
                let right = self.condition(b, holds).at(precedence);
                Expression::new(precedence, format!("{left} {symbol} {right}"))
            }
            Op::Eq => self.comparison(a, either("==", "!="), b, style),
            Op::ULt if let Some(test) = self.range_test(a, b) => {
                Expression::new(ATOM, format!("{not}{test}"))
            }
            Op::ULt | Op::SLt if self.terms.as_constant(a).is_some() => {
                self.comparison(b, either(">", "<="), a, style)
            }
            Op::ULt | Op::SLt => self.comparison(a, either("<", ">="), b, style),
            _ if let Some(method) = checked_method(op) => {
                let receiver = self.operand(a, style, ATOM);
                let argument = self.operand(b, style, LOOSEST);
                let test = either("is_none", "is_some");
                Expression::new(ATOM, format!("{receiver}.{method}({argument}).{test}()"))
            }
            _ => self.comparison(a, either("!=", "=="), b, style),
        }
    }

    fn comparison(&mut self, a: Term, symbol: &str, b: Term, style: Style) -> Expression {
        let left = self.operand(a, style, COMPARISON + 1);
        let right = self.operand(b, style, COMPARISON + 1);
        Expression::new(COMPARISON, format!("{left} {symbol} {right}"))
    }

    /// The compiler tests both ends of a range with one subtraction. This turns `c - 48 < 10` back
    /// into `(b'0'..=b'9').contains(&c)`. `None` if `difference < count` is no such test.
    fn range_test(&mut self, difference: Term, count: Term) -> Option<String> {
        let Node::Binary(Op::Add, tested, added) = self.terms.node(difference) else {
            return None;
        };
        let added = self.terms.as_constant(added)?;
        let span = self.terms.as_constant(count)?.checked_sub(1)?;
        let style = self.style(tested)?;

        let width = self.terms.width(difference);
        let first = added.wrapping_neg() & mask(width);
        let last = span.wrapping_sub(added) & mask(width);
        let wraps = style.signedness().less_than().apply(width, last, first) == 1;
        if wraps {
            return None;
        }

        let first = literal(first, width, style);
        let last = literal(last, width, style);
        let tested = self.operand(tested, style, ATOM);
        Some(format!("({first}..={last}).contains(&{tested})"))
    }

    /// Writes a term for a place that reads it in `style`, with a cast if that changes its value.
    fn operand(&mut self, term: Term, style: Style, needed: Precedence) -> String {
        let width = self.terms.width(term);
        if let Some(bits) = self.terms.as_constant(term) {
            return literal(bits, width, style);
        }

        let signedness = style.signedness();
        let has_other_sign = self
            .style(term)
            .is_some_and(|style| style.signedness() != signedness);
        let uses_top_bit = self.terms.facts(term).most > mask(width) >> 1;
        if has_other_sign && uses_top_bit {
            cast(&self.number(term).at(CAST), signedness, width)
        } else {
            self.number(term).at(needed)
        }
    }

    fn number(&mut self, term: Term) -> Expression {
        if let Some(dots) = self.elided() {
            return dots;
        }

        let width = self.terms.width(term);
        let style = self.style(term).unwrap_or(Style::Unsigned);
        match self.terms.node(term) {
            Node::Constant(bits) => Expression::new(ATOM, bits.to_string()),
            Node::Float(FloatOp::Compare(_), _) => self.condition(term, true),
            Node::Float(FloatOp::ToInteger(signedness), [float, ..]) => {
                Expression::new(ATOM, cast(&self.float(float).at(CAST), signedness, width))
            }
            Node::Float(..) => self.bits_of_float(term),
            Node::Variable(number)
                if self.terms.variables[number as usize].style == Style::Float =>
            {
                self.bits_of_float(term)
            }
            Node::Variable(number) => {
                Expression::new(ATOM, self.terms.variables[number as usize].name.clone())
            }
            Node::Binary(..) if width == 1 => self.condition(term, true),
            Node::Binary(op, a, b) => self.arithmetic(a, op, b, style),
            Node::If(condition, a, b) => {
                let condition = self.condition(condition, true).text;
                let a = self.operand(a, style, LOOSEST);
                let b = self.operand(b, style, LOOSEST);
                Expression::new(LOOSEST, format!("if {condition} {{ {a} }} else {{ {b} }}"))
            }
            Node::Extend { of, signedness } => self.extension(of, signedness, width, style),
            Node::Extract { of, low } => self.extraction(of, low, width),
            Node::Concat(high, low) => {
                let by = self.terms.width(low);
                let high = cast(
                    &self.operand(high, style, CAST),
                    Signedness::Unsigned,
                    width,
                );
                let low = self.operand(low, style, BIT_OR);
                Expression::new(BIT_OR, format!("{high} << {by} | {low}"))
            }
        }
    }

    fn arithmetic(&mut self, a: Term, op: Op, b: Term, style: Style) -> Expression {
        let (symbol, precedence) = match op {
            Op::Or => ("|", BIT_OR),
            Op::Xor => ("^", BIT_XOR),
            Op::And => ("&", BIT_AND),
            Op::Shl => ("<<", SHIFT),
            Op::LShr | Op::AShr => (">>", SHIFT),
            Op::Add => ("+", SUM),
            Op::Sub => ("-", SUM),
            Op::Mul => ("*", PRODUCT),
            Op::UDiv | Op::SDiv => ("/", PRODUCT),
            _ => ("%", PRODUCT),
        };
        let left = self.operand(a, style, precedence);

        // `x - 5` is stored as `x + -5`.
        if op == Op::Add
            && let Some(bits) = self.terms.as_constant(b)
            && let added @ ..0 = signed(bits, self.terms.width(b))
        {
            return Expression::new(SUM, format!("{left} - {}", added.unsigned_abs()));
        }

        let right = self.operand(b, style, precedence + 1);
        Expression::new(precedence, format!("{left} {symbol} {right}"))
    }

    fn extension(
        &mut self,
        narrow: Term,
        signedness: Signedness,
        width: u8,
        style: Style,
    ) -> Expression {
        // `x >> 3` is stored as the high bits of `x`, widened again.
        if let Node::Extract { of, low } = self.terms.node(narrow)
            && signedness == Signedness::Unsigned
            && low + self.terms.width(narrow) == width
            && self.terms.width(of) == width
        {
            let shifted = self.operand(of, style, SHIFT);
            return Expression::new(SHIFT, format!("{shifted} >> {low}"));
        }

        let narrow = self.operand(narrow, style, CAST);
        Expression::new(ATOM, cast(&narrow, signedness, width))
    }

    fn extraction(&mut self, whole: Term, low: u8, width: u8) -> Expression {
        let whole = self.number(whole);
        let shifted = match low {
            0 => whole.at(CAST),
            _ => format!("({} >> {low})", whole.at(SHIFT)),
        };
        match width {
            1 => Expression::new(COMPARISON, format!("{shifted} & 1 == 1")),
            _ => Expression::new(ATOM, cast(&shifted, Signedness::Unsigned, width)),
        }
    }

    /// The style in which a comparison or an overflow check reads its operands.
    fn style_of_operands(&self, op: Op, a: Term, b: Term) -> Style {
        let natural = self
            .style(a)
            .or_else(|| self.style(b))
            .unwrap_or(Style::Unsigned);
        match op {
            Op::SLt | Op::SAddOverflows | Op::SSubOverflows | Op::SMulOverflows => Style::Signed,
            Op::Eq => natural,
            _ if natural == Style::Signed => Style::Unsigned,
            _ => natural,
        }
    }

    /// The style of a term's first variable, unless an operation has made a plain number of it. A
    /// constant has none, and takes that of what it stands beside.
    fn style(&self, term: Term) -> Option<Style> {
        use Op::*;
        match self.terms.node(term) {
            Node::Constant(_) => None,
            Node::Variable(number) => Some(self.terms.variables[number as usize].style),
            Node::Extend {
                signedness: Signedness::Signed,
                ..
            }
            | Node::Float(FloatOp::ToInteger(Signedness::Signed), _)
            | Node::Binary(SDiv | SRem | AShr, ..) => Some(Style::Signed),
            Node::Binary(Add | Sub | Mul | And | Or | Xor | Shl, a, b) | Node::If(_, a, b) => {
                match self.style(a).or_else(|| self.style(b))? {
                    Style::Signed => Some(Style::Signed),
                    _ => Some(Style::Unsigned),
                }
            }
            _ => Some(Style::Unsigned),
        }
    }
}

/// The method that gives `None` where an overflow check holds.
fn checked_method(op: Op) -> Option<&'static str> {
    match op {
        Op::UAddOverflows | Op::SAddOverflows => Some("checked_add"),
        Op::UMulOverflows | Op::SMulOverflows => Some("checked_mul"),
        Op::SSubOverflows => Some("checked_sub"),
        _ => None,
    }
}

fn cast(operand: &str, signedness: Signedness, width: u8) -> String {
    match signedness {
        Signedness::Signed => format!("({operand} as i{width})"),
        Signedness::Unsigned => format!("({operand} as u{width})"),
    }
}

fn literal(bits: u128, width: u8, style: Style) -> String {
    match style {
        Style::Signed => signed(bits, width).to_string(),
        Style::Char if let Some(character) = char::from_u32(bits as u32) => {
            format!("{character:?}")
        }
        Style::Byte if width == 8 => format!("b'{}'", (bits as u8).escape_ascii()),
        _ => bits.to_string(),
    }
}
