//! Chooses the branch to flip next.
//!
//! There are far more open nodes than queries, and most lie in loops of the standard library. So
//! this choice decides what a search finds. Two rules take turns:
//!
//! - **The shallowest node.** By itself this is a breadth-first search, which gives small inputs
//!   and forgets no early branch, but never gets far.
//! - **A node of the least-tried way.** A *way* is one side of one branch of the code, on whichever
//!   path. A loop may open a thousand nodes of one way, and together they count no more than the
//!   single node of a branch that no run has taken yet. Between ways that were tried equally often,
//!   those of the user's own code go first.
//!
//! Within a way, a coin picks either the newest node, which goes on from the last progress, or any
//! node, which gets out of a dead end. Those are the only random draws of a search.

use repok_model::rng::Rng;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

/// A hash of a branch and its side, or the kind of a choice's alternative.
pub(super) type WayId = u64;

/// A node that has just been opened.
pub(super) struct Opening {
    pub(super) node: u32,
    pub(super) way: WayId,
    pub(super) depth: u32,
    /// Whether it waits until its way has no other nodes.
    pub(super) is_rare: bool,
    /// Whether it is a decision of the user's code, or a choice of the input.
    pub(super) is_users: bool,
}

/// Each open node is listed for both rules. It stays listed when it closes, and is passed over when
/// it comes up.
pub(super) struct Frontier {
    by_depth: BinaryHeap<Reverse<AtDepth>>,
    ways: FxHashMap<WayId, Way>,
    /// The ways that have nodes listed.
    ranking: BTreeSet<Rank>,
    ways_taken: u64,
    is_shallowest_turn: bool,
    rng: Rng,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct AtDepth {
    depth: u32,
    node: u32,
}

#[derive(Default)]
struct Way {
    /// How often it has been picked for being the least tried.
    picks: u32,
    /// Whether any run has taken it.
    is_taken: bool,
    is_users: bool,
    usual_nodes: Vec<u32>,
    rare_nodes: Vec<u32>,
}

/// The least comes first, by the order of these fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    tries: u32,
    is_librarys: bool,
    way: WayId,
}

impl Frontier {
    pub(super) fn new(seed: u64) -> Frontier {
        Frontier {
            by_depth: BinaryHeap::new(),
            ways: FxHashMap::default(),
            ranking: BTreeSet::new(),
            ways_taken: 0,
            is_shallowest_turn: false,
            rng: Rng(seed),
        }
    }

    pub(super) fn ways_taken(&self) -> u64 {
        self.ways_taken
    }

    pub(super) fn note_taken(&mut self, id: WayId) {
        if !self.ways.get(&id).is_some_and(|way| way.is_taken) {
            self.change(id, |way, _| way.is_taken = true);
            self.ways_taken += 1;
        }
    }

    pub(super) fn open(
        &mut self,
        Opening {
            node,
            way,
            depth,
            is_rare,
            is_users,
        }: Opening,
    ) {
        self.by_depth.push(Reverse(AtDepth { depth, node }));
        self.change(way, |way, _| {
            way.is_users |= is_users;
            let nodes = if is_rare {
                &mut way.rare_nodes
            } else {
                &mut way.usual_nodes
            };
            nodes.push(node);
        });
    }

    /// `None` if no listed node `is_open`.
    pub(super) fn pick(&mut self, is_open: impl Fn(u32) -> bool) -> Option<u32> {
        self.is_shallowest_turn = !self.is_shallowest_turn;
        if self.is_shallowest_turn {
            self.pick_shallowest(is_open)
        } else {
            self.pick_least_tried(is_open)
        }
    }

    fn pick_shallowest(&mut self, is_open: impl Fn(u32) -> bool) -> Option<u32> {
        loop {
            let Reverse(AtDepth { node, .. }) = self.by_depth.pop()?;
            if is_open(node) {
                return Some(node);
            }
        }
    }

    fn pick_least_tried(&mut self, is_open: impl Fn(u32) -> bool) -> Option<u32> {
        loop {
            let id = self.ranking.first()?.way;
            let node = self.change(id, Way::draw);
            if is_open(node) {
                self.change(id, |way, _| way.picks += 1);
                return Some(node);
            }
        }
    }

    /// Changes a way, and moves it to its new place in the ranking.
    fn change<T>(&mut self, id: WayId, change: impl FnOnce(&mut Way, &mut Rng) -> T) -> T {
        let way = self.ways.entry(id).or_default();
        self.ranking.remove(&way.rank(id));

        let result = change(way, &mut self.rng);

        if !way.usual_nodes.is_empty() || !way.rare_nodes.is_empty() {
            self.ranking.insert(way.rank(id));
        }
        result
    }
}

impl Way {
    fn rank(&self, id: WayId) -> Rank {
        // Having been taken counts as one try, however many runs took it.
        let tries = self.picks + u32::from(self.is_taken);
        Rank {
            tries,
            is_librarys: !self.is_users,
            way: id,
        }
    }

    /// Removes one of its nodes. It must have some.
    fn draw(&mut self, rng: &mut Rng) -> u32 {
        let nodes = if self.usual_nodes.is_empty() {
            &mut self.rare_nodes
        } else {
            &mut self.usual_nodes
        };
        let position = match rng.below(2) {
            0 => nodes.len() - 1,
            _ => rng.below(nodes.len() as u64) as usize,
        };
        nodes.swap_remove(position)
    }
}
