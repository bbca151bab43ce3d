//! Tells from the source how near each routine is to the change.

use super::Plans;
use crate::drawing::{Effort, Runner, Stake};
use repok_source::changed::Changed;
use repok_source::ty::Style;
use repok_source::{Crate, FunctionId};

/// `changed` is the code that only the new version has.
pub(super) fn of_routines(
    plans: &Plans,
    base: &Runner,
    new: &Runner,
    changed: &Changed,
) -> Vec<Stake> {
    let gone = Changed::new(&plans.base.krate, &plans.new.krate);
    let least = match plans
        .new
        .project
        .is_built_otherwise_than(&plans.base.project)
    {
        true => Effort::ThroughArguments,
        false => Effort::Sample,
    };
    let [old_efforts, efforts] =
        [(base, &gone), (new, changed)].map(|(it, code)| efforts(it, code));
    let names_fixed_hasher = [&plans.base, &plans.new]
        .iter()
        .any(|it| names_fixed_hasher(&it.krate));

    let krate = &plans.new.krate;
    let mut stakes = Vec::new();
    for (position, routine) in plans.new.subject.routines.iter().enumerate() {
        let effort = match plans.is_wanted(krate, routine.function) {
            true => least.max(efforts[position]).max(old_efforts[position]),
            false => Effort::Unwanted,
        };
        let mut types = routine.call.parameter_types().chain([&routine.call.output]);
        let has_fixed_hashes =
            names_fixed_hasher || types.any(|ty| is_fixed_hasher(&krate.write(ty, Style::Short)));
        stakes.push(Stake {
            effort,
            has_fixed_hashes,
        });
    }
    stakes
}

fn efforts(runner: &Runner, changed: &Changed) -> Vec<Effort> {
    let plan = runner.program.plan;
    let all = plan.krate.function_ids();
    let reaching: Vec<FunctionId> = all.filter(|&id| changed.is_reached_by(id)).collect();
    let reaches = |id: &FunctionId| reaching.binary_search(id).is_ok();

    let mut efforts = Vec::new();
    for (position, routine) in plan.subject.routines.iter().enumerate() {
        // A law calls more than the function that it is blamed on.
        let law_reaches = routine.law.is_some() && !reaching.is_empty();
        efforts.push(if changed.has(routine.function) {
            Effort::Changed
        } else if reaches(&routine.function) {
            Effort::Reaching
        } else if law_reaches || runner.inputs.all_makers(position).iter().any(reaches) {
            Effort::ThroughArguments
        } else {
            Effort::Sample
        });
    }
    efforts
}

fn names_fixed_hasher(krate: &Crate) -> bool {
    let mut words =
        (krate.files.iter()).flat_map(|file| file.text.split(|c: char| !c.is_alphanumeric()));
    words.any(is_fixed_hasher)
}

/// The standard maps have random keys, so their order is seen to be chance. An `FxHashMap` has none.
fn is_fixed_hasher(name: &str) -> bool {
    let is_other_table = |table: &str| name.ends_with(table) && name != table;
    name.contains("BuildHasherDefault") || is_other_table("HashMap") || is_other_table("HashSet")
}
