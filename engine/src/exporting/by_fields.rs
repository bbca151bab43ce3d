//! Makes the cases of a suite from the fields of its values, as they are stored.

use super::{REPEATS, Routine, constructions, schemas};
use crate::Context;
use crate::program::Program;
use crate::replay::{self, Passed};
use crate::stored::Tests;
use repok_data::Database;
use repok_emit::Case;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::suite::{Suite, TestSet};
use repok_model::{Result, counted};
use std::collections::BTreeMap;

/// Runs a suite, and gives a case for each test that passes.
pub(super) fn run<'a>(
    context: &Context,
    program: &Program,
    database: &'a Database,
    set: &TestSet,
    suite: &Suite,
) -> Result<Routine<'a>> {
    let tests = Tests::load(database, set)?;
    let mut passed = replay::passed(context, program, &tests, &*tests.sequence(suite)?, REPEATS)?;

    let failed = suite.tests.saturating_sub(passed.results.len() as u64);
    if failed > 0 {
        let text = format!(
            "`{}` fails on {}. Failing tests are left out, and `repok test` shows them",
            set.routine,
            counted(failed, "test")
        );
        context.warning(&text, None);
    }
    let today = passed.stable_results(replay::writer(program, &tests)?);
    replay::warn_of_changes(context, set, &database.results(&set.id)?, today);
    blank_what_cannot_be_asserted(context, set, &mut passed);

    let mut messages = panic_messages(&mut passed)?;
    let values = &passed.loaded.values;
    let schemas = schemas(program.plan, passed.loaded.routine)?;
    let mut routine = Routine::new(program.plan, tests, passed.loaded.routine);
    for (test, observed) in passed.results {
        let numbers = set.values_of(test).into_iter();
        let tapes: Vec<Vec<u8>> = numbers
            .zip(values)
            .map(|(number, values)| values.get(number).to_vec())
            .collect();

        routine.cases.push(Case {
            routine: routine.position,
            inputs: constructions(&schemas, &tapes)?,
            observed,
            panic_message: messages.remove(&test).unwrap_or_default(),
            is_public: false,
            is_spelt_out: false,
            comment: Vec::new(),
        });
        routine.tapes.push(tapes);
    }
    Ok(routine)
}

/// By the number of each test whose result is a panic, the message of that.
fn panic_messages(passed: &mut Passed) -> Result<BTreeMap<u64, String>> {
    let results = passed.results.iter();
    let panicking = results.filter(|(_, gave)| gave[..] == [Observed::Panicked]);
    let tests: Vec<u64> = panicking.map(|&(test, _)| test).collect();

    // A message may hold what differs from run to run.
    let mut messages = BTreeMap::new();
    let pool = &mut passed.loaded.pool;
    for _ in 0..REPEATS {
        pool.label(Task::ObserveStrictly, &tests, |test, answer| {
            if let Err(Fault::Panic { message, .. }) = answer {
                let known = messages.entry(test).or_insert_with(|| message.clone());
                if *known != message {
                    known.clear();
                }
            }
        })?;
    }
    Ok(messages)
}

/// Of results that are not stable, a test can assert only an expected panic.
fn blank_what_cannot_be_asserted(context: &Context, set: &TestSet, passed: &mut Passed) {
    for (_, gave) in &mut passed.results {
        if !passed.is_stable && gave[..] != [Observed::Panicked] {
            *gave = vec![Observed::Opaque];
        }
    }

    if passed
        .results
        .iter()
        .any(|(_, gave)| gave[..] == [Observed::Opaque])
    {
        let why = if passed.is_stable {
            "cannot be written down"
        } else {
            "differs from run to run"
        };
        let routine = &set.routine;
        let text = format!(
            "the result of `{routine}` {why}, so its tests show only that it does not panic"
        );
        context.warning(&text, None);
    }
}
