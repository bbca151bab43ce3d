//! Lists the values of the types that functions make, before a search chooses among them.

use super::Sieve;
use crate::observe::Sink;
use crate::protocol::Trouble;
use crate::search;
use crate::space::{Node, Space};
use crate::wire::Bytes;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::time::{Duration, Instant};

/// Calls that take more steps than this to make a value count as making none.
const MAKING_STEPS: u64 = 1_000_000;
const MOST_STATES: usize = 200_000;
/// The most sequences that are tried, and the longest that this may take.
const MOST_SEQUENCES: usize = 5_000_000;
const LONGEST: Duration = Duration::from_secs(40);

pub(super) struct Sifter<'a> {
    sieves: &'a [Sieve],
    /// The nodes that have been sifted, each with what came of it.
    known: Vec<(Node, Result<Node, Trouble>)>,
}

impl<'a> Sifter<'a> {
    pub(super) fn new(sieves: &'a [Sieve]) -> Self {
        Sifter { sieves, known: Vec::new() }
    }

    /// Leaves each made node the tapes that give a value, and of those that give equal values the first.
    pub(super) fn sift(&mut self, space: &mut Space) -> Result<(), Trouble> {
        for node in &mut space.nodes {
            let (Node::Made { sieve, .. } | Node::Calls { sieve, .. }) = *node else { continue };
            let position = self.known.iter().position(|known| known.0 == *node).unwrap_or_else(|| {
                let mut values = Values {
                    sieve: self.sieves[sieve as usize],
                    sink: Sink::default(),
                    seen: HashSet::new(),
                    tapes: Vec::new(),
                };
                let sifted = values.add_all(node).and(match values.tapes {
                    tapes if tapes.is_empty() => Err(Trouble::NothingMade { sieve }),
                    tapes => Ok(Node::Made { tapes, sieve }),
                });
                self.known.push((node.clone(), sifted));
                self.known.len() - 1
            });
            *node = self.known[position].1.clone()?;
        }
        // A key that holds a made value has fewer tapes now.
        for id in (0..space.nodes.len()).filter(|_| !self.known.is_empty()) {
            let Node::Keyed { key, .. } = space.nodes[id] else { continue };
            if let (Some(mut sifted), Node::Keyed { keys, .. }) =
                (space.tapes(key, MOST_STATES), &mut space.nodes[id])
            {
                sifted.sort();
                sifted.truncate(keys.len());
                *keys = sifted;
            }
        }
        Ok(())
    }
}

struct Values {
    sieve: Sieve,
    sink: Sink,
    /// Two hashes of each value's observation.
    seen: HashSet<[u64; 2]>,
    tapes: Vec<Bytes>,
}

impl Values {
    fn add_all(&mut self, node: &Node) -> Result<(), Trouble> {
        let Node::Calls { constructors, methods, depth, .. } = node else {
            if let Node::Made { tapes, .. } = node {
                tapes.iter().for_each(|tape| self.add(tape.0.clone()));
            }
            return Ok(());
        };
        // Breadth first, so that each state gets one of its shortest sequences.
        constructors.iter().for_each(|constructor| self.add([&constructor.0[..], &[0]].concat()));
        let (started, mut first_new) = (Instant::now(), 0);
        for _ in 0..*depth {
            let parents = std::mem::replace(&mut first_new, self.tapes.len())..self.tapes.len();
            let is_affordable = parents.end * methods.len() <= MOST_SEQUENCES;
            for parent in parents {
                if !is_affordable || self.tapes.len() > MOST_STATES || started.elapsed() > LONGEST {
                    return Err(Trouble::TooManyStates { most: MOST_STATES as u64 });
                }
                for method in methods {
                    let open = &self.tapes[parent].0[..self.tapes[parent].0.len() - 1];
                    self.add([open, &method.0, &[0]].concat());
                }
            }
        }
        Ok(())
    }

    fn add(&mut self, tape: Vec<u8>) {
        self.sink.clear();
        self.sink.bytes.reserve(1024);
        let made = search::on_value(MAKING_STEPS, || {
            (self.sieve)(&tape, &mut self.sink);
            true
        });
        let is_comparable = !self.sink.forget_opaque() && !self.sink.bytes.is_empty();
        let identity = [0, 1].map(|salt| {
            let mut hasher = DefaultHasher::new();
            hasher.write_u8(salt);
            hasher.write(&self.sink.bytes);
            hasher.finish()
        });
        if matches!(made, Some((true, _))) && (!is_comparable || self.seen.insert(identity)) {
            self.tapes.push(Bytes(tape));
        }
    }
}
