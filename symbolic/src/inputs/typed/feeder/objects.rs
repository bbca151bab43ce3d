//! Writes pointers, and the objects that they lead to.
//!
//! On a tape, a pointer is 0 for null, or else the number of its object, from 1 in the order of
//! first mention. The objects follow the value in that order. Each has its slots below its *owner*,
//! which is the pointer that chose a new object.

use super::{Context, Decision, Feeder};
use crate::inputs::Slot;
use crate::inputs::typed::encoding::Pointee;
use repok_model::space::{Hold, Node};

pub(super) struct Object {
    owner: Slot,
    heap: u32,
    /// The owner's place. A pointer that shares the object may come before it.
    owner_place: Option<usize>,
    /// The positions of the objects that it keeps alive.
    holds: Vec<usize>,
}

impl Feeder<'_, '_> {
    pub(super) fn pointer(
        &mut self,
        slot: Slot,
        place: usize,
        context: &mut Context,
    ) -> Option<()> {
        let &Node::Pointer {
            heap,
            hold,
            is_nullable,
        } = self.typed.slots.node(slot)
        else {
            return None;
        };
        let default = if is_nullable {
            Pointee::Null
        } else {
            self.default_object(slot, heap)
        };
        let Decision { value, shows } = self.choose(slot, default.encode(), context);

        let position = match Pointee::decode(value) {
            Pointee::Null => {
                self.reads.push_index(0, shows);
                return Some(());
            }
            Pointee::New => {
                let position = self.mention(slot, heap);
                self.objects[position].owner_place.get_or_insert(place);
                position
            }
            Pointee::SharedWith(owner) => self.mention(owner, heap),
        };

        self.typed.may_fit_otherwise |= context.is_guessed;
        if let Some(holder) = self.current_object
            && hold != Hold::Weak
        {
            self.objects[holder].holds.push(position);
        }
        self.reads.push_index(position as i128 + 1, shows);
        Some(())
    }

    /// Writes each object that has been mentioned, which may mention more.
    pub(super) fn build_objects(&mut self) -> Option<()> {
        let mut places = Vec::new();
        while let Some(&Object { owner, heap, .. }) = self.objects.get(places.len()) {
            self.current_object = Some(places.len());
            let node = self.space.heaps[heap as usize].item;
            places.push(self.part(owner, 0, node, "", Context::default())?);
        }

        // The program finds an object through its owner, so one that has none makes no input.
        for (object, place) in self.objects.iter().zip(places) {
            self.feed.places[object.owner_place?].parts = vec![place];
        }
        Some(())
    }

    pub(super) fn objects_of(&self, heap: u32) -> impl Iterator<Item = &Object> {
        self.objects
            .iter()
            .filter(move |object| object.heap == heap)
    }

    /// Whether objects keep each other alive in a heap that allows no cycles.
    pub(super) fn has_forbidden_cycle(&self) -> bool {
        let is_acyclic = |&at: &usize| self.space.heaps[self.objects[at].heap as usize].is_acyclic;
        let mut rest: Vec<usize> = (0..self.objects.len()).filter(is_acyclic).collect();

        // Objects that hold none of the rest are taken away, until only cycles are left.
        loop {
            let holds_none = |&at: &usize| {
                self.objects[at]
                    .holds
                    .iter()
                    .all(|held| !rest.contains(held))
            };
            match rest.iter().position(holds_none) {
                Some(free) => rest.swap_remove(free),
                None => return !rest.is_empty(),
            };
        }
    }

    /// The default of a pointer that cannot be null. It shares an object where new ones would have
    /// no end, as inside an object of the same heap, and where the heap is full.
    fn default_object(&self, pointer: Slot, heap: u32) -> Pointee {
        let parent = |slot: &Slot| self.typed.slots.info(*slot).parent;
        for ancestor in std::iter::successors(parent(&pointer), parent) {
            if self.objects_of(heap).any(|object| object.owner == ancestor) {
                return Pointee::SharedWith(ancestor);
            }
        }

        let capacity = self.space.heaps[heap as usize].count.max;
        let is_full = self.objects_of(heap).count() as u32 >= capacity;
        match self.objects_of(heap).next() {
            Some(first) if is_full => Pointee::SharedWith(first.owner),
            _ => Pointee::New,
        }
    }

    /// The position of an owner's object, which is added at its first mention.
    fn mention(&mut self, owner: Slot, heap: u32) -> usize {
        if let Some(position) = self.objects.iter().position(|object| object.owner == owner) {
            return position;
        }
        self.objects.push(Object {
            owner,
            heap,
            owner_place: None,
            holds: Vec::new(),
        });
        self.objects.len() - 1
    }
}
