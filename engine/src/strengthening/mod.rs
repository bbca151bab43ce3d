//! Writes tests for the mutants that a crate's own tests leave alive.

mod runner;
mod search;
mod selection;
mod solving;

use super::own::{self, Options, OwnTests};
use super::program::explain;
use crate::Context;
use crate::seeding::{Targets, seed};
use repok_api::catalog::Catalog;
use repok_emit::{Exported, invented};
use repok_generator::decisions::Decisions;
use repok_generator::strengthen::{Driver, Fuzzer, Literals};
use repok_harness::Project;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::protocol::Switch;
use repok_model::symbolic::Budget;
use repok_model::{Error, ErrorKind, Result, counted};
use repok_mutator::Seeded;

use repok_source::scaffold::Editor;
use repok_source::syntax::range;
use repok_source::{Crate, FunctionId};
use runner::Runner;
use search::Search;
use selection::Chosen;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// What the written tests are called while they are being confirmed.
const TRIAL_NAME: &str = "repok_strengthened";
/// The mutants that a test's comment names.
const NAMED_MUTANTS: usize = 3;

pub struct Goal<'a> {
    pub project: &'a Project,
    /// The library's name, if the tests are to be a crate of their own.
    pub library: Option<&'a str>,
    pub inputs: u64,
    /// For each mutant. Its seed is that of the inputs too.
    pub budget: Budget,
}

#[derive(Default)]
pub struct Strengthened {
    pub text: String,
    pub tests: u64,
    /// The test that kills each mutant.
    pub killed: BTreeMap<MutantId, String>,
    /// How many of those no invented input had killed.
    pub solved: usize,
    /// What was tried on each other one.
    pub left: BTreeMap<MutantId, String>,
    /// The functions that fail unmutated, each with how, and the statements of a test that shows it.
    pub failures: Vec<(String, String, String)>,
}

pub fn strengthen(
    context: &Context,
    own: &mut OwnTests,
    goal: &Goal,
    living: &[Mutant],
) -> Result<Strengthened> {
    let project = goal
        .library
        .map_or_else(|| goal.project.clone(), |_| goal.project.as_dependency());
    let krate = project.read_crate()?;
    let catalog = Catalog::new(&krate, goal.library, |function| {
        own.may_call(&krate, function)
    });
    let mut editor = Editor::new(&krate);
    let product = BTreeSet::from_iter(krate.function_ids().filter(|&id| krate.is_product(id)));
    Decisions::probe(&mut editor, &product);
    let names = BTreeSet::from_iter(living.iter().map(|mutant| &mutant.function));
    let functions = product
        .iter()
        .copied()
        .filter(|&id| names.contains(&krate.short_name(id)))
        .collect();
    let mut seeded = seed(&mut editor, Targets::Functions(&functions));
    seeded.retain(|own| living.iter().any(|mutant| mutant.id == own.mutant.id));
    let (driver, mut patch) = (Driver::add(&mut editor, &catalog), editor.patch);
    context.status(
        "Building",
        &format!(
            "{} to try {}",
            project.name,
            counted(catalog.callables.len() as u64, "call")
        ),
    );
    let executable = project
        .build(&krate, &mut patch, &context.control)
        .map_err(explain)?;
    let (is_built, refusals) = driver.outcome(&catalog, &patch);
    let fuzzer = Fuzzer::new(
        &catalog,
        &is_built,
        literals(own, &krate, &functions),
        goal.budget.seed,
    );
    let mutants: BTreeMap<Switch, &Seeded> = seeded
        .iter()
        .filter_map(|own| Some((own.switch(&patch).ok()?, own)))
        .collect();
    let runner = Runner {
        context,
        catalog: &catalog,
        executable: &executable,
    };
    let mut search = Search::run(
        &runner,
        fuzzer,
        &refusals,
        mutants.keys().copied().collect(),
        goal.inputs,
    )?;
    let (unsolved, mut tried) = (search.live.clone(), BTreeSet::new());
    if goal.budget.queries > 0 && !unsolved.is_empty() && !search.corpus.is_empty() {
        context.status("Building", &format!("{} for the solver", project.name));
        match project.ir(
            &krate,
            &patch,
            &executable,
            repok_symbolic::LONGEST_IR,
            &context.control,
        ) {
            Ok(ir) => tried = solving::solve(&runner, &mut search, &ir, &goal.budget)?,
            Err(error) if error.kind == ErrorKind::Usage => context.warning(&error.message, None),
            Err(error) => return Err(error),
        }
    }
    let chosen = selection::choose(
        &runner,
        &search.killers,
        &Vec::from_iter(mutants.keys().copied()),
    )?;

    let claims =
        |test: &Chosen| Vec::from_iter(test.kills.iter().map(|switch| &mutants[switch].mutant));
    let tests = confirmed(
        context,
        own,
        goal,
        &catalog,
        Vec::from_iter(chosen.iter().map(|test| (test, claims(test)))),
    )?;
    let file = write(&catalog, &tests);
    let mut outcome = Strengthened {
        text: file.text,
        tests: tests.len() as u64,
        ..Strengthened::default()
    };
    for ((_, kills), test) in tests.iter().zip(file.tests) {
        outcome.killed.extend(
            kills
                .iter()
                .map(|mutant| (mutant.id.clone(), test.name.clone())),
        );
    }
    outcome.solved = unsolved
        .iter()
        .filter(|switch| outcome.killed.contains_key(&mutants[switch].mutant.id))
        .count();
    for mutant in living
        .iter()
        .filter(|mutant| !outcome.killed.contains_key(&mutant.id))
    {
        let found = mutants.iter().find(|own| own.1.mutant.id == mutant.id);
        let why = found.map_or(
            "it is in a constant, or in code that is not built with the functions that a test can call"
                .into(),
            |(switch, seeded)| {
                search.account(&catalog, &krate, (*switch, seeded.function), tried.contains(switch))
            },
        );
        outcome.left.insert(mutant.id.clone(), why);
    }
    for (input, failure) in selection::failures(&runner, &search.failures)? {
        let text = invented::statements(&catalog, &input);
        outcome.failures.push((
            krate.short_name(catalog.callables[input.callable].function),
            failure,
            text,
        ));
    }
    Ok(outcome)
}

