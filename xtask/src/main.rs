//! `cargo xtask bench [mutate|merge]`: the benchmarks behind the figures in `docs/figures.md`.

mod measure;

use measure::{Usage, measure};
use std::path::{Path, PathBuf};
use std::process::Command;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each side is timed this many times, in turn, and the quickest of each counts.
const ROUNDS: usize = 3;

fn main() -> Result {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let benchmarks: &[fn(&Bench) -> Result] = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..]
    {
        ["bench"] => &[mutate, merge],
        ["bench", "mutate"] => &[mutate],
        ["bench", "merge"] => &[merge],
        _ => return Err("usage: cargo xtask bench [mutate|merge]".into()),
    };
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    measure(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--bin=repok", "--target-dir=target"])
            .current_dir(&root),
    )?;
    let bench = Bench { root, scratch: tempfile::tempdir()? };
    benchmarks.iter().try_for_each(|benchmark| benchmark(&bench))
}

struct Bench {
    root: PathBuf,
    scratch: tempfile::TempDir,
}

impl Bench {
    /// A copy of a study, outside the workspace.
    fn study(&self, name: &str) -> Result<PathBuf> {
        let copy = self.scratch.path().join(name);
        std::fs::create_dir_all(copy.join("src"))?;
        for file in ["Cargo.toml", "src/lib.rs"] {
            std::fs::copy(self.root.join("studies").join(name).join(file), copy.join(file))?;
        }
        Ok(copy)
    }

    fn repok(&self, study: &Path, arguments: &str) -> Result<Usage> {
        measure(
            Command::new(self.root.join("target/release/repok"))
                .args(arguments.split(' '))
                .arg("--quiet")
                .current_dir(study),
        )
    }
}

/// Judging every mutant of red-black `remove`, against one plain run of its full suite.
fn mutate(bench: &Bench) -> Result {
    let study = bench.study("red-black")?;
    let (source, plain) = (bench.scratch.path().join("plain.rs"), bench.scratch.path().join("plain"));
    std::fs::write(
        &source,
        std::fs::read_to_string(study.join("src/lib.rs"))? + include_str!("../plain_run.rs"),
    )?;
    measure(
        Command::new("rustc")
            .args(["--edition=2024", "-Copt-level=3", "--cap-lints=allow", "-o"])
            .args([&plain, &source]),
    )?;
    bench.repok(&study, "generate suite.db --routine remove --scope 7 --bound i32=1..=14")?;
    // This run builds the mutants, so that the timed ones only judge them.
    bench.repok(&study, "mutate suite.db")?;

    let (mut plain_seconds, mut judging_seconds, mut peak, mut plain_tests) =
        (f64::MAX, f64::MAX, 0.0, String::new());
    for _ in 0..ROUNDS {
        let output = measure(&mut Command::new(&plain))?.output;
        let (tests, seconds) = output.trim().split_once(' ').ok_or("the plain run printed no time")?;
        (plain_tests, plain_seconds) = (tests.into(), plain_seconds.min(seconds.parse()?));
        let judging = bench.repok(&study, "mutate suite.db")?;
        (judging_seconds, peak) =
            (judging_seconds.min(judging.cpu_seconds), judging.peak_megabytes.max(peak));
    }
    let scores = bench.repok(&study, "report suite.db --table scores --format csv")?.output;
    let mut rows = csv::Reader::from_reader(scores.as_bytes())
        .into_deserialize::<std::collections::HashMap<String, String>>();
    let row = rows.next().ok_or("there is no score")??;
    if row["tests"] != plain_tests {
        return Err(format!("repok has {} tests, and the plain run {plain_tests}", row["tests"]).into());
    }
    println!("red-black remove: {} tests, {} mutants, {} alive", row["tests"], row["mutants"], row["alive"]);
    println!("  one plain run   {plain_seconds:6.2} CPU s");
    println!(
        "  every mutant    {judging_seconds:6.2} CPU s, {:.1} times the plain run, in {peak:.0} MB",
        judging_seconds / plain_seconds
    );
    Ok(())
}

/// Generating, storing and reducing the pairs of binomial heaps of scope 7.
fn merge(bench: &Bench) -> Result {
    let study = bench.study("binomial-heap")?;
    // This run builds the crate, so that the compiler's memory is not counted.
    bench.repok(&study, "generate warm.db --routine merge --scope 1")?;
    let mut steps =
        vec![bench.repok(&study, "generate suite.db --routine merge --scope 7 --bound i32=1..=7")?];
    for options in ["", " --keep 10%", " --keep 1%"] {
        steps.push(bench.repok(&study, &format!("reduce suite.db --criterion counting{options}"))?);
    }
    let (seconds, peak) = (
        steps.iter().map(|step| step.cpu_seconds).sum::<f64>(),
        steps.iter().map(|step| step.peak_megabytes).fold(0.0, f64::max),
    );
    let database = std::fs::metadata(study.join("suite.db"))?.len() as f64 / 1e6;
    println!("binomial-heap merge: {seconds:.1} CPU s, {database:.1} MB of database, {peak:.0} MB of memory");
    print!("{}", bench.repok(&study, "report suite.db --table sizes")?.output);
    Ok(())
}
