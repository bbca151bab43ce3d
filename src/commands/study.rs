use super::scored::Scored;
use super::shell_word;
use crate::Session;
use crate::cli::ShardFlag;
use repok_data::{CellEnd, Database};
use repok_engine::events::Event;
use repok_engine::generation::{Generator, check_bounds};
use repok_engine::grid::{self, Cell};
use repok_engine::plan::Plan;
use repok_engine::program::{Mutated, Probed};
use repok_engine::stored::Tests;
use repok_engine::{labels, reducing, scoring};
use repok_harness::{Control, Project, all_cpu_seconds, own_cpu_seconds};
use repok_model::criterion::Aspect;
use repok_model::id::{Digest, Fingerprint};
use repok_model::mutant::Oracle;
use repok_model::settings::Origin;
use repok_model::suite::{Filter, Suite, TestSet};
use repok_model::{Error, ErrorKind, Result, counted};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Instant;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// The study, in TOML
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Only each subject's quick sizes
    #[arg(long)]
    quick: bool,
    /// Only this subject
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    #[command(flatten)]
    pub shard: ShardFlag,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    let mut cells = grid::read(&arguments.file, arguments.quick)?;
    if let Some(unknown) = arguments
        .subjects
        .iter()
        .find(|name| cells.iter().all(|cell| cell.subject != **name))
    {
        return Err(Error::usage(format!(
            "the study has no subject `{unknown}`"
        )));
    }
    cells
        .retain(|cell| arguments.subjects.is_empty() || arguments.subjects.contains(&cell.subject));
    if cells.is_empty() {
        return Err(Error::usage("the study has no cells to run")
            .help("--quick runs only the sizes under `quick`"));
    }
    // A mistake in the last cell should not wait for hours of the others.
    let mut projects = Vec::new();
    let (mut fingerprints, mut subjects) = (Vec::new(), Vec::new());
    for cell in &cells {
        let plans = plans(context, &mut projects, cell)?;
        fingerprints.push(fingerprint(cell, &plans));
        subjects.extend(plans.into_iter().map(|plan| plan.name));
    }
    let database = context.write(&arguments.database)?;
    subjects
        .iter()
        .for_each(|subject| database.take_up(subject));
    fingerprints
        .iter()
        .for_each(|[code, settings]| context.works_on(&code.0, &settings.0));
    let is_own = |number: usize| {
        context
            .control
            .shard
            .is_none_or(|shard| shard.has_position(number))
    };
    for (number, (cell, parts)) in cells
        .iter()
        .zip(fingerprints)
        .enumerate()
        .filter(|own| is_own(own.0))
    {
        let done: Fingerprint = Digest::of(parts.iter().map(|part| &part.0)).finish();
        let limited: Fingerprint =
            Digest::of([done.0.clone(), format!("{:?}", cell.limit)]).finish();
        if database.has_cell(&cell.place, CellEnd::Limit, &limited)? {
            context.leave_incomplete();
        } else if !database.has_cell(&cell.place, CellEnd::Done, &done)? {
            let scope = cell
                .place
                .scope
                .map(|scope| format!(", scope {scope}"))
                .unwrap_or_default();
            context.console.status(
                "Studying",
                &format!(
                    "{} of {}: {}{scope}, {}",
                    number + 1,
                    cells.len(),
                    cell.place.subject,
                    cell.place.variant
                ),
            );
            let started = Instant::now();
            let plans = plans(context, &mut projects, cell)?;
            if fingerprint(cell, &plans) != parts {
                return Err(Error::usage(format!(
                    "the source of `{}` has changed during the study",
                    cell.place.subject
                ))
                .help("run the command again"));
            }
            let (end, note) = run_cell(context, database, cell, &plans)?;
            database.put_cell(
                &cell.place,
                (end, &note),
                started.elapsed().as_secs_f64(),
                if end == CellEnd::Done {
                    &done
                } else {
                    &limited
                },
            )?;
        }
    }
    let mut table = database.table("cells", &Filter::default())?;
    let (all, heading) = (table.rows.len() as u64, table.clone());
    table
        .rows
        .retain(|row| context.console.is_json() || !heading.text(row, "note").is_empty());
    if !table.rows.is_empty() {
        context.console.table(&table, &[]);
    }
    if context.control.shard.is_some() {
        return Ok(());
    }
    let path = shell_word(&arguments.database);
    context.console.say(&format!(
        "The study is done with {}. For the tables: repok report {path} --format latex, markdown or html",
        counted(all, "cell")
    ));
    Ok(())
}

