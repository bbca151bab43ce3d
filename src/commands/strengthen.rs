use super::{check_output, shell_word, write_output};
use crate::Session;
use crate::cli::{CargoFlags, MutationFlags};
use repok_engine::baseline::Baseline;
use repok_engine::own::{self, Options, Own};
use repok_engine::strengthening::{self, Goal, Strengthened};

use repok_harness::Project;
use repok_model::mutant::{Mutant, Score};
use repok_model::suite::Filter;
use repok_model::symbolic::Budget;
use repok_model::{Error, Result, counted};

use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// The file to write. Below `src` it is a module of the crate, and may call private functions [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many inputs to try
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    inputs: u64,
    /// The seed of the inputs
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The branches that the solver may flip for each mutant that those leave; 0 turns it off
    #[arg(long, value_name = "N", default_value = "150")]
    max_queries: u64,
    /// A file of accepted live mutants, which need no tests
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    mutation: MutationFlags,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    context
        .baseline
        .replace(Baseline::from_file(arguments.baseline.as_deref(), false)?);
    let file = arguments.output.as_deref().map(super::output::resolved);
    file.iter().try_for_each(|file| check_output(file))?;
    let (path, mut origin) = (
        arguments
            .cargo
            .database_path(context, arguments.database.as_ref())?,
        arguments.cargo.origin(),
    );
    if arguments.database.is_some() && path.exists() && origin.manifest_path.is_none() {
        let remembered = context.write(&path)?.test_sets(&Filter::default())?.pop();
        origin.manifest_path = remembered.and_then(|set| set.recipe.origin.manifest_path);
        arguments
            .cargo
            .whereabouts(arguments.database.as_ref())
            .announce(context, &origin);
    }
    let (project, mut own) = (
        Project::open(&origin, &context.control)?,
        Own::open(context, &origin, arguments.mutation.settings())?,
    );
    if own
        .workspace
        .units
        .iter()
        .any(|unit| unit.package != project.name)
    {
        return Err(
            Error::usage("tests are written for one package at a time").help("choose it with -p")
        );
    }
    let is_inside = file
        .as_ref()
        .is_some_and(|file| file.starts_with(project.folder().join("src")));
    let library = project.library.as_deref().filter(|_| !is_inside);
    if library.is_none() && !is_inside && file.is_some() {
        return Err(Error::usage(format!(
            "`{}` has no library, so a file outside it can call nothing",
            project.name
        ))
        .help("write the tests below `src`, as in -o src/strengthened.rs"));
    }
    let (mutants, score) = score(context, &mut own, &path, file.as_deref())?;
    let alive = BTreeSet::from_iter(
        score
            .verdicts
            .iter()
            .filter(|own| own.status.is_alive())
            .map(|own| &own.mutant),
    );
    let living = Vec::from_iter(mutants.into_iter().filter(|mutant| {
        alive.contains(&mutant.id) && !context.baseline.borrow_mut().accepts(mutant)
    }));
    if living.is_empty() {
        context
            .console
            .say("No mutant is left alive, so there is nothing to write.");
        return Ok(());
    }
    let advice = file
        .as_deref()
        .map(|file| advice(&own, &project, file, library.is_some()));
    let goal = Goal {
        project: &project,
        library,
        inputs: arguments.inputs,
        budget: Budget {
            queries: arguments.max_queries,
            seed: arguments.seed,
            ..Budget::default()
        },
    };
    let done = strengthening::strengthen(context, &mut own, &goal, &living)?;
    // Without a file, standard output is for the tests alone.
    let console = if file.is_none() && !context.console.is_json() {
        context.console.on_standard_error()
    } else {
        context.console
    };
    report(&console, &living, &done);
    let kills = format!(
        "kill {} of the {}",
        done.killed.len(),
        counted(living.len() as u64, "live mutant")
    );
    let kills = if done.solved > 0 {
        format!("{kills}, {} of them through the solver", done.solved)
    } else {
        kills
    };
    let (tests, fields) = (
        counted(done.tests, "test"),
        json!({ "tests": done.tests, "killed": done.killed.len(), "solved": done.solved, "alive": living.len(), "text": done.text }),
    );
    let text = match file.zip(advice) {
        _ if done.tests == 0 => format!(
            "\nNo input killed any of the {}, so nothing was written.",
            counted(living.len() as u64, "live mutant")
        ),
        Some((file, advice)) => {
            write_output(&file, &done.text)?;
            format!(
                "\nWrote {tests} to {}. They {kills}, and record what the code does today.\n{advice}",
                shell_word(&file)
            )
        }
        None => {
            context
                .console
                .result("source", done.text.trim_end(), json!({ "text": done.text }));
            format!(
                "\nThe {tests} {kills}, and record what the code does today. -o writes them to a file."
            )
        }
    };
    console.result("strengthened", &text, fields);
    Ok(())
}

/// An earlier file of that name is about to be replaced, so its kills must not count.
fn score(
    context: &Session,
    own: &mut Own,
    database: &Path,
    file: Option<&Path>,
) -> Result<(Vec<Mutant>, Score)> {
    let options = Options {
        is_matrix: false,
        reuses: true,
        only: None,
    };
    let Some(old) = file
        .filter(|file| file.is_file())
        .and_then(|file| file.strip_prefix(&own.workspace.root).ok())
    else {
        return own
            .score(context, context.write(database)?, options)
            .map(|stored| (stored.mutants, stored.score));
    };
    own.workspace.add_file(old, "");
    own::judge(context, own, options).map(|judged| (judged.mutants, judged.score))
}

fn advice(own: &Own, project: &Project, file: &Path, is_crate: bool) -> String {
    let name = file.file_stem().unwrap_or_default().display();
    match () {
        () if !is_crate => format!("To run them, the crate's root needs: #[cfg(test)] mod {name};"),
        () if file.parent() != Some(&project.folder().join("tests")) => {
            "To run them, move the file to the package's `tests`.".into()
        }
        () if own.workspace.would_build(&project.name, file) => {
            format!("To run them: cargo test --test {name}")
        }
        () => format!(
            "The manifest has `autotests = false`, so add this to it:\n\n    [[test]]\n    name = \"{name}\""
        ),
    }
}

/// Each mutant that is left, under what was tried on it, and then each panic.
fn report(console: &crate::console::Console, living: &[Mutant], done: &Strengthened) {
    let mut left: BTreeMap<(&str, &str), Vec<&Mutant>> = BTreeMap::new();
    for mutant in living {
        let fields = json!({ "id": mutant.id, "killed_by": done.killed.get(&mutant.id), "left": done.left.get(&mutant.id) });
        console.result("mutant", "", fields);
        done.left.get(&mutant.id).into_iter().for_each(|why| {
            left.entry((&mutant.location.file, why))
                .or_default()
                .push(mutant)
        });
    }
    for ((_, why), mutants) in left.iter().filter(|_| !console.is_json()) {
        console.heading(&format!(
            "{} left: {why}",
            counted(mutants.len() as u64, "mutant")
        ));
        mutants.iter().for_each(|mutant| {
            console.say(&format!(
                "  {}: {}",
                mutant.location,
                repok_reports::change(mutant)
            ))
        });
    }
    for (function, failure, code) in &done.failures {
        console.heading(&format!("note: `{function}` {failure}"));
        let text = format!(
            "    {}\n  No test expects that, since the function's documentation has no `# Panics`.",
            code.replace('\n', "\n    ")
        );
        console.result(
            "panic",
            &text,
            json!({ "function": function, "failure": failure, "input": code }),
        );
    }
}
