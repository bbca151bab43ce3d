//! Runs tests on the unmutated code, and says what each gave.

use super::program::{Loaded, Program};
use super::stored::Tests;
use crate::Context;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::suite::{Sequence, TestSet};
use repok_model::{Error, Result};
use std::collections::BTreeMap;

/// Calls `each` with every test in order: with its result and the state that it left, or with its failure.
pub fn replay(
    context: &Context,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    mut each: impl FnMut(u64, Result<Vec<Observed>, Fault>) + Send,
) -> Result<Loaded> {
    let (mut loaded, records) = (program.load(context, tests)?, &program.glue.records);
    let progress = context.progress("Testing", &tests.set.routine, which.size());
    let mut is_readable = true;
    loaded.pool.label(Task::Observe, which, |test, answer| {
        progress.advance(1);
        match answer
            .map(|bytes| Observed::decode(&bytes, records))
            .transpose()
        {
            Some(answer) => each(test, answer),
            None => is_readable = false,
        }
    })?;
    if is_readable {
        Ok(loaded)
    } else {
        Err(Error::bug("a worker's result cannot be read"))
    }
}

/// What the tests that do not fail gave.
pub struct Passed {
    pub loaded: Loaded,
    pub results: Vec<(u64, Vec<Observed>)>,
    /// Whether other processes gave the same, which they do not if the order of a hash map shows.
    pub is_stable: bool,
}

pub fn passed(
    context: &Context,
    program: &Program,
    tests: &Tests,
    which: &dyn Sequence,
    repeats: u32,
) -> Result<Passed> {
    let run = || {
        let mut results = Vec::new();
        let loaded = replay(context, program, tests, which, |test, gave| {
            results.extend(gave.ok().map(|gave| (test, gave)))
        })?;
        Ok((loaded, results))
    };
    let (loaded, results) = run()?;
    let agrees = (0..repeats)
        .map(|_| Ok(run()?.1 == results))
        .collect::<Result<Vec<bool>>>()?;
    Ok(Passed {
        loaded,
        results,
        is_stable: !agrees.contains(&false),
    })
}

/// Writes what a routine gave, in a form that does not depend on the order of fields.
pub fn writer<'a>(
    program: &'a Program,
    tests: &Tests,
) -> Result<impl Fn(&[Observed]) -> String + Sync + use<'a>> {
    let routine = &program.plan.subject.routines[program.find(&tests.set)?];
    let changed = routine
        .parameters
        .iter()
        .filter(|parameter| parameter.can_change);
    let (names, records): (Vec<&str>, _) = (
        ["result"]
            .into_iter()
            .chain(changed.map(|parameter| parameter.name.as_str()))
            .collect(),
        &program.glue.records,
    );
    Ok(move |observed: &[Observed]| {
        names
            .iter()
            .zip(observed)
            .map(|(name, value)| format!("{name} = {}", value.doc(records, true).flat()))
            .collect::<Vec<_>>()
            .join("; ")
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
        let (routine, tests) = (&set.routine, repok_model::counted(changed as u64, "test"));
        let text = format!(
            "`{routine}` no longer gives the recorded result on {tests}; `repok test` shows how, and --bless accepts that"
        );
        context.warning(&text, None);
    }
}
