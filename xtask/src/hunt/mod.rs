//! `repok run` with no flag, on published crates that have no checker.
//!
//! `bugs` asks whether it reports known bugs, and `functions` how much of a mature crate it tests.
//! `versions` gives the same crates to `repok compare`.

mod bugs;
mod functions;
mod versions;
mod written;

pub use bugs::bugs;
pub use functions::functions;
pub use versions::{fixes, unchanged};

use crate::Result;
use crate::bench::Bench;
use crate::published::{Release, is_wanted};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::Instant;
use toml::Table;

/// Below the repository. The crates stay there, with their written tests, for a reader to look at.
const WORK_FOLDER: &str = "target/crates/hunt";

/// How much of a run is waited for.
#[derive(Clone, Copy, PartialEq)]
enum Until {
    /// It is interrupted once every function has been tried.
    Findings,
    End,
}

/// What `run` has said.
struct Hunted {
    /// Each message of a failure or a suspicion.
    findings: Vec<Value>,
    /// The message that sums up the functions.
    summary: Value,
    /// The one that sets the recommended suite beside the crate's own tests, if it came to that.
    suite: Option<Value>,
    /// From the end of the first build to the end of the run. The later builds count.
    seconds: f64,
    status: ExitStatus,
}

/// The folder of a release. `mend` changes its manifest when it is first laid out.
fn lay_out(bench: &Bench, release: &Release, mend: impl Fn(&mut Table)) -> Result<PathBuf> {
    let work = bench.root().join(WORK_FOLDER);
    let folder = work.join(format!("{}-{}", release.name, release.version));
    if folder.exists() {
        return Ok(folder);
    }

    fs::create_dir_all(&work)?;
    // Otherwise this repository's settings would count as those of each crate.
    fs::write(work.join("rustfmt.toml"), "")?;
    release.unpack_to(&folder)?;
    let manifest_path = folder.join("Cargo.toml");
    let mut manifest: Table = fs::read_to_string(&manifest_path)?.parse()?;
    mend(&mut manifest);
    fs::write(manifest_path, manifest.to_string())?;

    // An old release that denies all warnings has gained some with each compiler since.
    let root = fs::read_to_string(folder.join("src/lib.rs")).unwrap_or_default();
    if root.contains("#![deny(warnings)]") {
        fs::write(
            folder.join("src/lib.rs"),
            root.replace("#![deny(warnings)]", ""),
        )?;
    }
    Ok(folder)
}

fn hunt(bench: &Bench, folder: &Path, until: Until) -> Result<Hunted> {
    let log = folder.with_added_extension("log");
    let mut child = (bench.exact_command(folder, "run --message-format json"))
        .stdout(Stdio::piped())
        .stderr(File::create(&log)?)
        .spawn()?;

    let mut findings = Vec::new();
    let mut searched = None;
    let mut suite = None;
    for line in BufReader::new(child.stdout.take().ok_or("no output")?).lines() {
        let message: Value = serde_json::from_str(&line?)?;
        match message["kind"].as_str() {
            Some("failure" | "suspicion") => findings.push(message),
            Some("functions") => {
                if until == Until::Findings {
                    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT)?;
                }
                searched = Some((message, Instant::now()));
            }
            Some("recommended") => suite = Some(message),
            _ => {}
        }
    }
    let status = child.wait()?;

    let (summary, search_ended) =
        searched.ok_or_else(|| format!("repok tested nothing; see {}", log.display()))?;
    let search_seconds = summary["seconds"].as_f64().unwrap_or_default();
    Ok(Hunted {
        findings,
        summary,
        suite,
        seconds: search_seconds + search_ended.elapsed().as_secs_f64(),
        status,
    })
}

/// As in "failure: `jaro` panics at …", with the input on the next line.
fn described(finding: &Value) -> String {
    let [grade, routine, failure, input] =
        ["kind", "routine", "failure", "input"].map(|key| text(finding, key));
    format!("    {grade}: `{routine}` {failure}\n        {input}")
}

fn number(message: &Value, key: &str) -> u64 {
    message[key].as_u64().unwrap_or_default()
}

fn text<'a>(message: &'a Value, key: &str) -> &'a str {
    message[key].as_str().unwrap_or_default()
}
