//! Inputs that keep the structure of given tests, the *seeds*, and change only their numbers and
//! their ASCII characters. The one choice of such an input is which seed it starts from.

use super::feed::{Choice, Feed, Reads};
use super::variables::{Variables, primitive, text_byte};
use super::{Alternative, Alternatives, Assignment, Chosen, InputMaker, Slot};
use crate::term::{Terms, Value};
use repok_model::symbolic::{Piece, Seed};

/// The slot of the choice of a seed.
const SEED: Slot = Slot(0);

pub(crate) struct Seeded<'a> {
    seeds: &'a [Seed],
    variables: Variables,
}

impl<'a> Seeded<'a> {
    pub(crate) fn new(seeds: &'a [Seed]) -> Seeded<'a> {
        Seeded {
            seeds,
            variables: Variables::default(),
        }
    }

    /// The position of the seed that an input starts from.
    pub(crate) fn chosen(assignment: &Assignment) -> usize {
        assignment.choices.get(&SEED).copied().unwrap_or(0) as usize
    }

    /// Adds what the program reads for one piece. Each variable takes the next of the `slots`.
    fn read(
        &mut self,
        piece: &Piece,
        slots: &mut impl Iterator<Item = Slot>,
        assignment: &mut Assignment,
        terms: &mut Terms,
        reads: &mut Reads,
    ) -> Option<()> {
        // Every read depends on the seed, which is the feed's first choice.
        let shows = Some(0);
        match piece {
            Piece::Index(index) => reads.push_index(*index as i128, shows),
            Piece::Fixed(value) => reads.push_number(Value::concrete(*value as u128), shows),
            Piece::Number {
                value,
                ty,
                range: (least, most),
            } => {
                let describe = || primitive(String::new(), ty, vec![*least..=*most]);
                let variable = self
                    .variables
                    .get_or_declare(slots.next()?, terms, describe);
                reads.push_number(assignment.wide_value(variable, *value, terms), shows);
            }
            Piece::Text(text) => {
                let mut bytes = Vec::with_capacity(text.len());
                for (byte, slot) in text.bytes().zip(slots) {
                    if byte.is_ascii() {
                        let describe = || text_byte(String::new(), vec![0..=127]);
                        let variable = self.variables.get_or_declare(slot, terms, describe);
                        bytes.push(assignment.value(variable, byte.into(), terms));
                    } else {
                        bytes.push(Value::concrete(byte.into()));
                    }
                }
                reads.push_text(bytes, shows);
            }
        }
        Some(())
    }
}

impl InputMaker for Seeded<'_> {
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed> {
        let seed = Seeded::chosen(assignment);

        // The slots of the seeds are interleaved, so that no two seeds share a variable.
        let seed_count = self.seeds.len() as u32;
        let mut slots = (1..).map(|position| Slot(position * seed_count + seed as u32));

        let mut parameters = Vec::new();
        for pieces in &self.seeds.get(seed)?.parameters {
            let mut reads = Reads::default();
            for piece in pieces {
                self.read(piece, &mut slots, assignment, terms, &mut reads)?;
            }
            parameters.push(reads);
        }

        let choice = Choice {
            slot: SEED,
            value: seed as i128,
            parent: None,
        };
        Some(Feed {
            parameters,
            choices: vec![choice],
            ..Feed::default()
        })
    }

    fn alternatives(&self, _: Slot, _: &[Chosen]) -> Alternatives {
        let seeds = 0..self.seeds.len() as u64;
        let list = seeds.map(|seed| Alternative {
            value: seed.into(),
            kind: seed,
            is_rare: false,
        });
        Alternatives {
            list: list.collect(),
            imprecision: None,
        }
    }
}
