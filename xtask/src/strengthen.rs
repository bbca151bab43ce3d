//! How many of the mutants that a published crate's tests miss are killed by `strengthen`.

use crate::Result;
use crate::bench::Bench;
use crate::measure::measure;
use crate::published::{Release, SEMVER, STRSIM, cargo};
use serde_json::Value;
use std::fs;
use std::path::Path;

/// Words from each of the reasons that `strengthen` gives for a mutant that it leaves alive.
const REASONS: [&str; 4] = [
    "did not tell",
    "did not reach",
    "no input could",
    "did not hold",
];

pub fn strengthen(bench: &Bench) -> Result {
    strengthen_crate(bench, &STRSIM)?;
    strengthen_crate(bench, &SEMVER)
}

fn strengthen_crate(bench: &Bench, release: &Release) -> Result {
    let copy = release.fetch(bench)?;
    bench.repok(&copy, "mutate")?;
    let usage = bench.repok(&copy, "strengthen -o tests/more.rs --message-format json")?;

    let mut messages: Vec<Value> = Vec::new();
    for line in usage.output.lines() {
        messages.push(serde_json::from_str(line)?);
    }

    run_written_tests(&copy)?;
    let confirmed = count_confirmed_kills(bench, &copy, &messages)?;

    let totals = messages.last().ok_or("strengthen said nothing")?;
    println!(
        "{}: {} tests kill {} of {}, {} through the solver, and {confirmed} are confirmed; \
         {:.0} CPU s",
        release.name,
        totals["tests"],
        totals["killed"],
        totals["alive"],
        totals["solved"],
        usage.cpu_seconds
    );
    for words in REASONS {
        let count = messages
            .iter()
            .filter_map(|message| message["left"].as_str())
            .filter(|reason| reason.contains(words))
            .count();
        println!("  {words}: {count}");
    }
    Ok(())
}

/// Checks that the written tests pass under plain cargo.
fn run_written_tests(copy: &Path) -> Result {
    // A published manifest lists its tests, and turns off the search for others.
    let manifest_path = copy.join("Cargo.toml");
    let manifest = fs::read_to_string(&manifest_path)?;
    fs::write(&manifest_path, manifest + "\n[[test]]\nname = \"more\"\n")?;

    measure(&mut cargo(copy, "test --quiet --test more"))?;
    Ok(())
}

/// How many of the kills that `messages` claim are also found by a fresh `mutate`.
fn count_confirmed_kills(bench: &Bench, copy: &Path, messages: &[Value]) -> Result<usize> {
    bench.repok(copy, "mutate --no-reuse")?;
    let mut killed = bench.table(copy, "--table mutants")?;
    killed.retain(|mutant| matches!(mutant["status"].as_str(), "killed" | "timeout" | "crashed"));

    let confirmed = messages
        .iter()
        .filter(|message| message["killed_by"].is_string())
        .filter(|claim| killed.iter().any(|mutant| claim["id"] == mutant["id"]));
    Ok(confirmed.count())
}
