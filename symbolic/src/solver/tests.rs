//! Holds terms, their simplifications and their circuits equal to Rust's own arithmetic.

use super::blast::Blaster;
use super::circuit::{Satisfiable, wire_equals};
use super::{Binding, Solver, Unsolved};
use crate::term::{Condition, Op, Signedness, Style, Term, Terms, Variable, mask, signed};
use batsat::Lit;
use repok_model::rng::Rng;
use std::ops::RangeInclusive;

const OPS: [Op; 21] = {
    use Op::*;
    [
        Add,
        Sub,
        Mul,
        UDiv,
        SDiv,
        URem,
        SRem,
        And,
        Or,
        Xor,
        Shl,
        LShr,
        AShr,
        Eq,
        ULt,
        SLt,
        UAddOverflows,
        SAddOverflows,
        SSubOverflows,
        UMulOverflows,
        SMulOverflows,
    ]
};

/// Random bits that are often at an edge: small, near the greatest, or where the sign changes.
fn random_bits(rng: &mut Rng, width: u8) -> u128 {
    let wide = u128::from(rng.bits()) << 64 | u128::from(rng.bits());
    let sign = 1 << (width - 1);
    let candidates = [
        wide,
        wide >> rng.below(128),
        wide % 4,
        !(wide % 3),
        sign,
        sign - 1,
    ];
    candidates[rng.below(6) as usize] & mask(width)
}

fn variable(terms: &mut Terms, width: u8) -> Term {
    let least = signed(1 << (width - 1), width);
    let most = (mask(width) >> 1) as i128;
    variable_within(terms, width, least..=most)
}

fn variable_within(terms: &mut Terms, width: u8, range: RangeInclusive<i128>) -> Term {
    let number = terms.declare(Variable {
        name: format!("v{}", terms.variables.len()),
        width,
        style: Style::Signed,
        ranges: vec![range],
    });
    terms.of_variable(number)
}

fn evaluated(terms: &Terms, term: Term, values: &[u128]) -> u128 {
    terms.evaluate(
        term,
        &|number| values[number as usize],
        &mut Default::default(),
    )
}

/// The wires that are all true when a word has these bits.
fn spelling(word: &[Lit], bits: u128) -> Vec<Lit> {
    let wires = word.iter().enumerate();
    wires
        .map(|(at, &wire)| wire_equals(wire, bits >> at & 1))
        .collect()
}

/// What the circuit of a term gives when its variables are fixed.
fn blasted(terms: &Terms, term: Term, values: &[u128]) -> u128 {
    let mut blaster = Blaster::new(terms);
    let word = blaster.word(term).unwrap();

    let mut assumed = Vec::new();
    for (&number, wires) in &blaster.variables {
        assumed.extend(spelling(wires, values[number as usize]));
    }
    assert_eq!(blaster.circuit.solve(&assumed, 1000), Satisfiable::Yes);
    let found = blaster.circuit.read(&word);

    // No other output is possible.
    blaster.circuit.require(&spelling(&word, !found));
    assert_eq!(blaster.circuit.solve(&assumed, 1000), Satisfiable::No);
    found
}

/// Rust's own operators at one width.
struct Native {
    width: u8,
    /// `None` where they panic.
    apply: fn(Op, u128, u128) -> Option<u128>,
}

macro_rules! native {
    ($unsigned:ty, $signed:ty) => {
        Native {
            width: <$unsigned>::BITS as u8,
            apply: |op, a, b| {
                let by = u32::try_from(b).unwrap_or(u32::MAX);
                let [x, y] = [a, b].map(|bits| bits as $signed);
                let [a, b] = [a, b].map(|bits| bits as $unsigned);
                let result: $unsigned = match op {
                    Op::Add => a.wrapping_add(b),
                    Op::Sub => a.wrapping_sub(b),
                    Op::Mul => a.wrapping_mul(b),
                    Op::UDiv => a.checked_div(b)?,
                    Op::SDiv => x.checked_div(y)? as _,
                    Op::URem => a.checked_rem(b)?,
                    Op::SRem => x.checked_rem(y)? as _,
                    Op::And => a & b,
                    Op::Or => a | b,
                    Op::Xor => a ^ b,
                    Op::Shl => a.unbounded_shl(by),
                    Op::LShr => a.unbounded_shr(by),
                    Op::AShr => x.unbounded_shr(by) as _,
                    Op::Eq => (a == b).into(),
                    Op::ULt => (a < b).into(),
                    Op::SLt => (x < y).into(),
                    Op::UAddOverflows => a.overflowing_add(b).1.into(),
                    Op::SAddOverflows => x.overflowing_add(y).1.into(),
                    Op::SSubOverflows => x.overflowing_sub(y).1.into(),
                    Op::UMulOverflows => a.overflowing_mul(b).1.into(),
                    Op::SMulOverflows => x.overflowing_mul(y).1.into(),
                };
                Some(u128::from(result))
            },
        }
    };
}

#[test]
fn circuits_give_what_native_arithmetic_does() {
    let mut rng = Rng(1);
    let natives = [
        native!(u8, i8),
        native!(u32, i32),
        native!(u64, i64),
        native!(u128, i128),
    ];
    for Native { width, apply } in natives {
        for op in OPS {
            for round in 0..512 / u32::from(width) {
                let x = random_bits(&mut rng, width);
                let y = random_bits(&mut rng, width);

                let mut terms = Terms::new();
                let a = variable(&mut terms, width);
                let b = match round % 2 {
                    0 => variable(&mut terms, width),
                    _ => terms.constant(y, width),
                };
                let term = terms.binary(op, a, b);

                let concrete = op.apply(width, x, y);
                let expected = apply(op, x, y).unwrap_or(concrete);
                let found = [blasted(&terms, term, &[x, y]), concrete];
                assert_eq!(found, [expected; 2], "{op:?} {width} {x} {y}");
            }
        }
    }
}

