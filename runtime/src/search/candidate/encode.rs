//! Writes the candidate's tape.
//!
//! The search numbers objects by when the checker came to them. On a tape they are numbered by
//! where they stand in the value, so that one value has one tape whatever the checker.
//!
//! One value mostly differs from the last only in a few small numbers, each of which is one byte of
//! the tape. Those bytes are then patched, and the value is not walked at all.

#![forbid(unsafe_code)]

use super::plan::Role;
use super::{Candidate, CellId, Frame, NONE, ROOT};
use crate::space::Node;
use crate::wire::Wire;

#[derive(Default)]
pub(super) struct Encoder {
    tape: Vec<u8>,
    /// Each choice from this depth on is one byte of `tape`. `None` if that is out of date.
    patchable_from: Option<usize>,
    /// The least depth at which a choice has changed since `tape` was written.
    changed_from: usize,
    /// By cell, its position on the tape.
    positions: Vec<u32>,
    /// By cell, the number of an object or of an arena's item.
    numbers: Vec<u32>,
    /// The items of each arena, by number.
    items: Vec<Vec<CellId>>,
    /// The root, and the objects that have been mentioned.
    queue: Vec<CellId>,
    /// The number of payloads on the tape so far.
    payloads: u64,
}

impl Encoder {
    #[inline(always)]
    pub(super) fn note_change(&mut self, depth: usize) {
        self.changed_from = self.changed_from.min(depth);
    }

    /// Says that the candidate has changed in some other way than by advancing.
    pub(super) fn forget(&mut self) {
        self.patchable_from = None;
    }

    /// Numbers an object when it is first mentioned: from 1, since the root is first in the queue.
    fn object_number(&mut self, object: CellId) -> u32 {
        if self.numbers[object as usize] == NONE {
            self.numbers[object as usize] = self.queue.len() as u32;
            self.queue.push(object);
        }
        self.numbers[object as usize]
    }

    /// Numbers an arena's item when it is first mentioned.
    fn number_item(&mut self, arena: u32, item: CellId) {
        if self.numbers[item as usize] == NONE {
            let items = &mut self.items[arena as usize];
            self.numbers[item as usize] = items.len() as u32;
            items.push(item);
            self.queue.push(item);
        }
    }
}

impl Candidate {
    /// Whether the last tape can be patched into this candidate's.
    #[inline]
    pub(crate) fn has_same_shape(&self) -> bool {
        self.encoder
            .patchable_from
            .is_some_and(|depth| depth <= self.encoder.changed_from)
    }

    /// Everything must have been read.
    #[inline]
    pub(crate) fn encode(&mut self) -> &[u8] {
        if self.has_same_shape() {
            let encoder = &mut self.encoder;
            for frame in self.frames.iter().skip(encoder.changed_from) {
                let cell = &self.cells[frame.cell as usize];
                let position = encoder.positions[frame.cell as usize] as usize;
                encoder.tape[position] =
                    self.plans[cell.node as usize].bytes[cell.alternative as usize];
            }
        } else {
            let mut encoder = std::mem::take(&mut self.encoder);
            self.encode_anew(&mut encoder);
            self.encoder = encoder;
        }

        self.encoder.changed_from = usize::MAX;
        &self.encoder.tape
    }

    fn encode_anew(&self, encoder: &mut Encoder) {
        encoder.tape.clear();
        encoder.payloads = 0;
        encoder.positions.resize(self.cells.len(), 0);
        encoder.numbers.clear();
        encoder.numbers.resize(self.cells.len(), NONE);

        // An arena may come before the indices into it, so its items are numbered beforehand.
        if !self.space.arenas.is_empty() {
            self.number_arenas(encoder);
        }
        self.traverse(encoder, Self::encode_cell);

        let is_unpatchable = |frame: &Frame| {
            let node = self.cells[frame.cell as usize].node;
            self.plans[node as usize].bytes.is_empty()
        };
        let last_unpatchable = self.frames.iter().rposition(is_unpatchable);
        encoder.patchable_from = Some(last_unpatchable.map_or(0, |depth| depth + 1));
    }

    fn number_arenas(&self, encoder: &mut Encoder) {
        encoder.items.resize(self.space.arenas.len(), Vec::new());
        for items in &mut encoder.items {
            items.clear();
        }
        self.traverse(encoder, Self::number_items);

        // The objects of pointers were numbered only so that each would be visited once.
        for &cell in &encoder.queue {
            if self.cells[cell as usize].object == cell {
                encoder.numbers[cell as usize] = NONE;
            }
        }
    }

    /// Visits the root, and then each cell that a visit adds to the queue.
    fn traverse(&self, encoder: &mut Encoder, visit: impl Fn(&Self, CellId, &mut Encoder)) {
        encoder.queue.clear();
        encoder.queue.push(ROOT);

        let mut next = 0;
        while let Some(&cell) = encoder.queue.get(next) {
            visit(self, cell, encoder);
            next += 1;
        }
    }

    /// Numbers the items that the indices at and below a cell lead to.
    fn number_items(&self, id: CellId, encoder: &mut Encoder) {
        let cell = &self.cells[id as usize];
        if cell.children.is_empty() {
            return;
        }

        match (cell.role, self.plans[cell.node as usize].arena) {
            (Role::Index { arena }, _) => {
                self.number_pinned_item(arena, encoder);
                encoder.number_item(arena, cell.children.start);
            }
            (_, Some(arena)) => self.number_pinned_item(arena, encoder),
            (Role::Pointer { .. }, _) => _ = encoder.object_number(cell.children.start),
            _ => {
                for child in cell.children.clone() {
                    self.number_items(child, encoder);
                }
            }
        }
    }

    /// A pinned item stays the first, whichever is mentioned first.
    fn number_pinned_item(&self, arena: u32, encoder: &mut Encoder) {
        if self.space.arenas[arena as usize].is_pinned {
            let items = self.links.arenas[arena as usize].cell;
            encoder.number_item(arena, self.cells[items as usize].children.start);
        }
    }

    fn encode_cell(&self, id: CellId, encoder: &mut Encoder) {
        let cell = &self.cells[id as usize];
        let plan = &self.plans[cell.node as usize];
        let node = self.space.node(cell.node);
        encoder.positions[id as usize] = encoder.tape.len() as u32;
        if let Some(&byte) = plan.bytes.get(cell.alternative as usize) {
            return encoder.tape.push(byte);
        }

        match (cell.role, cell.target()) {
            (Role::Index { .. }, Some(item)) => {
                let alternative = plan.alternatives + u64::from(encoder.numbers[item as usize]);
                return self
                    .space
                    .write_head(cell.node, alternative, &mut encoder.tape);
            }
            (Role::Pointer { .. }, Some(object)) => {
                if let Node::Optional { .. } = node {
                    true.put(&mut encoder.tape);
                }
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
            for child in cell.children.clone() {
                self.encode_cell(child, encoder);
            }
            return;
        };

        // The items in use come in the order of their numbers, and least values fill the rest.
        for (number, slot) in cell.children.clone().enumerate() {
            match encoder.items[arena as usize].get(number) {
                Some(&item) => self.encode_cell(item, encoder),
                None => {
                    self.space
                        .write_least(self.cells[slot as usize].node, 0, &mut encoder.tape)
                }
            }
        }
    }
}
