//! Invents tests: afresh, from boundary values and the crate's literals, or by changing those that did something new.

use super::Literals;
use repok_api::catalog::{Argument, Catalog, Kind, Maker, ShapeId};
use repok_model::rng::Rng;
use repok_model::wire::{put_bytes, put_signed};
use std::collections::HashMap;

/// The most bytes of a text, items of a list, and values of a test.
const LONGEST: usize = 400;
const USUAL_LENGTH: usize = 20;
/// How deep makers nest in a fresh value.
const DEPTH: u32 = 4;
/// The most values of one shape that are kept for reuse.
const POOL: usize = 1024;
const FLOATS: [&str; 12] = [
    "0.0", "1.0", "-1.0", "0.5", "2.0", "-0.5", "10.0", "0.1", "1e9", "inf", "-inf", "NaN",
];
/// Letters, the edges of the ranges of ASCII, and characters of each length in UTF-8.
const CHARS: &str = "abcdzAZ019 -_.,/:@[`{\n\0\u{7f}\u{80}éÿĀāƀȀ中😀";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// An integer, or the code of a `bool` or a `char`.
    Number(i128),
    /// A string, or a float as it is written.
    Text(String),
    List(Vec<Value>),
    /// A position in [`Catalog::makers`], and the arguments of that maker.
    Made(usize, Vec<Value>),
}

/// One test.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Input {
    /// A position in [`Catalog::callables`].
    pub callable: usize,
    pub arguments: Vec<Value>,
}

impl Value {
    /// The shape of each of its parts, given its own.
    pub fn part_shapes(&self, catalog: &Catalog, shape: ShapeId) -> Vec<ShapeId> {
        match (&catalog.shapes[shape].kind, self) {
            (Kind::List(item), Value::List(items)) => vec![*item; items.len()],
            (_, Value::Made(maker, _)) => {
                let arguments = &catalog.makers[*maker].template.arguments;
                arguments.iter().map(|argument| argument.shape).collect()
            }
            _ => Vec::new(),
        }
    }

    fn first_text(&mut self, catalog: &Catalog, shape: ShapeId) -> Option<&mut String> {
        let shapes = self.part_shapes(catalog, shape);
        match self {
            Value::Text(text) => {
                matches!(catalog.shapes[shape].kind, Kind::Text { .. }).then_some(text)
            }
            Value::List(parts) | Value::Made(_, parts) => shapes
                .into_iter()
                .zip(parts)
                .find_map(|(shape, part)| part.first_text(catalog, shape)),
            Value::Number(_) => None,
        }
    }

    fn walk(&self, visit: &mut impl FnMut(&Value)) {
        visit(self);
        if let Value::List(parts) | Value::Made(_, parts) = self {
            parts.iter().for_each(|part| part.walk(visit));
        }
    }
}

impl Input {
    fn walk(&self, mut visit: impl FnMut(&Value)) {
        self.arguments
            .iter()
            .for_each(|value| value.walk(&mut visit));
    }

    pub fn tape(&self) -> Vec<u8> {
        let mut tape = Vec::new();
        put_signed(&mut tape, self.callable as i128);
        self.walk(|value| match value {
            Value::Number(n) => put_signed(&mut tape, *n),
            Value::Text(text) => put_bytes(&mut tape, text.as_bytes()),
            Value::List(items) => put_signed(&mut tape, items.len() as i128),
            Value::Made(maker, _) => put_signed(&mut tape, *maker as i128),
        });
        tape
    }

    /// Roughly, how much there is to read.
    pub fn size(&self) -> u64 {
        let mut size = 0;
        self.walk(|value| {
            size += match value {
                Value::Number(n) => {
                    1 + u64::from(128 - n.unsigned_abs().leading_zeros()) + u64::from(*n < 0)
                }
                Value::Text(text) => text
                    .chars()
                    .map(|c| {
                        if "a01".contains(c) {
                            3
                        } else if c.is_ascii_graphic() {
                            4
                        } else {
                            8
                        }
                    })
                    .sum(),
                Value::List(items) => 4 * items.len() as u64,
                Value::Made(..) => 20,
            };
        });
        size
    }

    /// The length of its longest text or list.
    pub fn longest(&self) -> usize {
        let mut longest = 0;
        self.walk(|value| match value {
            Value::Text(text) => longest = longest.max(text.chars().count()),
            Value::List(items) => longest = longest.max(items.len()),
            _ => {}
        });
        longest
    }
}

