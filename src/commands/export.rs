use super::export_data::{nextest, rows};
use super::{rows_with, shell_word, write_output};
use crate::cli::StoredFlags;
use crate::engine::exporting::{self, Style};
use crate::engine::plan::Plan;
use crate::engine::verify::{self, Verified};
use crate::engine::{failures, stored};
use crate::{Context, Exit};
use repok_data::{Database, rows};
use repok_model::suite::{Suite, TestSet};
use repok_model::table::Table;
use repok_model::{Error, Result, counted};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// More `#[test]` functions than this take rustc too long.
const MAX_TESTS: u64 = 20_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suite to write
    #[arg(long, value_name = "NAME")]
    suite: String,
    #[arg(long, default_value = "rust")]
    format: Format,
    /// The file to write; for Rust, also a folder that gets a file for each subject [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How values are built and states compared
    #[arg(long, default_value = "auto")]
    style: Style,
    /// Then run the written tests as they will be built, against the routines' mutants
    #[arg(long, requires = "output")]
    verify: bool,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Plain #[test] functions that need no dependency
    Rust,
    /// A filter for `cargo nextest run -E`, which selects a suite of the crate's own tests
    Nextest,
    /// One JSON object for each test
    Jsonl,
    /// One row for each test
    Csv,
}

pub fn run(
    context: &Context,
    Arguments { suite, format, output, style, verify, stored: flags }: Arguments,
) -> Result<()> {
    let database = flags.open()?;
    crate::engine::caveats::warn(context, &database, &flags)?;
    let chosen = stored::named_suites(
        &database,
        stored::test_sets(&database, &flags.filter())?,
        std::slice::from_ref(&suite),
    )?;
    match format {
        Format::Rust => {}
        Format::Nextest => return nextest(context, &database, &chosen, output.as_deref()),
        Format::Jsonl => return rows(context, &database, &chosen, rows::Format::Jsonl, output.as_deref()),
        Format::Csv => return rows(context, &database, &chosen, rows::Format::Csv, output.as_deref()),
    }
    let tests = chosen.iter().fold(0, |sum: u64, (_, suites)| sum.saturating_add(suites[0].tests));
    if tests > MAX_TESTS {
        return Err(Error::usage(format!(
            "`{suite}` has {}, and at most {} are exported",
            counted(tests, "test"),
            repok_model::grouped(MAX_TESTS)
        ))
        .help("export a smaller suite, or one routine with --routine"));
    }
    let plans = Plan::from_stored(context, chosen.iter().map(|each| each.0.clone()).collect(), &flags)?;
    let is_folder =
        output.as_ref().is_some_and(|path| path.extension().is_none_or(|extension| extension != "rs"));
    if plans.len() > 1 && !is_folder {
        return Err(Error::usage(
            "these tests come from several subjects or settings, and each needs a file",
        )
        .help("give a folder with -o, or choose with --subject or --routine"));
    }
    let mut names = Vec::new();
    for (plan, sets) in &plans {
        let own: Vec<_> = chosen
            .iter()
            .filter(|each| sets.iter().any(|set| set.id == each.0.id))
            .map(|(set, suites)| (set, &suites[0]))
            .collect();
        let base = module_name(&plan.name);
        let name = (1..)
            .map(|n| if n == 1 { base.clone() } else { format!("{base}_{n}") })
            .find(|name| !names.contains(name))
            .unwrap_or(base);
        let file = output
            .as_ref()
            .map(|path| if is_folder { path.join(format!("{name}.rs")) } else { path.clone() });
        let library = file.as_deref().map(|file| library_seen_from(plan, file)).transpose()?.flatten();
        let exported = exporting::export(context, &database, plan, &own, (style, library))?;
        let (text, count) = (&exported.text, exported.tests.len() as u64);
        if text.contains("unsafe {") && plan.krate.files[0].text.contains("forbid(unsafe_code)") {
            let why = "these tests need `unsafe` to build cyclic values, and the crate forbids that; try --method calls";
            context.console.warning(why, None);
        }
        let advice = match (library, file.as_deref().and_then(Path::file_stem)) {
            (Some(_), Some(target)) => format!("use `cargo test --test {}`", target.display()),
            _ => format!("add this to {}", mod_line(plan, &name, file.as_deref())),
        };
        match &file {
            Some(file) => {
                write_output(file, text)?;
                context.console.say(&format!(
                    "Wrote {} to {}. To run them, {advice}",
                    counted(count, "test"),
                    shell_word(file)
                ));
            }
            None => {
                context.console.raw(text);
                context.console.status(
                    "Exported",
                    &format!(
                        "{}. Save them as {name}.rs beside the type, and {advice}",
                        counted(count, "test")
                    ),
                );
            }
        }
        if verify {
            let routines: Vec<&str> = own.iter().map(|(set, _)| set.routine.as_str()).collect();
            print_verified(
                context,
                &database,
                plan,
                &own,
                verify::verify(context, plan, &routines, &exported, library)?,
            )?;
        }
        names.push(name);
    }
    Ok(())
}

