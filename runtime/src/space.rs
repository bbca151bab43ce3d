//! The finite set of candidates for one type: its structure, with a domain at every choice.
//!
//! A value is written as a *tape*: in field order, each scalar, each length and each variant's index. A map has
//! its keys before its values. A pointer is 0 if it is null, or else the number of its object, from 1 in order
//! of first mention. Those objects follow the value, in that order.

use crate::wire::{self, Bytes, Wire, messages};

/// An index into [`Space::nodes`].
pub type NodeId = u32;

messages! {
    pub struct Space {
        pub nodes: Vec<Node>,
        pub root: NodeId,
        pub pools: Vec<Pool>,
        pub heaps: Vec<Heap>,
        pub arenas: Vec<Arena>,
        /// Whether code can write to a value through a shared reference, if only to count its borrows.
        pub is_mutable: bool,
    }

    /// The objects that pointers of one kind share.
    pub struct Heap {
        pub item: NodeId,
        pub count: Pool,
        /// Whether no cycle of owning pointers can be made.
        pub is_acyclic: bool,
    }

    /// A sequence or an array whose items are found by [`Node::Index`]. A value has it exactly once.
    pub struct Arena {
        pub node: NodeId,
        /// Whether the first item keeps its place, and is in use even if no link leads to it.
        pub is_pinned: bool,
    }

    /// How a pointer holds its object.
    #[derive(Copy)]
    pub enum Hold {
        Shared = 0,
        /// No other owning pointer may hold it.
        Unique = 1,
        /// An owning pointer must hold it too.
        Weak = 2,
    }

    /// How many objects of one type a value may hold.
    pub struct Pool {
        pub min: u32,
        pub max: u32,
    }

    pub enum Node {
        /// An integer, or the bits of a `bool`, a `char` or a float.
        Scalar { domain: Domain } = 0,
        /// An integer that nothing compares. Each position in a value gets the next number from `first`.
        Payload { first: i128 } = 1,
        /// A struct, a tuple, an array, a box, or with no fields a type that has one value.
        Product { parts: Parts, exposure: Exposure } = 2,
        /// An enum or an `Option`. The first variant must not lead back to this node.
        Sum { variants: Vec<Variant>, exposure: Exposure } = 3,
        Sequence { item: NodeId, min: u32, max: u32 } = 4,
        Text { chars: Domain, min: u32, max: u32 } = 5,
        /// An integer that is `null`, or else `base` plus the position of an arena's item.
        Index { arena: u32, base: i128, null: Option<i128> } = 6,
        Pointer { heap: u32, hold: Hold, is_nullable: bool } = 7,
        /// An `Option` of a scalar, an index or a pointer, inside this many newtypes. It is one choice.
        Optional { item: NodeId, wrappers: u32 } = 8,
        /// A set of `keys`, which are tapes of `key`, or with `repeats` a multiset. In a map, each key has a `value`.
        Keyed { key: NodeId, keys: Vec<Bytes>, value: Option<NodeId>, repeats: bool, min: u32, max: u32 } = 9,
        /// A value that a function makes, from one of these tapes. `dedup_key` is a position in the worker's list.
        Made { tapes: Vec<Bytes>, dedup_key: u32 } = 10,
        /// The distinct states that a constructor and then up to `depth` methods lead to. A worker turns this into
        /// a `Made` before it searches. The two lists hold the tapes of the nodes `first` and `later`.
        Calls { constructors: Vec<Bytes>, methods: Vec<Bytes>, first: NodeId, later: NodeId, depth: u32, dedup_key: u32 } = 11,
    }

    /// What code can learn of a node's parts without a tracked read of them.
    #[derive(Copy)]
    pub enum Exposure {
        /// Nothing: only the user's tracked code can see the fields.
        Sealed = 0,
        /// All of them.
        Open = 1,
        /// All of them, except that an array's length or an `Option`'s variant can be asked alone.
        Container = 2,
    }

    pub struct Variant {
        /// The position in the declaration.
        pub index: u32,
        pub parts: Parts,
    }

    pub struct Parts {
        pub fields: Vec<NodeId>,
        /// The pool that such an object is drawn from.
        pub pool: Option<u32>,
    }

    pub enum Domain {
        Range { low: i128, high: i128 } = 0,
        List { values: Vec<i128> } = 1,
    }
}

impl Domain {
    pub fn size(&self) -> u64 {
        match self {
            Domain::Range { low, high } => {
                u64::try_from(high.abs_diff(*low)).map_or(u64::MAX, |gap| gap.saturating_add(1))
            }
            Domain::List { values } => values.len() as u64,
        }
    }

    #[inline]
    pub fn nth(&self, n: u64) -> i128 {
        match self {
            Domain::Range { low, .. } => low + i128::from(n),
            Domain::List { values } => values[n as usize],
        }
    }
}

impl Node {
    /// The number of children under an alternative. The object of a link is no child.
    pub(crate) fn arity(&self, alternative: u64) -> usize {
        match self {
            Node::Sequence { min, .. } => *min as usize + alternative as usize,
            Node::Keyed { value: Some(_), .. } => self.nth_keys(alternative).len(),
            _ => self
                .parts(alternative)
                .map_or(0, |parts| parts.fields.len()),
        }
    }

