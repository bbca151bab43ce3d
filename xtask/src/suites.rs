//! Benchmarks of judging mutants and of storing large products.

use crate::measure::measure;
use crate::{Bench, ROUNDS, Result, rows};
use std::process::Command;

/// Judging every mutant of red-black `remove`, against one plain run of its full suite.
pub fn mutate(bench: &Bench) -> Result {
    let study = bench.study("red-black")?;
    let (source, plain) = (
        bench.scratch.path().join("plain.rs"),
        bench.scratch.path().join("plain"),
    );
    std::fs::write(
        &source,
        std::fs::read_to_string(study.join("src/lib.rs"))? + include_str!("../plain_run.rs"),
    )?;
    measure(
        Command::new("rustc")
            .args(["--edition=2024", "-Copt-level=3", "--cap-lints=allow", "-o"])
            .args([&plain, &source]),
    )?;
    bench.repok(
        &study,
        "generate suite.db --routine remove --scope 7 --bound i32=1..=14",
    )?;
    // This run builds the mutants, so that the timed ones only judge them.
    bench.repok(&study, "mutate suite.db")?;

    let (mut plain_seconds, mut judging_seconds, mut peak, mut plain_tests) =
        (f64::MAX, f64::MAX, 0.0, String::new());
    for _ in 0..ROUNDS {
        let output = measure(&mut Command::new(&plain))?.output;
        let (tests, seconds) = output
            .trim()
            .split_once(' ')
            .ok_or("the plain run printed no time")?;
        (plain_tests, plain_seconds) = (tests.into(), plain_seconds.min(seconds.parse()?));
        let judging = bench.repok(&study, "mutate suite.db")?;
        (judging_seconds, peak) = (
            judging_seconds.min(judging.cpu_seconds),
            judging.peak_megabytes.max(peak),
        );
    }
    let scores = bench
        .repok(&study, "report suite.db --table scores --format csv")?
        .output;
    let row = rows(&scores)?.pop().ok_or("there is no score")?;
    if row["tests"] != plain_tests {
        return Err(format!(
            "repok has {} tests, and the plain run {plain_tests}",
            row["tests"]
        )
        .into());
    }
    println!(
        "red-black remove: {} tests, {} mutants, {} alive",
        row["tests"], row["mutants"], row["alive"]
    );
    println!("  one plain run   {plain_seconds:6.2} CPU s");
    println!(
        "  every mutant    {judging_seconds:6.2} CPU s, {:.1} times the plain run, in {peak:.0} MB",
        judging_seconds / plain_seconds
    );
    Ok(())
}

/// Generating, storing and reducing the pairs of binomial heaps of scope 7.
pub fn merge(bench: &Bench) -> Result {
    let study = bench.study("binomial-heap")?;
    // This run builds the crate, so that the compiler's memory is not counted.
    bench.repok(&study, "generate warm.db --routine merge --scope 1")?;
    let mut steps = vec![bench.repok(
        &study,
        "generate suite.db --routine merge --scope 7 --bound i32=1..=7",
    )?];
    for options in ["", " --keep 10%", " --keep 1%"] {
        steps.push(bench.repok(
            &study,
            &format!("reduce suite.db --criterion counting{options}"),
        )?);
    }
    let (seconds, peak) = (
        steps.iter().map(|step| step.cpu_seconds).sum::<f64>(),
        steps
            .iter()
            .map(|step| step.peak_megabytes)
            .fold(0.0, f64::max),
    );
    let database = std::fs::metadata(study.join("suite.db"))?.len() as f64 / 1e6;
    println!(
        "binomial-heap merge: {seconds:.1} CPU s, {database:.1} MB of database, {peak:.0} MB of memory"
    );
    print!(
        "{}",
        bench.repok(&study, "report suite.db --table sizes")?.output
    );
    Ok(())
}
