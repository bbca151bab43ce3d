//! Numbers the parts of inputs by the way that leads to them.
//!
//! A recursive type has no end of parts, so a part gets its slot when an input first has it. The
//! slot of `tree.left.key` is found from that of `tree.left` and the position of the field.

use super::Parameter;
use crate::inputs::Slot;
use repok_model::schema::Kind;
use repok_model::space::{Node, Space};
use rustc_hash::FxHashMap;

pub(super) struct Slots<'a> {
    parameters: &'a [Parameter],
    infos: Vec<SlotInfo>,
    by_key: FxHashMap<SlotKey, Slot>,
}

pub(super) struct SlotInfo {
    pub(super) parent: Option<Slot>,
    /// What the source would call it, such as `list[2].key`.
    pub(super) name: String,
    pub(super) parameter: usize,
    /// Its node in the parameter's schema and space.
    pub(super) node: u32,
    pub(super) role: Role,
}

/// What a slot is to its node.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// The value itself, or one byte of a text.
    Whole,
    /// Which character of a text is not ASCII.
    Wide,
    /// One character of a text, where those are chosen from a list.
    Letter,
    /// One call after the constructor.
    Method,
}

/// The way to a slot from its parent. A parameter has no parent, and its own position.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SlotKey {
    pub(super) parent: Option<Slot>,
    pub(super) position: u64,
    pub(super) role: Role,
}

impl SlotKey {
    pub(super) fn new(parent: Slot, position: u64, role: Role) -> SlotKey {
        SlotKey {
            parent: Some(parent),
            position,
            role,
        }
    }
}

impl<'a> Slots<'a> {
    pub(super) fn new(parameters: &'a [Parameter]) -> Slots<'a> {
        Slots {
            parameters,
            infos: Vec::new(),
            by_key: FxHashMap::default(),
        }
    }

    pub(super) fn get(&self, key: SlotKey) -> Option<Slot> {
        self.by_key.get(&key).copied()
    }

    /// The name of a new slot is its parent's, and then what `suffix` gives.
    pub(super) fn get_or_add(
        &mut self,
        key: SlotKey,
        parameter: usize,
        node: u32,
        suffix: impl std::fmt::Display,
    ) -> Slot {
        if let Some(slot) = self.get(key) {
            return slot;
        }

        let SlotKey { parent, role, .. } = key;
        let parent_name = parent.map_or("", |parent| &self.info(parent).name);
        let name = format!("{parent_name}{suffix}");

        let slot = Slot(self.infos.len() as u32);
        self.infos.push(SlotInfo {
            parent,
            name,
            parameter,
            node,
            role,
        });
        self.by_key.insert(key, slot);
        slot
    }

    pub(super) fn info(&self, slot: Slot) -> &SlotInfo {
        &self.infos[slot.0 as usize]
    }

    /// The type of what is in a slot.
    pub(super) fn kind(&self, slot: Slot) -> &'a Kind {
        let info = self.info(slot);
        &self.parameters[info.parameter].schema.nodes[info.node as usize]
    }

    /// The bounds of what is in a slot.
    pub(super) fn node(&self, slot: Slot) -> &'a Node {
        &self.space(slot).nodes[self.info(slot).node as usize]
    }

    pub(super) fn space(&self, slot: Slot) -> &'a Space {
        &self.parameters[self.info(slot).parameter].space
    }
}
