//! One HTML page that needs nothing else.

use crate::charts::{self, Chart};
use crate::picture::Picture;
use crate::summary::{self, Comparison};
use crate::wide::Long;
use askama::Template;
use repok_model::mutant::{JudgedFile, JudgedMutant};
use repok_model::table::{Cell, Table};
use serde_json::{Value, json};

/// The inputs of one test.
pub struct Shown {
    pub caption: String,
    pub pictures: Vec<Picture>,
}

/// The representatives of one suite's classes.
pub struct Gallery {
    pub title: String,
    pub tests: Vec<Shown>,
    /// Those that there was no room for.
    pub left_out: u64,
}

pub struct Contents<'a> {
    pub long: &'a Long,
    pub basis: summary::Basis,
    /// Where the results are stale, or only a part.
    pub caveats: Vec<String>,
    pub notes: Table,
    pub failures: Vec<Shown>,
    pub galleries: Vec<Gallery>,
    pub files: Vec<JudgedFile>,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    contents: &'a Contents<'a>,
    /// Each with whether it is of its subject's largest scope.
    comparisons: Vec<(Comparison, bool)>,
    ranking: Table,
    costs: Table,
    kills: Vec<Chart>,
    growth: Vec<Chart>,
    /// JSON that is safe inside a `script` element.
    files: String,
}

impl Page<'_> {
    fn cell(&self, cell: &Cell) -> String {
        if let Cell::Integer(n @ 10_000..) = cell {
            repok_model::grouped(*n as u64)
        } else {
            cell.to_string()
        }
    }

    fn ways(&self) -> String {
        repok_model::counted(self.contents.failures.len() as u64, "way")
    }

    fn has_one_subject(&self) -> bool {
        self.comparisons.iter().filter(|own| own.1).count() == 1
    }

    fn has_others(&self) -> bool {
        self.comparisons.iter().any(|own| !own.1)
    }

    fn is_numeric(&self, table: &Table, column: &usize) -> bool {
        table.rows.iter().any(|row| matches!(row[*column], Cell::Integer(_) | Cell::Real(_)))
    }
}

fn file(file: &JudgedFile) -> Value {
    let mutant = |JudgedMutant { mutant, status, killer }: &JudgedMutant| {
        let (at, killer) = (&mutant.location, killer.as_ref().map(|own| &own.1));
        json!([
            mutant.id,
            at.line,
            at.column,
            status.name(),
            mutant.operator,
            mutant.function,
            mutant.original,
            mutant.replacement,
            killer
        ])
    };
    json!({ "path": file.path, "text": file.text.trim_start_matches('\u{feff}'), "mutants": Vec::from_iter(file.mutants.iter().map(mutant)) })
}

pub fn page(contents: &Contents) -> repok_model::Result<String> {
    let (long, all) = (contents.long, summary::compare(&contents.long.scores, &contents.basis));
    let leads = |at: usize| {
        all.iter()
            .enumerate()
            .filter(|own| own.1.subject == all[at].subject)
            .max_by_key(|own| (own.1.conclusion.is_some(), own.1.tests))
            .map(|own| own.0)
            == Some(at)
    };
    let leading = Vec::from_iter((0..all.len()).map(leads));
    let mut costs = long.costs.only(&[
        "subject",
        "routine",
        "scope",
        "method",
        "suite",
        "tests",
        "reduce_seconds",
        "run_seconds",
    ]);
    costs.rows.retain(|row| row[7] != Cell::Empty);
    let page = Page {
        comparisons: all.into_iter().zip(leading).collect(),
        ranking: crate::ranking::ranking(long),
        costs,
        kills: charts::kills(&long.scores),
        growth: charts::growth(&long.sizes),
        files: Value::from_iter(contents.files.iter().map(file)).to_string().replace('<', "\\u003c"),
        contents,
    };
    page.render().map_err(|error| repok_model::Error::bug(error.to_string()))
}
