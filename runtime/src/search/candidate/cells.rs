//! The cells of a candidate: how they are added, written, and found by their address.

use super::plan::{Class, Image};
use super::{Candidate, NONE, Undo};
use crate::global::Global;
use crate::search::{run, shadow};
use crate::shape::Place;
use crate::space::{Node, NodeId};
use std::mem::MaybeUninit;
use std::ops::Range;

/// The most alternatives of one node whose bytes are kept.
const KEPT_IMAGES: u64 = 1024;

/// For each address, the newest cell that starts there, plus one.
static HEADS: Global<[u32; shadow::CAPACITY]> = Global::new([0; shadow::CAPACITY]);

pub(super) struct Cell {
    pub(super) place: Place,
    pub(super) alternative: u64,
    /// For a link, the cell that it leads to.
    pub(super) children: Range<u32>,
    pub(super) node: NodeId,
    pub(super) size: u32,
    /// The next older cell at the same address.
    pub(super) below: u32,
    /// The cell of the pointers' object that it lies in.
    pub(super) object: u32,
    pub(super) class: Class,
    pub(super) unread: u8,
    /// What is unread while nothing has been read.
    pub(super) marks: u8,
    pub(super) is_leaf: bool,
    pub(super) is_undecided: bool,
    /// Whether it lies in an arena's item that no link has led to.
    pub(super) is_dormant: bool,
}

#[inline(always)]
pub(super) fn head(offset: usize) -> u32 {
    // SAFETY: only the search's thread uses the table, and it holds no reference to it.
    unsafe { (*HEADS.get())[offset].wrapping_sub(1) }
}

fn set_head(offset: usize, id: u32) {
    // SAFETY: as in `head`.
    unsafe { (*HEADS.get())[offset] = id.wrapping_add(1) }
}

/// Copies up to 16 bytes, without a call for the sizes that scalars have.
#[inline(always)]
pub(super) unsafe fn copy_small(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller passes two separate places of that size.
    unsafe {
        match size {
            8 => to.copy_from_nonoverlapping(from, 8),
            16 => to.copy_from_nonoverlapping(from, 16),
            4 => to.copy_from_nonoverlapping(from, 4),
            1 => to.copy_from_nonoverlapping(from, 1),
            _ => to.copy_from_nonoverlapping(from, std::hint::black_box(size)),
        }
    }
}

impl Candidate {
    pub(super) fn add(&mut self, place: Place, node: NodeId, object: u32) -> u32 {
        let (id, plan) = (self.cells.len() as u32, &self.plans[node as usize]);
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
            class: plan.class,
            unread: plan.marks,
            marks: plan.marks,
            is_leaf: plan.is_leaf,
            is_undecided: plan.class != Class::Product,
            is_dormant: true,
        });
        id
    }

    /// Adds the cells below a new cell, down to the next choices.
    pub(super) fn grow(&mut self, id: u32) {
        if !self.cells[id as usize].is_undecided {
            self.add_children(id);
        }
    }

    pub(super) fn add_children(&mut self, id: u32) {
        let Cell {
            place,
            node,
            alternative,
            object,
            ..
        } = self.cells[id as usize];
        let (first, arity) = (
            self.cells.len() as u32,
            self.space.node(node).arity(alternative),
        );
        if arity > 0 {
            self.list_parts(place);
            for position in 0..arity {
                self.add(
                    self.places[position],
                    self.space.node(node).child(alternative, position),
                    object,
                );
            }
        }
        let children = first..self.cells.len() as u32;
        self.cells[id as usize].children = children.clone();
        if self.narrowing.is_some() {
            self.note_children(id);
        }
        children.for_each(|child| self.grow(child));
    }

    pub(super) fn list_parts(&mut self, place: Place) {
        self.places.clear();
        // SAFETY: the place holds a value of this kind.
        unsafe { (place.kind.parts)(place.address, &mut self.places) };
    }

    pub(super) fn remove_cells(&mut self, keep: usize) {
        while self.cells.len() > keep {
            let cell = self.cells.pop().expect("there is a cell above the limit");
            if let Some(offset) = shadow::offset(cell.place.address) {
                set_head(offset, cell.below);
                self.publish(offset);
            }
        }
    }

    /// Makes a cell part of the value. False if that overdraws a pool.
    pub(super) fn enliven(&mut self, id: u32) -> bool {
        let cell = &mut self.cells[id as usize];
        if cell.class == Class::Product {
            return self.enliven_children(id);
        }
        cell.is_dormant = false;
        self.live.push(id);
        self.trail.push(Undo::Live);
        true
    }

    pub(super) fn enliven_children(&mut self, id: u32) -> bool {
        let Cell {
            node,
            alternative,
            ref children,
            ..
        } = self.cells[id as usize];
        let mut children = children.clone();
        if let Some(pool) = self
            .space
            .node(node)
            .parts(alternative)
            .and_then(|parts| parts.pool)
        {
            self.trail.push(Undo::Pool(pool));
            self.counts[pool as usize] += 1;
            if self.counts[pool as usize] > self.space.pools[pool as usize].max {
                return false;
            }
        }
        match self.plans[node as usize].arena {
            Some(arena) => {
                children.is_empty()
                    || !self.space.arenas[arena as usize].is_pinned
                    || self.draw_item(arena)
            }
            None => children.all(|child| self.enliven(child)),
        }
    }

    /// Builds a cell's alternative in its place. False if that has no value.
    pub(super) fn write(&mut self, id: u32) -> bool {
        let cell = &self.cells[id as usize];
        self.tape.clear();
        self.space
            .write_least(cell.node, cell.alternative, &mut self.tape);
        self.write_tape(id)
    }

    pub(super) fn write_tape(&mut self, id: u32) -> bool {
        let Cell { place, node, .. } = self.cells[id as usize];
        // SAFETY: the place has this kind, and the checker has not looked at it yet.
        let is_written = run::paused(|| unsafe { (place.kind.write)(place.address, &self.tape) });
        if let Node::Keyed { .. } | Node::Made { .. } | Node::Sequence { .. } =
            self.space.node(node)
        {
            // These may have asked the allocator, which cannot unwind when the memory is full.
            shadow::allocate(std::alloc::Layout::new::<()>());
        }
        // A set further in is judged when its own choice is made.
        is_written || !matches!(self.space.node(node), Node::Keyed { .. })
    }

    /// Writes an alternative that owns no memory.
    #[inline(always)]
    pub(super) fn write_plain(&mut self, id: u32) -> bool {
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

    #[inline(never)]
    fn learn_images(&mut self, id: u32) {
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
        for each in self.plans[node as usize].images.len() as u64..=alternative {
            self.cells[id as usize].alternative = each;
            self.write(id);
            let mut image: Image = [MaybeUninit::uninit(); _];
            // SAFETY: the place is no larger than an image.
            unsafe { copy_small(place.address, image.as_mut_ptr().cast(), size as usize) };
            self.plans[node as usize].images.push(image);
        }
    }

    #[inline(always)]
    pub(super) fn set_marks(&mut self, id: u32, unread: u8) {
        let cell = &mut self.cells[id as usize];
        cell.unread = unread;
        if let Some(offset) = shadow::offset(cell.place.address) {
            self.publish(offset);
        }
    }

    /// Brings the shadow byte of an address up to date with the cells that start there.
    #[inline(always)]
    fn publish(&self, offset: usize) {
        let (mut unread, mut id) = (0, head(offset));
        while let Some(cell) = self.cells.get(id as usize) {
            unread |= cell.unread;
            id = cell.below;
        }
        shadow::set_unread(offset, unread);
    }
}
