//! Makes tests for the mutants that a crate's own tests miss.

pub use crate::drawing::Finding;
pub use crate::strengthening::Strengthened;

use crate::Context;
use crate::baseline::BaselineOptions;
use crate::options::database_path;
use crate::output::{check_output, resolved};
use crate::own::{self, OwnTests};
use crate::strengthening::{self, Goal};
use crate::whereabouts::{Purpose, Whereabouts};
use repok_harness::Project;
use repok_model::cargo::Mutation;
use repok_model::mutant::{Mutant, Score};
use repok_model::remark::{Remark, Worth};
use repok_model::settings::Origin;
use repok_model::suite::Filter;
use repok_model::symbolic::Budget;
use repok_model::{Error, Result};
use std::path::{Path, PathBuf};

pub struct Options {
    /// `None` for the one under cargo's target directory.
    pub database: Option<PathBuf>,
    /// The file that the tests are meant for. Below `src`, they may call private functions.
    pub output: Option<PathBuf>,
    /// How many inputs to try.
    pub inputs: u64,
    /// The solver's, for each mutant. Its seed is that of the inputs too.
    pub budget: Budget,
    /// A file of accepted live mutants, which need no tests.
    pub baseline: Option<PathBuf>,
    pub origin: Origin,
    pub mutation: Mutation,
}

pub struct NewTests {
    /// The mutants that they were made for.
    pub survivors: Vec<Mutant>,
    pub strengthened: Strengthened,
    /// The file that they are meant for. It may be written, and has not been yet.
    pub file: Option<TestFile>,
}

pub struct TestFile {
    pub path: PathBuf,
    pub standing: Standing,
}

/// What cargo makes of a new file.
pub enum Standing {
    /// It is a module of the crate, once the crate's root declares it.
    Module,
    /// It is a crate of its own, in a folder where cargo does not look.
    Misplaced,
    /// Cargo finds it by itself.
    Target,
    /// It is in `tests`, but the manifest has `autotests = false`.
    Undeclared,
}

struct Survivor {
    mutant: Mutant,
    remark: Remark,
}

/// `None` if no mutant is left alive.
pub fn strengthen(context: &Context, options: &Options) -> Result<Option<NewTests>> {
    context.read_baseline(&BaselineOptions {
        path: options.baseline.clone(),
        update: false,
    })?;
    let file = options.output.as_deref().map(resolved);
    if let Some(file) = &file {
        check_output(file)?;
    }

    let database = database_path(context, options.database.as_deref(), &options.origin)?;
    let origin = origin(context, options)?;
    let project = Project::open(&origin, &context.control)?;
    let mut crate_tests = OwnTests::open(context, &origin, options.mutation.clone())?;
    if crate_tests
        .workspace
        .units
        .iter()
        .any(|unit| unit.package != project.name)
    {
        return Err(
            Error::usage("tests are written for one package at a time").help("choose it with -p")
        );
    }
    let library = library_seen_from(&project, file.as_deref())?;

    let survivors = survivors(context, &mut crate_tests, &database, file.as_deref())?;
    if survivors.is_empty() {
        return Ok(None);
    }

    let file = file.map(|path| TestFile {
        standing: standing(&crate_tests, &project, &path, library),
        path,
    });
    let goal = Goal {
        purpose: "to kill mutants that the other tests miss.",
        inputs: options.inputs,
        budget: options.budget.clone(),
        seeds: &[],
    };
    let (proved, open): (Vec<_>, Vec<_>) = survivors
        .iter()
        .partition(|it| it.remark.worth == Worth::Equivalent);
    let open: Vec<Mutant> = open.into_iter().map(|it| it.mutant.clone()).collect();
    let mut strengthened =
        strengthening::strengthen(context, &crate_tests, &project, library, &goal, &open)?;
    for Survivor { mutant, remark } in proved {
        let account = format!("it is equivalent: {}", remark.reason);
        strengthened.left.insert(mutant.id.clone(), account);
    }

    let survivors = survivors.into_iter().map(|it| it.mutant).collect();
    Ok(Some(NewTests {
        survivors,
        strengthened,
        file,
    }))
}

/// The crate that the options name, or else that which a named database remembers.
fn origin(context: &Context, options: &Options) -> Result<Origin> {
    let mut whereabouts = Whereabouts::new(&options.origin, options.database.as_deref());

    let mut last_set = None;
    if let Some(database) = &options.database
        && database.exists()
        && whereabouts.chosen_by_user().is_none()
    {
        last_set = context
            .write(database)?
            .test_sets(&Filter::default())?
            .pop();
    }

    let remembered = last_set.as_ref().map(|set| &set.recipe);
    Ok(whereabouts
        .locate(context, remembered, Purpose::NewOwnTests)?
        .origin)
}

/// The library's name, if the tests are to be a crate of their own.
fn library_seen_from<'a>(project: &'a Project, file: Option<&Path>) -> Result<Option<&'a str>> {
    match file {
        Some(file) if file.starts_with(project.folder().join("src")) => Ok(None),
        Some(_) if project.library.is_none() => Err(Error::usage(format!(
            "`{}` has no library, so a file outside it can call nothing",
            project.name
        ))
        .help("write the tests below `src`, as in -o src/strengthened.rs")),
        _ => Ok(project.library.as_deref()),
    }
}

/// The live mutants that the baseline does not accept.
fn survivors(
    context: &Context,
    crate_tests: &mut OwnTests,
    database: &Path,
    file: Option<&Path>,
) -> Result<Vec<Survivor>> {
    let how = own::Options {
        is_matrix: false,
        reuses: true,
    };
    let old_file = file
        .filter(|file| file.is_file())
        .and_then(|file| file.strip_prefix(&crate_tests.workspace.root).ok());

    // An earlier file of that name is about to be replaced, so its kills must not count.
    if let Some(old_file) = old_file {
        crate_tests.workspace.add_file(old_file, "");
        let judged = own::judge(context, crate_tests, how)?;
        return Ok(unaccepted(
            context,
            &crate_tests.workspace.root,
            judged.mutants,
            &judged.score,
        ));
    }

    let stored = crate_tests.score(context, context.write(database)?, how)?;
    Ok(unaccepted(
        context,
        &crate_tests.workspace.root,
        stored.mutants,
        &stored.score,
    ))
}

fn unaccepted(
    context: &Context,
    root: &Path,
    mut mutants: Vec<Mutant>,
    score: &Score,
) -> Vec<Survivor> {
    let mut baseline = context.baseline.borrow_mut();
    mutants
        .retain(|mutant| score.remarks.contains_key(&mutant.id) && !baseline.lists(root, mutant));

    let with_remark = |mutant: Mutant| Survivor {
        remark: score.remarks[&mutant.id].clone(),
        mutant,
    };
    mutants.into_iter().map(with_remark).collect()
}

fn standing(
    crate_tests: &OwnTests,
    project: &Project,
    file: &Path,
    library: Option<&str>,
) -> Standing {
    if library.is_none() {
        Standing::Module
    } else if file.parent() != Some(&project.folder().join("tests")) {
        Standing::Misplaced
    } else if crate_tests.workspace.would_build(&project.name, file) {
        Standing::Target
    } else {
        Standing::Undeclared
    }
}
