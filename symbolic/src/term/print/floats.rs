//! Writes the terms that stand for floats.

use super::{ATOM, COMPARISON, Expression, LOOSEST, OR, PRODUCT, Printer, SUM, UNARY};
use crate::term::float::{EQUAL, GREATER, LESS, UNORDERED, sign_bit};
use crate::term::{FloatOp, Node, Op, Signedness, Style, Term};
use repok_model::schema::float_literal;

impl Printer<'_> {
    /// With a NaN, `!(a < b)` is not `a >= b`, so a negation stays where it is.
    pub(super) fn float_comparison(
        &mut self,
        a: Term,
        orderings: u8,
        b: Term,
        holds: bool,
    ) -> Expression {
        let all = EQUAL | GREATER | LESS | UNORDERED;
        let orderings = if holds { orderings } else { orderings ^ all };
        if orderings == UNORDERED || orderings == all ^ UNORDERED {
            return self.nan_test(a, b, orderings == UNORDERED);
        }

        let is_negated = orderings & UNORDERED != 0;
        let ordered = if is_negated {
            orderings ^ all
        } else {
            orderings
        };
        let [a, b] = [a, b].map(|term| self.float(term).at(COMPARISON + 1));
        let text = match (
            ordered & LESS != 0,
            ordered & EQUAL != 0,
            ordered & GREATER != 0,
        ) {
            (false, true, false) if is_negated => {
                return Expression::new(COMPARISON, format!("{a} != {b}"));
            }
            (false, true, false) => format!("{a} == {b}"),
            (true, false, false) => format!("{a} < {b}"),
            (true, true, false) => format!("{a} <= {b}"),
            (false, false, true) => format!("{a} > {b}"),
            (false, true, true) => format!("{a} >= {b}"),
            _ if is_negated => format!("{a} < {b} || {a} > {b}"),
            _ => return Expression::new(OR, format!("{a} < {b} || {a} > {b}")),
        };
        match is_negated {
            true => Expression::new(UNARY, format!("!({text})")),
            false => Expression::new(COMPARISON, text),
        }
    }

    fn nan_test(&mut self, a: Term, b: Term, holds: bool) -> Expression {
        let mut tested = vec![a];
        if b != a && self.terms.as_constant(b).is_none() {
            tested.push(b);
        }

        let (not, joint) = if holds { ("", " || ") } else { ("!", " && ") };
        let tests = tested
            .iter()
            .map(|&it| format!("{not}{}.is_nan()", self.float(it).at(ATOM)));
        let text = tests.collect::<Vec<_>>().join(joint);
        Expression::new(if tested.len() > 1 { OR } else { UNARY }, text)
    }

    pub(super) fn bits_of_float(&mut self, term: Term) -> Expression {
        Expression::new(ATOM, format!("{}.to_bits()", self.float(term).at(ATOM)))
    }

    /// Writes a term for a place that reads its bits as a float.
    pub(super) fn float(&mut self, term: Term) -> Expression {
        if let Some(dots) = self.elided() {
            return dots;
        }

        let terms = self.terms;
        let width = terms.width(term);
        let is_constant = |term, bits| terms.as_constant(term) == Some(bits);
        match terms.node(term) {
            Node::Constant(bits) => {
                Expression::new(UNARY, float_literal(&format!("f{width}"), bits as i128))
            }
            Node::Variable(number) if terms.variables[number as usize].style == Style::Float => {
                Expression::new(ATOM, terms.variables[number as usize].name.clone())
            }
            Node::Binary(Op::Xor, inner, bit) if is_constant(bit, sign_bit(width)) => {
                Expression::new(UNARY, format!("-{}", self.float(inner).at(ATOM)))
            }
            Node::Binary(Op::And, inner, rest) if is_constant(rest, sign_bit(width) - 1) => {
                Expression::new(ATOM, format!("{}.abs()", self.float(inner).at(ATOM)))
            }
            Node::If(condition, a, b) => {
                let condition = self.condition(condition, true).text;
                let [a, b] = [a, b].map(|side| self.float(side).text);
                Expression::new(LOOSEST, format!("if {condition} {{ {a} }} else {{ {b} }}"))
            }

            Node::Float(FloatOp::Function(function), operands) => {
                self.function(function.written(), &operands[..function.arity()])
            }
            Node::Float(FloatOp::Resize, [other, ..]) => Expression::new(
                ATOM,
                format!("({} as f{width})", self.float(other).at(UNARY)),
            ),
            Node::Float(FloatOp::FromInteger(signedness), [integer, ..]) => {
                let style = match signedness {
                    Signedness::Signed => Style::Signed,
                    Signedness::Unsigned => Style::Unsigned,
                };
                Expression::new(
                    ATOM,
                    format!("({} as f{width})", self.operand(integer, style, UNARY)),
                )
            }
            _ => {
                let bits = self.number(term).text;
                Expression::new(ATOM, format!("f{width}::from_bits({bits})"))
            }
        }
    }

    /// `written` is an operator or a method.
    fn function(&mut self, written: &str, operands: &[Term]) -> Expression {
        let precedence = match written {
            "+" | "-" => SUM,
            "*" | "/" | "%" => PRODUCT,
            method => {
                let receiver = self.float(operands[0]).at(ATOM);
                let others: Vec<String> = operands[1..]
                    .iter()
                    .map(|&it| self.float(it).text)
                    .collect();
                let mut arguments = others.join(", ");
                if method == "powi" {
                    arguments = arguments.strip_suffix(".0").unwrap_or(&arguments).into();
                }
                return Expression::new(ATOM, format!("{receiver}.{method}({arguments})"));
            }
        };

        let left = self.float(operands[0]).at(precedence);
        let right = self.float(operands[1]).at(precedence + 1);

        // The compiler makes `x + -5.0` of `x - 5.0`.
        let is_constant = self.terms.as_constant(operands[1]).is_some();
        match right
            .strip_prefix('-')
            .filter(|_| written == "+" && is_constant)
        {
            Some(magnitude) => Expression::new(SUM, format!("{left} - {magnitude}")),
            None => Expression::new(precedence, format!("{left} {written} {right}")),
        }
    }
}
