//! The finite set of candidates for one type: its structure, with a domain at every choice.
//!
//! A [`Space`] is a graph of nodes that mirrors the type, with a cycle where the type is recursive.
//! repok works it out from the source and the bounds, and sends it to a worker.
//!
//! One value is written as a *tape*: each scalar, each length and each variant's index, in the
//! order of the fields, and nothing else. Tapes are what is stored, and what values are built from.
//!
//! ```text
//! struct List { head: Option<Box<Node>> }      struct Node { key: u8, next: Option<Box<Node>> }
//!
//! [7, 9] has the tape    1      7     1      9     0
//!                        Some   key   Some   key   None
//! ```
//!
//! A map has its keys before its values. A pointer is 0 if it is null, or else the number of its
//! object, from 1 in order of first mention. Those objects follow the value, in that order.

#![forbid(unsafe_code)]

mod numbering;
mod tapes;

pub(crate) use numbering::selections;

use crate::wire::{Bytes, messages};

/// An index into [`Space::nodes`].
pub type NodeId = u32;

/// The byte that ends the tape of a sequence of calls. Methods are numbered from 1.
pub(crate) const END_OF_CALLS: u8 = 0;

messages! {
    pub struct Space {
        pub nodes: Vec<Node>,
        pub root: NodeId,
        pub pools: Vec<Pool>,
        pub heaps: Vec<Heap>,
        pub arenas: Vec<Arena>,
        /// Whether code can write to a value through a shared reference, if only to count borrows.
        pub is_mutable: bool,
    }

    /// The objects that pointers of one kind share.
    pub struct Heap {
        pub item: NodeId,
        pub count: Pool,
        /// Whether no cycle of owning pointers can be made.
        pub is_acyclic: bool,
    }

    /// A sequence or an array whose items are found by [`Node::Index`]. A value has it just once.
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

    /// One type, or one field with bounds of its own.
    pub enum Node {
        /// An integer, or the bits of a `bool`, a `char` or a float.
        Scalar { domain: Domain } = 0,
        /// An integer that nothing compares, and so no choice. Each one in a value gets the next
        /// number from `first`.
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
        /// An `Option` of a scalar, an index or a pointer, which lies inside this many newtypes.
        /// `None` and the item's alternatives make one choice.
        Optional { item: NodeId, wrappers: u32 } = 8,
        /// A set, a multiset or a map. Which keys it has is one choice.
        Keyed {
            key: NodeId,
            /// The tapes of `key` that it may hold.
            keys: Vec<Bytes>,
            /// For a map, what each key has.
            value: Option<NodeId>,
            /// Whether it may hold a key more than once.
            repeats: bool,
            min: u32,
            max: u32,
        } = 9,
        /// A value that a function makes, from one of these tapes. `dedup_key` is a position in the
        /// worker's list.
        Made { tapes: Vec<Bytes>, dedup_key: u32 } = 10,
        /// The distinct states that a constructor and then up to `depth` methods lead to. A worker
        /// turns this into a `Made` before it searches.
        Calls {
            /// The tapes of `first`.
            constructors: Vec<Bytes>,
            /// The tapes of `later`.
            methods: Vec<Bytes>,
            first: NodeId,
            later: NodeId,
            depth: u32,
            dedup_key: u32,
        } = 11,
    }

    /// What code can learn of a node's parts without a tracked read of them.
    #[derive(Copy)]
    pub enum Exposure {
        /// Nothing: only the user's tracked code can see the fields.
        Sealed = 0,
        /// All of them.
        Open = 1,
        /// All of them, but an array's length or an `Option`'s variant can be asked for alone.
        Container = 2,
    }

    pub struct Variant {
        /// The position in the declaration.
        pub index: u32,
        pub parts: Parts,
    }

    /// The fields of a struct or of a variant.
    pub struct Parts {
        pub fields: Vec<NodeId>,
        /// The pool that such an object is drawn from.
        pub pool: Option<u32>,
    }

    /// The values of a scalar, in the order in which they are tried.
    pub enum Domain {
        /// Both ends are included.
        Range { low: i128, high: i128 } = 0,
        List { values: Vec<i128> } = 1,
        Reals { interval: Interval } = 2,
    }

    /// The floats between two ends, which are included. Those are the bits of two `f64`s.
    pub struct Interval {
        pub low: u64,
        pub high: u64,
        /// Whether its values are `f32`s.
        pub is_narrow: bool,
    }
}

/// What a pointer is on the tapes that the search writes to its candidate. Any other number is the
/// address of an object.
pub(crate) mod pointer {
    pub(crate) const NULL: usize = 0;
    /// The tape of a new object follows.
    pub(crate) const NEW: usize = 1;
    /// The pointer cannot be null, and has not been read.
    pub(crate) const UNSET: usize = 2;
}

