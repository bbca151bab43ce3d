//! Makes smaller spaces like a given one, for the checks and trials that come before its search.

use repok_model::space::{Domain, Node, Pool, Space};
use std::collections::BTreeSet;

/// The most values of a scalar that are kept from each end of its domain, and from between.
const SPREAD: u64 = 8;
/// For each unit of size, how many lists of arguments are kept for a type that functions make.
const TAPES_PER_SIZE: usize = 4;
/// The most methods that are called to make a value.
const MAX_DEPTH: u32 = 2;

/// A small space like this one: at most `size` objects of a type or items of a sequence, and one
/// more value of a scalar than that.
pub fn shrunk(space: &Space, size: u32) -> Space {
    let shrinking = Shrinking {
        size,
        largest_count: largest_count(space),
    };

    let mut small = space.clone();
    cap_objects(&mut small, size);
    for node in &mut small.nodes {
        shrinking.node(node);
    }
    small
}

/// The same, but what the bounds fix at or near their greatest count is fixed near `size`. So each
/// of the checker's clauses rejects about as much as it will in the whole search.
///
/// With `Node=9..=10` and `Tree.len=10`, the space of size 3 has 2 or 3 nodes and a `len` of 3.
pub fn scaled(space: &Space, size: u32) -> Space {
    let mut small = shrunk(space, size);
    let reduction = largest_count(space).saturating_sub(size);

    for (small, whole) in object_counts_mut(&mut small).zip(object_counts(space)) {
        small.min = whole.min.saturating_sub(reduction).min(small.max);
    }

    for (small, whole) in small.nodes.iter_mut().zip(&space.nodes) {
        match (small, whole) {
            (Node::Scalar { domain: small }, Node::Scalar { domain: whole })
                if whole.size() == 1 && small != whole =>
            {
                let value = (whole.nth(0) - i128::from(reduction)).max(0);
                *small = Domain::List {
                    values: vec![value],
                };
            }
            (Node::Sequence { min, max, .. }, Node::Sequence { min: whole_min, .. }) => {
                *min = whole_min.saturating_sub(reduction).min(*max);
            }
            _ => {}
        }
    }
    small
}

/// A small space in which the scalars keep their range, since a checker may accept none of their
/// first values.
pub fn with_scalars(space: &Space, size: u32) -> Space {
    let mut small = shrunk(space, size);
    for (small, whole) in small.nodes.iter_mut().zip(&space.nodes) {
        if let (Node::Scalar { domain: small }, Node::Scalar { domain: whole }) = (small, whole)
            && whole.size() > 1
        {
            *small = spread_over(whole);
        }
    }
    small
}

/// The space with at most this many objects of each type, or items of each arena.
pub fn with_objects(space: &Space, most: u32) -> Space {
    let mut small = space.clone();
    cap_objects(&mut small, most);

    for arena in &small.arenas {
        if let Node::Sequence { min, max, .. } = &mut small.nodes[arena.node as usize] {
            *min = most.min(*min);
            *max = most.min(*max);
        }
    }
    small
}

struct Shrinking {
    size: u32,
    /// The most objects or items that the whole space allows.
    largest_count: u32,
}

impl Shrinking {
    fn node(&self, node: &mut Node) {
        let tape_count = TAPES_PER_SIZE * self.size as usize;
        match node {
            Node::Scalar { domain } | Node::Text { chars: domain, .. } => {
                *domain = self.domain(domain);
            }
            Node::Keyed { keys, .. } => keys.truncate(self.size as usize + 1),
            Node::Made { tapes, .. } => tapes.truncate(tape_count),
            Node::Calls {
                constructors,
                methods,
                depth,
                ..
            } => {
                constructors.truncate(tape_count);
                methods.truncate(tape_count);
                *depth = self.size.min(*depth).min(MAX_DEPTH);
            }
            _ => {}
        }

        if let Node::Sequence { min, max, .. }
        | Node::Text { min, max, .. }
        | Node::Keyed { min, max, .. } = node
        {
            *min = 0;
            *max = self.size.min(*max);
        }
    }

    fn domain(&self, domain: &Domain) -> Domain {
        // A single value, as in `Tree.len=10`, may count the objects. Then it has to shrink with
        // them, or no candidate would be valid.
        let counts = i128::from(self.size)..=i128::from(self.largest_count);
        if domain.size() == 1 && counts.contains(&domain.nth(0)) {
            return Domain::Range {
                low: 1,
                high: self.size.into(),
            };
        }

        let kept = domain.size().min(u64::from(self.size) + 1);
        Domain::List {
            values: (0..kept).map(|position| domain.nth(position)).collect(),
        }
    }
}

/// The first and the last few values of a domain, and a few at even steps between them.
fn spread_over(domain: &Domain) -> Domain {
    let last = domain.size() - 1;
    let positions: BTreeSet<u64> = (0..SPREAD)
        .flat_map(|n| [n.min(last), last / SPREAD * n, last.saturating_sub(n)])
        .collect();

    let values = positions.into_iter().map(|position| domain.nth(position));
    Domain::List {
        values: values.collect(),
    }
}

fn cap_objects(space: &mut Space, most: u32) {
    for count in object_counts_mut(space) {
        count.min = 0;
        count.max = count.max.min(most);
    }
}

/// How many objects each pool and each heap may have.
fn object_counts(space: &Space) -> impl Iterator<Item = &Pool> {
    let of_heaps = space.heaps.iter().map(|heap| &heap.count);
    space.pools.iter().chain(of_heaps)
}

fn object_counts_mut(space: &mut Space) -> impl Iterator<Item = &mut Pool> {
    let of_heaps = space.heaps.iter_mut().map(|heap| &mut heap.count);
    space.pools.iter_mut().chain(of_heaps)
}

/// The most objects of one type, or items of one sequence.
fn largest_count(space: &Space) -> u32 {
    let lengths = space.nodes.iter().filter_map(|node| match node {
        Node::Sequence { max, .. } => Some(*max),
        _ => None,
    });
    let objects = object_counts(space).map(|count| count.max);
    objects.chain(lengths).max().unwrap_or(0)
}
