use super::*;
use crate::term::{Op, Variable, mask, signed};
use repok_model::rng::Rng;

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

fn bits(rng: &mut Rng, width: u8) -> u128 {
    let wide = u128::from(rng.bits()) << 64 | u128::from(rng.bits());
    mask(width)
        & [
            wide,
            wide >> rng.below(128),
            wide % 4,
            !(wide % 3),
            1 << (width - 1),
            (1 << (width - 1)) - 1,
        ][rng.below(6) as usize]
}

fn variable(terms: &mut Terms, width: u8, ranges: Option<(i128, i128)>) -> Term {
    let ranges =
        vec![ranges.unwrap_or((signed(1 << (width - 1), width), (mask(width) >> 1) as i128))];
    terms
        .variable(Variable {
            name: format!("v{}", terms.variables.len()),
            width,
            style: Style::Signed,
            ranges,
        })
        .1
}

/// What the circuit of a term gives when its variables are fixed.
fn blasted(terms: &Terms, term: Term, values: &[u128]) -> u128 {
    let mut blaster = Blaster::new(terms);
    let word = blaster.word(term).unwrap();
    let fixed = |(&number, word): (&u32, &Vec<Lit>)| {
        Vec::from_iter(word.iter().enumerate().map(|(at, &bit)| {
            if values[number as usize] >> at & 1 == 1 {
                bit
            } else {
                !bit
            }
        }))
    };
    let assumed = Vec::from_iter(blaster.variables.iter().flat_map(fixed));
    assert_eq!(blaster.circuit.solve(&assumed, 1000), Some(true));
    let found = blaster.circuit.read(&word);
    // No other output is possible.
    blaster.circuit.require(&Vec::from_iter(
        word.iter()
            .enumerate()
            .map(|(at, &bit)| if found >> at & 1 == 1 { !bit } else { bit }),
    ));
    assert_eq!(blaster.circuit.solve(&assumed, 1000), Some(false));
    found
}

/// By Rust's own operators. `None` where they panic.
macro_rules! native {
    ($unsigned:ty, $signed:ty) => {
        (<$unsigned>::BITS as u8, |op, a: u128, b: u128| {
            let (a, b, x, y, by) = (
                a as $unsigned,
                b as $unsigned,
                a as $signed,
                b as $signed,
                u32::try_from(b).unwrap_or(u32::MAX),
            );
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
        })
    };
}

type Native = (u8, fn(Op, u128, u128) -> Option<u128>);

#[test]
fn circuits_give_what_native_arithmetic_does() {
    let (mut rng, natives): (_, [Native; 4]) = (
        Rng(1),
        [
            native!(u8, i8),
            native!(u32, i32),
            native!(u64, i64),
            native!(u128, i128),
        ],
    );
    for ((width, native), op) in natives
        .into_iter()
        .flat_map(|native| OPS.map(|op| (native, op)))
    {
        for round in 0..512 / u32::from(width) {
            let (mut terms, values) =
                (Terms::new(), [bits(&mut rng, width), bits(&mut rng, width)]);
            let a = variable(&mut terms, width, None);
            let b = if round % 2 == 0 {
                variable(&mut terms, width, None)
            } else {
                terms.constant(values[1], width)
            };
            let (term, concrete) = (
                terms.binary(op, a, b),
                op.apply(width, values[0], values[1]),
            );
            let expected = native(op, values[0], values[1]).unwrap_or(concrete);
            assert_eq!(
                [blasted(&terms, term, &values), concrete],
                [expected; 2],
                "{op:?} {width} {values:?}"
            );
        }
    }
}

