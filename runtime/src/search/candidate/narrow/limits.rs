//! Holds a search to the values that are wanted: those up to a size or a depth, or those with the least keys.

use super::{Narrowing, Window, bit};
use crate::search::candidate::Candidate;
use crate::search::candidate::plan::Class;
use crate::shortcuts::Limit;
use crate::space::Node;

/// The depth that a node spends on the child at a position. A sequence is a list, with a constructor an item.
pub(super) fn cost(node: &Node, position: u32) -> u32 {
    match node {
        Node::Sum { .. } => 1,
        Node::Sequence { .. } | Node::Keyed { .. } => 1 + position,
        _ => 0,
    }
}

impl Candidate {
    /// What the limit leaves for a choice.
    pub(super) fn left(&self, narrowing: &Narrowing, id: u32) -> Option<u64> {
        Some(match narrowing.shortcuts.limit? {
            Limit::Size { most } => most.saturating_sub(
                self.frames
                    .iter()
                    .map(|frame| self.size(narrowing, frame.cell))
                    .sum(),
            ),
            Limit::Depth { most } => most.saturating_sub(narrowing.spot(id).depth).into(),
        })
    }

    pub(super) fn limit_window(&self, narrowing: &Narrowing, id: u32) -> Window {
        let (cell, Some(left)) = (&self.cells[id as usize], self.left(narrowing, id)) else {
            return Window::ALL;
        };
        let is_depth = matches!(narrowing.shortcuts.limit, Some(Limit::Depth { .. }));
        match self.space.node(cell.node) {
            _ if cell.class.is_link() && left == 0 => Window::range(0, self.nulls(id)),
            _ if cell.class.is_link() => Window::ALL,
            Node::Sum { variants, .. } if is_depth => {
                let deep = variants
                    .iter()
                    .zip(0..)
                    .filter(|(variant, _)| !variant.parts.fields.is_empty());
                deep.filter(|_| left == 0)
                    .map(|(_, alternative)| alternative)
                    .fold(Window::ALL, Window::without)
            }
            Node::Sequence { min, .. } if is_depth => {
                Window::range(0, (left + 1).saturating_sub((*min).into()))
            }
            // Strings and sets have lists, and the order of made values says nothing of their size.
            Node::Text { .. } | Node::Keyed { .. } | Node::Made { .. } => Window::ALL,
            _ => Window::range(0, left.saturating_add(1)),
        }
    }

    /// No more than a choice adds to the size of the value.
    fn size(&self, narrowing: &Narrowing, id: u32) -> u64 {
        let cell = &self.cells[id as usize];
        match (
            &narrowing.lists[cell.node as usize],
            self.space.node(cell.node),
        ) {
            _ if cell.class.is_link() => (!cell.children.is_empty()).into(),
            (Some(all), _) => all
                .binary_search_by_key(&cell.alternative, |each| each.0)
                .map_or(0, |at| all[at].1),
            (_, Node::Made { .. }) => cell.alternative.min(1),
            _ => cell.alternative,
        }
    }

    /// Leaves out the keys that would open more gaps below them than can still be closed.
    pub(super) fn key_window(&self, narrowing: &Narrowing, id: u32) -> Window {
        let Some(keys) = &narrowing.shortcuts.keys else {
            return Window::ALL;
        };
        let is_key = |id: u32| keys.nodes.contains(&self.cells[id as usize].node);
        let end = u64::from(keys.most) + u64::from(keys.gaps);
        if !is_key(id) || end.min(self.nulls(id)) > 64 {
            return Window::range(0, if is_key(id) { end } else { u64::MAX });
        }
        let (mut used, mut decided, mut waiting, mut may_grow) = (0, 0, 0, false);
        for (other, cell) in self
            .live
            .iter()
            .map(|&other| (other, &self.cells[other as usize]))
        {
            match (cell.is_undecided, is_key(other)) {
                _ if other == id => {}
                (false, true) => (used, decided) = (used | bit(cell.alternative), decided + 1),
                (true, true) => waiting += 1,
                (true, false) => may_grow |= cell.class != Class::Plain,
                (false, false) => {}
            }
        }
        let later = if may_grow {
            keys.most.saturating_sub(decided + 1)
        } else {
            waiting
        };
        let gaps = |used: u64| used.count_zeros() - used.leading_zeros();
        let allowed = (0..end.min(64))
            .map(bit)
            .filter(|key| gaps(used | key) <= later + keys.gaps);
        Window::range(0, end).and(Window::masked(allowed.sum()))
    }
}
