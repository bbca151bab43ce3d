//! The tree of the paths that have been taken, and the branches off them that are still open.

use crate::machine::Literal;
use crate::term::Term;
use repok_model::rng::Rng;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

pub(super) const ROOT: u32 = 0;
/// What a rare alternative adds to the depth of all below it.
const RARE: u32 = 1 << 16;

pub(super) struct Node {
    parent: u32,
    pub(super) literal: Literal,
    depth: u32,
    /// The run that found it.
    pub(super) run: u32,
    /// The crate's outcome that was taken in its place.
    pub(super) beside: Option<u32>,
    is_open: bool,
    pub(super) is_visited: bool,
}

/// One way of one branch of the code, on whichever paths.
#[derive(Default)]
struct Way {
    /// How often it has been flipped to. A run that took it by itself counts once.
    tries: u32,
    is_taken: bool,
    is_the_crates: bool,
    /// The usual nodes, and the rare ones.
    open: [Vec<u32>; 2],
}

pub(super) struct Tree {
    pub(super) nodes: Vec<Node>,
    children: FxHashMap<(u32, Literal), u32>,
    /// The first value that each term was pinned to after a node.
    pub(super) pins: FxHashMap<(u32, Term), u128>,
    ways: FxHashMap<u64, Way>,
    /// The ways with open nodes, the least tried and the crate's own first.
    ranking: BTreeSet<(u32, bool, u64)>,
    shallowest: BinaryHeap<Reverse<(u32, u32)>>,
    is_shallow_turn: bool,
    /// The ways that have been taken.
    pub(super) taken: u64,
    rng: Rng,
}

impl Tree {
    /// What one node takes, with the slack of growing tables.
    pub(super) const BYTES_EACH: u64 = 300;

    pub(super) fn new(seed: u64) -> Tree {
        let root = Node {
            parent: ROOT,
            literal: Literal::Holds(Term::NONE, true),
            depth: 0,
            run: 0,
            beside: None,
            is_open: false,
            is_visited: true,
        };
        let (children, pins, ways, ranking, shallowest) = Default::default();
        Tree {
            nodes: vec![root],
            children,
            pins,
            ways,
            ranking,
            shallowest,
            is_shallow_turn: false,
            taken: 0,
            rng: Rng(seed),
        }
    }

    fn change<T>(&mut self, key: u64, change: impl FnOnce(&mut Way, &mut Rng) -> T) -> T {
        let way = self.ways.entry(key).or_default();
        let rank = |way: &Way| (way.tries + u32::from(way.is_taken), !way.is_the_crates, key);
        self.ranking.remove(&rank(way));
        let result = change(way, &mut self.rng);
        self.ranking.extend(
            way.open
                .iter()
                .any(|open| !open.is_empty())
                .then(|| rank(way)),
        );
        result
    }

    /// The child, and whether it is new.
    fn child(
        &mut self,
        parent: u32,
        literal: Literal,
        run: u32,
        beside: Option<u32>,
    ) -> (u32, bool) {
        let next = self.nodes.len() as u32;
        let child = *self.children.entry((parent, literal)).or_insert(next);
        let depth = self.nodes[parent as usize].depth + 1;
        self.nodes.extend((child == next).then_some(Node {
            parent,
            literal,
            depth,
            run,
            beside,
            is_open: true,
            is_visited: false,
        }));
        (child, child == next)
    }

    pub(super) fn has_child(&self, parent: u32, literal: Literal) -> bool {
        self.children.contains_key(&(parent, literal))
    }

    /// Follows a run from a node to the next.
    pub(super) fn take(&mut self, parent: u32, literal: Literal, way: u64) -> u32 {
        let (child, _) = self.child(parent, literal, 0, None);
        let node = &mut self.nodes[child as usize];
        (node.is_open, node.is_visited) = (false, true);
        if !self.ways.get(&way).is_some_and(|way| way.is_taken) {
            self.change(way, |way, _| way.is_taken = true);
            self.taken += 1;
        }
        child
    }

    /// Notes a way that a run did not take.
    pub(super) fn offer(
        &mut self,
        parent: u32,
        literal: Literal,
        (way, is_rare): (u64, bool),
        run: u32,
        beside: Option<u32>,
    ) {
        if let (child, true) = self.child(parent, literal, run, beside) {
            self.nodes[child as usize].depth += if is_rare { RARE } else { 0 };
            let is_rare = self.nodes[child as usize].depth >= RARE;
            let is_the_crates = beside.is_some() || matches!(literal, Literal::Chose(..));
            self.change(way, |way, _| {
                way.is_the_crates |= is_the_crates;
                way.open[usize::from(is_rare)].push(child);
            });
            self.shallowest
                .push(Reverse((self.nodes[child as usize].depth, child)));
        }
    }

    /// Takes turns between a node of the least-flipped way and the shallowest.
    pub(super) fn next(&mut self) -> Option<u32> {
        self.is_shallow_turn ^= true;
        loop {
            let (node, way) = if self.is_shallow_turn {
                (self.shallowest.pop()?.0.1, None)
            } else {
                let way = self.ranking.first()?.2;
                // Often the newest, which goes on from the last progress.
                let pick = |way: &mut Way, rng: &mut Rng| {
                    let open = &mut way.open[usize::from(way.open[0].is_empty())];
                    let count = open.len();
                    open.swap_remove(if rng.below(2) == 0 {
                        count - 1
                    } else {
                        rng.below(count as u64) as usize
                    })
                };
                (self.change(way, pick), Some(way))
            };
            if std::mem::take(&mut self.nodes[node as usize].is_open) {
                way.into_iter()
                    .for_each(|way| self.change(way, |way, _| way.tries += 1));
                return Some(node);
            }
        }
    }

    /// From the root down to a node.
    pub(super) fn path(&self, node: u32) -> Vec<Literal> {
        let nodes = std::iter::successors(Some(node), |&own| Some(self.nodes[own as usize].parent))
            .take_while(|&own| own != ROOT);
        let mut path = Vec::from_iter(nodes.map(|own| self.nodes[own as usize].literal));
        path.reverse();
        path
    }
}
