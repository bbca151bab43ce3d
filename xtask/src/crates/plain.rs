//! What plain `cargo test` says of a crate, with or without an edit. repok plays no part here.
//!
//! The answers depend only on the crate and the toolchain, so each is kept in a file.

use crate::Result;
use crate::measure::{measure, measure_regardless};
use crate::published::{cargo, run_in};
use repok_model::id::Digest;
use repok_model::mutant::Mutant;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// An edit can make a test grow without end. This is also repok's default limit.
const MEMORY_KILOBYTES: u32 = 2048 * 1024;

/// Ends a process that spins. Unedited, no test program of a sampled crate takes a tenth of this,
/// and unlike wall time it does not depend on the machine's load.
const CPU_SECONDS: u32 = 5;

/// Ends a run that blocks.
const WALL_SECONDS: u32 = 180;

/// How libtest ends the lines of doctests that are compiled and not run.
const NOT_RUN: [&str; 2] = [" - compile ... ok", " - compile fail ... ok"];

/// What became of an edit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passes,
    /// A test fails, crashes or hangs.
    Fails,
    DoesNotCompile,
}

impl Outcome {
    const ALL: [Outcome; 3] = [Outcome::Passes, Outcome::Fails, Outcome::DoesNotCompile];

    pub fn words(self) -> &'static str {
        match self {
            Outcome::Passes => "passes",
            Outcome::Fails => "fails",
            Outcome::DoesNotCompile => "does not compile",
        }
    }
}

/// Answers of one toolchain about one crate.
pub struct Answers {
    folder: PathBuf,
}

impl Answers {
    /// Opens those that are kept below the crate's `folder`.
    pub fn open(folder: &Path) -> Result<Answers> {
        let version = measure(Command::new("rustc").arg("--version"))?.output;
        let toolchain: String = Digest::of([version]).finish();

        let folder = folder.join(format!("plain-{toolchain}"));
        fs::create_dir_all(&folder)?;
        Ok(Answers { folder })
    }

    /// What became of this edit, if it has been tried.
    pub fn recall(&self, edit: &Mutant) -> Option<Outcome> {
        let words = fs::read_to_string(self.file_of(edit)).ok()?;
        let mut outcomes = Outcome::ALL.into_iter();
        outcomes.find(|outcome| outcome.words() == words)
    }

    pub fn keep(&self, edit: &Mutant, outcome: Outcome) -> Result {
        Ok(fs::write(self.file_of(edit), outcome.words())?)
    }

    /// The name follows from the edit itself, so that it does not rest on repok's ids.
    fn file_of(&self, edit: &Mutant) -> PathBuf {
        let place = edit.location.to_string();
        let name: String = Digest::of([&place, &edit.original, &edit.replacement]).finish();
        self.folder.join(name)
    }
}

/// How many tests cargo runs and passes in `source`. It is an error if any fails.
pub fn passed_tests(source: &Path, folder: &Path) -> Result<usize> {
    let report = Answers::open(folder)?.folder.join("unedited");
    if !report.exists() {
        let log = folder.join("cargo.log");
        let usage = measure_regardless(cargo(source, "test").stderr(File::create(&log)?))?;
        if !usage.status.success() {
            fs::write(&log, usage.output + &fs::read_to_string(&log)?)?;
            return Err(format!("plain `cargo test` fails; see {}", log.display()).into());
        }
        fs::write(&report, usage.output)?;
    }
    count_passed(&fs::read_to_string(report)?)
}

/// Counts the tests that ran in what `cargo test` printed.
fn count_passed(report: &str) -> Result<usize> {
    let mut passed = 0;
    let mut not_run = 0;
    for line in report.lines() {
        if let Some(totals) = line.strip_prefix("test result: ok. ") {
            let (count, _) = totals.split_once(' ').ok_or("a total has no number")?;
            passed += count.parse::<usize>()?;
        } else if NOT_RUN.iter().any(|ending| line.ends_with(ending)) {
            not_run += 1;
        }
    }
    Ok(passed - not_run)
}

/// Makes an edit in `copy`, tests it, and takes it back.
pub fn try_edit(copy: &Path, edit: &Mutant) -> Result<Outcome> {
    let path = copy.join(&edit.location.file);
    let text = fs::read_to_string(&path)?;
    let Some(edited) = edit.applied(&text) else {
        return Err(format!("`{}` is not at {}", edit.original, edit.location).into());
    };

    fs::write(&path, edited)?;
    let outcome = test(copy);
    fs::write(&path, text)?;
    outcome
}

/// Builds the crate in `copy`, and runs its tests within the limits.
pub fn test(copy: &Path) -> Result<Outcome> {
    if !succeeds(&mut cargo(copy, "test --no-run"))? {
        return Ok(Outcome::DoesNotCompile);
    }

    // `timeout` ends the whole process group.
    let script = format!(
        "ulimit -c 0 && ulimit -d {MEMORY_KILOBYTES} && ulimit -t {CPU_SECONDS} && \
         exec timeout --signal=KILL {WALL_SECONDS} \"$0\" test"
    );
    let mut limited = Command::new("sh");
    limited.args(["-c", &script, env!("CARGO")]);
    if succeeds(run_in(&mut limited, copy))? {
        Ok(Outcome::Passes)
    } else {
        Ok(Outcome::Fails)
    }
}

/// An edit can make a test print without end, so nothing is read.
fn succeeds(command: &mut Command) -> Result<bool> {
    command
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    Ok(command.status()?.success())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_of_all_programs_count_unless_they_were_not_run() {
        let report = "\
test one ... ok
test two - should panic ... ok
test three ... ignored
test result: ok. 2 passed; 0 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.00s
test src/lib.rs - a (line 1) ... ok
test src/lib.rs - b (line 5) - compile ... ok
test src/lib.rs - c (line 9) - compile fail ... ok
test result: ok. 3 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.31s
";
        assert_eq!(count_passed(report).unwrap(), 3);
    }
}
