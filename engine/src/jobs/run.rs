//! Generates, reduces and scores the tests of each subject, and picks a suite to keep.

pub use crate::threading::Bounds as ThreadBounds;

use super::export::{self, Destination, Style};
use super::generate::report_paths;
use crate::agreement::Agreement;
use crate::baseline::BaselineOptions;
use crate::config::Config;
use crate::events::Scores;
use crate::generation::{Generator, check_bounds};
use crate::options::{SubjectOptions, database_path};
use crate::output::check_output;
use crate::plan::Plan;
use crate::program::{Mutated, Probed, Speed};
use crate::scoreboard::{Completeness, Scoreboard};
use crate::scorer::Scorer;
use crate::shell::shell_word;
use crate::stored::Tests;
use crate::sweeping::{self, Recommendation};
use crate::whereabouts::{self, Whereabouts};
use crate::{Context, labels, midrun, replay, threading};
use repok_data::Database;
use repok_generator::decisions::Detail;
use repok_generator::subject;
use repok_harness::Project;
use repok_model::criterion::{Aspect, Rule};
use repok_model::mutant::Oracle;
use repok_model::settings::Settings;
use repok_model::suite::{Filter, RECOMMENDED, Suite, TestSet};
use repok_model::values::Test;
use repok_model::{Error, ErrorKind, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The criteria that are compared with the full suite. `docs/reference/figures.md` has the ranking
/// that chose the last three.
const CRITERIA: [&str; 7] = [
    "decision",
    "counting",
    "path",
    "counting+args",
    "routine",
    "routine+counting",
    "routine+boundary+counting",
];
/// The results of suites up to this size are recorded, for `repok test` to compare with.
const RECORDED_TESTS: u64 = 1000;
/// How often those are run again first.
const REPEATS: u32 = 3;

pub struct Options {
    /// `None` for the one under cargo's target directory.
    pub database: Option<PathBuf>,
    /// Where to write the recommended suite as tests: a `.rs` file, or else a folder.
    pub output: Option<PathBuf>,
    pub oracle: Oracle,
    pub baseline: BaselineOptions,
    pub subject: SubjectOptions,
    pub search: Search,
}

/// Where the tests come from.
#[derive(Clone, Copy)]
pub enum Search {
    /// From the subjects' checkers, and from the signatures of the other functions.
    Usual,
    Threads(ThreadBounds),
    FromTests,
}

#[derive(Default)]
pub struct Ran {
    /// They are also reported, so that those before an error are not lost.
    pub scores: Scores,
    /// Set if the recommended suite is whole, and has not been written as tests.
    pub unwritten: Option<Unwritten>,
}

/// What it takes to write the recommended suite later.
pub struct Unwritten {
    pub database: PathBuf,
    /// Each needs a file of its own.
    pub subjects: usize,
    /// Whether it has been run against the mutants as a file in `tests`, and so is best put there.
    pub is_for_tests_folder: bool,
    /// False if earlier runs have left other suites of that name, which an export would take too.
    pub is_only_one: bool,
}

/// What a run has stored so far.
#[derive(Default)]
struct Done {
    scoreboard: Scoreboard,
    /// Each routine's tests, with its recommended suite.
    recommended: Vec<(TestSet, Suite)>,
}

pub fn run(context: &Context, options: &Options) -> Result<Ran> {
    context.read_baseline(&options.baseline)?;
    let settings = &options.subject.settings;
    let scores = match options.search {
        Search::Usual => return run_as_usual(context, options),
        Search::Threads(bounds) => {
            let (project, database) = open(context, options, "--threads")?;
            threading::test(context, &project, settings, bounds, &database)?
        }
        Search::FromTests => {
            let (project, database) = open(context, options, "--from-tests")?;
            midrun::test(context, &project, settings, &database)?;
            Scores::default()
        }
    };
    Ok(Ran {
        scores,
        unwritten: None,
    })
}

/// The package and the database for the search of a `flag`, which takes names and no subject.
fn open(context: &Context, options: &Options, flag: &str) -> Result<(Project, PathBuf)> {
    let SubjectOptions {
        origin,
        names,
        settings,
    } = &options.subject;
    let only_names = Settings {
        types: settings.types.clone(),
        routines: settings.routines.clone(),
        ..settings.for_any_function()
    };
    if *settings != only_names || !names.is_empty() || options.oracle != Oracle::Result {
        return Err(Error::usage(format!("{flag} takes no checker, condition, bound or method"))
            .help("of the subject's flags, it takes --type, --routine, --skip-routine, --may-panic and --seed"));
    }

    let database = database_path(context, options.database.as_deref(), origin)?;
    Ok((Project::open(origin, &context.control)?, database))
}

fn run_as_usual(context: &Context, options: &Options) -> Result<Ran> {
    let unnamed = project_to_sweep(context, &options.subject)?;
    let plans = match &unnamed {
        Some(project) => unnamed_plans(context, project, options)?,
        None => plans(context, &options.subject)?,
    };
    let path = database_path(
        context,
        options.database.as_deref(),
        &options.subject.origin,
    )?;

    // A file that may not be overwritten is refused now, and not after minutes of work.
    let destination = Destination {
        output: options.output.clone(),
        style: Style::Auto,
        verifies: false,
    };
    if let Some(output) = &destination.output {
        destination.files(plans.iter())?;
        if plans.is_empty() && !output.is_dir() {
            check_output(output)?;
        }
    }

    // Bugs are looked for before any mutant is scored, so that the first findings come soon.
    if let Some(project) = &unnamed {
        let settings = &options.subject.settings;
        let corpus = sweeping::sweep(context, project, settings, &tested_by(&plans), &path)?;
        if plans.is_empty() {
            let corpus = corpus.ok_or_else(|| {
                Error::usage("no public function of this crate could be tested").help(
                    "test a type by its fields, as in --type TYPE --checker '|t| …'; name a function \
                     with --routine; or score the crate's own tests with `repok mutate`",
                )
            })?;
            let recommendation = Recommendation {
                context,
                database: context.write(&path)?,
                project,
                settings,
            };
            return recommend(&recommendation, &corpus, &destination);
        }
    }

    let mut done = Done::default();
    let outcome = plans
        .iter()
        .try_for_each(|plan| run_subject(context, plan, &path, options.oracle, &mut done));

    let Some(database) = context.written() else {
        return outcome.map(|()| Ran::default());
    };
    if outcome.is_ok() && context.has_baseline() {
        done.scoreboard.report_survivors(context)?;
    }
    let completeness = Completeness::of(context, &outcome);
    let scores = done.scoreboard.report(context, database, completeness)?;
    outcome?;

    let mut ran = Ran {
        scores,
        unwritten: None,
    };
    if completeness == Completeness::Complete && context.control.shard.is_none() {
        ran.unwritten = deliver(context, database, &done.recommended, &destination)?;
    }
    Ok(ran)
}

/// Makes the suite of a crate that has no subject, from the `corpus` of the search for bugs.
fn recommend(
    recommendation: &Recommendation,
    corpus: &[Test],
    destination: &Destination,
) -> Result<Ran> {
    let Recommendation {
        context, database, ..
    } = *recommendation;
    let mut ran = Ran::default();
    match recommendation.make(corpus, destination)? {
        Some(suite) => {
            let unwritten = deliver(context, database, &[suite], destination)?;
            ran.unwritten = unwritten.map(|unwritten| Unwritten {
                is_for_tests_folder: recommendation.project.library.is_some(),
                ..unwritten
            });
        }
        None => {
            context.warning("no test kills a mutant, so there is no suite to keep", None);
            context.baseline.borrow_mut().finish(|_, _| false)?;
        }
    }
    Ok(ran)
}

/// Writes the recommended suites, or else says how to do that later.
fn deliver(
    context: &Context,
    database: &Database,
    recommended: &[(TestSet, Suite)],
    destination: &Destination,
) -> Result<Option<Unwritten>> {
    if destination.output.is_none() {
        return unwritten(database, recommended).map(Some);
    }

    let whereabouts = Whereabouts::just_stored();
    export::write_suites(context, database, recommended, whereabouts, destination)
        .map_err(|error| pointing_to_export(error, database.path()))?;
    Ok(None)
}

/// The package, if neither the options nor `repok.toml` say what to test in it. A shard leaves its
/// other functions alone, since their findings could not be merged.
fn project_to_sweep(context: &Context, options: &SubjectOptions) -> Result<Option<Project>> {
    let settings = &options.settings;
    let names_code = [
        &settings.types,
        &settings.checkers,
        &settings.routines,
        &options.names,
    ];
    if names_code.iter().any(|names| !names.is_empty())
        || settings.method.is_some()
        || context.control.shard.is_some()
    {
        return Ok(None);
    }

    let project = Project::open(&options.origin, &context.control)?;
    let is_configured = !Config::read(project.folder())?.subjects.is_empty();
    Ok((!is_configured).then_some(project))
}

/// The full names of the subjects' routines and checkers.
fn tested_by(plans: &[Plan]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for Plan { krate, subject, .. } in plans {
        let routines = subject.routines.iter().map(|routine| routine.function);
        let functions = routines.chain(subject.checker_functions());
        names.extend(functions.map(|id| krate.full_name(id)));
    }
    names
}

/// The subjects where none is named: the types that have checkers. A type without one is guessed
/// only for the sake of flags such as `--scope`, which mean nothing to other functions.
fn unnamed_plans(context: &Context, project: &Project, options: &Options) -> Result<Vec<Plan>> {
    let settings = &options.subject.settings;
    if *settings != settings.for_any_function() || options.oracle != Oracle::Result {
        return plans(context, &options.subject);
    }
    if !subject::has_checked_type(&project.read_crate()?) {
        return Ok(Vec::new());
    }

    // A method such as `is_valid` need not be a checker, and nobody has asked for its type.
    match plans(context, &options.subject) {
        Err(error) if error.kind == ErrorKind::Usage => {
            context.status("Skipping", &format!("the checkers: {}", error.message));
            Ok(Vec::new())
        }
        other => other,
    }
}

/// The subjects that have routines to test.
fn plans(context: &Context, options: &SubjectOptions) -> Result<Vec<Plan>> {
    let mut plans = Plan::from_options(context, options)?;
    if plans.iter().all(|plan| plan.subject.routines.is_empty()) {
        return Err(plans[0].subject.no_routine(&plans[0].krate));
    }
    check_bounds(&plans)?;

    for plan in plans.extract_if(.., |plan| plan.subject.routines.is_empty()) {
        context.status("Skipping", &plan.subject.no_routine(&plan.krate).message);
    }
    Ok(plans)
}

fn run_subject(
    context: &Context,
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
    let sets = generator.store(database, repok_reducer::MAX_LISTED)?.sets;
    drop(generator);

    let scorer = Scorer {
        context,
        database,
        mutated: &Mutated::build(context, plan)?,
        oracle,
        wants_matrix: false,
    };
    let comparing = Probed::in_detail(context, plan, Detail::Comparisons, Speed::for_tests(&sets))?;
    let root = &plan.project.workspace_root;
    for set in sets {
        if set.setting.is_symbolic() {
            report_paths(context, database, &set)?;
        }
        labels::classify(context, database, &probed, &set, &Aspect::Routine)?;
        labels::classify(context, database, &comparing, &set, &Aspect::Boundary)?;

        let mut suites = reduce(context, database, &set)?;
        let findings = scorer.score(&set, &suites)?;
        done.scoreboard.add(root, &set, &suites, &findings);

        // A shard has seen only some of the mutants.
        if context.control.shard.is_none() {
            let (suite, findings) = scorer.recommend(&set)?;
            done.scoreboard
                .add(root, &set, std::slice::from_ref(&suite), &findings);
            suites.push(suite.clone());
            done.recommended.push((set.clone(), suite));
        }
        record(context, database, &probed, &set, &suites, oracle)?;
    }
    Ok(())
}

/// The full suite, and one for each of the criteria.
fn reduce(context: &Context, database: &Database, set: &TestSet) -> Result<Vec<Suite>> {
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
    context: &Context,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    suites: &[Suite],
    oracle: Oracle,
) -> Result<()> {
    let tests = Tests::load(database, set)?;
    let mut which = BTreeSet::new();
    for suite in suites.iter().filter(|suite| suite.tests <= RECORDED_TESTS) {
        let sequence = tests.sequence(suite)?;
        which.extend((0..sequence.size()).map(|position| sequence.test(position)));
    }
    let which: Vec<u64> = which.into_iter().collect();

    let write = replay::writer(&probed.program, &tests)?;
    let mut passed = replay::passed(context, &probed.program, &tests, &which, REPEATS)?;
    let agreement = Agreement {
        context,
        program: &probed.program,
        tests: &tests,
        oracle,
    };
    agreement.check(&mut passed.loaded, &[&which])?;
    let mut results: Vec<_> = passed.stable_results(write).collect();

    // Only `repok test --bless` changes a result that is recorded.
    let recorded = database.results(&set.id)?;
    replay::warn_of_changes(context, set, &recorded, results.iter().cloned());
    results.retain(|(test, _)| !recorded.contains_key(test));
    database.put_results(&set.id, &results)
}

fn unwritten(database: &Database, recommended: &[(TestSet, Suite)]) -> Result<Unwritten> {
    let mut namesakes = BTreeSet::new();
    for set in database.test_sets(&Filter::default())? {
        let suites = database.suites(&set.id)?.into_iter();
        namesakes.extend(
            suites
                .filter(|suite| suite.name == RECOMMENDED)
                .map(|suite| suite.id),
        );
    }

    let picked: BTreeSet<_> = recommended
        .iter()
        .map(|(_, suite)| suite.id.clone())
        .collect();
    let subjects: BTreeSet<_> = recommended
        .iter()
        .map(|(set, _)| &set.setting.subject)
        .collect();
    Ok(Unwritten {
        database: database.path().into(),
        subjects: subjects.len(),
        is_for_tests_folder: false,
        is_only_one: namesakes == picked,
    })
}

/// Whether tests can stand in a file shows only once they are picked. The help for that is about
/// the flags of `export`.
fn pointing_to_export(error: Error, database: &Path) -> Error {
    let (ErrorKind::Usage, Some(help)) = (error.kind, &error.help) else {
        return error;
    };
    let command = format!(
        "repok export {} --suite {RECOMMENDED}",
        shell_word(database)
    );
    let help = format!("the suite is stored, so `{command}` can write it with no new run: {help}");
    error.help(help)
}
