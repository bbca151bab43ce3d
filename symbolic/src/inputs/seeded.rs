//! Inputs that keep the structure of given ones, and change their numbers and their ASCII characters.

use super::{Alternative, Assignment, Choice, Feed, Inputs, Reads, Slot, Variables, variable};
use crate::Imprecision;
use crate::term::{Terms, Value};
use repok_model::symbolic::Piece;

/// The choice of a seed. Each seed's variables have slots of their own.
const SEED: Slot = Slot(0);

pub(crate) struct Seeded<'a> {
    seeds: &'a [Vec<Piece>],
    variables: Variables,
}

impl<'a> Seeded<'a> {
    pub(crate) fn new(seeds: &'a [Vec<Piece>]) -> Seeded<'a> {
        Seeded {
            seeds,
            variables: Variables::default(),
        }
    }
}

impl Inputs for Seeded<'_> {
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed> {
        let (seed, mut reads) = (
            assignment.choices.get(&SEED).copied().unwrap_or(0),
            Reads::default(),
        );
        let mut slots =
            (1..).map(|position| Slot(position * self.seeds.len() as u32 + seed as u32));
        for piece in self.seeds.get(seed as usize)? {
            match piece {
                Piece::Number { value, ty, range } => {
                    let describe = || variable(String::new(), ty, vec![*range]);
                    reads.number(
                        self.variables
                            .number(slots.next()?, *value, (assignment, terms), describe),
                        Some(0),
                    );
                }
                Piece::Fixed(value) => reads.number(Value::of(*value as u128), Some(0)),
                Piece::Text { text, is_free } => {
                    let byte = |(byte, slot): (u8, Slot)| match *is_free && byte.is_ascii() {
                        true => {
                            self.variables
                                .value(slot, byte.into(), (assignment, terms), || {
                                    variable(String::new(), "", vec![(0, 127)])
                                })
                        }
                        false => Value::of(byte.into()),
                    };
                    reads.text(text.bytes().zip(&mut slots).map(byte).collect(), Some(0));
                }
            }
        }
        Some(Feed {
            parameters: vec![reads],
            choices: vec![Choice {
                slot: SEED,
                value: seed,
                parent: None,
            }],
            ..Feed::default()
        })
    }

    fn alternatives(&self, _: Slot, _: &[(Slot, i128)]) -> (Vec<Alternative>, Option<Imprecision>) {
        (
            (0..self.seeds.len() as u64)
                .map(|seed| Alternative {
                    value: seed.into(),
                    kind: seed,
                    is_rare: false,
                })
                .collect(),
            None,
        )
    }

    fn written(&self, _: Slot, _: i128) -> Option<String> {
        None
    }
}
