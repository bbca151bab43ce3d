//! Reads the rows of a kill matrix in either of two shapes, and those of coverage and of times.
//!
//! A *long* file has a row for each pair, with the columns `test`, `mutant` and perhaps `outcome`.
//! A *wide* file has a row for each test and a column for each mutant, or the other way round.

use super::Items;
use crate::names::Names;
use repok_data::rows::{Row, text};
use repok_model::mutant::Status;
use serde_json::Value;
use std::collections::BTreeMap;

/// The columns that may say what became of a pair.
const OUTCOME_COLUMNS: [&str; 4] = ["outcome", "status", "result", "killed"];
/// The columns that are neither an outcome, nor a test or a mutant of a wide file.
const LABEL_COLUMNS: [&str; 8] = [
    "subject",
    "suite",
    "test",
    "seconds",
    "mutant",
    "requirement",
    "routine",
    "scope",
];

/// All that the rows of one suite say.
#[derive(Default)]
pub struct Matrix {
    pub tests: Names,
    /// The time of each test, or 0 if no row gives it.
    pub seconds: Vec<f64>,
    pub mutants: Names,
    /// What the rows with no test say, by mutant.
    pub statuses: BTreeMap<u32, Status>,
    pub pairs: Vec<Pair>,
    pub requirements: Names,
    /// For each requirement, the tests that cover it, as the rows come.
    pub covering: Vec<Vec<u32>>,
}

/// What a test made of a mutant, and the line that says so.
pub struct Pair {
    pub mutant: u32,
    pub test: u32,
    pub status: Status,
    pub line: u32,
}

/// The test and the mutant that a row names in its columns `test` and `mutant`.
#[derive(Clone, Copy)]
struct Named {
    test: Option<u32>,
    mutant: Option<u32>,
}

impl Matrix {
    /// Adds a row, or says what is wrong with it. The cells of a wide file are kills, unless the
    /// user has said that the `items` are coverage.
    pub fn add(&mut self, row: &Row, items: Option<Items>) -> Result<(), String> {
        let named = Named {
            test: row.text("test").map(|name| self.test(&name)),
            mutant: row.text("mutant").map(|name| self.mutant(&name)),
        };
        if let Some(test) = named.test
            && let Some(time) = row.text("seconds")
        {
            self.set_seconds(test, &time)?;
        }

        let requirements = match row.get("requirement") {
            Some(Value::Array(several)) => several.iter().map(text).collect(),
            _ => Vec::from_iter(row.text("requirement")),
        };
        for requirement in requirements {
            self.add_covered(named, &requirement)?;
        }
        if row.get("requirement").is_some() && row.get("mutant").is_none() {
            return match other_cells(row).next() {
                Some((unknown, _)) => Err(format!(
                    "the column `{unknown}` may say that a pair is not covered; keep only the rows \
                     that are, and remove it"
                )),
                None => Ok(()),
            };
        }

        let outcome = OUTCOME_COLUMNS.iter().find_map(|column| row.get(column));
        if let Some(outcome) = outcome {
            return self.add_long(named, Some(&text(outcome)), row.line);
        }
        if row.get("mutant").is_none() && items == Some(Items::Coverage) {
            return self.add_wide_coverage(named, row);
        }
        if row.get("test").is_none() || row.get("mutant").is_none() {
            return self.add_wide(named, row);
        }

        // With no outcome, every pair counts as a kill. That must not happen by a slip.
        if let Some((unknown, _)) = other_cells(row).next() {
            return Err(format!(
                "the column `{unknown}` may say which pairs are kills; call it `outcome`, or \
                 remove it"
            ));
        }
        self.add_long(named, None, row.line)
    }

    fn add_covered(&mut self, named: Named, requirement: &str) -> Result<(), String> {
        let test = named
            .test
            .ok_or("a requirement is covered, and no test is named")?;
        let requirement = self.requirements.number(requirement.as_bytes());
        self.covering
            .resize(self.requirements.count() as usize, Vec::new());
        self.covering[requirement as usize].push(test);
        Ok(())
    }

