//! `cargo xtask crates`: does repok give the verdicts of `cargo test` on code that others wrote?
//!
//! Each published crate of `list` has to get a score with no flag, from as many tests as plain
//! cargo passes. On some, `sample` also makes edits in the source, and compares the verdicts.

mod list;
mod plain;
mod sample;
mod subject;

use crate::Result;
use crate::bench::{Bench, Row};
use crate::measure::measure_regardless;
use list::SUBJECTS;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use subject::Subject;

/// Of the whole list, this many crates may miss. Of crates that are asked for by name, none may.
const ALLOWED_MISSES: usize = 1;

/// The root manifest keeps this folder out of the workspace.
const WORK_FOLDER: &str = "target/crates";

/// What repok made of a crate.
struct Scored {
    /// The crate's row in the table `scores`.
    score: Row,
    cpu_seconds: f64,
    /// Everything that it printed.
    said: String,
}

/// Checks the crates of these names, or all if none is named.
pub fn check(root: PathBuf, names: &[String]) -> Result {
    let subjects = select(names)?;
    let work = root.join(WORK_FOLDER);
    let bench = Bench::build(root)?;

    println!(
        "{:28} {:5} {:>5} {:>7} {:>7} {:>6}",
        "crate", "kinds", "tests", "mutants", "score", "CPU s"
    );
    let mut missed = Vec::new();
    let mut disagreeing = Vec::new();
    for subject in &subjects {
        let folder = work.join(subject.label());
        let held = check_score(&bench, subject, &folder);
        if let Err(error) = &held {
            println!("{:28} MISSED: {error}", subject.label());
            missed.push(subject.name);
        }

        // A crate with no score has no verdicts, and so they do not agree.
        if subject.is_sampled && (held.is_err() || !sample::agrees(&bench, subject, &folder)?) {
            disagreeing.push(subject.name);
        }
    }

    let total = subjects.len();
    println!("{} of {total} crates hold", total - missed.len());

    let allowed_misses = if names.is_empty() { ALLOWED_MISSES } else { 0 };
    if missed.len() > allowed_misses {
        return Err(format!("these crates missed: {}", missed.join(", ")).into());
    }
    if !disagreeing.is_empty() {
        let crates = disagreeing.join(", ");
        return Err(format!("the sampled verdicts do not all agree on: {crates}").into());
    }
    Ok(())
}

fn select(names: &[String]) -> Result<Vec<&'static Subject>> {
    if names.is_empty() {
        return Ok(SUBJECTS.iter().collect());
    }

    let mut subjects = Vec::new();
    for name in names {
        let Some(subject) = SUBJECTS.iter().find(|subject| subject.name == name) else {
            let known = SUBJECTS.map(|subject| subject.name).join(", ");
            return Err(format!("`{name}` is not one of the crates: {known}").into());
        };
        subjects.push(subject);
    }
    Ok(subjects)
}

/// Prints a crate's row if it holds. The error says why it does not.
fn check_score(bench: &Bench, subject: &Subject, folder: &Path) -> Result {
    let source = folder.join("source");
    if !source.exists() {
        subject.lay_out(&source)?;
    }

    let passed = plain::passed_tests(&source, folder)?;
    let scored = run_repok(bench, &source, &folder.join("repok.log"))?;
    let score = &scored.score;

    if score["score"].is_empty() {
        return Err("repok judged no mutant, and so gave no score".into());
    }
    let tests: usize = score["tests"].parse()?;
    if tests != passed {
        return Err(format!("repok ran {tests} tests, and cargo passed {passed}").into());
    }
    // A test that always fails has ended the run. One that sometimes fails is only named.
    if let Some(line) = scored.said.lines().find(|line| line.contains("is flaky")) {
        return Err(line.into());
    }

    println!(
        "{:28} {:5} {tests:5} {:>7} {:>7} {:6.1}",
        subject.label(),
        subject.initials(),
        score["mutants"],
        score["score"],
        scored.cpu_seconds
    );
    Ok(())
}

/// Scores the crate in `source`, with nothing left of an earlier run, and keeps a `log`.
fn run_repok(bench: &Bench, source: &Path, log: &Path) -> Result<Scored> {
    let earlier_run = source.join("target/repok");
    if earlier_run.exists() {
        fs::remove_dir_all(earlier_run)?;
    }

    let mut mutate = bench.exact_command(source, "mutate --suite cargo");
    let usage = measure_regardless(mutate.stderr(File::create(log)?))?;
    let said = usage.output + &fs::read_to_string(log)?;
    fs::write(log, &said)?;
    if !usage.status.success() {
        return Err(format!("repok ended with {}; see {}", usage.status, log.display()).into());
    }

    let score = bench.table(source, "--table scores")?.pop();
    Ok(Scored {
        score: score.ok_or("repok stored no score")?,
        cpu_seconds: usage.cpu_seconds,
        said,
    })
}
