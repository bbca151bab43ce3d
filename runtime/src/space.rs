//! The finite set of candidates for one type: its structure, with a domain at every choice.
//!
//! A value is written as a *tape*: in field order, each scalar, each length and each variant's index.

use crate::wire::{self, Wire, messages};

/// An index into [`Space::nodes`].
pub type NodeId = u32;

messages! {
    pub struct Space {
        pub nodes: Vec<Node>,
        pub root: NodeId,
        pub pools: Vec<Pool>,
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
    /// The number of alternatives here, or `None` if this node is no choice.
    pub(crate) fn alternatives(&self) -> Option<u64> {
        match self {
            Node::Payload { .. } | Node::Product { .. } => None,
            Node::Scalar { domain } => Some(domain.size()),
            Node::Sum { variants, .. } => Some(variants.len() as u64),
            Node::Sequence { min, max, .. } => Some(u64::from(max - min) + 1),
            Node::Text { chars, min, max } => Some(
                (*min..=*max).fold(0, |sum: u64, len| sum.saturating_add(chars.size().saturating_pow(len))),
            ),
        }
    }

    pub(crate) fn is_sealed(&self) -> bool {
        matches!(
            self,
            Node::Product { exposure: Exposure::Sealed, .. } | Node::Sum { exposure: Exposure::Sealed, .. }
        )
    }

    /// The number of children under an alternative.
    pub(crate) fn arity(&self, alternative: u64) -> usize {
        match self {
            Node::Sequence { min, .. } => *min as usize + alternative as usize,
            _ => self.parts(alternative).map_or(0, |parts| parts.fields.len()),
        }
    }

    pub(crate) fn child(&self, alternative: u64, position: usize) -> NodeId {
        match self {
            Node::Sequence { item, .. } => *item,
            _ => self.parts(alternative).expect("only nodes with parts have children").fields[position],
        }
    }

    pub(crate) fn parts(&self, alternative: u64) -> Option<&Parts> {
        match self {
            Node::Product { parts, .. } => Some(parts),
            Node::Sum { variants, .. } => Some(&variants[alternative as usize].parts),
            _ => None,
        }
    }

    /// Writes what an alternative puts on the tape ahead of its children.
    #[inline]
    pub(crate) fn write_head(&self, alternative: u64, tape: &mut Vec<u8>) {
        match self {
            Node::Scalar { domain } => wire::put_signed(tape, domain.nth(alternative)),
            Node::Payload { first } => wire::put_signed(tape, first + i128::from(alternative)),
            Node::Product { .. } => {}
            Node::Sum { variants, .. } => variants[alternative as usize].index.put(tape),
            Node::Sequence { .. } => self.arity(alternative).put(tape),
            Node::Text { chars, min, .. } => nth_text(chars, *min, alternative).put(tape),
        }
    }
}

impl Space {
    #[inline]
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    /// Writes the tape of one alternative, with the first alternative taken everywhere below it.
    pub(crate) fn write_least(&self, id: NodeId, alternative: u64, tape: &mut Vec<u8>) {
        let node = self.node(id);
        node.write_head(alternative, tape);
        for position in 0..node.arity(alternative) {
            self.write_least(node.child(alternative, position), 0, tape);
        }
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
        let chars = Domain::Range { low: 'a' as i128, high: 'b' as i128 };
        let count = Node::Text { chars: chars.clone(), min: 0, max: 2 }.alternatives().unwrap();
        let all: Vec<String> = (0..count).map(|n| nth_text(&chars, 0, n)).collect();
        assert_eq!(all, ["", "a", "b", "aa", "ab", "ba", "bb"]);
    }
}
