//! Finds the sequences of calls that lead to given values of a type's fields.

use super::Type;
use super::sift::{MAKING_STEPS, identity};
use crate::protocol::{ReachQuery, Reached, Rejected};
use crate::search::{self, Inspection, shadow};
use crate::space::Node;
use crate::value::Value;
use crate::wire::Bytes;
use std::collections::{HashMap, HashSet};

const MOST_STATES: u64 = 1_000_000;
const MOST_SEQUENCES: usize = 10_000_000;
const CHECKING_STEPS: u64 = 10_000_000;

/// Makes a value from a tape of calls, and gives the tape of its fields.
pub(super) type Make = fn(&[u8]) -> Vec<u8>;

/// `None` if the type cannot be made by calls.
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
    let mut walk = Walk {
        ty,
        query,
        make: ty.by_calls?,
        is_canonical: query.fields.arenas.is_empty()
            && !query
                .fields
                .nodes
                .iter()
                .any(|node| matches!(node, Node::Payload { .. })),
        wanted: HashMap::new(),
        seen: HashSet::new(),
        frontier: Vec::new(),
        reached: Reached {
            sequences: vec![None; query.targets.len()],
            ..Reached::default()
        },
    };
    for (position, target) in query.targets.iter().enumerate() {
        walk.wanted
            .entry(walk.identity(&target.0)?)
            .or_default()
            .push(position);
    }
    constructors
        .iter()
        .for_each(|constructor| walk.add((&[], usize::MAX), constructor));
    let mut tried = 0;
    'search: for _ in 0..*depth {
        for (parent, len) in std::mem::take(&mut walk.frontier) {
            tried += methods.len();
            walk.reached.is_cut = tried > MOST_SEQUENCES || walk.reached.states > MOST_STATES;
            if walk.reached.is_cut || (walk.wanted.is_empty() && !query.is_audit) {
                break 'search;
            }
            methods
                .iter()
                .for_each(|method| walk.add((&parent, len), method));
        }
        walk.reached.is_cut = !walk.frontier.is_empty();
    }
    Some(walk.reached)
}

struct Walk<'a> {
    ty: &'a Type,
    query: &'a ReachQuery,
    make: Make,
    /// Whether one value has only one tape.
    is_canonical: bool,
    /// The positions of the targets that have not been reached.
    wanted: HashMap<[u64; 2], Vec<usize>>,
    seen: HashSet<[u64; 2]>,
    /// The sequences of the newest states, without the 0 that ends them, and the lengths of those states.
    frontier: Vec<(Box<[u8]>, usize)>,
    reached: Reached,
}

impl Walk<'_> {
    fn identity(&self, tape: &[u8]) -> Option<[u64; 2]> {
        let space = &self.query.fields;
        Some(if self.is_canonical {
            identity(tape)
        } else {
            identity(&Value::read(space, tape)?.identity(space))
        })
    }

    fn add(&mut self, (parent, parents_len): (&[u8], usize), call: &Bytes) {
        let (calls, mut fields) = ([parent, &call.0, &[0]].concat(), None);
        search::on_value(MAKING_STEPS, || {
            fields.replace((self.make)(&calls)).is_none()
        });
        let Some((identity, fields)) =
            fields.and_then(|fields| Some((self.identity(&fields)?, fields)))
        else {
            return;
        };
        if !self.seen.insert(identity) {
            return;
        }
        self.reached.states += 1;
        for position in self.wanted.remove(&identity).unwrap_or_default() {
            self.reached.sequences[position] = Some(Bytes(calls.clone()));
        }
        if self.query.is_audit && !self.is_accepted(&fields) {
            self.reached.rejected += 1;
            self.reached.first_rejected.get_or_insert(Rejected {
                calls: Bytes(calls),
                fields: Bytes(fields),
            });
        } else if fields.len() <= self.query.longest || fields.len() < parents_len {
            self.frontier
                .push((calls[..calls.len() - 1].into(), fields.len()));
        }
    }

    fn is_accepted(&self, tape: &[u8]) -> bool {
        let has_pointers = !self.query.fields.heaps.is_empty();
        let mut inspection = Inspection {
            tape,
            has_pointers,
            is_traced: false,
            after: None,
        };
        shadow::release(0);
        matches!(
            search::on_value(CHECKING_STEPS, || (self.ty.checker.on_tape)(
                &mut inspection
            )),
            Some((true, _))
        )
    }
}
