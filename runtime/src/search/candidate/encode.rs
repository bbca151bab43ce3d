//! Writes the candidate's tape. Objects are numbered by where they stand in the value, not by when the checker
//! came to them, so one value has one tape whatever the checker.

use super::plan::Class;
use super::{Candidate, NONE};
use crate::space::Node;
use crate::wire::Wire;

#[derive(Default)]
pub(super) struct Encoder {
    tape: Vec<u8>,
    /// The depth from which the choices were each one byte of `tape`, if that is a tape of this search.
    bytes_from: Option<usize>,
    /// The least depth that has changed since.
    changed: usize,
    /// By cell: for a choice its position on the tape, and for an object or an item its number.
    positions: Vec<u32>,
    numbers: Vec<u32>,
    /// The items of each arena, by number.
    items: Vec<Vec<u32>>,
    queue: Vec<u32>,
    payloads: u64,
}

impl Encoder {
    #[inline(always)]
    pub(super) fn note_change(&mut self, depth: usize) {
        self.changed = self.changed.min(depth);
    }

    pub(super) fn forget(&mut self) {
        self.bytes_from = None;
    }
}

impl Candidate {
    #[inline]
    pub(crate) fn has_same_shape(&self) -> bool {
        self.encoder
            .bytes_from
            .is_some_and(|depth| depth <= self.encoder.changed)
    }

    /// Everything must have been read.
    #[inline]
    pub(crate) fn encode(&mut self) -> &[u8] {
        let (is_patched, encoder) = (self.has_same_shape(), &mut self.encoder);
        if is_patched {
            for frame in self.frames.iter().skip(encoder.changed) {
                let cell = &self.cells[frame.cell as usize];
                encoder.tape[encoder.positions[frame.cell as usize] as usize] =
                    self.plans[cell.node as usize].bytes[cell.alternative as usize];
            }
        } else {
            let mut encoder = std::mem::take(encoder);
            self.encode_anew(&mut encoder);
            self.encoder = encoder;
        }
        self.encoder.changed = usize::MAX;
        &self.encoder.tape
    }

    fn encode_anew(&self, encoder: &mut Encoder) {
        encoder.tape.clear();
        encoder.payloads = 0;
        encoder.positions.resize(self.cells.len(), 0);
        encoder.numbers.clear();
        encoder.numbers.resize(self.cells.len(), NONE);
        if !self.space.arenas.is_empty() {
            encoder.items.resize(self.space.arenas.len(), Vec::new());
            encoder.items.iter_mut().for_each(Vec::clear);
            self.traverse(encoder, Self::number_items);
            // Pointers' objects were numbered only to be visited once.
            for &cell in encoder
                .queue
                .iter()
                .filter(|&&cell| self.cells[cell as usize].object == cell)
            {
                encoder.numbers[cell as usize] = NONE;
            }
        }
        self.traverse(encoder, Self::encode_cell);
        let is_longer = |frame: &super::Frame| {
            self.plans[self.cells[frame.cell as usize].node as usize]
                .bytes
                .is_empty()
        };
        encoder.bytes_from = Some(
            self.frames
                .iter()
                .rposition(is_longer)
                .map_or(0, |depth| depth + 1),
        );
    }

    /// Visits the root, and then each cell that a visit adds to the queue.
    fn traverse(&self, encoder: &mut Encoder, visit: impl Fn(&Self, u32, &mut Encoder)) {
        encoder.queue.clear();
        encoder.queue.push(0);
        let mut next = 0;
        while let Some(&cell) = encoder.queue.get(next) {
            visit(self, cell, encoder);
            next += 1;
        }
    }

    fn number_items(&self, id: u32, encoder: &mut Encoder) {
        let cell = &self.cells[id as usize];
        let mut number = |arena: u32, item: u32| {
            let first = self.cells[self.links.arenas[arena as usize].cell as usize]
                .children
                .start;
            for item in self.space.arenas[arena as usize]
                .is_pinned
                .then_some(first)
                .into_iter()
                .chain([item])
            {
                if encoder.numbers[item as usize] == NONE {
                    encoder.numbers[item as usize] = encoder.items[arena as usize].len() as u32;
                    encoder.items[arena as usize].push(item);
                    encoder.queue.push(item);
                }
            }
        };
        match (cell.class, self.plans[cell.node as usize].arena) {
            _ if cell.children.is_empty() => {}
            (Class::Index { arena }, _) => number(arena, cell.children.start),
            (_, Some(arena)) if self.space.arenas[arena as usize].is_pinned => {
                number(arena, cell.children.start)
            }
            (_, Some(_)) => {}
            (Class::Pointer { .. }, _) => drop(encoder.object_number(cell.children.start)),
            _ => cell
                .children
                .clone()
                .for_each(|child| self.number_items(child, encoder)),
        }
    }

    fn encode_cell(&self, id: u32, encoder: &mut Encoder) {
        let cell = &self.cells[id as usize];
        let (plan, node) = (&self.plans[cell.node as usize], self.space.node(cell.node));
        encoder.positions[id as usize] = encoder.tape.len() as u32;
        if let Some(&byte) = plan.bytes.get(cell.alternative as usize) {
            return encoder.tape.push(byte);
        }
        match (cell.class, cell.children.clone().next()) {
            (Class::Index { .. }, Some(item)) => {
                let alternative = plan.alternatives + u64::from(encoder.numbers[item as usize]);
                return self
                    .space
                    .write_head(cell.node, alternative, &mut encoder.tape);
            }
            (Class::Pointer { .. }, Some(object)) => {
                encoder
                    .tape
                    .extend(matches!(node, Node::Optional { .. }).then_some(1));
                return encoder.object_number(object).put(&mut encoder.tape);
            }
            _ if matches!(node, Node::Payload { .. }) => {
                self.space
                    .write_head(cell.node, encoder.payloads, &mut encoder.tape);
                encoder.payloads += 1;
            }
            _ => self
                .space
                .write_head(cell.node, cell.alternative, &mut encoder.tape),
        }
        let Some(arena) = plan.arena else {
            return cell
                .children
                .clone()
                .for_each(|child| self.encode_cell(child, encoder));
        };
        for (position, item) in cell.children.clone().enumerate() {
            match encoder.items[arena as usize].get(position) {
                Some(&item) => self.encode_cell(item, encoder),
                None => {
                    self.space
                        .write_least(self.cells[item as usize].node, 0, &mut encoder.tape)
                }
            }
        }
    }
}

impl Encoder {
    /// Numbers start at 1, because the root is first in the queue.
    fn object_number(&mut self, object: u32) -> u32 {
        if self.numbers[object as usize] == NONE {
            self.numbers[object as usize] = self.queue.len() as u32;
            self.queue.push(object);
        }
        self.numbers[object as usize]
    }
}
