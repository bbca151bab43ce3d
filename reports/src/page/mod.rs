//! One HTML page that needs nothing else.
//!
//! It opens on what a reader came for: the findings, the suite to keep, one chart and some classes. The detail follows.

mod advice;
mod classes;
mod data;
mod findings;
mod source;
#[cfg(test)]
mod tests;
mod widgets;

pub use classes::{Class, Gallery};
pub use findings::Failure;

use crate::charts::{self, Chart};
use crate::crate_tests::CrateScore;
use crate::scores;
use crate::summary::{self, Basis, Comparison};
use crate::wide::LongTables;
use advice::Advice;
use askama::Template;
use classes::Catalogue;
use findings::{CrateCard, Functions, Search};
use repok_model::mutant::JudgedFile;
use repok_model::table::{Cell, Table};
use repok_model::{Error, Result, counted};
use std::collections::BTreeSet;
use widgets::{Grid, Prose};

/// Further failures start folded, so that they do not push all else out of view.
const OPEN_FAILURES: usize = 2;
/// The heading names at most this many subjects.
const NAMED_SUBJECTS: usize = 3;

pub struct Contents<'a> {
    pub long: &'a LongTables,
    pub basis: Basis,
    /// The database's path as a word of the shell, for the commands that the page gives.
    pub database: String,
    /// Where the results are stale, or only a part.
    pub caveats: Vec<String>,
    /// Whether a command was stopped, or did only a shard of its work. The page then advises no suite.
    pub is_incomplete: bool,
    pub notes: Table,
    pub failures: Vec<Failure>,
    pub suspicions: Vec<Failure>,
    /// The table `routines`.
    pub routines: Table,
    pub crates: Vec<CrateScore>,
    pub galleries: Vec<Gallery>,
    pub files: Vec<JudgedFile>,
}

#[derive(Template)]
#[template(path = "page/page.html")]
struct Page<'a> {
    contents: &'a Contents<'a>,
    title: String,
    search: Search,
    functions: Option<Functions>,
    crates: Vec<CrateCard<'a>>,
    advice: Option<Advice>,
    overview: Option<Chart>,
    featured: Option<&'a Gallery>,
    comparisons: Vec<Comparison>,
    ranking: Table,
    costs: Table,
    kills: Vec<Chart>,
    growth: Vec<Chart>,
    catalogue: Catalogue<'a>,
    /// JSON for the script that shows the mutants.
    source: String,
}

pub fn page(contents: &Contents) -> Result<String> {
    let long = contents.long;
    let experiments = scores::experiments(&long.scores);

    // A sum over the routines that happen to be done would pass for the result.
    let overview = charts::overview(&long.scores).filter(|_| !contents.is_incomplete);
    let mut kills = charts::kills(&long.scores);
    kills.retain(|chart| {
        overview
            .as_ref()
            .is_none_or(|overview| overview.title != chart.title)
    });

    let page = Page {
        contents,
        title: title(long),
        search: Search::of(&experiments, &long.sizes),
        functions: Functions::of(&contents.routines),
        crates: contents.crates.iter().map(CrateCard::new).collect(),
        advice: Advice::of(&experiments, &contents.basis, &contents.database),
        overview,
        featured: classes::featured(&contents.galleries),
        comparisons: summary::compare(&long.scores, &contents.basis),
        ranking: crate::ranking::ranking(long),
        costs: costs(&long.costs),
        kills,
        growth: charts::growth(&long.sizes),
        catalogue: Catalogue::of(&contents.galleries),
        source: source::json(&contents.files),
    };
    page.render().map_err(|error| Error::bug(error.to_string()))
}

impl Page<'_> {
    fn failure_count(&self) -> u64 {
        self.contents.failures.len() as u64
    }

    fn suspicion_count(&self) -> u64 {
        self.contents.suspicions.len() as u64
    }

    fn has_tables(&self) -> bool {
        !self.comparisons.is_empty() || !self.costs.rows.is_empty()
    }

    /// Whether a gallery is the first of its routine.
    fn starts_routine(&self, position: usize) -> bool {
        let Some(before) = self.contents.galleries[..position].last() else {
            return true;
        };
        let gallery = &self.contents.galleries[position];
        before.subject != gallery.subject || before.routine != gallery.routine
    }

    fn has_charts(&self) -> bool {
        !self.kills.is_empty() || !self.growth.is_empty()
    }
}

fn title(long: &LongTables) -> String {
    let mut subjects = BTreeSet::new();
    for table in [&long.generation, &long.sizes, &long.scores, &long.cells] {
        subjects.extend(table.rows.iter().map(|row| table.text(row, "subject")));
    }

    if (1..=NAMED_SUBJECTS).contains(&subjects.len()) {
        subjects.into_iter().collect::<Vec<_>>().join(", ")
    } else {
        counted(subjects.len() as u64, "subject")
    }
}

/// The costs of the suites that have been run.
fn costs(all: &Table) -> Table {
    let columns = [
        "subject",
        "routine",
        "scope",
        "method",
        "suite",
        "tests",
        "reduce_seconds",
        "run_seconds",
    ];
    let mut costs = all.only(&columns);
    costs.rows.retain(|row| row.last() != Some(&Cell::Empty));
    costs
}
