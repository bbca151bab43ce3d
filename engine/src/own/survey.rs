//! Runs a crate's own tests unmutated, to learn that they pass and what each one reaches.

use super::OwnTests;
use crate::Context;
use repok_harness::suite::{Builder, Built, Health, Sites, Surveyed, TestRunner};
use repok_model::cargo::OwnTest;
use repok_model::{Error, ErrorKind, Result, counted};

/// Each test is run this many times, so that a flaky one shows.
const RUNS: u64 = 3;

/// How many of the last lines of a failing test's output are shown.
const SHOWN_LINES: usize = 20;

struct Failing<'a> {
    test: &'a OwnTest,
    output: &'a str,
}

/// Leaves in `built` the tests that the user wants, and runs them. It is an error if any fails.
pub fn survey(
    context: &Context,
    own_tests: &OwnTests,
    builder: &mut Builder,
    built: &mut Built,
    sites: Sites,
) -> Result<Vec<Surveyed>> {
    let selection = &own_tests.selection;
    let broken = built.broken.iter().map(|(test, _)| test);
    let names: Vec<String> = built
        .tests
        .iter()
        .chain(broken)
        .flat_map(OwnTest::names)
        .collect();
    if let Some(glob) = selection.skipped_tests.unused(&names) {
        context.warning(&format!("--skip-test `{glob}` names no test"), None);
    }
    built.retain(|test| selection.runs(test));

    let count = built.tests.len() as u64;
    let text = format!("the unmutated code with {}", counted(count, "test"));
    context.status("Testing", &text);
    let progress = context.progress("Testing", &own_tests.workspace.name, RUNS * count);
    let survey = TestRunner::new(builder, built)?.survey(sites, || progress.advance(1))?;

    let failing = failing_tests(built, &survey);
    if !failing.is_empty() {
        return Err(blame(context, builder, failing)?);
    }
    Ok(survey)
}

/// The tests that fail, and then those that do not even compile.
fn failing_tests<'a>(built: &'a Built, survey: &'a [Surveyed]) -> Vec<Failing<'a>> {
    let mut failing = Vec::new();
    for (test, surveyed) in built.tests.iter().zip(survey) {
        if let Health::Failing(output) = &surveyed.health {
            failing.push(Failing { test, output });
        }
    }
    for (test, output) in &built.broken {
        failing.push(Failing { test, output });
    }
    failing
}

/// The error for tests that fail unmutated. It blames only those that fail under plain cargo too.
fn blame(context: &Context, builder: &mut Builder, failing: Vec<Failing>) -> Result<Error> {
    context.status(
        "Testing",
        "with plain `cargo test`, to see whether that fails too",
    );
    let plain = builder.test_plainly()?;
    let (ours, theirs): (Vec<_>, Vec<_>) =
        failing.into_iter().partition(|it| plain.passes(it.test));

    if let Some(first) = theirs.first() {
        let tests = counted(theirs.len() as u64, "test");
        let heading = format!("the unmutated code fails {tests}, under plain `cargo test` too:");
        return Ok(listing(heading, &theirs).help(format!(
            "fix them, or leave them out with --skip-test '{}'. If they pass in your own folder, \
             they depend on something that repok's copy lacks: see docs/reference/builds.md",
            first.test.name
        )));
    }

    let tests = counted(ours.len() as u64, "test");
    let heading = format!("plain `cargo test` passes {tests} that cannot pass under repok:");
    Ok(listing(heading, &ours).help(format!(
        "the crate is not at fault; leave them out with --skip-test '{}'. Each test runs in a \
         process of its own, on instrumented code, within --memory-limit",
        ours[0].test.name
    )))
}

/// An error that names the tests, and shows what the first has printed.
fn listing(mut message: String, failing: &[Failing]) -> Error {
    for Failing { test, .. } in failing {
        message += &format!("\n  {}", test.full_name());
    }

    let first = &failing[0];
    let lines: Vec<&str> = first
        .output
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    message += "\nthe first says:";
    for line in &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
        message += &format!("\n  | {line}");
    }

    Error::new(ErrorKind::Build, message)
}
