//! Makes the row of each public function: how much it was tested, or why it was not.

use crate::drawing::Search;
use crate::plan::Plan;
use repok_generator::decisions::Decisions;
use repok_model::finding::FunctionTested;
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet};

/// Those that were known beforehand to get no call.
pub fn skipped(plan: &Plan) -> BTreeMap<FunctionId, FunctionTested> {
    let skipped = plan.subject.skipped.iter();
    skipped
        .map(|it| (it.function, untested(plan, it.function, &it.reason)))
        .collect()
}

pub fn untested(plan: &Plan, id: FunctionId, reason: &str) -> FunctionTested {
    FunctionTested {
        name: plan.krate.distinct_name(id),
        reason: Some(reason.into()),
        tests: 0,
        branches: 0,
        covered: 0,
        exhausted: None,
    }
}

/// What was done with each function, in the order of the source.
pub fn after(
    plan: &Plan,
    search: &Search,
    decisions: &Decisions,
) -> BTreeMap<FunctionId, FunctionTested> {
    let mut rows = skipped(plan);
    for (routine, tried) in plan.subject.routines.iter().zip(&search.tried) {
        if routine.law.is_none() {
            let reason = tried
                .refusal
                .as_deref()
                .unwrap_or("none of its arguments could be made");
            let entry = rows.entry(routine.function);
            let function = entry.or_insert_with(|| untested(plan, routine.function, reason));

            // A `fmt` has a routine for each format string, and all take the same values.
            function.exhausted = tried.exhausted.filter(|_| tried.calls > 0);
            function.tests += tried.calls;
            if function.tests > 0 {
                function.reason = None;
            }
        }
    }

    let covered: BTreeSet<&u32> = search.tried.iter().flat_map(|it| &it.outcomes).collect();
    for (number, (outcome, id)) in (0..).zip(decisions.outcomes.iter().zip(&decisions.functions)) {
        if let Some(function) = rows.get_mut(id).filter(|_| !outcome.operand) {
            function.branches += 1;
            function.covered += u64::from(covered.contains(&number));
        }
    }
    rows
}