pub struct Fuzzer<'a> {
    catalog: &'a Catalog<'a>,
    rng: Rng,
    numbers: Vec<i128>,
    floats: Vec<String>,
    chars: Vec<char>,
    texts: Vec<String>,
    /// For each maker, how deep its values must nest. `None` if it can make none.
    depths: Vec<Option<u32>>,
    pools: HashMap<ShapeId, Vec<Value>>,
    /// By callable, the tests that did something new.
    kept: HashMap<usize, Vec<Input>>,
}

impl<'a> Fuzzer<'a> {
    /// Numbers and characters come from the code `near` the mutants, and texts from `all` of the crate.
    pub fn new(
        catalog: &'a Catalog<'a>,
        is_built: &[bool],
        (near, all): (Literals, Literals),
        seed: u64,
    ) -> Fuzzer<'a> {
        let around = |n: &i128| [n.saturating_sub(1), *n, n.saturating_add(1)];
        let mut fuzzer = Fuzzer {
            catalog,
            rng: Rng(seed),
            numbers: near
                .numbers
                .iter()
                .chain(&[0, 1])
                .flat_map(around)
                .collect(),
            floats: FLOATS
                .map(String::from)
                .into_iter()
                .chain(near.floats)
                .collect(),
            chars: CHARS.chars().chain(near.chars).collect(),
            texts: all
                .texts
                .into_iter()
                .chain(near.texts)
                .chain([String::new()])
                .collect(),
            depths: vec![None; catalog.makers.len()],
            pools: HashMap::new(),
            kept: HashMap::new(),
        };
        loop {
            let depth = |(maker, is_built): (&Maker, &bool)| {
                Some(
                    1 + fuzzer
                        .depth_of(&maker.template.arguments)
                        .filter(|_| *is_built)?,
                )
            };
            let depths = Vec::from_iter(catalog.makers.iter().zip(is_built).map(depth));
            if depths == fuzzer.depths {
                return fuzzer;
            }
            fuzzer.depths = depths;
        }
    }

    fn depth(&self, shape: ShapeId) -> Option<u32> {
        let Kind::Made(makers) = &self.catalog.shapes[shape].kind else {
            return Some(0);
        };
        makers.iter().filter_map(|&maker| self.depths[maker]).min()
    }

    fn depth_of(&self, arguments: &[Argument]) -> Option<u32> {
        arguments
            .iter()
            .try_fold(0, |most, own| Some(most.max(self.depth(own.shape)?)))
    }

    pub fn can_call(&self, callable: usize) -> bool {
        self.depth_of(&self.catalog.callables[callable].template.arguments)
            .is_some()
    }

    fn below(&mut self, bound: usize) -> usize {
        self.rng.below(bound.max(1) as u64) as usize
    }

    /// Builds on a test that did something new.
    pub fn keep(&mut self, input: &Input) {
        let shapes = self.catalog.callables[input.callable]
            .template
            .arguments
            .iter()
            .map(|own| own.shape);
        let mut queue = Vec::from_iter(shapes.zip(&input.arguments));
        while let Some((shape, value)) = queue.pop() {
            let (at, pool) = (self.below(POOL), self.pools.entry(shape).or_default());
            if pool.len() < POOL {
                pool.push(value.clone())
            } else {
                pool[at] = value.clone()
            }
            if let Value::List(parts) | Value::Made(_, parts) = value {
                queue.extend(
                    value
                        .part_shapes(self.catalog, shape)
                        .into_iter()
                        .zip(parts),
                );
            }
        }
        let (at, kept) = (
            self.below(POOL),
            self.kept.entry(input.callable).or_default(),
        );
        if kept.len() < POOL {
            kept.push(input.clone())
        } else {
            kept[at] = input.clone()
        }
    }

    /// `None` if it came out too large.
    pub fn invent(&mut self, callable: usize) -> Option<Input> {
        let shapes = Vec::from_iter(
            self.catalog.callables[callable]
                .template
                .arguments
                .iter()
                .map(|own| own.shape),
        );
        let at = self.below(self.kept.get(&callable).map_or(0, Vec::len) * 3 / 2);
        let mut arguments = match self.kept.get(&callable).and_then(|kept| kept.get(at)) {
            Some(known) => known.arguments.clone(),
            None => shapes
                .iter()
                .map(|&shape| self.fresh(shape, DEPTH))
                .collect(),
        };
        for _ in 0..self.below(4) {
            self.change_one(&shapes, &mut arguments);
        }
        // Comparisons turn on what two arguments have in common, whatever types they are wrapped in.
        if shapes.len() > 1 && self.below(3) == 0 {
            let (from, to) = (self.below(shapes.len()), self.below(shapes.len()));
            let source = arguments[from].clone();
            if shapes[from] == shapes[to] {
                arguments[to] = source;
            } else if let (Some(text), Some(own)) = (
                { source }.first_text(self.catalog, shapes[from]).cloned(),
                arguments[to].first_text(self.catalog, shapes[to]),
            ) {
                *own = text
                    .trim_start_matches(|c: char| !c.is_alphanumeric())
                    .into();
            }
            let side = if self.below(2) == 0 { from } else { to };
            for _ in 0..self.below(3) {
                self.change(shapes[side], &mut arguments[side]);
            }
        }
        let input = Input {
            callable,
            arguments,
        };
        // The time that an input takes may grow with the square of its length, so long ones are as much rarer.
        let is_lucky = self.below(input.longest().pow(2)) < USUAL_LENGTH.pow(2);
        (is_lucky && input.longest() <= LONGEST && input.size() <= 10 * LONGEST as u64)
            .then_some(input)
    }

    fn pooled(&mut self, shape: ShapeId) -> Option<Value> {
        let at = self.below(self.pools.get(&shape)?.len());
        self.pools[&shape].get(at).cloned()
    }

    fn number(&mut self, low: i128, high: i128) -> i128 {
        let (constant, bits) = (self.below(self.numbers.len()), self.below(65));
        let n = match self.below(10) {
            0..=3 => self.below(5) as i128,
            4 => -(self.below(5) as i128),
            5 => self.below(130) as i128,
            6 | 7 => self.numbers[constant],
            8 => [low, high, low + 1, high - 1][bits % 4],
            _ => (1 << bits) - self.below(2) as i128,
        };
        n.clamp(low, high)
    }

    fn char(&mut self) -> char {
        let (few, any) = (self.below(4), self.below(self.chars.len()));
        match self.below(8) {
            0..=3 => self.chars[few],
            4..=6 => self.chars[any],
            _ => self.letter(),
        }
    }

    /// One of hundreds, from an alphabet of two bytes.
    fn letter(&mut self) -> char {
        char::from_u32(0x100 + self.below(0x150) as u32).unwrap_or('a')
    }

    fn text(&mut self) -> String {
        let at = self.below(self.texts.len());
        match self.below(16) {
            0..=5 => self.texts[at].clone(),
            6 | 7 => self.number(0, u64::MAX.into()).to_string(),
            // Tables grow, and their keys collide, only with many different characters.
            8 => (0..self.below(40)).map(|_| self.letter()).collect(),
            _ => (0..self.below(7)).map(|_| self.char()).collect(),
        }
    }

    fn fresh(&mut self, shape: ShapeId, depth: u32) -> Value {
        // Most fresh arguments of a constructor are refused.
        let reuses = if matches!(self.catalog.shapes[shape].kind, Kind::Made(_)) {
            3
        } else {
            1
        };
        if let Some(known) = self.pooled(shape).filter(|_| self.below(4) < reuses) {
            return known;
        }
        match &self.catalog.shapes[shape].kind {
            Kind::Integer(low, high) => Value::Number(self.number(*low, *high)),
            Kind::Bool => Value::Number(self.below(2) as i128),
            Kind::Char => Value::Number(self.char() as i128),
            Kind::Float => {
                let at = self.below(self.floats.len() * 2);
                Value::Text(
                    self.floats
                        .get(at)
                        .cloned()
                        .unwrap_or_else(|| format!("{:?}", self.number(-1000, 1000) as f64 / 4.0)),
                )
            }
            Kind::Text { .. } => Value::Text(self.text()),
            Kind::List(item) if self.catalog.shapes[*item].ty == "u8" && self.below(2) == 0 => {
                Value::List(
                    self.text()
                        .bytes()
                        .map(|byte| Value::Number(byte.into()))
                        .collect(),
                )
            }
            Kind::List(item) => {
                let count = if self.depth(*item).is_some_and(|own| own < depth.max(1)) {
                    self.below(5)
                } else {
                    0
                };
                Value::List(
                    (0..count)
                        .map(|_| self.fresh(*item, depth.saturating_sub(1)))
                        .collect(),
                )
            }
            Kind::Made(makers) => {
                let depth = depth.max(self.depth(shape).unwrap_or(0));
                let fitting = Vec::from_iter(
                    makers
                        .iter()
                        .filter(|&&maker| self.depths[maker].is_some_and(|own| own <= depth)),
                );
                let maker = *fitting[self.below(fitting.len())];
                Value::Made(
                    maker,
                    self.catalog.makers[maker]
                        .template
                        .arguments
                        .iter()
                        .map(|own| self.fresh(own.shape, depth - 1))
                        .collect(),
                )
            }
        }
    }

    fn change_one(&mut self, shapes: &[ShapeId], values: &mut [Value]) {
        let at = self.below(values.len());
        values
            .get_mut(at)
            .into_iter()
            .for_each(|value| self.change(shapes[at], value));
    }

    fn change(&mut self, shape: ShapeId, value: &mut Value) {
        let (shapes, choice) = (value.part_shapes(self.catalog, shape), self.below(8));
        match (&self.catalog.shapes[shape].kind, &mut *value, choice) {
            (Kind::Integer(low, high), Value::Number(n), 1..=4) => {
                *n = n.saturating_add([-1, 1][choice % 2]).clamp(*low, *high)
            }
            (Kind::Text { .. }, Value::Text(text), 1..) => {
                let mut chars = Vec::from_iter(text.chars());
                let other = if choice < 4 {
                    vec![self.char()]
                } else {
                    Vec::from_iter(self.text().chars())
                };
                self.edit(&mut chars, other);
                *text = String::from_iter(chars);
            }
            (Kind::List(item), Value::List(items), 1..=4) if self.depth(*item).is_some() => {
                let other = vec![self.fresh(*item, 1)];
                self.edit(items, other);
            }
            // One more call on what there is.
            (Kind::Made(makers), Value::Made(..), 1 | 2) => {
                let maker = makers[self.below(makers.len())];
                let (arguments, times) = (
                    &self.catalog.makers[maker].template.arguments,
                    if self.below(8) == 0 {
                        self.below(12)
                    } else {
                        1
                    },
                );
                for _ in (0..times)
                    .filter(|_| self.depths[maker].is_some())
                    .collect::<Vec<_>>()
                {
                    let Some(at) = arguments.iter().position(|own| own.shape == shape) else {
                        break;
                    };
                    let mut parts =
                        Vec::from_iter(arguments.iter().map(|own| self.fresh(own.shape, 1)));
                    std::mem::swap(&mut parts[at], value);
                    *value = Value::Made(maker, parts);
                }
            }
            (_, Value::List(parts) | Value::Made(_, parts), 1..) if !parts.is_empty() => {
                self.change_one(&shapes, parts)
            }
            _ => *value = self.fresh(shape, DEPTH),
        }
    }

    /// Puts some of `other` into a sequence, or removes, swaps or repeats some of its own items.
    fn edit<T: Clone>(&mut self, items: &mut Vec<T>, other: Vec<T>) {
        let start = self.below(items.len() + 1);
        let longest = if self.below(4) == 0 {
            items.len() - start
        } else {
            2.min(items.len() - start)
        };
        let (end, from) = (
            start + self.below(longest + 1),
            if self.below(2) == 0 {
                0
            } else {
                self.below(other.len())
            },
        );
        match self.below(10) {
            0 | 1 => drop(items.splice(start..start, other[from..].iter().cloned())),
            2 | 3 => drop(items.splice(start..end, other[from..].iter().cloned())),
            4 => items.extend_from_slice(&other[from..]),
            5 | 6 => drop(items.drain(start..end)),
            7 => items[start..end].reverse(),
            8 => {
                // A limit in the code is met by that many of something.
                let (times, stretch) = (
                    self.number(1, LONGEST as i128) as usize,
                    items[start..end].to_vec(),
                );
                items.splice(
                    start..end,
                    stretch
                        .iter()
                        .cycle()
                        .take((stretch.len() * times).min(LONGEST))
                        .cloned(),
                );
            }

            _ => items.extend_from_within(start..end),
        }
    }
}
