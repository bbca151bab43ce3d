//! Writes suites row by row.

use super::{MATRIX_COLUMNS, TEST_COLUMNS, TRACE_COLUMNS};
use crate::Context;
use crate::own::Stored;
use crate::stored::Tests;
use repok_data::Database;
use repok_data::rows::{Format, Writer};
use repok_model::mutant::{Status, Verdict};
use repok_model::suite::{IMPORTED, Suite, TestSet};
use repok_model::{Error, Result};
use serde_json::{Map, Value, json};
use std::collections::{BTreeSet, HashMap};
use std::io::Write;

/// The columns that a set's rows have.
fn columns(database: &Database, tests: &Tests) -> Result<&'static [&'static str]> {
    let is_scored =
        tests.set.listed.is_some() && database.is_scored(&database.suites(&tests.set.id)?[0].id)?;
    Ok(if is_scored {
        MATRIX_COLUMNS
    } else if tests.has_traces() {
        TRACE_COLUMNS
    } else {
        TEST_COLUMNS
    })
}

/// A test that was imported without its crate has its values as its name.
fn inputs(tests: &Tests, test: u64) -> Result<Map<String, Value>> {
    match tests.own.get(test as usize) {
        Some(own) => serde_json::from_str(&own.name)
            .map_err(|error| Error::usage(format!("a stored test is damaged: {error}"))),
        None => Ok(tests.json(test)?.into_iter().collect()),
    }
}

/// Gives the number of rows. A reader that has gone away is no error.
pub fn export(
    context: &Context,
    database: &Database,
    chosen: &[(TestSet, Vec<Suite>)],
    format: Format,
    output: impl Write,
) -> Result<u64> {
    let (mut kinds, mut parameters) = (BTreeSet::new(), Vec::new());
    for (set, suites) in chosen {
        let tests = Tests::load(database, set)?;
        kinds.insert(columns(database, &tests)?);
        if kinds.contains(TEST_COLUMNS) && suites[0].tests > 0 {
            let names = if set.listed.is_some() {
                inputs(&tests, 0)?.into_iter().map(|own| own.0).collect()
            } else {
                Vec::from_iter(set.parameters.iter().map(|own| own.name.clone()))
            };
            parameters.extend(Vec::from_iter(
                names.into_iter().filter(|name| !parameters.contains(name)),
            ));
        }
    }
    let (Some(&columns), 1) = (kinds.first(), kinds.len()) else {
        return Err(Error::usage("one file cannot hold tests of several kinds")
            .help("choose some with --subject or --routine"));
    };
    let failed = |error| Error::usage(format!("cannot write the rows: {error}"));
    let (mut writer, mut count, mut is_unread) = (
        Writer::new(format, output, columns, parameters).map_err(failed)?,
        0,
        false,
    );
    let mut write = |cells, inputs| {
        count += 1;
        context.control.check()?;
        writer
            .write(cells, inputs)
            .inspect_err(|error| is_unread = error.to_string().contains("Broken pipe"))
            .map_err(failed)
    };
    let written = chosen.iter().try_for_each(|(set, suites)| {
        let tests = Tests::load(database, set)?;
        if columns == MATRIX_COLUMNS {
            matrix(database, &tests, &suites[0], &mut write)
        } else {
            values(database, &tests, &suites[0], &mut write)
        }
    });
    if is_unread {
        Ok(count)
    } else {
        written
            .and_then(|()| writer.finish().map_err(failed))
            .map(|()| count)
    }
}

type Sink<'a> = &'a mut dyn FnMut(Vec<Value>, Option<Map<String, Value>>) -> Result<()>;

fn values(database: &Database, tests: &Tests, suite: &Suite, write: Sink) -> Result<()> {
    let (at, sequence) = (&tests.set.setting, tests.sequence(suite)?);
    let mut all = (0..sequence.size()).map(|position| sequence.test(position));
    if tests.has_traces() {
        let (traces, outcomes) = (
            database.traces(&tests.generations[0])?,
            &tests.generations[0].outcomes,
        );
        return all.try_for_each(|test| {
            let trace = traces.distinct[traces.of_value[test as usize] as usize]
                .iter()
                .filter_map(|&outcome| outcomes.get(outcome as usize));
            write(
                vec![
                    json!(at.subject),
                    json!(suite.name),
                    tests.summary(test)?.into(),
                    trace.map(|outcome| outcome.text.as_str()).collect(),
                ],
                None,
            )
        });
    }
    let method = at
        .method
        .split(IMPORTED)
        .next()
        .unwrap_or_default()
        .trim_end_matches('+');
    let cells = vec![
        json!(at.subject),
        json!(tests.set.routine),
        json!(at.scope),
        json!(at.bounds),
        json!(method),
        json!(suite.name),
    ];
    all.try_for_each(|test| write(cells.clone(), Some(inputs(tests, test)?)))
}

/// A row for each kill, for each test that kills nothing, and for each mutant that none of them kills.
fn matrix(database: &Database, tests: &Tests, suite: &Suite, write: Sink) -> Result<()> {
    let score = Stored::load(database, tests.set.clone())?
        .ok_or_else(|| Error::bug("a score is gone"))?
        .score;
    let Some(matrix) = &score.matrix else {
        return Err(Error::usage(
            "these tests are exported as their kill matrix, which is not stored",
        )
        .help("run `repok mutate --matrix` first"));
    };
    let (mut by_test, mut killed, sequence) = (
        HashMap::<_, Vec<&Verdict>>::new(),
        BTreeSet::new(),
        tests.sequence(suite)?,
    );
    matrix
        .iter()
        .for_each(|kill| by_test.entry(kill.test).or_default().push(kill));
    let mut row = |test: [Value; 2], verdict: [Value; 2]| {
        write(
            [
                [json!(tests.set.setting.subject), json!(suite.name)],
                test,
                verdict,
            ]
            .concat(),
            None,
        )
    };
    for test in (0..sequence.size()).map(|position| sequence.test(position)) {
        let (own, kills) = (
            &tests.own[test as usize],
            by_test.remove(&Some(test)).unwrap_or_default(),
        );
        let cells = [
            json!(own.full_name()),
            json!(Some(own.seconds).filter(|&seconds| seconds > 0.0)),
        ];
        kills.iter().try_for_each(|kill| {
            row(
                cells.clone(),
                [json!(kill.mutant), json!(kill.status.name())],
            )
        })?;
        if kills.is_empty() {
            row(cells, Default::default())?;
        }
        killed.extend(kills.iter().map(|kill| &kill.mutant));
    }
    let status = |own: &Verdict| {
        if own.status.is_killed() {
            Status::Alive
        } else {
            own.status
        }
    };
    score
        .verdicts
        .iter()
        .filter(|own| !killed.contains(&own.mutant))
        .try_for_each(|own| {
            row(
                Default::default(),
                [json!(own.mutant), json!(status(own).name())],
            )
        })
}
