//! Tests the public functions that belong to no subject.
//!
//! [`sweep`] looks for bugs. Nobody has stated these functions' preconditions, so each finding has a
//! grade. Its test is stored, and `repok test` replays it. `suite` then makes a small suite of the
//! tests that passed.

pub mod functions;
mod replaying;
mod storing;
mod suite;

pub use replaying::replay;
pub use storing::store_parameter;
pub use suite::Recommendation;

use crate::Context;
use crate::drawing::{self, Aim, Found, Outcome, Runner, Search};
use crate::events::Event;
use crate::plan::Plan;
use crate::program::{Mutated, Program};
use crate::seeding::Targets;
use crate::whereabouts::{Purpose, Whereabouts};
use repok_api::functions::{is_in_interface, matches_any};
use repok_api::paths::Viewpoint;
use repok_generator::fuzz::Fuzzer;
use repok_generator::subject::Laws;
use repok_harness::Project;
use repok_model::Result;
use repok_model::finding::{FunctionTested, Kind};
use repok_model::protocol::Fault;
use repok_model::settings::Settings;
use repok_model::suite::TestSet;
use repok_model::values::Test;
use repok_source::{Crate, FunctionId, ROOT};
use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

/// Tests every public function but those with the full names in `tested`, and stores the findings.
///
/// It gives the passing tests that took new decisions, or `None` if no such function can be called.
pub fn sweep(
    context: &Context,
    project: &Project,
    settings: &Settings,
    tested: &BTreeSet<String>,
    database: &Path,
) -> Result<Option<Vec<Test>>> {
    let mut plan = plan(project, settings, Laws::Checked)?;
    let krate = &plan.krate;
    let is_left = |id: FunctionId| !tested.contains(&krate.full_name(id));
    (plan.subject.routines).retain(|routine| is_left(routine.function));
    (plan.subject.skipped).retain(|skipped| is_left(skipped.function));
    if plan.subject.routines.is_empty() {
        let functions = functions::skipped(&plan).into_values().collect();
        report_none_called(context, &plan, functions, database)?;
        return Ok(None);
    }

    find_bugs(context, &plan, project.library.as_deref(), database)
}

/// The same for the routines of any plan whose values are drawn. `library` is as for a [`Runner`].
pub fn find_bugs(
    context: &Context,
    plan: &Plan,
    library: Option<&str>,
    database: &Path,
) -> Result<Option<Vec<Test>>> {
    let no_functions = BTreeSet::new();
    let (built, decisions) =
        Mutated::with_probes(context, plan, Targets::Functions(&no_functions))?;
    let started = Instant::now();
    let inputs = built.program.drawn_inputs()?;
    let runner = Runner {
        context,
        program: &built.program,
        inputs: &inputs,
        library,
    };

    let krate = &plan.krate;
    let product = krate.function_ids().filter(|&id| krate.is_product(id));
    let near = drawing::literals_near(krate, &product.collect());
    let seed = plan.settings.seed.unwrap_or(0);
    let fuzzer = Fuzzer::new(&inputs, near, drawing::all_literals(krate), seed);
    let decisions = &decisions;
    let search = Search::run(&runner, fuzzer, Aim::Faults { decisions, seed })?;
    let found = confirmed(&runner, search.faults.graded(&runner)?)?;

    let functions = Vec::from_iter(functions::after(plan, &search, decisions).into_values());
    let database = context.write(database)?;
    database.put_functions(&plan.name, &functions)?;
    storing::store_and_report(&runner, database, found)?;
    context.emit(Event::FunctionsTested {
        functions: &functions,
        seconds: started.elapsed().as_secs_f64(),
    });

    if functions.iter().all(|function| function.reason.is_some()) {
        return Ok(None);
    }
    let mut corpus = search.corpus;
    corpus.retain(|test| runner.routine(test).law.is_none());
    Ok(Some(corpus))
}

/// The whole crate, as its users see it. Of the settings, only those that any function can have count.
pub fn plan(project: &Project, settings: &Settings, laws: Laws) -> Result<Plan> {
    let globs = &settings.skip_routines;
    let may_call = |krate: &Crate, id| Ok(!matches_any(krate, id, globs)?);
    let mut plan = Plan::whole_crate(project, project.library.as_deref(), may_call, laws)?;
    plan.settings = settings.for_any_function();

    let krate = &plan.krate;
    let viewpoint = Viewpoint::new(project.library.as_deref(), ROOT);
    let is_wanted = |id| is_in_interface(krate, viewpoint, id);

    // The law on drops is blamed on `Drop::drop`.
    (plan.subject.routines).retain(|routine| {
        is_wanted(routine.function) || routine.law.as_ref().is_some_and(|it| it.kind == Kind::Drop)
    });
    (plan.subject.skipped).retain(|skipped| is_wanted(skipped.function));

    for routine in &mut plan.subject.routines {
        routine.may_panic = matches_any(krate, routine.function, &settings.may_panic)?;
    }
    Ok(plan)
}

/// The findings that also show on a build with no probes.
fn confirmed(runner: &Runner, found: Vec<Found>) -> Result<Vec<Found>> {
    if found.is_empty() {
        return Ok(found);
    }

    let program = &Program::quick(runner.context, runner.program.plan)?;
    let tests: Vec<_> = found.iter().map(|found| found.test.clone()).collect();
    let plain = Runner { program, ..*runner };
    let outcomes = plain.outcomes(&tests)?;

    let mut confirmed = Vec::new();
    for (found, outcome) in found.into_iter().zip(outcomes) {
        let holds = match outcome {
            Outcome::Fails(Fault::Steps) => !plain.workers(&[])?.is_only_slow(&found.test)?,
            other => matches!(other, Outcome::Fails(_)),
        };
        if holds {
            confirmed.push(found);
        }
    }
    Ok(confirmed)
}

/// This also removes what an earlier run has stored of such functions.
fn report_none_called(
    context: &Context,
    plan: &Plan,
    functions: Vec<FunctionTested>,
    database: &Path,
) -> Result<()> {
    if database.exists() || !functions.is_empty() {
        context
            .write(database)?
            .put_functions(&plan.name, &functions)?;
    }
    if !functions.is_empty() {
        context.emit(Event::FunctionsTested {
            functions: &functions,
            seconds: 0.0,
        });
    }
    Ok(())
}

/// The plan that some stored drawn tests came from, on the crate as it is today.
pub fn stored_plan(
    context: &Context,
    set: &TestSet,
    whereabouts: &mut Whereabouts,
) -> Result<Plan> {
    let located = whereabouts.locate(context, Some(&set.recipe), Purpose::GeneratedTests)?;
    let project = located.into_project(context)?;
    match &set.recipe.start {
        Some(start) => crate::midrun::stored_plan(&project, set, start),
        None => plan(&project, &set.recipe.settings, Laws::Checked),
    }
}
