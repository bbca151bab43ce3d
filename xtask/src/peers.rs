//! Benchmarks on published crates with their own tests. The peers are taken from the `PATH`.

use crate::measure::{Usage, measure, measure_allowing};
use crate::{Bench, Result, agreement, rows};
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Each with whether its doctests judge. cargo-gamma runs none, and needs edition 2018.
const CRATES: [(&str, &str, bool); 2] = [("strsim", "0.11.1", true), ("semver", "1.0.28", false)];

/// A copy with nothing built, and without its benchmarks and what they depend on.
pub fn fetch(bench: &Bench, name: &str, version: &str) -> Result<PathBuf> {
    let (user, copy) = (
        tempfile::tempdir()?,
        tempfile::tempdir_in(bench.scratch.path())?
            .keep()
            .join(name),
    );
    fs::write(
        user.path().join("Cargo.toml"),
        format!(
            "[package]\nname = \"user\"\nedition = \"2024\"\n[lib]\npath = \"lib.rs\"\n[dependencies]\n{name} = \"={version}\""
        ),
    )?;
    let metadata: Value = serde_json::from_str(
        &measure(&mut cargo(
            user.path(),
            "metadata --quiet --format-version 1",
        ))?
        .output,
    )?;
    let package = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|own| own["name"] == name);
    let source = Path::new(
        package
            .and_then(|own| own["manifest_path"].as_str())
            .ok_or("no such crate")?,
    )
    .with_file_name("");
    measure(Command::new("cp").arg("-R").args([&source, &copy]))?;
    let mut manifest: toml::Table = fs::read_to_string(copy.join("Cargo.toml"))?.parse()?;
    manifest.retain(|key, _| key != "bench" && key != "target");
    fs::write(copy.join("Cargo.toml"), manifest.to_string())?;
    let _ = fs::remove_dir_all(copy.join("benches"));
    measure(&mut cargo(&copy, "fetch --quiet"))?;
    Ok(copy)
}

fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    command
        .args(arguments.split_whitespace())
        .current_dir(folder)
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("RUST_BACKTRACE");
    command
}

/// Prints a tool's row, and gives its CPU time for each mutant.
fn row(tool: &str, judged: u64, usage: &Usage, ours: Option<f64>) -> f64 {
    let each = usage.cpu_seconds / judged as f64;
    let ratio = ours
        .map(|ours| format!(", {:.1} times repok's", each / ours))
        .unwrap_or_default();
    println!(
        "  {tool:14} {judged:5} judged {:7.1} CPU s {:7.1} wall s {:7.1} CPU ms each{ratio}",
        usage.cpu_seconds,
        usage.wall_seconds,
        each * 1e3
    );
    each
}

/// Every tool starts from a copy of its own, and is timed once.
pub fn peers(bench: &Bench) -> Result {
    for (name, version, has_doctests) in CRATES {
        println!("{name} {version}");
        let (ours, command) = (
            fetch(bench, name, version)?,
            if has_doctests {
                "mutate --jobs 2"
            } else {
                "mutate --jobs 2 --no-doctests"
            },
        );
        let (first, again) = (bench.repok(&ours, command)?, bench.repok(&ours, command)?);
        let table = |name: &str| {
            rows(
                &bench
                    .repok(&ours, &format!("report --format csv --table {name}"))?
                    .output,
            )
        };
        let each = row(
            "repok",
            table("scores")?[0]["mutants"].parse()?,
            &first,
            None,
        );
        println!(
            "  its own process: {:.0} MB; a rerun: {:.2} CPU s, {:.1}% of the first",
            first.own_megabytes,
            again.cpu_seconds,
            100.0 * again.cpu_seconds / first.cpu_seconds
        );

        let theirs = fetch(bench, name, version)?;
        let usage = measure_allowing(
            &mut cargo(
                &theirs,
                if has_doctests {
                    "mutants -j2"
                } else {
                    "mutants -j2 --cargo-arg=--tests"
                },
            ),
            &[2, 3],
        )?;
        let outcomes: Value =
            serde_json::from_slice(&fs::read(theirs.join("mutants.out/outcomes.json"))?)?;
        row(
            "cargo-mutants",
            ["caught", "missed", "timeout"]
                .iter()
                .filter_map(|key| outcomes[key].as_u64())
                .sum(),
            &usage,
            Some(each),
        );
        bench.repok(&ours, &format!("{command} --build-alone"))?;
        agreement::compare(&ours, &table("mutants")?, &outcomes)?;

        if !has_doctests {
            let theirs = fetch(bench, name, version)?;
            let usage = measure_allowing(
                &mut cargo(
                    &theirs,
                    "gamma run --jobs 2 --no-relaunch --memory off --minimum-test-timeout 2",
                ),
                &[1, 2],
            )?;
            let report: Value = serde_json::from_slice(&fs::read(
                theirs.join("target/cargo-gamma/gamma-report.json"),
            )?)?;
            let mutants = report["files"]
                .as_object()
                .into_iter()
                .flatten()
                .flat_map(|file| file.1["mutants"].as_array().into_iter().flatten());
            let judged = mutants.filter(|own| {
                ["Killed", "Survived", "Timeout", "NoCoverage"]
                    .iter()
                    .any(|status| own["status"] == *status)
            });
            row("cargo-gamma", judged.count() as u64, &usage, Some(each));
        }
    }
    Ok(())
}

/// The written tests are run by plain cargo, and a fresh `mutate` has to confirm each kill.
pub fn strengthen(bench: &Bench) -> Result {
    for (name, version, _) in CRATES {
        let copy = fetch(bench, name, version)?;
        bench.repok(&copy, "mutate")?;
        let usage = bench.repok(&copy, "strengthen -o tests/more.rs --message-format json")?;
        let lines = usage
            .output
            .lines()
            .map(serde_json::from_str)
            .collect::<std::result::Result<Vec<Value>, _>>()?;
        fs::write(
            copy.join("Cargo.toml"),
            fs::read_to_string(copy.join("Cargo.toml"))? + "\n[[test]]\nname = \"more\"\n",
        )?;
        measure(&mut cargo(&copy, "test --quiet --test more"))?;
        bench.repok(&copy, "mutate --no-reuse")?;
        let mutants = rows(
            &bench
                .repok(&copy, "report --format csv --table mutants")?
                .output,
        )?;
        let is_killed = |claim: &&Value| {
            mutants.iter().any(|row| {
                claim["id"] == row["id"]
                    && ["killed", "timeout", "crashed"].contains(&&*row["status"])
            })
        };
        let confirmed = lines
            .iter()
            .filter(|line| line["killed_by"].is_string())
            .filter(is_killed)
            .count();
        let last = lines.last().ok_or("strengthen said nothing")?;
        println!(
            "{name}: {} tests kill {} of {}, {} through the solver, and {confirmed} are confirmed; {:.0} CPU s",
            last["tests"], last["killed"], last["alive"], last["solved"], usage.cpu_seconds
        );
        for words in [
            "did not tell",
            "did not reach",
            "no input could",
            "did not hold",
        ] {
            println!(
                "  {words}: {}",
                lines
                    .iter()
                    .filter(|line| line["left"].as_str().is_some_and(|why| why.contains(words)))
                    .count()
            );
        }
    }
    Ok(())
}
