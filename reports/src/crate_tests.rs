//! How a crate's own tests did against its mutants, for the page and for a pull request.

use crate::scores::count;
use crate::triage::{Extent, Survivor, Triage};
use repok_model::cargo::CARGO;
use repok_model::mutant::{JudgedFile, Status};
use repok_model::remark::{Remark, Worth};
use repok_model::table::{Cell, Table};
use std::collections::{BTreeMap, HashMap};

pub struct CrateScore {
    pub subject: String,
    /// What narrowed the mutants, as in `file=src/a.rs in-diff`.
    pub narrowed_by: String,
    pub tests: u64,
    pub statuses: BTreeMap<Status, u64>,
    pub triage: Triage,
}

/// Whether a table of scores has any of a crate's own tests.
pub fn are_scored(scores: &Table) -> bool {
    scores
        .rows
        .iter()
        .any(|row| scores.text(row, "suite") == CARGO)
}

/// The statuses come from `verdicts`, since those in `files` count the kills of generated suites too.
pub fn scores(
    scores: &Table,
    verdicts: &Table,
    survivors: &Table,
    files: &[JudgedFile],
) -> Vec<CrateScore> {
    let mut crates = Vec::new();
    for row in scores
        .rows
        .iter()
        .filter(|row| scores.text(row, "suite") == CARGO)
    {
        let suite = scores.cell(row, "suite_id");
        let by_mutant = by_mutant(verdicts, suite, |verdict| {
            Status::named(&verdicts.text(verdict, "status")).unwrap_or(Status::Skipped)
        });
        let mut statuses = BTreeMap::new();
        for &status in by_mutant.values() {
            *statuses.entry(status).or_default() += 1;
        }

        crates.push(CrateScore {
            subject: scores.text(row, "subject"),
            narrowed_by: scores.text(row, "bounds"),
            tests: count(scores, row, "tests"),
            statuses,
            triage: triage(files, &by_mutant, remarks(survivors, suite)),
        });
    }
    crates
}

/// What `read` makes of each row of one suite, by the mutant's id.
fn by_mutant<T>(table: &Table, suite: &Cell, read: impl Fn(&[Cell]) -> T) -> HashMap<String, T> {
    let rows = table
        .rows
        .iter()
        .filter(|row| table.cell(row, "suite_id") == suite);
    rows.map(|row| (table.text(row, "mutant"), read(row)))
        .collect()
}

fn remarks(survivors: &Table, suite: &Cell) -> HashMap<String, Remark> {
    by_mutant(survivors, suite, |row| {
        let worth = Worth::named(&survivors.text(row, "worth")).unwrap_or_default();
        Remark::new(worth, survivors.text(row, "reason"))
    })
}

fn triage(
    files: &[JudgedFile],
    statuses: &HashMap<String, Status>,
    mut remarks: HashMap<String, Remark>,
) -> Triage {
    let mutants = files.iter().flat_map(|file| &file.mutants);
    let judged = mutants.filter_map(|it| Some((&it.mutant, *statuses.get(&it.mutant.id.0)?)));

    let mut survivors = Vec::new();
    for (mutant, status) in judged.clone().filter(|(_, status)| status.is_alive()) {
        let remark = remarks.remove(&mutant.id.0).unwrap_or_default();
        survivors.push(Survivor::new(mutant, status, remark));
    }
    Triage::new(judged, survivors, Extent::Surest)
}

impl CrateScore {
    pub fn killed(&self) -> u64 {
        self.count(Status::is_killed)
    }

    pub fn survived(&self) -> u64 {
        self.count(Status::is_alive)
    }

    /// The mutants that the score is out of.
    pub fn judged(&self) -> u64 {
        self.killed() + self.survived()
    }

    /// `None` if no mutant was judged.
    pub fn percent(&self) -> Option<String> {
        (self.judged() > 0).then(|| crate::digits::percent(self.killed(), self.judged()))
    }

    /// Gives the score without the equivalent mutants. `None` if there are none.
    pub fn adjusted_in_words(&self) -> Option<String> {
        adjusted_in_words(
            self.killed(),
            self.judged(),
            self.triage.equivalent.len() as u64,
        )
    }

    fn count(&self, is_counted: fn(Status) -> bool) -> u64 {
        self.statuses
            .iter()
            .filter(|(status, _)| is_counted(**status))
            .map(|(_, count)| count)
            .sum()
    }
}

/// The same from the counts of mutants.
pub fn adjusted_in_words(killed: u64, judged: u64, equivalent: u64) -> Option<String> {
    (equivalent > 0 && judged > equivalent).then(|| {
        let mutants = repok_model::counted(equivalent, "equivalent mutant");
        let percent = crate::digits::percent(killed, judged - equivalent);
        format!("Without the {mutants}, the score is {percent}.")
    })
}
