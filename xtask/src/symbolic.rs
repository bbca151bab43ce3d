//! Symbolic, exhaustive and random generation in equal time, on functions with guards.
//!
//! The solver goes first. Each other method then gets the largest suite that it can generate and
//! run in the time that the solver took.

use crate::Result;
use crate::bench::{Bench, Row};
use crate::measure::{EXIT_PARTIAL, Usage, measure_allowing};
use crate::published::{HUMANTIME, ROMAN, Release, SEMVER};
use std::fs;
use std::path::Path;
use std::process::Stdio;

const TEXT: &str = "char='!'..='~'";

/// The study's routines, each with bounds that give random values the full range of their types.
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

/// Published crates, each with a routine and its bounds.
const PUBLISHED: [(Release, &str, &str); 3] = [
    (SEMVER, "Version::parse", TEXT),
    (HUMANTIME, "parse_duration", TEXT),
    (ROMAN, "from", "char='A'..='Z'"),
];

/// No method gets less time than this, however quick the solver is.
const LEAST_SECONDS: f64 = 0.5;

/// No suite has more tests than this.
const MOST_TESTS: u64 = 2_000_000;

pub fn symbolic(bench: &Bench) -> Result {
    println!(
        "routine, time, memory, branches not shown infeasible | \
         then for symbolic, exhaustive and random: covered, score, tests"
    );

    let mut totals = Totals::default();
    let guards = bench.study("guards")?;
    for (routine, bounds) in GUARDS {
        let subject = Subject {
            bench,
            folder: &guards,
            routine,
        };
        subject.compare_methods(bounds, &mut totals)?;
    }
    for (release, routine, bounds) in PUBLISHED {
        let subject = Subject {
            bench,
            folder: &release.fetch(bench)?,
            routine,
        };
        subject.compare_methods(bounds, &mut totals)?;
    }

    println!("of {} branches: {:?}", totals.feasible, totals.covered);
    Ok(())
}

/// Numbers of branches, over all routines.
#[derive(Default)]
struct Totals {
    /// Those that the solver has not shown to be infeasible.
    feasible: usize,
    /// Those that the symbolic, the exhaustive and the random suites cover.
    covered: [usize; 3],
}

/// What it takes to generate a suite and to run its tests once.
struct Cost {
    seconds: f64,
    megabytes: f64,
}

/// How good a suite is.
struct Score {
    tests: u64,
    covered_branches: usize,
    killed: u64,
    mutants: u64,
}

struct Subject<'a> {
    bench: &'a Bench,
    folder: &'a Path,
    routine: &'a str,
}

