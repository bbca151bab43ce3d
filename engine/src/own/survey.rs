//! Runs a crate's own tests unmutated.

use super::Own;
use crate::Context;
use repok_harness::suite::{Builder, Built, Health, Surveyed, TestRunner};
use repok_model::cargo::OwnTest;
use repok_model::{Error, ErrorKind, Result, counted};

/// The last lines of a failing test's output that are shown.
const SHOWN_LINES: usize = 20;

/// Leaves the tests that the user wants, and runs them unmutated. It is an error if any fails.
pub(super) fn survey(
    context: &Context,
    own: &Own,
    builder: &Builder,
    built: &mut Built,
    sites: u32,
) -> Result<Vec<Surveyed>> {
    let names = Vec::from_iter(
        built
            .tests
            .iter()
            .chain(built.broken.iter().map(|own| &own.0))
            .flat_map(OwnTest::names),
    );
    if let Some(glob) = own.selection.skipped_tests.unused(&names) {
        context.warning(&format!("--skip-test `{glob}` names no test"), None);
    }
    built.retain(|test| own.selection.runs(test));
    context.status(
        "Testing",
        &format!(
            "the unmutated code with {}",
            counted(built.tests.len() as u64, "test")
        ),
    );
    let progress = context.progress("Testing", &own.workspace.name, 3 * built.tests.len() as u64);
    let survey = TestRunner::new(builder, built)?.survey(sites, || progress.advance(1))?;
    let failing = built.tests.iter().zip(&survey).filter_map(|(test, own)| {
        if let Health::Failing(said) = &own.health {
            Some((test, said))
        } else {
            None
        }
    });
    let failing =
        Vec::from_iter(failing.chain(built.broken.iter().map(|(test, said)| (test, said))));
    let Some((first, said)) = failing.first() else {
        return Ok(survey);
    };
    let names = String::from_iter(
        failing
            .iter()
            .map(|(test, _)| format!("\n  {}", test.full_name())),
    );
    let lines = Vec::from_iter(said.lines().filter(|line| !line.trim().is_empty()));
    let said = String::from_iter(
        lines[lines.len().saturating_sub(SHOWN_LINES)..]
            .iter()
            .map(|line| format!("\n  | {line}")),
    );
    Err(Error::new(ErrorKind::Build, format!("the unmutated code fails {}:{names}\nthe first says:{said}", counted(failing.len() as u64, "test"))).help(format!(
        "fix them, or leave them out with --skip-test '{}'. Each runs alone, in a copy of the workspace, within --memory-limit",
        first.name
    )))
}
