//! Extends a run's path, wherever the input decides what the program does next.

use super::Machine;
use super::run::{Literal, PathStep};
use crate::imprecision::Imprecision;
use crate::term::{Condition, Op, Term, Value};
use repok_model::rng::mix;
use repok_model::symbolic::Phase;

/// An execution adds no more steps than this, and runs the rest of its way concretely.
const LONGEST_PATH: usize = 500;

impl Machine<'_, '_> {
    /// Whether a condition holds, which the rest of the path takes for granted.
    #[inline]
    pub(super) fn branch(&mut self, condition: Value) -> bool {
        let holds = condition.bits == 1;
        if condition.term.is_symbolic() {
            self.note_branch(Condition {
                term: condition.term,
                holds,
            });
        }
        holds
    }

    /// The bits of a value, which the rest of the path takes for granted.
    #[inline]
    pub(super) fn pin(&mut self, value: Value) -> u128 {
        if value.term.is_symbolic() {
            self.note_pin(value);
        }
        value.bits
    }

    /// Pins an address or a size.
    #[inline]
    pub(super) fn pin_word(&mut self, value: Value) -> u64 {
        self.pin(value) as u64
    }

    /// Reads the choices that some bytes show. A choice joins the path only when it is first read,
    /// so no alternatives are tried for the parts of an input that the program ignores.
    #[inline]
    pub(super) fn look_at(&mut self, address: u64, size: usize) {
        while self.state.phase != Phase::Idle
            && let Some(choice) = self.unread_choice(address, size)
        {
            self.read_choice(choice);
        }
    }

    #[inline]
    pub(super) fn unread_choice(&self, address: u64, size: usize) -> Option<usize> {
        let mut choices = self.program.memory.marked_choices(address, size);
        choices.find(|&choice| !self.run.is_read[choice])
    }

    /// Adds a choice to the path, after those without which it would not exist.
    pub(super) fn read_choice(&mut self, number: usize) {
        if self.run.is_read[number] {
            return;
        }
        self.run.is_read[number] = true;

        let choice = &self.feed.choices[number];
        if let Some(parent) = choice.parent {
            self.read_choice(parent);
        }
        let literal = Literal::Chose(choice.slot, choice.value);
        self.run.steps.push(PathStep {
            literal,
            site: 0,
            outcome: None,
        });
    }

    // This and `note_pin` stay out of line, so that their callers are small enough to be inlined.
    #[inline(never)]
    fn note_branch(&mut self, mut condition: Condition) {
        // Branches on `x` and on `!x` are about one term.
        if let Some(term) = self.terms.as_negation(condition.term) {
            condition = Condition {
                term,
                holds: !condition.holds,
            };
        }
        self.note(condition.term, Literal::Holds(condition));
    }

    #[inline(never)]
    fn note_pin(&mut self, value: Value) {
        let facts = self.terms.facts(value.term);
        if facts.most - facts.least == 1 || facts.leaves == 2 {
            // With two values to choose from, the condition between them says it more plainly.
            let least = Value::concrete(facts.least);
            let is_least = self.binary(Op::Eq, self.terms.width(value.term), value, least);
            self.branch(is_least);
        } else {
            self.note(value.term, Literal::Equals(value.term, value.bits));
        }
    }

    /// Adds a literal about a term to the path, unless the path has one already.
    fn note(&mut self, term: Term, literal: Literal) {
        let phase = self.state.phase;
        if phase == Phase::Idle {
            return;
        }

        let run = &mut self.run;
        if let Some(&position) = run.positions.get(&term) {
            let is_following_original = run.steps.len() == run.original_steps;
            if is_following_original {
                run.followed_steps = run.followed_steps.max(position + 1);
            }
            return;
        }
        if run.steps.len() >= run.original_steps + LONGEST_PATH {
            run.note_imprecision(Imprecision::LongPath);
            return;
        }

        let last_outcome = run.last_outcome.unwrap_or(u32::MAX);
        let site = mix(self.site) ^ (phase as u64) << 32 ^ u64::from(last_outcome);
        self.state.undecided_step = Some(run.steps.len());
        run.positions.insert(term, run.steps.len());
        run.steps.push(PathStep {
            literal,
            site,
            outcome: None,
        });
    }
}
