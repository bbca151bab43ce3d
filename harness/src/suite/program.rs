//! One program of tests, as cargo would have run it: its name, its kind and its arguments.

use crate::cargo::Attempt;
use crate::control::Control;
use crate::tools::Record;
use crate::{files, process};
use cargo_metadata::Target;
use repok_model::{Error, ErrorKind, Result};
use std::time::Duration;

/// How long a test program may take to list its tests.
const LISTING_TIME: Duration = Duration::from_secs(60);

pub(super) struct Program {
    pub(super) record: Record,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// It has Rust's test harness, which takes the names of the tests to run.
    Harness,
    /// It has `harness = false` and a `main` of its own, and counts as one test.
    Whole,
    Doctest {
        should_panic: bool,
    },
}

impl Program {
    /// The tests that `cargo test` would run with the user's arguments. `name` is the program's.
    pub(super) fn tests(
        &self,
        name: &str,
        user_arguments: &[String],
        control: &Control,
    ) -> Result<Vec<String>> {
        if self.kind != Kind::Harness {
            return Ok(vec!["main".into()]);
        }

        let filters = filters_among(user_arguments);
        let mut tests = self.list(name, &filters, &[], control)?;

        // The harness lists the ignored tests with the others, and does not mark them.
        let runs_ignored = filters.contains(&"--ignored") || filters.contains(&"--include-ignored");
        if !runs_ignored {
            let ignored = self.list(name, &filters, &["--ignored"], control)?;
            tests.retain(|test| !ignored.contains(test));
        }
        Ok(tests)
    }

    fn list(
        &self,
        name: &str,
        filters: &[&str],
        more_flags: &[&str],
        control: &Control,
    ) -> Result<Vec<String>> {
        let failed = |error| Error::io("list the tests of", name, error);
        let output = tempfile::tempfile().map_err(failed)?;

        let mut command = self.record.command();
        command
            .args(["--list", "--format=terse"])
            .args(filters)
            .args(more_flags)
            .stdout(output.try_clone().map_err(failed)?)
            .stderr(output.try_clone().map_err(failed)?);
        let status = process::run(&mut command, control, Some(LISTING_TIME))?;

        let output = files::read_back(output).map_err(failed)?;
        let output = String::from_utf8_lossy(&output);
        if !status.is_some_and(|status| status.success()) {
            let kind = match filters {
                [] => ErrorKind::Build,
                _ => ErrorKind::Usage,
            };
            let message = format!("`{name}` does not list its tests: {}", output.trim());
            let help = "after `--`, give only what `cargo test --` takes";
            return Err(Error::new(kind, message).help(help));
        }

        let tests = output.lines().filter_map(|line| {
            line.strip_suffix(": test")
                .or(line.strip_suffix(": benchmark"))
        });
        Ok(tests.map(String::from).collect())
    }
}

impl Kind {
    /// Cargo's messages do not say whether a target has the harness, but the compiler's flags do.
    pub(super) fn of(target: &Target, attempt: &Attempt) -> Kind {
        let mut calls = attempt.compilations_of(target).peekable();
        let is_known = calls.peek().is_some();
        if is_known && !calls.any(|call| call.words.iter().any(|word| word == "--test")) {
            return Kind::Whole;
        }
        Kind::Harness
    }
}

/// The name of a target's program of tests, as nextest has it: `shop` for the library of that
/// package, `shop::cart` for `tests/cart.rs`, and `shop::bin/till` for a program.
pub(super) fn program_name(package: &str, target: &Target) -> String {
    if target.is_test() {
        format!("{package}::{}", target.name)
    } else if target.is_bin() || target.is_bench() || target.is_example() {
        format!("{package}::{}/{}", target.kind[0], target.name)
    } else {
        package.into()
    }
}

/// The user's arguments for the harness that say which tests are run. Those that say how they are
/// run and reported would clash with ours.
pub(super) fn filters_among(user_arguments: &[String]) -> Vec<&str> {
    let mut filters = Vec::new();
    let mut arguments = user_arguments.iter().map(String::as_str);
    while let Some(argument) = arguments.next() {
        match argument.split('=').next().unwrap_or_default() {
            "--test-threads" | "--format" | "--color" => {
                // Without `=`, the flag's value is the next argument.
                if !argument.contains('=') {
                    arguments.next();
                }
            }
            "--nocapture" | "--no-capture" | "--show-output" | "--quiet" | "-q" => {}
            _ => filters.push(argument),
        }
    }
    filters
}
