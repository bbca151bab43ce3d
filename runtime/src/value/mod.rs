//! A tape as a tree, for code that compares values, measures them or edits them.
//!
//! A tape means nothing without its [`Space`], so every method here takes that.

#![forbid(unsafe_code)]

mod identity;
mod measure;
mod parse;

use crate::space::{END_OF_CALLS, NodeId, Space};
use crate::wire::{self, Wire};

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// The root, and then the objects that pointers lead to, by number.
    pub objects: Vec<Term>,
}

/// One part of a value, with all that lies in it.
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub node: NodeId,
    pub head: Head,
    /// A map has its keys before its values. A sequence of calls has its constructor first.
    pub parts: Vec<Term>,
}

/// What a term holds beside its parts.
#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Product,
    /// A scalar, a payload or an index.
    Number(i128),
    /// By its position in the declaration.
    Variant(u32),
    /// A sequence, a set or a map. The length follows from the parts.
    Items,
    Text(String),
    /// The number of an object, or 0 for null.
    Pointer(usize),
    /// The tape of a value that a function makes.
    Made(Vec<u8>),
    Calls,
}

impl Value {
    /// Writes the value. Objects are numbered anew, and any that no pointer leads to is left out.
    pub fn tape(&self, space: &Space) -> Vec<u8> {
        let mut tape = Vec::new();
        let mut mentioned = vec![0];
        let mut next = 0;
        while let Some(&object) = mentioned.get(next) {
            self.objects[object].write(space, &mut mentioned, &mut tape);
            next += 1;
        }
        tape
    }

    /// Calls `change` on every term, in the order of the tape.
    pub fn for_each_term(&mut self, mut change: impl FnMut(&mut Term)) {
        let mut stack: Vec<&mut Term> = self.objects.iter_mut().rev().collect();
        while let Some(term) = stack.pop() {
            change(term);
            stack.extend(term.parts.iter_mut().rev());
        }
    }
}

impl Term {
    /// Calls `visit` on this term, and then on all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        visit(self);
        for part in &self.parts {
            part.walk(visit);
        }
    }

    /// Writes a term that holds no pointer.
    pub fn tape(&self, space: &Space) -> Vec<u8> {
        let mut tape = Vec::new();
        self.write(space, &mut Vec::new(), &mut tape);
        tape
    }

    /// The length of a sequence, a set or a map.
    fn item_count(&self, space: &Space) -> usize {
        if space.node(self.node).is_map() {
            self.parts.len() / 2
        } else {
            self.parts.len()
        }
    }

    /// `mentioned` has the old number of each object at the position of its new one. The root's 0
    /// comes first, so that null stays null.
    fn write(&self, space: &Space, mentioned: &mut Vec<usize>, tape: &mut Vec<u8>) {
        match &self.head {
            Head::Product | Head::Calls => {}
            Head::Number(number) => wire::put_signed(tape, *number),
            Head::Variant(index) => index.put(tape),
            Head::Items => self.item_count(space).put(tape),
            Head::Text(text) => text.put(tape),
            Head::Pointer(object) => match mentioned.iter().position(|other| other == object) {
                Some(number) => number.put(tape),
                None => {
                    mentioned.len().put(tape);
                    mentioned.push(*object);
                }
            },
            Head::Made(bytes) => tape.extend(bytes),
        }

        for part in &self.parts {
            part.write(space, mentioned, tape);
        }
        if self.head == Head::Calls {
            tape.push(END_OF_CALLS);
        }
    }
}