fn plans(
    context: &repok_engine::Context,
    projects: &mut Vec<(Origin, Rc<Project>)>,
    cell: &Cell,
) -> Result<Vec<Plan>> {
    let mut make = || {
        let known = projects
            .iter()
            .find(|own| own.0 == cell.origin)
            .map(|own| own.1.clone());
        let project = known.map_or_else(
            || {
                Project::open(&cell.origin, &context.control)
                    .map(Rc::new)
                    .inspect(|new| projects.push((cell.origin.clone(), new.clone())))
            },
            Ok,
        )?;
        let mut plans = Plan::from_settings(
            context,
            &project,
            &project.read_crate()?,
            Some(&cell.place.subject),
            &cell.settings,
        )?;
        plans
            .iter_mut()
            .filter(|_| cell.settings.wants_only_values())
            .for_each(Plan::drop_routines);
        check_bounds(&plans).map(|()| plans)
    };
    make().map_err(|error: Error| Error {
        message: format!("in the subject `{}`, {}", cell.place.subject, error.message),
        ..error
    })
}

/// Of its code, and of its settings.
fn fingerprint(cell: &Cell, plans: &[Plan]) -> [Fingerprint; 2] {
    let settings = plans.iter().map(Plan::described).chain([format!(
        "{:?}",
        (&cell.rules, cell.most_scored, cell.most_covered)
    )]);
    [
        Digest::of(plans.iter().map(|plan| &plan.fingerprint.0)).finish(),
        Digest::of(settings).finish(),
    ]
}

/// How it ended, and what was left out.
fn run_cell(
    outer: &repok_engine::Context,
    database: &Database,
    cell: &Cell,
    plans: &[Plan],
) -> Result<(CellEnd, String)> {
    let deadline = cell
        .limit
        .and_then(|limit| Instant::now().checked_add(limit))
        .into_iter()
        .chain(outer.control.deadline)
        .min();
    let context = outer.with_control(Control {
        deadline,
        shard: None,
        ..outer.control.clone()
    });
    outer.emit(Event::CellBegan);
    let mut notes = Vec::new();
    let outcome = plans
        .iter()
        .try_for_each(|plan| run_plan(&context, database, cell, plan, &mut notes));
    outer.emit(Event::CellEnded);
    outer.control.check().map_err(|error| {
        error.help("the cells that have ended are kept, and the same command carries on")
    })?;
    match outcome {
        Err(error) if matches!(error.kind, ErrorKind::Incomplete | ErrorKind::TooLarge) => {
            outer.leave_incomplete();
            Ok((CellEnd::Limit, error.message))
        }
        Err(error) => Err(error),
        Ok(()) if context.is_incomplete() => {
            outer.leave_incomplete();
            Ok((CellEnd::Limit, "the search stopped at a limit".into()))
        }
        Ok(()) => Ok((CellEnd::Done, notes.join("; "))),
    }
}

fn run_plan(
    context: &repok_engine::Context,
    database: &Database,
    cell: &Cell,
    plan: &Plan,
    notes: &mut Vec<String>,
) -> Result<()> {
    let probed = Probed::build(context, plan, None)?;
    let (_, sets) = Generator::new(context, &probed)?.store(database, i64::MAX as u64)?;
    if sets.is_empty() || sets.iter().any(|set| set.setting.is_partial()) {
        return Ok(());
    }
    let mutated = Mutated::build(context, plan)?;
    for set in &sets {
        let mut suites = reduce(context, database, (&probed, &mutated), cell, set, notes)?;
        for large in suites.extract_if(.., |suite| suite.tests > cell.most_scored) {
            notes.push(format!(
                "`{}` of `{}` is too large to score",
                large.name, set.routine
            ));
        }
        Scored::default().add(context, database, &mutated, set, &suites, Oracle::Result)?;
        scoring::time(
            context,
            database,
            &mutated,
            &Tests::load(database, set)?,
            &suites,
        )?;
    }
    Ok(())
}

/// The full suite, and those of the rules that can be applied to so many tests.
fn reduce(
    context: &repok_engine::Context,
    database: &Database,
    (probed, mutated): (&Probed, &Mutated),
    cell: &Cell,
    set: &TestSet,
    notes: &mut Vec<String>,
) -> Result<Vec<Suite>> {
    let (mut suites, mut labelling) = (vec![database.suites(&set.id)?.remove(0)], None);
    for (rule, name) in &cell.rules {
        let by_routine = rule.criterion.0.contains(&Aspect::Routine);
        let is_listed = by_routine || rule.cover.is_some() || rule.criterion.reads_values();
        if (is_listed && set.product() > Some(repok_reducer::MAX_LISTED))
            || (rule.cover.is_some() && suites[0].tests > cell.most_covered)
        {
            notes.push(format!("`{}` has too many tests for `{name}`", set.routine));
            continue;
        }
        if by_routine && labelling.is_none() {
            let started = all_cpu_seconds();
            labels::classify(context, database, probed, set, &Aspect::Routine)?;
            labelling = Some(all_cpu_seconds() - started);
        }
        let started = own_cpu_seconds();
        let suite = reducing::one(context, database, mutated, set, (rule, name))?;
        // Each suite is charged for the labels that it needs, as if it were the only one.
        database.put_costs(
            &suite.id,
            labelling
                .filter(|_| by_routine)
                .map(|labelling| labelling + own_cpu_seconds() - started),
            None,
        )?;
        suites.push(suite);
    }
    Ok(suites)
}
