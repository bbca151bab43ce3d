//! `cargo xtask test`: all that can be checked, including what takes too long for `.ci/run`.

use crate::Result;
use std::env;
use std::path::Path;
use std::process::Command;

/// Shell commands, which run in the repository's root.
const CHECKS: [&str; 3] = [
    "cargo test --workspace --locked --no-fail-fast -- --include-ignored",
    // With the workspace's own target directory and profile, no dependency is compiled again.
    "CARGO_TARGET_DIR=$PWD/target .ci/install git --debug",
    "CARGO_TARGET_DIR=$PWD/target .ci/install packages --debug",
];

/// What the ignored tests start, beside the toolchain.
const PROGRAMS: [&str; 7] = [
    "cargo-nextest",
    "chromium",
    "npm",
    "parallel",
    "pdflatex",
    "sqlite3",
    "valgrind",
];

/// Runs every check, even after one has failed, since a second try would take long.
pub fn run_all(root: &Path) -> Result {
    let missing: Vec<&str> = PROGRAMS
        .into_iter()
        .filter(|program| !is_on_path(program))
        .collect();
    if !missing.is_empty() {
        eprintln!(
            "warning: some tests will fail, because these are not on the PATH: {}",
            missing.join(", ")
        );
    }

    let mut failed = Vec::new();
    for check in CHECKS {
        eprintln!("$ {check}");
        let status = Command::new("sh")
            .args(["-c", check])
            .current_dir(root)
            .status()?;
        if !status.success() {
            failed.push(check);
        }
    }

    if !failed.is_empty() {
        return Err(format!("these checks failed:\n  {}", failed.join("\n  ")).into());
    }
    eprintln!("Every check passed.");
    Ok(())
}

fn is_on_path(program: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder.join(program).is_file())
}
