//! Writes a suite as `#[test]` functions or as rows of data, or names the crate's own tests in it.

mod verifying;

pub use crate::exporting::Style;
pub use crate::placing::Destination;

use crate::exporting::{self, FileForm};
use crate::options::StoredOptions;
use crate::output::{STANDARD_OUTPUT, write_with};
use crate::placing::TestFile;
use crate::plan::Plan;
use crate::stored::{self, Tests};
use crate::whereabouts::Whereabouts;
use crate::{Context, caveats, exchange, sweeping};
use repok_data::{Database, rows};
use repok_emit::Exported;
use repok_model::cargo::OwnTest;
use repok_model::suite::{Suite, TestSet};
use repok_model::{Error, ErrorKind, Result, counted, grouped};
use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;
use verifying::Verification;

/// More `#[test]` functions than this take rustc too long.
const MAX_TESTS: u64 = 20_000;

/// The suite to export.
pub struct Options {
    pub suite: String,
    pub stored: StoredOptions,
}

/// Where rows of data go.
pub enum Sink<'a> {
    File(&'a Path),
    Stream(&'a mut dyn Write),
}

/// Writes the suite as `#[test]` functions, with an event for each subject.
pub fn as_rust(context: &Context, options: &Options, destination: &Destination) -> Result<()> {
    let database = open(context, options)?;
    let sets = stored::test_sets(&database, &options.stored.filter)?;
    let mut chosen = stored::one_suite_each(&database, sets, &options.suite)?;

    // Failing tests are never exported, and the drawn ones that are stored all fail.
    chosen.retain(|(set, _)| !set.is_drawn());
    if chosen.is_empty() {
        let help = "`repok run` stores passing ones as the suite `recommended`";
        return Err(Error::usage("only failing tests are stored").help(help));
    }
    write_suites(
        context,
        &database,
        &chosen,
        options.stored.whereabouts(),
        destination,
    )
}

/// Writes the suite as JSON Lines or CSV, and counts the rows. This needs no crate.
pub fn as_rows(
    context: &Context,
    options: &Options,
    format: rows::Format,
    sink: Sink,
) -> Result<u64> {
    let database = open(context, options)?;
    let sets = stored::test_sets(&database, &options.stored.filter)?;
    let chosen = stored::named_suites(&database, sets, std::slice::from_ref(&options.suite))?;

    match sink {
        Sink::Stream(stream) => {
            let name = Path::new(STANDARD_OUTPUT);
            exchange::export(context, &database, &chosen, format, stream, name)
        }
        Sink::File(path) => write_with(path, |file| {
            exchange::export(context, &database, &chosen, format, file, path)
        }),
    }
}

/// The crate's own tests that the suite keeps, in the order of their full names.
pub fn own_tests(context: &Context, options: &Options) -> Result<Vec<OwnTest>> {
    let database = open(context, options)?;
    let sets = stored::test_sets(&database, &options.stored.filter)?;
    let mut chosen = stored::one_suite_each(&database, sets, &options.suite)?;
    chosen.retain(|(set, _)| set.is_cargo());
    if chosen.is_empty() {
        let message = "a filter can select only the crate's own tests, and this suite is generated";
        return Err(Error::usage(message).help("write it with --format rust"));
    }

    let mut kept = Vec::new();
    for (set, suite) in &chosen {
        let tests = Tests::load(&database, set)?;
        let sequence = tests.sequence(suite)?;
        for position in 0..sequence.size() {
            kept.push(tests.named[sequence.test(position) as usize].clone());
        }
    }
    kept.sort_by_key(OwnTest::full_name);
    Ok(kept)
}

/// Writes one suite of each routine as `#[test]` functions.
pub(super) fn write_suites(
    context: &Context,
    database: &Database,
    chosen: &[(TestSet, Suite)],
    whereabouts: Whereabouts,
    destination: &Destination,
) -> Result<()> {
    check_size(chosen)?;
    if let [(set, suite)] = chosen
        && set.is_written()
    {
        return copy_written(context, database, set, suite, whereabouts, destination);
    }

    if chosen.iter().any(|(set, _)| set.is_written()) {
        let message = "drawn tests need a file of their own, and other suites have that name too";
        return Err(Error::usage(message).help("choose one with --subject"));
    }

    let plans = Plan::from_stored(context, chosen.iter().map(|(set, _)| set), whereabouts)?;
    let files = destination.files(plans.iter().map(|stored| &stored.plan))?;

    for (stored, file) in plans.iter().zip(&files) {
        let of_plan = chosen.iter().filter(|(set, _)| stored.has(set));
        let subject = SubjectExport {
            context,
            database,
            plan: &stored.plan,
            suites: of_plan.map(|(set, suite)| (set, suite)).collect(),
            file,
        };
        subject.write(destination)?;
    }
    Ok(())
}

/// Drawn tests are stored as the file that `run` has written, in each of its forms.
fn copy_written(
    context: &Context,
    database: &Database,
    set: &TestSet,
    suite: &Suite,
    mut whereabouts: Whereabouts,
    destination: &Destination,
) -> Result<()> {
    let is_as_stored =
        suite.rule.is_none() && !destination.verifies && destination.style == Style::Auto;
    let Some(written) = database.written_suite(&set.id)?.filter(|_| is_as_stored) else {
        let message = "drawn tests are exported only whole, with no --style or --verify";
        return Err(Error::usage(message).help("`repok run -o FILE` writes and verifies them"));
    };

    let plan = sweeping::stored_plan(context, set, &mut whereabouts)?;
    let file = destination.files([&plan].into_iter())?.remove(0);
    let source = match (file.library, &written.as_target) {
        (Some(_), Some(as_target)) => as_target,
        _ => &written.as_module,
    };
    file.deliver(context, &plan, source, suite.tests)
}

fn open(context: &Context, options: &Options) -> Result<Database> {
    let database = options.stored.open(context)?;
    caveats::warn(context, &database, &options.stored)?;
    Ok(database)
}

fn check_size(chosen: &[(TestSet, Suite)]) -> Result<()> {
    let tests = chosen
        .iter()
        .map(|(_, suite)| suite.tests)
        .fold(0, u64::saturating_add);
    if tests <= MAX_TESTS {
        return Ok(());
    }

    let (_, suite) = &chosen[0];
    let message = format!(
        "`{}` has {}, and at most {} are exported",
        suite.name,
        counted(tests, "test"),
        grouped(MAX_TESTS)
    );
    Err(Error::usage(message).help("export a smaller suite, or one routine with --routine"))
}

/// The suites of one subject, on their way into its file.
struct SubjectExport<'a> {
    context: &'a Context,
    database: &'a Database,
    plan: &'a Plan,
    suites: Vec<(&'a TestSet, &'a Suite)>,
    file: &'a TestFile<'a>,
}

