//! The bit-blaster, which turns terms into circuits.
//!
//! A SAT solver knows only bits. So a term becomes a *word* with one wire for each of its bits: a
//! variable gets free wires, and an operation gets the gates that hardware would use for it. For
//! `x + 1 == y` on bytes, that is sixteen free wires, an adder, and a comparator with one output.
//! Requiring that output to be true leaves the solver to find the inputs, and the wires of `x` and
//! `y` then spell the answer.
//!
//! Each term is blasted once however often it is used, and bits that are known to be zero get no
//! wire. So a `usize` that lies in `0..=5` costs three bits, and not 64.
//!
//! A comparison of floats is a small circuit too. Their arithmetic would be a huge one, so its result
//! gets free wires. What cannot hold even so is impossible, and any other answer is only a guess.

use super::circuit::{Circuit, Word, wire_equals};
use crate::term::float::{self, encoded};
use crate::term::{Condition, FloatOp, Node, Op, Signedness, Term, Terms};
use batsat::Lit;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A query with more wires is too hard.
const MOST_WIRES: u32 = 400_000;

pub(super) struct Blaster<'a> {
    pub(super) terms: &'a Terms,
    pub(super) circuit: Circuit,
    /// The word of each variable that has come up, by its number.
    pub(super) variables: BTreeMap<u32, Word>,
    words: FxHashMap<Term, Word>,
}