/// Those of the functions with live mutants and of the constants, and those of all the package's code.
fn literals(
    own: &OwnTests,
    krate: &Crate,
    functions: &BTreeSet<FunctionId>,
) -> (Literals, Literals) {
    let (mut near, mut all) = (Literals::default(), Literals::default());
    functions
        .iter()
        .for_each(|&id| near.add(&krate[krate[id].declared.file].text[range(&krate[id].body)]));
    krate
        .constants
        .iter()
        .for_each(|own| near.add(&krate[own.declared.file].text[range(&own.value)]));
    krate.files.iter().for_each(|file| all.add(&file.text));
    own.workspace
        .test_roots
        .values()
        .filter_map(|path| own.workspace.text(path))
        .for_each(|text| all.add(&text));
    (near, all)
}

/// A test, with the mutants that it is there for.
type Claim<'a> = (&'a Chosen, Vec<&'a Mutant>);

fn write(catalog: &Catalog, tests: &[Claim]) -> Exported {
    let comment = |kills: &[&Mutant]| {
        let line = |mutant: &&Mutant| {
            format!(
                "{}:{}: {}",
                mutant.location.file,
                mutant.location.line,
                repok_model::change::change(mutant)
            )
        };
        let more = kills
            .len()
            .checked_sub(NAMED_MUTANTS + 1)
            .map(|more| format!("and {} more", more + 1));
        kills
            .iter()
            .take(NAMED_MUTANTS)
            .map(line)
            .chain(more)
            .collect()
    };
    invented::module(
        catalog,
        &Vec::from_iter(tests.iter().map(|claim| invented::Case {
            input: &claim.0.input,
            seen: &claim.0.seen,
            comment: comment(&claim.1),
        })),
    )
}

/// Builds the tests as cargo will, and keeps only the kills that hold there. A test that fails there goes.
fn confirmed<'a>(
    context: &Context,
    own: &mut OwnTests,
    goal: &Goal,
    catalog: &Catalog,
    mut tests: Vec<Claim<'a>>,
) -> Result<Vec<Claim<'a>>> {
    if tests.is_empty() {
        return Ok(tests);
    }
    let file = write(catalog, &tests);
    let root = Path::new(catalog.root());
    own.workspace.add_tests(
        &goal.project.name,
        goal.library.is_none().then_some(root),
        TRIAL_NAME,
        &file.text,
    )?;
    let ids = BTreeSet::from_iter(
        tests
            .iter()
            .flat_map(|test| &test.1)
            .map(|mutant| mutant.id.clone()),
    );
    context.status(
        "Confirming",
        &format!("{} under cargo", counted(ids.len() as u64, "kill")),
    );
    let judged = own::judge(
        context,
        own,
        Options {
            is_matrix: true,
            reuses: false,
            only: Some(own::Trial {
                mutants: &ids,
                tests: TRIAL_NAME,
            }),
        },
    )
    .map_err(|error| match error.kind {
        ErrorKind::Build => Error::bug(format!(
            "the tests that were written do not build: {}",
            error.message
        )),
        _ => error,
    })?;
    let name_of = |test: u64| {
        judged.tests[test as usize]
            .name
            .rsplit("::")
            .next()
            .unwrap_or_default()
    };
    let kills = BTreeSet::from_iter(
        judged
            .score
            .matrix
            .iter()
            .flatten()
            .filter_map(|kill| Some((name_of(kill.test?), &kill.mutant))),
    );
    let mut covered = BTreeSet::new();
    for ((_, claims), test) in tests.iter_mut().zip(&file.tests) {
        let name = test.name.as_str();
        claims.retain(|mutant| kills.contains(&(name, &mutant.id)) && covered.insert(&mutant.id));
    }
    tests.retain(|test| !test.1.is_empty());
    Ok(tests)
}
