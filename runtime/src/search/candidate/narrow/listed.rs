//! Lists the strings and the sets that lie within a limit on size or depth.
//!
//! A string or a set is one choice, with far too many alternatives to measure one by one. So the
//! few that are small enough are built up item by item, and each is then given its number.

use crate::shortcuts::Limit;
use crate::space::{Node, NodeId, Space, selections};
use crate::value::Term;

#[derive(Debug, PartialEq)]
pub(super) struct Measured {
    pub(super) alternative: u64,
    /// Its size or its depth, whichever is limited.
    pub(super) measure: u64,
}

/// A string or a set that is being built up.
struct Prefix {
    /// The positions of its characters or keys.
    items: Vec<usize>,
    measure: u64,
}

/// The alternatives within the limit, in order. `None` for other nodes than strings and sets.
pub(super) fn within(space: &Space, id: NodeId, limit: Limit) -> Option<Vec<Measured>> {
    let node = space.node(id);
    let (Node::Text { min, max, .. } | Node::Keyed { min, max, .. }) = *node else {
        return None;
    };
    let item_measures = item_measures(space, node, limit);

    let mut listed = Vec::new();
    let mut stack = vec![Prefix {
        items: Vec::new(),
        measure: 0,
    }];
    while let Some(Prefix { items, measure }) = stack.pop() {
        let len = items.len() as u64;
        let is_long_enough = len >= min.into();
        if is_long_enough {
            if let Some(alternative) = alternative(space, id, &items) {
                listed.push(Measured {
                    alternative,
                    measure,
                });
            }
        }
        if len >= max.into() {
            continue;
        }

        // A set's keys ascend.
        let least_next = match (node, items.last()) {
            (Node::Keyed { repeats, .. }, Some(last)) => last + usize::from(!repeats),
            _ => 0,
        };
        for (item, &item_measure) in item_measures.iter().enumerate().skip(least_next) {
            let measure = match limit {
                Limit::Size { .. } => measure + item_measure + u64::from(is_long_enough),
                Limit::Depth { .. } => measure.max(item_measure + 1 + len),
            };
            if measure <= limit.most() {
                let items = [&items[..], &[item]].concat();
                stack.push(Prefix { items, measure });
            }
        }
    }

    listed.sort_unstable_by_key(|entry| entry.alternative);
    Some(listed)
}

/// The measure of each key, or of each character that is within the limit.
fn item_measures(space: &Space, node: &Node, limit: Limit) -> Vec<u64> {
    let measure = |term: Term| match limit {
        Limit::Size { .. } => term.total_size(space),
        Limit::Depth { .. } => term.depth(space),
    };
    match node {
        Node::Text { chars, .. } => (0..chars.size().min(limit.most().saturating_add(1))).collect(),
        Node::Keyed { key, keys, .. } => keys
            .iter()
            .map(|tape| Term::read(space, *key, &tape.0).map_or(0, measure))
            .collect(),
        _ => Vec::new(),
    }
}

/// The number of the string or the set that has these items, unless that overflows.
fn alternative(space: &Space, id: NodeId, items: &[usize]) -> Option<u64> {
    let shorter = match items.len() {
        0 => 0,
        len => space.alternatives_up_to(id, len as u32 - 1),
    };
    rank(space.node(id), items)?.checked_add(shorter)
}

/// The position of a string or a set among those of its length.
fn rank(node: &Node, items: &[usize]) -> Option<u64> {
    let mut rank = 0u64;
    let mut least_next = 0;
    for (position, &item) in items.iter().enumerate() {
        match node {
            Node::Text { chars, .. } => {
                rank = rank.checked_mul(chars.size())?.checked_add(item as u64)?
            }
            // Before it come all the sets that have a lesser key at this position.
            Node::Keyed { keys, repeats, .. } => {
                let step = usize::from(!repeats);
                let items_after = (items.len() - position - 1) as u64;
                for lesser in least_next..item {
                    let keys_after = (keys.len() - lesser - step) as u64;
                    rank = rank.checked_add(selections(keys_after, items_after, *repeats))?;
                }
                least_next = item + step;
            }
            _ => return None,
        }
    }
    Some(rank)
}

#[test]
fn the_list_is_what_measuring_every_alternative_gives() {
    use crate::space::Domain;
    use crate::wire::{Bytes, Wire};

    let keys: Vec<Bytes> = (0..4i128).map(|key| Bytes(key.to_bytes())).collect();
    let set = |repeats, min| Node::Keyed {
        key: 0,
        keys: keys.clone(),
        value: None,
        repeats,
        min,
        max: 4,
    };
    let domain = Domain::Range { low: 0, high: 3 };
    let text = Node::Text {
        chars: Domain::Range { low: 97, high: 99 },
        min: 1,
        max: 4,
    };
    let nodes = vec![Node::Scalar { domain }, set(false, 0), set(true, 1), text];
    let space = Space {
        nodes,
        root: 0,
        pools: Vec::new(),
        heaps: Vec::new(),
        arenas: Vec::new(),
        is_mutable: false,
    };

    for id in 1..4 {
        let terms = || {
            space
                .tapes(id, 1000)
                .unwrap()
                .into_iter()
                .map(|tape| Term::read(&space, id, &tape.0).unwrap())
        };
        let up_to = |most, measures: Vec<u64>| {
            let measured = (0..).zip(measures).map(|(alternative, measure)| Measured {
                alternative,
                measure,
            });
            Some(measured.filter(|entry| entry.measure <= most).collect())
        };

        assert_eq!(
            within(&space, id, Limit::Size { most: 5 }),
            up_to(5, terms().map(|term| term.total_size(&space)).collect())
        );
        assert_eq!(
            within(&space, id, Limit::Depth { most: 3 }),
            up_to(3, terms().map(|term| term.depth(&space)).collect())
        );
    }
}
