//! Benchmarks of judging mutants and of storing large products.

use crate::Result;
use crate::bench::{Bench, ROUNDS, file_megabytes};
use crate::measure::measure;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Judging every mutant of red-black `remove`, against one plain run of its full suite.
pub fn mutate(bench: &Bench) -> Result {
    let study = bench.study("red-black")?;
    let plain_run = compile_plain_run(bench, &study)?;
    bench.repok(
        &study,
        "generate suite.db --routine remove --scope 7 --bound i32=1..=14",
    )?;
    // This run builds the mutants, so that the timed ones only judge them.
    bench.repok(&study, "mutate suite.db")?;

    let mut plain_tests = String::new();
    let mut plain_seconds = f64::MAX;
    let mut judging_seconds = f64::MAX;
    let mut peak = 0.0;
    for _ in 0..ROUNDS {
        let output = measure(&mut Command::new(&plain_run))?.output;
        let (tests, seconds) = output
            .trim()
            .split_once(' ')
            .ok_or("the plain run printed no time")?;
        plain_tests = tests.into();
        plain_seconds = plain_seconds.min(seconds.parse()?);

        let judging = bench.repok(&study, "mutate suite.db")?;
        judging_seconds = judging_seconds.min(judging.cpu_seconds);
        peak = judging.peak_megabytes.max(peak);
    }

    // The times compare only if both sides ran the same tests.
    let scores = bench.table(&study, "suite.db --table scores")?;
    let score = scores.last().ok_or("there is no score")?;
    let tests = &score["tests"];
    if *tests != plain_tests {
        return Err(format!("repok has {tests} tests, and the plain run {plain_tests}").into());
    }

    let ratio = judging_seconds / plain_seconds;
    println!(
        "red-black remove: {tests} tests, {} mutants, {} alive",
        score["mutants"], score["alive"]
    );
    println!("  one plain run   {plain_seconds:6.2} CPU s");
    println!(
        "  every mutant    {judging_seconds:6.2} CPU s, {ratio:.1} times the plain run, \
         in {peak:.0} MB"
    );
    Ok(())
}

/// Generating, storing and reducing the pairs of binomial heaps of scope 7.
pub fn merge(bench: &Bench) -> Result {
    let study = bench.study("binomial-heap")?;
    // This run builds the crate, so that the compiler's memory is not counted.
    bench.repok(&study, "generate warm.db --routine merge --scope 1")?;

    let mut seconds = 0.0;
    let mut peak = 0.0;
    for command in [
        "generate suite.db --routine merge --scope 7 --bound i32=1..=7",
        "reduce suite.db --criterion counting",
        "reduce suite.db --criterion counting --keep 10%",
        "reduce suite.db --criterion counting --keep 1%",
    ] {
        let usage = bench.repok(&study, command)?;
        seconds += usage.cpu_seconds;
        peak = usage.peak_megabytes.max(peak);
    }

    let size = file_megabytes(&study.join("suite.db"))?;
    println!(
        "binomial-heap merge: {seconds:.1} CPU s, {size:.1} MB of database, {peak:.0} MB of memory"
    );
    let sizes = bench.repok(&study, "report suite.db --table sizes")?;
    print!("{}", sizes.output);
    Ok(())
}

/// Compiles the study with the `main` of `plain_run.rs`, and returns the program. It runs the full
/// suite without repok, and prints the number of tests and their time.
fn compile_plain_run(bench: &Bench, study: &Path) -> Result<PathBuf> {
    let source = bench.scratch().join("plain.rs");
    let library = fs::read_to_string(study.join("src/lib.rs"))?;
    fs::write(&source, library + include_str!("../plain_run.rs"))?;

    let program = bench.scratch().join("plain");
    measure(
        Command::new("rustc")
            .args(["--edition=2024", "-Copt-level=3", "--cap-lints=allow", "-o"])
            .args([&program, &source]),
    )?;
    Ok(program)
}