/// Compares the written tests with the suites that they came from, where those have been scored.
fn print_verified(
    context: &Context,
    database: &Database,
    plan: &Plan,
    suites: &[(&TestSet, &Suite)],
    verified: Verified,
) -> Result<()> {
    for (test, fault) in &verified.failed {
        context.raise(Exit::FailureFound);
        let (text, description) = ("fails where it was written: it", failures::describe(plan, fault));
        context.console.result(
            "failure",
            &format!("`{test}` {text} {description}"),
            serde_json::json!({ "test": test, "failure": description }),
        );
    }
    let verdicts = rows_with(database, "verdicts", "suite_id", suites.iter().map(|(_, suite)| &suite.id))?;
    let kills = verdicts.rows.iter().filter(|row| !verdicts.cell(row, "test").to_string().is_empty());
    let kills: BTreeSet<String> = kills.map(|row| verdicts.cell(row, "mutant").to_string()).collect();
    let mut lost = Table::new("lost", &["mutant", "place", "original", "replacement"]);
    for (mutant, _) in
        verified.mutants.iter().filter(|(mutant, is_killed)| !is_killed && kills.contains(&mutant.id.0))
    {
        let cells = [
            mutant.id.0.clone(),
            mutant.location.to_string(),
            mutant.original.clone(),
            mutant.replacement.clone(),
        ];
        lost.rows.push(cells.map(Into::into).to_vec());
    }
    let (mutants, killed) =
        (verified.mutants.len() as u64, verified.mutants.iter().filter(|each| each.1).count() as u64);
    let lost_count = (!verdicts.rows.is_empty()).then_some(lost.rows.len() as u64);
    let mut table = Table::new("verified", &["subject", "failed", "mutants", "killed", "alive", "lost"]);
    let counts = [verified.failed.len() as u64, mutants, killed, mutants - killed].map(Into::into);
    table
        .rows
        .push([plan.name.clone().into()].into_iter().chain(counts).chain([lost_count.into()]).collect());
    context.console.heading("The written tests, as they will be built");
    context.console.table(&table, &[]);
    if !lost.rows.is_empty() {
        context.console.heading("Killed by the stored suite, and not by the written tests");
        context.console.table(&lost, &[]);
    }
    Ok(())
}

/// The library's name, if cargo will build a file as a test crate of its own.
fn library_seen_from<'a>(plan: &'a Plan, file: &Path) -> Result<Option<&'a str>> {
    let folder = super::output::resolved(file).with_file_name("");
    let name = ["tests", "benches", "examples", "src/bin"]
        .into_iter()
        .find(|name| plan.project.folder().join(name) == folder);
    match (name, &plan.project.library) {
        (None, _) => Ok(None),
        (Some("tests"), Some(library)) => Ok(Some(library)),
        (Some(name), _) => Err(Error::usage(format!(
            "cargo would build a file in `{name}` by itself, and these tests must be a module of the crate"
        ))
        .help("write them below `src`, as in -o src/exported.rs")),
    }
}

/// As in `search_tree_tests`.
fn module_name(subject: &str) -> String {
    let mut name = String::new();
    for (c, before) in subject.chars().zip(std::iter::once('_').chain(subject.chars())) {
        if (!c.is_ascii_alphanumeric() || (c.is_uppercase() && before.is_lowercase())) && !name.ends_with('_')
        {
            name.push('_');
        }
        name.extend(c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()));
    }
    format!("{}_tests", name.trim_end_matches('_').trim_start_matches(|c: char| !c.is_alphabetic()))
}

/// Where the `mod` line goes, and the line.
fn mod_line(plan: &Plan, name: &str, file: Option<&Path>) -> String {
    let (krate, home) = (&plan.krate, &plan.krate[plan.subject.home]);
    let source = plan.project.workspace_root.join(&krate[home.end.0].path);
    let is_inline = home.end.1 < krate[home.end.0].text.len();
    let file = file.map_or(source.with_file_name(format!("{name}.rs")), super::output::resolved);
    // Inside an inline module, a relative path would pass through a folder that need not exist.
    let shared = source
        .ancestors()
        .skip(1)
        .enumerate()
        .find_map(|(up, folder)| Some((up, folder, file.strip_prefix(folder).ok()?)));
    let relative =
        shared.filter(|(_, folder, _)| !is_inline && folder.starts_with(&plan.project.workspace_root));
    let path = relative
        .map_or(file.to_string_lossy().into(), |(up, _, rest)| "../".repeat(up) + &rest.to_string_lossy());
    let place = if is_inline { format!("the module `{}` in ", home.declared.name) } else { String::new() };
    format!("{place}{}:\n\n    #[cfg(test)] #[path = {path:?}] mod {name};", shell_word(&source))
}
