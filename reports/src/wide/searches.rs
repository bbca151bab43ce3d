//! The wide table that compares methods of search, with a group of columns for each.

use super::pivot::{Column, Pivot};
use crate::long::LongTables;
use repok_model::suite::FULL;
use repok_model::table::{Cell, Table};
use std::collections::{BTreeMap, BTreeSet};

const KEY_COLUMNS: &[&str] = &["subject", "routine", "scope", "bounds"];

/// The method that the others are compared with. Its columns come first.
const PLAIN: &str = "fields";

/// What one search found and cost.
struct Measures<'a> {
    explored: &'a Cell,
    valid: &'a Cell,
    seconds: &'a Cell,
    /// The mutants that its tests leave alive.
    alive: &'a Cell,
}

pub fn searches(long: &LongTables) -> Pivot {
    let mut pivot = Pivot::new(KEY_COLUMNS);
    add_tests(&mut pivot, long);
    add_bare_values(&mut pivot, long);
    pivot
}

/// Adds the searches for tests. A routine that has only the plain one is left out, unless all have.
fn add_tests(pivot: &mut Pivot, long: &LongTables) {
    let LongTables { costs, scores, .. } = long;
    let alive: BTreeMap<String, &Cell> = full_suites(scores)
        .map(|row| (scores.text(row, "suite_id"), scores.cell(row, "alive")))
        .collect();

    let routine = |row: &Vec<Cell>| (costs.text(row, "subject"), costs.text(row, "routine"));
    let compared: BTreeSet<_> = full_suites(costs)
        .filter(|row| costs.text(row, "method") != PLAIN)
        .map(routine)
        .collect();

    for row in full_suites(costs) {
        let is_shown = compared.is_empty() || compared.contains(&routine(row));
        if is_shown && costs.number(row, "explored").is_some() {
            let alive = alive.get(&costs.text(row, "suite_id"));
            let measures = Measures {
                explored: costs.cell(row, "explored"),
                valid: costs.cell(row, "tests"),
                seconds: costs.cell(row, "generate_seconds"),
                alive: alive.copied().unwrap_or(&Cell::Empty),
            };
            add(pivot, costs, row, measures);
        }
    }
}

/// Adds the searches of the subjects that have values and no tests.
fn add_bare_values(pivot: &mut Pivot, long: &LongTables) {
    let values = &long.generation;
    let sizes = &long.sizes;
    let tested: BTreeSet<String> = sizes
        .rows
        .iter()
        .map(|row| sizes.text(row, "subject"))
        .collect();

    for row in &values.rows {
        if !tested.contains(&values.text(row, "subject")) {
            let measures = Measures {
                explored: values.cell(row, "explored"),
                valid: values.cell(row, "valid"),
                seconds: values.cell(row, "seconds"),
                alive: &Cell::Empty,
            };
            add(pivot, values, row, measures);
        }
    }
}

fn add(pivot: &mut Pivot, table: &Table, row: &[Cell], measures: Measures) {
    let method = table.text(row, "method");
    let named = [
        ("explored", measures.explored),
        ("valid", measures.valid),
        ("seconds", measures.seconds),
        ("alive", measures.alive),
    ];

    for (place_in_group, (measure, cell)) in (0..).zip(named) {
        if *cell != Cell::Empty {
            let column = Column {
                rank: usize::from(method != PLAIN),
                group: method.clone(),
                place_in_group,
                name: format!("{method}@{measure}"),
            };
            pivot.set(table, row, column, cell.clone());
        }
    }
}

fn full_suites(table: &Table) -> impl Iterator<Item = &Vec<Cell>> {
    let rows = table.rows.iter();
    rows.filter(|row| table.text(row, "suite") == FULL)
}
