//! A tape as a tree, for code that compares values or edits them.

use crate::space::{Domain, Node, NodeId, Space};
use crate::wire::{self, Reader, Wire};

/// Tapes that nest deeper than this are not read.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Value {
    /// The root, and then the objects that pointers lead to, by number.
    pub objects: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub node: NodeId,
    pub head: Head,
    /// A map has its keys before its values, and a sequence of calls its constructor before its methods.
    pub parts: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Head {
    Product,
    /// A scalar, a payload or an index.
    Number(i128),
    /// By its position in the declaration.
    Variant(u32),
    /// The length follows from the parts.
    Items,
    Text(String),
    /// The number of an object, or 0.
    Pointer(usize),
    /// The tape of a value that a function makes.
    Made(Vec<u8>),
    Calls,
}

impl Value {
    /// `None` if the tape does not fit the space's structure. Its numbers and lengths may be out of bounds.
    pub fn read(space: &Space, tape: &[u8]) -> Option<Value> {
        let mut parser = Parser {
            space,
            input: Reader(tape),
            nodes: vec![Some(space.root)],
        };
        let mut objects = Vec::new();
        while let Some(&node) = parser.nodes.get(objects.len()) {
            objects.push(parser.term(node?, 0)?);
        }
        parser.input.is_empty().then_some(Value { objects })
    }

    /// Objects that no pointer leads to any more are left out.
    pub fn tape(&self, space: &Space) -> Vec<u8> {
        let (mut order, mut tape, mut next) = (vec![0], Vec::new(), 0);
        while let Some(&object) = order.get(next) {
            self.objects[object].write(space, &mut order, &mut tape);
            next += 1;
        }
        tape
    }

    /// The sum over all choices of how far each is from its first alternative. A link counts 1 unless it is null.
    pub fn size(&self, space: &Space) -> u64 {
        self.objects
            .iter()
            .map(|object| object.total_size(space))
            .fold(0, u64::saturating_add)
    }

    /// The depth as SmallCheck counts it. The value must hold no links.
    pub fn depth(&self, space: &Space) -> u64 {
        self.objects[0].depth(space)
    }

    pub fn for_each_term(&mut self, mut change: impl FnMut(&mut Term)) {
        let mut stack: Vec<&mut Term> = self.objects.iter_mut().rev().collect();
        while let Some(term) = stack.pop() {
            change(term);
            stack.extend(term.parts.iter_mut().rev());
        }
    }

    /// Bytes that are equal for values which differ only in their payloads, or in how arenas are numbered.
    pub fn identity(mut self, space: &Space) -> Vec<u8> {
        let mut arenas = vec![Vec::new(); space.arenas.len()];
        self.for_each_term(|term| {
            if let Node::Payload { .. } = space.node(term.node) {
                term.head = Head::Product;
            }
        });
        self.for_each_term(|term| {
            if let Some(arena) = space
                .arenas
                .iter()
                .position(|arena| arena.node == term.node)
            {
                arenas[arena] = std::mem::take(&mut term.parts);
            }
        });
        // Each item joins the objects when an index first leads to it.
        let mut numbers: Vec<Vec<usize>> =
            arenas.iter().map(|items| vec![0; items.len()]).collect();
        let pinned = space
            .arenas
            .iter()
            .zip(0..)
            .filter(|(arena, at)| arena.is_pinned && !arenas[*at].is_empty());
        let mut items: Vec<(usize, usize)> = pinned.map(|(_, arena)| (arena, 0)).collect();
        items
            .iter()
            .zip(1..)
            .for_each(|(&(arena, _), number)| numbers[arena][0] = number);
        let (mut identity, mut next) = (Vec::new(), 0);
        loop {
            self.for_each_term(|term| {
                if let (&Node::Index { arena, base, .. }, Head::Number(index)) =
                    (space.node(term.node), &term.head)
                    && let Ok(position) = usize::try_from(index - base)
                    && let Some(number) = numbers[arena as usize].get_mut(position)
                {
                    if *number == 0 {
                        items.push((arena as usize, position));
                        *number = items.len();
                    }
                    term.head = Head::Number(i128::MIN + *number as i128);
                }
            });
            identity.append(&mut self.tape(space));
            let Some(&(arena, position)) = items.get(next) else {
                break;
            };
            (self, next) = (
                Value {
                    objects: vec![arenas[arena][position].clone()],
                },
                next + 1,
            );
        }
        for (items, numbers) in arenas.iter().zip(&numbers) {
            items.len().put(&mut identity);
            let unreached = items
                .iter()
                .zip(numbers)
                .filter(|(_, number)| **number == 0);
            unreached.for_each(|(item, _)| item.write(space, &mut Vec::new(), &mut identity));
        }
        identity
    }
}

