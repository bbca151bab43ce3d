//! Gives each public function of either version its verdict, and lists the signatures that changed.

use super::Plans;
use crate::drawing::{Effort, Search, Versions};
use crate::plan::Plan;
use crate::sweeping::functions::{self, untested};
use repok_api::versions::{Keys, is_implied, signature};
use repok_generator::decisions::Decisions;
use repok_model::difference::{FunctionCompared, SignatureChange, Verdict};
use repok_model::finding::FunctionTested;
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet};

const IMPLIED: &str = "one version derives it, or leaves it to its trait";

pub(super) fn after(
    plans: &Plans,
    versions: &Versions,
    search: &Search,
    decisions: &Decisions,
) -> Vec<FunctionCompared> {
    let differing = search.differences.functions();
    let routines = plans.new.subject.routines.iter().zip(&versions.stakes);
    let searched: BTreeSet<FunctionId> = routines
        .filter(|(routine, stake)| routine.law.is_none() && stake.effort > Effort::Sample)
        .map(|(routine, _)| routine.function)
        .collect();

    let mut compared = BTreeMap::new();
    for (id, mut tested) in functions::after(&plans.new, search, decisions) {
        let verdict = if differing.contains(&id) {
            tested.reason = None;
            Verdict::Differs
        } else if tested.reason.is_some() {
            Verdict::Skipped
        } else if search.differences.unsteady.contains(&id) {
            tested.reason = Some("its results differ from run to run".into());
            Verdict::Skipped
        } else if search.differences.misled.contains(&id) {
            tested.reason = Some("it differs only on arguments that already do".into());
            tested.exhausted = None;
            Verdict::Same
        } else if searched.contains(&id) {
            Verdict::Same
        } else {
            tested.reason = Some("it reaches no changed code".into());
            Verdict::Untouched
        };
        compared.insert(id, FunctionCompared { tested, verdict });
    }
    with_the_others(plans, compared)
}

/// For two versions that share no function that can be called.
pub(super) fn none_called(plans: &Plans) -> Vec<FunctionCompared> {
    with_the_others(plans, BTreeMap::new())
}

/// Adds the functions that have no routine, and leaves out those that were not asked for.
fn with_the_others(
    plans: &Plans,
    mut compared: BTreeMap<FunctionId, FunctionCompared>,
) -> Vec<FunctionCompared> {
    let Plans { base, new, .. } = plans;
    let skipped = |tested: FunctionTested| FunctionCompared {
        tested,
        verdict: Verdict::Skipped,
    };

    for pair in &plans.interfaces.pairs {
        let reason = why_skipped(new, pair.new).or(why_skipped(base, pair.base));
        let reason = reason.unwrap_or(match pair.has_same_signature {
            true => "its generics are filled with other types in each version",
            false => "its signature has changed",
        });
        (compared.entry(pair.new)).or_insert_with(|| skipped(untested(new, pair.new, reason)));
    }

    let [old_keys, keys] = keys(plans);
    for &id in &plans.interfaces.added {
        let reason = if is_implied(&keys, id, &old_keys) {
            IMPLIED
        } else {
            "it is new"
        };
        if compared
            .get(&id)
            .is_none_or(|it| it.verdict != Verdict::Differs)
        {
            compared.insert(id, skipped(untested(new, id, reason)));
        }
    }

    // A function that makes the arguments of a wanted one may have got the blame.
    compared.retain(|&id, it| it.verdict == Verdict::Differs || plans.is_wanted(&new.krate, id));

    let mut all: Vec<FunctionCompared> = compared.into_values().collect();
    for &id in &plans.interfaces.removed {
        let reason = if is_implied(&old_keys, id, &keys) {
            IMPLIED
        } else {
            "it is gone"
        };
        if plans.is_wanted(&base.krate, id) {
            all.push(skipped(untested(base, id, reason)));
        }
    }
    all
}

pub(super) fn signature_changes(plans: &Plans) -> Vec<SignatureChange> {
    let [old_keys, keys] = keys(plans);
    let interfaces = &plans.interfaces;

    let removed = interfaces
        .removed
        .iter()
        .filter(|&&id| !is_implied(&old_keys, id, &keys));
    let changed = interfaces
        .pairs
        .iter()
        .filter(|pair| !pair.has_same_signature);
    let added = interfaces
        .added
        .iter()
        .filter(|&&id| !is_implied(&keys, id, &old_keys));
    let sides = (removed.map(|&id| (Some(id), None)))
        .chain(changed.map(|pair| (Some(pair.base), Some(pair.new))))
        .chain(added.map(|&id| (None, Some(id))));

    let mut changes = Vec::new();
    for (before, after) in sides {
        let before = before.map(|id| (old_keys.krate, id));
        let after = after.map(|id| (keys.krate, id));
        if let Some((krate, id)) = after.or(before)
            && plans.is_wanted(krate, id)
        {
            changes.push(SignatureChange {
                routine: krate.distinct_name(id),
                before: before.map(|(krate, id)| signature(krate, id)),
                after: after.map(|(krate, id)| signature(krate, id)),
            });
        }
    }
    changes
}

/// Those of the base, and of the new version.
fn keys(plans: &Plans) -> [Keys<'_>; 2] {
    let [base, new] = [&plans.base.krate, &plans.new.krate];
    [Keys::new(base, new), Keys::new(new, base)]
}

fn why_skipped(plan: &Plan, id: FunctionId) -> Option<&str> {
    let skipped = plan.subject.skipped.iter().find(|it| it.function == id)?;
    Some(&skipped.reason)
}
