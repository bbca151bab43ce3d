//! What every benchmark works with: a release build of repok, and a folder to run it in.

use crate::Result;
use crate::measure::{Usage, measure};
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use tempfile::TempDir;

/// Each side of a comparison is timed this many times, in turn, and its quickest time counts.
pub const ROUNDS: usize = 3;

/// A row of a CSV table, by the names of its columns.
pub type Row = HashMap<String, String>;

pub struct Bench {
    /// The repository.
    root: PathBuf,
    scratch: TempDir,
}

impl Bench {
    /// Builds the repok of the repository at `root`.
    pub fn build(root: PathBuf) -> Result<Bench> {
        measure(
            Command::new(env!("CARGO"))
                .args(["build", "--release", "--bin=repok", "--target-dir=target"])
                .current_dir(&root),
        )?;

        let scratch = tempfile::tempdir()?;
        Ok(Bench { root, scratch })
    }

    /// A folder outside the workspace, which is removed after the last benchmark.
    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// Copies a study out of the workspace, and returns the copy's folder.
    pub fn study(&self, name: &str) -> Result<PathBuf> {
        let study = self.root.join("studies").join(name);
        let copy = self.scratch().join(name);

        fs::create_dir_all(copy.join("src"))?;
        fs::copy(study.join("Cargo.toml"), copy.join("Cargo.toml"))?;
        for file in fs::read_dir(study.join("src"))? {
            let file = file?;
            fs::copy(file.path(), copy.join("src").join(file.file_name()))?;
        }
        Ok(copy)
    }

    /// Runs and measures a command of repok's, which has to succeed.
    pub fn repok(&self, folder: &Path, arguments: &str) -> Result<Usage> {
        measure(&mut self.command(folder, arguments))
    }

    /// The rows that a `report` command prints as CSV.
    pub fn table(&self, folder: &Path, arguments: &str) -> Result<Vec<Row>> {
        let report = self.repok(folder, &format!("report {arguments} --format csv"))?;
        parse_csv(&report.output)
    }

    pub fn command(&self, folder: &Path, arguments: &str) -> Command {
        let mut command = Command::new(self.root.join("target/release/repok"));
        command
            .args(arguments.split_whitespace())
            .arg("--quiet")
            .current_dir(folder);
        command
    }
}

pub fn parse_csv(text: &str) -> Result<Vec<Row>> {
    let reader = csv::Reader::from_reader(text.as_bytes());
    let rows: csv::Result<Vec<Row>> = reader.into_deserialize().collect();
    Ok(rows?)
}

pub fn file_megabytes(path: &Path) -> Result<f64> {
    Ok(fs::metadata(path)?.len() as f64 / 1e6)
}
