//! One complete input, in the form in which the program's hooks hand it out.

use super::Slot;
use crate::term::Value;
use repok_model::values::Test;
use repok_model::wire::{put_bytes, put_signed, put_unsigned};

#[derive(Default)]
pub(crate) struct Feed {
    pub(crate) parameters: Vec<Reads>,
    pub(crate) choices: Vec<Choice>,
    pub(crate) places: Vec<Place>,
    /// It has fewer objects than a bound asks for, or a link that leads nowhere. It is run for the
    /// paths that it opens, but is no test.
    pub(crate) is_lacking: bool,
}

/// What the program reads to build one parameter.
#[derive(Default)]
pub(crate) struct Reads {
    pub(crate) reads: Vec<Read>,
    /// The same, as a native run reads it.
    pub(crate) tape: Vec<u8>,
    /// The place of the whole value, as a position in [`Feed::places`].
    pub(crate) root: usize,
}

pub(crate) struct Read {
    pub(crate) answer: Answer,
    /// A choice that joins the path with this read, and does not wait until the program looks at
    /// the finished value. It is a position in [`Feed::choices`].
    pub(crate) shows: Option<usize>,
}

pub(crate) enum Answer {
    /// Of 128 bits.
    Number(Value),
    /// Its bytes.
    Text(Vec<Value>),
}

pub(crate) struct Choice {
    pub(crate) slot: Slot,
    pub(crate) value: i128,
    /// The choice without which this one would not exist, as a list's length is for its items'.
    pub(crate) parent: Option<usize>,
}

/// A part of a built value.
#[derive(Default)]
pub(crate) struct Place {
    /// The choice that its bytes show.
    pub(crate) choice: Option<usize>,
    /// The places of its own parts. It is empty where none of them leads to a choice.
    pub(crate) parts: Vec<usize>,
}

impl Reads {
    pub(super) fn push_number(&mut self, value: Value, shows: Option<usize>) {
        put_signed(&mut self.tape, value.bits as i128);
        self.reads.push(Read {
            answer: Answer::Number(value),
            shows,
        });
    }

    /// A length, or the number of a variant or of an object.
    pub(super) fn push_index(&mut self, index: i128, shows: Option<usize>) {
        put_unsigned(&mut self.tape, index as u128);
        let answer = Answer::Number(Value::concrete(index as u128));
        self.reads.push(Read { answer, shows });
    }

    pub(super) fn push_text(&mut self, bytes: Vec<Value>, shows: Option<usize>) {
        let concrete: Vec<u8> = bytes.iter().map(|byte| byte.bits as u8).collect();
        put_bytes(&mut self.tape, &concrete);
        self.reads.push(Read {
            answer: Answer::Text(bytes),
            shows,
        });
    }
}

impl Feed {
    /// The test of a routine that has this input.
    pub(crate) fn into_test(self, routine: usize) -> Test {
        let tapes = self.parameters.into_iter().map(|reads| reads.tape);
        Test {
            routine,
            tapes: tapes.collect(),
        }
    }
}
