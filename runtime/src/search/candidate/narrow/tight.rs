//! Notes the alternatives that valid structures take at each place, and holds a search to those.
//!
//! A place is known by its path from the root. A path passes through a link only if no object holds that link, or
//! if it is declared to be part of a tree. So no place depends on the order in which a checker reads.

use super::{Narrowing, Window, bit};
use crate::search::candidate::plan::Class;
use crate::search::candidate::{Candidate, NONE};
use crate::shortcuts::{Fact, TightBounds};
use crate::space::Node;

impl Narrowing {
    fn is_on_path(&self, link: u32) -> bool {
        let holds_it =
            |fact: &Fact| matches!(fact, Fact::Tree { links } if self.is_in(link, links));
        self.spot(link).object == NONE || self.shortcuts.facts.iter().any(holds_it)
    }
}

impl Candidate {
    pub(super) fn tight_window(&self, narrowing: &mut Narrowing, id: u32) -> Window {
        let Some(bounds) = &narrowing.shortcuts.bounds else {
            return Window::ALL;
        };
        let place = self.place_of(narrowing, bounds, id);
        let taken = place.map_or(u64::MAX, |place| bounds.places[place as usize].taken);
        narrowing.spots[id as usize].place = place.unwrap_or(NONE);
        match (self.cells[id as usize].class.is_link(), self.nulls(id)) {
            (false, _) => Window::masked(taken),
            (true, nulls) if taken & bit(nulls) == 0 => {
                Window::range(0, nulls).and(Window::masked(taken))
            }
            (true, nulls) => Window::masked(taken | u64::MAX << nulls),
        }
    }

    fn place_of(&self, narrowing: &Narrowing, bounds: &TightBounds, id: u32) -> Option<u32> {
        let spot = narrowing.spot(id);
        let (above, key) = match (id, spot.parent) {
            (0, _) => {
                return bounds
                    .places
                    .first()
                    .filter(|root| !root.is_free)
                    .map(|_| 0);
            }
            (_, parent) if spot.object == id && !(spot.position == 0 && self.is_pinned(parent)) => {
                let is_way_in =
                    |&(link, target): &_| target == Some(id) && narrowing.is_on_path(link);
                (self.links().find(is_way_in)?.0, 0)
            }
            (_, parent) => (parent, self.key_below(parent, spot.position)),
        };
        let above = match self.cells[above as usize].class {
            Class::Product => self.place_of(narrowing, bounds, above)?,
            _ => narrowing.spot(above).place,
        };
        bounds.below(above, key)
    }

    fn is_pinned(&self, id: u32) -> bool {
        let arena = self
            .cells
            .get(id as usize)
            .and_then(|cell| self.plans[cell.node as usize].arena);
        arena.is_some_and(|arena| self.space.arenas[arena as usize].is_pinned)
    }

    /// The fields of two variants are different places.
    fn key_below(&self, parent: u32, position: u32) -> u64 {
        let cell = &self.cells[parent as usize];
        let variant = if let Node::Sum { .. } = self.space.node(cell.node) {
            cell.alternative
        } else {
            0
        };
        variant << 32 | u64::from(position)
    }

    /// Widens the bounds to hold every value that agrees with the choices read so far.
    pub(crate) fn widen(&self, bounds: &mut TightBounds) {
        let Some(narrowing) = &self.narrowing else {
            return;
        };
        bounds
            .places
            .resize(bounds.places.len().max(1), Default::default());
        let mut stack = vec![(0, 0, 0)];
        while let Some((id, place, depth)) = stack.pop() {
            let (cell, own) = (&self.cells[id as usize], &mut bounds.places[place as usize]);
            own.is_free |= cell.is_undecided || depth > self.cells.len();
            if cell.class != Class::Product {
                let is_link = cell.class.is_link();
                own.taken |= bit(if is_link {
                    cell.alternative.min(self.nulls(id))
                } else {
                    cell.alternative
                });
            }
            let paths = match self.plans[cell.node as usize].arena {
                _ if own.is_free || (cell.class.is_link() && !narrowing.is_on_path(id)) => 0,
                Some(_) => u32::from(self.is_pinned(id)),
                None => u32::MAX,
            };
            for (child, position) in cell.children.clone().zip(0..paths) {
                stack.push((
                    child,
                    bounds.enter(place, self.key_below(id, position)),
                    depth + 1,
                ));
            }
        }
    }
}
