//! Tests a crate's types from several threads.
//!
//! A test is a [scenario](repok_model::protocol::threads::Scenario): a few calls on one value, or on two.
//! The worker runs it under each of its schedules, and compares those with the orders of its calls.
//!
//! 1. `palette` picks the values and the calls, by what each does alone.
//! 2. `families` deals those out to the threads.
//! 3. `findings` keeps one test for each cause, and `table` shows its schedule.
//! 4. `caveats` says what may have hidden a fault.
//! 5. `scoring` runs the tests that have passed against mutants.

mod caveats;
mod explorer;
mod families;
mod findings;
mod palette;
mod scoring;
mod storing;
mod table;

pub use storing::replay;

use crate::drawing::Runner;
use crate::events::{Event, Scores};
use crate::plan::Plan;
use crate::program::Program;
use crate::{Context, sweeping};
use explorer::Explorer;
use families::{Coverage, Passed};
use palette::Palette;
use repok_api::functions::{matches_any, wanted_functions};
use repok_generator::glue::Extra;
use repok_generator::subject::{Laws, SharedType};
use repok_harness::Project;
use repok_model::finding::{FunctionTested, TypeShared};
use repok_model::settings::Settings;
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Style;
use repok_source::{Crate, FunctionId};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub threads: usize,
    pub preemptions: u32,
}

/// What came of all the types so far.
#[derive(Default)]
struct Tested {
    types: Vec<TypeShared>,
    functions: BTreeMap<FunctionId, FunctionTested>,
    findings: Vec<findings::Finding>,
    passed: Vec<Passed>,
}

pub fn test(
    context: &Context,
    project: &Project,
    settings: &Settings,
    bounds: Bounds,
    database: &Path,
) -> Result<Scores> {
    let plan = plan(project, settings)?;
    if plan.subject.shared.is_empty() {
        return Err(nothing_shared(&plan, &[]));
    }
    let program = Program::plain(context, &plan, Extra::Nothing).map_err(blame_shuttle)?;
    let runner = Runner {
        context,
        program: &program,
        inputs: &program.drawn_inputs()?,
        library: None,
    };

    let mut tested = Tested {
        functions: sweeping::functions::skipped(&plan),
        ..Tested::default()
    };
    for ty in 0..plan.subject.shared.len() {
        tested.add(&runner, ty, bounds)?;
    }
    let functions = Vec::from_iter(tested.functions.into_values());
    if tested.types.is_empty() {
        return Err(nothing_shared(&plan, &functions));
    }

    let database = context.write(database)?;
    database.put_functions(&plan.name, &functions)?;
    plan.note_source(database)?;
    for finding in &tested.findings {
        storing::store_and_report(&runner, database, finding)?;
    }
    context.emit(Event::TypesShared {
        types: &tested.types,
        functions: &functions,
        threads: bounds.threads,
        preemptions: bounds.preemptions,
    });
    scoring::score(&runner, database, tested.passed, bounds)
}

impl Tested {
    fn add(&mut self, runner: &Runner, ty: usize, bounds: Bounds) -> Result<()> {
        let plan = runner.program.plan;
        let shared = &plan.subject.shared[ty];
        let name = type_name(plan, shared);

        let mut explorer = Explorer::start(runner)?;
        let step = (runner.context).step("Trying", &format!("each call of `{name}` alone"));
        let palette = Palette::choose(&mut explorer, ty)?;
        drop(step);

        let mut coverage = Coverage::default();
        if !palette.calls.is_empty() {
            coverage = families::explore(&mut explorer, &name, &palette, bounds)?;
        }
        for &routine in &shared.routines {
            let id = plan.subject.routines[routine].function;
            let reason = palette.left_out.get(&routine);
            let row = FunctionTested {
                reason: reason.cloned(),
                tests: coverage.tests_of(routine),
                ..sweeping::functions::untested(plan, id, "")
            };
            self.functions.insert(id, row);
        }
        if palette.calls.is_empty() {
            return Ok(());
        }

        let findings = findings::of(&mut explorer, std::mem::take(&mut coverage.failing))?;
        self.types.push(TypeShared {
            name,
            functions: shared.routines.len() - palette.left_out.len(),
            tests: coverage.tests,
            schedules: coverage.schedules,
            exhausted_calls: coverage.exhausted_calls,
            findings: findings.len(),
            caveats: caveats::of(plan, shared, &palette, &coverage),
        });
        self.findings.extend(findings);
        self.passed.extend(coverage.passed.into_values());
        Ok(())
    }
}

/// The public functions that borrow a type, or those that the settings name.
fn plan(project: &Project, settings: &Settings) -> Result<Plan> {
    let library = project.library.as_deref();
    let project = match library {
        Some(_) => project.as_dependency().scheduled(),
        None => project.scheduled(),
    };
    let may_call = |krate: &Crate, id| Ok(!matches_any(krate, id, &settings.skip_routines)?);

    // From inside the crate, a type that is named need not be public.
    let mut plan = Plan::whole_crate(&project, None, may_call, Laws::LeftOut)?;
    plan.name += " from threads";
    plan.settings = settings.clone();

    let wanted = wanted_functions(&plan.krate, library, settings)?;
    plan.subject.share(|id| wanted.contains(&id));
    Ok(plan)
}

fn type_name(plan: &Plan, shared: &SharedType) -> String {
    (plan.krate).write(&plan.subject.inputs[shared.input].ty, Style::Short)
}

fn nothing_shared(plan: &Plan, functions: &[FunctionTested]) -> Error {
    let mut message = format!(
        "no type of `{}` can be tested from several threads",
        plan.project.name
    );
    for function in functions.iter().take(5) {
        let reason = function.reason.as_deref().unwrap_or_default();
        message += &format!("\n  {}: {reason}", function.name);
    }
    Error::usage(message).help(
        "it takes a type that is `Sync`, or whose clones share state, with methods that use \
         `std::sync`; name a private one with --type",
    )
}

/// The likeliest cause of an error that no edit explains is a part of `std` that shuttle lacks.
fn blame_shuttle(error: Error) -> Error {
    match (error.kind, error.message.split_once('\n')) {
        (ErrorKind::Bug, Some((_, errors))) => {
            let message =
                format!("the crate does not build with shuttle's locks and threads:\n{errors}");
            Error::usage(message).help(
                "shuttle lacks some of `std::sync` and `std::thread`, and its types cannot be handed \
                 to a dependency that takes the standard ones",
            )
        }
        _ => error,
    }
}
