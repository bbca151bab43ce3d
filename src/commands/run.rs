//! `repok run`: generates, reduces and scores the tests of each subject, and advises a suite to keep.

use super::export::{self, Destination};
use super::mutate::OracleFlag;
use super::scored::{Ending, Scored};
use super::shell_word;
use super::survivors::Annotations;
use crate::Session;
use crate::cli::BaselineFlags;
use crate::cli::{ShardFlag, SubjectFlags};
use repok_data::Database;
use repok_engine::baseline::Baseline;
use repok_engine::exporting::Style;
use repok_engine::generation::{Generator, check_bounds};
use repok_engine::plan::Plan;
use repok_engine::program::{Mutated, Probed};
use repok_engine::stored::Tests;
use repok_engine::whereabouts::{self, Whereabouts};
use repok_engine::{labels, replay};
use repok_model::criterion::{Aspect, Rule};
use repok_model::mutant::Oracle;
use repok_model::suite::{Filter, RECOMMENDED, Suite, TestSet};
use repok_model::{Error, ErrorKind, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The criteria that are compared with the full suite. `docs/reference/figures.md` has the ranking that chose the last two.
const CRITERIA: [&str; 6] = [
    "decision",
    "counting",
    "path",
    "counting+args",
    "routine",
    "routine+counting",
];
/// The results of suites up to this size are recorded, for `repok test` to compare with.
const RECORDED_TESTS: u64 = 1000;
/// How often those are run again first.
const REPEATS: u32 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// Write the recommended suite as tests; several types need a folder
    ///
    /// A path that does not end in .rs is a folder, which gets a file for each subject. The written tests are run
    /// against the mutants, to show that they keep the kills.
    #[arg(long, short, value_name = "FILE", conflicts_with = "shard")]
    output: Option<PathBuf>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    subject: SubjectFlags,
}

/// What a run has stored so far.
#[derive(Default)]
struct Done {
    scored: Scored,
    /// Each routine's tests, with its recommended suite.
    recommended: Vec<(TestSet, Suite)>,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    context.baseline.replace(Baseline::read(
        &arguments.baseline.options(),
        context.control.shard,
    )?);
    let plans = plans(context, &arguments.subject)?;
    let path = arguments
        .subject
        .cargo
        .database_path(context, arguments.database.as_ref())?;

    // A file that may not be overwritten is refused now, and not after minutes of work.
    let destination = Destination {
        output: arguments.output.as_deref(),
        style: Style::Auto,
        verifies: false,
    };
    if destination.output.is_some() {
        destination.files(plans.iter())?;
    }

    let mut done = Done::default();
    let oracle = arguments.oracle.into();
    let outcome = plans
        .iter()
        .try_for_each(|plan| run_subject(context, plan, &path, oracle, &mut done));

    // What was scored before an error is shown too.
    let Some(database) = context.written() else {
        return outcome;
    };
    if outcome.is_ok() && context.baseline.borrow().path().is_some() {
        done.scored.show_survivors(context, Annotations::Auto)?;
    }
    let ending = Ending::of(context, &outcome);
    done.scored.print(context, database, ending)?;
    outcome?;

    if ending == Ending::Stopped || context.control.shard.is_some() {
        return Ok(());
    }
    if destination.output.is_none() {
        return advise(context, database, &done.recommended);
    }
    let written = export::write_rust(
        context,
        database,
        &done.recommended,
        &Whereabouts::just_stored(),
        &destination,
    );
    written.map_err(|error| pointing_to_export(error, &path))
}

/// Whether tests can stand in a file shows only once they are picked. The help for that is about `export`'s flags.
fn pointing_to_export(error: Error, database: &Path) -> Error {
    let Some(help) = error
        .help
        .clone()
        .filter(|_| error.kind == ErrorKind::Usage)
    else {
        return error;
    };
    let command = format!(
        "repok export {} --suite {RECOMMENDED}",
        shell_word(database)
    );
    error.help(format!(
        "the suite is stored, so `{command}` can write it with no new run: {help}"
    ))
}

/// The subjects that have routines to test.
fn plans(context: &Session, flags: &SubjectFlags) -> Result<Vec<Plan>> {
    let mut plans = Plan::from_flags(context, &flags.options())?;
    if plans.iter().all(|plan| plan.subject.routines.is_empty()) {
        return Err(plans[0].subject.no_routine(&plans[0].krate));
    }
    check_bounds(&plans)?;

    for plan in plans.extract_if(.., |plan| plan.subject.routines.is_empty()) {
        context
            .console
            .status("Skipping", &plan.subject.no_routine(&plan.krate).message);
    }
    Ok(plans)
}

