//! What each of the checker's criteria keeps of a trace.

use repok_model::criterion::TraceView;
use repok_model::values::Outcome;
use std::collections::BTreeSet;

/// Two traces are in one class when their signatures are equal. A signature is a list of outcomes.
pub fn signature(view: TraceView, trace: &[u32], outcomes: &[Outcome]) -> Vec<u32> {
    let is_seen = |outcome: &u32| {
        view == TraceView::Condition
            || outcomes
                .get(*outcome as usize)
                .is_none_or(|outcome| !outcome.operand)
    };
    let mut signature: Vec<u32> = trace.iter().copied().filter(is_seen).collect();
    match view {
        TraceView::Decision | TraceView::Condition => {
            signature = BTreeSet::from_iter(signature).into_iter().collect()
        }
        TraceView::Counting => signature.sort_unstable(),
        TraceView::Path => {}
        TraceView::SimplePath => {
            let mut seen = BTreeSet::new();
            signature.retain(|&outcome| seen.insert(outcome));
        }
    }
    signature
}
