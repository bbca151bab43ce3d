//! The choices of indices and pointers. A link may be null, lead to an object that an earlier link leads to, or
//! lead to the one next object. So no two candidates differ only in how their objects are numbered.

use super::plan::Class;
use super::{Candidate, Flow, NONE};
use crate::space::{Hold, Node, Space, pointer};
use crate::wire::Wire;

pub(super) struct Links {
    pub(super) arenas: Vec<Arena>,
    /// The cells of each heap's objects.
    heaps: Vec<Vec<u32>>,
    /// The owning pointers: from the object that holds one, or `NONE`, to its object.
    owners: Vec<(u32, u32)>,
    has_weak: bool,
    found: Vec<u32>,
}

#[derive(Clone)]
pub(super) struct Arena {
    pub(super) cell: u32,
    /// This many of its first items are in use.
    pub(super) drawn: u32,
}

#[derive(Clone, Copy)]
pub(super) enum Undo {
    Item(u32),
    Object(u32),
    Owner,
}

impl Links {
    pub(super) fn new(space: &Space) -> Links {
        Links {
            arenas: vec![
                Arena {
                    cell: NONE,
                    drawn: 0
                };
                space.arenas.len()
            ],
            heaps: vec![Vec::new(); space.heaps.len()],
            owners: Vec::new(),
            has_weak: space.nodes.iter().any(|node| {
                matches!(
                    node,
                    Node::Pointer {
                        hold: Hold::Weak,
                        ..
                    }
                )
            }),
            found: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn undo(&mut self, undo: Undo) {
        match undo {
            Undo::Item(arena) => self.arenas[arena as usize].drawn -= 1,
            Undo::Object(heap) => drop(self.heaps[heap as usize].pop()),
            Undo::Owner => drop(self.owners.pop()),
        }
    }

    #[inline]
    pub(super) fn are_whole(&mut self, space: &Space) -> bool {
        space
            .heaps
            .iter()
            .zip(&self.heaps)
            .all(|(heap, objects)| objects.len() >= heap.count.min as usize)
            && (!self.has_weak
                || self.owned_by(NONE).len() == 1 + self.heaps.iter().map(Vec::len).sum::<usize>())
    }

    pub(super) fn objects(&self) -> u64 {
        self.arenas
            .iter()
            .map(|arena| u64::from(arena.drawn))
            .chain(self.heaps.iter().map(|heap| heap.len() as u64))
            .sum()
    }

    /// An object, and all that it owns through any number of pointers.
    fn owned_by(&mut self, object: u32) -> &[u32] {
        self.found.clear();
        self.found.push(object);
        let mut next = 0;
        while let Some(&owner) = self.found.get(next) {
            for &(from, to) in &self.owners {
                if from == owner && !self.found.contains(&to) {
                    self.found.push(to);
                }
            }
            next += 1;
        }
        &self.found
    }
}

impl Candidate {
    #[inline(always)]
    pub(super) fn count_alternatives(&self, id: u32) -> u64 {
        let cell = &self.cells[id as usize];
        let objects = match cell.class {
            Class::Index { arena } => {
                let arena = &self.links.arenas[arena as usize];
                (arena.drawn + 1).min(self.cells[arena.cell as usize].children.len() as u32)
            }
            Class::Pointer { heap, .. } => (self.links.heaps[heap as usize].len() as u32 + 1)
                .min(self.space.heaps[heap as usize].count.max),
            _ => 0,
        };
        self.plans[cell.node as usize].alternatives + u64::from(objects)
    }

    /// The number of objects in use that a link could lead to.
    pub(super) fn drawn(&self, id: u32) -> u64 {
        match self.cells[id as usize].class {
            Class::Index { arena } => self.links.arenas[arena as usize].drawn.into(),
            Class::Pointer { heap, .. } => self.links.heaps[heap as usize].len() as u64,
            _ => 0,
        }
    }

    /// The alternative by which a link leads to an object that is in use, if it is of the link's kind.
    #[inline]
    pub(super) fn alternative_to(&self, id: u32, object: u32) -> Option<u64> {
        let cell = &self.cells[id as usize];
        let position = match cell.class {
            Class::Index { arena } => {
                let items = &self.cells[self.links.arenas[arena as usize].cell as usize].children;
                items
                    .contains(&object)
                    .then(|| u64::from(object - items.start))?
            }
            // Objects are drawn in the order of their cells.
            Class::Pointer { heap, .. } => self.links.heaps[heap as usize]
                .binary_search(&object)
                .ok()? as u64,
            _ => return None,
        };
        Some(self.plans[cell.node as usize].alternatives + position)
    }

    /// Makes the choices that a cell's own depends on: whether its item is in use, and its arena's length.
    #[inline(always)]
    pub(super) fn prepare(&mut self, id: u32) -> Flow {
        if self.cells[id as usize].is_dormant {
            self.reach(id)?;
        }
        if let Class::Index { arena } = self.cells[id as usize].class
            && self.cells[self.links.arenas[arena as usize].cell as usize].is_undecided
        {
            self.decide_apart(self.links.arenas[arena as usize].cell)?;
        }
        Ok(())
    }

    /// The checker has come to an item without following a link. Decides links until one leads there, or none can.
    #[cold]
    fn reach(&mut self, id: u32) -> Flow {
        let mut next = 0;
        while self.cells[id as usize].is_dormant && next < self.live.len() {
            let other = self.live[next];
            if self.plans[self.cells[other as usize].node as usize].has_index {
                self.decide_apart(other)?;
            }
            next += 1;
        }
        self.has_read_unreached |= self.cells[id as usize].is_dormant;
        Ok(())
    }

    pub(super) fn draw_item(&mut self, number: u32) -> bool {
        let arena = &mut self.links.arenas[number as usize];
        let item = self.cells[arena.cell as usize].children.start + arena.drawn;
        arena.drawn += 1;
        self.trail.push(super::Undo::Link(Undo::Item(number)));
        self.enliven(item)
    }

    /// The position of the object that a link's alternative leads to.
    #[inline(always)]
    fn position(&mut self, id: u32) -> Option<u32> {
        let cell = &mut self.cells[id as usize];
        cell.children = 0..0;
        cell.alternative
            .checked_sub(self.plans[cell.node as usize].alternatives)
            .map(|position| position as u32)
    }

    #[inline(always)]
    pub(super) fn link_index(&mut self, id: u32, number: u32) -> bool {
        self.write_plain(id);
        let Some(position) = self.position(id) else {
            return true;
        };
        let Arena { cell, drawn } = self.links.arenas[number as usize];
        let item = self.cells[cell as usize].children.start + position;
        self.cells[id as usize].children = item..item + 1;
        position < drawn || self.draw_item(number)
    }

    #[inline(always)]
    pub(super) fn link_pointer(&mut self, id: u32, heap: u32, hold: Hold) -> bool {
        let Some(position) = self.position(id) else {
            return self.write_plain(id);
        };
        let (holder, is_acyclic) = (
            self.cells[id as usize].object,
            self.space.heaps[heap as usize].is_acyclic,
        );
        let object = match self.links.heaps[heap as usize].get(position as usize) {
            Some(&object) => {
                let is_taken =
                    hold == Hold::Unique && self.links.owners.iter().any(|owner| owner.1 == object);
                if is_taken
                    || (is_acyclic
                        && hold != Hold::Weak
                        && self.links.owned_by(object).contains(&holder))
                {
                    return false;
                }
                self.point(id, self.cells[object as usize].place.address.addr());
                object
            }
            None => match self.new_object(id, heap) {
                Some(object) => object,
                None => return false,
            },
        };
        self.cells[id as usize].children = object..object + 1;
        if hold != Hold::Weak && (is_acyclic || self.links.has_weak) {
            self.links.owners.push((holder, object));
            self.trail.push(super::Undo::Link(Undo::Owner));
        }
        true
    }

    /// Starts a pointer's tape, and gives the number of parts between its cell and its object.
    fn begin_pointer(&mut self, id: u32, code: usize) -> u32 {
        self.tape.clear();
        let mut levels = 1;
        if let Node::Optional { wrappers, .. } = self.space.node(self.cells[id as usize].node) {
            true.put(&mut self.tape);
            levels += 1 + wrappers;
        }
        code.put(&mut self.tape);
        levels
    }

    #[inline(always)]
    fn point(&mut self, id: u32, address: usize) {
        let cell = &self.cells[id as usize];
        let (word, node, size) = (
            cell.place.address.cast::<*mut u8>(),
            cell.node as usize,
            cell.size as usize,
        );
        if let Some(offset) = self.plans[node].offset {
            let pointer = crate::search::shadow::writable(std::ptr::without_provenance(
                address.wrapping_add(offset),
            ));
            // SAFETY: the place is one pointer, and lies this far from its object.
            return unsafe { word.write(pointer) };
        }
        self.begin_pointer(id, address);
        self.write_tape(id);
        // SAFETY: a place of this size that holds a pointer holds nothing else.
        self.plans[node].offset = (size == size_of::<usize>())
            .then(|| unsafe { word.read() }.addr().wrapping_sub(address));
    }

    #[inline(never)]
    fn new_object(&mut self, id: u32, heap: u32) -> Option<u32> {
        let (levels, item) = (
            self.begin_pointer(id, pointer::NEW),
            self.space.heaps[heap as usize].item,
        );
        self.space.write_least(item, 0, &mut self.tape);
        let (is_written, mut place) = (self.write_tape(id), self.cells[id as usize].place);
        for _ in 0..levels {
            self.list_parts(place);
            place = self.places[0];
        }
        let object = self.add(place, item, self.cells.len() as u32);
        self.narrowing
            .iter_mut()
            .for_each(|narrowing| narrowing.note_object(object));
        self.links.heaps[heap as usize].push(object);
        self.trail.push(super::Undo::Link(Undo::Object(heap)));
        self.grow(object);
        (is_written && self.enliven(object)).then_some(object)
    }
}
