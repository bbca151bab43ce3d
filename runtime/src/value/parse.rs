//! Reads a tape into a tree. The tape may be damaged, since it can come from a file.

use super::{Head, Term, Value};
use crate::space::{END_OF_CALLS, Node, NodeId, Space};
use crate::wire::{Bytes, Reader, Wire};
use std::iter::repeat_n;

/// Tapes that nest deeper than this are not read, so that none can overflow the stack.
const MAX_DEPTH: usize = 1000;

impl Value {
    /// `None` if the tape does not fit the space's structure. Its numbers and lengths may be out of
    /// bounds.
    pub fn read(space: &Space, tape: &[u8]) -> Option<Value> {
        let mut parser = Parser {
            space,
            input: Reader(tape),
            object_nodes: vec![Some(space.root)],
        };

        let mut objects = Vec::new();
        while let Some(&node) = parser.object_nodes.get(objects.len()) {
            objects.push(parser.term(node?, 0)?);
        }
        parser.input.is_empty().then_some(Value { objects })
    }
}

impl Term {
    /// Reads a term that holds no pointer.
    pub fn read(space: &Space, node: NodeId, tape: &[u8]) -> Option<Term> {
        let mut parser = Parser {
            space,
            input: Reader(tape),
            object_nodes: Vec::new(),
        };
        parser.term(node, 0)
    }
}

struct Parser<'a> {
    space: &'a Space,
    input: Reader<'a>,
    /// By number, the node of each object that has been mentioned.
    object_nodes: Vec<Option<NodeId>>,
}

impl Parser<'_> {
    /// Lengths and numbers of objects are read as `u16`, so that none can exhaust the memory.
    fn term(&mut self, node: NodeId, depth: usize) -> Option<Term> {
        if depth >= MAX_DEPTH {
            return None;
        }

        let mut parts = Vec::new();
        let head = match self.space.nodes.get(node as usize)? {
            Node::Scalar { .. } | Node::Payload { .. } | Node::Index { .. } => {
                Head::Number(self.input.signed()?)
            }
            Node::Product {
                parts: declared, ..
            } => {
                parts = self.parts(declared.fields.iter().copied(), depth)?;
                Head::Product
            }
            Node::Sum { variants, .. } => {
                let index = u32::get(&mut self.input)?;
                let variant = variants.iter().find(|variant| variant.index == index)?;
                parts = self.parts(variant.parts.fields.iter().copied(), depth)?;
                Head::Variant(index)
            }
            Node::Optional { item, .. } => {
                let is_some = bool::get(&mut self.input)?;
                parts = self.parts(is_some.then_some(*item), depth)?;
                Head::Variant(is_some.into())
            }
            Node::Sequence { item, .. } => {
                let len = u16::get(&mut self.input)?.into();
                parts = self.parts(repeat_n(*item, len), depth)?;
                Head::Items
            }
            Node::Keyed { key, value, .. } => {
                let len = u16::get(&mut self.input)?.into();
                let values = value.iter().flat_map(|&value| repeat_n(value, len));
                parts = self.parts(repeat_n(*key, len).chain(values), depth)?;
                Head::Items
            }
            Node::Text { .. } => Head::Text(String::get(&mut self.input)?),
            Node::Pointer { heap, .. } => Head::Pointer(self.pointer(*heap)?),
            Node::Made { tapes, .. } => Head::Made(self.one_of(tapes)?),
            Node::Calls { first, later, .. } => {
                parts = self.calls(*first, *later, depth)?;
                Head::Calls
            }
        };
        Some(Term { node, head, parts })
    }

    /// Reads the parts of a term that lies at this depth.
    fn parts(
        &mut self,
        nodes: impl IntoIterator<Item = NodeId>,
        depth: usize,
    ) -> Option<Vec<Term>> {
        nodes
            .into_iter()
            .map(|node| self.term(node, depth + 1))
            .collect()
    }

    /// Reads the number of an object, and notes what kind of object is to come there.
    fn pointer(&mut self, heap: u32) -> Option<usize> {
        let number = usize::from(u16::get(&mut self.input)?);
        let item = self.space.heaps.get(heap as usize)?.item;
        if number >= self.object_nodes.len() {
            self.object_nodes.resize(number + 1, None);
        }
        self.object_nodes[number].get_or_insert(item);
        Some(number)
    }

    fn one_of(&mut self, tapes: &[Bytes]) -> Option<Vec<u8>> {
        let Bytes(tape) = tapes
            .iter()
            .find(|tape| self.input.0.starts_with(&tape.0))?;
        self.input.0 = &self.input.0[tape.len()..];
        Some(tape.clone())
    }

    fn calls(&mut self, constructor: NodeId, method: NodeId, depth: usize) -> Option<Vec<Term>> {
        let mut calls = vec![self.term(constructor, depth + 1)?];
        while *self.input.0.first()? != END_OF_CALLS {
            calls.push(self.term(method, depth + 1)?);
        }
        self.input.byte()?;
        Some(calls)
    }
}
