//! Checks the recommended suite as a maintainer's CI would.

use crate::Result;
use crate::bench::Bench;
use crate::measure::measure;
use crate::published::{cargo, remove_benchmarks, run_in};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const NAME: &str = "recommended";
const FILE: &str = "tests/recommended.rs";

/// The names of the checks that the suite of the last run in a `folder` fails. The file is left
/// beside that folder.
pub(super) fn failed_checks(bench: &Bench, folder: &Path) -> Result<Vec<&'static str>> {
    fs::create_dir_all(folder.join("tests"))?;
    bench.repok(folder, &format!("export --suite {NAME} -o {FILE}"))?;
    let kept = folder.with_added_extension("rs");
    fs::rename(folder.join(FILE), &kept)?;

    let copy = tempfile::tempdir_in(bench.scratch())?;
    let copy = copy.path();
    copy_with_test(folder, copy, &kept)?;

    let checks = [
        ("cargo test", passes(copy)?),
        ("rustfmt", is_formatted(copy)?),
        ("clippy", has_no_lint(copy)?),
    ];
    let failed = checks.into_iter().filter(|(_, holds)| !holds);
    Ok(failed.map(|(name, _)| name).collect())
}

/// The copy lacks the dev-dependencies, which take long to build and which the file never names.
fn copy_with_test(folder: &Path, copy: &Path, file: &Path) -> Result {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_name() != "target" {
            measure(Command::new("cp").arg("-R").arg(entry.path()).arg(copy))?;
        }
    }
    fs::copy(file, copy.join(FILE))?;
    remove_benchmarks(copy)?;

    let path = copy.join("Cargo.toml");
    let mut manifest: toml::Table = fs::read_to_string(&path)?.parse()?;
    manifest.retain(|key, _| key != "dev-dependencies" && key != "test");
    fs::write(path, format!("{manifest}\n[[test]]\nname = \"{NAME}\"\n"))?;
    Ok(())
}

fn passes(copy: &Path) -> Result<bool> {
    let mut test = cargo(copy, &format!("test --quiet --test {NAME}"));
    Ok(test.output()?.status.success())
}

/// The crate's other files need not be formatted, so only a difference in this one counts.
fn is_formatted(copy: &Path) -> Result<bool> {
    let mut check = Command::new(env!("CARGO"));
    run_in(&mut check, copy).args(["fmt", "--check", "--", "--files-with-diff"]);
    let output = check.output()?;

    let said = String::from_utf8([output.stdout, output.stderr].concat())?;
    Ok(!said.contains(FILE) && !said.contains("no such command"))
}

/// No lint may be found in the file, and it may not allow a whole group of them.
fn has_no_lint(copy: &Path) -> Result<bool> {
    let arguments = format!("clippy --test {NAME} --message-format json -- --cap-lints warn");
    let output = cargo(copy, &arguments).stderr(Stdio::null()).output()?;

    let mut has_lint = false;
    for line in String::from_utf8(output.stdout)?.lines() {
        let message: Value = serde_json::from_str(line)?;
        has_lint |= message["reason"] == "compiler-message" && message["target"]["name"] == NAME;
    }

    let text = fs::read_to_string(copy.join(FILE))?;
    let groups = ["clippy::all", "warnings", "unused,", "unused)"];
    let mut allowing = text.lines().filter(|line| line.contains("[allow("));
    let is_blanket = allowing.any(|line| groups.iter().any(|group| line.contains(group)));
    Ok(output.status.success() && !has_lint && !is_blanket)
}
