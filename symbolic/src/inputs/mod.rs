//! What a program is run on. Scalars are variables, which the solver changes. Lengths, variants and pointers are
//! choices, whose alternatives are tried one by one.

mod feeder;
mod seeded;
mod stretching;
mod typed;

pub(crate) use seeded::Seeded;
pub(crate) use stretching::Stretched;
pub use typed::Parameter;
pub(crate) use typed::Typed;

use crate::Imprecision;
use crate::term::{Style, Term, Terms, Value, Variable, mask};
use repok_model::wire::{put_bytes, put_signed, put_unsigned};
use rustc_hash::FxHashMap;

/// A place in an input, by the way that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Slot(u32);

/// What is not here has its default.
#[derive(Clone, Default)]
pub(crate) struct Assignment {
    pub(crate) variables: FxHashMap<u32, u128>,
    pub(crate) choices: FxHashMap<Slot, i128>,
}

/// One input, as the program's hooks get it.
#[derive(Default)]
pub(crate) struct Feed {
    pub(crate) parameters: Vec<Reads>,
    pub(crate) choices: Vec<Choice>,
    pub(crate) places: Vec<Place>,
    /// It has fewer objects than a bound asks for, or a link that leads nowhere. So it is no test.
    pub(crate) is_lacking: bool,
}

#[derive(Default)]
pub(crate) struct Reads {
    /// Each with the choice that it shows at once, because building the value depends on it.
    pub(crate) reads: Vec<(Read, Option<usize>)>,
    pub(crate) tape: Vec<u8>,
    pub(crate) place: usize,
}

pub(crate) enum Read {
    /// Of 128 bits.
    Number(Value),
    Text(Vec<Value>),
}

pub(crate) struct Choice {
    pub(crate) slot: Slot,
    pub(crate) value: i128,
    /// The choice that it exists by.
    pub(crate) parent: Option<usize>,
}

/// A part of a built value, with those parts that lead to choices.
#[derive(Default)]
pub(crate) struct Place {
    pub(crate) choice: Option<usize>,
    pub(crate) parts: Vec<usize>,
}

pub(crate) struct Alternative {
    pub(crate) value: i128,
    /// Alternatives of one kind count as one branch.
    pub(crate) kind: u64,
    /// It seldom leads to anything new, so the paths below it wait for the others.
    pub(crate) is_rare: bool,
}

pub(crate) trait Inputs {
    /// `None` if the choices together pass a bound. Each variable that was not assigned gets its default.
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed>;

    /// All that a choice can be after the `earlier` ones, and why there may be more.
    fn alternatives(
        &self,
        slot: Slot,
        earlier: &[(Slot, i128)],
    ) -> (Vec<Alternative>, Option<Imprecision>);

    /// As a condition. `None` if it says nothing to a reader.
    fn written(&self, slot: Slot, value: i128) -> Option<String>;
}

impl Reads {
    fn number(&mut self, value: Value, choice: Option<usize>) {
        put_signed(&mut self.tape, value.bits as i128);
        self.reads.push((Read::Number(value), choice));
    }

    /// A length, a variant or an object.
    fn index(&mut self, index: i128, choice: Option<usize>) {
        put_unsigned(&mut self.tape, index as u128);
        self.reads
            .push((Read::Number(Value::of(index as u128)), choice));
    }

    fn text(&mut self, bytes: Vec<Value>, choice: Option<usize>) {
        put_bytes(
            &mut self.tape,
            &Vec::from_iter(bytes.iter().map(|byte| byte.bits as u8)),
        );
        self.reads.push((Read::Text(bytes), choice));
    }
}

/// The variables of slots, which stay the same from run to run.
#[derive(Default)]
struct Variables(FxHashMap<Slot, (u32, Term)>);

impl Variables {
    /// Its first value is the allowed one that is nearest to `wanted`.
    fn value(
        &mut self,
        slot: Slot,
        wanted: i128,
        (assignment, terms): (&mut Assignment, &mut Terms),
        describe: impl FnOnce() -> Variable,
    ) -> Value {
        let (number, term) = *self
            .0
            .entry(slot)
            .or_insert_with(|| terms.variable(describe()));
        let variable = &terms.variables[number as usize];
        let nearest = || {
            variable
                .ranges
                .iter()
                .map(|&(low, high)| wanted.clamp(low, high))
                .min_by_key(|own| (own.abs_diff(wanted), *own < 0))
        };
        terms.value(
            *assignment
                .variables
                .entry(number)
                .or_insert_with(|| nearest().unwrap_or(0) as u128 & mask(variable.width)),
            term,
        )
    }

    /// The same, in 128 bits.
    fn number(
        &mut self,
        slot: Slot,
        wanted: i128,
        (assignment, terms): (&mut Assignment, &mut Terms),
        describe: impl FnOnce() -> Variable,
    ) -> Value {
        let value = self.value(slot, wanted, (assignment, terms), describe);
        let (number, term) = self.0[&slot];
        let variable = &terms.variables[number as usize];
        let (bits, is_signed) = (
            variable.number(value.bits) as u128,
            variable.style == Style::Signed,
        );
        let wide = terms.extend(term, 128, is_signed);
        terms.value(bits, wide)
    }
}

/// A variable of a primitive type, within some ranges.
fn variable(name: String, ty: &str, ranges: Vec<(i128, i128)>) -> Variable {
    let (width, style) = match (ty, repok_model::schema::integer_range(ty)) {
        (_, Some((low, high))) => (
            (129 - high.leading_zeros() - u32::from(low == 0)).next_multiple_of(8) as u8,
            if low < 0 {
                Style::Signed
            } else {
                Style::Unsigned
            },
        ),
        ("bool", _) => (1, Style::Unsigned),
        ("char", _) => (32, Style::Char),
        _ => (8, Style::Byte),
    };
    Variable {
        name,
        width,
        style,
        ranges: if style == Style::Char {
            without(ranges, (0xd800, 0xdfff))
        } else {
            ranges
        },
    }
}

fn without(ranges: Vec<(i128, i128)>, (first, last): (i128, i128)) -> Vec<(i128, i128)> {
    ranges
        .into_iter()
        .flat_map(|(low, high)| [(low, high.min(first - 1)), (low.max(last + 1), high)])
        .filter(|(low, high)| low <= high)
        .collect()
}
