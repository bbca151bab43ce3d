//! The one candidate of a search, changed in place, with the stack of choices that the checker has read.
//!
//! Every part of the candidate has a cell. A choice that has not been read holds its first alternative, and
//! has no cells below it. Reading it pushes a frame and adds those cells. All of this is undone last in,
//! first out, so cells, memory and marks are plain stacks.

use super::shadow::{self, CONTENTS, SHAPE};
use crate::shape::{Kind, Place};
use crate::space::{Exposure, Node, NodeId, Space};
use std::ops::Range;

const NONE: u32 = u32::MAX;

pub(crate) struct Candidate {
    space: Space,
    cells: Vec<Cell>,
    /// For each address, the newest cell that starts there.
    heads: Vec<u32>,
    frames: Vec<Frame>,
    /// The cells whose marks changed, each with its marks before.
    trail: Vec<(u32, u8)>,
    /// The bytes of each frame's first alternative.
    saved: Vec<std::mem::MaybeUninit<u8>>,
    /// The pool of each object that the choices made so far have brought in.
    drawn: Vec<u32>,
    counts: Vec<u32>,
    /// The depth at which a pool was first overdrawn. The checker's answer then means nothing.
    overdrawn: Option<usize>,
    /// All cells before this one have been decided.
    decided: usize,
    places: Vec<Place>,
    tape: Vec<u8>,
}

struct Cell {
    place: Place,
    node: NodeId,
    alternative: u64,
    children: Range<u32>,
    /// The next older cell at the same address.
    below: u32,
    unread: u8,
    undecided: bool,
}

/// A choice that has been read, with the heights of the other stacks at that moment.
struct Frame {
    cell: u32,
    alternatives: u64,
    cells: usize,
    trail: usize,
    drawn: usize,
    saved: usize,
    memory: usize,
}

impl Candidate {
    /// The least candidate. Only one may exist at a time, because they share their memory.
    pub(crate) fn new(space: Space, kind: &'static Kind) -> Candidate {
        shadow::release(0);
        let mut candidate = Candidate {
            counts: vec![0; space.pools.len()],
            space,
            cells: Vec::new(),
            heads: vec![NONE; shadow::CAPACITY],
            frames: Vec::new(),
            trail: Vec::new(),
            saved: Vec::new(),
            drawn: Vec::new(),
            overdrawn: None,
            decided: 0,
            places: Vec::new(),
            tape: Vec::new(),
        };
        candidate.add(Place { address: shadow::allocate(kind.layout), kind }, candidate.space.root);
        candidate.write(0);
        if !candidate.cells[0].undecided && !candidate.expand(0) {
            candidate.overdrawn = Some(0);
        }
        candidate
    }

    pub(crate) fn root(&self) -> *const u8 {
        self.cells[0].place.address
    }

    /// The number of choices that have been read.
    pub(crate) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn alternatives(&self, depth: usize) -> u64 {
        self.frames[depth].alternatives
    }

    /// Notes that code can now see `size` bytes at `offset`: their `SHAPE`, or their `CONTENTS`.
    pub(crate) fn read_at(&mut self, offset: usize, size: usize, depth: u8) {
        let mut id = self.heads[offset];
        while id != NONE {
            if self.cells[id as usize].place.kind.layout.size() == size {
                if depth == SHAPE { self.read_shape(id) } else { self.read_contents(id) }
            }
            id = self.cells[id as usize].below;
        }
    }

    /// Reads the items of a slice. Each is the largest part that starts at its address and fits.
    pub(crate) fn read_items(&mut self, mut range: Range<usize>) {
        while range.start < range.end {
            let mut size = 1;
            let mut id = self.heads[range.start];
            while id != NONE {
                let cell = &self.cells[id as usize];
                if cell.place.kind.layout.size() <= range.len() {
                    size = size.max(cell.place.kind.layout.size());
                }
                id = cell.below;
            }
            self.read_at(range.start, size, CONTENTS);
            range.start += size;
        }
    }

    /// Reads all that can be seen without the user's tracked code: everything down to the next sealed type.
    pub(crate) fn read_contents(&mut self, id: u32) {
        if self.cells[id as usize].unread & CONTENTS == 0 {
            return;
        }
        self.decide(id);
        let cell = &self.cells[id as usize];
        if !self.space.node(cell.node).is_sealed() {
            cell.children.clone().for_each(|child| self.read_contents(child));
        }
        self.mark(id, SHAPE | CONTENTS);
    }

