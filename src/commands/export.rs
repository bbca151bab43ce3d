use super::{shell_word, write_output};
use crate::Context;
use crate::cli::StoredFlags;
use crate::engine::plan::Plan;
use crate::engine::program::Probed;
use crate::engine::replay::{self, Passed, warn_of_changes, writer};
use crate::engine::stored::{self, Tests};
use repok_data::Database;
use repok_generator::export::{self, Case};
use repok_model::observed::Observed;
use repok_model::suite::{Suite, TestSet};
use repok_model::{Error, Result, counted};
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
    /// A .rs file, or a folder that gets a file for each subject [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Plain #[test] functions that need no dependency
    Rust,
}

pub fn run(
    context: &Context,
    Arguments { suite, format: Format::Rust, output, stored: flags }: Arguments,
) -> Result<()> {
    let database = flags.open()?;
    let chosen = stored::named_suites(
        &database,
        stored::test_sets(&database, &flags.filter())?,
        std::slice::from_ref(&suite),
    )?;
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
        let (text, count) = module(context, &database, plan, &suite, &own)?;
        if text.contains("unsafe {") && plan.krate.files[0].text.contains("forbid(unsafe_code)") {
            let why = "these tests need `unsafe` to build cyclic values, and the crate forbids that; try --method calls";
            context.console.warning(why, None);
        }
        let base = module_name(&plan.name);
        let name = (1..)
            .map(|n| if n == 1 { base.clone() } else { format!("{base}_{n}") })
            .find(|name| !names.contains(name))
            .unwrap_or(base);
        let file = output
            .as_ref()
            .map(|path| if is_folder { path.join(format!("{name}.rs")) } else { path.clone() });
        let advice = format!("add this to {}", mod_line(plan, &name, file.as_deref()));
        match &file {
            Some(file) => {
                refuse_target(plan, file)?;
                write_output(file, &text)?;
                context.console.say(&format!(
                    "Wrote {} to {}. To run them, {advice}",
                    counted(count, "test"),
                    shell_word(file)
                ));
            }
            None => {
                context.console.raw(&text);
                context.console.status(
                    "Exported",
                    &format!(
                        "{}. Save them as {name}.rs beside the type, and {advice}",
                        counted(count, "test")
                    ),
                );
            }
        }
        names.push(name);
    }
    Ok(())
}

/// The text of a subject's tests, and their number.
fn module(
    context: &Context,
    database: &Database,
    plan: &Plan,
    name: &str,
    suites: &[(&TestSet, &Suite)],
) -> Result<(String, u64)> {
    let (program, mut cases) = (Probed::build(context, plan, None)?.program, Vec::new());
    for (set, suite) in suites {
        let tests = Tests::load(database, set)?;
        let Passed { loaded, results: mut passed, is_stable } =
            replay::passed(context, &program, &tests, &*tests.sequence(suite)?)?;
        if let Some(failed) = suite.tests.checked_sub(passed.len() as u64).filter(|&failed| failed > 0) {
            context.console.warning(
                &format!(
                    "`{}` fails on {}. Failing tests are left out, and `repok test` shows them",
                    set.routine,
                    counted(failed, "test")
                ),
                None,
            );
        }
        let write = writer(&program, &tests)?;
        let today = passed.iter().filter(|_| is_stable).map(|(test, gave)| (*test, write(gave)));
        warn_of_changes(context, set, &database.results(&set.id)?, today);
        for (_, gave) in passed.iter_mut().filter(|(_, gave)| !is_stable && gave[..] != [Observed::Panicked])
        {
            *gave = vec![Observed::Opaque];
        }
        if passed.iter().any(|(_, gave)| gave[..] == [Observed::Opaque]) {
            let why = if is_stable { "cannot be written down" } else { "differs from run to run" };
            let text = format!(
                "the result of `{}` {why}, so its tests show only that it does not panic",
                set.routine
            );
            context.console.warning(&text, None);
        }
        for (test, observed) in passed {
            let inputs = set
                .values_of(test)
                .into_iter()
                .zip(&loaded.values)
                .map(|(value, (schema, tapes))| schema.expression(tapes.get(value)));
            let inputs =
                inputs.collect::<Option<_>>().ok_or_else(|| Error::bug("a value does not fit its type"))?;
            cases.push(Case { routine: loaded.routine, inputs, observed });
        }
    }
    Ok((export::module(&plan.krate, &plan.subject, &program.glue, name, &cases)?, cases.len() as u64))
}

/// Cargo would build a file in some folders as a crate of its own, which cannot see private fields.
fn refuse_target(plan: &Plan, file: &Path) -> Result<()> {
    let folder = std::path::absolute(file).unwrap_or(file.into()).with_file_name("");
    match ["tests", "benches", "examples", "src/bin"]
        .into_iter()
        .find(|name| plan.project.folder().join(name) == folder)
    {
        Some(name) => Err(Error::usage(format!(
            "cargo would build a file in `{name}` by itself, and these tests must be a module of the crate"
        ))
        .help("write them below `src`, as in -o src/exported.rs")),
        None => Ok(()),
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
    let file = file.map_or(source.with_file_name(format!("{name}.rs")), |file| {
        std::path::absolute(file).unwrap_or(file.into())
    });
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
