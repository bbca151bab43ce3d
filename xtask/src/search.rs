//! Benchmarks of the search, on Korat's subjects at their largest listed scopes.
//!
//! `KORAT` holds the command line that starts Korat, as in `java -cp … korat.Korat`. Without it, the peer is
//! repok's own `--rerun`.

use crate::measure::{Usage, measure};
use crate::{Bench, ROUNDS, Result, Row, rows};
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Case {
    subject: Row,
    n: u64,
    pub counts: [String; 2],
}

/// The cases in the order of the counts' file.
fn cases() -> Result<Vec<Case>> {
    let subjects = rows(include_str!("../../studies/korat/subjects.csv"))?;
    let case = |row: Row| {
        let subject = subjects
            .iter()
            .find(|each| each["subject"] == row["subject"])
            .ok_or("a subject has no bounds")?;
        Ok(Case {
            subject: subject.clone(),
            n: row["n"].parse()?,
            counts: ["explored", "valid"].map(|column| row[column].clone()),
        })
    };
    rows(include_str!("../../studies/korat/counts.csv"))?
        .into_iter()
        .map(case)
        .collect()
}

pub fn case(subject: &str, n: u64) -> Result<Case> {
    Ok(cases()?
        .into_iter()
        .find(|case| case.subject["subject"] == subject && case.n == n)
        .ok_or("there is no such case")?)
}

impl Case {
    /// The same subject at a scope that is not listed, with its counts.
    pub fn at(self, n: u64, counts: [u64; 2]) -> Case {
        Case {
            n,
            counts: counts.map(|count| count.to_string()),
            ..self
        }
    }

    fn filled(&self, column: &str) -> String {
        self.subject[column]
            .replace("{n}", &self.n.to_string())
            .replace("{n+1}", &(self.n + 1).to_string())
    }

    pub fn flags(&self) -> String {
        format!(
            "--type {} --scope {} --bound {}",
            self.subject["type"],
            self.n,
            self.filled("bounds").replace(' ', " --bound ")
        )
    }

    /// Counts the values, and gives the search's own CPU time beside that of the whole command.
    fn count(&self, bench: &Bench, study: &Path, options: &str) -> Result<(f64, Usage)> {
        let usage = bench.repok(
            study,
            &format!(
                "generate --count --message-format json {} {options}",
                self.flags()
            ),
        )?;
        let row = &serde_json::from_str::<serde_json::Value>(&usage.output)?["rows"][0];
        if [row["explored"].to_string(), row["valid"].to_string()] != self.counts {
            return Err(format!("repok gives {row} where {:?} is listed", self.counts).into());
        }
        Ok((row["seconds"].as_f64().ok_or("repok gave no time")?, usage))
    }

    /// The peer's CPU time for counting.
    pub fn peer(&self, bench: &Bench, study: &Path) -> Result<f64> {
        let Ok(korat) = std::env::var("KORAT") else {
            return Ok(self.count(bench, study, "--jobs 1 --rerun")?.0);
        };
        let (class, arguments) = (
            format!("korat.examples.{}", self.subject["korat_class"]),
            self.filled("korat_arguments").replace(' ', ","),
        );
        let usage = measure(
            Command::new("sh").args(["-c", &format!("{korat} --class {class} --args {arguments}")]),
        )?;
        let numbers = usage
            .output
            .lines()
            .filter_map(|line| Some(line.rsplit_once(':')?.1.trim().to_string()));
        if !numbers
            .collect::<Vec<_>>()
            .windows(2)
            .any(|pair| pair == self.counts)
        {
            return Err(format!(
                "Korat does not give the listed {:?}:\n{}",
                self.counts, usage.output
            )
            .into());
        }
        Ok(usage.cpu_seconds)
    }
}

