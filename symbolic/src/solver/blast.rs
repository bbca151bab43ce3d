//! Turns terms into circuits.

use super::circuit::{Circuit, Word};
use crate::term::{Node, Op, Style, Term, Terms};
use batsat::{Lit, SolverInterface};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A query with more gates is too hard.
const MOST_GATES: u32 = 400_000;

pub(super) struct Blaster<'a> {
    pub(super) terms: &'a Terms,
    pub(super) circuit: Circuit,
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

    /// `None` if the circuit grows too large.
    pub(super) fn word(&mut self, term: Term) -> Option<Word> {
        if let Some(known) = self.words.get(&term) {
            return Some(known.clone());
        }
        let width = usize::from(self.terms.width(term));
        let mut word = match self.terms.node(term) {
            Node::Constant(bits) => self.circuit.constant(bits, width),
            Node::Variable(number) => self.variable(number, term),
            Node::Binary(op, a, b) => {
                let (a, b) = (self.word(a)?, self.word(b)?);
                binary(&mut self.circuit, op, &a, &b)
            }
            Node::If(condition, a, b) => {
                let (condition, a, b) = (self.word(condition)?[0], self.word(a)?, self.word(b)?);
                self.circuit.select(condition, &a, &b)
            }
            Node::Extend { of, is_signed } => {
                let mut word = self.word(of)?;
                word.resize(
                    width,
                    if is_signed {
                        word[word.len() - 1]
                    } else {
                        !self.circuit.yes
                    },
                );
                word
            }
            Node::Extract { of, low } => self.word(of)?[low.into()..][..width].to_vec(),
            Node::Concat(high, low) => [self.word(low)?, self.word(high)?].concat(),
        };
        let zeros = self.terms.facts(term).zeros;
        (0..width)
            .filter(|at| zeros >> at & 1 == 1)
            .for_each(|at| word[at] = !self.circuit.yes);
        self.words.insert(term, word.clone());
        (self.circuit.sat.num_vars() <= MOST_GATES).then_some(word)
    }

    fn variable(&mut self, number: u32, term: Term) -> Word {
        let (variable, circuit, zeros) = (
            &self.terms.variables[number as usize],
            &mut self.circuit,
            self.terms.facts(term).zeros,
        );
        let word = Word::from_iter((0..variable.width).map(|at| {
            if zeros >> at & 1 == 1 {
                !circuit.yes
            } else {
                circuit.fresh()
            }
        }));
        let within = |&(low, high): &(i128, i128)| {
            let [low, high] = [low, high].map(|end| circuit.constant(end as u128, word.len()));
            let is_signed = variable.style == Style::Signed;
            let (below, above) = (
                circuit.less(&word, &low, is_signed),
                circuit.less(&high, &word, is_signed),
            );
            circuit.and(!below, !above)
        };
        let any = Word::from_iter(variable.ranges.iter().map(within));
        circuit.require(&any);
        self.variables.insert(number, word.clone());
        word
    }
}

fn binary(circuit: &mut Circuit, op: Op, a: &[Lit], b: &[Lit]) -> Word {
    let (no, width) = (!circuit.yes, a.len());
    let signs = (a[width - 1], b[width - 1]);
    let reversed = |word: &[Lit]| Word::from_iter(word.iter().rev().copied());
    match op {
        Op::Add => circuit.add(a, b, no).0,
        Op::Sub => circuit.subtract(a, b).0,
        Op::Mul => circuit.multiply(a, b),
        Op::UDiv => circuit.divide(a, b).0,
        Op::URem => circuit.divide(a, b).1,
        Op::SDiv | Op::SRem => {
            let (a, b, differ) = (
                circuit.negate_if(signs.0, a),
                circuit.negate_if(signs.1, b),
                circuit.xor(signs.0, signs.1),
            );
            let (quotient, rest) = circuit.divide(&a, &b);
            if op == Op::SDiv {
                circuit.negate_if(differ, &quotient)
            } else {
                circuit.negate_if(signs.0, &rest)
            }
        }
        Op::And => circuit.each(a, b, Circuit::and),
        Op::Or => circuit.each(a, b, Circuit::or),
        Op::Xor => circuit.each(a, b, Circuit::xor),
        Op::Shl => reversed(&circuit.shift_right(&reversed(a), b, no)),
        Op::LShr => circuit.shift_right(a, b, no),
        Op::AShr => circuit.shift_right(a, b, signs.0),
        Op::Eq => {
            let differences = circuit.each(a, b, Circuit::xor);
            vec![!circuit.any(&differences)]
        }
        Op::ULt | Op::SLt => vec![circuit.less(a, b, op == Op::SLt)],
        Op::UAddOverflows => vec![circuit.add(a, b, no).1],
        Op::SAddOverflows | Op::SSubOverflows => {
            let is_sum = op == Op::SAddOverflows;
            let result = if is_sum {
                circuit.add(a, b, no)
            } else {
                circuit.subtract(a, b)
            }
            .0;
            let (differ, turns) = (
                circuit.xor(signs.0, signs.1),
                circuit.xor(signs.0, result[width - 1]),
            );
            vec![circuit.and(if is_sum { !differ } else { differ }, turns)]
        }
        Op::UMulOverflows | Op::SMulOverflows => {
            let is_signed = op == Op::SMulOverflows;
            let wide = |word: &[Lit]| {
                [
                    word,
                    &vec![if is_signed { word[width - 1] } else { no }; width],
                ]
                .concat()
            };
            let product = circuit.multiply(&wide(a), &wide(b));
            let differences = circuit.each(
                &product[width..],
                &wide(&product[..width])[width..],
                Circuit::xor,
            );
            vec![circuit.any(&differences)]
        }
    }
}
