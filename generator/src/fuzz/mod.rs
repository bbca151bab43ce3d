//! Draws tests for a subject whose values no search can list: afresh, from boundary values and the
//! crate's literals, or by changing tests that did something new.
//!
//! A drawn value is a tape like any other, so the glue, the shrinker and the test writer treat it as
//! they treat the values of a search.

mod changing;
mod drawing;
mod exhausting;
mod inputs;
mod literals;
mod pieces;
mod scalars;
mod taming;
#[cfg(test)]
mod tests;

pub use exhausting::Lister;
pub use inputs::{Inputs, Measure};
pub use literals::Literals;
pub use taming::HUGE;

use repok_model::space::NodeId;
use repok_model::value::Term;
use repok_model::values::Test;
use repok_source::FunctionId;
use scalars::Scalars;
use std::collections::{BTreeSet, HashMap};

/// The most characters of a text, and the most items of a list.
const LONGEST: usize = 400;
/// The size of the largest test.
const LARGEST: u64 = 10 * LONGEST as u64;
/// Longer texts and lists than this are tried more and more rarely.
const USUAL_LENGTH: usize = 20;
/// How deep calls nest in a fresh value.
const DEPTH: u32 = 4;
/// The most values of one node, and the most tests of one routine, that are kept for reuse.
const MOST_KEPT: usize = 1024;

/// A larger part is not put into other tests. A list of such parts would only be thrown away.
const MOST_TERMS_REUSED: usize = 64;

pub struct Fuzzer<'a> {
    inputs: &'a Inputs,
    scalars: Scalars,
    /// By node, the parts of the tests that did something new.
    kept_parts: HashMap<NodeId, Vec<Term>>,
    /// By routine, the arguments of those tests.
    kept_tests: HashMap<usize, Vec<Vec<Term>>>,
    /// The functions that get no huge numbers.
    spared: BTreeSet<FunctionId>,
    /// Whether the other functions get them when they make an argument.
    trusts_steps: bool,
}

impl<'a> Fuzzer<'a> {
    /// Numbers and characters come from the `near` literals, and texts from `all` too.
    pub fn new(inputs: &'a Inputs, near: Literals, all: Literals, seed: u64) -> Fuzzer<'a> {
        Fuzzer {
            inputs,
            scalars: Scalars::new(near, all, seed),
            kept_parts: HashMap::new(),
            kept_tests: HashMap::new(),
            spared: BTreeSet::new(),
            trusts_steps: false,
        }
    }

    /// Also draws numbers that are at no boundary, and more of Unicode. Those make poor tests to keep,
    /// but two versions may differ anywhere.
    pub fn roaming(mut self) -> Fuzzer<'a> {
        self.scalars.roams = true;
        self
    }

    /// A test of a routine that [can be called](Inputs::can_call). `None` if it came out too large.
    pub fn draw(&mut self, routine: usize) -> Option<(Test, Measure)> {
        let mut arguments = self.starting_arguments(routine);
        for _ in 0..self.below(4) {
            self.change_one_of(&mut arguments);
        }
        if arguments.len() > 1 && self.one_in(3) {
            self.make_two_alike(&mut arguments);
        }
        self.tame_arguments(routine, &mut arguments);

        // The time that a test takes may grow with the square of its length, so long ones are as
        // much rarer.
        let measure = self.inputs.measure_terms(&arguments);
        let is_lucky = self.below(measure.longest.pow(2)) < USUAL_LENGTH.pow(2);
        if !is_lucky || measure.longest > LONGEST || measure.size > LARGEST {
            return None;
        }
        Some((self.inputs.test(routine, &arguments), measure))
    }

    /// Builds later tests on one that did something new.
    pub fn keep(&mut self, test: &Test) {
        let arguments = self.inputs.terms(test);
        for argument in &arguments {
            argument.walk(&mut |part| {
                if count_terms(part) > MOST_TERMS_REUSED {
                    return;
                }
                let kept = self.kept_parts.entry(part.node).or_default();
                add_or_replace(kept, part.clone(), self.scalars.below(MOST_KEPT));
            });
        }

        let kept = self.kept_tests.entry(test.routine).or_default();
        add_or_replace(kept, arguments, self.scalars.below(MOST_KEPT));
    }

    /// Those of a kept test two times in three, and else fresh ones.
    fn starting_arguments(&mut self, routine: usize) -> Vec<Term> {
        let kept = self.kept_tests.get(&routine).map_or(&[][..], Vec::as_slice);
        if let Some(arguments) = kept.get(self.scalars.below(kept.len() * 3 / 2)) {
            return arguments.clone();
        }

        let nodes = self.inputs.parameters(routine);
        self.fresh_parts(nodes.iter().copied(), DEPTH)
    }

    fn below(&mut self, bound: usize) -> usize {
        self.scalars.below(bound)
    }

    fn one_in(&mut self, count: usize) -> bool {
        self.below(count) == 0
    }
}

fn count_terms(term: &Term) -> usize {
    1 + term.parts.iter().map(count_terms).sum::<usize>()
}

/// Once the list is full, the item takes the place of the one at `position`.
fn add_or_replace<T>(kept: &mut Vec<T>, item: T, position: usize) {
    if kept.len() < MOST_KEPT {
        kept.push(item);
    } else {
        kept[position] = item;
    }
}
