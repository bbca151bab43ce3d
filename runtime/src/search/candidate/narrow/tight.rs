//! Tight bounds: notes the alternatives that valid structures take at each *place*, and holds a
//! search to those.
//!
//! In every valid red-black tree, `root.colour` is black. One search finds such things out, and
//! later searches then never try red there.
//!
//! A place is known by its path from the root. A path passes through a link only if no object holds
//! that link, or if it is declared to be part of a tree. So no place depends on the order in which
//! a checker reads.

use super::window::{Window, bit};
use super::{Link, Narrowing};
use crate::search::candidate::plan::Role;
use crate::search::candidate::{Candidate, CellId, NONE, ROOT};
use crate::shortcuts::{Fact, TightBounds};
use crate::space::Node;

/// A cell that [`Candidate::widen`] has still to visit.
struct Visit {
    cell: CellId,
    place: u32,
    depth: usize,
}

impl Narrowing {
    /// Whether a path may pass through a link.
    fn is_on_path(&self, link: CellId) -> bool {
        let is_its_tree =
            |fact: &Fact| matches!(fact, Fact::Tree { links } if self.is_in(link, links));
        self.spot(link).object == NONE || self.shortcuts.facts.iter().any(is_its_tree)
    }
}

impl Candidate {
    /// Widens the bounds to hold every value that agrees with the choices read so far.
    pub(crate) fn widen(&self, bounds: &mut TightBounds) {
        let Some(narrowing) = &self.narrowing else {
            return;
        };
        bounds.ensure_root();

        let mut stack = vec![Visit {
            cell: ROOT,
            place: TightBounds::ROOT,
            depth: 0,
        }];
        while let Some(visit) = stack.pop() {
            let id = visit.cell;
            let cell = &self.cells[id as usize];
            let place = &mut bounds.places[visit.place as usize];

            let is_cyclic = visit.depth > self.cells.len();
            place.is_free |= cell.is_undecided || is_cyclic;
            if cell.role.is_link() {
                // One bit stands for all of a link's objects.
                place.taken |= bit(cell.alternative.min(self.nulls(id)));
            } else if cell.role != Role::Product {
                place.taken |= bit(cell.alternative);
            }
            if place.is_free || (cell.role.is_link() && !narrowing.is_on_path(id)) {
                continue;
            }

            // An arena's items are reached through links, but for a pinned first one.
            let paths = match self.plans[cell.node as usize].arena {
                Some(_) => u32::from(self.is_pinned_arena(id)),
                None => u32::MAX,
            };
            for (child, position) in cell.children.clone().zip(0..paths) {
                let place = bounds.enter(visit.place, self.key_below(id, position));
                stack.push(Visit {
                    cell: child,
                    place,
                    depth: visit.depth + 1,
                });
            }
        }
    }

    /// The alternatives that the bounds allow a choice. Its place is noted, for the choices below.
    pub(super) fn tight_window(&self, narrowing: &mut Narrowing, id: CellId) -> Window {
        let Some(bounds) = &narrowing.shortcuts.bounds else {
            return Window::ALL;
        };
        let place = self.place_of(narrowing, bounds, id);
        let taken = place.map_or(u64::MAX, |place| bounds.places[place as usize].taken);
        narrowing.spots[id as usize].place = place.unwrap_or(NONE);

        if !self.cells[id as usize].role.is_link() {
            return Window::masked(taken);
        }
        let nulls = self.nulls(id);
        if taken & bit(nulls) == 0 {
            Window::range(0, nulls).and(Window::masked(taken))
        } else {
            Window::masked(taken | u64::MAX << nulls)
        }
    }

    /// `None` if the cell is not bounded.
    fn place_of(&self, narrowing: &Narrowing, bounds: &TightBounds, id: CellId) -> Option<u32> {
        if id == ROOT {
            let root = bounds.places.first()?;
            return (!root.is_free).then_some(TightBounds::ROOT);
        }

        let spot = narrowing.spot(id);
        let is_behind_link =
            spot.object == id && !(spot.position == 0 && self.is_pinned_arena(spot.parent));
        let (above, key) = if is_behind_link {
            let is_way_in =
                |link: &Link| link.target == Some(id) && narrowing.is_on_path(link.cell);
            (self.decided_links().find(is_way_in)?.cell, 0)
        } else {
            (spot.parent, self.key_below(spot.parent, spot.position))
        };

        // A choice had its place noted when it was read. A product is never read as one.
        let place_above = match self.cells[above as usize].role {
            Role::Product => self.place_of(narrowing, bounds, above)?,
            _ => narrowing.spot(above).place,
        };
        bounds.below(place_above, key)
    }

    fn is_pinned_arena(&self, id: CellId) -> bool {
        let Some(cell) = self.cells.get(id as usize) else {
            return false;
        };
        let arena = self.plans[cell.node as usize].arena;
        arena.is_some_and(|arena| self.space.arenas[arena as usize].is_pinned)
    }

    /// The step from a cell's place to a child's. The fields of two variants are different places.
    fn key_below(&self, parent: CellId, position: u32) -> u64 {
        let cell = &self.cells[parent as usize];
        let variant = match self.space.node(cell.node) {
            Node::Sum { .. } => cell.alternative,
            _ => 0,
        };
        variant << 32 | u64::from(position)
    }
}
