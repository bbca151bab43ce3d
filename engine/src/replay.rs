//! Runs tests on the unmutated code, and says what each gave.

use crate::Context;
use crate::loading::Loaded;
use crate::program::Program;
use crate::stored::Tests;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::suite::{Sequence, TestSet};
use repok_model::{Error, Result, counted};
use std::collections::BTreeMap;

/// What the tests that do not fail gave.
pub struct Passed {
    pub loaded: Loaded,
    pub results: Vec<(u64, Vec<Observed>)>,
    /// Whether other processes gave the same, which they do not if the order of a hash map shows.
    pub is_stable: bool,
}

impl Passed {
    /// Each test with its result as [`writer`] gives it. There are none unless they are stable.
    pub fn stable_results(
        &self,
        write: impl Fn(&[Observed]) -> String,
    ) -> impl Iterator<Item = (u64, String)> {
        let results = if self.is_stable {
            &self.results[..]
        } else {
            &[]
        };
        results.iter().map(move |(test, gave)| (*test, write(gave)))
    }
}

/// Calls `on_test` with every test in order: with its result and the state that it left, or with
/// its failure.
pub fn replay(
    context: &Context,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    mut on_test: impl FnMut(u64, Result<Vec<Observed>, Fault>) + Send,
) -> Result<Loaded> {
    let mut loaded = program.load(context, tests)?;
    let records = &program.glue.records;
    let progress = context.progress("Testing", &tests.set.routine, which.size());

    let mut is_readable = true;
    loaded.pool.label(Task::Observe, which, |test, answer| {
        progress.advance(1);
        match answer.map(|bytes| Observed::decode(&bytes, records)) {
            Ok(Some(gave)) => on_test(test, Ok(gave)),
            Ok(None) => is_readable = false,
            Err(fault) => on_test(test, Err(fault)),
        }
    })?;

    if !is_readable {
        return Err(Error::bug("a worker's result cannot be read"));
    }
    Ok(loaded)
}

/// Runs the tests once, and then `repeats` times in new processes to see if the results hold.
pub fn passed(
    context: &Context,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    repeats: u32,
) -> Result<Passed> {
    let run = || -> Result<Passed> {
        let mut results = Vec::new();
        let loaded = replay(context, program, tests, which, |test, gave| {
            if let Ok(gave) = gave {
                results.push((test, gave));
            }
        })?;
        Ok(Passed {
            loaded,
            results,
            is_stable: true,
        })
    };

    let mut first = run()?;
    for _ in 0..repeats {
        first.is_stable &= run()?.results == first.results;
    }
    Ok(first)
}

/// Writes what a routine gave, in a form that does not depend on the order of fields.
pub fn writer<'a>(
    program: &'a Program,
    tests: &Tests,
) -> Result<impl Fn(&[Observed]) -> String + Sync + use<'a>> {
    let routine = &program.plan.subject.routines[program.find(&tests.set)?];
    let records = &program.glue.records;

    // A test observes the result, and then each parameter that the routine can change.
    let mut names = vec!["result"];
    for parameter in routine
        .parameters
        .iter()
        .filter(|parameter| parameter.can_change)
    {
        names.push(&parameter.name);
    }

    Ok(move |observed: &[Observed]| {
        let parts: Vec<String> = names
            .iter()
            .zip(observed)
            .map(|(name, value)| format!("{name} = {}", value.text(records, true)))
            .collect();
        parts.join("; ")
    })
}

/// Says so if some of today's results, as [`writer`] gives them, differ from the recorded ones.
pub fn warn_of_changes(
    context: &Context,
    set: &TestSet,
    recorded: &BTreeMap<u64, String>,
    today: impl Iterator<Item = (u64, String)>,
) {
    let changed = today
        .filter(|(test, now)| recorded.get(test).is_some_and(|before| before != now))
        .count();
    if changed > 0 {
        let text = format!(
            "`{}` no longer gives the recorded result on {}; `repok test` shows how, and --bless \
             accepts that",
            set.routine,
            counted(changed as u64, "test")
        );
        context.warning(&text, None);
    }
}
