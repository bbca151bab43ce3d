//! repok beside other mutation tools, on published crates with their own tests.
//!
//! The other tools are taken from the `PATH`, and cargo-gamma is left out if it is not there. Every tool starts from a fresh copy of the crate,
//! and is timed once.

use crate::bench::Bench;
use crate::measure::{Usage, measure_allowing};
use crate::published::{Release, SEMVER, STRSIM, cargo, is_wanted};
use crate::{Result, agreement};
use serde_json::Value;
use std::fs;
use std::path::Path;

/// The last three are small, and their doctests are much of what they cost to build.
const CRATES: [(Release, Doctests); 5] = [
    (STRSIM, Doctests::Run),
    (SEMVER, Doctests::Skip),
    (Release::new("heck", "0.5.0"), Doctests::Run),
    (Release::new("shlex", "1.3.0"), Doctests::Run),
    (Release::new("percent-encoding", "2.3.1"), Doctests::Run),
];

pub fn peers(bench: &Bench) -> Result {
    for (release, doctests) in CRATES.iter().filter(|(release, _)| is_wanted(release.name)) {
        compare_on(bench, release, *doctests)?;
    }
    Ok(())
}

/// Whether a crate's doctests judge its mutants.
#[derive(Clone, Copy, PartialEq)]
enum Doctests {
    Run,
    Skip,
}

fn compare_on(bench: &Bench, release: &Release, doctests: Doctests) -> Result {
    println!("{} {}", release.name, release.version);

    let copy = release.fetch(bench)?;
    let mutate = match doctests {
        Doctests::Run => "mutate --jobs 2",
        Doctests::Skip => "mutate --jobs 2 --no-doctests",
    };
    let repok = run_repok(bench, &copy, mutate)?;

    let outcomes = run_cargo_mutants(&release.fetch(bench)?, doctests, &repok)?;
    // cargo-mutants builds each mutant alone, so repok may too before the verdicts are compared.
    bench.repok(&copy, &format!("{mutate} --build-alone"))?;
    let mutants = bench.table(&copy, "--table mutants")?;
    agreement::compare(&copy, &mutants, &outcomes)?;

    // cargo-gamma runs no doctests. It also needs edition 2018.
    let has_gamma = cargo(&copy, "gamma --version").output()?.status.success();
    if doctests == Doctests::Skip && has_gamma {
        run_cargo_gamma(&release.fetch(bench)?, &repok)?;
    }
    Ok(())
}

/// Prints repok's row, and what it takes to run the same command again.
fn run_repok(bench: &Bench, copy: &Path, mutate: &str) -> Result<ToolRun> {
    let usage = bench.repok(copy, mutate)?;
    let rerun = bench.repok(copy, mutate)?;

    let scores = bench.table(copy, "--table scores")?;
    let judged = scores[0]["mutants"].parse()?;
    let run = ToolRun { judged, usage };
    println!("{}", run.row("repok"));
    println!(
        "  its own process: {:.0} MB; a rerun: {:.2} CPU s, {:.1}% of the first",
        run.usage.main_megabytes,
        rerun.cpu_seconds,
        100.0 * rerun.cpu_seconds / run.usage.cpu_seconds
    );
    Ok(run)
}

/// Prints cargo-mutants' row, and returns its `outcomes.json`.
fn run_cargo_mutants(copy: &Path, doctests: Doctests, repok: &ToolRun) -> Result<Value> {
    let arguments = match doctests {
        Doctests::Run => "mutants -j2",
        Doctests::Skip => "mutants -j2 --cargo-arg=--tests",
    };
    // It exits with 2 if a mutant was missed, and with 3 if one timed out.
    let usage = measure_allowing(&mut cargo(copy, arguments), &[2, 3])?;

    let outcomes = read_json(&copy.join("mutants.out/outcomes.json"))?;
    let judged = ["caught", "missed", "timeout"]
        .iter()
        .filter_map(|verdict| outcomes[verdict].as_u64())
        .sum();
    ToolRun { judged, usage }.print_beside("cargo-mutants", repok);
    Ok(outcomes)
}

/// Prints cargo-gamma's row.
fn run_cargo_gamma(copy: &Path, repok: &ToolRun) -> Result {
    let arguments = "gamma run --jobs 2 --no-relaunch --memory off --minimum-test-timeout 2";
    let usage = measure_allowing(&mut cargo(copy, arguments), &[1, 2])?;

    let report = read_json(&copy.join("target/cargo-gamma/gamma-report.json"))?;
    let mut judged = 0;
    for (_, file) in report["files"].as_object().into_iter().flatten() {
        for mutant in file["mutants"].as_array().into_iter().flatten() {
            let status = mutant["status"].as_str().unwrap_or_default();
            if ["Killed", "Survived", "Timeout", "NoCoverage"].contains(&status) {
                judged += 1;
            }
        }
    }
    ToolRun { judged, usage }.print_beside("cargo-gamma", repok);
    Ok(())
}

fn read_json(path: &Path) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

/// One tool's run on one crate. The tools make different mutants, so times compare per mutant.
struct ToolRun {
    /// The number of mutants that got a verdict.
    judged: u64,
    usage: Usage,
}

impl ToolRun {
    fn seconds_per_mutant(&self) -> f64 {
        self.usage.cpu_seconds / self.judged as f64
    }

    fn row(&self, tool: &str) -> String {
        format!(
            "  {tool:14} {:5} judged {:7.1} CPU s {:7.1} wall s {:7.1} CPU ms each",
            self.judged,
            self.usage.cpu_seconds,
            self.usage.wall_seconds,
            self.seconds_per_mutant() * 1e3
        )
    }

    fn print_beside(&self, tool: &str, repok: &ToolRun) {
        let ratio = self.seconds_per_mutant() / repok.seconds_per_mutant();
        println!("{}, {ratio:.1} times repok's", self.row(tool));
    }
}