    /// Reads the length of a sequence or the variant of an `Option`, and all of anything else.
    fn read_shape(&mut self, id: u32) {
        let cell = &self.cells[id as usize];
        if cell.unread & SHAPE == 0 {
            return;
        }
        match self.space.node(cell.node) {
            Node::Sequence { .. } => self.decide(id),
            Node::Sum { exposure: Exposure::Container, .. } => self.decide(id),
            Node::Product { exposure: Exposure::Container, .. } => {}
            _ => self.read_contents(id),
        }
        self.mark(id, SHAPE);
    }

    pub(crate) fn read_everything(&mut self) {
        while self.decided < self.cells.len() && self.overdrawn.is_none() {
            self.decide(self.decided as u32);
            self.decided += 1;
        }
    }

    /// Whether no pool is overdrawn.
    pub(crate) fn is_possible(&self) -> bool {
        self.overdrawn.is_none()
    }

    /// Whether every pool holds its minimum. Meaningful once everything has been read.
    pub(crate) fn fills_pools(&self) -> bool {
        self.space.pools.iter().zip(&self.counts).all(|(pool, &count)| count >= pool.min)
    }

    /// Moves to the next candidate that differs in a choice that was read. False when there is none.
    pub(crate) fn advance(&mut self) -> bool {
        if let Some(depth) = self.overdrawn.take() {
            self.truncate(depth);
        }
        while let Some(frame) = self.frames.last() {
            let cell = &self.cells[frame.cell as usize];
            // A longer sequence draws no fewer objects than a shorter one.
            let monotonic = matches!(self.space.node(cell.node), Node::Sequence { .. });
            for alternative in cell.alternative + 1..frame.alternatives {
                if self.choose(alternative) {
                    return true;
                }
                if monotonic {
                    break;
                }
            }
            self.truncate(self.frames.len() - 1);
        }
        false
    }

    /// Gives the last choice read another alternative. False if that overdraws a pool.
    pub(crate) fn choose(&mut self, alternative: u64) -> bool {
        let id = self.rewind();
        self.cells[id as usize].alternative = alternative;
        self.write(id);
        self.expand(id)
    }

