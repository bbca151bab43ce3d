//! Inputs that keep the structure of given tests, the *seeds*, and change only their numbers and
//! their ASCII characters. The one choice of such an input is which seed it starts from.

use super::feed::{Choice, Feed, Reads};
use super::variables::{Variables, primitive, text_byte};
use super::{Alternative, Alternatives, Assignment, Chosen, Inputs, Slot};
use crate::term::{Terms, Value};
use repok_model::symbolic::Piece;

/// The slot of the choice of a seed.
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
        let seed = assignment.choices.get(&SEED).copied().unwrap_or(0);
        let pieces = self.seeds.get(seed as usize)?;

        // The slots of the seeds are interleaved, so that no two seeds share a variable.
        let seed_count = self.seeds.len() as u32;
        let mut slots = (1..).map(|position| Slot(position * seed_count + seed as u32));

        // Every read depends on the seed, which is the feed's first choice.
        let shows = Some(0);
        let mut reads = Reads::default();
        for piece in pieces {
            match piece {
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
                Piece::Text { text, is_free } => {
                    let mut bytes = Vec::with_capacity(text.len());
                    for (byte, slot) in text.bytes().zip(&mut slots) {
                        if *is_free && byte.is_ascii() {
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
        }

        let choice = Choice {
            slot: SEED,
            value: seed,
            parent: None,
        };
        Some(Feed {
            parameters: vec![reads],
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
