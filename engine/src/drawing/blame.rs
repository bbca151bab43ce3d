//! Finds which of the functions that a test calls is the cause of its outcome.

use super::runner::Runner;
use super::workers::Outcome;
use repok_model::Result;
use repok_model::values::Test;
use repok_source::FunctionId;

/// The test's own routine, or else those that made its arguments. They are run one by one, and
/// `is_alike` says which of their outcomes count.
pub(super) fn culprits(
    runner: &Runner,
    test: &Test,
    outcome: &Outcome,
    is_alike: impl Fn(&Outcome) -> bool,
) -> Result<Vec<usize>> {
    if !matches!(outcome, Outcome::FailsInMaking(_)) {
        return Ok(vec![test.routine]);
    }

    let calls = runner.inputs.calls_within(test);
    let mut culprits = Vec::new();
    for (call, outcome) in calls.iter().zip(runner.outcomes(&calls)?) {
        if matches!(outcome, Outcome::Fails(_)) && is_alike(&outcome) {
            culprits.push(call.routine);
        }
    }
    Ok(culprits)
}

/// Whether a test calls a function that is wanted, itself or to make an argument.
pub(super) fn calls_any(
    runner: &Runner,
    test: &Test,
    is_wanted: impl Fn(&FunctionId) -> bool,
) -> bool {
    is_wanted(&runner.routine(test).function) || runner.inputs.makers(test).iter().any(is_wanted)
}