    pub(crate) fn child(&self, alternative: u64, position: usize) -> NodeId {
        match self {
            Node::Sequence { item, .. }
            | Node::Keyed {
                value: Some(item), ..
            } => *item,
            _ => {
                self.parts(alternative)
                    .expect("only nodes with parts have children")
                    .fields[position]
            }
        }
    }

    pub(crate) fn parts(&self, alternative: u64) -> Option<&Parts> {
        match self {
            Node::Product { parts, .. } => Some(parts),
            Node::Sum { variants, .. } => Some(&variants[alternative as usize].parts),
            _ => None,
        }
    }

    /// The nodes that can stand directly below this one.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            Node::Product { parts, .. } => parts.fields.clone(),
            Node::Sum { variants, .. } => variants
                .iter()
                .flat_map(|each| each.parts.fields.clone())
                .collect(),
            Node::Sequence { item, .. } | Node::Optional { item, .. } => vec![*item],
            Node::Keyed { value, .. } => value.iter().copied().collect(),
            _ => Vec::new(),
        }
    }

    /// The positions in `keys` of one alternative. Sets are numbered by size, then in dictionary order.
    fn nth_keys(&self, mut n: u64) -> Vec<usize> {
        let &Node::Keyed {
            ref keys,
            repeats,
            min,
            max,
            ..
        } = self
        else {
            return Vec::new();
        };
        let (mut size, mut next, mut chosen) = (u64::from(min), 0, Vec::new());
        while n >= selections(keys.len() as u64, size, repeats) {
            n -= selections(keys.len() as u64, size, repeats);
            size += 1;
            if size > max.into() {
                // There are too few keys for any set, and the search will find no alternative.
                return chosen;
            }
        }
        while size > 0 {
            let after = next + usize::from(!repeats);
            let with_next = selections((keys.len() - after) as u64, size - 1, repeats);
            if n < with_next {
                chosen.push(next);
                (size, next) = (size - 1, after);
            } else {
                (n, next) = (n - with_next, next + 1);
            }
        }
        chosen
    }
}

/// The ways to take `size` of `count` things.
pub(crate) fn selections(count: u64, size: u64, repeats: bool) -> u64 {
    let count = if repeats {
        (count + size).saturating_sub(1)
    } else {
        count
    };
    let Some(rest) = count.checked_sub(size) else {
        return 0;
    };
    (0..size.min(rest))
        .try_fold(1, |ways: u64, n| {
            (u128::from(ways) * u128::from(count - n) / u128::from(n + 1))
                .try_into()
                .ok()
        })
        .unwrap_or(u64::MAX)
}

/// What a pointer is on the tape of a candidate. Any other number is the address of its object.
pub(crate) mod pointer {
    pub(crate) const NULL: usize = 0;
    /// The object's tape follows.
    pub(crate) const NEW: usize = 1;
    /// The pointer cannot be null, and has not been read.
    pub(crate) const UNSET: usize = 2;
}

impl Space {
    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// The most objects that one value can have in its pools, heaps and arenas. With none of those, no limit.
    pub(crate) fn most_objects(&self) -> u64 {
        let items = self.arenas.iter().map(|arena| match self.node(arena.node) {
            Node::Sequence { max, .. } => *max,
            array => array.children().len() as u32,
        });
        let pools = self
            .pools
            .iter()
            .chain(self.heaps.iter().map(|heap| &heap.count))
            .map(|pool| pool.max);
        pools
            .chain(items)
            .map(u64::from)
            .reduce(|a, b| a + b)
            .unwrap_or(u32::MAX.into())
    }

    /// The number of alternatives of a node, or `None` if it is no choice. Those of a link that is not null
    /// depend on the other links, and are not counted.
    pub fn alternatives(&self, id: NodeId) -> Option<u64> {
        Some(match self.node(id) {
            Node::Payload { .. } | Node::Product { .. } | Node::Calls { .. } => return None,
            Node::Scalar { domain } => domain.size(),
            Node::Sum { variants, .. } => variants.len() as u64,
            Node::Sequence { min, max, .. } => u64::from(max - min) + 1,
            Node::Text { .. } | Node::Keyed { .. } => self.alternatives_up_to(id, u32::MAX),
            Node::Index { null, .. } => null.is_some().into(),
            Node::Pointer { is_nullable, .. } => (*is_nullable).into(),
            Node::Optional { item, .. } => self.alternatives(*item)?.saturating_add(1),
            Node::Made { tapes, .. } => tapes.len() as u64,
        })
    }

    /// The number of a string's or a set's alternatives that are no longer than this.
    pub(crate) fn alternatives_up_to(&self, id: NodeId, longest: u32) -> u64 {
        let each = |len| match self.node(id) {
            Node::Text { chars, .. } => chars.size().saturating_pow(len),
            Node::Keyed { keys, repeats, .. } => {
                selections(keys.len() as u64, len.into(), *repeats)
            }
            _ => 0,
        };
        let (Node::Text { min, max, .. } | Node::Keyed { min, max, .. }) = *self.node(id) else {
            return 0;
        };
        (min..=max.min(longest))
            .map(each)
            .fold(0, u64::saturating_add)
    }

