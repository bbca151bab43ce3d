//! Tells from the source which change a difference seems to come from.

use crate::drawing::Runner;
use repok_model::Location;
use repok_model::values::Test;
use repok_source::FunctionId;
use repok_source::changed::Changed;
use std::collections::BTreeSet;

pub(super) struct Causes {
    /// Empty if no change is seen, as when it is in a dependency.
    pub(super) names: Vec<String>,
    /// The best place to start reading.
    pub(super) location: Location,
}

/// The changed functions that a test calls, directly or through others. Where there are none, the other
/// changed items that those calls name.
pub(super) fn of(runner: &Runner, changed: &Changed, test: &Test) -> Causes {
    let krate = &runner.program.plan.krate;
    let own = runner.routine(test).function;

    let mut called = BTreeSet::new();
    for function in runner.inputs.makers(test).into_iter().chain([own]) {
        if !called.contains(&function) {
            called.extend(krate.named_by(function, &BTreeSet::new()));
        }
    }
    let functions: Vec<FunctionId> = called
        .iter()
        .copied()
        .filter(|&id| changed.has(id))
        .collect();

    let names: BTreeSet<String> = match functions[..] {
        [] => called.iter().flat_map(|&id| changed.named_in(id)).collect(),
        _ => functions
            .iter()
            .map(|&id| krate.distinct_name(id))
            .collect(),
    };
    let place = match functions[..] {
        [first, ..] if !changed.has(own) => first,
        _ => own,
    };
    Causes {
        names: names.into_iter().collect(),
        location: krate.location(&krate[place].declared),
    }
}
