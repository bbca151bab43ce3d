//! Gives a candidate the class of the branches that a routine takes on it.

use super::Routine;
use crate::observe::Sink;
use crate::search::{self, Class};
use crate::trial::Trial;
use crate::wire::{Bytes, Wire};
use crate::{allocator, probe};
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// What a routine adds to a candidate is never freed. Past this much, it is no longer run, and nothing is pruned.
const MOST_LEAKED: isize = 128 << 20;

/// The class is a hash of the set of outcomes with each list of arguments.
pub(super) fn class(routine: Routine, arguments: Vec<Vec<Bytes>>) -> Class {
    let result = Rc::new(RefCell::new(Sink::default()));
    let (sink, can_change, held) = (result.clone(), allocator::is_installed(), allocator::held());
    let on_candidate = move |address: *const u8| {
        let _source = allocator::draw_from(allocator::Source::System);
        let (mut trial, mut trace, mut hasher) = (
            Trial::on_candidate(address),
            Vec::new(),
            DefaultHasher::new(),
        );
        for mut test in 0..arguments.iter().map(Vec::len).product() {
            trial.inputs.clear();
            for tapes in &arguments {
                trial.inputs.push(&tapes[test % tapes.len()].0);
                test /= tapes.len();
            }
            trial.sink.clear();
            if !routine.changes_candidate {
                (routine.on_candidate)(&mut trial);
            } else if can_change && allocator::held() < held + MOST_LEAKED {
                search::while_changing(|| (routine.on_candidate)(&mut trial));
            } else {
                return false;
            }
            probe::take(&mut trace);
            trace.sort_unstable();
            trace.dedup();
            trace.hash(&mut hasher);
        }
        hasher.finish().put(&mut sink.borrow_mut().bytes);
        true
    };
    (Box::new(on_candidate), result)
}
