//! Smaller spaces like a given one, for checks and trials.

use repok_model::space::{Domain, Node, Pool, Space};
use std::collections::BTreeSet;

/// A small space like this one: at most `size` objects of a type or items of a sequence, and one more value of a
/// scalar than that.
pub fn shrunk(space: &Space, size: u32) -> Space {
    let largest = largest_count(space);
    let few = |domain: &mut Domain| {
        // One value that may count the objects has to shrink with them, or no candidate would be valid.
        *domain = if domain.size() == 1
            && (i128::from(size)..=i128::from(largest)).contains(&domain.nth(0))
        {
            Domain::Range {
                low: 1,
                high: size.into(),
            }
        } else {
            Domain::List {
                values: (0..domain.size().min(u64::from(size) + 1))
                    .map(|n| domain.nth(n))
                    .collect(),
            }
        };
    };
    let mut space = space.clone();
    for pool in space
        .pools
        .iter_mut()
        .chain(space.heaps.iter_mut().map(|heap| &mut heap.count))
    {
        *pool = Pool {
            min: 0,
            max: pool.max.min(size),
        };
    }
    for node in &mut space.nodes {
        if let Node::Scalar { domain } | Node::Text { chars: domain, .. } = node {
            few(domain);
        }
        if let Node::Keyed { keys, .. } = node {
            keys.truncate(size as usize + 1);
        }
        if let Node::Calls {
            constructors,
            methods,
            depth,
            ..
        } = node
        {
            [constructors, methods]
                .into_iter()
                .for_each(|tapes| tapes.truncate(4 * size as usize));
            *depth = size.min(*depth).min(2);
        }
        if let Node::Made { tapes, .. } = node {
            tapes.truncate(4 * size as usize);
        }
        if let Node::Sequence { min, max, .. }
        | Node::Text { min, max, .. }
        | Node::Keyed { min, max, .. } = node
        {
            (*min, *max) = (0, size.min(*max));
        }
    }
    space
}

/// The same, but what the bounds fix at or near their greatest count is fixed near `size`. So each of the
/// checker's clauses rejects about as much as it will in the whole search.
pub fn scaled(space: &Space, size: u32) -> Space {
    let (mut small, less) = (
        shrunk(space, size),
        largest_count(space).saturating_sub(size),
    );
    let counts = small
        .pools
        .iter_mut()
        .chain(small.heaps.iter_mut().map(|heap| &mut heap.count));
    counts
        .zip(pools(space))
        .for_each(|(small, own)| small.min = own.min.saturating_sub(less).min(small.max));
    for pair in small.nodes.iter_mut().zip(&space.nodes) {
        match pair {
            (Node::Scalar { domain: small }, Node::Scalar { domain })
                if domain.size() == 1 && small != domain =>
            {
                *small = Domain::List {
                    values: vec![(domain.nth(0) - i128::from(less)).max(0)],
                };
            }
            (
                Node::Sequence {
                    min: small, max, ..
                },
                Node::Sequence { min, .. },
            ) => *small = min.saturating_sub(less).min(*max),
            _ => {}
        }
    }
    small
}

/// The most values of a scalar that are kept from each end of its domain, and from between.
const SPREAD: u64 = 8;

/// A small space in which the scalars keep their range, since a checker may accept none of their first values.
pub fn with_scalars(space: &Space, size: u32) -> Space {
    let mut small = shrunk(space, size);
    for pair in small.nodes.iter_mut().zip(&space.nodes) {
        if let (Node::Scalar { domain: small }, Node::Scalar { domain }) = pair
            && domain.size() > 1
        {
            let last = domain.size() - 1;
            let positions =
                (0..SPREAD).flat_map(|n| [n.min(last), last / SPREAD * n, last.saturating_sub(n)]);
            *small = Domain::List {
                values: BTreeSet::from_iter(positions)
                    .into_iter()
                    .map(|n| domain.nth(n))
                    .collect(),
            };
        }
    }
    small
}

/// The space with at most this many objects of each type, or items of each arena.
pub fn with_objects(space: &Space, most: u32) -> Space {
    let mut space = space.clone();
    for pool in space
        .pools
        .iter_mut()
        .chain(space.heaps.iter_mut().map(|heap| &mut heap.count))
    {
        *pool = Pool {
            min: 0,
            max: pool.max.min(most),
        };
    }
    for arena in &space.arenas {
        if let Node::Sequence { min, max, .. } = &mut space.nodes[arena.node as usize] {
            (*min, *max) = (most.min(*min), most.min(*max));
        }
    }
    space
}

fn pools(space: &Space) -> impl Iterator<Item = &Pool> {
    space
        .pools
        .iter()
        .chain(space.heaps.iter().map(|heap| &heap.count))
}

fn largest_count(space: &Space) -> u32 {
    let lengths = space.nodes.iter().filter_map(|node| {
        if let Node::Sequence { max, .. } = node {
            Some(*max)
        } else {
            None
        }
    });
    pools(space)
        .map(|pool| pool.max)
        .chain(lengths)
        .max()
        .unwrap_or(0)
}
