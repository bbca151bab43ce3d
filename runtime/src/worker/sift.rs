//! Lists the values of the types that functions make, before a search chooses among them.

use super::DedupKey;
use crate::observe::Sink;
use crate::protocol::{Goal, Remark, Trouble};
use crate::rng::Rng;
use crate::search;
use crate::space::{Node, Space};
use crate::wire::Bytes;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::time::{Duration, Instant};

/// Calls that take more steps than this to make a value count as making none.
pub(super) const MAKING_STEPS: u64 = 1_000_000;
const MOST_STATES: usize = 200_000;
/// The most sequences that are tried, and the longest that this may take.
const MOST_SEQUENCES: usize = 5_000_000;
const LONGEST: Duration = Duration::from_secs(40);
/// The calls that random walks make between them, to list the states that a sample is drawn from.
const WALKED_CALLS: u32 = 40_000;
const WALKED_STEPS: u64 = 1_000_000_000;

pub(super) struct Sifter<'a> {
    dedup_keys: &'a [DedupKey],
    /// The nodes that have been sifted, each with what came of it and what is to be said of that.
    known: Vec<(Node, Result<Node, Trouble>, Vec<Remark>)>,
    /// The seed that those were sifted with, if they are for a sample.
    seed: Option<u64>,
}

impl<'a> Sifter<'a> {
    pub(super) fn new(dedup_keys: &'a [DedupKey]) -> Self {
        Sifter {
            dedup_keys,
            known: Vec::new(),
            seed: None,
        }
    }

    /// Leaves each made node the tapes that give a value, and of those that give equal values the first.
    pub(super) fn sift(&mut self, space: &mut Space, goal: &Goal) -> Result<Vec<Remark>, Trouble> {
        let seed = if let Goal::Sample { seed } = *goal {
            Some(seed)
        } else {
            None
        };
        if std::mem::replace(&mut self.seed, seed) != seed {
            self.known.clear();
        }
        let mut remarks = Vec::new();
        for node in &mut space.nodes {
            let (Node::Made { dedup_key, .. } | Node::Calls { dedup_key, .. }) = *node else {
                continue;
            };
            let position = self
                .known
                .iter()
                .position(|known| known.0 == *node)
                .unwrap_or_else(|| {
                    let mut values = Values {
                        dedup_key: self.dedup_keys[dedup_key as usize],
                        sink: Sink::default(),
                        seen: HashSet::new(),
                        steps: 0,
                        is_unmerged: false,
                        tapes: Vec::new(),
                    };
                    let cut = (!values.add_all(node, seed)).then_some(Remark::TooManyStates {
                        most: MOST_STATES as u64,
                    });
                    let is_unmerged = values.is_unmerged && matches!(node, Node::Calls { .. });
                    let own = cut
                        .into_iter()
                        .chain(is_unmerged.then_some(Remark::Unmerged))
                        .collect();
                    let sifted = match values.tapes {
                        tapes if tapes.is_empty() => Err(Trouble::NothingMade { dedup_key }),
                        tapes => Ok(Node::Made { tapes, dedup_key }),
                    };
                    self.known.push((node.clone(), sifted, own));
                    self.known.len() - 1
                });
            *node = self.known[position].1.clone()?;
            remarks.extend_from_slice(&self.known[position].2);
        }
        // A key that holds a made value has fewer tapes now.
        for id in (0..space.nodes.len()).filter(|_| !self.known.is_empty()) {
            let Node::Keyed { key, .. } = space.nodes[id] else {
                continue;
            };
            if let (Some(mut sifted), Node::Keyed { keys, .. }) =
                (space.tapes(key, MOST_STATES), &mut space.nodes[id])
            {
                sifted.sort();
                sifted.truncate(keys.len());
                *keys = sifted;
            }
        }
        Ok(remarks)
    }
}

struct Values {
    dedup_key: DedupKey,
    sink: Sink,
    /// Two hashes of each value's observation.
    seen: HashSet<[u64; 2]>,
    steps: u64,
    is_unmerged: bool,
    tapes: Vec<Bytes>,
}

impl Values {
    /// False if it stopped at a limit.
    fn add_all(&mut self, node: &Node, seed: Option<u64>) -> bool {
        let Node::Calls {
            constructors,
            methods,
            depth,
            ..
        } = node
        else {
            if let Node::Made { tapes, .. } = node {
                tapes.iter().for_each(|tape| _ = self.add(tape.0.clone()));
            }
            return true;
        };
        // Breadth first, so that each state gets one of its shortest sequences.
        constructors
            .iter()
            .for_each(|constructor| _ = self.add([&constructor.0[..], &[0]].concat()));
        if let Some(seed) = seed {
            self.walk(methods, *depth, Rng(seed));
            return true;
        }
        let (started, mut first_new) = (Instant::now(), 0);
        for _ in 0..*depth {
            let parents = std::mem::replace(&mut first_new, self.tapes.len())..self.tapes.len();

            for parent in parents {
                let is_full =
                    self.tapes.len() > MOST_STATES || parent * methods.len() > MOST_SEQUENCES;
                if is_full || started.elapsed() > LONGEST {
                    return false;
                }
                for method in methods {
                    let open = &self.tapes[parent].0[..self.tapes[parent].0.len() - 1];
                    self.add([open, &method.0, &[0]].concat());
                }
            }
        }
        true
    }

    /// Adds the states along random sequences. Each uses a few of the methods, so that none, such as one that empties
    /// the value, keeps all of them small.
    fn walk(&mut self, methods: &[Bytes], depth: u32, mut rng: Rng) {
        let starts = self.tapes.len() as u64;
        let by_method: Vec<&[Bytes]> = methods.chunk_by(|a, b| a.0[0] == b.0[0]).collect();
        for _ in 0..WALKED_CALLS / depth.max(1) {
            if starts == 0 || self.steps > WALKED_STEPS {
                break;
            }
            let mut tape = self.tapes[rng.below(starts) as usize].0.clone();
            let (count, most) = (by_method.len() as u64, 1 << rng.below(5));
            let used: Vec<_> = (0..most.min(2 * count))
                .map(|_| by_method[rng.below(count) as usize])
                .collect();
            for _ in (0..depth).take_while(|_| !used.is_empty()) {
                let calls = used[rng.below(used.len() as u64) as usize];
                let longer = [
                    &tape[..tape.len() - 1],
                    &calls[rng.below(calls.len() as u64) as usize].0,
                    &[0],
                ]
                .concat();
                if self.add(longer.clone()) {
                    tape = longer;
                }
            }
        }
    }

    /// Whether the tape makes a value, new or not.
    fn add(&mut self, tape: Vec<u8>) -> bool {
        self.sink.clear();
        self.sink.bytes.reserve(1024);
        let made = search::on_value(MAKING_STEPS, || {
            (self.dedup_key)(&tape, &mut self.sink);
            true
        });
        let is_comparable = !self.sink.forget_opaque() && !self.sink.bytes.is_empty();
        let identity = identity(&self.sink.bytes);
        self.steps += made.map_or(MAKING_STEPS, |made| made.1);
        let is_made = matches!(made, Some((true, _)));
        self.is_unmerged |= is_made && !is_comparable;
        if is_made && (!is_comparable || self.seen.insert(identity)) {
            self.tapes.push(Bytes(tape));
        }
        is_made
    }
}

/// Two hashes of a value's bytes.
pub(super) fn identity(bytes: &[u8]) -> [u64; 2] {
    [0, 1].map(|salt| {
        let mut hasher = DefaultHasher::new();
        hasher.write_u8(salt);
        hasher.write(bytes);
        hasher.finish()
    })
}
