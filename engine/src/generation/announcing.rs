//! Tells the user what generation has chosen or assumed on their behalf.

use crate::Context;
use crate::plan::Plan;
use crate::program::Probed;
use crate::scope::{CHEAP, LARGEST_CHOSEN};
use crate::search::Need;
use crate::stored::order_promise;
use repok_model::grouped;
use repok_model::settings::BY_ORDER;
use repok_source::ty::Style;
use std::collections::BTreeSet;

/// Which checkers are used for which type.
pub fn checkers(context: &Context, plan: &Plan) {
    let subject = &plan.subject;
    for (number, input) in subject.inputs.iter().enumerate() {
        // The checker of a shortcut was named by the user.
        if input.checkers.is_empty() || subject.shortcuts.owns(number) {
            continue;
        }

        let name = |&checker: &usize| format!("`{}`", subject.checkers[checker].name);
        let names: Vec<String> = input.checkers.iter().map(name).collect();
        let ty = plan.krate.write(&input.ty, Style::Short);
        context.status("Using", &format!("{} to check `{ty}`", names.join(" and ")));
    }
}

/// Which functions make the subject's values, if calls do.
pub fn calls(context: &Context, plan: &Plan) {
    let Some(calls) = &plan.subject.calls else {
        return;
    };

    let mut text = format!(
        "calls of {} to make `{}`",
        calls.names.join(", "),
        plan.name
    );
    if let Some(why) = &calls.why {
        text += &format!(", because {why}");
    }
    context.status("Using", &text);

    if let Some(ways) = plan.subject.left_out(&plan.krate) {
        context.status("Skipping", &format!("other ways to make it: {ways}"));
    }
}

/// Where `--prune-by` does not apply, and what it takes for granted.
pub fn pruning(context: &Context, plan: &Plan, routines: &[usize]) {
    if plan.subject.shortcuts.by_branches {
        for &number in routines {
            let routine = &plan.subject.routines[number];
            if let Err(why) = plan.subject.watched_parameter(routine) {
                let text = format!("all values for `{}`, because {why}", routine.name);
                context.status("Keeping", &text);
            }
        }
    }

    if plan.settings.is_pruned_by(BY_ORDER) {
        context.status("Ordering", order_promise(&plan.settings.keys));
    }
}

/// That the probes of some decisions did not compile.
pub fn lost_decisions(context: &Context, probed: &Probed) {
    if let Some(location) = probed.decisions.lost(&probed.program.patch).first() {
        let name = &probed.program.plan.name;
        let text =
            format!("some decisions of `{name}` cannot be probed, and tell no classes apart");
        context.warning(&text, Some(location));
    }
}

/// What was taken for granted in laying out the values.
pub fn assumptions(context: &Context, needs: &[Need]) {
    let mut assumptions = BTreeSet::new();
    for need in needs {
        let findings = &need.layout.findings;
        for (place, _) in &findings.defaults {
            let place = place.label();
            assumptions.insert(format!(
                "the `Default` of another crate's type in `{place}`"
            ));
        }
        assumptions.extend(findings.assumptions.iter().cloned());
    }

    for assumption in assumptions {
        context.status("Using", &assumption);
    }
}

/// The bounds to give if some integers are links into an arena.
pub fn likely_links(context: &Context, needs: &[Need]) {
    let flags: BTreeSet<String> = needs
        .iter()
        .flat_map(|need| &need.layout.findings.likely_links)
        .map(|link| format!(" --bound '{link}'"))
        .collect();
    if flags.is_empty() {
        return;
    }

    let flags: String = flags.into_iter().collect();
    let text = format!(
        "some integers look like links into an arena. If they are, this finds each structure \
         once, and far sooner:\n   {flags}"
    );
    context.warning(&text, None);
}

pub fn chosen_scope(context: &Context, plan: &Plan, scope: u32) {
    let text = format!(
        "scope {scope} for `{}`, the largest up to {LARGEST_CHOSEN} with at most {} tests a \
         routine and a short search",
        plan.name,
        grouped(CHEAP.valid)
    );
    context.status("Choosing", &text);
}
