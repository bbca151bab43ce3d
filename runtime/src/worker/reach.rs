//! Finds the sequences of calls that lead to given values of a type's fields.
//!
//! It calls every method on every state, breadth first, and knows a state by the tape of its
//! fields. In an audit it also runs the checker on each state.

use super::dedup::{Identity, MAKING_STEPS};
use super::glue::{FieldsByCalls, Type};
use crate::memory::shadow;
use crate::protocol::{ReachQuery, Reached, Rejected};
use crate::search::{self, Inspection, Mishaps};
use crate::space::{END_OF_CALLS, Node, Space};
use crate::value::Value;
use crate::wire::Bytes;
use std::collections::{HashMap, HashSet};

// A walk that passes either of these limits ends, and says that it was cut.
const MOST_STATES: u64 = 1_000_000;
const MOST_SEQUENCES: usize = 10_000_000;
/// The step budget for making one state and checking it.
const CHECKING_STEPS: u64 = 10_000_000;

/// `None` if the type cannot be made by calls, or if a target is no value of it.
pub(super) fn reach(ty: &Type, query: &ReachQuery) -> Option<Reached> {
    let Node::Calls {
        constructors,
        methods,
        depth,
        ..
    } = query.calls.node(query.calls.root)
    else {
        return None;
    };
    let mut walk = Walk::new(ty, query)?;

    let nothing = State {
        calls: Box::default(),
        size: usize::MAX,
    };
    for constructor in constructors {
        walk.add(&nothing, constructor);
    }

    let mut sequences = 0;
    for _ in 0..*depth {
        for parent in std::mem::take(&mut walk.frontier) {
            sequences += methods.len();
            walk.reached.is_cut = sequences > MOST_SEQUENCES || walk.reached.states > MOST_STATES;
            let is_done = walk.wanted.is_empty() && !query.is_audit;
            if walk.reached.is_cut || is_done {
                return Some(walk.reached);
            }

            for method in methods {
                walk.add(&parent, method);
            }
        }
        walk.reached.is_cut = !walk.frontier.is_empty();
    }
    Some(walk.reached)
}

struct Walk<'a> {
    ty: &'a Type,
    query: &'a ReachQuery,
    fields_by_calls: FieldsByCalls,
    /// Whether one value has only one tape.
    is_canonical: bool,
    /// The positions of the targets that have not been reached.
    wanted: HashMap<Identity, Vec<usize>>,
    seen: HashSet<Identity>,
    /// The newest states, on which no method has been called yet.
    frontier: Vec<State>,
    reached: Reached,
}

struct State {
    /// The sequence that leads to it, without [`END_OF_CALLS`].
    calls: Box<[u8]>,
    /// The length of the tape of its fields.
    size: usize,
}

impl<'a> Walk<'a> {
    fn new(ty: &'a Type, query: &'a ReachQuery) -> Option<Self> {
        let mut walk = Walk {
            ty,
            query,
            fields_by_calls: ty.by_calls?,
            is_canonical: has_canonical_tapes(&query.fields),
            wanted: HashMap::new(),
            seen: HashSet::new(),
            frontier: Vec::new(),
            reached: Reached {
                sequences: vec![None; query.targets.len()],
                ..Reached::default()
            },
        };

        for (position, target) in query.targets.iter().enumerate() {
            let identity = walk.identity(&target.0)?;
            walk.wanted.entry(identity).or_default().push(position);
        }
        Some(walk)
    }

    /// Makes one more call, and notes the state that it leads to if that is new.
    fn add(&mut self, parent: &State, call: &Bytes) {
        let calls = [&parent.calls[..], &call.0, &[END_OF_CALLS]].concat();
        let Some(fields) = self.fields_after(&calls) else {
            return;
        };
        let Some(identity) = self.identity(&fields) else {
            return;
        };
        if !self.seen.insert(identity) {
            return;
        }

        self.reached.states += 1;
        for position in self.wanted.remove(&identity).unwrap_or_default() {
            self.reached.sequences[position] = Some(Bytes(calls.clone()));
        }

        let size = fields.len();
        if self.query.is_audit && !self.is_accepted(&fields, &calls) {
            self.reached.rejected += 1;
            let rejected = Rejected {
                calls: Bytes(calls),
                fields: Bytes(fields),
            };
            self.reached.first_rejected.get_or_insert(rejected);
        } else if size <= self.query.longest || size < parent.size {
            let calls = calls[..calls.len() - 1].into();
            self.frontier.push(State { calls, size });
        }
    }

    /// `None` if the calls panic or do not end.
    fn fields_after(&self, calls: &[u8]) -> Option<Vec<u8>> {
        let mut fields = None;
        let root = self.query.calls.root;
        search::on_tape(root, calls, MAKING_STEPS, &mut Mishaps::default(), || {
            fields = Some((self.fields_by_calls)(calls));
            true
        });
        fields
    }

    fn identity(&self, tape: &[u8]) -> Option<Identity> {
        if self.is_canonical {
            return Some(Identity::of(tape));
        }

        let space = &self.query.fields;
        let value = Value::read(space, tape)?;
        Some(Identity::of(&value.identity(space)))
    }

    /// `tape` has the fields of the state that the `calls` lead to.
    fn is_accepted(&self, tape: &[u8], calls: &[u8]) -> bool {
        // SAFETY: no search is under way, so the memory holds only values that were abandoned.
        unsafe { shadow::release(0) };

        let mut inspection = Inspection {
            tape,
            has_pointers: !self.query.fields.heaps.is_empty(),
            is_traced: false,
            after: None,
        };
        let root = self.query.calls.root;
        let run = search::on_tape(root, calls, CHECKING_STEPS, &mut Mishaps::default(), || {
            (self.ty.checker.on_tape)(&mut inspection)
        });
        run.is_some_and(|run| run.is_accepted)
    }
}

/// Values that differ only in their payloads, or in how an arena is numbered, count as one.
fn has_canonical_tapes(space: &Space) -> bool {
    let has_payloads = space
        .nodes
        .iter()
        .any(|node| matches!(node, Node::Payload { .. }));
    space.arenas.is_empty() && !has_payloads
}
