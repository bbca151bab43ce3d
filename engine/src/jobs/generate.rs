//! Stores every valid input within the bounds, or only counts them.

use crate::events::{Event, PathsSolved};
use crate::failures::{self, Failures};
use crate::generation::{Generator, check_bounds};
use crate::options::{SubjectOptions, database_path};
use crate::plan::Plan;
use crate::program::{Probed, Program};
use crate::stored::{StoredSubject, Tests};
use crate::tables::rows_of;
use crate::{Context, foreign, replay, whereabouts};
use repok_data::{Database, Findings};
use repok_model::suite::TestSet;
use repok_model::table::Table;
use repok_model::values::Generation;
use repok_model::{Error, Result};
use std::path::PathBuf;

/// The most tests of one routine that a database can number.
pub(super) const MAX_STORED: u64 = i64::MAX as u64;

#[derive(Default)]
pub struct Options {
    /// `None` for the one under cargo's target directory.
    pub database: Option<PathBuf>,
    pub subject: SubjectOptions,
}

/// What the searches have stored. The solver's tests are reported as [`Event::PathsSolved`].
pub struct Generated<'a> {
    pub database: &'a Database,
    /// The values of each type.
    pub generations: Vec<Generation>,
    /// The tests of each routine.
    pub sets: Vec<TestSet>,
}

pub fn generate<'a>(context: &'a Context, options: &Options) -> Result<Generated<'a>> {
    let of_schemas = foreign::requested(&options.subject)?;
    if !of_schemas.is_empty() {
        return generate_from_schemas(context, options, &of_schemas);
    }

    let plans = plans(context, &options.subject)?;
    let path = database_path(
        context,
        options.database.as_deref(),
        &options.subject.origin,
    )?;

    let mut all_generations = Vec::new();
    let mut all_sets = Vec::new();
    for (position, plan) in plans.iter().enumerate() {
        let probed = Probed::build(context, plan, None)?;
        let mut generator = Generator::new(context, &probed)?;

        // The database is opened this late so that a crate that does not build leaves none behind.
        let database = context.write(&path)?;
        whereabouts::announce_takeover(context, database, &plan.project, &plan.name)?;
        let StoredSubject { generations, sets } = match context.control.shard {
            Some(shard) => generator.store_shard(database, shard, position)?,
            None => generator.store(database, MAX_STORED)?,
        };

        for set in sets.iter().filter(|set| set.setting.is_symbolic()) {
            report_paths(context, database, set)?;
            find_failures(context, database, &probed.program, set)?;
        }
        if !plan.settings.is_symbolic() {
            all_generations.extend(generations);
            all_sets.extend(sets);
        }
    }

    Ok(Generated {
        database: context.write(&path)?,
        generations: all_generations,
        sets: all_sets,
    })
}

fn generate_from_schemas<'a>(
    context: &'a Context,
    options: &Options,
    subjects: &[foreign::Subject],
) -> Result<Generated<'a>> {
    if context.control.shard.is_some() {
        return Err(
            Error::usage("the search of a schema cannot be split").help("leave out --shard")
        );
    }
    let path = database_path(
        context,
        options.database.as_deref(),
        &options.subject.origin,
    )
    .map_err(|error| error.help("name the database, as in `repok generate suite.db`"))?;

    let mut generations = Vec::new();
    let mut sets = Vec::new();
    for subject in subjects {
        let stored = subject.generate(context, &path)?;
        generations.extend(stored.generations);
        sets.extend(stored.sets);
    }

    Ok(Generated {
        database: context.write(&path)?,
        generations,
        sets,
    })
}

/// Counts the values of each type, and neither confirms, classifies nor stores them.
///
/// The table is also reported, so that the rows before a search that meets a limit are not lost.
pub fn count(context: &Context, subject: &SubjectOptions) -> Result<Table> {
    if !foreign::requested(subject)?.is_empty() {
        return Err(
            Error::usage("the values of a schema cannot be only counted")
                .help("leave out --count, and name a database"),
        );
    }

    let columns = [
        "subject", "type", "scope", "explored", "valid", "diverged", "seconds", "search", "result",
    ];
    let mut counts = Table::new("counts", &columns);

    for plan in &plans(context, subject)? {
        let probed = Probed::build(context, plan, None)?;
        let outcome = Generator::new(context, &probed)?.count(&mut counts);
        if outcome.is_err() && !counts.rows.is_empty() {
            context.emit(Event::ValuesCounted(&counts));
        }
        outcome?;
    }

    context.emit(Event::ValuesCounted(&counts));
    Ok(counts)
}

/// Reports the path conditions of the tests that the solver has stored, and the branches left.
pub(super) fn report_paths(context: &Context, database: &Database, set: &TestSet) -> Result<()> {
    context.emit(Event::PathsSolved(PathsSolved {
        routine: &set.routine,
        conditions: rows_of(database, "conditions", set)?,
        branches: rows_of(database, "branches", set)?,
    }));
    Ok(())
}

fn plans(context: &Context, subject: &SubjectOptions) -> Result<Vec<Plan>> {
    let mut plans = Plan::from_options(context, subject)?;
    if subject.settings.wants_only_values() {
        for plan in &mut plans {
            plan.drop_routines();
        }
    }
    check_bounds(&plans)?;
    Ok(plans)
}

/// Runs all of a routine's tests, and reports and stores those that fail.
fn find_failures(
    context: &Context,
    database: &Database,
    program: &Program,
    set: &TestSet,
) -> Result<()> {
    let tests = Tests::load(database, set)?;
    let mut failed = Failures::new(&tests)?;
    replay::replay(context, program, &tests, &*tests.all(), |test, gave| {
        if let Err(fault) = gave {
            failed.add(test, fault);
        }
    })?;

    let examples = failed.finish(context, program, &tests)?;
    failures::report(context, database.path(), set, &examples);

    let findings = Findings {
        failures: examples
            .into_iter()
            .map(|example| example.failure)
            .collect(),
        ..Findings::default()
    };
    database.put_findings(&set.id, &set.fingerprint, &findings)
}
