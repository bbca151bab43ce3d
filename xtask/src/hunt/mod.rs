//! `repok run` with no flag, on published crates that have no checker.
//!
//! `bugs` asks whether it reports known bugs, and `functions` how much of a mature crate it tests.

mod bugs;
mod functions;

pub use bugs::bugs;
pub use functions::functions;

use crate::Result;
use crate::bench::Bench;
use crate::published::Release;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use toml::Table;

/// Below the repository. The crates stay there, so that a second run needs no download.
const WORK_FOLDER: &str = "target/crates/hunt";

/// What `run` has said by the time that it turns to mutants.
struct Hunted {
    /// Each message of a failure or a suspicion.
    findings: Vec<Value>,
    /// The message that sums up the functions.
    summary: Value,
}

/// The folder of a release. `mend` changes its manifest when it is first laid out.
fn lay_out(bench: &Bench, release: &Release, mend: impl Fn(&mut Table)) -> Result<PathBuf> {
    let work = bench.root().join(WORK_FOLDER);
    let folder = work.join(format!("{}-{}", release.name, release.version));
    if folder.exists() {
        return Ok(folder);
    }

    fs::create_dir_all(&work)?;
    release.unpack_to(&folder)?;
    let manifest_path = folder.join("Cargo.toml");
    let mut manifest: Table = fs::read_to_string(&manifest_path)?.parse()?;
    mend(&mut manifest);
    fs::write(manifest_path, manifest.to_string())?;
    Ok(folder)
}

/// Runs until every function has been tried, and then interrupts the scoring.
fn hunt(bench: &Bench, folder: &Path) -> Result<Hunted> {
    let log = folder.with_added_extension("log");
    let mut child = (bench.exact_command(folder, "run --message-format json"))
        .stdout(Stdio::piped())
        .stderr(File::create(&log)?)
        .spawn()?;

    let mut findings = Vec::new();
    let mut summary = None;
    for line in BufReader::new(child.stdout.take().ok_or("no output")?).lines() {
        let message: Value = serde_json::from_str(&line?)?;
        match message["kind"].as_str() {
            Some("failure" | "suspicion") => findings.push(message),
            Some("functions") => {
                kill(Pid::from_raw(child.id() as i32), Signal::SIGINT)?;
                summary = Some(message);
            }
            _ => {}
        }
    }
    child.wait()?;

    let summary = summary.ok_or_else(|| format!("repok tested nothing; see {}", log.display()))?;
    Ok(Hunted { findings, summary })
}

/// As in "failure: `jaro` panics at …", with the input on the next line.
fn described(finding: &Value) -> String {
    let [grade, routine, failure, input] =
        ["kind", "routine", "failure", "input"].map(|key| text(finding, key));
    format!("    {grade}: `{routine}` {failure}\n        {input}")
}

fn text<'a>(message: &'a Value, key: &str) -> &'a str {
    message[key].as_str().unwrap_or_default()
}

/// Whether a crate is among those that `CRATES` lists with commas, if that is set.
fn is_wanted(name: &str) -> bool {
    let listed = std::env::var("CRATES");
    listed.map_or(true, |names| names.split(',').any(|other| other == name))
}
