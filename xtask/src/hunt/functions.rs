//! How much of a mature crate is tested, and what is said to be wrong with it.
//!
//! Each finding is printed, since only a reader can tell a bug from a false alarm.

use super::{Hunted, Until, described, hunt, is_wanted, lay_out, number, written};
use crate::Result;
use crate::bench::Bench;
use crate::published::{HUMANTIME, Release, SEMVER, STRSIM};
use repok_model::mutant::Status;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The last five were picked once the search, the grades and the writer had been tuned on the others.
pub(super) const CRATES: [Release; 15] = [
    Release::new("arrayvec", "0.7.6"),
    Release::new("bit-vec", "0.8.0"),
    Release::new("bytesize", "1.3.3"),
    Release::new("hex", "0.4.3"),
    HUMANTIME,
    Release::new("lru", "0.12.5"),
    Release::new("num-integer", "0.1.46"),
    SEMVER,
    Release::new("shlex", "1.3.0"),
    STRSIM,
    Release::new("heck", "0.5.0"),
    Release::new("httpdate", "1.0.3"),
    Release::new("num-complex", "0.4.6"),
    Release::new("percent-encoding", "2.3.1"),
    Release::new("smallvec", "1.15.1"),
];

/// The sums over all crates.
#[derive(Default)]
struct Totals {
    functions: u64,
    tested: u64,
    branches: u64,
    covered: u64,
    seconds: Vec<f64>,
    errors: usize,
    /// The crates whose written suite passes every check and keeps every kill.
    clean_suites: usize,
    /// Those on which it kills more than the crate's own tests.
    stronger_suites: usize,
}

pub fn functions(bench: &Bench) -> Result {
    let mut totals = Totals::default();
    for release in CRATES.iter().filter(|release| is_wanted(release.name)) {
        println!("{} {}", release.name, release.version);
        if let Err(error) = try_crate(bench, release, &mut totals) {
            println!("  error: {error}");
            totals.errors += 1;
        }
    }

    totals.seconds.sort_by(f64::total_cmp);
    let median = totals.seconds.get(totals.seconds.len() / 2);
    println!(
        "In all: {} of {} functions, {} of {} branches, {} errors, a median of {:.0} s; \
         {} suites are clean, and {} kill more than the crate's own tests",
        totals.tested,
        totals.functions,
        totals.covered,
        totals.branches,
        totals.errors,
        median.unwrap_or(&0.0),
        totals.clean_suites,
        totals.stronger_suites,
    );
    Ok(())
}

fn try_crate(bench: &Bench, release: &Release, totals: &mut Totals) -> Result {
    let folder = lay_out(bench, release, |_| {})?;

    // An earlier run's builds and verdicts would be reused, and make this one look quick.
    let _ = fs::remove_dir_all(folder.join("target"));
    let hunted = hunt(bench, &folder, Until::End)?;
    add_search(&hunted, totals);

    // The code 1 says that a failure was found.
    let (Some(0 | 1), Some(suite)) = (hunted.status.code(), &hunted.suite) else {
        return Err(format!("no suite was made, and repok ended with {}", hunted.status).into());
    };
    let [tests, killed, by_own, mutants] =
        ["tests", "killed", "killed_by_own", "mutants"].map(|key| number(suite, key));
    let lost = suite["lost"]
        .as_array()
        .ok_or("no lost kills are listed")?
        .len();
    check_equivalents(bench, &folder)?;
    let failed = written::failed_checks(bench, &folder)?;
    println!(
        "  {tests} tests kill {killed} of {mutants} mutants, and the crate's own {} kill {by_own}; \
         {lost} kills are lost; checks that fail: {failed:?}",
        suite["own_tests"]
    );

    totals.clean_suites += usize::from(failed.is_empty() && lost == 0);
    totals.stronger_suites += usize::from(killed > by_own && !suite["own_tests"].is_null());
    Ok(())
}

/// The drawn tests have been run on the mutants that were proved equivalent, and must have killed none.
fn check_equivalents(bench: &Bench, folder: &Path) -> Result {
    let survivors = bench.table(folder, "--table survivors")?;
    let equivalent: BTreeSet<&String> = (survivors.iter())
        .filter(|row| row["worth"] == "equivalent")
        .map(|row| &row["mutant"])
        .collect();

    for row in bench.table(folder, "--table mutants")? {
        if equivalent.contains(&row["id"])
            && Status::named(&row["status"]).is_some_and(Status::is_killed)
        {
            return Err(format!(
                "the mutant {} is called equivalent, and is killed",
                row["id"]
            )
            .into());
        }
    }
    println!(
        "  {} mutants are proved equivalent, and no test kills one",
        equivalent.len()
    );
    Ok(())
}

fn add_search(hunted: &Hunted, totals: &mut Totals) {
    let [tested, functions, covered, branches] =
        ["tested", "functions", "covered", "branches"].map(|key| number(&hunted.summary, key));
    println!(
        "  {tested} of {functions} functions, {covered} of {branches} branches; \
         {:.0} s to the findings, {:.0} s to the end",
        hunted.summary["seconds"].as_f64().unwrap_or_default(),
        hunted.seconds
    );
    for finding in &hunted.findings {
        println!("{}", described(finding));
    }

    totals.functions += functions;
    totals.tested += tested;
    totals.branches += branches;
    totals.covered += covered;
    totals.seconds.push(hunted.seconds);
}