impl<'a> Blaster<'a> {
    pub(super) fn new(terms: &'a Terms) -> Blaster<'a> {
        Blaster {
            terms,
            circuit: Circuit::new(),
            variables: BTreeMap::new(),
            words: FxHashMap::default(),
        }
    }

    /// Makes every solution meet a condition. `None` if the circuit grows too large.
    pub(super) fn require(&mut self, condition: Condition) -> Option<()> {
        let wire = self.word(condition.term)?[0];
        self.circuit
            .require(&[wire_equals(wire, condition.holds.into())]);
        Some(())
    }

    /// The wires of a term. `None` if the circuit grows too large.
    pub(super) fn word(&mut self, term: Term) -> Option<Word> {
        if let Some(word) = self.words.get(&term) {
            return Some(word.clone());
        }

        let width = usize::from(self.terms.width(term));
        let zeros = self.terms.facts(term).zeros;
        let mut word = match self.terms.node(term) {
            Node::Constant(bits) => self.circuit.constant(bits, width),
            Node::Variable(number) => self.variable(number, zeros),
            Node::Binary(op, a, b) => {
                let a = self.word(a)?;
                let b = self.word(b)?;
                binary(&mut self.circuit, op, &a, &b)
            }
            Node::If(condition, a, b) => {
                let condition = self.word(condition)?[0];
                let a = self.word(a)?;
                let b = self.word(b)?;
                self.circuit.select(condition, &a, &b)
            }
            Node::Extend { of, signedness } => {
                let narrow = self.word(of)?;
                self.circuit.extend(narrow, width, signedness)
            }
            Node::Extract { of, low } => self.word(of)?[low.into()..][..width].to_vec(),
            Node::Concat(high, low) => [self.word(low)?, self.word(high)?].concat(),
            Node::Float(FloatOp::Compare(orderings), [a, b, _]) => {
                let a = self.word(a)?;
                let b = self.word(b)?;
                vec![compare_floats(&mut self.circuit, orderings, [&a, &b])]
            }
            Node::Float(..) => (0..width).map(|_| self.circuit.fresh()).collect(),
        };

        // With constants in the place of known zeros, the gates that use them fold away.
        for (at, wire) in word.iter_mut().enumerate() {
            if zeros >> at & 1 == 1 {
                *wire = self.circuit.no();
            }
        }

        self.words.insert(term, word.clone());
        (self.circuit.wire_count() <= MOST_WIRES).then_some(word)
    }

    /// Makes the wires of a variable, and keeps them within its ranges.
    fn variable(&mut self, number: u32, zeros: u128) -> Word {
        let variable = &self.terms.variables[number as usize];
        let circuit = &mut self.circuit;
        let wire = |at| {
            if zeros >> at & 1 == 1 {
                circuit.no()
            } else {
                circuit.fresh()
            }
        };
        let word: Word = (0..variable.width).map(wire).collect();

        let signedness = variable.style.signedness();
        let mut is_within = Vec::with_capacity(variable.ranges.len());
        for range in &variable.ranges {
            let low = circuit.constant(*range.start() as u128, word.len());
            let high = circuit.constant(*range.end() as u128, word.len());
            let is_below = circuit.less(&word, &low, signedness);
            let is_above = circuit.less(&high, &word, signedness);
            is_within.push(circuit.and(!is_below, !is_above));
        }
        circuit.require(&is_within);

        self.variables.insert(number, word.clone());
        word
    }
}

fn binary(circuit: &mut Circuit, op: Op, a: &[Lit], b: &[Lit]) -> Word {
    let no = circuit.no();
    match op {
        Op::Add => circuit.add(a, b).word,
        Op::Sub => circuit.subtract(a, b).word,
        Op::Mul => circuit.multiply(a, b),
        Op::UDiv => circuit.divide(a, b).quotient,
        Op::URem => circuit.divide(a, b).remainder,
        Op::SDiv | Op::SRem => signed_division(circuit, op, a, b),
        Op::And => circuit.bitwise(a, b, Circuit::and),
        Op::Or => circuit.bitwise(a, b, Circuit::or),
        Op::Xor => circuit.bitwise(a, b, Circuit::xor),
        Op::Shl => reversed(&circuit.shift_right(&reversed(a), b, no)),
        Op::LShr => circuit.shift_right(a, b, no),
        Op::AShr => circuit.shift_right(a, b, sign(a)),
        Op::Eq => vec![!circuit.differ(a, b)],
        Op::ULt => vec![circuit.less(a, b, Signedness::Unsigned)],
        Op::SLt => vec![circuit.less(a, b, Signedness::Signed)],
        Op::UAddOverflows => vec![circuit.add(a, b).carry],
        Op::SAddOverflows | Op::SSubOverflows => vec![signed_sum_overflows(circuit, op, a, b)],
        Op::UMulOverflows => vec![product_overflows(circuit, a, b, Signedness::Unsigned)],
        Op::SMulOverflows => vec![product_overflows(circuit, a, b, Signedness::Signed)],
    }
}

/// With its magnitude negated where it has a sign, a float compares as an integer does.
fn compare_floats(circuit: &mut Circuit, orderings: u8, floats: [&Word; 2]) -> Lit {
    let width = floats[0].len();
    let infinity = circuit.constant(encoded(f64::INFINITY, width as u8), width);

    let mut is_unordered = circuit.no();
    let [a, b] = floats.map(|float| {
        let magnitude = circuit.extend(float[..width - 1].to_vec(), width, Signedness::Unsigned);
        let is_nan = circuit.less(&infinity, &magnitude, Signedness::Unsigned);
        is_unordered = circuit.or(is_unordered, is_nan);
        circuit.negate_if(sign(float), &magnitude)
    });

    let cases = [
        (float::LESS, circuit.less(&a, &b, Signedness::Signed)),
        (float::GREATER, circuit.less(&b, &a, Signedness::Signed)),
        (float::EQUAL, !circuit.differ(&a, &b)),
    ];
    let mut holds_if_ordered = circuit.no();
    for (ordering, is_so) in cases {
        if orderings & ordering != 0 {
            holds_if_ordered = circuit.or(holds_if_ordered, is_so);
        }
    }

    match orderings & float::UNORDERED {
        0 => circuit.and(holds_if_ordered, !is_unordered),
        _ => circuit.or(holds_if_ordered, is_unordered),
    }
}

/// Divides the magnitudes. The remainder gets the sign of the dividend, as in Rust.
fn signed_division(circuit: &mut Circuit, op: Op, a: &[Lit], b: &[Lit]) -> Word {
    let dividend = circuit.negate_if(sign(a), a);
    let divisor = circuit.negate_if(sign(b), b);
    let signs_differ = circuit.xor(sign(a), sign(b));

    let division = circuit.divide(&dividend, &divisor);
    match op {
        Op::SDiv => circuit.negate_if(signs_differ, &division.quotient),
        _ => circuit.negate_if(sign(a), &division.remainder),
    }
}

/// A result has overflowed if its sign is not that of `a`, although `b` led away from zero.
fn signed_sum_overflows(circuit: &mut Circuit, op: Op, a: &[Lit], b: &[Lit]) -> Lit {
    let is_sum = op == Op::SAddOverflows;
    let result = if is_sum {
        circuit.add(a, b)
    } else {
        circuit.subtract(a, b)
    };

    let signs_differ = circuit.xor(sign(a), sign(b));
    let sign_changes = circuit.xor(sign(a), sign(&result.word));
    let leads_away_from_zero = if is_sum { !signs_differ } else { signs_differ };
    circuit.and(leads_away_from_zero, sign_changes)
}

/// Multiplies at twice the width. The product fits if widening its low half gives its high half.
fn product_overflows(circuit: &mut Circuit, a: &[Lit], b: &[Lit], signedness: Signedness) -> Lit {
    let width = a.len();
    let a = circuit.extend(a.to_vec(), 2 * width, signedness);
    let b = circuit.extend(b.to_vec(), 2 * width, signedness);

    let product = circuit.multiply(&a, &b);
    let wrapped = circuit.extend(product[..width].to_vec(), 2 * width, signedness);
    circuit.differ(&product[width..], &wrapped[width..])
}

fn sign(word: &[Lit]) -> Lit {
    word[word.len() - 1]
}

fn reversed(word: &[Lit]) -> Word {
    word.iter().rev().copied().collect()
}
