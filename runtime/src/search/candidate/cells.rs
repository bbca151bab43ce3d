//! The cells of a candidate: how they are added, written, and found by their address.
//!
//! Several cells can start at one address, as a struct and its first field do. They form a list:
//! [`head`] gives the newest, and each names the one [`Cell::below`] it. The shadow table's byte
//! for that address is the union of their marks.

use super::plan::{Image, Role};
use super::{Candidate, CellId, NONE, Undo};
use crate::global::Global;
use crate::memory::shadow;
use crate::shape::Place;
use crate::space::{Node, NodeId};
use crate::{running, switch};
use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ops::Range;

/// The most alternatives of one node whose bytes are kept.
const KEPT_IMAGES: u64 = 1024;

/// For each address, the newest cell that starts there, plus one. So zero stands for [`NONE`], and
/// the table takes no room in the program's file.
static HEADS: Global<[u32; shadow::CAPACITY]> = Global::new([0; shadow::CAPACITY]);

/// One part of the candidate.
pub(super) struct Cell {
    pub(super) place: Place,
    pub(super) alternative: u64,
    /// The cells of its parts. For a link, the cell that it leads to.
    pub(super) children: Range<CellId>,
    pub(super) node: NodeId,
    pub(super) size: u32,
    /// The next older cell at the same address.
    pub(super) below: CellId,
    /// The object that it lies in, if pointers lead to that.
    pub(super) object: CellId,
    pub(super) role: Role,
    /// The depths to which it has not been read, as flags of the shadow table.
    pub(super) unread: u8,
    /// What `unread` is before any read.
    pub(super) marks: u8,
    /// Whether making its choice is all there is to reading it.
    pub(super) is_leaf: bool,
    /// Whether it is a choice that has no frame.
    pub(super) is_undecided: bool,
    /// Whether it is no part of the value, as in an arena's item that no link has led to.
    pub(super) is_dormant: bool,
}

impl Cell {
    /// Whether a part starts within this cell's own bytes, and not behind a pointer.
    pub(super) fn contains(&self, part: &Cell) -> bool {
        let offset = part
            .place
            .address
            .addr()
            .wrapping_sub(self.place.address.addr());
        offset < self.size as usize
    }

    /// The object that a link leads to, unless it is null.
    #[inline]
    pub(super) fn target(&self) -> Option<CellId> {
        self.children.clone().next()
    }
}

/// The newest cell that starts at an offset of the candidate's memory.
#[inline(always)]
pub(super) fn head(offset: usize) -> CellId {
    // SAFETY: only the search's thread uses the table, and no reference to it is ever made.
    unsafe { (*HEADS.get())[offset].wrapping_sub(1) }
}

fn set_head(offset: usize, id: CellId) {
    // SAFETY: as in `head`.
    unsafe { (*HEADS.get())[offset] = id.wrapping_add(1) }
}

/// Copies a few bytes, without a call of `memcpy` for the sizes that scalars have.
///
/// # Safety
///
/// `from` and `to` must be two separate places of that size.
#[inline(always)]
pub(super) unsafe fn copy_small(from: *const u8, to: *mut u8, size: usize) {
    // Tests of ranges keep the optimiser from making a table of jumps, which costs more.
    // SAFETY: each branch copies the first `size` bytes, and no others.
    unsafe {
        if size == 4 {
            to.copy_from_nonoverlapping(from, 4);
        } else if (8..=16).contains(&size) {
            to.copy_from_nonoverlapping(from, 8);
            (to.add(size - 8)).copy_from_nonoverlapping(from.add(size - 8), 8);
        } else if size == 1 {
            to.copy_from_nonoverlapping(from, 1);
        } else {
            // The optimiser could otherwise fold all the branches into this one.
            to.copy_from_nonoverlapping(from, std::hint::black_box(size));
        }
    }
}

impl Candidate {
    /// Adds the cell of a place: unread, and not yet part of the value.
    pub(super) fn add(&mut self, place: Place, node: NodeId, object: CellId) -> CellId {
        let id = self.cells.len() as CellId;
        let plan = &self.plans[node as usize];

        // A part of no size may lie anywhere.
        let mut below = NONE;
        if let Some(offset) = shadow::offset(place.address) {
            below = head(offset);
            set_head(offset, id);
            shadow::set_unread(offset, shadow::unread(offset) | plan.marks);
        }
        if let Some(arena) = plan.arena {
            self.links.arenas[arena as usize].cell = id;
        }

        self.cells.push(Cell {
            place,
            alternative: 0,
            children: 0..0,
            node,
            size: place.kind.layout.size() as u32,
            below,
            object,
            role: plan.role,
            unread: plan.marks,
            marks: plan.marks,
            is_leaf: plan.is_leaf,
            is_undecided: plan.role != Role::Product,
            is_dormant: true,
        });
        id
    }

    /// Adds the cells below a new cell, down to the next choices.
    pub(super) fn grow(&mut self, id: CellId) {
        if !self.cells[id as usize].is_undecided {
            self.add_children(id);
        }
    }

    /// Adds the cells of the parts of a cell's current alternative, down to the next choices.
    pub(super) fn add_children(&mut self, id: CellId) {
        let Cell {
            place,
            node,
            alternative,
            object,
            ..
        } = self.cells[id as usize];
        let first = self.cells.len() as CellId;
        let arity = self.space.node(node).arity(alternative);
        if arity > 0 {
            self.list_parts(place);
            for position in 0..arity {
                let child = self.space.node(node).child(alternative, position);
                self.add(self.places[position], child, object);
            }
        }

        let children = first..self.cells.len() as CellId;
        self.cells[id as usize].children = children.clone();
        if self.narrowing.is_some() {
            self.note_children(id);
        }

        for child in children {
            self.grow(child);
        }
    }

