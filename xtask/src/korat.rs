//! Korat's subjects with their listed counts, and the peer that repok's search is timed against.
//!
//! The variable `KORAT` holds the command line that starts Korat, as in `java -cp … korat.Korat`.
//! Without it, the peer is repok's own `--rerun`.

use crate::Result;
use crate::bench::{Bench, Row, parse_csv};
use crate::measure::{Usage, measure};
use serde_json::Value;
use std::env;
use std::path::Path;
use std::process::Command;

/// One subject at one scope.
pub struct Case {
    /// The subject's row of `subjects.csv`.
    subject: Row,
    pub scope: u64,
    /// The number of candidates that a search without shortcuts tries.
    pub explored: u64,
    pub valid: u64,
}

/// A search whose counts were the listed ones.
pub struct Counted {
    /// The CPU time of the search alone.
    pub search_seconds: f64,
    /// What the whole command took.
    pub usage: Usage,
}

impl Case {
    /// Every listed case. Those of one subject are together, from the least scope to the greatest.
    pub fn listed() -> Result<Vec<Case>> {
        let subjects = parse_csv(include_str!("../../studies/korat/subjects.csv"))?;

        let mut cases = Vec::new();
        for counts in parse_csv(include_str!("../../studies/korat/counts.csv"))? {
            let subject = subjects
                .iter()
                .find(|subject| subject["subject"] == counts["subject"])
                .ok_or("a subject has no bounds")?;
            cases.push(Case {
                subject: subject.clone(),
                scope: counts["n"].parse()?,
                explored: counts["explored"].parse()?,
                valid: counts["valid"].parse()?,
            });
        }
        Ok(cases)
    }

    pub fn find(name: &str, scope: u64) -> Result<Case> {
        let found = Case::listed()?
            .into_iter()
            .find(|case| case.name() == name && case.scope == scope);
        Ok(found.ok_or("there is no such case")?)
    }

    /// Red-black trees at a scope beyond the listed ones.
    pub fn large_red_black_tree() -> Result<Case> {
        Ok(Case {
            scope: 12,
            explored: 205_512_574,
            valid: 1296,
            ..Case::find("RedBlackTree", 10)?
        })
    }

    pub fn name(&self) -> &str {
        &self.subject["subject"]
    }

    /// The flags that describe this case to repok.
    pub fn flags(&self) -> String {
        self.flags_at(self.scope)
    }

    /// The flags for the same subject at another scope.
    pub fn flags_at(&self, scope: u64) -> String {
        let type_name = &self.subject["type"];
        let bounds = fill_in_scope(&self.subject["bounds"], scope).replace(' ', " --bound ");
        format!("--type {type_name} --scope {scope} --bound {bounds}")
    }

    /// Has repok count the values, and checks the counts.
    pub fn count(&self, bench: &Bench, study: &Path, options: &str) -> Result<Counted> {
        let flags = self.flags();
        let command = format!("generate --count --message-format json {flags} {options}");
        let usage = bench.repok(study, &command)?;

        let row = row_of_counts(&usage)?;
        if row["explored"] != self.explored || row["valid"] != self.valid {
            return Err(format!("repok gives {row} where {:?} is listed", self.counts()).into());
        }

        let search_seconds = row["seconds"].as_f64().ok_or("repok gave no time")?;
        Ok(Counted {
            search_seconds,
            usage,
        })
    }

    /// The explored candidates and the valid ones, as Korat prints them.
    fn counts(&self) -> [String; 2] {
        [self.explored.to_string(), self.valid.to_string()]
    }
}

/// What `generate --count --message-format json` printed about its one type.
pub fn row_of_counts(usage: &Usage) -> Result<Value> {
    let table: Value = serde_json::from_str(&usage.output)?;
    Ok(table["rows"][0].clone())
}

/// What repok's search is timed against.
pub enum Peer {
    Korat { command_line: String },
    Rerun,
}

impl Peer {
    /// Chooses Korat if it is there, and says so if it is not.
    pub fn from_environment() -> Peer {
        match env::var("KORAT") {
            Ok(command_line) => Peer::Korat { command_line },
            Err(_) => {
                println!("KORAT is not set, so the peer is repok's own --rerun.");
                Peer::Rerun
            }
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Peer::Korat { .. } => "Korat",
            Peer::Rerun => "rerun",
        }
    }

    /// The peer's CPU time for counting the values of a case.
    pub fn seconds(&self, bench: &Bench, study: &Path, case: &Case) -> Result<f64> {
        match self {
            Peer::Korat { command_line } => Ok(run_korat(command_line, case)?.cpu_seconds),
            Peer::Rerun => Ok(case.count(bench, study, "--jobs 1 --rerun")?.search_seconds),
        }
    }
}

/// Has Korat count the values, and checks the counts.
fn run_korat(command_line: &str, case: &Case) -> Result<Usage> {
    let class = &case.subject["korat_class"];
    let arguments = fill_in_scope(&case.subject["korat_arguments"], case.scope).replace(' ', ",");
    let script = format!("{command_line} --class korat.examples.{class} --args {arguments}");
    let usage = measure(Command::new("sh").args(["-c", &script]))?;

    // Korat prints each count after a label and a colon, and one right after the other.
    let numbers: Vec<&str> = usage
        .output
        .lines()
        .filter_map(|line| line.rsplit_once(':'))
        .map(|(_label, number)| number.trim())
        .collect();
    let listed = case.counts();
    if !numbers.windows(2).any(|pair| pair == listed) {
        let output = usage.output;
        return Err(format!("Korat does not give the listed {listed:?}:\n{output}").into());
    }
    Ok(usage)
}

fn fill_in_scope(template: &str, scope: u64) -> String {
    template
        .replace("{n}", &scope.to_string())
        .replace("{n+1}", &(scope + 1).to_string())
}
