//! What the search needs to know of each node of a space, worked out once.

use crate::search::shadow::{BASE, CONTENTS, SHAPE};
use crate::space::{Exposure, Hold, Node, NodeId, Space};
use std::mem::MaybeUninit;

/// The bytes of a small value.
pub(super) type Image = [MaybeUninit<u8>; 16];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// No choice.
    Product,
    /// A choice whose alternatives have no parts and own no memory.
    Plain,
    Index {
        arena: u32,
    },
    Pointer {
        heap: u32,
        hold: Hold,
    },
    Other,
}

impl Class {
    /// Equal for two links that can lead to the same objects.
    #[inline(always)]
    pub(super) fn kind(self) -> Option<(bool, u32)> {
        match self {
            Class::Index { arena } => Some((false, arena)),
            Class::Pointer { heap, .. } => Some((true, heap)),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn is_link(self) -> bool {
        matches!(self, Class::Index { .. } | Class::Pointer { .. })
    }
}

pub(super) struct Plan {
    pub(super) class: Class,
    /// For a link, only those that are null.
    pub(super) alternatives: u64,
    /// What is unread in a new cell.
    pub(super) marks: u8,
    /// Whether making its choice is all there is to reading it.
    pub(super) is_leaf: bool,
    /// Whether it is an index, or may hold one.
    pub(super) has_index: bool,
    /// Whether one of its cells has been decided.
    pub(super) is_read: bool,
    /// The arena that it is.
    pub(super) arena: Option<u32>,
    /// If it is plain and each alternative is one byte of a tape, those bytes.
    pub(super) bytes: Vec<u8>,
    /// The first alternatives as they lie in memory, once they have been built.
    pub(super) images: Vec<Image>,
    /// For a pointer of one word: that word less the address of its object, once it has been seen.
    pub(super) offset: Option<usize>,
}

pub(super) fn plans(space: &Space) -> Vec<Plan> {
    let mut plans: Vec<Plan> = (0..space.nodes.len() as NodeId)
        .map(|id| plan(space, id))
        .collect();
    while let Some(holder) = (0..plans.len()).find(|&id| {
        !plans[id].has_index
            && below(space, id as NodeId)
                .iter()
                .any(|&child| plans[child as usize].has_index)
    }) {
        plans[holder].has_index = true;
    }
    plans
}

fn below(space: &Space, id: NodeId) -> Vec<NodeId> {
    match space.node(id) {
        Node::Pointer { heap, .. } => vec![space.heaps[*heap as usize].item],
        node => node.children(),
    }
}

fn plan(space: &Space, id: NodeId) -> Plan {
    let (class, alternatives) = (class(space, id), space.alternatives(id).unwrap_or(1));
    let heads = (0..alternatives)
        .take_while(|_| class == Class::Plain && alternatives <= 128)
        .map(|alternative| {
            let mut tape = Vec::new();
            space.write_head(id, alternative, &mut tape);
            if let [byte] = tape[..] {
                Some(byte)
            } else {
                None
            }
        });
    Plan {
        class,
        alternatives,
        marks: if is_inert(space, id) {
            0
        } else {
            SHAPE | CONTENTS
        } | if is_base(space, id) { BASE } else { 0 },
        is_leaf: match class {
            Class::Pointer { heap, .. } => is_inert(space, space.heaps[heap as usize].item),
            Class::Other => space.node(id).children().is_empty(),
            _ => class != Class::Product,
        },
        has_index: matches!(class, Class::Index { .. }),
        arena: space
            .arenas
            .iter()
            .position(|arena| arena.node == id)
            .map(|arena| arena as u32),
        bytes: heads.collect::<Option<_>>().unwrap_or_default(),
        is_read: false,
        images: Vec::new(),
        offset: None,
    }
}

fn class(space: &Space, id: NodeId) -> Class {
    match *space.node(id) {
        Node::Product { .. } | Node::Payload { .. } => Class::Product,
        Node::Scalar { .. } => Class::Plain,
        Node::Sum { ref variants, .. }
            if variants
                .iter()
                .all(|each| each.parts.fields.is_empty() && each.parts.pool.is_none()) =>
        {
            Class::Plain
        }
        Node::Optional { item, .. } => class(space, item),
        Node::Index { arena, .. } => Class::Index { arena },
        Node::Pointer { heap, hold, .. } => Class::Pointer { heap, hold },
        _ => Class::Other,
    }
}

/// Whether reading a node's contents makes no choice.
fn is_inert(space: &Space, id: NodeId) -> bool {
    match space.node(id) {
        Node::Payload { .. }
        | Node::Product {
            exposure: Exposure::Sealed,
            ..
        } => true,
        Node::Product { parts, .. } => parts.fields.iter().all(|&field| is_inert(space, field)),
        _ => false,
    }
}

/// Whether code can reach a field through a node that no tracked field lies in.
fn is_base(space: &Space, id: NodeId) -> bool {
    match space.node(id) {
        Node::Pointer { .. } | Node::Made { .. } => true,
        Node::Product {
            parts,
            exposure: Exposure::Open,
        } => {
            matches!(parts.fields[..], [only] if is_base(space, only))
        }
        _ => false,
    }
}
