//! Tasks for those who work on repok.
//!
//! - `cargo xtask test`: every test of every tier, and both ways of installing.
//! - `cargo xtask bench [NAME]…`: the benchmarks behind the figures in `docs/reference/figures.md`.

mod agreement;
mod checks;
mod measure;
mod peers;
mod rows;
mod scale;
mod search;
mod shortcuts;
mod suites;
mod symbolic;

use measure::{Usage, measure};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Each side is timed this many times, in turn, and the quickest of each counts.
const ROUNDS: usize = 3;

type Benchmark = fn(&Bench) -> Result;

const BENCHMARKS: [(&str, Benchmark); 12] = [
    ("search", search::count),
    ("jobs", search::jobs),
    ("store", search::store),
    ("shortcuts", shortcuts::shortcuts),
    ("methods", shortcuts::methods),
    ("mutate", suites::mutate),
    ("merge", suites::merge),
    ("rows", rows::rows),
    ("scale", scale::scale),
    ("symbolic", symbolic::symbolic),
    ("peers", peers::peers),
    ("strengthen", peers::strengthen),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");

    let outcome = match arguments.split_first() {
        Some((task, [])) if task == "test" => checks::run_all(&root),
        Some((task, names)) if task == "bench" => run_benchmarks(root, names),
        _ => Err(usage().into()),
    };
    if let Err(error) = outcome {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn usage() -> String {
    let benchmarks = BENCHMARKS.map(|(name, _)| name).join("|");
    format!("usage: cargo xtask test\n       cargo xtask bench [{benchmarks}]…")
}

/// Runs the benchmarks of these names, or all if none is named.
fn run_benchmarks(root: PathBuf, names: &[String]) -> Result {
    let is_known = |name: &String| BENCHMARKS.iter().any(|(known, _)| known == name);
    if !names.iter().all(is_known) {
        return Err(usage().into());
    }

    measure(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--bin=repok", "--target-dir=target"])
            .current_dir(&root),
    )?;

    let bench = Bench {
        root,
        scratch: tempfile::tempdir()?,
    };
    for (name, benchmark) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            benchmark(&bench)?;
        }
    }
    Ok(())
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
        let study = self.root.join("studies").join(name);
        std::fs::copy(study.join("Cargo.toml"), copy.join("Cargo.toml"))?;
        for file in std::fs::read_dir(study.join("src"))? {
            let file = file?;
            std::fs::copy(file.path(), copy.join("src").join(file.file_name()))?;
        }
        Ok(copy)
    }

    fn repok(&self, study: &Path, arguments: &str) -> Result<Usage> {
        measure(&mut self.command(study, arguments))
    }

    fn command(&self, study: &Path, arguments: &str) -> Command {
        let mut command = Command::new(self.root.join("target/release/repok"));
        command
            .args(arguments.split_whitespace())
            .arg("--quiet")
            .current_dir(study);
        command
    }
}

type Row = std::collections::HashMap<String, String>;

fn rows(text: &str) -> Result<Vec<Row>> {
    Ok(csv::Reader::from_reader(text.as_bytes())
        .into_deserialize()
        .collect::<std::result::Result<_, _>>()?)
}
