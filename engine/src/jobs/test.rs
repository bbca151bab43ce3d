//! Replays stored suites on today's code, and reports what fails or has changed.

use crate::agreement::Agreement;
use crate::baseline::BaselineOptions;
use crate::events::{Event, ResultChanged};
use crate::failures::{self, Failures};
use crate::options::StoredOptions;
use crate::plan::Plan;
use crate::program::{Probed, Program};
use crate::stored::{self, Tests};
use crate::{Context, replay, sweeping};
use repok_data::Database;
use repok_model::id::TestId;
use repok_model::mutant::Oracle;
use repok_model::suite::{Sequence, Suite, TestSet};
use repok_model::{Error, Result, counted, grouped};

/// The most results that one job records for a routine.
const MAX_BLESSED: u64 = 1_000_000;
/// The most changed results that are reported for a routine.
const REPORTED_CHANGES: usize = 3;

pub struct Options {
    pub suite: String,
    /// Only this test of it.
    pub test: Option<TestId>,
    /// Whether today's results are recorded as the expected ones.
    pub bless: bool,
    pub baseline: BaselineOptions,
    pub stored: StoredOptions,
}

/// How the tests of one routine did.
pub struct Replayed {
    pub routine: String,
    pub scope: u32,
    pub tests: u64,
    pub failed: u64,
    pub changed: u64,
    /// Those that passed, and had no recorded result to compare with.
    pub unrecorded: u64,
}

pub fn test(context: &Context, options: &Options) -> Result<Vec<Replayed>> {
    context.read_baseline(&options.baseline)?;
    let read_only = options.stored.open(context)?;
    let database = if options.bless {
        context.write(read_only.path())?
    } else {
        &read_only
    };

    let sets = match &options.test {
        Some(id) => vec![stored::set_of_test(database, id)?],
        None => stored::test_sets(database, &options.stored.filter)?,
    };
    let chosen = stored::one_suite_each(database, sets, &options.suite)?;
    if options.test.is_none() {
        check_sizes(&chosen, options)?;
    }

    let (drawn, chosen): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|(set, _)| set.is_drawn());
    let mut replayed = replay_findings(context, database, &drawn, options)?;
    let sets = chosen.iter().map(|(set, _)| set);
    for stored in Plan::from_stored(context, sets, options.stored.whereabouts())? {
        let program = &Probed::build(context, &stored.plan, None)?.program;
        for (set, suite) in chosen.iter().filter(|(set, _)| stored.has(set)) {
            let tests = Tests::load(database, set)?;
            let which = match &options.test {
                Some(id) => Box::new(vec![id.index]),
                None => tests.sequence(suite)?,
            };
            replayed.push(replay_routine(
                context, database, program, &tests, &*which, options,
            )?);
        }
    }

    // No mutant was judged, so none of the baseline's is known to be stale.
    context.baseline.borrow_mut().finish(|_, _| false)?;
    Ok(replayed)
}

/// Such tests have no recorded results, since they failed when they were stored.
fn replay_findings(
    context: &Context,
    database: &Database,
    drawn: &[(TestSet, Suite)],
    options: &Options,
) -> Result<Vec<Replayed>> {
    let mut sets = Vec::new();
    for (set, _) in drawn {
        sets.push(match &options.test {
            Some(id) => (set, vec![id.index]),
            None => (set, database.members(set)?.unwrap_or_default()),
        });
    }

    let counts = sweeping::replay(context, database, &sets, options.stored.whereabouts())?;
    let replayed = sets
        .iter()
        .zip(counts)
        .map(|((set, numbers), failed)| Replayed {
            routine: set.routine.clone(),
            scope: set.setting.scope,
            tests: numbers.len() as u64,
            failed,
            changed: 0,
            unrecorded: 0,
        });
    Ok(replayed.collect())
}

fn check_sizes(chosen: &[(TestSet, Suite)], options: &Options) -> Result<()> {
    let most = if options.bless {
        MAX_BLESSED
    } else {
        repok_reducer::MAX_LISTED
    };
    let Some((set, suite)) = chosen.iter().find(|(_, suite)| suite.tests > most) else {
        return Ok(());
    };

    let message = format!(
        "`{}` has {}, and the limit here is {}",
        set.routine,
        counted(suite.tests, "test"),
        grouped(most)
    );
    Err(Error::usage(message).help("name a reduced suite with --suite"))
}

fn replay_routine(
    context: &Context,
    database: &Database,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    options: &Options,
) -> Result<Replayed> {
    let set = &tests.set;
    let bless = options.bless;
    let recorded = database.results(&set.id)?;
    let write = replay::writer(program, tests)?;

    let mut failed = Failures::new(tests)?;
    let mut changed = Vec::new();
    let mut fresh = Vec::new();
    let mut unrecorded = 0;
    let mut loaded = replay::replay(context, program, tests, which, |test, gave| {
        match (gave, recorded.get(&test)) {
            (Err(fault), _) => failed.add(test, fault),
            (Ok(gave), Some(before)) => {
                let now = write(&gave);
                if now != *before {
                    changed.push((test, now));
                }
            }
            (Ok(gave), None) => {
                unrecorded += 1;
                if bless {
                    fresh.push((test, write(&gave)));
                }
            }
        }
    })?;

    // Results are compared with those that a build with the same probes has recorded.
    let agreement = Agreement {
        context,
        program,
        tests,
        oracle: Oracle::Contract,
    };
    agreement.check(&mut loaded, &[which])?;

    let examples = failed.finish(context, program, tests)?;
    failures::report(context, database.path(), set, &examples);

    if bless {
        fresh.extend_from_slice(&changed);
        database.put_results(&set.id, &fresh)?;
    } else {
        // The shortest results are the easiest to read.
        changed.sort_by_key(|(test, _)| (recorded[test].len(), *test));
        for (test, now) in changed.iter().take(REPORTED_CHANGES) {
            context.emit(Event::ResultChanged(ResultChanged {
                routine: &set.routine,
                test: TestId {
                    set: set.id.clone(),
                    index: *test,
                },
                inputs: tests.inputs(*test)?,
                was: &recorded[test],
                now,
            }));
        }
    }

    Ok(Replayed {
        routine: set.routine.clone(),
        scope: set.setting.scope,
        tests: which.size(),
        failed: examples.iter().map(|example| example.failure.count).sum(),
        changed: changed.len() as u64,
        unrecorded,
    })
}
