//! The choices of *links*: indices into an arena, and pointers.
//!
//! A link may be null, lead to an object that an earlier link leads to, or lead to the one next
//! object. With two objects in use, its alternatives are:
//!
//! ```text
//! 0: null     1: object 0     2: object 1     3: a new object, if the bounds have room for one
//! ```
//!
//! Objects are thus numbered in the order in which the checker comes to them, and no two candidates
//! differ only in how their objects are numbered.

use super::plan::Role;
use super::{Candidate, CellId, Flow, NONE};
use crate::memory::shadow;
use crate::space::{Hold, Node, Space, pointer};
use crate::wire::Wire;

/// The objects that are in use.
pub(super) struct Links {
    pub(super) arenas: Vec<Arena>,
    /// The objects of each heap, in the order in which they were drawn.
    heaps: Vec<Vec<CellId>>,
    /// The owning pointers. They are listed only if cycles are forbidden or some pointer is weak.
    ownerships: Vec<Ownership>,
    has_weak: bool,
    /// The buffer of [`Links::owned_by`].
    owned: Vec<CellId>,
}

#[derive(Clone)]
pub(super) struct Arena {
    /// The sequence or the array.
    pub(super) cell: CellId,
    /// This many of its first items are in use.
    pub(super) drawn: u32,
}

#[derive(Clone, Copy)]
struct Ownership {
    /// The object that holds the pointer, or [`NONE`] for the root.
    holder: CellId,
    object: CellId,
}

#[derive(Clone, Copy)]
pub(super) enum Undo {
    /// An item of this arena was drawn.
    Item(u32),
    /// An object of this heap was drawn.
    Object(u32),
    Ownership,
}

