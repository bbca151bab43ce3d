//! The two measures by which values are ordered and limited: size and depth.

use super::{Head, Term, Value};
use crate::space::{Node, Space};

impl Value {
    /// The sum, over all choices, of how far each is from its first alternative. A link counts 1
    /// unless it is null. With numbers from 0, `[0, 3]` has the size 5: 2 for its length, and 3.
    pub fn size(&self, space: &Space) -> u64 {
        let sizes = self.objects.iter().map(|object| object.total_size(space));
        sizes.fold(0, u64::saturating_add)
    }

    /// The depth as SmallCheck counts it: that of nested constructors, with a sequence as a linked
    /// list and a number as deep as it is large. The value must hold no links.
    pub fn depth(&self, space: &Space) -> u64 {
        self.objects[0].depth(space)
    }
}

impl Term {
    pub(crate) fn total_size(&self, space: &Space) -> u64 {
        let sizes = self.parts.iter().map(|part| part.total_size(space));
        sizes.fold(self.head_size(space), u64::saturating_add)
    }

    pub(crate) fn depth(&self, space: &Space) -> u64 {
        let parts = self.parts.iter().map(|part| part.depth(space));
        match (space.node(self.node), &self.head) {
            (Node::Text { chars, .. }, Head::Text(text)) => {
                let depths = text.chars().map(|c| chars.position(c as i128).unwrap_or(0));
                list_depth(depths, usize::MAX)
            }
            // A map's values follow its keys, and each lies as deep as its key.
            (Node::Keyed { value: Some(_), .. }, _) => list_depth(parts, self.item_count(space)),
            (_, Head::Items) => list_depth(parts, usize::MAX),
            (_, Head::Variant(_)) => parts.max().map_or(0, |depth| depth.saturating_add(1)),
            (_, Head::Number(_)) => self.head_size(space),
            _ => parts.max().unwrap_or(0),
        }
    }

    /// The size of the term's own choice.
    fn head_size(&self, space: &Space) -> u64 {
        let beyond = |len: usize, min: u32| (len as u64).saturating_sub(min.into());
        match (space.node(self.node), &self.head) {
            (Node::Scalar { domain }, Head::Number(number)) => {
                domain.position(*number).unwrap_or(domain.size())
            }
            (Node::Index { null, .. }, Head::Number(index)) => (*null != Some(*index)).into(),
            (_, Head::Pointer(number)) => (*number > 0).into(),
            (Node::Sum { variants, .. }, Head::Variant(index)) => variants
                .iter()
                .take_while(|variant| variant.index != *index)
                .count() as u64,
            // The `Some` around a link adds nothing to the 1 of the link itself.
            (Node::Optional { item, .. }, Head::Variant(index)) => {
                u64::from(*index > 0 && matches!(space.node(*item), Node::Scalar { .. }))
            }
            (Node::Sequence { min, .. } | Node::Keyed { min, .. }, _) => {
                beyond(self.item_count(space), *min)
            }
            (Node::Text { min, chars, .. }, Head::Text(text)) => {
                let position = |c: char| chars.position(c as i128).unwrap_or(chars.size());
                beyond(text.chars().count(), *min) + text.chars().map(position).sum::<u64>()
            }
            (Node::Made { tapes, .. }, Head::Made(tape)) => {
                tapes.iter().take_while(|other| other.0 != *tape).count() as u64
            }
            (_, Head::Calls) => beyond(self.parts.len(), 1),
            _ => 0,
        }
    }
}

/// The depth of a linked list of items with these depths. After `period` items, a new list starts.
fn list_depth(items: impl Iterator<Item = u64>, period: usize) -> u64 {
    let in_list =
        |(position, depth): (usize, u64)| depth.saturating_add(1 + (position % period) as u64);
    items.enumerate().map(in_list).max().unwrap_or(0)
}
