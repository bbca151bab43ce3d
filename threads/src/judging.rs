//! Finds a history that no order of the calls, run one at a time, explains.
//!
//! The schedules with no preemption are just those orders: in them a call is interrupted only where
//! it blocks. So the crate is its own specification, and a call that blocks or panics there is no
//! finding. The exception is a call that panics only after it has waited, as when its wake-up was stolen.

use crate::directing::Test;
use crate::glue::{Code, SharedType};
use crate::schedules::{self, Found, Path};
use repok_runtime::concurrent;
use repok_runtime::protocol::threads::{End, Ends, Explored, Gravity, History};
use repok_runtime::trial::Trial;
use repok_runtime::wire::Wire;
use std::rc::Rc;

/// How often each side of a finding must come out the same. Results may depend on a clock, or on the
/// seed of a hasher.
const REPEATS: usize = 16;

/// What a trial is labelled with.
#[derive(Clone, Copy)]
pub enum Answer {
    /// An [`Explored`].
    InFull,
    /// Only what a mutant must not change.
    Verdict,
}

pub fn run(trial: &mut Trial, types: &[SharedType], routines: &'static [Code], answer: Answer) {
    concurrent::answer(trial, |scenario| {
        let test = Rc::new(Test {
            ty: types[scenario.ty],
            scenario,
            routines,
        });
        let (mut explored, path) = explore(&test);

        match answer {
            Answer::Verdict => verdict(&explored),
            Answer::InFull => {
                if path.is_some_and(|path| !is_steady(&test, &explored, &path)) {
                    explored.is_steady = false;
                    explored.unexplained = None;
                }
                explored.to_bytes()
            }
        }
    });
}

/// The path is that of the unexplained history.
fn explore(test: &Rc<Test>) -> (Explored, Option<Path>) {
    let (in_order, after_waiting) = orders(test);
    let (unexplained, mut path) = after_waiting.unzip();
    let mut explored = Explored {
        schedules: in_order.schedules,
        is_whole: in_order.is_whole,
        is_steady: true,
        has_own_threads: in_order.has_own_threads,
        sequential: histories(in_order),
        unexplained,
    };

    for preemptions in 1..=test.scenario.preemptions {
        if !explored.is_whole || explored.gravity() == Gravity::Sure {
            break;
        }
        let found = schedules::all(test, preemptions);
        explored.schedules = found.schedules;
        explored.is_whole = found.is_whole;
        explored.has_own_threads |= found.has_own_threads;

        for (history, its_path) in found.distinct {
            if explored.gravity_of(&history) > explored.gravity() {
                explored.unexplained = Some(history);
                path = Some(its_path);
            }
        }
    }
    (explored, path)
}

/// The orders of the calls, and apart from them a run that panics only because a call has waited.
fn orders(test: &Rc<Test>) -> (Found, Option<(History, Path)>) {
    let mut found = schedules::all(test, 0);
    let panics = |(history, _): &(History, Path)| history.ends.panic().is_some();
    if found.panics_alone || found.distinct.iter().all(panics) {
        return (found, None);
    }

    let (panicking, others): (Vec<_>, _) = found.distinct.into_iter().partition(panics);
    found.distinct = others;
    (found, panicking.into_iter().next())
}

fn histories(found: Found) -> Vec<History> {
    found
        .distinct
        .into_iter()
        .map(|(history, _)| history)
        .collect()
}

fn is_steady(test: &Rc<Test>, explored: &Explored, path: &Path) -> bool {
    let ends = |histories: &[History]| Vec::from_iter(histories.iter().map(|it| it.ends.clone()));
    let unexplained = explored.unexplained.as_ref().map(|history| &history.ends);

    (0..REPEATS).all(|_| {
        ends(&histories(orders(test).0)) == ends(&explored.sequential)
            && Some(&schedules::replay(test, path).ends) == unexplained
    })
}

/// The ends of the orders, and whether a schedule surely has others.
fn verdict(explored: &Explored) -> Vec<u8> {
    let sequential = explored.sequential.iter();
    let mut ends: Vec<Vec<u8>> = sequential.map(|it| without_messages(&it.ends)).collect();
    ends.sort();
    ends.dedup();

    let is_wrong = explored.gravity() == Gravity::Sure;
    [ends.concat(), is_wrong.to_bytes()].concat()
}

/// The worker does not keep those of a mutant.
fn without_messages(ends: &Ends) -> Vec<u8> {
    let mut bytes = ends.own_panic.is_some().to_bytes();
    for end in ends.all() {
        match end {
            End::Panics { .. } => bytes.push(u8::MAX),
            other => other.put(&mut bytes),
        }
    }
    bytes
}
