//! Writes the tapes of a node's alternatives.

use super::numbering::nth_text;
use super::{Node, NodeId, Space, pointer};
use crate::wire::{self, Bytes, Wire};

/// The start of a tape.
struct Prefix {
    tape: Vec<u8>,
    /// The number of payloads on it, which the next one is numbered by.
    payloads: u64,
}

impl Space {
    /// Every tape of a node that has no link and no recursion, unless there are more than `most`.
    pub fn tapes(&self, id: NodeId, most: usize) -> Option<Vec<Bytes>> {
        let empty = Prefix {
            tape: Vec::new(),
            payloads: 0,
        };
        let whole = self.continued(&[empty], id, most)?;
        Some(whole.into_iter().map(|prefix| Bytes(prefix.tape)).collect())
    }

    /// Writes the tape of one alternative, with the first alternative taken everywhere below it.
    pub(crate) fn write_least(&self, id: NodeId, alternative: u64, tape: &mut Vec<u8>) {
        let node = self.node(id);
        self.write_head(id, alternative, tape);
        for position in 0..node.arity(alternative) {
            self.write_least(node.child(alternative, position), 0, tape);
        }
    }

    /// Writes what an alternative puts on the tape ahead of its children. After its null, an index
    /// has one alternative for each position.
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
                let position = i128::from(alternative) - i128::from(null.is_some());
                wire::put_signed(tape, base + position);
            }
            Node::Pointer {
                is_nullable: true, ..
            } => pointer::NULL.put(tape),
            Node::Pointer { .. } => pointer::UNSET.put(tape),
            Node::Optional { item, .. } => {
                let is_some = alternative > 0;
                is_some.put(tape);
                if is_some {
                    self.write_head(*item, alternative - 1, tape);
                }
            }
            node @ Node::Keyed { keys, .. } => {
                let chosen = node.nth_keys(alternative);
                chosen.len().put(tape);
                for key in chosen {
                    tape.extend(&keys[key].0);
                }
            }
            Node::Made { tapes, .. } => tape.extend(&tapes[alternative as usize].0),
        }
    }

    /// Each of `prefixes`, followed by each tape of a node.
    fn continued(&self, prefixes: &[Prefix], id: NodeId, most: usize) -> Option<Vec<Prefix>> {
        let node = self.node(id);
        let alternatives = self.alternatives(id).unwrap_or(1);
        if alternatives > most as u64 {
            return None;
        }

        let mut continued = Vec::new();
        for prefix in prefixes {
            for alternative in 0..alternatives {
                let mut tape = prefix.tape.clone();
                let mut payloads = prefix.payloads;
                if let Node::Payload { .. } = node {
                    self.write_head(id, payloads, &mut tape);
                    payloads += 1;
                } else {
                    self.write_head(id, alternative, &mut tape);
                }

                let mut longer = vec![Prefix { tape, payloads }];
                for position in 0..node.arity(alternative) {
                    longer = self.continued(&longer, node.child(alternative, position), most)?;
                }

                continued.append(&mut longer);
                if continued.len() > most {
                    return None;
                }
            }
        }
        Some(continued)
    }
}
