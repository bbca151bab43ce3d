//! Lists the values of the types that functions make, before a search chooses among them.
//!
//! Of the tapes that such a type is given, some make no value, and many make the same one:
//! `insert(1); insert(2)` and `insert(2); insert(1)` lead to one set. So each tape is built and
//! observed, and only the first of those that look alike is kept.
//!
//! The tape of a sequence of calls is that of a constructor, then those of its methods, then a 0.

#![forbid(unsafe_code)]

use super::glue::DedupKey;
use crate::observe::Sink;
use crate::protocol::{Goal, Remark, Trouble};
use crate::rng::Rng;
use crate::search::{self, Mishaps};
use crate::space::{END_OF_CALLS, Node, NodeId, Space};
use crate::statics;
use crate::wire::Bytes;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hasher};
use std::time::{Duration, Instant};

/// Calls that take more steps than this to make a value count as making none.
pub(super) const MAKING_STEPS: u64 = 1_000_000;

// The limits on listing every state of one type.
const MOST_STATES: usize = 200_000;
const MOST_SEQUENCES: usize = 5_000_000;
const LONGEST_LISTING: Duration = Duration::from_secs(40);

// The limits on all the random walks that list the states which a sample is drawn from.
const WALKED_CALLS: u32 = 40_000;
const WALKED_STEPS: u64 = 1_000_000_000;

/// Remembers its lists, since a worker opens several searches of the same type.
pub(super) struct Deduplicator<'a> {
    dedup_keys: &'a [DedupKey],
    listings: Vec<Listing>,
    /// The seed that those were made with, if they are for a sample.
    seed: Option<u64>,
}

/// What became of one node.
struct Listing {
    id: NodeId,
    original: Node,
    listed: Result<Node, Trouble>,
    remarks: Vec<Remark>,
}

impl<'a> Deduplicator<'a> {
    pub(super) fn new(dedup_keys: &'a [DedupKey]) -> Self {
        Deduplicator {
            dedup_keys,
            listings: Vec::new(),
            seed: None,
        }
    }

    /// Replaces each node that functions make with one that has a tape for each distinct value.
    pub(super) fn list_made_values(
        &mut self,
        space: &mut Space,
        goal: &Goal,
    ) -> Result<Vec<Remark>, Trouble> {
        let seed = match *goal {
            Goal::Sample { seed } => Some(seed),
            _ => None,
        };
        if seed != self.seed {
            self.seed = seed;
            self.listings.clear();
        }

        let mut remarks = Vec::new();
        for (id, node) in (0..).zip(&mut space.nodes) {
            if let Node::Made { dedup_key, .. } | Node::Calls { dedup_key, .. } = *node {
                let listing = self.listing(id, node, dedup_key);
                *node = listing.listed.clone()?;
                remarks.extend_from_slice(&listing.remarks);
            }
        }

        if !self.listings.is_empty() {
            relist_keys(space);
        }
        Ok(remarks)
    }

    fn listing(&mut self, id: NodeId, node: &Node, dedup_key: u32) -> &Listing {
        let earlier = self
            .listings
            .iter()
            .position(|listing| listing.id == id && listing.original == *node);
        let position = earlier.unwrap_or_else(|| {
            self.listings.push(self.list(id, node, dedup_key));
            self.listings.len() - 1
        });
        &self.listings[position]
    }

    fn list(&self, id: NodeId, node: &Node, dedup_key: u32) -> Listing {
        let mut values = DistinctValues::new(id, self.dedup_keys[dedup_key as usize]);
        let mut remarks = Vec::new();

        if let Node::Calls {
            constructors,
            methods,
            depth,
            ..
        } = node
        {
            for constructor in constructors {
                values.add([&constructor.0[..], &[END_OF_CALLS]].concat());
            }

            if let Some(seed) = self.seed {
                values.add_random_walks(methods, *depth, Rng(seed));
            } else if values.add_every_sequence(methods, *depth).is_err() {
                remarks.push(Remark::TooManyStates {
                    most: MOST_STATES as u64,
                });
            }
            if values.has_incomparable {
                remarks.push(Remark::Unmerged);
            }
        } else if let Node::Made { tapes, .. } = node {
            for tape in tapes {
                values.add(tape.0.clone());
            }
        }

        if values.changes_statics {
            remarks.push(Remark::MadeWithStatics);
        }

        let mut mishaps = values.mishaps.into_iter();
        let listed = if values.tapes.is_empty() {
            let example = mishaps.next().map(Box::new);
            Err(Trouble::NothingMade { dedup_key, example })
        } else {
            remarks.extend(mishaps.map(|mishap| Remark::LeftOut { mishap }));
            Ok(Node::Made {
                tapes: values.tapes,
                dedup_key,
            })
        };
        Listing {
            id,
            original: node.clone(),
            listed,
            remarks,
        }
    }
}

