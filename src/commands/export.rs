use super::export_data::{nextest, rows};
use super::verified::Verification;
use super::{check_output, shell_word, write_output};
use crate::Session;
use crate::cli::StoredFlags;
use repok_data::{Database, rows};
use repok_emit::Exported;
use repok_engine::exporting::{self, Form, Style};
use repok_engine::plan::Plan;
use repok_engine::stored;
use repok_engine::whereabouts::Whereabouts;
use repok_model::suite::{Suite, TestSet};
use repok_model::{Error, ErrorKind, Result, counted};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// More `#[test]` functions than this take rustc too long.
const MAX_TESTS: u64 = 20_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suite to write
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// What to write it as
    #[arg(long, default_value = "rust")]
    format: Format,
    /// The file to write; for Rust, also a folder that gets a file for each subject [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How values are built and states compared
    #[arg(long, default_value = "auto")]
    style: StyleFlag,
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
    context: &Session,
    Arguments {
        suite,
        format,
        output,
        style,
        verify,
        stored: flags,
    }: Arguments,
) -> Result<()> {
    let database = flags.open(context)?;
    repok_engine::caveats::warn(context, &database, &flags.options())?;
    let chosen = stored::named_suites(
        &database,
        stored::test_sets(&database, &flags.filter())?,
        std::slice::from_ref(&suite),
    )?;
    match format {
        Format::Rust => {}
        Format::Nextest => return nextest(context, &database, &chosen, output.as_deref()),
        Format::Jsonl => {
            return rows(
                context,
                &database,
                &chosen,
                rows::Format::Jsonl,
                output.as_deref(),
            );
        }
        Format::Csv => {
            return rows(
                context,
                &database,
                &chosen,
                rows::Format::Csv,
                output.as_deref(),
            );
        }
    }
    let chosen: Vec<(TestSet, Suite)> = chosen
        .into_iter()
        .map(|(set, mut suites)| (set, suites.remove(0)))
        .collect();
    let destination = Destination {
        output: output.as_deref(),
        style: style.into(),
        verifies: verify,
    };
    write_rust(
        context,
        &database,
        &chosen,
        &flags.whereabouts(),
        &destination,
    )
}

/// Where and how tests are written as Rust.
pub(super) struct Destination<'a> {
    /// A `.rs` file, or else a folder. Without one, they go to standard output.
    pub(super) output: Option<&'a Path>,
    pub(super) style: Style,
    /// Whether they are then run against the mutants.
    pub(super) verifies: bool,
}

/// The place of one subject's tests.
pub(super) struct TestFile<'a> {
    module: String,
    path: Option<PathBuf>,
    /// The library's name, if cargo builds the file as a crate of its own.
    library: Option<&'a str>,
}

impl Destination<'_> {
    /// A file for each subject. Fails if one may not be written.
    pub(super) fn files<'a>(
        &self,
        plans: impl ExactSizeIterator<Item = &'a Plan>,
    ) -> Result<Vec<TestFile<'a>>> {
        let folder = self
            .output
            .filter(|path| path.extension().is_none_or(|extension| extension != "rs"));
        if plans.len() > 1 && folder.is_none() {
            return Err(Error::usage(
                "these tests come from several subjects or settings, and each needs a file",
            )
            .help("give a folder with -o, or choose with --subject or --routine"));
        }

        let mut files: Vec<TestFile> = Vec::new();
        for plan in plans {
            let base = module_name(&plan.name);
            let numbered = (2..).map(|number| format!("{base}_{number}"));
            let mut names = std::iter::once(base.clone()).chain(numbered);
            let module = names
                .find(|name| files.iter().all(|file| file.module != *name))
                .unwrap_or_default();

            let path = match folder {
                Some(folder) => Some(folder.join(format!("{module}.rs"))),
                None => self.output.map(Path::to_path_buf),
            };
            let library = match &path {
                Some(path) => check_output(path).and_then(|()| library_seen_from(plan, path))?,
                None => None,
            };
            files.push(TestFile {
                module,
                path,
                library,
            });
        }
        Ok(files)
    }
}

/// Writes one suite of each routine as `#[test]` functions.
pub(super) fn write_rust(
    context: &Session,
    database: &Database,
    chosen: &[(TestSet, Suite)],
    whereabouts: &Whereabouts,
    destination: &Destination,
) -> Result<()> {
    check_size(chosen)?;
    let plans = Plan::from_stored(
        context,
        chosen.iter().map(|(set, _)| set.clone()).collect(),
        whereabouts,
    )?;
    let files = destination.files(plans.iter().map(|(plan, _)| plan))?;

    for ((plan, sets), file) in plans.iter().zip(&files) {
        let of_plan = chosen
            .iter()
            .filter(|(set, _)| sets.iter().any(|other| other.id == set.id));
        let suites: Vec<(&TestSet, &Suite)> = of_plan.map(|(set, suite)| (set, suite)).collect();
        write_subject(context, database, plan, &suites, file, destination)?;
    }
    Ok(())
}

