//! What each of the checker's criteria keeps of a trace.

use repok_model::criterion::TraceView;
use repok_model::values::Outcome;
use std::collections::BTreeSet;

/// The outcomes of a trace that matter under a view. Two traces are in one class when their
/// signatures are equal.
///
/// A trace and its signature are both lists of positions in `outcomes`.
pub fn signature(view: TraceView, trace: &[u32], outcomes: &[Outcome]) -> Vec<u32> {
    // A trace also has the outcomes of the operands of `&&` and `||`. Only `condition` sees those.
    let is_operand = |at: u32| {
        outcomes
            .get(at as usize)
            .is_some_and(|outcome| outcome.operand)
    };
    let mut signature = trace.to_vec();
    if view != TraceView::Condition {
        signature.retain(|&outcome| !is_operand(outcome));
    }

    match view {
        // Which outcomes were taken.
        TraceView::Decision | TraceView::Condition => {
            let taken: BTreeSet<u32> = signature.into_iter().collect();
            signature = taken.into_iter().collect();
        }
        // How often each was taken.
        TraceView::Counting => signature.sort_unstable(),
        // In what order they were taken.
        TraceView::Path => {}
        // In what order each was first taken.
        TraceView::SimplePath => {
            let mut seen = BTreeSet::new();
            signature.retain(|&outcome| seen.insert(outcome));
        }
    }
    signature
}
