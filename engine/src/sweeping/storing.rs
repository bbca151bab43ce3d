//! Stores each finding with its test, as one of the few members of its routine's tests.

use crate::drawing::{Finding, Found, Runner};
use crate::events::{CallSearch, FailureExample};
use crate::names::Names;
use crate::value_store::store_values;
use crate::{failures, listed};
use repok_data::{Database, Findings, Retention};
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::suite::{DRAWN, Failure, Reach, TestSet};
use repok_model::values::{Generation, Setting, Test};
use repok_model::wire::{Bytes, Wire};
use repok_source::ty::Style;
use std::cmp::Reverse;

/// The failures are reported before the suspicions.
pub(super) fn store_and_report(
    runner: &Runner,
    database: &Database,
    mut found: Vec<Found>,
) -> Result<()> {
    runner.program.plan.note_source(database)?;
    found.sort_by_key(|found| found.test.routine);

    let mut reports = Vec::new();
    for of_routine in found.chunk_by(|a, b| a.test.routine == b.test.routine) {
        let tests: Vec<&Test> = of_routine.iter().map(|found| &found.test).collect();
        let (set, numbers) = store_tests(runner, database, &tests)?;

        let mut findings = Findings::default();
        for (found, number) in of_routine.iter().zip(numbers) {
            let example = example(&found.finding, number, found.count);
            findings.failures.push(example.failure.clone());
            reports.push((set.clone(), example));
        }
        database.put_findings(&set.id, &set.fingerprint, &findings)?;
    }

    reports.sort_by_key(|(_, example)| Reverse(example.failure.nature.grade));
    for (set, example) in reports {
        failures::report(runner.context, database.path(), &set, &[example]);
    }
    Ok(())
}

/// A finding as any failure is reported. It is that of the test with this `number`.
pub(super) fn example(finding: &Finding, number: u64, count: u64) -> FailureExample {
    let input = repok_emit::on_one_line(&finding.code);
    FailureExample {
        failure: Failure {
            test: number,
            reach: Reach::By(input.clone()),
            input,
            description: finding.failure.clone(),
            count,
            nature: finding.nature.clone(),
        },
        is_shrunk: count > 1,
        inputs: format!("    {}", finding.code.replace('\n', "\n    ")),
        calls: CallSearch::NotRun,
    }
}

/// Stores some tests of one routine, and gives the number of each.
fn store_tests(
    runner: &Runner,
    database: &Database,
    tests: &[&Test],
) -> Result<(TestSet, Vec<u64>)> {
    let plan = runner.program.plan;
    let routine = runner.routine(tests[0]);
    let setting = Setting {
        subject: plan.name.clone(),
        scope: 0,
        bounds: routine.variant(&plan.krate),
        method: DRAWN.into(),
    };
    let id = Digest::of([&setting.subject, &setting.bounds, &routine.name]);

    let mut rows = vec![Vec::new(); tests.len()];
    let mut generations = Vec::new();
    for position in 0..routine.parameters.len() {
        let mut values = Names::default();
        for (row, test) in rows.iter_mut().zip(tests) {
            row.push(values.number(&test.tapes[position]));
        }

        let tapes = (0..values.count() as u32).map(|value| values.get(value));
        generations.push(store_parameter(
            runner,
            database,
            &setting,
            tests[0].routine,
            position,
            tapes,
        )?);
    }

    let counts: Vec<u64> = generations.iter().map(|values| values.valid).collect();
    let numbers = rows
        .into_iter()
        .map(|row| listed::product_index(row, &counts));
    let numbers: Vec<u64> = numbers.collect::<Result<_>>()?;

    let set = plan.sparse_tests(id, setting, routine, &generations, &numbers);
    database.put_test_set(&set, numbers.len() as u64)?;
    database.put_members(&set.id, &numbers)?;
    Ok((set, numbers))
}

/// Stores some values of the parameter that a routine has at a position.
pub fn store_parameter<'t>(
    runner: &Runner,
    database: &Database,
    setting: &Setting,
    routine: usize,
    position: usize,
    tapes: impl Iterator<Item = &'t [u8]>,
) -> Result<Generation> {
    let plan = runner.program.plan;
    let input = plan.subject.routines[routine].parameters[position].input;
    let described = Generation {
        id: Default::default(),
        setting: setting.clone(),
        ty: (plan.krate).write(&plan.subject.inputs[input].ty, Style::Short),
        schema: runner.inputs.schemas(routine).remove(position),
        space: runner.inputs.spaces(routine)[position].to_bytes(),
        checked: false,
        outcomes: Vec::new(),
        explored: 0,
        valid: 0,
        diverged: 0,
        seconds: 0.0,
        fingerprint: plan.fingerprint.clone(),
    };

    let no_trace = || Bytes(Vec::<u32>::new().to_bytes());
    let tapes = tapes.map(|tape| (tape, no_trace()));
    store_values(database, described, tapes, Retention::WhileUsed)
}