fn write_subject(
    context: &Session,
    database: &Database,
    plan: &Plan,
    suites: &[(&TestSet, &Suite)],
    file: &TestFile,
    destination: &Destination,
) -> Result<()> {
    let mut form = Form {
        style: destination.style,
        library: file.library,
        by_fields: BTreeSet::new(),
    };
    let mut exported = exporting::export(context, database, plan, suites, &form)?;

    // The recommended suite is said to keep every kill, so its file is checked unasked.
    let promises_kills =
        file.path.is_some() && suites.iter().all(|(_, suite)| suite.is_recommended());
    if !destination.verifies && !promises_kills {
        return deliver(context, plan, file, &exported);
    }
    let verify = |exported: &Exported| {
        Verification::run(context, database, plan, suites, exported, file.library)
    };
    let mut verification = verify(&exported);

    // Some kills show only in private fields, which a module of the crate can compare.
    if promises_kills && form.style == Style::Auto && file.library.is_none() {
        form.by_fields = verification
            .iter()
            .flat_map(Verification::routines_that_lose)
            .collect();
    }
    if !form.by_fields.is_empty() {
        let routines = counted(form.by_fields.len() as u64, "routine");
        context.console.status(
            "Writing",
            &format!("the tests of {routines} by fields, to keep their kills"),
        );
        match exporting::export(context, database, plan, suites, &form) {
            Ok(stricter) => {
                verification = verify(&stricter);
                exported = stricter;
            }
            Err(error) if error.kind == ErrorKind::Usage => {
                context.console.warning(&error.message, None)
            }
            Err(error) => return Err(error),
        }
    }

    // A file that does not compile is still written, for the user to look at.
    deliver(context, plan, file, &exported)?;
    verification?.print(context, plan);
    Ok(())
}

fn check_size(chosen: &[(TestSet, Suite)]) -> Result<()> {
    let tests = chosen
        .iter()
        .fold(0, |sum: u64, (_, suite)| sum.saturating_add(suite.tests));
    if tests <= MAX_TESTS {
        return Ok(());
    }
    let name = &chosen[0].1.name;
    let most = repok_model::grouped(MAX_TESTS);
    Err(Error::usage(format!(
        "`{name}` has {}, and at most {most} are exported",
        counted(tests, "test")
    ))
    .help("export a smaller suite, or one routine with --routine"))
}

/// Writes or prints the tests, and says how to run them.
fn deliver(context: &Session, plan: &Plan, file: &TestFile, exported: &Exported) -> Result<()> {
    let text = &exported.text;
    if text.contains("unsafe {") && plan.krate.files[0].text.contains("forbid(unsafe_code)") {
        let why = "these tests need `unsafe` to build cyclic values, and the crate forbids that; try --method calls";
        context.console.warning(why, None);
    }

    let tests = counted(exported.tests.len() as u64, "test");
    let advice = match (file.library, file.path.as_deref().and_then(Path::file_stem)) {
        (Some(_), Some(target)) => format!("use `cargo test --test {}`", target.display()),
        _ => format!(
            "add this to {}",
            mod_line(plan, &file.module, file.path.as_deref())
        ),
    };
    match &file.path {
        Some(path) => {
            write_output(path, text)?;
            context.console.say(&format!(
                "Wrote {tests} to {}. To run them, {advice}",
                shell_word(path)
            ));
        }
        None => {
            context.console.raw(text);
            let words = format!(
                "{tests}. Save them as {}.rs beside the type, and {advice}",
                file.module
            );
            context.console.status("Exported", &words);
        }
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
    for (c, before) in subject
        .chars()
        .zip(std::iter::once('_').chain(subject.chars()))
    {
        if (!c.is_ascii_alphanumeric() || (c.is_uppercase() && before.is_lowercase()))
            && !name.ends_with('_')
        {
            name.push('_');
        }
        name.extend(c.is_ascii_alphanumeric().then(|| c.to_ascii_lowercase()));
    }
    format!(
        "{}_tests",
        name.trim_end_matches('_')
            .trim_start_matches(|c: char| !c.is_alphabetic())
    )
}

/// Where the `mod` line goes, and the line.
fn mod_line(plan: &Plan, name: &str, file: Option<&Path>) -> String {
    let (krate, home) = (&plan.krate, &plan.krate[plan.subject.home]);
    let source = plan.project.workspace_root.join(&krate[home.end.0].path);
    let is_inline = home.end.1 < krate[home.end.0].text.len();
    let file = file.map_or(
        source.with_file_name(format!("{name}.rs")),
        super::output::resolved,
    );
    // Inside an inline module, a relative path would pass through a folder that need not exist.
    let shared = source
        .ancestors()
        .skip(1)
        .enumerate()
        .find_map(|(up, folder)| Some((up, folder, file.strip_prefix(folder).ok()?)));
    let relative = shared
        .filter(|(_, folder, _)| !is_inline && folder.starts_with(&plan.project.workspace_root));
    let path = relative.map_or(file.to_string_lossy().into(), |(up, _, rest)| {
        "../".repeat(up) + &rest.to_string_lossy()
    });
    let place = if is_inline {
        format!("the module `{}` in ", home.declared.name)
    } else {
        String::new()
    };
    format!(
        "{place}{}:\n\n    #[cfg(test)] #[path = {path:?}] mod {name};",
        shell_word(&source)
    )
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StyleFlag {
    /// By public calls wherever those reach a test's values, and else by fields
    Auto,
    /// Only the tests that public calls reach
    Calls,
    /// Build values and compare states by their fields
    Fields,
}

impl From<StyleFlag> for Style {
    fn from(flag: StyleFlag) -> Style {
        match flag {
            StyleFlag::Auto => Style::Auto,
            StyleFlag::Calls => Style::Calls,
            StyleFlag::Fields => Style::Fields,
        }
    }
}
