//! Makes a text or a list of scalars as long as it may be, by repeating one of its items.
//!
//! Flipping lengthens a run of digits by one at a time, among all the other ways to go on. So it seldom comes to
//! what only a long run reaches, such as an overflow.

use super::typed::{Role, Typed};
use super::{Assignment, Feed, Inputs, Slot};
use crate::term::Terms;
use repok_model::space::Node;

pub(crate) struct Stretched {
    pub(crate) assignment: Assignment,
    /// The variables of the item and of its copies.
    pub(crate) run: Vec<u32>,
}

impl Typed<'_> {
    /// One for each item that differs from the one before it.
    pub(crate) fn stretched(
        &mut self,
        feed: &Feed,
        assignment: &Assignment,
        terms: &mut Terms,
    ) -> Vec<Stretched> {
        let mut all = Vec::new();
        for choice in &feed.choices {
            let (step, most) = match self.about(choice.slot) {
                (about, _, _) if about.role != Role::Whole => continue,
                (_, _, &Node::Text { max, .. }) => (1 << 4, u64::from(max)),
                (_, _, &Node::Sequence { max, .. }) => (1, u64::from(max)),
                _ => continue,
            };
            let (mut longest, len) = (assignment.clone(), choice.value as u64);
            longest.choices.insert(choice.slot, most.into());
            // Feeding it makes the variables of the new items.
            let items = self.feed(&mut longest, terms).and_then(|_| {
                (0..most)
                    .map(|at| self.variable_at(choice.slot, at * step))
                    .collect::<Option<Vec<u32>>>()
            });
            let Some(items) = items.filter(|_| len < most) else {
                continue;
            };
            let value = |at: u64| longest.variables.get(&items[at as usize]).copied();
            for repeated in (0..len).filter(|&at| at == 0 || value(at) != value(at - 1)) {
                let source = |at: u64| {
                    if at <= repeated {
                        at
                    } else {
                        repeated.max(at.saturating_sub(most - len))
                    }
                };
                let mut own = longest.clone();
                own.variables.extend(
                    (0..most).filter_map(|at| Some((items[at as usize], value(source(at))?))),
                );
                all.push(Stretched {
                    assignment: own,
                    run: items[repeated as usize..=(repeated + most - len) as usize].to_vec(),
                });
            }
        }
        all
    }

    fn variable_at(&self, whole: Slot, position: u64) -> Option<u32> {
        let slot = self
            .numbers
            .get(&(Some(whole), position << 2 | Role::Whole as u64))?;
        self.variables.0.get(slot).map(|variable| variable.0)
    }
}
