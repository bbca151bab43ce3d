//! The wide tables that have a column for each suite.

use super::pivot::{Column, Pivot};
use repok_model::suite::{FULL, RECOMMENDED, is_whole};
use repok_model::table::{Cell, Table};
use std::collections::BTreeSet;

const KEY_COLUMNS: &[&str] = &["subject", "routine", "method", "scope", "bounds"];

/// The usual criteria, in the order of the thesis. Any others follow by name.
const CRITERIA: [&str; 5] = ["decision", "condition", "counting", "simple-path", "path"];

/// The ranks of the columns: the number of mutants, the full suite, and then each criterion.
const MUTANTS_RANK: usize = 0;
const FULL_RANK: usize = 1;
const FIRST_CRITERION_RANK: usize = 2;

pub fn sizes(sizes: &Table) -> Pivot {
    by_suite(sizes, |row| Some(sizes.cell(row, "tests").clone()))
}

pub fn live_mutants(scores: &Table) -> Pivot {
    by_suite(scores, |row| Some(scores.cell(row, "alive").clone()))
}

pub fn live_mutants_at_random(scores: &Table) -> Pivot {
    by_suite(scores, |row| {
        // The columns count kills, so the most kills are the fewest live mutants.
        let alive = |kills| Some(scores.number(row, "mutants")? - scores.number(row, kills)?);
        let mean = alive("random_mean")?;
        let fewest = alive("random_high")?;
        let most = alive("random_low")?;
        Some(format!("{mean:.1} ({fewest}–{most})").into())
    })
}

/// Spreads a long table, with the cell that `cell_of` makes of each row under that row's suite.
fn by_suite(table: &Table, cell_of: impl Fn(&[Cell]) -> Option<Cell>) -> Pivot {
    let mut pivot = Pivot::new(KEY_COLUMNS);

    // These tables compare criteria, and the recommended suite comes from none.
    let mut rows: Vec<&Vec<Cell>> = table.rows.iter().collect();
    rows.retain(|row| table.text(row, "suite") != RECOMMENDED);

    // Tests that were never reduced have nothing to compare, and are shown only if all are such.
    let reduced: BTreeSet<String> = rows
        .iter()
        .filter(|row| table.text(row, "suite") != FULL)
        .map(|row| pivot.row_id(table, row))
        .collect();
    if !reduced.is_empty() {
        rows.retain(|row| reduced.contains(&pivot.row_id(table, row)));
    }

    for row in rows {
        if table.number(row, "mutants").is_some() {
            let column = Column {
                rank: MUTANTS_RANK,
                name: "mutants".into(),
                ..Column::default()
            };
            pivot.set(table, row, column, table.cell(row, "mutants").clone());
        }

        if let Some(cell) = cell_of(row) {
            let mut column = suite_column(&table.text(row, "suite"));
            if table.text(row, "oracle") == "contract" {
                column.name += " (contract)";
            }
            pivot.set(table, row, column, cell);
        }
    }
    pivot
}

/// A criterion's suites go from the largest share down to one test a class: `path@10%`, `path@1%`,
/// and then `path`, whose column is `path@one`.
fn suite_column(suite: &str) -> Column {
    if is_whole(suite) {
        return Column {
            rank: FULL_RANK,
            name: FULL.into(),
            ..Column::default()
        };
    }

    let (criterion, level) = suite.rsplit_once('@').unwrap_or((suite, "one"));
    let usual = CRITERIA.iter().position(|usual| *usual == criterion);
    let percent = level
        .strip_suffix('%')
        .and_then(|number| number.parse::<f64>().ok());
    Column {
        rank: FIRST_CRITERION_RANK + usual.unwrap_or(CRITERIA.len()),
        group: criterion.into(),
        place_in_group: -((percent.unwrap_or(0.0) * 1e9) as i64),
        name: format!("{criterion}@{level}"),
    }
}
