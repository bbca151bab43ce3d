//! Lists the strings and the sets that lie within a limit. Each is one choice, with far too many alternatives to try.

use crate::shortcuts::Limit;
use crate::space::{Node, NodeId, Space, selections};
use crate::value::Term;

/// Each alternative with its size or its depth, in order. `None` for other nodes.
pub(super) fn within(space: &Space, id: NodeId, limit: Limit) -> Option<Vec<(u64, u64)>> {
    let (most, is_depth) = match limit {
        Limit::Size { most } => (most, false),
        Limit::Depth { most } => (most.into(), true),
    };
    let node = space.node(id);
    let (items, min, max): (Vec<u64>, _, _) = match *node {
        Node::Text {
            ref chars,
            min,
            max,
        } => (
            (0..chars.size().min(most.saturating_add(1))).collect(),
            min,
            max,
        ),
        Node::Keyed {
            key,
            ref keys,
            min,
            max,
            ..
        } => {
            let measure = |term: Term| {
                if is_depth {
                    term.depth(space)
                } else {
                    term.total_size(space)
                }
            };
            (
                keys.iter()
                    .map(|tape| Term::read(space, key, &tape.0).map_or(0, measure))
                    .collect(),
                min,
                max,
            )
        }
        _ => return None,
    };
    let (mut all, mut stack) = (Vec::new(), vec![(Vec::new(), 0)]);
    while let Some((chosen, measure)) = stack.pop() {
        let len = chosen.len() as u64;
        if len >= min.into() {
            let shorter = len
                .checked_sub(1)
                .map_or(0, |len| space.alternatives_up_to(id, len as u32));
            all.extend(
                rank(node, &chosen)
                    .and_then(|rank| rank.checked_add(shorter))
                    .map(|rank| (rank, measure)),
            );
        }
        let next = match (node, chosen.last()) {
            (Node::Keyed { repeats, .. }, Some(last)) => last + usize::from(!repeats),
            _ => 0,
        };
        for (item, &own) in items
            .iter()
            .enumerate()
            .skip(next)
            .filter(|_| len < max.into())
        {
            let longer = if is_depth {
                measure.max(own + 1 + len)
            } else {
                measure + own + u64::from(len >= min.into())
            };
            if longer <= most {
                stack.push(([&chosen[..], &[item]].concat(), longer));
            }
        }
    }
    all.sort_unstable();
    Some(all)
}

/// The position of a string or a set among those of its length.
fn rank(node: &Node, chosen: &[usize]) -> Option<u64> {
    let (mut rank, mut next) = (0u64, 0);
    for (position, &item) in chosen.iter().enumerate() {
        match node {
            Node::Text { chars, .. } => {
                rank = rank.checked_mul(chars.size())?.checked_add(item as u64)?
            }
            Node::Keyed { keys, repeats, .. } => {
                let (step, left) = (usize::from(!repeats), (chosen.len() - position - 1) as u64);
                for skipped in next..item {
                    rank = rank.checked_add(selections(
                        (keys.len() - skipped - step) as u64,
                        left,
                        *repeats,
                    ))?;
                }
                next = item + step;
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
        let up_to = |most, all: Vec<u64>| {
            Some(Vec::from_iter((0..).zip(all).filter(|each| each.1 <= most)))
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
