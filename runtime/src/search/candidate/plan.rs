//! What the search needs to know of each node of a space, worked out once.

#![forbid(unsafe_code)]

use crate::memory::shadow::{BASE, CONTENTS, SHAPE};
use crate::space::{Exposure, Hold, Node, NodeId, Space, Variant};
use std::mem::MaybeUninit;

/// No more alternatives than this can each be one byte of a tape.
const MOST_BYTES: u64 = 128;

/// The bytes of a small value, as they lie in memory.
pub(super) type Image = [MaybeUninit<u8>; 16];

/// How the search treats a node's cells.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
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
    /// A choice whose every alternative has to be built.
    Other,
}

/// The objects that a link can lead to.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Targets {
    Arena(u32),
    Heap(u32),
}

impl Role {
    #[inline(always)]
    pub(super) fn is_link(self) -> bool {
        matches!(self, Role::Index { .. } | Role::Pointer { .. })
    }

    #[inline(always)]
    pub(super) fn targets(self) -> Option<Targets> {
        match self {
            Role::Index { arena } => Some(Targets::Arena(arena)),
            Role::Pointer { heap, .. } => Some(Targets::Heap(heap)),
            _ => None,
        }
    }
}

pub(super) struct Plan {
    pub(super) role: Role,
    /// The number of its alternatives. For a link, only of those that are null.
    pub(super) alternatives: u64,
    /// What is unread in a new cell.
    pub(super) marks: u8,
    /// Whether making its choice is all there is to reading it.
    pub(super) is_leaf: bool,
    /// Whether it is an index, or may hold one.
    pub(super) has_index: bool,
    /// The arena that it is.
    pub(super) arena: Option<u32>,
    /// If it is plain and each alternative is one byte of a tape, those bytes.
    pub(super) bytes: Vec<u8>,

    // The rest is learnt as the search goes.
    /// Whether one of its cells has been decided under a narrowing.
    pub(super) is_read: bool,
    /// Its first alternatives, as far as they have been built.
    pub(super) images: Vec<Image>,
    /// For a pointer of one word: that word less the address of its object.
    pub(super) offset: Option<usize>,
}

/// The plan of each node.
pub(super) fn plans(space: &Space) -> Vec<Plan> {
    let nodes = 0..space.nodes.len() as NodeId;
    let mut plans: Vec<Plan> = nodes.clone().map(|id| plan(space, id)).collect();

    // Types may be recursive, so `has_index` spreads upwards until nothing changes.
    loop {
        let has_index = |id: NodeId| plans[id as usize].has_index;
        let holds_index = |id: NodeId| below(space, id).into_iter().any(has_index);
        let Some(holder) = nodes.clone().find(|&id| !has_index(id) && holds_index(id)) else {
            return plans;
        };
        plans[holder as usize].has_index = true;
    }
}

fn plan(space: &Space, id: NodeId) -> Plan {
    let role = role(space, id);
    let alternatives = space.alternatives(id).unwrap_or(1);

    let mut marks = 0;
    if !is_inert(space, id) {
        marks |= SHAPE | CONTENTS;
    }
    if is_base(space, id) {
        marks |= BASE;
    }

    let is_leaf = match role {
        Role::Product => false,
        Role::Plain | Role::Index { .. } => true,
        Role::Pointer { heap, .. } => is_inert(space, space.heaps[heap as usize].item),
        Role::Other => space.node(id).children().is_empty(),
    };
    let bytes = if role == Role::Plain && alternatives <= MOST_BYTES {
        one_byte_tapes(space, id, alternatives).unwrap_or_default()
    } else {
        Vec::new()
    };
    let arena = space.arenas.iter().position(|arena| arena.node == id);

    Plan {
        role,
        alternatives,
        marks,
        is_leaf,
        has_index: matches!(role, Role::Index { .. }),
        arena: arena.map(|arena| arena as u32),
        bytes,
        is_read: false,
        images: Vec::new(),
        offset: None,
    }
}

fn role(space: &Space, id: NodeId) -> Role {
    let is_bare =
        |variant: &Variant| variant.parts.fields.is_empty() && variant.parts.pool.is_none();
    match *space.node(id) {
        Node::Product { .. } | Node::Payload { .. } => Role::Product,
        Node::Scalar { .. } => Role::Plain,
        Node::Sum { ref variants, .. } if variants.iter().all(is_bare) => Role::Plain,
        Node::Optional { item, .. } => role(space, item),
        Node::Index { arena, .. } => Role::Index { arena },
        Node::Pointer { heap, hold, .. } => Role::Pointer { heap, hold },
        _ => Role::Other,
    }
}

/// The tape of each alternative, unless one is longer than a byte.
fn one_byte_tapes(space: &Space, id: NodeId, alternatives: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for alternative in 0..alternatives {
        let mut tape = Vec::new();
        space.write_head(id, alternative, &mut tape);
        let [byte] = tape[..] else { return None };
        bytes.push(byte);
    }
    Some(bytes)
}

/// The nodes directly below one, counting a pointer's object.
fn below(space: &Space, id: NodeId) -> Vec<NodeId> {
    match space.node(id) {
        Node::Pointer { heap, .. } => vec![space.heaps[*heap as usize].item],
        node => node.children(),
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

/// Whether a node has to be read even when code only passes through it to a field, as `self.next`
/// is passed through in `self.next.key`. That is so of a pointer, a made value, and their wrappers.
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
