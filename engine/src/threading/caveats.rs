//! Says what may have hidden a fault of a type. One that has any such thing is never called clean.

use super::families::Coverage;
use super::palette::Palette;
use crate::plan::Plan;
use repok_generator::subject::SharedType;
use repok_model::counted;
use repok_source::ty::Style;
use std::collections::BTreeSet;

const WEAK_ORDERINGS: [&str; 4] = ["Relaxed", "Acquire", "Release", "AcqRel"];

pub(super) fn of(
    plan: &Plan,
    shared: &SharedType,
    palette: &Palette,
    coverage: &Coverage,
) -> Vec<String> {
    let names = names_in_reach(plan, shared);
    let among = |words: &mut dyn Iterator<Item = &str>| {
        let found = words.filter(|word| names.contains(*word));
        Vec::from_iter(found.map(|word| format!("`{word}`"))).join(", ")
    };
    let orderings = among(&mut WEAK_ORDERINGS.into_iter());
    let dependencies = among(&mut plan.project.dependency_names.iter().map(String::as_str));

    let routines = &plan.subject.routines;
    let listed = |some: &BTreeSet<usize>| {
        Vec::from_iter(some.iter().map(|&it| format!("`{}`", routines[it].name))).join(", ")
    };
    let unsteady = listed(&palette.unsteady);
    let panicking = listed(&palette.panicking);
    let giving_guards = listed(&giving_guards(plan, shared));

    let caveats = [
        (!orderings.is_empty())
            .then(|| format!("weak memory is not modelled, so {orderings} was run as `SeqCst`")),
        (!dependencies.is_empty())
            .then(|| format!("any locks, atomics and threads of {dependencies} are not modelled")),
        (names.contains("unsafe")).then(|| {
            "it has `unsafe` code, and no thread is preempted between plain reads and writes".into()
        }),
        (!unsteady.is_empty())
            .then(|| format!("the results of {unsteady} vary from run to run, and were ignored")),
        (!panicking.is_empty()).then(|| {
            format!("{panicking} always panicked, as a second `read` of one `RwLock` does here")
        }),
        (!giving_guards.is_empty())
            .then(|| format!("what {giving_guards} gives is dropped at once, with no preemption")),
        (coverage.dying > 0).then(|| {
            format!(
                "{} hung or crashed under one schedule, and had no further one",
                counted(coverage.dying, "test")
            )
        }),
        (coverage.unsteady > 0).then(|| {
            format!(
                "{} did not end alike when a schedule was repeated",
                counted(coverage.unsteady, "test")
            )
        }),
        (coverage.cut_short > 0).then(|| {
            format!(
                "{} had too many schedules to run them all",
                counted(coverage.cut_short, "test")
            )
        }),
        (coverage.has_stalled).then(|| {
            "a test blocked in something that is not modelled, and no more were run".into()
        }),
        (coverage.was_forbidden)
            .then(|| "some tests reached for files, processes or the network".into()),
    ];
    caveats.into_iter().flatten().collect()
}

/// The routines that give another of the crate's types which has a `Drop`.
fn giving_guards(plan: &Plan, shared: &SharedType) -> BTreeSet<usize> {
    let Plan { krate, subject, .. } = plan;
    let words_of = |ty| {
        let text = krate.write(ty, Style::Short);
        BTreeSet::from_iter(words(&text).map(String::from))
    };

    let names = krate.function_ids().map(|id| krate.short_name(id));
    let with_drop =
        names.filter_map(|name| Some(words(name.strip_suffix("::drop")?).next()?.to_string()));
    let guards = &BTreeSet::from_iter(with_drop) - &words_of(&subject.inputs[shared.input].ty);

    let gives_guard =
        |&it: &usize| !words_of(&subject.routines[it].call.output).is_disjoint(&guards);
    shared
        .routines
        .iter()
        .copied()
        .filter(gives_guard)
        .collect()
}

fn words(ty: &str) -> impl Iterator<Item = &str> {
    ty.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// The identifiers and keywords of each file that holds the type, or code that its functions may run.
/// A whole file is taken, since its imports say where a name comes from. So is each file that has
/// no function, which may rename a lock or an ordering.
fn names_in_reach(plan: &Plan, shared: &SharedType) -> BTreeSet<String> {
    let Plan { krate, subject, .. } = plan;
    let ty = krate.write(&subject.inputs[shared.input].ty, Style::Short);

    let functions = shared
        .routines
        .iter()
        .map(|&it| subject.routines[it].function);
    let mut roots =
        BTreeSet::from_iter(functions.clone().map(|id| krate[id].declared.name.clone()));
    roots.extend(words(&ty).map(String::from));

    let reached = krate.mentioned(roots).into_iter().chain(functions);
    let shipped = reached.filter(|&id| !krate[id].declared.is_test_only);
    let mut files = BTreeSet::from_iter(shipped.map(|id| krate[id].declared.file));
    let with_functions =
        BTreeSet::from_iter(krate.function_ids().map(|id| krate[id].declared.file));
    files.extend(
        krate
            .file_ids()
            .filter(|file| !with_functions.contains(file)),
    );
    let definition = subject.inputs[shared.input].ty.definition();
    files.extend(definition.map(|id| krate[id].declared.file));

    files
        .into_iter()
        .flat_map(|file| krate[file].identifiers())
        .collect()
}