#[test]
fn simplifying_keeps_the_value_of_random_terms() {
    for mut rng in (0..400).map(Rng) {
        let (mut terms, values) = (
            Terms::new(),
            [
                bits(&mut rng, 8),
                bits(&mut rng, 16),
                3 + u128::from(rng.below(97)),
            ],
        );
        let mut pool = Vec::from_iter(
            [(8, None), (16, None), (8, Some((3, 99)))]
                .into_iter()
                .zip(values)
                .map(|((width, range), bits)| (variable(&mut terms, width, range), bits)),
        );
        for _ in 0..60 {
            let [(a, x), (b, y), (c, z)] =
                [0; 3].map(|_| pool[pool.len() - 1 - rng.below(pool.len().min(9) as u64) as usize]);
            let width = terms.width(a);
            let mut like = |rng: &mut Rng, term, value| {
                let constant = bits(rng, width);
                if terms.width(term) == width && rng.below(3) > 0 {
                    (term, value)
                } else {
                    (terms.constant(constant, width), constant)
                }
            };
            let ((other, w), (one, v), low) = (
                like(&mut rng, b, y),
                like(&mut rng, a, x),
                rng.below(width.into()) as u8,
            );
            let (term, expected) = match rng.below(9) {
                0 if width <= 24 => (
                    terms.extend(a, width + 8, true),
                    signed(x, width) as u128 & mask(width + 8),
                ),
                1 if width <= 24 => (terms.extend(a, width + 8, false), x),
                2 => {
                    let kept = [1, width - low, (width - low).min(8)][rng.below(3) as usize];
                    (terms.extract(a, low, kept), x >> low & mask(kept))
                }
                3 if width + terms.width(b) <= 32 => (terms.concat(a, b), x << terms.width(b) | y),
                4 => {
                    let condition = terms.extract(c, 0, 1);
                    (
                        terms.choose(condition, one, other),
                        if z & 1 == 1 { v } else { w },
                    )
                }
                _ => {
                    let op = OPS[rng.below(21) as usize];
                    (terms.binary(op, one, other), op.apply(width, v, w))
                }
            };
            assert_eq!(
                terms.evaluate(
                    term,
                    &|number| values[number as usize],
                    &mut Default::default()
                ),
                expected,
                "{:?}",
                terms.node(term)
            );
            assert!(terms.facts(term).allow(expected));
            pool.extend(
                terms
                    .as_constant(term)
                    .is_none()
                    .then_some((term, expected)),
            );
        }
        let (term, expected) = pool[pool.len() - 1];
        assert_eq!(blasted(&terms, term, &values), expected);
    }
}

#[test]
fn an_answer_is_the_smallest_and_leaves_other_variables_alone() {
    let mut terms = Terms::new();
    let [x, y] = [0; 2].map(|_| variable(&mut terms, 32, None));
    let limit = terms.constant(-1000i32 as u128, 32);
    let [low, unrelated] = [x, y].map(|own| terms.binary(Op::SLt, own, limit));
    assert_eq!(
        Solver::default().solve(&terms, &[(unrelated, false)], &[(low, true)], |_| 0),
        Answer::Found(vec![(0, (-1001i32 as u32).into())])
    );
    assert_eq!(
        Solver::default().solve(&terms, &[(low, false)], &[(low, true)], |_| 0),
        Answer::Impossible
    );
    assert_eq!(terms.written(low, false), "v0 >= -1000");
}

#[test]
fn two_comparisons_of_one_pair_keep_their_value_when_they_are_joined() {
    let mut terms = Terms::new();
    let [x, y] = [0; 2].map(|_| variable(&mut terms, 8, None));
    let mut all = Vec::from_iter(
        [Op::Eq, Op::ULt, Op::SLt]
            .into_iter()
            .flat_map(|op| [terms.binary(op, x, y), terms.binary(op, y, x)]),
    );
    all.extend(all.clone().into_iter().map(|own| terms.not(own)));
    for (op, a, b) in all.iter().flat_map(|&a| {
        all.iter()
            .flat_map(move |&b| [(Op::And, a, b), (Op::Or, a, b)])
    }) {
        let joined = terms.binary(op, a, b);
        for values in [[1, 1], [1, 2], [2, 1], [1, 200], [200, 1]] {
            let [a, b, joined] = [a, b, joined].map(|own| {
                terms.evaluate(
                    own,
                    &|number| values[number as usize],
                    &mut Default::default(),
                )
            });
            assert_eq!(joined, op.apply(1, a, b));
        }
    }
}
