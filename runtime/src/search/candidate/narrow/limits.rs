//! Holds a search to the values that are wanted: those up to a size or a depth, or those that use
//! the least keys.

use super::Narrowing;
use super::window::{Window, bit};
use crate::search::candidate::plan::Role;
use crate::search::candidate::{Candidate, CellId};
use crate::shortcuts::{Keys, Limit};
use crate::space::Node;

/// The depth that a node spends on the child at a position. A sequence counts as a linked list, so
/// each item lies one deeper than the one before.
pub(super) fn depth_cost(node: &Node, position: u32) -> u32 {
    match node {
        Node::Sum { .. } => 1,
        Node::Sequence { .. } | Node::Keyed { .. } => 1 + position,
        _ => 0,
    }
}

impl Candidate {
    /// What the limit leaves for a choice, if there is a limit.
    pub(super) fn left_of_limit(&self, narrowing: &Narrowing, id: CellId) -> Option<u64> {
        Some(match narrowing.shortcuts.limit? {
            Limit::Size { most } => {
                let sizes = self
                    .frames
                    .iter()
                    .map(|frame| self.size(narrowing, frame.cell));
                most.saturating_sub(sizes.sum())
            }
            Limit::Depth { most } => most.saturating_sub(narrowing.spot(id).depth).into(),
        })
    }

    pub(super) fn limit_window(&self, narrowing: &Narrowing, id: CellId) -> Window {
        let Some(left) = self.left_of_limit(narrowing, id) else {
            return Window::ALL;
        };
        let cell = &self.cells[id as usize];
        if cell.role.is_link() {
            return if left == 0 {
                Window::range(0, self.nulls(id))
            } else {
                Window::ALL
            };
        }

        let is_depth = matches!(narrowing.shortcuts.limit, Some(Limit::Depth { .. }));
        match self.space.node(cell.node) {
            // Only a variant that has fields needs any depth.
            Node::Sum { variants, .. } if is_depth => {
                let mut window = Window::ALL;
                for (variant, alternative) in variants.iter().zip(0..) {
                    if left == 0 && !variant.parts.fields.is_empty() {
                        window = window.without(alternative);
                    }
                }
                window
            }
            Node::Sequence { min, .. } if is_depth => {
                Window::range(0, (left + 1).saturating_sub((*min).into()))
            }
            // Strings and sets have lists, and the order of made values says nothing of their size.
            Node::Text { .. } | Node::Keyed { .. } | Node::Made { .. } => Window::ALL,
            _ => Window::range(0, left.saturating_add(1)),
        }
    }

    /// Leaves out the keys that would open more gaps below them than can still be closed.
    ///
    /// If the keys so far are 0 and 1, taking 4 leaves the gaps 2 and 3. With no gap allowed, that
    /// needs two more keys to come.
    pub(super) fn key_window(&self, narrowing: &Narrowing, id: CellId) -> Window {
        let Some(keys) = &narrowing.shortcuts.keys else {
            return Window::ALL;
        };
        if !keys.nodes.contains(&self.cells[id as usize].node) {
            return Window::ALL;
        }

        let end = u64::from(keys.most) + u64::from(keys.gaps);
        if end.min(self.domain_size(id)) > 64 {
            return Window::range(0, end);
        }

        let OtherKeys { used, to_come } = self.other_keys(keys, id);
        let gaps = |used: u64| used.count_zeros() - used.leading_zeros();
        let allowed = (0..end.min(64))
            .map(bit)
            .filter(|key| gaps(used | key) <= to_come + keys.gaps);
        Window::range(0, end).and(Window::masked(allowed.sum()))
    }

    fn other_keys(&self, keys: &Keys, id: CellId) -> OtherKeys {
        let mut used = 0;
        let mut decided = 0;
        let mut undecided = 0;
        let mut may_grow = false;
        for &other in self.live.iter().filter(|&&other| other != id) {
            let cell = &self.cells[other as usize];
            if !keys.nodes.contains(&cell.node) {
                may_grow |= cell.is_undecided && cell.role != Role::Plain;
            } else if cell.is_undecided {
                undecided += 1;
            } else {
                used |= bit(cell.alternative);
                decided += 1;
            }
        }

        let to_come = if may_grow {
            keys.most.saturating_sub(decided + 1)
        } else {
            undecided
        };
        OtherKeys { used, to_come }
    }

    /// A lower bound on what a decided choice adds to the size of the value.
    fn size(&self, narrowing: &Narrowing, id: CellId) -> u64 {
        let cell = &self.cells[id as usize];
        if cell.role.is_link() {
            return cell.target().is_some().into();
        }

        if let Some(list) = &narrowing.lists[cell.node as usize] {
            let position = list.binary_search_by_key(&cell.alternative, |entry| entry.alternative);
            return position.map_or(0, |position| list[position].measure);
        }
        match self.space.node(cell.node) {
            Node::Made { .. } => cell.alternative.min(1),
            _ => cell.alternative,
        }
    }
}

/// The keys of the value, apart from the one that is being chosen.
struct OtherKeys {
    /// A bit for each alternative that one of them has taken.
    used: u64,
    /// The most that can still be chosen.
    to_come: u32,
}
