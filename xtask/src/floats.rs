//! The solver on code that computes with floats, beside random inputs.

use crate::Result;
use crate::bench::{Bench, Row};
use crate::measure::{Usage, measure_allowing};
use crate::published::Release;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Stdio;

const LIBM: Release = Release::new("libm", "0.2.8");

/// Those of double precision that Sun's libm has too, and that have a branch.
const FUNCTIONS: &str = "acos acosh asin asinh atan atan2 atanh cbrt ceil cos cosh erf erfc exp expm1 \
    floor fmod hypot ilogb j0 j1 lgamma_r log log10 log1p modf nextafter pow remquo rint scalbn sin sinh \
    sqrt tan tanh y0 y1";

/// Random inputs for one function, and for the flight controller.
const DRAWS: u64 = 100_000;

/// The branches of all functions, each by its place and its text. Many share helpers, such as the
/// reduction of an angle, and no one caller can take all of a helper's branches.
#[derive(Default)]
struct Totals {
    /// Those that the solver has not shown to be infeasible.
    feasible: BTreeSet<String>,
    solved: BTreeSet<String>,
    drawn: BTreeSet<String>,
}

pub fn libm(bench: &Bench) -> Result {
    let folder = LIBM.fetch(bench)?;
    let mut totals = Totals::default();
    let mut seconds = Vec::new();

    println!(
        "function, CPU time, branches with its helpers' | covered by the solver, and at random"
    );
    for function in FUNCTIONS.split_whitespace() {
        let routine = format!("--routine {function}");
        let [solved, drawn] = ["solved.db", "drawn.db"].map(|it| format!("{function}-{it}"));

        // The first run builds the crate.
        let solve = format!("{routine} --method symbolic");
        generate(bench, &folder, &solved, &format!("{solve} --max-queries 0"))?;
        let usage = generate(bench, &folder, &solved, &solve)?;
        draw(
            bench,
            &folder,
            &drawn,
            &format!("{routine} {}", random_floats(function)),
        )?;

        let branches = table(bench, &folder, &solved, "branches")?;
        let feasible = identities(branches.iter().filter(|it| it["status"] != "infeasible"));
        let solved = identities(covered(&branches));
        let drawn = identities(covered(&table(bench, &folder, &drawn, "branches")?));
        println!(
            "{function:10} {:5.1} s {:4} | {:4} {:4}",
            usage.cpu_seconds,
            feasible.len(),
            solved.len(),
            drawn.len()
        );

        seconds.push(usage.cpu_seconds);
        totals.feasible.extend(feasible);
        totals.solved.extend(solved);
        totals.drawn.extend(drawn);
    }

    for missed in totals.feasible.difference(&totals.solved) {
        println!("missed: {missed}");
    }
    let mean = seconds.iter().sum::<f64>() / seconds.len() as f64;
    let most = seconds.iter().copied().fold(0.0, f64::max);
    println!(
        "{} functions, {} branches: {} solved, {} at random; {mean:.1} s each, at most {most:.1} s",
        seconds.len(),
        totals.feasible.len(),
        totals.solved.len(),
        totals.drawn.len()
    );
    Ok(())
}

fn identities<'a>(branches: impl Iterator<Item = &'a Row>) -> BTreeSet<String> {
    let identity = |row: &Row| {
        ["file", "line", "column", "branch"]
            .map(|it| &*row[it])
            .join(":")
    };
    branches.map(identity).collect()
}

pub fn flight(bench: &Bench) -> Result {
    let folder = bench.study("flight")?;
    generate(bench, &folder, "solved.db", "--max-queries 0")?;
    let usage = generate(bench, &folder, "solved.db", "")?;
    draw(
        bench,
        &folder,
        "drawn.db",
        &format!("--choose random({DRAWS})"),
    )?;
    attempt(bench, &folder, "mutate drawn.db --suite full")?;

    println!("the solver takes {:.1} CPU seconds", usage.cpu_seconds);
    for database in ["solved.db", "drawn.db"] {
        let branches = table(bench, &folder, database, "branches")?;
        let failures = table(bench, &folder, database, "failures")?;
        let tests = &table(bench, &folder, database, "sizes")?[0]["tests"];
        println!(
            "{database}: {tests} tests cover {} of {} branches, and show {} failures",
            covered(&branches).count(),
            branches.len(),
            failures.len()
        );
        for missed in branches.iter().filter(|it| it["status"] != "covered") {
            println!("    missed: {}", missed["branch"]);
        }
    }
    Ok(())
}

/// The flags for about as many tests whatever the count of parameters. Most branches lie below a thousand.
fn random_floats(function: &str) -> String {
    let takes_two = "atan2 fmod hypot nextafter pow remquo scalbn"
        .split(' ')
        .any(|it| it == function);
    let values = if takes_two { DRAWS.isqrt() } else { DRAWS };
    let integers = if function == "scalbn" {
        "--bound i32=-3000..=3000"
    } else {
        ""
    };
    format!("--bound f64=-1000.0..=1000.0 {integers} --choose random({values})")
}

fn generate(bench: &Bench, folder: &Path, database: &str, flags: &str) -> Result<Usage> {
    let _ = fs::remove_file(folder.join(database));
    attempt(bench, folder, &format!("generate {database} {flags}"))
}

/// Draws tests, and runs each for its branches.
fn draw(bench: &Bench, folder: &Path, database: &str, flags: &str) -> Result {
    generate(bench, folder, database, &format!("--method random {flags}"))?;
    attempt(
        bench,
        folder,
        &format!("reduce {database} --criterion routine"),
    )
    .map(drop)
}

/// Runs a command that may find failures.
fn attempt(bench: &Bench, folder: &Path, arguments: &str) -> Result<Usage> {
    measure_allowing(bench.command(folder, arguments).stderr(Stdio::null()), &[1])
}

fn table(bench: &Bench, folder: &Path, database: &str, name: &str) -> Result<Vec<Row>> {
    bench.table(folder, &format!("{database} --table {name}"))
}

fn covered(branches: &[Row]) -> impl Iterator<Item = &Row> {
    branches.iter().filter(|it| it["status"] == "covered")
}
