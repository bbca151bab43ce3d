//! Tells from the source how near each routine is to the change.

use super::Plans;
use crate::drawing::{Effort, Runner, Stake, Versions};
use repok_generator::subject::Routine;
use repok_source::changed::Changed;
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId};
use std::collections::BTreeSet;

/// These keep their items in an order of their own.
const ORDERED_TABLES: [&str; 3] = ["Index", "Linked", "Ordered"];

/// `changed` is the code that only the new version has.
pub(super) fn of_routines(plans: &Plans, versions: &Versions, changed: &Changed) -> Vec<Stake> {
    let gone = Changed::new(&plans.base.krate, &plans.new.krate);
    let least = match versions.are_built_otherwise {
        true => Effort::ThroughArguments,
        false => Effort::Sample,
    };
    let both = in_version(&versions.base, &gone)
        .into_iter()
        .zip(in_version(&versions.new, changed));

    let mut stakes = Vec::new();
    for (routine, (base, new)) in plans.new.subject.routines.iter().zip(both) {
        let effort = match plans.is_wanted(&plans.new.krate, routine.function) {
            true => least.max(base.effort).max(new.effort),
            false => Effort::Unwanted,
        };
        stakes.push(Stake {
            effort,
            has_fixed_hashes: base.has_fixed_hashes || new.has_fixed_hashes,
        });
    }
    stakes
}

fn in_version(runner: &Runner, changed: &Changed) -> Vec<Stake> {
    let plan = runner.program.plan;
    let krate = &plan.krate;
    let reaching: BTreeSet<FunctionId> = krate
        .function_ids()
        .filter(|&id| changed.is_reached_by(id))
        .collect();

    let mut stakes = Vec::new();
    for (position, routine) in plan.subject.routines.iter().enumerate() {
        let called = krate.named_by(routine.function, &BTreeSet::new());

        // A law calls more than the function that it is blamed on.
        let law_reaches = routine.law.is_some() && !reaching.is_empty();
        let effort = if called.iter().any(|&id| changed.has(id)) {
            Effort::Changed
        } else if reaching.contains(&routine.function) {
            Effort::Reaching
        } else if law_reaches || !runner.inputs.all_makers(position).is_disjoint(&reaching) {
            Effort::ThroughArguments
        } else {
            Effort::Sample
        };

        let mut bodies = called.iter().map(|&id| one_line(&krate[id].body));
        stakes.push(Stake {
            effort,
            has_fixed_hashes: bodies.any(|body| names_fixed_hasher(&body))
                || holds_fixed_hasher(krate, routine),
        });
    }
    stakes
}

/// Whether its parameters or its result do, at any depth of their fields.
fn holds_fixed_hasher(krate: &Crate, routine: &Routine) -> bool {
    let types = routine.call.parameter_types().chain([&routine.call.output]);
    let mut pending: Vec<Ty> = types.cloned().collect();
    let mut seen = BTreeSet::new();

    while let Some(ty) = pending.pop() {
        if names_fixed_hasher(&krate.write(&ty.head(), Style::Short)) {
            return true;
        }
        pending.extend(ty.arguments().into_iter().cloned());
        if let Some(id) = ty.definition().filter(|&id| seen.insert(id)) {
            let variants = krate[id].variants().iter();
            pending.extend(variants.flat_map(|variant| krate.field_types(id, &[], variant)));
        }
    }
    false
}

/// The standard maps have random keys, so their order is seen to be chance. An `FxHashMap` has none.
fn names_fixed_hasher(code: &str) -> bool {
    code.split(|c: char| !c.is_alphanumeric()).any(|word| {
        let sort = word
            .strip_suffix("HashMap")
            .or(word.strip_suffix("HashSet"));
        word == "BuildHasherDefault"
            || sort.is_some_and(|sort| !sort.is_empty() && !ORDERED_TABLES.contains(&sort))
    })
}
