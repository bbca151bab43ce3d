//! The values of a routine's parameters, and how a test's number picks one of each.

#![forbid(unsafe_code)]

use crate::wire::Reader;

#[derive(Default)]
pub(super) struct Parameters(Vec<Values>);

/// The values of one parameter.
#[derive(Default)]
struct Values {
    /// All of their tapes, end to end.
    tapes: Vec<u8>,
    /// Where each tape ends.
    ends: Vec<usize>,
}

impl Parameters {
    /// Adds tapes, each preceded by its length, to one parameter's values.
    pub(super) fn load(&mut self, parameter: usize, tapes: &[u8]) {
        if parameter >= self.0.len() {
            self.0.resize_with(parameter + 1, Values::default);
        }

        let values = &mut self.0[parameter];
        let mut input = Reader(tapes);
        while let Some(tape) = input.bytes() {
            values.tapes.extend_from_slice(tape);
            values.ends.push(values.tapes.len());
        }
    }

    /// Sets `inputs` to the tapes of a test. Its number has one digit for each parameter, whose
    /// base is that parameter's number of values. The last parameter has the lowest digit.
    pub(super) fn select<'a>(&'a self, mut test: u64, inputs: &mut Vec<&'a [u8]>) {
        inputs.resize(self.0.len(), &[]);
        for (input, values) in inputs.iter_mut().zip(&self.0).rev() {
            let count = values.ends.len() as u64;
            *input = values.tape((test % count) as usize);
            test /= count;
        }
    }
}

impl Values {
    fn tape(&self, index: usize) -> &[u8] {
        let start = if index == 0 { 0 } else { self.ends[index - 1] };
        &self.tapes[start..self.ends[index]]
    }
}

#[test]
fn the_last_parameter_varies_fastest() {
    let mut parameters = Parameters::default();
    parameters.load(1, b"\x01x\x01y\x02zz");
    parameters.load(0, b"\x01a\x01b");

    let mut inputs = Vec::new();
    for (test, expected) in ["ax", "ay", "azz", "bx", "by", "bzz"].iter().enumerate() {
        parameters.select(test as u64, &mut inputs);
        assert_eq!(inputs.concat(), expected.as_bytes());
    }
}
