//! Looks for bugs from the states that the crate's own tests build.
//!
//! A first build *surveys* the tests, for the calls that they make of the crate's functions. Some of those
//! become the routines of a second, which `sweeping` searches as it does any others.

use crate::plan::Plan;
use crate::program::{Program, outdated};
use crate::{Context, faults, sweeping};
use repok_api::functions::{matches_any, wanted_functions};
use repok_generator::subject::{MidRun, Skipped, Subject};
use repok_harness::{Pool, Project};
use repok_model::midrun::Entry;
use repok_model::protocol::Task;
use repok_model::settings::{Settings, Start};
use repok_model::suite::TestSet;
use repok_model::values::Tapes;
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

/// The most calls that are started from: of one function, and of all.
const STARTS_A_FUNCTION: usize = 4;
const MOST_STARTS: usize = 100;
/// Each input runs the test again up to its call, which may take this many steps.
const LONGEST_WAY: u64 = 500_000;

/// A call that a test has made.
struct Seen {
    test: usize,
    entry: Entry,
}

pub fn test(
    context: &Context,
    project: &Project,
    settings: &Settings,
    database: &Path,
) -> Result<()> {
    let (mut plan, seen) = match project
        .with_test_targets()
        .map(|it| survey(context, &it, settings))
    {
        Some(Err(error)) if matches!(error.kind, ErrorKind::Bug | ErrorKind::Usage) => {
            let without = survey(context, project, settings)?;
            let cause = error.message.lines().take(2).last().unwrap_or_default();
            let text =
                format!("the files in `tests` do not build as modules of the library: {cause}");
            context.status("Skipping", &text);
            without
        }
        Some(surveyed) => surveyed?,
        None => survey(context, project, settings)?,
    };

    for start in starts(&plan, seen) {
        plan.subject.start_from(&plan.krate, start);
    }
    if plan.subject.routines.is_empty() {
        let message =
            "no passing test calls a function of the crate with a number, a character or a text";
        return Err(Error::usage(message).help(
            "--from-tests starts from the `#[test]` functions of the crate and of its `tests` folder",
        ));
    }

    note_uncalled(&mut plan);
    allow_panics(&mut plan)?;
    sweeping::find_bugs(context, &plan, None, database)?;
    context.baseline.borrow_mut().finish(|_, _| false)?;
    Ok(())
}

/// The plan whose one routine is the call that some stored tests change.
pub fn stored_plan(project: &Project, set: &TestSet, start: &Start) -> Result<Plan> {
    // The test is looked for in the library first, since the other files may not build with it.
    for project in [Some(project.clone()), project.with_test_targets()]
        .iter()
        .flatten()
    {
        let mut plan = plan(project, &set.recipe.settings)?;
        if plan.subject.start_from(&plan.krate, start.clone()) {
            allow_panics(&mut plan)?;
            return Ok(plan);
        }
    }
    Err(outdated(
        set,
        &format!("the test `{}` or its function is gone", start.test),
    ))
}

fn plan(project: &Project, settings: &Settings) -> Result<Plan> {
    let krate = project.read_crate()?;
    let mut wanted = wanted_functions(&krate, project.library.as_deref(), settings)?;
    for id in wanted.clone() {
        if matches_any(&krate, id, &settings.skip_routines)? {
            wanted.remove(&id);
        }
    }

    let subject = Subject::mid_run(&krate, |id| wanted.contains(&id));
    let mut plan = Plan::of_package(project.clone(), krate, subject);
    plan.name += " from tests";
    plan.settings = settings.clone();
    Ok(plan)
}

fn midrun(plan: &Plan) -> &MidRun {
    plan.subject.midrun.as_ref().expect("it starts mid-run")
}

fn test_name(plan: &Plan, position: usize) -> String {
    let test = &plan.krate.tests[midrun(plan).tests[position]];
    plan.krate.path(&test.declared)
}