    /// Writes what an alternative puts on the tape ahead of its children. After its null, an index has one
    /// alternative for each position.
    pub(crate) fn write_head(&self, id: NodeId, alternative: u64, tape: &mut Vec<u8>) {
        match self.node(id) {
            Node::Scalar { domain } => wire::put_signed(tape, domain.nth(alternative)),
            Node::Payload { first } => wire::put_signed(tape, first + i128::from(alternative)),
            Node::Product { .. } | Node::Calls { .. } => {}
            Node::Sum { variants, .. } => variants[alternative as usize].index.put(tape),
            node @ Node::Sequence { .. } => node.arity(alternative).put(tape),
            Node::Text { chars, min, .. } => nth_text(chars, *min, alternative).put(tape),
            Node::Index {
                null: Some(null), ..
            } if alternative == 0 => wire::put_signed(tape, *null),
            Node::Index { base, null, .. } => {
                wire::put_signed(
                    tape,
                    base + i128::from(alternative) - i128::from(null.is_some()),
                );
            }
            Node::Pointer { is_nullable, .. } => {
                (if *is_nullable {
                    pointer::NULL
                } else {
                    pointer::UNSET
                })
                .put(tape);
            }
            Node::Optional { item, .. } => {
                (alternative > 0).put(tape);
                alternative
                    .checked_sub(1)
                    .into_iter()
                    .for_each(|inner| self.write_head(*item, inner, tape));
            }
            node @ Node::Keyed { keys, .. } => {
                let chosen = node.nth_keys(alternative);
                chosen.len().put(tape);
                chosen.into_iter().for_each(|key| tape.extend(&keys[key].0));
            }
            Node::Made { tapes, .. } => tape.extend(&tapes[alternative as usize].0),
        }
    }

    /// Writes the tape of one alternative, with the first alternative taken everywhere below it.
    pub(crate) fn write_least(&self, id: NodeId, alternative: u64, tape: &mut Vec<u8>) {
        let node = self.node(id);
        self.write_head(id, alternative, tape);
        for position in 0..node.arity(alternative) {
            self.write_least(node.child(alternative, position), 0, tape);
        }
    }

    /// Every tape of a node that has no link and no recursion, unless there are more than `most`.
    pub fn tapes(&self, id: NodeId, most: usize) -> Option<Vec<Bytes>> {
        let all = self.continued(&[(Vec::new(), 0)], id, most)?;
        Some(all.into_iter().map(|(tape, _)| Bytes(tape)).collect())
    }

    /// Each of `starts`, which are tapes with their number of payloads, followed by each tape of a node.
    fn continued(
        &self,
        starts: &[(Vec<u8>, u64)],
        id: NodeId,
        most: usize,
    ) -> Option<Vec<(Vec<u8>, u64)>> {
        let (node, mut all) = (self.node(id), Vec::new());
        let alternatives =
            Some(self.alternatives(id).unwrap_or(1)).filter(|&count| count <= most as u64)?;
        for (start, payloads) in starts {
            for alternative in 0..alternatives {
                let (mut tape, is_payload) = (start.clone(), matches!(node, Node::Payload { .. }));
                self.write_head(
                    id,
                    if is_payload { *payloads } else { alternative },
                    &mut tape,
                );
                let mut tapes = vec![(tape, payloads + u64::from(is_payload))];
                for position in 0..node.arity(alternative) {
                    tapes = self.continued(&tapes, node.child(alternative, position), most)?;
                }
                all.append(&mut tapes);
                if all.len() > most {
                    return None;
                }
            }
        }
        Some(all)
    }
}

/// Strings are numbered by length, then in dictionary order.
fn nth_text(chars: &Domain, min: u32, mut n: u64) -> String {
    let mut len = min;
    while n >= chars.size().saturating_pow(len) {
        n -= chars.size().saturating_pow(len);
        len += 1;
    }
    (0..len)
        .rev()
        .map(|place| chars.nth(n / chars.size().saturating_pow(place) % chars.size()))
        .map(|code| char::from_u32(code as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_come_by_length_then_in_order() {
        let chars = Domain::Range {
            low: 'a' as i128,
            high: 'b' as i128,
        };
        let all: Vec<String> = (0..7).map(|n| nth_text(&chars, 0, n)).collect();
        assert_eq!(all, ["", "a", "b", "aa", "ab", "ba", "bb"]);
    }

    #[test]
    fn sets_and_multisets_come_by_size_then_in_order() {
        let first = |repeats, count| {
            let node = Node::Keyed {
                key: 0,
                keys: vec![Bytes::default(); 3],
                value: None,
                repeats,
                min: 1,
                max: 3,
            };
            let written = |n| {
                node.nth_keys(n)
                    .iter()
                    .map(usize::to_string)
                    .collect::<String>()
            };
            (0..count).map(written).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(first(false, 7), "0 1 2 01 02 12 012");
        assert_eq!(first(true, 10), "0 1 2 00 01 02 11 12 22 000");
    }
}
