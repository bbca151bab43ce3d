//! Tasks for those who work on repok.
//!
//! - `cargo xtask test`: every test of every tier, and both ways of installing.
//! - `cargo xtask bench [NAME]…`: the benchmarks behind `docs/reference/figures.md`.
//! - `cargo xtask crates [NAME]…`: repok beside plain `cargo test`, on published crates.

#![forbid(unsafe_code)]

mod agreement;
mod bench;
mod checks;
mod crates;
mod floats;
mod hunt;
mod korat;
mod large;
mod measure;
mod peers;
mod published;
mod rows;
mod scale;
mod search;
mod shortcuts;
mod strengthen;
mod suites;
mod survivors;
mod symbolic;
mod threads;

use bench::Bench;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

type Benchmark = fn(&Bench) -> Result;

const BENCHMARKS: [(&str, Benchmark); 21] = [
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
    ("libm", floats::libm),
    ("flight", floats::flight),
    ("threads", threads::threads),
    ("peers", peers::peers),
    ("large", large::large),
    ("survivors", survivors::survivors),
    ("strengthen", strengthen::strengthen),
    ("bugs", hunt::bugs),
    ("functions", hunt::functions),
    ("fixes", hunt::fixes),
    ("unchanged", hunt::unchanged),
];

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("");

    let outcome = match arguments.split_first() {
        Some((task, [])) if task == "test" => checks::run_all(&root),
        Some((task, names)) if task == "bench" => run_benchmarks(root, names),
        Some((task, names)) if task == "crates" => crates::check(root, names),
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
    let tasks = ["test", &format!("bench [{benchmarks}]…"), "crates [NAME]…"];
    format!("usage: cargo xtask {}", tasks.join("\n       cargo xtask "))
}

/// Runs the benchmarks of these names, or all if none is named.
fn run_benchmarks(root: PathBuf, names: &[String]) -> Result {
    let is_known = |name: &String| BENCHMARKS.iter().any(|(known, _)| known == name);
    if !names.iter().all(is_known) {
        return Err(usage().into());
    }

    let bench = Bench::build(root)?;
    for (name, benchmark) in BENCHMARKS {
        if names.is_empty() || names.iter().any(|wanted| wanted == name) {
            benchmark(&bench)?;
        }
    }
    Ok(())
}