/// A copy of the study, and the name of the peer.
pub fn prepare(bench: &Bench) -> Result<(PathBuf, &'static str)> {
    let has_korat = std::env::var_os("KORAT").is_some();
    if !has_korat {
        println!("KORAT is not set, so the peer is repok's own --rerun.");
    }
    Ok((
        bench.study("korat")?,
        if has_korat { "Korat" } else { "rerun" },
    ))
}

/// Counting on one thread. The peer's time on the smallest scope is its start-up, and is taken off.
pub fn count(bench: &Bench) -> Result {
    let ((study, peer), mut ratios) = (prepare(bench)?, Vec::new());
    println!(
        "{:18} {:>2} {:>11} {:>9} {peer:>7} {:>7} {:>6}",
        "subject", "n", "explored", "valid", "repok", "ratio"
    );
    for scopes in cases()?.chunk_by(|a, b| a.subject == b.subject) {
        let (smallest, case) = (&scopes[0], &scopes[scopes.len() - 1]);
        let (mut ours, mut theirs, mut start_up) = (f64::MAX, f64::MAX, f64::MAX);
        for _ in 0..ROUNDS {
            ours = ours.min(case.count(bench, &study, "--jobs 1")?.0);
            theirs = theirs.min(case.peer(bench, &study)?);
            start_up = start_up.min(smallest.peer(bench, &study)?);
        }
        let (theirs, [explored, valid]) = (theirs - start_up, &case.counts);
        ratios.push(theirs / ours);
        println!(
            "{:18} {:2} {explored:>11} {valid:>9} {theirs:7.2} {ours:7.3} {:6.1}",
            case.subject["subject"],
            case.n,
            theirs / ours
        );
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!(
        "geometric mean {mean:.1}, least {:.1}",
        ratios.into_iter().fold(f64::MAX, f64::min)
    );
    Ok(())
}

/// The wall time of the whole command, on one worker and on two.
pub fn jobs(bench: &Bench) -> Result {
    let study = bench.study("korat")?;
    for case in [
        case("BinaryTree", 13)?,
        case("SinglyLinkedList", 12)?,
        case("HeapArray", 9)?,
    ] {
        let mut seconds = [f64::MAX; 2];
        for round in 0..2 * ROUNDS {
            let wall = case
                .count(bench, &study, &format!("--jobs {}", 1 + round % 2))?
                .1
                .wall_seconds;
            seconds[round % 2] = seconds[round % 2].min(wall);
        }
        let [one, two] = seconds;
        println!(
            "{} {}: one job {one:.2} s, two {two:.2} s, {:.2} times",
            case.subject["subject"],
            case.n,
            one / two
        );
    }
    Ok(())
}

/// Generating, confirming, classifying and storing, against the peer's counting.
pub fn store(bench: &Bench) -> Result {
    let (study, peer) = prepare(bench)?;
    // This run builds the crate, so that the compiler's time and memory are not counted.
    bench.repok(
        &study,
        &format!("generate warm.db {}", case("BinomialHeap", 3)?.flags()),
    )?;
    for case in [case("BinomialHeap", 8)?, case("BinomialHeap", 9)?] {
        let (mut ours, mut theirs, mut peak, database) =
            (f64::MAX, f64::MAX, 0.0, study.join("suite.db"));
        for _ in 0..ROUNDS {
            let _ = std::fs::remove_file(&database);
            let usage = bench.repok(
                &study,
                &format!("generate suite.db --jobs 1 {}", case.flags()),
            )?;
            (ours, peak) = (ours.min(usage.cpu_seconds), usage.peak_megabytes.max(peak));
            theirs = theirs.min(case.peer(bench, &study)?);
        }
        let (n, valid, size) = (
            case.n,
            &case.counts[1],
            std::fs::metadata(&database)?.len() as f64 / 1e6,
        );
        println!(
            "BinomialHeap {n}: {valid} values stored in {ours:.2} CPU s, {peak:.0} MB of memory and {size:.0} MB of database"
        );
        println!(
            "  {peer} counts them in {theirs:.2} CPU s, {:.2} times as long",
            theirs / ours
        );
    }
    Ok(())
}
