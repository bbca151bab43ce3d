//! Makes a text or a list of scalars as long as it may be, by repeating one of its items.
//!
//! Flipping lengthens a run of digits by one at a time, among all the other ways to go on. So it
//! seldom comes to what only a long run reaches, such as an overflow. Stretching goes there at
//! once: with room for eight characters, `"1.2"` gives `"111111.2"`, `"1......2"` and `"1.222222"`.

use super::Typed;
use super::encoding::byte_position;
use super::slots::{Role, SlotKey};
use crate::inputs::feed::{Choice, Feed};
use crate::inputs::{Assignment, InputMaker};
use crate::term::Terms;
use repok_model::space::Node;

pub(crate) struct Stretched {
    pub(crate) assignment: Assignment,
    /// The variable of the repeated item, and then those of its copies.
    pub(crate) repeated: Vec<u32>,
}

/// An input with one of its lengths at the greatest.
struct Longest {
    assignment: Assignment,
    /// The variable of each item.
    items: Vec<u32>,
}

impl Typed<'_> {
    /// One input for each item of a list or a text that differs from the item before it.
    pub(crate) fn stretched(
        &mut self,
        feed: &Feed,
        assignment: &Assignment,
        terms: &mut Terms,
    ) -> Vec<Stretched> {
        let mut stretched = Vec::new();
        for choice in &feed.choices {
            let Some(longest) = self.longest(choice, assignment, terms) else {
                continue;
            };
            let len = choice.value as usize;
            if len >= longest.items.len() {
                continue;
            }

            let is_new = |&at: &usize| at == 0 || longest.value(at) != longest.value(at - 1);
            stretched.extend((0..len).filter(is_new).map(|at| longest.repeating(at, len)));
        }
        stretched
    }

    /// `None` unless the choice is the length of something whose items are variables.
    fn longest(
        &mut self,
        length: &Choice,
        assignment: &Assignment,
        terms: &mut Terms,
    ) -> Option<Longest> {
        let slot = length.slot;
        let node = self.slots.node(slot);
        let (&Node::Text { max, .. } | &Node::Sequence { max, .. }) = node else {
            return None;
        };
        if self.slots.info(slot).role != Role::Whole {
            return None;
        }

        // Feeding the longer input makes the variables of its new items.
        let mut assignment = assignment.clone();
        assignment.choices.insert(slot, max.into());
        self.feed(&mut assignment, terms)?;

        let variable = |at: u64| {
            let position = if matches!(node, Node::Text { .. }) {
                byte_position(at, 0)
            } else {
                at
            };
            self.variables
                .get(self.slots.get(SlotKey::new(slot, position, Role::Whole))?)
        };
        let items = (0..max.into()).map(variable).collect::<Option<_>>()?;
        Some(Longest { assignment, items })
    }
}

impl Longest {
    fn value(&self, at: usize) -> Option<u128> {
        self.assignment.variables.get(&self.items[at]).copied()
    }

    /// Keeps the first `len` items, and fills the room with copies of one of them, next to it.
    fn repeating(&self, repeated: usize, len: usize) -> Stretched {
        let last_copy = repeated + self.items.len() - len;

        let mut assignment = self.assignment.clone();
        for (at, &variable) in self.items.iter().enumerate() {
            let source = if at <= last_copy {
                at.min(repeated)
            } else {
                repeated + at - last_copy
            };
            if let Some(bits) = self.value(source) {
                assignment.variables.insert(variable, bits);
            }
        }
        Stretched {
            assignment,
            repeated: self.items[repeated..=last_copy].to_vec(),
        }
    }
}
