//! Gives a candidate the class of the branches that a routine takes on it.
//!
//! The routine runs on the candidate itself, and not on a copy, so that the search sees which
//! fields it reads. Values that differ only in other fields must take the same branches.

use super::glue::Routine;
use crate::allocator::{self, MemorySource};
use crate::observe::Sink;
use crate::probe;
use crate::search::{self, Check, Classifier};
use crate::trial::Trial;
use crate::wire::{Bytes, Wire};
use std::any::TypeId;
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// What a routine adds to a candidate is never freed. Past this many bytes it is not run any more,
/// and nothing is pruned.
const MOST_LEAKED: isize = 128 << 20;

/// The class is a hash of the set of outcomes that the routine takes with each list of arguments.
/// `ty` is the type that is searched, and `arguments` has the tapes of each parameter.
pub(super) fn classifier(ty: TypeId, routine: Routine, arguments: Vec<Vec<Bytes>>) -> Classifier {
    let result = Rc::new(RefCell::new(Sink::default()));
    let sink = result.clone();
    // A routine that changes the candidate may free parts of it, which no other allocator allows.
    let can_change = allocator::is_installed();
    let most_held = allocator::held() + MOST_LEAKED;

    let run = Check::on_address(move |address| {
        let _source = allocator::draw_from(MemorySource::System);
        let mut trial = Trial::new();
        let mut outcomes = Vec::new();
        let mut hasher = DefaultHasher::new();

        for test in 0..arguments.iter().map(Vec::len).product() {
            select(&arguments, test, &mut trial.inputs);

            // SAFETY: a check is called only on a candidate of its type, which nothing borrows.
            let mut call = || unsafe { trial.run_on_candidate(routine.on_candidate, address, ty) };
            if !routine.changes_candidate {
                call();
            } else if can_change && allocator::held() < most_held {
                search::while_changing(call);
            } else {
                return false;
            }

            probe::take_set(&mut outcomes);
            outcomes.hash(&mut hasher);
        }

        hasher.finish().put(&mut sink.borrow_mut().bytes);
        true
    });
    Classifier { run, result }
}

/// Sets `inputs` to one list of arguments. The first parameter varies fastest.
fn select<'a>(arguments: &'a [Vec<Bytes>], mut test: usize, inputs: &mut Vec<&'a [u8]>) {
    inputs.clear();
    for tapes in arguments {
        inputs.push(&tapes[test % tapes.len()].0);
        test /= tapes.len();
    }
}