impl SubjectExport<'_> {
    fn write(&self, destination: &Destination) -> Result<()> {
        let SubjectExport { context, file, .. } = *self;
        let mut form = FileForm {
            style: destination.style,
            library: file.library,
            by_fields: BTreeSet::new(),
        };
        let mut exported = self.source(&form)?;

        // The recommended suite is said to keep every kill, so its file is checked unasked.
        let promises_kills =
            file.path.is_some() && self.suites.iter().all(|(_, suite)| suite.is_recommended());
        if !destination.verifies && !promises_kills {
            return self.deliver(&exported);
        }
        let mut verification = self.verify(&exported);

        // Some kills show only in private fields, which a module of the crate can compare.
        let may_use_fields = promises_kills && form.style == Style::Auto && file.library.is_none();
        if may_use_fields && let Ok(verification) = &verification {
            form.by_fields = verification.routines_that_lose();
        }
        if !form.by_fields.is_empty() {
            let routines = counted(form.by_fields.len() as u64, "routine");
            let text = format!("the tests of {routines} by fields, to keep their kills");
            context.status("Writing", &text);

            match self.source(&form) {
                Ok(stricter) => {
                    verification = self.verify(&stricter);
                    exported = stricter;
                }
                Err(error) if error.kind == ErrorKind::Usage => {
                    context.warning(&error.message, None)
                }
                Err(error) => return Err(error),
            }
        }

        // A file that does not compile is still written, for the user to look at.
        self.deliver(&exported)?;
        verification?.report(context, self.plan);
        Ok(())
    }

    fn source(&self, form: &FileForm) -> Result<Exported> {
        exporting::export(self.context, self.database, self.plan, &self.suites, form)
    }

    fn verify(&self, exported: &Exported) -> Result<Verification> {
        let SubjectExport {
            context,
            database,
            plan,
            file,
            ..
        } = *self;
        Verification::run(
            context,
            database,
            plan,
            &self.suites,
            exported,
            file.library,
        )
    }

    /// Writes the tests if they have a file, and reports them.
    fn deliver(&self, exported: &Exported) -> Result<()> {
        let SubjectExport {
            context,
            plan,
            file,
            ..
        } = *self;
        let source = &exported.text;
        let crate_root = &plan.krate.files[0].text;
        if source.contains("unsafe {") && crate_root.contains("forbid(unsafe_code)") {
            let why = "these tests need `unsafe` to build cyclic values, and the crate forbids \
                       that; try --method calls";
            context.warning(why, None);
        }

        file.deliver(context, plan, source, exported.tests.len() as u64)
    }
}