fn survey(context: &Context, project: &Project, settings: &Settings) -> Result<(Plan, Vec<Seen>)> {
    let plan = plan(project, settings)?;
    let tests = &midrun(&plan).tests;
    let count = tests.len() as u64;
    if count == 0 {
        return Ok((plan, Vec::new()));
    }

    context.status(
        "Building",
        &format!("{} to run {}", project.name, counted(count, "test")),
    );
    let program = Program::quick(context, &plan)?;
    let mut numbers = Tapes::default();
    (0..tests.len()).for_each(|number| numbers.push(&number.to_bytes()));

    let step = context.step("Running", "the crate's tests");
    let mut labels = Vec::new();
    let mut pool = Pool::start(&program.executable, 0, &[&numbers], &context.control)?;
    pool.label(Task::Observe, &(0..count), |_, label| labels.push(label))?;
    drop(step);

    let mut seen = Vec::new();
    for (test, label) in labels.into_iter().enumerate() {
        match label {
            Ok(label) => {
                let entries = Vec::<Entry>::from_bytes(&label).into_iter().flatten();
                seen.extend(entries.map(|entry| Seen { test, entry }));
            }
            Err(fault) => {
                let name = test_name(&plan, test);
                let text = format!(
                    "the test `{name}`, which {}",
                    faults::describe(&plan, &fault)
                );
                context.status("Skipping", &text);
            }
        }
    }
    drop(program);
    Ok((plan, seen))
}

/// For each function, the calls that come latest in their tests, since the most has been built by then.
/// Each test has its last call taken before any has its first, and every function has its turn.
fn starts(plan: &Plan, mut seen: Vec<Seen>) -> Vec<Start> {
    seen.retain(|it| it.entry.steps <= LONGEST_WAY);
    seen.sort_by_key(|it| (it.entry.function, it.test, it.entry.earlier_calls));

    let mut by_function: BTreeMap<usize, Vec<(bool, &Seen)>> = BTreeMap::new();
    for calls in seen.chunk_by(|a, b| (a.entry.function, a.test) == (b.entry.function, b.test)) {
        let chosen = by_function.entry(calls[0].entry.function).or_default();
        chosen.extend(calls.last().map(|last| (false, last)));
        chosen.extend((calls.len() > 1).then_some((true, &calls[0])));
    }

    let mut ranked = Vec::new();
    for mut calls in by_function.into_values() {
        calls.sort_by_key(|(is_first, it)| (*is_first, Reverse(it.entry.steps)));
        ranked.extend(calls.into_iter().take(STARTS_A_FUNCTION).enumerate());
    }
    ranked.sort_by_key(|(rank, _)| *rank);

    let watched = &midrun(plan).watched;
    let start = |(_, (_, Seen { test, entry })): (usize, (bool, &Seen))| Start {
        test: test_name(plan, *test),
        function: MidRun::name(&plan.krate, watched[entry.function].function),
        earlier_calls: entry.earlier_calls,
        arguments: entry.arguments.iter().map(|tape| tape.0.clone()).collect(),
    };
    ranked.into_iter().take(MOST_STARTS).map(start).collect()
}

fn note_uncalled(plan: &mut Plan) {
    let is_called = |id| plan.subject.routines.iter().any(|it| it.function == id);
    let watched = midrun(plan).watched.iter().map(|it| it.function);
    let uncalled = watched
        .filter(|&id| !is_called(id))
        .map(|function| Skipped {
            function,
            routine: plan.krate.short_name(function),
            reason: "no call of it was seen in the tests".into(),
        });

    let uncalled = Vec::from_iter(uncalled);
    plan.subject.skipped.extend(uncalled);
}

fn allow_panics(plan: &mut Plan) -> Result<()> {
    for routine in &mut plan.subject.routines {
        routine.may_panic = matches_any(&plan.krate, routine.function, &plan.settings.may_panic)?;
    }
    Ok(())
}
