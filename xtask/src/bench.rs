//! What every benchmark works with: a build of repok, and a folder to run it in.

use crate::Result;
use crate::measure::{Usage, measure};
use repok_model::Location;
use repok_model::mutant::Mutant;
use repok_model::table::unguarded;
use std::collections::HashMap;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// Each side of a comparison is timed this many times, in turn, and its quickest time counts.
pub const ROUNDS: usize = 3;

/// A row of a CSV table, by the names of its columns.
pub type Row = HashMap<String, String>;

pub struct Bench {
    /// The repository.
    root: PathBuf,
    program: PathBuf,
    scratch: TempDir,
}

impl Bench {
    /// Builds the repok of the repository at `root`, unless `REPOK` gives the path of another.
    pub fn build(root: PathBuf) -> Result<Bench> {
        let program = match env::var_os("REPOK") {
            // The commands run in other folders.
            Some(program) => path::absolute(program)?,
            None => build_release(&root)?,
        };
        if !program.is_file() {
            return Err(format!("there is no program at {}", program.display()).into());
        }

        let scratch = tempfile::tempdir()?;
        Ok(Bench {
            root,
            program,
            scratch,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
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
        if study.join("repok.toml").exists() {
            fs::copy(study.join("repok.toml"), copy.join("repok.toml"))?;
        }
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

    /// A command of repok's that prints no progress.
    pub fn command(&self, folder: &Path, arguments: &str) -> Command {
        let mut command = self.exact_command(folder, arguments);
        command.arg("--quiet");
        command
    }

    /// A command of repok's with these arguments and no other.
    pub fn exact_command(&self, folder: &Path, arguments: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(arguments.split_whitespace())
            .current_dir(folder)
            .env_remove("CARGO_TARGET_DIR");
        command
    }
}

/// Returns the path of the program.
fn build_release(root: &Path) -> Result<PathBuf> {
    measure(
        Command::new(env!("CARGO"))
            .args(["build", "--release", "--bin=repok", "--target-dir=target"])
            .current_dir(root),
    )?;
    Ok(root.join("target/release/repok"))
}

/// The mutant in a row of the table `mutants`.
pub fn mutant_in(row: &Row) -> Result<Mutant> {
    Ok(Mutant {
        id: row["id"].clone().into(),
        location: Location {
            file: row["file"].clone(),
            line: row["line"].parse()?,
            column: row["column"].parse()?,
        },
        function: row["function"].clone(),
        operator: row["operator"].clone(),
        original: unguarded(&row["original"]).into(),
        replacement: unguarded(&row["replacement"]).into(),
    })
}

pub fn parse_csv(text: &str) -> Result<Vec<Row>> {
    let reader = csv::Reader::from_reader(text.as_bytes());
    let rows: csv::Result<Vec<Row>> = reader.into_deserialize().collect();
    Ok(rows?)
}

pub fn file_megabytes(path: &Path) -> Result<f64> {
    Ok(fs::metadata(path)?.len() as f64 / 1e6)
}
