//! Measures how far some values of the variables are from meeting some conditions.
//!
//! A comparison is as far from holding as there are values between its operands. So `x < 1.0` is a few
//! from holding at `1.0`, and 2^52 at `2.0`. That falls steadily towards the answer at every magnitude,
//! which the difference of the two would not.

use crate::term::float::{self, EQUAL, GREATER, LESS};
use crate::term::{Condition, FloatOp, Node, Op, Signedness, Term, Terms};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// The distance where nothing says which way to go, as from a NaN. It is more than any other.
const FAR: f64 = 1e20;

/// How the distances of several conditions add up.
#[derive(Clone, Copy)]
pub(super) enum Sum {
    /// It lets one be broken a little for the sake of another that is far off.
    Plain,
    /// Each counts by its logarithm, so that none drowns the others.
    Logarithmic,
}

/// Conditions, laid out to be evaluated many times.
pub(super) struct Distance<'a> {
    terms: &'a Terms,
    /// Each comes after its operands.
    steps: Vec<Step>,
    /// The position of each condition's step, and whether it is to hold.
    goals: Vec<(usize, bool)>,
    /// The numbers of the variables that they depend on, in order.
    pub(super) variables: Vec<u32>,
    /// The bits of each step, and for one of one bit how far it is from failing and from holding.
    values: Vec<u128>,
    gaps: Vec<[f64; 2]>,
    /// How many steps have been evaluated.
    pub(super) work: u64,
}

struct Step {
    term: Term,
    /// Positions of steps, or for a variable its position among the variables.
    operands: [usize; 3],
}

impl<'a> Distance<'a> {
    pub(super) fn new(terms: &'a Terms, conditions: &[Condition]) -> Distance<'a> {
        // Terms are numbered after their operands.
        let mut parts = BTreeSet::new();
        let mut pending: Vec<Term> = conditions.iter().map(|it| it.term).collect();
        while let Some(term) = pending.pop() {
            if parts.insert(term) {
                pending.extend(terms.node(term).operands());
            }
        }
        let positions: FxHashMap<Term, usize> = parts.iter().copied().zip(0..).collect();

        let mut variables = Vec::new();
        for &term in &parts {
            if let Node::Variable(number) = terms.node(term) {
                variables.push(number);
            }
        }
        variables.sort_unstable();

        let step = |&term: &Term| {
            let mut operands = [0; 3];
            for (position, operand) in operands.iter_mut().zip(terms.node(term).operands()) {
                *position = positions[&operand];
            }
            if let Node::Variable(number) = terms.node(term) {
                operands[0] = variables.partition_point(|&other| other < number);
            }
            Step { term, operands }
        };
        Distance {
            terms,
            steps: parts.iter().map(step).collect(),
            goals: conditions
                .iter()
                .map(|it| (positions[&it.term], it.holds))
                .collect(),
            variables,
            values: vec![0; parts.len()],
            gaps: vec![[0.0; 2]; parts.len()],
            work: 0,
        }
    }

    /// It is zero just if all conditions are met. `bits` has a value for each variable.
    pub(super) fn at(&mut self, bits: &[u128], sum: Sum) -> f64 {
        self.work += self.steps.len() as u64;
        for (position, step) in self.steps.iter().enumerate() {
            let operands = match self.terms.node(step.term) {
                Node::Variable(_) => [bits[step.operands[0]]; 3],
                _ => step.operands.map(|operand| self.values[operand]),
            };
            let value = self.terms.apply(step.term, operands);
            self.values[position] = value;

            if self.terms.width(step.term) == 1 {
                let mut gaps = [0.0; 2];
                gaps[1 - value as usize] = self.gap(step, operands, value == 0).max(1.0);
                self.gaps[position] = gaps;
            }
        }

        let gaps = self
            .goals
            .iter()
            .map(|&(step, holds)| self.gaps[step][usize::from(holds)]);
        match sum {
            Sum::Plain => gaps.sum(),
            Sum::Logarithmic => gaps.filter(|&gap| gap > 0.0).map(f64::ln_1p).sum(),
        }
    }

    /// The set of the variables in the conditions that were not met last, as [facts](Terms::facts) have it.
    pub(super) fn blamed(&self) -> u128 {
        let goals = self.goals.iter();
        let unmet = goals.filter(|&&(step, holds)| self.values[step] != u128::from(holds));
        unmet.fold(0, |set, &(step, _)| {
            set | self.terms.facts(self.steps[step].term).variables
        })
    }

    /// The constants of a width in the conditions, which are likely places for a variable to stand.
    pub(super) fn constants(&self, width: u8) -> impl Iterator<Item = u128> {
        let terms = self.steps.iter().map(|step| step.term);
        terms
            .filter(move |&term| self.terms.width(term) == width)
            .filter_map(|term| self.terms.as_constant(term))
    }

    /// How far a step of one bit is from `wanted`, which it is not now.
    fn gap(&self, step: &Step, [a, b, _]: [u128; 3], wanted: bool) -> f64 {
        let [left, right, last] = step.operands.map(|operand| self.gaps[operand]);
        let side = usize::from(wanted);

        match self.terms.node(step.term) {
            Node::Float(FloatOp::Compare(orderings), [first, ..]) => {
                let orderings = if wanted { orderings } else { !orderings };
                float_gap(orderings, a, b, self.terms.width(first))
            }
            Node::Binary(op @ (Op::And | Op::Or), ..) if (op == Op::And) == wanted => {
                left[side] + right[side]
            }
            Node::Binary(Op::And | Op::Or, ..) => left[side].min(right[side]),
            Node::Binary(Op::Xor, _, one) if self.terms.as_constant(one).is_some() => {
                left[1 - side]
            }
            Node::If(..) => (left[1] + right[side]).min(left[0] + last[side]),

            Node::Binary(op @ (Op::Eq | Op::ULt | Op::SLt), first, _) => {
                let width = self.terms.width(first);
                let signedness = if op == Op::ULt {
                    Signedness::Unsigned
                } else {
                    Signedness::Signed
                };
                let [a, b] = [a, b].map(|bits| signedness.extend(bits, width) as i128);
                (a.abs_diff(b) as f64 + 1.0) * scale(width)
            }
            _ => FAR,
        }
    }
}

/// How far two floats are from having one of these orderings, none of which they have now.
fn float_gap(orderings: u8, a: u128, b: u128, width: u8) -> f64 {
    let is_nan = |bits| float::decoded(bits, width).is_nan();
    if is_nan(a) || is_nan(b) || orderings & (EQUAL | GREATER | LESS) == 0 {
        return FAR;
    }
    let between = float::rank(a, width).abs_diff(float::rank(b, width));
    (between as f64 + 1.0) * scale(width)
}

/// Makes the whole range of a narrow type as long as that of a wide one.
fn scale(width: u8) -> f64 {
    (1u64 << 64u8.saturating_sub(width).min(63)) as f64
}