impl Term {
    /// A term that holds no pointer.
    pub(crate) fn read(space: &Space, node: NodeId, tape: &[u8]) -> Option<Term> {
        Parser {
            space,
            input: Reader(tape),
            nodes: Vec::new(),
        }
        .term(node, 0)
    }

    pub(crate) fn total_size(&self, space: &Space) -> u64 {
        self.parts
            .iter()
            .map(|part| part.total_size(space))
            .fold(self.size(space), u64::saturating_add)
    }

    /// Calls `visit` on this term, and then on all below it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Term)) {
        visit(self);
        self.parts.iter().for_each(|part| part.walk(visit));
    }

    fn size(&self, space: &Space) -> u64 {
        let beyond = |len: usize, min: u32| (len as u64).saturating_sub(min.into());
        match (space.node(self.node), &self.head) {
            (Node::Scalar { domain }, Head::Number(number)) => {
                domain.position(*number).unwrap_or(domain.size())
            }
            (Node::Index { null, .. }, Head::Number(index)) => (*null != Some(*index)).into(),
            (_, Head::Pointer(number)) => (*number > 0).into(),
            (Node::Sum { variants, .. }, Head::Variant(index)) => variants
                .iter()
                .take_while(|variant| variant.index != *index)
                .count() as u64,
            (Node::Optional { item, .. }, Head::Variant(index)) => {
                u64::from(*index > 0 && matches!(space.node(*item), Node::Scalar { .. }))
            }
            (Node::Sequence { min, .. }, _) => beyond(self.parts.len(), *min),
            (Node::Keyed { min, value, .. }, _) => {
                beyond(self.parts.len() >> usize::from(value.is_some()), *min)
            }
            (Node::Text { min, chars, .. }, Head::Text(text)) => {
                let position = |c: char| chars.position(c as i128).unwrap_or(chars.size());
                beyond(text.chars().count(), *min) + text.chars().map(position).sum::<u64>()
            }
            (Node::Made { tapes, .. }, Head::Made(tape)) => {
                tapes.iter().take_while(|other| other.0 != *tape).count() as u64
            }
            (_, Head::Calls) => beyond(self.parts.len(), 1),
            _ => 0,
        }
    }

    pub(crate) fn depth(&self, space: &Space) -> u64 {
        let parts = self.parts.iter().map(|part| part.depth(space));
        let of_list = |items: &mut dyn Iterator<Item = u64>, len: usize| {
            items
                .enumerate()
                .map(|(position, depth)| depth.saturating_add(1 + (position % len) as u64))
                .max()
        };
        let deepest = match (space.node(self.node), &self.head) {
            (Node::Text { chars, .. }, Head::Text(text)) => of_list(
                &mut text.chars().map(|c| chars.position(c as i128).unwrap_or(0)),
                usize::MAX,
            ),
            (Node::Keyed { value: Some(_), .. }, _) => {
                of_list(&mut { parts }, self.parts.len() / 2)
            }
            (_, Head::Items) => of_list(&mut { parts }, usize::MAX),
            (_, Head::Variant(_)) => parts.max().map(|depth| depth.saturating_add(1)),
            (_, Head::Number(_)) => Some(self.size(space)),
            _ => parts.max(),
        };
        deepest.unwrap_or(0)
    }

    /// `order` holds the objects that have been mentioned, by their new number.
    fn write(&self, space: &Space, order: &mut Vec<usize>, tape: &mut Vec<u8>) {
        match &self.head {
            Head::Product | Head::Calls => {}
            Head::Number(number) => wire::put_signed(tape, *number),
            Head::Variant(index) => index.put(tape),
            Head::Items => {
                let is_map = matches!(space.node(self.node), Node::Keyed { value: Some(_), .. });
                (self.parts.len() >> usize::from(is_map)).put(tape)
            }
            Head::Text(text) => text.put(tape),
            Head::Pointer(number) => {
                let known = order.iter().position(|object| object == number);
                known.unwrap_or(order.len()).put(tape);
                order.extend(known.is_none().then_some(number));
            }
            Head::Made(bytes) => tape.extend(bytes),
        }
        self.parts
            .iter()
            .for_each(|part| part.write(space, order, tape));
        tape.extend((self.head == Head::Calls).then_some(0));
    }
}