fn run_subject(
    context: &Session,
    plan: &Plan,
    path: &Path,
    oracle: Oracle,
    done: &mut Done,
) -> Result<()> {
    let probed = Probed::build(context, plan, None)?;
    let mut generator = Generator::new(context, &probed)?;
    if generator.routines.is_empty() {
        return Err(plan.subject.no_routine(&plan.krate));
    }
    let database = context.write(path)?;
    whereabouts::announce_takeover(context, database, &plan.project, &plan.name)?;
    let (_, sets) = generator.store(database, repok_reducer::MAX_LISTED)?;
    drop(generator);

    let mutated = Mutated::build(context, plan)?;
    for set in sets {
        if set.setting.is_symbolic() {
            super::solved::show_paths(context, database, &set)?;
        }
        labels::classify(context, database, &probed, &set, &Aspect::Routine)?;

        let mut suites = reduce(context, database, &set)?;
        done.scored
            .add(context, database, &mutated, &set, &suites, oracle)?;

        // A shard has seen only some of the mutants.
        if context.control.shard.is_none() {
            let suite = done
                .scored
                .recommend(context, database, &mutated, &set, oracle)?;
            suites.push(suite.clone());
            done.recommended.push((set.clone(), suite));
        }
        record(context, database, &probed, &set, &suites)?;
    }
    Ok(())
}

/// The full suite, and one for each of the criteria.
fn reduce(context: &Session, database: &Database, set: &TestSet) -> Result<Vec<Suite>> {
    let tests = Tests::load(database, set)?;
    let mut suites = vec![database.suites(&set.id)?.remove(0)];
    for criterion in CRITERIA {
        let _step = context.step("Reducing", &format!("`{}` by {criterion}", set.routine));
        suites.push(tests.reduce_by_default(&Rule::new(criterion.parse()?), criterion)?);
    }
    Ok(suites)
}

/// Stores what the tests of the small suites give, where nothing is recorded yet.
fn record(
    context: &Session,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    suites: &[Suite],
) -> Result<()> {
    let tests = Tests::load(database, set)?;
    let mut which = BTreeSet::new();
    for suite in suites.iter().filter(|suite| suite.tests <= RECORDED_TESTS) {
        let sequence = tests.sequence(suite)?;
        which.extend((0..sequence.size()).map(|position| sequence.test(position)));
    }

    let write = replay::writer(&probed.program, &tests)?;
    let passed = replay::passed(
        context,
        &probed.program,
        &tests,
        &Vec::from_iter(which),
        REPEATS,
    )?;
    let stable = passed.results.iter().filter(|_| passed.is_stable);
    let mut results: Vec<_> = stable.map(|(test, gave)| (*test, write(gave))).collect();

    // Only `repok test --bless` changes a result that is recorded.
    let recorded = database.results(&set.id)?;
    replay::warn_of_changes(context, set, &recorded, results.iter().cloned());
    results.retain(|(test, _)| !recorded.contains_key(test));
    database.put_results(&set.id, &results)
}

/// Ends with the commands that are likely to come next.
fn advise(context: &Session, database: &Database, recommended: &[(TestSet, Suite)]) -> Result<()> {
    let path = shell_word(database.path());

    // Each subject needs a file of its own, and any folder takes those.
    let subjects: BTreeSet<&str> = recommended
        .iter()
        .map(|(set, _)| set.setting.subject.as_str())
        .collect();
    let output = if subjects.len() > 1 {
        "src"
    } else {
        "src/repok_tests.rs"
    };

    let write = if is_all_that_export_finds(database, recommended)? {
        format!("repok export {path} --suite {RECOMMENDED} -o {output}")
    } else {
        format!("add -o {output} to this command")
    };
    context.console.say(&format!(
        "\nWrite it as tests: {write}\n\
         See the report:    repok report {path} --format html -o report.html\n\
         List the mutants:  repok report {path} --table mutants"
    ));
    Ok(())
}

/// `export` also takes the suites of that name which earlier runs have left, at other bounds or of other subjects.
fn is_all_that_export_finds(database: &Database, recommended: &[(TestSet, Suite)]) -> Result<bool> {
    let mut found = BTreeSet::new();
    for set in database.test_sets(&Filter::default())? {
        let suites = database.suites(&set.id)?;
        found.extend(
            suites
                .into_iter()
                .filter(|suite| suite.name == RECOMMENDED)
                .map(|suite| suite.id),
        );
    }
    Ok(found
        == recommended
            .iter()
            .map(|(_, suite)| suite.id.clone())
            .collect())
}
