//! Makes a small change to a value, in the hope of keeping what made its test do something new.

use super::{DEPTH, Fuzzer, LONGEST};
use repok_model::space::{Domain, Node, NodeId};
use repok_model::value::{Head, Term};

/// A method is sometimes called up to this many times in a row, since a collection changes its
/// ways only once it is large.
const MOST_REPEATS: usize = 12;

impl Fuzzer<'_> {
    pub(super) fn change_one_of(&mut self, terms: &mut [Term]) {
        let position = self.below(terms.len());
        if let Some(term) = terms.get_mut(position) {
            self.change(term);
        }
    }

    /// Gives two arguments much in common, since comparisons turn on that, whatever types they are
    /// wrapped in.
    pub(super) fn make_two_alike(&mut self, arguments: &mut [Term]) {
        let from = self.below(arguments.len());
        let to = self.below(arguments.len());

        let mut source = arguments[from].clone();
        if source.node == arguments[to].node {
            arguments[to] = source;
        } else if let Some(text) = first_text(&mut source)
            && let Some(target) = first_text(&mut arguments[to])
        {
            // What leads the text may be an operator, which the other type does not take.
            *target = text
                .trim_start_matches(|c: char| !c.is_alphanumeric())
                .into();
        }

        let side = if self.one_in(2) { from } else { to };
        for _ in 0..self.below(3) {
            self.change(&mut arguments[side]);
        }
    }

    fn change(&mut self, term: &mut Term) {
        let inputs = self.inputs;
        let node = inputs.node(term.node);

        // A product is no choice, and a call would lose too much if it were drawn afresh.
        let is_wrapper = matches!(node, Node::Product { .. } | Node::Sum { .. });
        if is_wrapper && !term.parts.is_empty() && !self.one_in(16) {
            return self.change_one_of(&mut term.parts);
        }

        // Of eight rolls, the 0 always draws the term afresh.
        let roll = self.below(8);
        match (node, &mut term.head, roll) {
            (
                Node::Scalar {
                    domain: Domain::Range { low, high },
                },
                Head::Number(number),
                1..=4,
            ) => {
                let step = if self.one_in(2) { 1 } else { -1 };
                *number = number.saturating_add(step).clamp(*low, *high);
            }
            (_, Head::Text(text), 1..) => *text = self.edited_text(text),
            (Node::Sequence { item, .. }, _, 1..=4) if inputs.depth(*item).is_some() => {
                let inserted = [self.fresh(*item, 1)];
                self.edit(&mut term.parts, &inserted);
            }
            (Node::Calls { later, .. }, _, 1 | 2) if inputs.depth(*later).is_some() => {
                self.add_calls(&mut term.parts, *later);
            }
            (_, _, 1..) if !is_wrapper && !term.parts.is_empty() => {
                self.change_one_of(&mut term.parts);
            }
            _ if inputs.depth(term.node).is_some() => *term = self.fresh(term.node, DEPTH),
            _ => {}
        }
    }

    fn edited_text(&mut self, text: &str) -> String {
        let inserted: Vec<char> = if self.below(7) < 3 {
            vec![self.scalars.char()]
        } else {
            self.scalars.text().chars().collect()
        };

        let mut chars = text.chars().collect();
        self.edit(&mut chars, &inserted);
        chars.into_iter().collect()
    }

    /// Calls one more method on what a sequence has made, perhaps many times.
    fn add_calls(&mut self, calls: &mut Vec<Term>, methods: NodeId) {
        let call = self.fresh(methods, 1);
        let repeats = if self.one_in(8) {
            self.below(MOST_REPEATS)
        } else {
            0
        };

        calls.push(call.clone());
        for _ in 0..repeats {
            let parts = self.fresh_parts(call.parts.iter().map(|part| part.node), 1);
            calls.push(Term {
                parts,
                ..call.clone()
            });
        }
    }

    /// Puts some of `other` into a sequence, or removes, reverses or repeats a stretch of it.
    fn edit<T: Clone>(&mut self, items: &mut Vec<T>, other: &[T]) {
        // Most stretches are short.
        let start = self.below(items.len() + 1);
        let room = items.len() - start;
        let longest = if self.one_in(4) { room } else { room.min(2) };
        let stretch = start..start + self.below(longest + 1);

        let skipped = if self.one_in(2) {
            0
        } else {
            self.below(other.len())
        };
        let inserted = other[skipped..].iter().cloned();

        match self.below(10) {
            0 | 1 => _ = items.splice(start..start, inserted),
            2 | 3 => _ = items.splice(stretch, inserted),
            4 => items.extend(inserted),
            5 | 6 => _ = items.drain(stretch),
            7 => items[stretch].reverse(),
            8 => {
                // A limit in the code is met by that many of something.
                let times = self.scalars.integer(1, LONGEST as i128) as usize;
                let repeated = items[stretch.clone()].to_vec();
                let count = (repeated.len() * times).min(LONGEST);
                items.splice(stretch, repeated.into_iter().cycle().take(count));
            }
            _ => items.extend_from_within(stretch),
        }
    }
}

fn first_text(term: &mut Term) -> Option<&mut String> {
    match &mut term.head {
        Head::Text(text) => Some(text),
        _ => term.parts.iter_mut().find_map(first_text),
    }
}
