//! `repok compare` with no flag but the base: on releases that fix a bug, and on a crate against itself.

use super::bugs::{BUGS, make_it_build};
use super::functions::CRATES;
use super::{is_wanted, lay_out, number, text};
use crate::Result;
use crate::bench::{Bench, Row, parse_csv};
use crate::published::Release;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

/// What `compare` has said.
struct Compared {
    /// Each message of a difference, and of one that is shown apart.
    differences: Vec<Value>,
    summary: Value,
    /// With all the builds.
    seconds: f64,
}

pub fn fixes(bench: &Bench) -> Result {
    let mut bugs = parse_csv(BUGS)?;
    bugs.retain(|bug| is_wanted(&bug["crate"]) && !bug["fixed"].is_empty());

    let mut shown = 0;
    for bug in &bugs {
        print!("{} {} to {}: ", bug["crate"], bug["buggy"], bug["fixed"]);
        match shows(bench, bug) {
            Ok(is_shown) => shown += usize::from(is_shown),
            Err(error) => println!("{error}"),
        }
    }
    println!("{shown} of {} fixes are shown as differences", bugs.len());
    Ok(())
}

fn shows(bench: &Bench, bug: &Row) -> Result<bool> {
    let name = &bug["crate"];
    let folder = |version| lay_out(bench, &Release { name, version }, make_it_build);
    let compared = compare(bench, &folder(&bug["buggy"])?, &folder(&bug["fixed"])?)?;

    let is_of_bug = |difference: &&Value| {
        let said = described(difference);
        difference["kind"] == "difference"
            && bug["differs"].split(' ').all(|word| said.contains(word))
    };
    let found = compared.differences.iter().find(is_of_bug);
    println!(
        "{} in {:.0} s, among {} functions that differ",
        if found.is_some() {
            "shown"
        } else {
            "not shown"
        },
        compared.seconds,
        compared.summary["differs"],
    );
    if let Some(difference) = found {
        println!("{}", described(difference));
    }
    Ok(found.is_some())
}

pub fn unchanged(bench: &Bench) -> Result {
    let mut differences = 0;
    for release in CRATES.iter().filter(|release| is_wanted(release.name)) {
        let folder = lay_out(bench, release, |_| {})?;

        // A build script may change anything, so no function gets away with a sample.
        let base = bench.scratch().join(release.name);
        release.unpack_to(&base)?;
        if !base.join("build.rs").exists() {
            fs::write(base.join("build.rs"), "fn main() {}")?;
        }

        let compared = compare(bench, &base, &folder)?;
        let [same, untouched, functions] =
            ["same", "untouched", "functions"].map(|key| number(&compared.summary, key));
        println!(
            "{} {}: {} of {functions} functions are searched and the same, in {:.0} s",
            release.name,
            release.version,
            same - untouched,
            compared.seconds
        );
        for difference in &compared.differences {
            println!("{}", described(difference));
        }
        differences += compared.differences.len();
    }
    println!("{differences} differences in all");
    Ok(())
}

fn compare(bench: &Bench, base: &Path, folder: &Path) -> Result<Compared> {
    let log = folder.with_added_extension("log");
    let started = Instant::now();
    let mut child = (bench.exact_command(folder, "compare --message-format json --base"))
        .arg(base)
        .stdout(Stdio::piped())
        .stderr(File::create(&log)?)
        .spawn()?;

    let mut differences = Vec::new();
    let mut summary = None;
    for line in BufReader::new(child.stdout.take().ok_or("no output")?).lines() {
        let message: Value = serde_json::from_str(&line?)?;
        match text(&message, "kind") {
            "difference" | "minor-difference" => differences.push(message),
            "compared" => summary = Some(message),
            _ => {}
        }
    }
    child.wait()?;

    Ok(Compared {
        differences,
        summary: summary.ok_or_else(|| format!("nothing was compared; see {}", log.display()))?,
        seconds: started.elapsed().as_secs_f64(),
    })
}

fn described(difference: &Value) -> String {
    let [routine, input, before, after] =
        ["routine", "input", "before", "after"].map(|key| text(difference, key));
    format!("    `{routine}`: {input}\n        before: {before}\n        after:  {after}")
}
