//! The tables of the thesis: a row for each scope, and criteria or methods across.
//!
//! A column that belongs to a group is named `GROUP@NAME`, as in `path@10%` or `fields@explored`.
//! The writers of Markdown and LaTeX rely on that.

mod pivot;
mod searches;
mod suites;

pub use crate::long::LongTables;

use crate::ranking::ranking;
use repok_model::table::{Cell, Table};

pub const NAMES: [&str; 5] = [
    "thesis-sizes",
    "thesis-mutants",
    "thesis-random",
    "thesis-search",
    "ranking",
];

/// The columns that say which rows belong together.
pub const GROUP: [&str; 3] = ["subject", "routine", "method"];

/// What a wide table shows. It is empty for any other table.
pub fn caption(name: &str) -> &'static str {
    match name {
        "thesis-sizes" => {
            "Tests in each suite. With one test a class, that is the number of classes"
        }
        "thesis-mutants" => "Live mutants of each suite",
        "thesis-random" => {
            "Live mutants of random suites of the same size: the mean, and the range of 95% of \
             the draws"
        }
        "thesis-search" => {
            "Candidates explored, valid tests, CPU seconds and live mutants of each search"
        }
        "ranking" => "The criteria against chance, over every routine at its largest scope",
        _ => "",
    }
}

impl LongTables {
    /// `None` if there is no wide table of that name.
    pub fn wide(&self, name: &str) -> Option<Table> {
        let pivot = match name {
            "thesis-sizes" => suites::sizes(&self.sizes),
            "thesis-mutants" => suites::live_mutants(&self.scores),
            "thesis-random" => suites::live_mutants_at_random(&self.scores),
            "thesis-search" => searches::searches(self),
            "ranking" => return Some(ranking(self)),
            _ => return None,
        };
        Some(pivot.into_table(name))
    }
}

/// Some rows of a table, which are shown by themselves.
pub struct Titled {
    /// What the rows share. It is empty for a table that stays whole.
    pub title: String,
    pub part: Table,
}

/// Cuts a table of the thesis into one for each subject, routine and method, each with its title.
/// Any other table stays whole, and has no title.
pub fn parts(table: &Table) -> Vec<Titled> {
    if !table.name.starts_with("thesis-") {
        return vec![Titled {
            title: String::new(),
            part: table.clone(),
        }];
    }

    table
        .rows
        .chunk_by(|a, b| title(table, a) == title(table, b))
        .map(|rows| Titled {
            title: title(table, &rows[0]),
            part: part(table, rows),
        })
        .collect()
}

fn title(table: &Table, row: &[Cell]) -> String {
    // The usual method goes without saying, and `-` and `*` stand for no routine in particular.
    let mut words = GROUP.map(|column| table.text(row, column)).to_vec();
    words.retain(|word| !matches!(word.as_str(), "" | "fields" | "-" | "*"));
    words.join(", ")
}

/// A table of these rows, without the columns that are in its title or are empty.
fn part(table: &Table, rows: &[Vec<Cell>]) -> Table {
    let is_filled = |column: &str| rows.iter().any(|row| !table.text(row, column).is_empty());
    let mut columns: Vec<&str> = table.columns.iter().map(String::as_str).collect();
    columns.retain(|column| !GROUP.contains(column) && is_filled(column));

    let with_all_columns = Table {
        name: table.name.clone(),
        columns: table.columns.clone(),
        rows: rows.to_vec(),
    };
    let mut part = with_all_columns.only(&columns);
    drop_common_bounds(&mut part);
    part
}

/// A bound that all of several rows have tells none of them apart.
fn drop_common_bounds(table: &mut Table) {
    let Some(column) = table.columns.iter().position(|name| name == "bounds") else {
        return;
    };
    let of_rows: Vec<String> = table
        .rows
        .iter()
        .map(|row| row[column].to_string())
        .collect();
    let is_common = |bound: &str| {
        let has_it = |bounds: &String| bounds.split(' ').any(|other| other == bound);
        of_rows.len() > 1 && of_rows.iter().all(has_it)
    };

    for (row, bounds) in table.rows.iter_mut().zip(&of_rows) {
        let telling: Vec<&str> = bounds
            .split(' ')
            .filter(|bound| !is_common(bound))
            .collect();
        row[column] = telling.join(" ").into();
    }
}
