//! Lists what a choice can be.

use super::encoding::{Pointee, WideChar};
use super::slots::{Role, Slots};
use crate::imprecision::Imprecision;
use crate::inputs::{Alternative, Alternatives, Chosen, Slot};
use repok_model::rng::mix;
use repok_model::schema::Kind;
use repok_model::space::{Domain, Hold, Node};

/// Only this many alternatives of one choice are tried. A search that leaves any out is imprecise.
const MOST_ALTERNATIVES: usize = 1024;

/// The alternatives of a slot, on a path that has made the `earlier` choices.
pub(super) fn of(slots: &Slots, slot: Slot, earlier: &[Chosen]) -> Alternatives {
    let info = slots.info(slot);
    let node = slots.node(slot);

    let mut imprecision = None;
    let mut values: Vec<i128> = match (info.role, slots.kind(slot), node) {
        (Role::Wide, ..) => {
            let length = earlier
                .iter()
                .find(|chosen| Some(chosen.slot) == info.parent);
            let len = length.map_or(0, |length| length.value);
            if len > 0 {
                imprecision = Some(Imprecision::Text);
            }
            WideChar::values(len).collect()
        }
        // The value 0 ends the sequence of calls.
        (Role::Method, Kind::Calls { methods, .. }, _) => (0..=methods.len() as i128).collect(),
        (_, Kind::Calls { constructors, .. }, _) => (0..constructors.len() as i128).collect(),
        (Role::Letter, _, Node::Text { chars, .. }) => first_values(chars),
        (_, _, Node::Scalar { domain }) => first_values(domain),
        (_, _, Node::Sum { variants, .. }) => variants
            .iter()
            .map(|variant| variant.index.into())
            .collect(),
        _ if let Some(lengths) = lengths(node) => first_values(&lengths),
        (_, _, &Node::Index { arena, base, null }) => {
            let next = next_item(slots, slot, arena, earlier);
            null.into_iter().chain(base..=base + next).collect()
        }
        (
            _,
            _,
            &Node::Pointer {
                heap,
                hold,
                is_nullable,
            },
        ) => {
            let mut pointees = Vec::new();
            if is_nullable {
                pointees.push(Pointee::Null);
            }
            match hold {
                Hold::Weak => imprecision = Some(Imprecision::Aliases),
                Hold::Shared | Hold::Unique => pointees.push(Pointee::New),
            }
            if hold != Hold::Unique {
                pointees.extend(owners(slots, slot, heap, earlier).map(Pointee::SharedWith));
            }
            pointees.into_iter().map(Pointee::encode).collect()
        }
        // What is left is an `Option` that its space treats as one node.
        _ => vec![0, 1],
    };

    if values.len() > MOST_ALTERNATIVES {
        values.truncate(MOST_ALTERNATIVES);
        imprecision = Some(Imprecision::Alternatives);
    }
    let list = values
        .into_iter()
        .map(|value| alternative(slots, slot, value))
        .collect();
    Alternatives { list, imprecision }
}

fn alternative(slots: &Slots, slot: Slot, value: i128) -> Alternative {
    let info = slots.info(slot);
    let is_wide = info.role == Role::Wide;

    // All shared objects are one kind, and so are all wide characters past the first.
    let is_pointer = matches!(slots.node(slot), Node::Pointer { .. });
    let class = if is_wide || is_pointer {
        value.min(2)
    } else {
        value
    };
    // The three do not overlap: the role has the low 8 bits, and the node the 32 above them.
    let origin = (info.parameter as u64) << 40 | u64::from(info.node) << 8 | info.role as u64;

    Alternative {
        value,
        kind: mix(origin) ^ class as u64,
        is_rare: is_wide && value > 0,
    }
}

/// It lists one more than is tried, which shows that there are too many.
fn first_values(domain: &Domain) -> Vec<i128> {
    let count = domain.size().min(MOST_ALTERNATIVES as u64 + 1);
    (0..count).map(|n| domain.nth(n)).collect()
}

fn lengths(node: &Node) -> Option<Domain> {
    match *node {
        Node::Sequence { min, max, .. }
        | Node::Text { min, max, .. }
        | Node::Keyed { min, max, .. } => Some(Domain::Range {
            low: min.into(),
            high: max.into(),
        }),
        _ => None,
    }
}

/// The first item of an arena that is not in use. As in the exhaustive search, a link takes an item
/// that an earlier link has, or this one: any later item would give the same shape renumbered.
fn next_item(slots: &Slots, link: Slot, arena: u32, earlier: &[Chosen]) -> i128 {
    let used = in_same_parameter(slots, link, earlier).filter_map(|chosen| {
        let &Node::Index {
            arena: its_arena,
            base,
            null,
        } = slots.node(chosen.slot)
        else {
            return None;
        };
        (its_arena == arena && null != Some(chosen.value)).then(|| chosen.value - base)
    });
    let pinned = slots.space(link).arenas[arena as usize]
        .is_pinned
        .then_some(0);
    used.chain(pinned).max().map_or(0, |last| last + 1)
}

/// The earlier pointers that own an object of this heap.
fn owners(
    slots: &Slots,
    pointer: Slot,
    heap: u32,
    earlier: &[Chosen],
) -> impl Iterator<Item = Slot> {
    let is_owner = move |chosen: &Chosen| match *slots.node(chosen.slot) {
        Node::Pointer { heap: its_heap, .. } => {
            its_heap == heap && Pointee::decode(chosen.value) == Pointee::New
        }
        _ => false,
    };
    in_same_parameter(slots, pointer, earlier)
        .filter(is_owner)
        .map(|chosen| chosen.slot)
}

fn in_same_parameter(
    slots: &Slots,
    slot: Slot,
    choices: &[Chosen],
) -> impl Iterator<Item = Chosen> {
    let parameter = slots.info(slot).parameter;
    choices
        .iter()
        .copied()
        .filter(move |chosen| slots.info(chosen.slot).parameter == parameter)
}
