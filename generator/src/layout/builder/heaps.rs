//! Adds the nodes of pointers, and the heaps of objects that they share.
//!
//! All pointers to one type with one kind of counter choose among the objects of one heap. That is
//! how a search comes to try values in which two pointers lead to the same object.

use super::{At, Builder, Pointee, reachable};
use crate::bounds::{Bound, Count};
use repok_model::Result;
use repok_model::schema::{Kind, Pointer, Target};
use repok_model::space::{Heap, Hold, Node};
use repok_source::ty::{Style, Ty};

impl<'a> Builder<'a> {
    pub(super) fn add_pointer(
        &mut self,
        form: Pointer,
        counter: Option<&'static str>,
        target: &Ty,
        at: &At<'a>,
    ) -> Result<u32> {
        let heap = self.heap_for(counter, target, at)?;
        if let (None, Ty::User(id, _)) = (counter, target) {
            self.findings.linked.insert(*id);
        }

        let pointer = Node::Pointer {
            heap: heap as u32,
            hold: match form {
                Pointer::Weak => Hold::Weak,
                Pointer::Box => Hold::Unique,
                _ => Hold::Shared,
            },
            is_nullable: matches!(form, Pointer::Weak | Pointer::Mut | Pointer::Const),
        };
        let target = Target {
            // The object's node may still be under way. `finish_heaps` fills it in.
            node: 0,
            ty: self.krate.write(target, self.style),
            counter: counter.map(String::from),
        };
        Ok(self.push(Kind::Pointer { form, target }, pointer))
    }

    /// Settles what depends on all the pointers into each heap.
    pub(super) fn finish_heaps(&mut self) -> Result<()> {
        let pointees = std::mem::take(&mut self.pointees);
        for (heap, pointee) in pointees.iter().enumerate() {
            let item = self.space.heaps[heap].item;
            let has_box = self.is_held(heap, Hold::Unique);
            let has_owner = has_box || self.is_held(heap, Hold::Shared);

            // Without a cell, an object cannot be given a counted pointer to one made after it.
            let is_frozen = pointee.counter.is_some() && !self.leads_to_cell(item);
            self.space.heaps[heap].is_acyclic = has_box || is_frozen;

            self.set_targets(heap, item);
            if has_box {
                self.weaken_raw_pointers(heap);
            }

            if let Some(count) = self.take_count(&pointee.ty)? {
                self.space.heaps[heap].count = count.into();
            }
            // With only weak pointers, no object would stay alive.
            if !has_owner {
                self.space.heaps[heap].count = Count::up_to(0).into();
            }
        }
        Ok(())
    }

    /// The position of the heap for a pointer, which is added with its object if there is none.
    fn heap_for(&mut self, counter: Option<&'static str>, ty: &Ty, at: &At<'a>) -> Result<usize> {
        let bounds = [self.bound_on(&at.place), self.bound_on_length(&at.place)];
        let bounds = bounds.map(|bound| bound.map(Bound::values));

        let is_same = |pointee: &Pointee| pointee.counter == counter && pointee.ty == *ty;
        if let Some(heap) = self.pointees.iter().position(is_same) {
            // The objects were laid out with the bounds of the first place that points to them.
            if self.pointees[heap].bounds != bounds {
                let ty = self.krate.write(ty, Style::Short);
                let why = format!("it may share its `{ty}` with a pointer that has another bound");
                return Err(at.place.unbuildable(why).help(
                    "give all pointers to that type the same bound, and narrow them in the checker",
                ));
            }
            return Ok(heap);
        }

        // The object may point into its own heap, so the heap has to be there first.
        let heap = self.pointees.len();
        self.pointees.push(Pointee {
            ty: ty.clone(),
            counter,
            bounds,
        });
        self.space.heaps.push(Heap {
            item: 0,
            count: Count::up_to(self.limits.scope).into(),
            is_acyclic: false,
        });
        self.space.heaps[heap].item = self.add(ty, at)?;
        Ok(heap)
    }

    /// Whether some pointer holds the objects of a heap in this way.
    fn is_held(&self, number: usize, wanted: Hold) -> bool {
        self.space.nodes.iter().any(|node| match *node {
            Node::Pointer { heap, hold, .. } => heap as usize == number && hold == wanted,
            _ => false,
        })
    }

    /// Whether a node holds a cell, or points to something that does.
    fn leads_to_cell(&self, from: u32) -> bool {
        let parts = reachable(vec![from], |part| match self.node(part) {
            Node::Pointer { heap, .. } => vec![self.space.heaps[*heap as usize].item],
            node => node.children(),
        });
        !parts.is_disjoint(&self.cells)
    }

    fn set_targets(&mut self, number: usize, item: u32) {
        for (kind, node) in self.kinds.iter_mut().zip(&self.space.nodes) {
            if let (Kind::Pointer { target, .. }, Node::Pointer { heap, .. }) = (kind, node)
                && *heap as usize == number
            {
                target.node = item;
            }
        }
    }

    /// Where boxes own the objects, a raw pointer only refers to one that a box holds.
    fn weaken_raw_pointers(&mut self, number: usize) {
        for node in &mut self.space.nodes {
            if let Node::Pointer { heap, hold, .. } = node
                && *heap as usize == number
                && *hold == Hold::Shared
            {
                *hold = Hold::Weak;
            }
        }
    }
}