impl Subject<'_> {
    /// Prints the routine's row, and adds its branches to `totals`.
    fn compare_methods(&self, bounds: &str, totals: &mut Totals) -> Result {
        // The first run builds the crate.
        self.generate("symbolic.db", "--method symbolic --max-queries 0")?;
        let Cost { seconds, megabytes } = self
            .generate("symbolic.db", "--method symbolic")?
            .ok_or("the solver found nothing")?;

        let budget = seconds.max(LEAST_SECONDS);
        self.generate_largest("exhaustive.db", budget, &exhaustive_sizes())?;
        self.generate_largest("random.db", budget, &random_sizes(bounds))?;

        let feasible = self
            .table("symbolic.db", "branches")?
            .iter()
            .filter(|branch| branch["status"] != "infeasible")
            .count();
        totals.feasible += feasible;

        let routine = self.routine;
        let mut row = format!("{routine:16} {seconds:5.1} s {megabytes:4.0} MB {feasible:3}");
        let databases = ["symbolic.db", "exhaustive.db", "random.db"];
        for (database, total_covered) in databases.iter().zip(&mut totals.covered) {
            let score = self.score(database)?;
            let percent = 100 * score.killed / score.mutants;
            row += &format!(
                " | {:3} {percent:3}% {:7}",
                score.covered_branches, score.tests
            );
            *total_covered += score.covered_branches;
        }
        println!("{row}");
        Ok(())
    }

    /// Tries the flags of ever larger suites, and leaves the last one that fits `budget` seconds in
    /// `database`.
    fn generate_largest(&self, database: &str, budget: f64, sizes: &[String]) -> Result {
        let mut has_suite = false;
        for flags in sizes {
            let Some(cost) = self.generate("trial.db", &format!("{flags} --time-limit 20s"))?
            else {
                break;
            };
            // The first suite is kept whatever it takes, since that run also builds the crate.
            if has_suite && cost.seconds > budget {
                break;
            }

            fs::rename(self.folder.join("trial.db"), self.folder.join(database))?;
            has_suite = true;
        }

        if !has_suite {
            return Err("no suite could be made".into());
        }
        Ok(())
    }

    /// Generates a suite into a new database, and runs it once. Gives `None` if repok refuses or
    /// stops at a limit, or if the suite is too large.
    fn generate(&self, database: &str, flags: &str) -> Result<Option<Cost>> {
        let _ = fs::remove_file(self.folder.join(database));
        let routine = self.routine;
        let generating =
            self.attempt(&format!("generate {database} --routine {routine} {flags}"))?;

        let tests = self.count_tests(database);
        if generating.is_partial() || tests.is_none_or(|tests| tests > MOST_TESTS) {
            return Ok(None);
        }

        // To tell tests apart by the routine's branches, repok has to run each of them.
        let running = self.attempt(&format!("reduce {database} --criterion routine"))?;
        Ok(Some(Cost {
            seconds: generating.cpu_seconds + running.cpu_seconds,
            megabytes: generating.main_megabytes,
        }))
    }

    /// Runs a command that may find failures, be refused, or stop at a limit.
    fn attempt(&self, arguments: &str) -> Result<Usage> {
        let mut command = self.bench.command(self.folder, arguments);
        measure_allowing(command.stderr(Stdio::null()), &[1, 2, EXIT_PARTIAL])
    }

    /// The size of the full suite, if there is one.
    fn count_tests(&self, database: &str) -> Option<u64> {
        if !self.folder.join(database).exists() {
            return None;
        }
        let sizes = self.table(database, "sizes").ok()?;
        sizes.first()?["tests"].parse().ok()
    }

    fn score(&self, database: &str) -> Result<Score> {
        let mutate = format!("mutate {database} --suite full");
        measure_allowing(&mut self.bench.command(self.folder, &mutate), &[1])?;

        let score = self.table(database, "scores")?.remove(0);
        let covered_branches = self
            .table(database, "branches")?
            .iter()
            .filter(|branch| branch["status"] == "covered")
            .count();
        Ok(Score {
            tests: score["tests"].parse()?,
            covered_branches,
            killed: score["killed"].parse()?,
            mutants: score["mutants"].parse()?,
        })
    }

    fn table(&self, database: &str, name: &str) -> Result<Vec<Row>> {
        let arguments = format!("{database} --table {name}");
        self.bench.table(self.folder, &arguments)
    }
}

/// The flags for the scopes 1 to 7, and then for 8, 16, 32 and so on.
fn exhaustive_sizes() -> Vec<String> {
    let powers_of_two = (3..17).map(|power| 1 << power);
    (1..8)
        .chain(powers_of_two)
        .map(|scope| format!("--scope {scope}"))
        .collect()
}

/// The flags for 64 random values, then for 256, and so on up to about a million.
fn random_sizes(bounds: &str) -> Vec<String> {
    let longest = if bounds.contains("char") { 9 } else { 20 };
    let bounds = bounds.replace(' ', " --bound ");
    let flags = format!("--method random --scope {longest} --bound {bounds}");

    (3..11)
        .map(|power| format!("{flags} --choose random({})", 4_u32.pow(power)))
        .collect()
}