    /// Forgets all but the first `depth` choices, and gives the others their first alternative again.
    pub(crate) fn truncate(&mut self, depth: usize) {
        self.overdrawn = self.overdrawn.filter(|&overdrawn| overdrawn <= depth);
        while self.frames.len() > depth {
            let id = self.rewind();
            let frame = self.frames.pop().expect("there is a frame above the depth");
            let cell = &mut self.cells[id as usize];
            let bytes = &self.saved[frame.saved..];
            // SAFETY: these bytes were copied from this place, and nothing borrows the candidate.
            unsafe { cell.place.address.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
            self.saved.truncate(frame.saved);
            (cell.alternative, cell.undecided, cell.children) = (0, true, 0..0);
            self.set_marks(id, SHAPE | CONTENTS);
        }
    }

    /// Appends the candidate's tape. Everything must have been read.
    pub(crate) fn encode(&self, tape: &mut Vec<u8>) {
        self.encode_cell(0, &mut 0, tape);
    }

    fn encode_cell(&self, id: u32, payloads: &mut u64, tape: &mut Vec<u8>) {
        let cell = &self.cells[id as usize];
        let node = self.space.node(cell.node);
        if let Node::Payload { .. } = node {
            node.write_head(*payloads, tape);
            *payloads += 1;
        } else {
            node.write_head(cell.alternative, tape);
        }
        cell.children.clone().for_each(|child| self.encode_cell(child, payloads, tape));
    }

    fn decide(&mut self, id: u32) {
        let cell = &mut self.cells[id as usize];
        if !std::mem::take(&mut cell.undecided) {
            return;
        }
        let Place { address, kind } = cell.place;
        self.frames.push(Frame {
            cell: id,
            alternatives: self.space.node(cell.node).alternatives().unwrap_or(1),
            cells: self.cells.len(),
            trail: self.trail.len(),
            drawn: self.drawn.len(),
            saved: self.saved.len(),
            memory: shadow::top(),
        });
        // SAFETY: the place is that large, and padding is copied as possibly uninitialised.
        self.saved
            .extend_from_slice(unsafe { std::slice::from_raw_parts(address.cast(), kind.layout.size()) });
        if !self.expand(id) {
            self.overdrawn.get_or_insert(self.frames.len());
        }
    }

    /// Undoes all that followed the reading of the last choice, and returns its cell.
    fn rewind(&mut self) -> u32 {
        let &Frame { cell, cells, trail, drawn, memory, .. } = self.frames.last().expect("a choice was read");
        while self.trail.len() > trail {
            let (id, unread) = self.trail.pop().expect("the trail is not empty");
            self.set_marks(id, unread);
        }
        self.remove_cells(cells);
        for pool in self.drawn.drain(drawn..) {
            self.counts[pool as usize] -= 1;
        }
        shadow::release(memory);
        self.decided = self.decided.min(cell as usize);
        self.overdrawn = self.overdrawn.filter(|&overdrawn| overdrawn < self.frames.len());
        cell
    }

    fn write(&mut self, id: u32) {
        let cell = &self.cells[id as usize];
        self.tape.clear();
        self.space.write_least(cell.node, cell.alternative, &mut self.tape);
        // SAFETY: the place has this kind, and nothing borrows the candidate between runs of the checker.
        unsafe { (cell.place.kind.write)(cell.place.address, &self.tape) };
    }

    /// Adds the cells below a cell, down to the next choices. False if that overdraws a pool.
    fn expand(&mut self, id: u32) -> bool {
        let Cell { place, node, alternative, .. } = self.cells[id as usize];
        let mut fits = true;
        if let Some(pool) = self.space.node(node).parts(alternative).and_then(|parts| parts.pool) {
            self.drawn.push(pool);
            self.counts[pool as usize] += 1;
            fits = self.counts[pool as usize] <= self.space.pools[pool as usize].max;
        }
        let first = self.cells.len() as u32;
        let arity = self.space.node(node).arity(alternative);
        if arity > 0 {
            self.places.clear();
            // SAFETY: the place holds a value of this kind.
            unsafe { (place.kind.parts)(place.address, &mut self.places) };
            for position in 0..arity {
                self.add(self.places[position], self.space.node(node).child(alternative, position));
            }
        }
        let children = first..self.cells.len() as u32;
        self.cells[id as usize].children = children.clone();
        for child in children {
            if !self.cells[child as usize].undecided {
                fits &= self.expand(child);
            }
        }
        fits
    }

    fn add(&mut self, place: Place, node: NodeId) {
        let id = self.cells.len() as u32;
        let undecided = self.space.node(node).alternatives().is_some();
        let unread = if !undecided && self.space.node(node).is_sealed() { 0 } else { SHAPE | CONTENTS };
        let below = Self::offset(place).map_or(NONE, |offset| std::mem::replace(&mut self.heads[offset], id));
        self.cells.push(Cell { place, node, alternative: 0, children: 0..0, below, unread, undecided });
        self.publish(place);
    }

    fn remove_cells(&mut self, keep: usize) {
        while self.cells.len() > keep {
            let cell = self.cells.pop().expect("there is a cell above the limit");
            if let Some(offset) = Self::offset(cell.place) {
                self.heads[offset] = cell.below;
                self.publish(cell.place);
            }
        }
    }

    fn mark(&mut self, id: u32, read: u8) {
        let unread = self.cells[id as usize].unread;
        self.trail.push((id, unread));
        self.set_marks(id, unread & !read);
    }

    fn set_marks(&mut self, id: u32, unread: u8) {
        self.cells[id as usize].unread = unread;
        self.publish(self.cells[id as usize].place);
    }

    /// Brings the shadow byte of a place up to date with the cells that start there.
    fn publish(&self, place: Place) {
        let Some(offset) = Self::offset(place) else { return };
        let (mut unread, mut id) = (0, self.heads[offset]);
        while id != NONE {
            unread |= self.cells[id as usize].unread;
            id = self.cells[id as usize].below;
        }
        shadow::set_unread(offset, unread);
    }

    fn offset(place: Place) -> Option<usize> {
        shadow::offset(place.address)
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        self.remove_cells(0);
    }
}
