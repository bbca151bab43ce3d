use crate::cli::BaselineFlags;
use crate::cli::StoredFlags;
use crate::{Exit, Session};
use repok_data::Database;
use repok_engine::baseline::Baseline;
use repok_engine::failures::{self, Failures};
use repok_engine::plan::Plan;
use repok_engine::program::{Probed, Program};
use repok_engine::replay;
use repok_engine::stored::{self, Tests, written};
use repok_model::id::TestId;
use repok_model::suite::{FULL, Sequence};
use repok_model::table::Table;
use repok_model::{Error, Result, counted};
use serde_json::json;

/// The most results that one `--bless` records for a routine.
const MAX_BLESSED: u64 = 1_000_000;
/// The most changed results that are shown for a routine.
const SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The suite to replay
    #[arg(long, value_name = "NAME", default_value = FULL)]
    suite: String,
    /// Replay one test
    #[arg(long, value_name = "ID", conflicts_with = "suite")]
    test: Option<TestId>,
    /// Record today's results as the expected ones
    #[arg(long)]
    bless: bool,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    stored: StoredFlags,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    context.baseline.replace(Baseline::read(
        &arguments.baseline.options(),
        context.control.shard,
    )?);
    let read = arguments.stored.open(context)?;
    let database = if arguments.bless {
        context.write(read.path())?
    } else {
        &read
    };
    let sets = match &arguments.test {
        Some(id) => vec![super::show::find_test(database, id)?],
        None => stored::test_sets(database, &arguments.stored.filter())?,
    };
    let chosen = stored::named_suites(database, sets, std::slice::from_ref(&arguments.suite))?;
    let most = if arguments.bless {
        MAX_BLESSED
    } else {
        repok_reducer::MAX_LISTED
    };
    if let Some((set, suites)) = chosen
        .iter()
        .find(|(_, suites)| arguments.test.is_none() && suites[0].tests > most)
    {
        return Err(Error::usage(format!(
            "`{}` has {}, and the limit here is {}",
            set.routine,
            counted(suites[0].tests, "test"),
            repok_model::grouped(most)
        ))
        .help("name a reduced suite with --suite"));
    }
    let mut table = Table::new(
        "replay",
        &[
            "routine",
            "scope",
            "tests",
            "failed",
            "changed",
            "not recorded",
        ],
    );
    for (plan, sets) in Plan::from_stored(
        context,
        chosen.iter().map(|each| each.0.clone()).collect(),
        &arguments.stored.whereabouts(),
    )? {
        let probed = Probed::build(context, &plan, None)?;
        for (set, suites) in chosen
            .iter()
            .filter(|each| sets.iter().any(|set| set.id == each.0.id))
        {
            let tests = Tests::load(database, set)?;
            let which = arguments.test.as_ref().map_or_else(
                || tests.sequence(&suites[0]),
                |id| Ok(Box::new(vec![id.index])),
            )?;
            let counts = replay_routine(
                context,
                database,
                &probed.program,
                &tests,
                &*which,
                arguments.bless,
            )?;
            let start = [
                set.routine.clone().into(),
                u64::from(set.setting.scope).into(),
                which.size().into(),
            ];
            table
                .rows
                .push(start.into_iter().chain(counts.map(Into::into)).collect());
        }
    }
    context.baseline.borrow_mut().finish(|_, _| false)?;
    context.console.heading(if arguments.bless {
        "Replayed, and recorded as expected"
    } else {
        "Replayed"
    });
    context.console.table(&table, &[]);
    if !arguments.bless
        && table
            .rows
            .iter()
            .any(|row| row[4..].iter().any(|count| *count != 0.into()))
    {
        context
            .console
            .say("With --bless, today's results become the expected ones.");
    }
    Ok(())
}

/// The numbers of tests that failed, that changed, and that have no recorded result.
fn replay_routine(
    context: &Session,
    database: &Database,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    bless: bool,
) -> Result<[u64; 3]> {
    let (recorded, write) = (
        database.results(&tests.set.id)?,
        replay::writer(program, tests)?,
    );
    let (mut failed, mut changed, mut fresh, mut unrecorded) =
        (Failures::new(tests)?, Vec::new(), Vec::new(), 0);
    replay::replay(context, program, tests, which, |test, gave| {
        match (gave, recorded.get(&test)) {
            (Err(fault), _) => failed.add(test, fault),
            (Ok(gave), Some(before)) => changed.extend(
                Some(write(&gave))
                    .filter(|now| now != before)
                    .map(|now| (test, now)),
            ),
            (Ok(gave), None) => {
                unrecorded += 1;
                fresh.extend(bless.then(|| (test, write(&gave))));
            }
        }
    })?;
    let failures = failed.finish(context, program, tests)?;
    failures::show(context, database.path(), tests, &failures);
    if bless {
        database.put_results(&tests.set.id, &[fresh, changed.clone()].concat())?;
    }
    changed.sort_by_key(|(test, _)| (recorded[test].len(), *test));
    for (test, now) in changed.iter().take(SHOWN).filter(|_| !bless) {
        context.reporter.raise(Exit::FailureFound);
        let (id, before) = (
            TestId {
                set: tests.set.id.clone(),
                index: *test,
            }
            .to_string(),
            &recorded[test],
        );
        context
            .console
            .heading(&format!("changed: `{}` on test {id}", tests.set.routine));
        let text = format!(
            "{}\n  was: {before}\n  now: {now}",
            written(&tests.inputs(*test)?, 4)
        );
        context.console.result(
            "changed",
            &text,
            json!({ "routine": tests.set.routine, "test": id, "was": before, "now": now }),
        );
    }
    Ok([
        failures.iter().map(|shown| shown.failure.count).sum(),
        changed.len() as u64,
        unrecorded,
    ])
}