    /// Fills `self.places` with the parts of a place of the candidate.
    pub(super) fn list_parts(&mut self, place: Place) {
        self.places.clear();
        // SAFETY: the place is a cell's, or lies in one, and has been written with its own kind.
        unsafe { (place.kind.parts)(place.address, &mut self.places) };
    }

    /// Removes all but the first `count` cells.
    pub(super) fn remove_cells(&mut self, count: usize) {
        while self.cells.len() > count {
            let cell = self.cells.pop().expect("there is a cell above the limit");
            if let Some(offset) = shadow::offset(cell.place.address) {
                set_head(offset, cell.below);
                self.publish(offset);
            }
        }
    }

    /// Makes a cell part of the value. False if that overdraws a pool.
    pub(super) fn enliven(&mut self, id: CellId) -> bool {
        let cell = &mut self.cells[id as usize];
        if cell.role == Role::Product {
            return self.enliven_children(id);
        }

        cell.is_dormant = false;
        self.live.push(id);
        self.trail.push(Undo::Live);
        true
    }

    /// Makes a cell's current alternative part of the value. False if that overdraws a pool.
    pub(super) fn enliven_children(&mut self, id: CellId) -> bool {
        let Cell {
            node,
            alternative,
            ref children,
            ..
        } = self.cells[id as usize];
        let mut children = children.clone();

        let parts = self.space.node(node).parts(alternative);
        if let Some(pool) = parts.and_then(|parts| parts.pool) {
            self.trail.push(Undo::Pool(pool));
            self.counts[pool as usize] += 1;
            if self.counts[pool as usize] > self.space.pools[pool as usize].max {
                return false;
            }
        }

        match self.plans[node as usize].arena {
            // An arena's items stay dormant until a link leads to them, but for a pinned first one.
            Some(arena) => {
                children.is_empty()
                    || !self.space.arenas[arena as usize].is_pinned
                    || self.draw_item(arena)
            }
            None => children.all(|child| self.enliven(child)),
        }
    }

    /// Builds a cell's alternative in its place. False if that has no value.
    pub(super) fn write(&mut self, id: CellId) -> bool {
        let cell = &self.cells[id as usize];
        self.tape.clear();
        self.space
            .write_least(cell.node, cell.alternative, &mut self.tape);
        self.write_tape(id)
    }

    /// Builds `self.tape` in a cell's place. False if it is a set or a map with two equal keys.
    pub(super) fn write_tape(&mut self, id: CellId) -> bool {
        let Cell { place, node, .. } = self.cells[id as usize];
        let is_written = {
            // Building may run the user's code, such as a key's `cmp`. That is no part of the run.
            let _unrecorded = switch::unwatched();
            let _paused = running::pause();
            // SAFETY: the place has this kind, and the checker has not looked at it yet.
            unsafe { (place.kind.write)(place.address, &self.tape) }
        };

        let node = self.space.node(node);
        if let Node::Keyed { .. } | Node::Made { .. } | Node::Sequence { .. } = node {
            // These may have asked the global allocator, which cannot unwind when the candidate's
            // memory is full. This does.
            shadow::allocate(Layout::new::<()>());
        }

        // A set further in is judged when its own choice is made.
        is_written || !matches!(node, Node::Keyed { .. })
    }

    /// Writes an alternative that owns no memory, by copying the bytes that it had the last time.
    #[inline(always)]
    pub(super) fn write_plain(&mut self, id: CellId) -> bool {
        let cell = &self.cells[id as usize];
        match self.plans[cell.node as usize]
            .images
            .get(cell.alternative as usize)
        {
            // SAFETY: the image was copied from a place of this kind.
            Some(image) => unsafe {
                copy_small(
                    image.as_ptr().cast(),
                    cell.place.address,
                    cell.size as usize,
                )
            },
            None => self.learn_images(id),
        }
        true
    }

    /// Builds each alternative up to the cell's own, and keeps its bytes.
    #[inline(never)]
    fn learn_images(&mut self, id: CellId) {
        let Cell {
            place,
            node,
            alternative,
            size,
            ..
        } = self.cells[id as usize];
        if alternative >= KEPT_IMAGES || size as usize > size_of::<Image>() {
            self.write(id);
            return;
        }

        let first_missing = self.plans[node as usize].images.len() as u64;
        for missing in first_missing..=alternative {
            self.cells[id as usize].alternative = missing;
            self.write(id);

            let mut image: Image = [MaybeUninit::uninit(); _];
            // SAFETY: the place is no larger than an image.
            unsafe { copy_small(place.address, image.as_mut_ptr().cast(), size as usize) };
            self.plans[node as usize].images.push(image);
        }
    }

    #[inline(always)]
    pub(super) fn set_marks(&mut self, id: CellId, unread: u8) {
        let cell = &mut self.cells[id as usize];
        cell.unread = unread;
        if let Some(offset) = shadow::offset(cell.place.address) {
            self.publish(offset);
        }
    }

    /// Brings the shadow byte of an address up to date with the cells that start there.
    #[inline(always)]
    fn publish(&self, offset: usize) {
        let mut unread = 0;
        let mut id = head(offset);
        while let Some(cell) = self.cells.get(id as usize) {
            unread |= cell.unread;
            id = cell.below;
        }
        shadow::set_unread(offset, unread);
    }
}
