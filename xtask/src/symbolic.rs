//! Symbolic, exhaustive and random generation in equal time, on functions with guards.

use crate::measure::measure_allowing;
use crate::{Bench, Result, Row, peers, rows};
use std::path::Path;

/// Each with the bounds that give random values the full range of their types.
const GUARDS: [(&str, &str); 8] = [
    ("fee", "u32=0..=4294967295"),
    ("file_kind", "u8=0..=255"),
    ("is_intact", "u8=0..=255"),
    ("card_issuer", TEXT),
    ("days_in_month", "i32=-2147483648..=2147483647 u8=0..=255"),
    ("holiday", "u32=0..=4294967295"),
    ("route", TEXT),
    ("mix", "u64=0..=18446744073709551615"),
];
const TEXT: &str = "char='!'..='~'";
const PUBLISHED: [(&str, &str, &str, &str); 3] = [
    ("semver", "1.0.28", "Version::parse", TEXT),
    ("humantime", "2.3.0", "parse_duration", TEXT),
    ("roman", "0.1.6", "from", "char='A'..='Z'"),
];
/// No method gets less time than this, or more tests.
const LEAST_SECONDS: f64 = 0.5;
const MOST_TESTS: u64 = 2_000_000;

struct Subject<'a> {
    bench: &'a Bench,
    folder: &'a Path,
    routine: &'a str,
}

impl Subject<'_> {
    fn table(&self, database: &str, name: &str) -> Result<Vec<Row>> {
        rows(
            &self
                .bench
                .repok(
                    self.folder,
                    &format!("report {database} --format csv --table {name}"),
                )?
                .output,
        )
    }

    /// The CPU time of generating and of running the tests once, and the memory. `None` if it is refused or stops at a limit.
    fn generate(&self, database: &str, flags: &str) -> Result<Option<(f64, f64)>> {
        let _ = std::fs::remove_file(self.folder.join(database));
        let run = |line: String| {
            measure_allowing(
                self.bench
                    .command(self.folder, &line)
                    .stderr(std::process::Stdio::null()),
                &[1, 2, 3],
            )
        };
        let made = run(format!(
            "generate {database} --routine {} {flags}",
            self.routine
        ))?;
        let tests = self
            .folder
            .join(database)
            .exists()
            .then(|| {
                self.table(database, "sizes").ok()?.first()?["tests"]
                    .parse::<u64>()
                    .ok()
            })
            .flatten();
        if made.is_partial || tests.is_none_or(|tests| tests > MOST_TESTS) {
            return Ok(None);
        }
        Ok(Some((
            made.cpu_seconds + run(format!("reduce {database} --criterion routine"))?.cpu_seconds,
            made.own_megabytes,
        )))
    }

    /// The largest of some ever larger suites that takes no more than this.
    fn within(&self, database: &str, seconds: f64, sizes: impl Iterator<Item = String>) -> Result {
        let mut best = None;
        for flags in sizes {
            let taken = self.generate("trial.db", &format!("{flags} --time-limit 20s"))?;
            // The first run also builds the crate.
            if taken.is_none_or(|taken| taken.0 > seconds && best.is_some()) {
                break;
            }
            best = Some(std::fs::rename(
                self.folder.join("trial.db"),
                self.folder.join(database),
            )?);
        }
        Ok(best.ok_or("no suite could be made")?)
    }

    /// The tests, the branches that they cover, and the mutants that they kill, of all.
    fn score(&self, database: &str) -> Result<[u64; 4]> {
        measure_allowing(
            &mut self
                .bench
                .command(self.folder, &format!("mutate {database} --suite full")),
            &[1],
        )?;
        let (score, branches) = (
            self.table(database, "scores")?.remove(0),
            self.table(database, "branches")?,
        );
        let covered = branches
            .iter()
            .filter(|row| row["status"] == "covered")
            .count() as u64;
        Ok([
            score["tests"].parse()?,
            covered,
            score["killed"].parse()?,
            score["mutants"].parse()?,
        ])
    }

    /// Prints a row, and gives the feasible branches, and those that each method covers.
    fn compare(&self, bounds: &str) -> Result<[u64; 4]> {
        // The first run builds the crate.
        self.generate("symbolic.db", "--method symbolic --max-queries 0")?;
        let (seconds, megabytes) = self
            .generate("symbolic.db", "--method symbolic")?
            .ok_or("the solver found nothing")?;
        let bounds = String::from_iter(bounds.split(' ').map(|bound| format!(" --bound {bound}")));
        let scopes = (1..8).chain((3..17).map(|power| 1 << power));
        self.within(
            "exhaustive.db",
            seconds.max(LEAST_SECONDS),
            scopes.map(|scope| format!("--scope {scope}")),
        )?;
        let longest = if bounds.contains("char") { 9 } else { 20 };
        self.within(
            "random.db",
            seconds.max(LEAST_SECONDS),
            (3..11).map(|power| {
                format!(
                    "--method random --scope {longest} {bounds} --choose random({})",
                    1 << (2 * power)
                )
            }),
        )?;
        let feasible = self
            .table("symbolic.db", "branches")?
            .iter()
            .filter(|row| row["status"] != "infeasible")
            .count() as u64;
        let scores = ["symbolic.db", "exhaustive.db", "random.db"]
            .map(|database| self.score(database))
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let cells = String::from_iter(scores.iter().map(|[tests, covered, killed, mutants]| {
            format!(" | {covered:3} {:3}% {tests:7}", 100 * killed / mutants)
        }));
        println!(
            "{:16} {seconds:5.1} s {megabytes:4.0} MB {feasible:3}{cells}",
            self.routine
        );
        Ok([feasible, scores[0][1], scores[1][1], scores[2][1]])
    }
}

pub fn symbolic(bench: &Bench) -> Result {
    println!(
        "routine, time, memory, branches not shown infeasible | then for symbolic, exhaustive and random: covered, score, tests"
    );
    let (guards, mut totals) = (bench.study("guards")?, [0; 4]);
    let mut add = |folder: &Path, routine, bounds| {
        Subject {
            bench,
            folder,
            routine,
        }
        .compare(bounds)
        .map(|row| totals = std::array::from_fn(|at| totals[at] + row[at]))
    };
    GUARDS
        .into_iter()
        .try_for_each(|(routine, bounds)| add(&guards, routine, bounds))?;
    PUBLISHED
        .into_iter()
        .try_for_each(|(name, version, routine, bounds)| {
            add(&peers::fetch(bench, name, version)?, routine, bounds)
        })?;
    println!("of {} branches: {:?}", totals[0], &totals[1..]);
    Ok(())
}