impl Domain {
    pub fn position(&self, value: i128) -> Option<u64> {
        match self {
            Domain::Range { low, high } => u64::try_from(value.abs_diff(*low))
                .ok()
                .filter(|_| (low..=high).contains(&&value)),
            Domain::List { values } => values
                .iter()
                .position(|&each| each == value)
                .map(|at| at as u64),
        }
    }
}

struct Parser<'a> {
    space: &'a Space,
    input: Reader<'a>,
    /// The node of each object that has been mentioned.
    nodes: Vec<Option<NodeId>>,
}

impl Parser<'_> {
    fn all(&mut self, nodes: impl IntoIterator<Item = NodeId>, depth: usize) -> Option<Vec<Term>> {
        nodes
            .into_iter()
            .map(|node| self.term(node, depth + 1))
            .collect()
    }

    fn term(&mut self, node: NodeId, depth: usize) -> Option<Term> {
        let (head, parts) = match self
            .space
            .nodes
            .get(node as usize)
            .filter(|_| depth < MAX_DEPTH)?
        {
            Node::Scalar { .. } | Node::Payload { .. } | Node::Index { .. } => {
                (Head::Number(self.input.signed()?), Vec::new())
            }
            Node::Product { parts, .. } => (
                Head::Product,
                self.all(parts.fields.iter().copied(), depth)?,
            ),
            Node::Sum { variants, .. } => {
                let index = u32::get(&mut self.input)?;
                let variant = variants.iter().find(|variant| variant.index == index)?;
                (
                    Head::Variant(index),
                    self.all(variant.parts.fields.iter().copied(), depth)?,
                )
            }
            Node::Optional { item, .. } => {
                let is_some = bool::get(&mut self.input)?;
                (
                    Head::Variant(is_some.into()),
                    self.all(is_some.then_some(*item), depth)?,
                )
            }
            Node::Sequence { item, .. } => {
                let len = u16::get(&mut self.input)?;
                (Head::Items, self.all((0..len).map(|_| *item), depth)?)
            }
            Node::Keyed { key, value, .. } => {
                let len = u16::get(&mut self.input)?;
                let sides = [*key].into_iter().chain(*value);
                (
                    Head::Items,
                    self.all(sides.flat_map(|side| (0..len).map(move |_| side)), depth)?,
                )
            }
            Node::Text { .. } => (Head::Text(String::get(&mut self.input)?), Vec::new()),
            Node::Pointer { heap, .. } => {
                let number = usize::from(u16::get(&mut self.input)?);
                self.nodes.resize(self.nodes.len().max(number + 1), None);
                self.nodes[number].get_or_insert(self.space.heaps.get(*heap as usize)?.item);
                (Head::Pointer(number), Vec::new())
            }
            Node::Made { tapes, .. } => {
                let tape = &tapes
                    .iter()
                    .find(|tape| self.input.0.starts_with(&tape.0))?
                    .0;
                self.input.0 = &self.input.0[tape.len()..];
                (Head::Made(tape.clone()), Vec::new())
            }
            Node::Calls { first, later, .. } => {
                let mut parts = self.all([*first], depth)?;
                while *self.input.0.first()? != 0 {
                    parts.push(self.term(*later, depth + 1)?);
                }
                self.input.byte().and(Some((Head::Calls, parts)))?
            }
        };
        Some(Term { node, head, parts })
    }
}
