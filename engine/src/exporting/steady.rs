//! Finds which parts of what tests observe are the same in every process, and so can be asserted.
//!
//! A state is seen through several calls of public methods. If `iter()` gives its items in the
//! order of a hash map, only that call is left out, and `len()` is still asserted.

use super::REPEATS;
use crate::Context;
use crate::loading::LoadedList;
use crate::program::Program;
use repok_generator::subject::Subject;
use repok_model::Result;
use repok_model::observed::Observed;
use repok_model::protocol::Task;
use repok_source::ty::Ty;
use std::collections::BTreeSet;

/// A test's result, and then each state that it can change. `None` if it fails.
type Gave = Option<Vec<Observed>>;

/// What each test gives. Whatever differs from one process to the next is left opaque.
pub fn results(
    context: &Context,
    program: &Program,
    routine: usize,
    tests: &[Vec<Vec<u8>>],
) -> Result<Vec<Gave>> {
    let by_observers = seen_by_observers(&program.plan.subject, routine);
    let mut results = run(context, program, routine, tests)?;

    // What varies in one test may agree by chance in another, so it is left out of all.
    let mut varying = BTreeSet::new();
    for _ in 0..REPEATS {
        for (first, mut again) in results
            .iter_mut()
            .zip(run(context, program, routine, tests)?)
        {
            // A test that fails or panics only sometimes counts as failing.
            if first.as_ref().map(Vec::len) != again.as_ref().map(Vec::len) {
                *first = None;
            }
            let again = parts(&mut again, &by_observers);
            for (part, again) in parts(first, &by_observers).into_iter().zip(again) {
                if part != again {
                    varying.insert(part.place);
                }
            }
        }
    }

    for part in results
        .iter_mut()
        .flat_map(|gave| parts(gave, &by_observers))
    {
        if varying.contains(&part.place) && *part.seen != Observed::Panicked {
            *part.seen = Observed::Opaque;
        }
    }
    Ok(results)
}

/// Runs the tests in new processes.
fn run(
    context: &Context,
    program: &Program,
    routine: usize,
    tests: &[Vec<Vec<u8>>],
) -> Result<Vec<Gave>> {
    let records = &program.glue.records;
    let LoadedList { mut pool, numbers } = program.load_listed(context, routine, tests)?;

    let mut results = Vec::new();
    pool.label(Task::Observe, &numbers, |_, answer| {
        results.push(
            answer
                .ok()
                .and_then(|bytes| Observed::decode(&bytes, records)),
        );
    })?;
    Ok(results)
}

/// For the result and then each state, whether it is seen through calls of observers.
fn seen_by_observers(subject: &Subject, routine: usize) -> Vec<bool> {
    let routine = &subject.routines[routine];
    let is_subject = |ty: &Ty| subject.observers.is_some() && subject.ty.as_ref() == Some(ty);

    let output = &routine.call.output;
    let wraps_subject = match output.as_std() {
        Some(("Option" | "Result", [inner, ..])) => is_subject(inner),
        _ => false,
    };

    let mut by_observers = vec![is_subject(output) || wraps_subject];
    for parameter in routine
        .parameters
        .iter()
        .filter(|parameter| parameter.can_change)
    {
        by_observers.push(is_subject(&subject.inputs[parameter.input].ty));
    }
    by_observers
}

/// Something that one assertion is about.
#[derive(PartialEq)]
struct Part<'a> {
    place: Place,
    seen: &'a mut Observed,
}

/// Tells the parts apart in a way that all tests of a routine share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// The result, or a state, as a whole.
    Whole(usize),
    /// What this call of an observer saw, on whichever value.
    Call(usize),
}

fn parts<'a>(gave: &'a mut Gave, by_observers: &[bool]) -> Vec<Part<'a>> {
    let mut parts = Vec::new();
    for (position, (seen, &has_calls)) in gave.iter_mut().flatten().zip(by_observers).enumerate() {
        let seen = if has_calls { unwrapped(seen) } else { seen };
        match (seen, has_calls) {
            (Observed::Tuple(calls), true) => {
                let part = |(call, seen)| Part {
                    place: Place::Call(call),
                    seen,
                };
                parts.extend(calls.iter_mut().enumerate().map(part));
            }
            (seen, _) => parts.push(Part {
                place: Place::Whole(position),
                seen,
            }),
        }
    }
    parts
}

fn unwrapped(seen: &mut Observed) -> &mut Observed {
    match seen {
        Observed::Wrapped("Some" | "Ok", inner) => inner,
        other => other,
    }
}