impl Space {
    /// The number of alternatives of a node, or `None` if it is no choice. Of a link, only null is
    /// counted, since the others depend on the objects that are in use.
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

    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// The number of a string's or a set's alternatives that are no longer than this.
    pub(crate) fn alternatives_up_to(&self, id: NodeId, longest: u32) -> u64 {
        let node = self.node(id);
        let (Node::Text { min, max, .. } | Node::Keyed { min, max, .. }) = *node else {
            return 0;
        };

        let of_length = |len| match node {
            Node::Text { chars, .. } => chars.size().saturating_pow(len),
            Node::Keyed { keys, repeats, .. } => {
                selections(keys.len() as u64, len.into(), *repeats)
            }
            _ => 0,
        };
        (min..=max.min(longest))
            .map(of_length)
            .fold(0, u64::saturating_add)
    }

    /// The most objects that one value can have in its pools, heaps and arenas. With none of those,
    /// there is no limit.
    pub(crate) fn most_objects(&self) -> u64 {
        let in_pools = self.pools.iter().map(|pool| pool.max);
        let in_heaps = self.heaps.iter().map(|heap| heap.count.max);
        let in_arenas = self.arenas.iter().map(|arena| match self.node(arena.node) {
            Node::Sequence { max, .. } => *max,
            array => array.children().len() as u32,
        });

        let limits = in_pools.chain(in_heaps).chain(in_arenas).map(u64::from);
        limits.reduce(|a, b| a + b).unwrap_or(u32::MAX.into())
    }
}

impl Node {
    /// The nodes that can stand directly below this one. The object of a link is no child.
    pub fn children(&self) -> Vec<NodeId> {
        match self {
            Node::Product { parts, .. } => parts.fields.clone(),
            Node::Sum { variants, .. } => variants
                .iter()
                .flat_map(|variant| variant.parts.fields.clone())
                .collect(),
            Node::Sequence { item, .. } | Node::Optional { item, .. } => vec![*item],
            Node::Keyed { value, .. } => value.iter().copied().collect(),
            _ => Vec::new(),
        }
    }

    /// The number of children under one alternative.
    pub(crate) fn arity(&self, alternative: u64) -> usize {
        match self {
            Node::Sequence { min, .. } => *min as usize + alternative as usize,
            Node::Keyed { value: Some(_), .. } => self.nth_keys(alternative).len(),
            _ => self
                .parts(alternative)
                .map_or(0, |parts| parts.fields.len()),
        }
    }

    /// One of those children.
    pub(crate) fn child(&self, alternative: u64, position: usize) -> NodeId {
        match self {
            Node::Sequence { item, .. }
            | Node::Keyed {
                value: Some(item), ..
            } => *item,
            _ => {
                let parts = self
                    .parts(alternative)
                    .expect("only nodes with parts have children");
                parts.fields[position]
            }
        }
    }

    /// The fields of a struct, or of one alternative of an enum.
    pub(crate) fn parts(&self, alternative: u64) -> Option<&Parts> {
        match self {
            Node::Product { parts, .. } => Some(parts),
            Node::Sum { variants, .. } => Some(&variants[alternative as usize].parts),
            _ => None,
        }
    }

    pub(crate) fn is_map(&self) -> bool {
        matches!(self, Node::Keyed { value: Some(_), .. })
    }

    /// Whether it is one of the user's types, every read of whose fields is tracked.
    pub(crate) fn is_sealed(&self) -> bool {
        match self {
            Node::Product { exposure, .. } | Node::Sum { exposure, .. } => {
                *exposure == Exposure::Sealed
            }
            _ => false,
        }
    }
}

impl Domain {
    /// The number of values, or `u64::MAX` if there are more.
    pub fn size(&self) -> u64 {
        match self {
            Domain::Range { low, high } => {
                u64::try_from(high.abs_diff(*low)).map_or(u64::MAX, |gap| gap.saturating_add(1))
            }
            Domain::List { values } => values.len() as u64,
            Domain::Reals { .. } => Interval::STEPS + 1,
        }
    }

    #[inline]
    pub fn nth(&self, n: u64) -> i128 {
        match self {
            Domain::Range { low, .. } => low + i128::from(n),
            Domain::List { values } => values[n as usize],
            Domain::Reals { interval } => interval.nth(n),
        }
    }

    /// The inverse of [`Domain::nth`], but for an interval.
    pub fn position(&self, value: i128) -> Option<u64> {
        match *self {
            Domain::Range { low, high } if (low..=high).contains(&value) => {
                u64::try_from(value.abs_diff(low)).ok()
            }
            Domain::Range { .. } | Domain::Reals { .. } => None,
            Domain::List { ref values } => {
                let position = values.iter().position(|&listed| listed == value)?;
                Some(position as u64)
            }
        }
    }
}

impl Interval {
    /// A random value is one of this many even steps from the low end.
    const STEPS: u64 = 1 << 31;

    pub fn ends(&self) -> [f64; 2] {
        [self.low, self.high].map(f64::from_bits)
    }

    /// The bits that stand for a value on a tape.
    pub fn code(&self, value: f64) -> i128 {
        match self.is_narrow {
            true => (value as f32).to_bits().into(),
            false => value.to_bits().into(),
        }
    }

    #[cold]
    fn nth(&self, n: u64) -> i128 {
        let [low, high] = self.ends();
        let share = n as f64 / Interval::STEPS as f64;
        self.code((low * (1.0 - share) + high * share).clamp(low, high))
    }
}
