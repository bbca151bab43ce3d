//! Finds inputs under which some conditions hold. They change as little, and are as small, as it can make them.

mod blast;
mod circuit;
#[cfg(test)]
mod tests;

use crate::term::{Style, Term, Terms};
use batsat::Lit;
use blast::Blaster;
use rustc_hash::FxHashMap;

/// The conflicts of a query, and of each attempt to make its answer smaller.
const CONFLICTS: u64 = 30_000;
const TIDYING_CONFLICTS: u64 = 300;

/// A term of one bit, and whether it holds.
pub(crate) type Condition = (Term, bool);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer {
    /// The variables that matter, each with its bits.
    Found(Vec<(u32, u128)>),
    Impossible,
    TooHard,
}

#[derive(Default)]
pub(crate) struct Solver {
    /// By a hash of their conditions.
    known: FxHashMap<u128, Answer>,
}

impl Solver {
    /// Makes `wanted` hold, and keeps the `path`, which holds under the `old` bits of the variables.
    pub(crate) fn solve(
        &mut self,
        terms: &Terms,
        path: &[Condition],
        wanted: &[Condition],
        old: impl Fn(u32) -> u128,
    ) -> Answer {
        let conditions = related(terms, path, wanted);
        let bytes = Vec::from_iter(
            conditions
                .iter()
                .flat_map(|&(term, holds)| (term.0 << 1 | u32::from(holds)).to_le_bytes()),
        );
        let solve = || {
            let mut blaster = Blaster::new(terms);
            for &(term, holds) in &conditions {
                let bit = blaster.word(term)?[0];
                blaster.circuit.require(&[if holds { bit } else { !bit }]);
            }
            Some(if blaster.circuit.solve(&[], CONFLICTS)? {
                Answer::Found(tidy(blaster, old))
            } else {
                Answer::Impossible
            })
        };
        self.known
            .entry(repok_model::id::Digest::wide(&bytes))
            .or_insert_with(|| solve().unwrap_or(Answer::TooHard))
            .clone()
    }
}

/// The wanted conditions, and those of the path that share variables with them, directly or through others.
fn related(terms: &Terms, path: &[Condition], wanted: &[Condition]) -> Vec<Condition> {
    let variables = |all: &[Condition]| {
        all.iter()
            .fold(0, |all, own| all | terms.facts(own.0).variables)
    };
    let (mut found, mut rest) = (wanted.to_vec(), path.to_vec());
    loop {
        let (known, count) = (variables(&found), found.len());
        found.extend(rest.extract_if(.., |own| terms.facts(own.0).variables & known != 0));
        if found.len() == count {
            found.sort_unstable();
            return found;
        }
    }
}

/// A solution, and what has been decided to hold of it.
struct Tidying<'a> {
    blaster: Blaster<'a>,
    values: Vec<u128>,
    assumed: Vec<Lit>,
    is_stuck: bool,
}

impl Tidying<'_> {
    fn read(&mut self) {
        self.values = self
            .blaster
            .variables
            .values()
            .map(|word| self.blaster.circuit.read(word))
            .collect();
    }

    /// Gives the bits of a variable that are in `which` those of `bits`, if the conditions allow that.
    fn prefer(&mut self, (position, word): (usize, &[Lit]), which: u128, bits: u128) -> bool {
        let (before, chosen) = (
            self.assumed.len(),
            word.iter()
                .enumerate()
                .filter(|(at, _)| which >> at & 1 == 1),
        );
        self.assumed
            .extend(chosen.map(|(at, &bit)| if bits >> at & 1 == 1 { bit } else { !bit }));
        if (self.values[position] ^ bits) & which == 0 {
            return true;
        }
        let answer = if self.is_stuck {
            None
        } else {
            self.blaster.circuit.solve(&self.assumed, TIDYING_CONFLICTS)
        };
        self.is_stuck = answer.is_none();
        if answer == Some(true) {
            self.read()
        } else {
            self.assumed.truncate(before)
        }
        answer == Some(true)
    }
}

fn tidy(blaster: Blaster, old: impl Fn(u32) -> u128) -> Vec<(u32, u128)> {
    let (terms, words) = (blaster.terms, blaster.variables.clone());
    let mut tidying = Tidying {
        blaster,
        values: Vec::new(),
        assumed: Vec::new(),
        is_stuck: false,
    };
    tidying.read();
    let all = words
        .iter()
        .enumerate()
        .map(|(position, (&number, word))| (number, (position, &word[..])));
    let changed = Vec::from_iter(all.filter(|&(number, own)| {
        !tidying.prefer(own, crate::term::mask(own.1.len() as u8), old(number))
    }));
    for (number, own) in changed {
        let (style, top) = (terms.variables[number as usize].style, own.1.len() - 1);
        let is_negative = style == Style::Signed && !tidying.prefer(own, 1 << top, 0);
        if matches!(style, Style::Byte | Style::Char) {
            // Letters, and then digits and signs, are the easiest to read.
            let _ = [0x60, 0x20, 0x40]
                .into_iter()
                .any(|bits| tidying.prefer(own, 0x1f_ffe0, bits));
        }
        for at in (0..=top).rev() {
            tidying.prefer(own, 1 << at, u128::from(is_negative) << at);
        }
    }
    words.into_keys().zip(tidying.values).collect()
}
