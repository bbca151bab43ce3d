//! The tree of the paths that have been taken, with the branches off them that are still open.
//!
//! Each node has a literal, and stands for the inputs that meet all literals from the root down to
//! it. One run of `if x > 0 { if y == 3 { … } }` with `x = 1` and `y = 0` leaves this tree:
//!
//! ```text
//! root ─┬─ x > 0 ─┬─ y != 3    visited
//!       │         └─ y == 3    open
//!       └─ x <= 0              open
//! ```

use super::frontier::{Frontier, Opening, WayId};
use crate::machine::Literal;
use crate::term::{Condition, Term};
use rustc_hash::FxHashMap;

/// What a rare alternative adds to its depth, and so to that of all below it.
const RARE_DEPTH: u32 = 1 << 16;

/// A position in the tree's list of nodes.
pub(super) type NodeId = u32;
pub(super) const ROOT: NodeId = 0;

pub(super) struct Tree {
    nodes: Vec<Node>,
    children: FxHashMap<(NodeId, Literal), NodeId>,
    /// The first value that each term was pinned to after a node.
    first_pins: FxHashMap<(NodeId, Term), u128>,
    frontier: Frontier,
}

pub(super) struct Node {
    pub(super) literal: Literal,
    pub(super) state: State,
    /// The number of the run that passed it by. That run's input meets all literals above it.
    pub(super) run: u32,
    /// The outcome that the user's code took in its place.
    pub(super) beside: Option<u32>,
    parent: NodeId,
    depth: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum State {
    Open,
    /// It has been picked to be solved for, and no run has come to it.
    Picked,
    Visited,
}

/// A way that a run could have taken, and did not.
pub(super) struct Untaken {
    pub(super) literal: Literal,
    pub(super) way: WayId,
    pub(super) is_rare: bool,
    pub(super) run: u32,
    pub(super) beside: Option<u32>,
}

impl Tree {
    /// The memory that one node takes, with the slack of growing tables.
    const BYTES_EACH: u64 = 300;

    pub(super) fn new(seed: u64) -> Tree {
        let root = Node {
            literal: Literal::Holds(Condition::holding(Term::NONE)),
            state: State::Visited,
            run: 0,
            beside: None,
            parent: ROOT,
            depth: 0,
        };
        Tree {
            nodes: vec![root],
            children: FxHashMap::default(),
            first_pins: FxHashMap::default(),
            frontier: Frontier::new(seed),
        }
    }

    pub(super) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub(super) fn has_child(&self, parent: NodeId, literal: Literal) -> bool {
        self.children.contains_key(&(parent, literal))
    }

    /// An estimate of the memory that the tree takes, which is the same on every machine.
    pub(super) fn bytes(&self) -> u64 {
        self.nodes.len() as u64 * Tree::BYTES_EACH
    }

    /// How many different ways the runs have taken. It grows when a run finds something new.
    pub(super) fn ways_taken(&self) -> u64 {
        self.frontier.ways_taken()
    }

    /// The literals from the root down to a node.
    pub(super) fn path(&self, mut id: NodeId) -> Vec<Literal> {
        let mut path = Vec::new();
        while id != ROOT {
            path.push(self.node(id).literal);
            id = self.node(id).parent;
        }
        path.reverse();
        path
    }

    /// The value that a term was first pinned to after a node, which is `bits` if it never was.
    pub(super) fn first_pin(&mut self, id: NodeId, term: Term, bits: u128) -> u128 {
        *self.first_pins.entry((id, term)).or_insert(bits)
    }

    /// Follows a run from a node to the next.
    pub(super) fn take(&mut self, parent: NodeId, literal: Literal, way: WayId) -> NodeId {
        self.frontier.note_taken(way);

        if let Some(&child) = self.children.get(&(parent, literal)) {
            self.nodes[child as usize].state = State::Visited;
            return child;
        }
        let depth = self.node(parent).depth + 1;
        self.add(Node {
            literal,
            state: State::Visited,
            run: 0,
            beside: None,
            parent,
            depth,
        })
    }

    /// Opens a node for a way that a run did not take, unless there is one.
    pub(super) fn offer(&mut self, parent: NodeId, untaken: Untaken) {
        let Untaken {
            literal,
            way,
            is_rare,
            run,
            beside,
        } = untaken;
        if self.has_child(parent, literal) {
            return;
        }

        let depth = self.node(parent).depth + 1 + if is_rare { RARE_DEPTH } else { 0 };
        let node = self.add(Node {
            literal,
            state: State::Open,
            run,
            beside,
            parent,
            depth,
        });
        self.frontier.open(Opening {
            node,
            way,
            depth,
            is_rare: depth >= RARE_DEPTH,
            is_users: beside.is_some() || matches!(literal, Literal::Chose(..)),
        });
    }

    /// The open node to solve for next, which is then open no more. `None` if none is left.
    pub(super) fn pick(&mut self) -> Option<NodeId> {
        let id = self
            .frontier
            .pick(|id| self.nodes[id as usize].state == State::Open)?;
        self.nodes[id as usize].state = State::Picked;
        Some(id)
    }

    fn add(&mut self, node: Node) -> NodeId {
        let id = self.nodes.len() as NodeId;
        self.children.insert((node.parent, node.literal), id);
        self.nodes.push(node);
        id
    }
}