/// A term, and the value that it must have.
#[derive(Clone, Copy)]
struct Sample {
    term: Term,
    bits: u128,
}

/// Applies a random operation to some of the newest samples.
fn random_sample(terms: &mut Terms, rng: &mut Rng, pool: &[Sample]) -> Sample {
    let recent = pool.len().min(9) as u64;
    let [a, b, c] = [(); 3].map(|()| pool[pool.len() - 1 - rng.below(recent) as usize]);
    let width = terms.width(a.term);

    // An operand is often a constant, and always where the sample has another width.
    let [right, left] = [b, a].map(|sample| {
        let bits = random_bits(rng, width);
        if terms.width(sample.term) == width && rng.below(3) > 0 {
            return sample;
        }
        Sample {
            term: terms.constant(bits, width),
            bits,
        }
    });
    let low = rng.below(width.into()) as u8;

    match rng.below(9) {
        0 if width <= 24 => Sample {
            term: terms.extend(a.term, width + 8, Signedness::Signed),
            bits: signed(a.bits, width) as u128 & mask(width + 8),
        },
        1 if width <= 24 => Sample {
            term: terms.extend(a.term, width + 8, Signedness::Unsigned),
            bits: a.bits,
        },
        2 => {
            let kept = [1, width - low, (width - low).min(8)][rng.below(3) as usize];
            Sample {
                term: terms.extract(a.term, low, kept),
                bits: a.bits >> low & mask(kept),
            }
        }
        3 if width + terms.width(b.term) <= 32 => Sample {
            term: terms.concat(a.term, b.term),
            bits: a.bits << terms.width(b.term) | b.bits,
        },
        4 => {
            let condition = terms.extract(c.term, 0, 1);
            Sample {
                term: terms.choose(condition, left.term, right.term),
                bits: if c.bits & 1 == 1 {
                    left.bits
                } else {
                    right.bits
                },
            }
        }
        _ => {
            let op = OPS[rng.below(21) as usize];
            Sample {
                term: terms.binary(op, left.term, right.term),
                bits: op.apply(width, left.bits, right.bits),
            }
        }
    }
}

#[test]
fn simplifying_keeps_the_value_of_random_terms() {
    for mut rng in (0..400).map(Rng) {
        let values = [
            random_bits(&mut rng, 8),
            random_bits(&mut rng, 16),
            3 + u128::from(rng.below(97)),
        ];
        let mut terms = Terms::new();
        let variables = [
            variable(&mut terms, 8),
            variable(&mut terms, 16),
            variable_within(&mut terms, 8, 3..=99),
        ];
        let samples = variables.into_iter().zip(values);
        let mut pool: Vec<_> = samples.map(|(term, bits)| Sample { term, bits }).collect();

        for _ in 0..60 {
            let sample @ Sample { term, bits } = random_sample(&mut terms, &mut rng, &pool);
            assert_eq!(
                evaluated(&terms, term, &values),
                bits,
                "{:?}",
                terms.node(term)
            );
            assert!(terms.facts(term).allow(bits));
            if terms.as_constant(term).is_none() {
                pool.push(sample);
            }
        }

        let last = pool[pool.len() - 1];
        assert_eq!(blasted(&terms, last.term, &values), last.bits);
    }
}

#[test]
fn an_answer_is_the_smallest_and_leaves_other_variables_alone() {
    let mut terms = Terms::new();
    let variables = [(); 2].map(|()| variable(&mut terms, 32));
    let limit = terms.constant(-1000i32 as u128, 32);
    let [low, unrelated] =
        variables.map(|variable| Condition::holding(terms.binary(Op::SLt, variable, limit)));
    let solve = |path, wanted| Solver::new(u64::MAX).solve(&terms, &[path], &[wanted], |_| 0);

    let nearest = Binding {
        variable: 0,
        bits: (-1001i32 as u32).into(),
    };
    assert_eq!(solve(unrelated.opposite(), low), Ok(vec![nearest]));
    assert_eq!(solve(low.opposite(), low), Err(Unsolved::Impossible));
    assert_eq!(terms.written(low.opposite()), "v0 >= -1000");
}

#[test]
fn two_comparisons_of_one_pair_keep_their_value_when_they_are_joined() {
    let mut terms = Terms::new();
    let [x, y] = [(); 2].map(|()| variable(&mut terms, 8));
    let mut comparisons = Vec::new();
    for op in [Op::Eq, Op::ULt, Op::SLt] {
        comparisons.extend([terms.binary(op, x, y), terms.binary(op, y, x)]);
    }
    for comparison in comparisons.clone() {
        comparisons.push(terms.not(comparison));
    }

    for &a in &comparisons {
        for &b in &comparisons {
            for op in [Op::And, Op::Or] {
                let joined = terms.binary(op, a, b);
                for values in [[1, 1], [1, 2], [2, 1], [1, 200], [200, 1]] {
                    let value = |term| evaluated(&terms, term, &values);
                    assert_eq!(value(joined), op.apply(1, value(a), value(b)));
                }
            }
        }
    }
}