/// Lists the keys of each set and map anew, since a key that holds a made value has lost tapes.
fn relist_keys(space: &mut Space) {
    for id in 0..space.nodes.len() {
        let Node::Keyed { key, .. } = space.nodes[id] else {
            continue;
        };
        let Some(mut tapes) = space.tapes(key, MOST_STATES) else {
            continue;
        };
        if let Node::Keyed { keys, .. } = &mut space.nodes[id] {
            tapes.sort();
            tapes.truncate(keys.len());
            *keys = tapes;
        }
    }
}

/// The listing stopped at a limit.
struct CutShort;

struct DistinctValues {
    node: NodeId,
    mishaps: Mishaps,
    /// Whether making some value changed a static.
    changes_statics: bool,
    dedup_key: DedupKey,
    sink: Sink,
    seen: HashSet<Identity>,
    /// The steps that making all the values has taken.
    steps: u64,
    /// Whether some value could not be observed, and so was kept without being compared.
    has_incomparable: bool,
    tapes: Vec<Bytes>,
}

impl DistinctValues {
    fn new(node: NodeId, dedup_key: DedupKey) -> Self {
        DistinctValues {
            node,
            mishaps: Mishaps::default(),
            changes_statics: false,
            dedup_key,
            sink: Sink::default(),
            seen: HashSet::new(),
            steps: 0,
            has_incomparable: false,
            tapes: Vec::new(),
        }
    }

    /// Calls every method on every state, breadth first, so that each state gets one of its
    /// shortest sequences.
    fn add_every_sequence(&mut self, methods: &[Bytes], depth: u32) -> Result<(), CutShort> {
        let started = Instant::now();
        let mut level = 0..self.tapes.len();

        for _ in 0..depth {
            for parent in level.clone() {
                let is_full =
                    self.tapes.len() > MOST_STATES || parent * methods.len() > MOST_SEQUENCES;
                if is_full || started.elapsed() > LONGEST_LISTING {
                    return Err(CutShort);
                }

                for method in methods {
                    self.add(with_call(&self.tapes[parent].0, method));
                }
            }
            level = level.end..self.tapes.len();
        }
        Ok(())
    }

    /// Adds the states along random sequences. Each sequence uses only a few of the methods, so
    /// that no one method, such as `clear`, keeps all the states small.
    fn add_random_walks(&mut self, methods: &[Bytes], depth: u32, mut rng: Rng) {
        let starts = self.tapes.len() as u64;
        // A call's tape starts with the number of its method, and its arguments follow.
        let calls_by_method: Vec<&[Bytes]> = methods.chunk_by(|a, b| a.0[0] == b.0[0]).collect();

        for _ in 0..WALKED_CALLS / depth.max(1) {
            if starts == 0 || self.steps > WALKED_STEPS {
                break;
            }

            let mut tape = self.tapes[rng.below(starts) as usize].0.clone();
            // A walk draws 1, 2, 4, 8 or 16 methods, and may draw the same one twice.
            let method_count = (1 << rng.below(5)).min(2 * calls_by_method.len());
            let used: Vec<&[Bytes]> = (0..method_count)
                .map(|_| *pick(&calls_by_method, &mut rng))
                .collect();
            if used.is_empty() {
                continue;
            }

            for _ in 0..depth {
                let calls = *pick(&used, &mut rng);
                let longer = with_call(&tape, pick(calls, &mut rng));
                if self.add(longer.clone()) {
                    tape = longer;
                }
            }
        }
    }

    /// Keeps a tape if its value is new. Says whether it makes a value at all.
    fn add(&mut self, tape: Vec<u8>) -> bool {
        self.sink.clear();
        // A sink that grew inside the arena would keep that from ever starting afresh.
        self.sink.bytes.reserve(1024);
        let run = search::on_tape(self.node, &tape, MAKING_STEPS, &mut self.mishaps, || {
            (self.dedup_key)(&tape, &mut self.sink);
            true
        });
        self.changes_statics |= statics::have_changed();
        self.steps += run.map_or(MAKING_STEPS, |run| run.steps);

        let is_comparable = !self.sink.forget_opaque() && !self.sink.bytes.is_empty();
        if !run.is_some_and(|run| run.is_accepted) {
            return false;
        }

        self.has_incomparable |= !is_comparable;
        if !is_comparable || self.seen.insert(Identity::of(&self.sink.bytes)) {
            self.tapes.push(Bytes(tape));
        }
        true
    }
}

/// A sequence of calls, with one more at its end.
fn with_call(sequence: &[u8], call: &Bytes) -> Vec<u8> {
    let without_end = &sequence[..sequence.len() - 1];
    [without_end, &call.0, &[END_OF_CALLS]].concat()
}

fn pick<'a, T>(items: &'a [T], rng: &mut Rng) -> &'a T {
    &items[rng.below(items.len() as u64) as usize]
}

/// Stands for a value's bytes, in less memory. With two hashes, a collision is out of the question.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity([u64; 2]);

impl Identity {
    pub(super) fn of(bytes: &[u8]) -> Identity {
        Identity([0, 1].map(|salt| {
            let mut hasher = DefaultHasher::new();
            hasher.write_u8(salt);
            hasher.write(bytes);
            hasher.finish()
        }))
    }
}