impl Links {
    pub(super) fn new(space: &Space) -> Links {
        let unused = Arena {
            cell: NONE,
            drawn: 0,
        };
        let is_weak = |node: &Node| {
            matches!(
                node,
                Node::Pointer {
                    hold: Hold::Weak,
                    ..
                }
            )
        };
        Links {
            arenas: vec![unused; space.arenas.len()],
            heaps: vec![Vec::new(); space.heaps.len()],
            ownerships: Vec::new(),
            has_weak: space.nodes.iter().any(is_weak),
            owned: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn undo(&mut self, undo: Undo) {
        match undo {
            Undo::Item(arena) => self.arenas[arena as usize].drawn -= 1,
            Undo::Object(heap) => _ = self.heaps[heap as usize].pop(),
            Undo::Ownership => _ = self.ownerships.pop(),
        }
    }

    /// Whether each heap has enough objects, and none of them is held only by weak pointers.
    #[inline]
    pub(super) fn are_whole(&mut self, space: &Space) -> bool {
        let mut heaps = space.heaps.iter().zip(&self.heaps);
        if !heaps.all(|(heap, objects)| objects.len() >= heap.count.min as usize) {
            return false;
        }
        if !self.has_weak {
            return true;
        }

        let objects: usize = self.heaps.iter().map(Vec::len).sum();
        self.owned_by(NONE).len() == 1 + objects
    }

    pub(super) fn objects(&self) -> u64 {
        let items = self.arenas.iter().map(|arena| u64::from(arena.drawn));
        let objects = self.heaps.iter().map(|heap| heap.len() as u64);
        items.chain(objects).sum()
    }

    fn is_owned(&self, object: CellId) -> bool {
        self.ownerships
            .iter()
            .any(|ownership| ownership.object == object)
    }

    /// An object, and all that it owns through any number of pointers.
    fn owned_by(&mut self, top: CellId) -> &[CellId] {
        self.owned.clear();
        self.owned.push(top);

        let mut next = 0;
        while let Some(&owner) = self.owned.get(next) {
            for &Ownership { holder, object } in &self.ownerships {
                if holder == owner && !self.owned.contains(&object) {
                    self.owned.push(object);
                }
            }
            next += 1;
        }
        &self.owned
    }
}

impl Candidate {
    /// The number of a choice's alternatives, which for a link depends on the objects in use.
    #[inline(always)]
    pub(super) fn count_alternatives(&self, id: CellId) -> u64 {
        let cell = &self.cells[id as usize];
        let objects = match cell.role {
            Role::Index { arena } => {
                let arena = &self.links.arenas[arena as usize];
                let len = self.cells[arena.cell as usize].children.len() as u32;
                (arena.drawn + 1).min(len)
            }
            Role::Pointer { heap, .. } => {
                let drawn = self.links.heaps[heap as usize].len() as u32;
                (drawn + 1).min(self.space.heaps[heap as usize].count.max)
            }
            _ => 0,
        };
        self.plans[cell.node as usize].alternatives + u64::from(objects)
    }

    /// The number of objects in use that a link could lead to.
    pub(super) fn drawn(&self, id: CellId) -> u64 {
        match self.cells[id as usize].role {
            Role::Index { arena } => self.links.arenas[arena as usize].drawn.into(),
            Role::Pointer { heap, .. } => self.links.heaps[heap as usize].len() as u64,
            _ => 0,
        }
    }

    /// The alternative by which a link leads to an object that is in use, if it can lead there.
    #[inline]
    pub(super) fn alternative_to(&self, id: CellId, object: CellId) -> Option<u64> {
        let cell = &self.cells[id as usize];
        let position = match cell.role {
            Role::Index { arena } => {
                let items = &self.cells[self.links.arenas[arena as usize].cell as usize].children;
                items
                    .contains(&object)
                    .then(|| u64::from(object - items.start))?
            }
            // Objects are drawn in the order of their cells.
            Role::Pointer { heap, .. } => self.links.heaps[heap as usize]
                .binary_search(&object)
                .ok()? as u64,
            _ => return None,
        };
        Some(self.plans[cell.node as usize].alternatives + position)
    }

    /// Makes the choices that a cell's own depends on: whether its item is in use, and for an index
    /// the length of its arena.
    #[inline(always)]
    pub(super) fn prepare(&mut self, id: CellId) -> Flow {
        if self.cells[id as usize].is_dormant {
            self.reach(id)?;
        }

        if let Role::Index { arena } = self.cells[id as usize].role {
            let items = self.links.arenas[arena as usize].cell;
            if self.cells[items as usize].is_undecided {
                self.decide_apart(items)?;
            }
        }
        Ok(())
    }

    /// The checker has come to an item without following a link, as by a loop over the arena. This
    /// decides links until one leads there, or none is left that could.
    #[cold]
    fn reach(&mut self, id: CellId) -> Flow {
        let mut next = 0;
        while self.cells[id as usize].is_dormant && next < self.live.len() {
            let choice = self.live[next];
            if self.plans[self.cells[choice as usize].node as usize].has_index {
                self.decide_apart(choice)?;
            }
            next += 1;
        }

        self.has_read_unreached |= self.cells[id as usize].is_dormant;
        Ok(())
    }

    /// Takes an arena's next item into use. False if that overdraws a pool.
    pub(super) fn draw_item(&mut self, arena: u32) -> bool {
        let Arena { cell, drawn } = &mut self.links.arenas[arena as usize];
        let item = self.cells[*cell as usize].children.start + *drawn;
        *drawn += 1;
        self.trail.push(super::Undo::Link(Undo::Item(arena)));
        self.enliven(item)
    }

    /// Applies the alternative of an index. False if it does not fit the bounds.
    #[inline(always)]
    pub(super) fn link_index(&mut self, id: CellId, arena: u32) -> bool {
        self.write_plain(id);
        let Some(position) = self.unlink(id) else {
            return true;
        };

        let Arena { cell, drawn } = self.links.arenas[arena as usize];
        let item = self.cells[cell as usize].children.start + position;
        self.cells[id as usize].children = item..item + 1;
        position < drawn || self.draw_item(arena)
    }

    /// Applies the alternative of a pointer. False if it does not fit the bounds.
    #[inline(always)]
    pub(super) fn link_pointer(&mut self, id: CellId, heap: u32, hold: Hold) -> bool {
        let Some(position) = self.unlink(id) else {
            return self.write_plain(id);
        };
        let holder = self.cells[id as usize].object;
        let is_acyclic = self.space.heaps[heap as usize].is_acyclic;
        let is_owning = hold != Hold::Weak;

        let object = match self.links.heaps[heap as usize].get(position as usize) {
            Some(&object) => {
                if hold == Hold::Unique && self.links.is_owned(object) {
                    return false;
                }
                if is_acyclic && is_owning && self.links.owned_by(object).contains(&holder) {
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
        if is_owning && (is_acyclic || self.links.has_weak) {
            self.links.ownerships.push(Ownership { holder, object });
            self.trail.push(super::Undo::Link(Undo::Ownership));
        }
        true
    }

    /// Forgets a link's object. Gives the position of the one that its alternative leads to, unless
    /// that is null.
    #[inline(always)]
    fn unlink(&mut self, id: CellId) -> Option<u32> {
        let cell = &mut self.cells[id as usize];
        cell.children = 0..0;

        let nulls = self.plans[cell.node as usize].alternatives;
        let position = cell.alternative.checked_sub(nulls)?;
        Some(position as u32)
    }

    /// Makes a pointer lead to the object at an address.
    ///
    /// The first time, it is built from a tape like any other value. If it is one word, that shows
    /// how far the word lies from the object's address (an `Rc` points to its counters), and from
    /// then on the word is written directly.
    #[inline(always)]
    fn point(&mut self, id: CellId, address: usize) {
        let cell = &self.cells[id as usize];
        let word = cell.place.address.cast::<*mut u8>();
        let node = cell.node as usize;
        let is_one_word = cell.size as usize == size_of::<usize>();

        if let Some(offset) = self.plans[node].offset {
            let pointer =
                shadow::writable(std::ptr::without_provenance(address.wrapping_add(offset)));
            // SAFETY: the place is one pointer, which lies this far from its object.
            return unsafe { word.write(pointer) };
        }

        self.begin_pointer(id, address);
        self.write_tape(id);
        if is_one_word {
            // SAFETY: a place of this size that holds a pointer holds nothing else.
            let pointer = unsafe { word.read() };
            self.plans[node].offset = Some(pointer.addr().wrapping_sub(address));
        }
    }

    /// Makes a pointer lead to a new, least object. `None` if that does not fit the bounds.
    #[inline(never)]
    fn new_object(&mut self, id: CellId, heap: u32) -> Option<CellId> {
        let item = self.space.heaps[heap as usize].item;
        let levels = self.begin_pointer(id, pointer::NEW);
        self.space.write_least(item, 0, &mut self.tape);
        let is_written = self.write_tape(id);

        let mut place = self.cells[id as usize].place;
        for _ in 0..levels {
            self.list_parts(place);
            place = self.places[0];
        }

        let object = self.cells.len() as CellId;
        self.add(place, item, object);
        if let Some(narrowing) = &mut self.narrowing {
            narrowing.note_object(object);
        }
        self.links.heaps[heap as usize].push(object);
        self.trail.push(super::Undo::Link(Undo::Object(heap)));

        self.grow(object);
        (is_written && self.enliven(object)).then_some(object)
    }

    /// Starts a pointer's tape with one of the codes of [`mod@pointer`], or an address. Gives the
    /// number of steps from the cell down to its object: two for an `Option<Rc<T>>`.
    fn begin_pointer(&mut self, id: CellId, code: usize) -> u32 {
        self.tape.clear();
        let mut levels = 1;
        if let Node::Optional { wrappers, .. } = self.space.node(self.cells[id as usize].node) {
            true.put(&mut self.tape);
            levels += 1 + wrappers;
        }
        code.put(&mut self.tape);
        levels
    }
}
