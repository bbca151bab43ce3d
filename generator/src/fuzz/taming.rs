//! Keeps huge numbers from the functions that take them for a size.
//!
//! `Slab::from_iter([(usize::MAX, 0)])` fills all memory, and `fibonacci(u64::MAX)` does not end.
//! Neither is a bug, and each such test costs as much as thousands of others. No signature says which
//! functions are like that, so the search finds out by trying, and tells the fuzzer.

use super::Fuzzer;
use repok_model::space::{Domain, Node};
use repok_model::value::{Head, Term};
use repok_model::values::Test;
use repok_source::FunctionId;

/// Few callers give a larger number. As a size, it may well take too much time or memory.
pub const HUGE: u128 = 1 << 14;

/// What is left of a huge number is below this, which still crosses the widest word.
const MODEST: i128 = 130;

impl Fuzzer<'_> {
    /// Gives a function no more huge numbers, whether it is tested or makes an argument.
    pub fn spare(&mut self, function: FunctionId) {
        self.spared.insert(function);
    }

    /// Lets the calls that make arguments have huge numbers too. Before that, each function gets
    /// them only in its own tests, where it is plain which one to blame.
    pub fn trust_steps(&mut self) {
        self.trusts_steps = true;
    }

    /// A test from elsewhere, without the huge numbers that a drawn one would not have.
    pub fn tamed(&self, test: &Test) -> Test {
        let mut arguments = self.inputs.terms(test);
        self.tame_arguments(test.routine, &mut arguments);
        self.inputs.test(test.routine, &arguments)
    }

    pub(super) fn tame_arguments(&self, routine: usize, arguments: &mut [Term]) {
        let may_be_huge = !self.spared.contains(&self.inputs.function(routine));
        for argument in arguments {
            self.tame(argument, may_be_huge);
        }
    }

    fn tame(&self, term: &mut Term, mut may_be_huge: bool) {
        match (&mut term.head, self.inputs.node(term.node)) {
            (Head::Variant(index), _) => {
                if let Some(function) = self.inputs.function_of_step(term.node, *index) {
                    may_be_huge &= self.trusts_steps && !self.spared.contains(&function);
                }
            }
            (
                Head::Number(number),
                Node::Scalar {
                    domain: Domain::Range { low, high },
                },
            ) => {
                let is_huge = number.unsigned_abs() >= HUGE && self.inputs.is_integer(term.node);
                if is_huge && !may_be_huge {
                    // It stays off zero, which a `NonZero` cannot hold.
                    *number = (*number % MODEST + number.signum()).clamp(*low, *high);
                }
            }
            _ => {}
        }

        for part in &mut term.parts {
            self.tame(part, may_be_huge);
        }
    }
}
