//! Turns any solution into one that makes a good test.
//!
//! Asked for `x > 1000`, a SAT solver may give 1_879_048_193, and change other variables on its
//! way. So it is asked again under more and more wishes: first that each variable keeps its old
//! value, and then that each bit of the others is 0, from the top down. A wish that can be granted
//! is kept for all later ones. That ends at `x = 1001`.

use super::Binding;
use super::blast::Blaster;
use super::circuit::{Circuit, Satisfiable, wire_equals};
use crate::term::{Style, mask};
use batsat::Lit;

/// The conflicts that one wish may take.
const MOST_CONFLICTS: u64 = 300;

/// The bits of a character that tell which block of 32 it is in.
const BLOCK_BITS: u128 = 0x1f_ffe0;
/// The blocks that are easiest to read: small letters, then digits and signs, then capitals.
const READABLE_BLOCKS: [u128; 3] = [0x60, 0x20, 0x40];

/// The blaster's circuit must just have been solved.
pub(super) fn tidy(blaster: Blaster, old: impl Fn(u32) -> u128) -> Vec<Binding> {
    let Blaster {
        terms,
        circuit,
        variables,
        ..
    } = blaster;
    let mut solution = Solution {
        circuit,
        words: variables.values().map(Vec::as_slice).collect(),
        values: Vec::new(),
        granted: Vec::new(),
        is_stuck: false,
    };
    solution.read_values();

    let mut changed = Vec::new();
    for (position, (&variable, word)) in variables.iter().enumerate() {
        if !solution.wish(position, mask(word.len() as u8), old(variable)) {
            changed.push((position, variable));
        }
    }
    for (position, variable) in changed {
        solution.make_small(position, terms.variables[variable as usize].style);
    }

    let values = variables.keys().zip(solution.values);
    values
        .map(|(&variable, bits)| Binding { variable, bits })
        .collect()
}

struct Solution<'a> {
    circuit: Circuit,
    /// The wires of each variable, and at the same position its value.
    words: Vec<&'a [Lit]>,
    values: Vec<u128>,
    /// The wires that the granted wishes hold true.
    granted: Vec<Lit>,
    /// Once a wish has been too hard, the SAT solver is asked no more.
    is_stuck: bool,
}

impl Solution<'_> {
    fn read_values(&mut self) {
        self.values = self
            .words
            .iter()
            .map(|word| self.circuit.read(word))
            .collect();
    }

    /// Brings a variable near to zero, or a character near to the start of a readable block.
    fn make_small(&mut self, position: usize, style: Style) {
        let top = self.words[position].len() - 1;
        let is_negative = style == Style::Signed && !self.wish(position, 1 << top, 0);

        if matches!(style, Style::Byte | Style::Char) {
            for block in READABLE_BLOCKS {
                if self.wish(position, BLOCK_BITS, block) {
                    break;
                }
            }
        }

        // A negative number comes nearer to zero with each bit that is 1.
        for at in (0..=top).rev() {
            self.wish(position, 1 << at, u128::from(is_negative) << at);
        }
    }

    /// Tries to make a variable agree with `wanted` in the bits `which`. Says whether it does.
    fn wish(&mut self, position: usize, which: u128, wanted: u128) -> bool {
        let granted_before = self.granted.len();
        for (at, &wire) in self.words[position].iter().enumerate() {
            if which >> at & 1 == 1 {
                self.granted.push(wire_equals(wire, wanted >> at & 1));
            }
        }
        if (self.values[position] ^ wanted) & which == 0 {
            return true;
        }

        if !self.is_stuck {
            match self.circuit.solve(&self.granted, MOST_CONFLICTS) {
                Satisfiable::Yes => {
                    self.read_values();
                    return true;
                }
                Satisfiable::No => {}
                Satisfiable::Unknown => self.is_stuck = true,
            }
        }
        self.granted.truncate(granted_before);
        false
    }
}