    fn add_long(&mut self, named: Named, outcome: Option<&str>, line: u64) -> Result<(), String> {
        let status = outcome.map(parse_outcome).transpose()?;
        let is_kill = status.is_some_and(Status::is_killed);
        match (named.test, named.mutant) {
            (Some(_), Some(_)) if outcome == Some("") => return Err("its outcome is empty".into()),
            (Some(test), Some(mutant)) => self.pairs.push(Pair {
                mutant,
                test,
                status: status.unwrap_or(Status::Killed),
                line: line as u32,
            }),

            (None, Some(_)) if is_kill => {
                return Err("a mutant is killed, and no test is named".into());
            }
            (None, Some(mutant)) => {
                self.statuses
                    .insert(mutant, status.unwrap_or(Status::Alive));
            }

            (Some(_), None) if is_kill => return Err("a test kills, and no mutant is named".into()),
            // The row only says that the test exists.
            (Some(_), None) => {}

            (None, None) => return Err("the row names neither a test nor a mutant".into()),
        }
        Ok(())
    }

    fn add_wide(&mut self, named: Named, row: &Row) -> Result<(), String> {
        for (column, cell) in other_cells(row) {
            let (mutant, test) = match (named.mutant, named.test) {
                (Some(mutant), _) => (mutant, self.test(column)),
                (None, Some(test)) => (self.mutant(column), test),
                (None, None) => {
                    return Err("the row has no name in its column `test` or `mutant`".into());
                }
            };
            self.pairs.push(Pair {
                mutant,
                test,
                status: parse_cell(column, cell)?,
                line: row.line as u32,
            });
        }
        Ok(())
    }

    fn add_wide_coverage(&mut self, named: Named, row: &Row) -> Result<(), String> {
        for (requirement, cell) in other_cells(row) {
            if parse_cell(requirement, cell)?.is_killed() {
                self.add_covered(named, requirement)?;
            }
        }
        Ok(())
    }

    fn set_seconds(&mut self, test: u32, text: &str) -> Result<(), String> {
        let Some(seconds) = parse_seconds(text) else {
            return Err(format!(
                "`{text}` is not clearly a number of seconds; write it as 1.25"
            ));
        };

        let earlier = std::mem::replace(&mut self.seconds[test as usize], seconds);
        if earlier != 0.0 && earlier != seconds {
            let why = "an earlier row gives this test another time; `seconds` is that of one \
                       unmutated run";
            return Err(why.into());
        }
        Ok(())
    }

    fn test(&mut self, name: &str) -> u32 {
        let number = self.tests.number(name.as_bytes());
        self.seconds.resize(self.tests.count() as usize, 0.0);
        number
    }

    fn mutant(&mut self, name: &str) -> u32 {
        self.mutants.number(name.as_bytes())
    }
}

fn other_cells(row: &Row) -> impl Iterator<Item = (&String, &Value)> {
    let is_label = |column: &str| LABEL_COLUMNS.contains(&column.to_lowercase().as_str());
    row.cells
        .iter()
        .filter(move |(column, _)| !is_label(column))
}

/// A cell of a wide file. A long one whose column has another name looks the same.
fn parse_cell(column: &str, cell: &Value) -> Result<Status, String> {
    parse_outcome(&text(cell)).map_err(|why| {
        format!("{why}; or if `{column}` holds names, call it `mutant` or `requirement`")
    })
}

/// Knows repok's words, and those of spreadsheets and of other mutation tools.
fn parse_outcome(word: &str) -> Result<Status, String> {
    let status = match word.to_lowercase().replace(['_', ' ', '-'], "").as_str() {
        "1" | "1.0" | "true" | "yes" | "x" | "kill" | "caught" | "caughtmutant" | "fail"
        | "failed" => Some(Status::Killed),
        "" | "0" | "0.0" | "false" | "no" | "pass" | "passed" | "survived" | "missed"
        | "missedmutant" | "live" => Some(Status::Alive),
        "timedout" => Some(Status::Timeout),
        "crash" | "memoryerror" => Some(Status::Crashed),
        "nocoverage" => Some(Status::Unreached),
        "compileerror" | "nonviable" => Some(Status::Unviable),
        other => Status::named(other),
    };
    status.ok_or_else(|| {
        format!("`{word}` is no outcome; write killed, timeout, crashed or passed, or 1 and 0")
    })
}

/// A decimal comma will do, unless it could separate thousands, as in `1,250`.
fn parse_seconds(text: &str) -> Option<f64> {
    if let Some((whole, fraction)) = text.split_once(',')
        && fraction.len() == 3
        && whole != "0"
    {
        return None;
    }

    let seconds: f64 = text.replace(',', ".").parse().ok()?;
    (seconds.is_finite() && seconds >= 0.0).then_some(seconds)
}
