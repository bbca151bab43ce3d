//! A report table, between the database and the formats.

use std::borrow::Cow;
use std::fmt;

/// The report tables. Each is a view of the same name in the database.
pub const TABLES: [&str; 24] = [
    "generation",
    "sizes",
    "scores",
    "mutants",
    "verdicts",
    "lost",
    "kills",
    "failures",
    "notes",
    "tests",
    "matrix",
    "costs",
    "held_out",
    "cells",
    "branches",
    "conditions",
    "suspicions",
    "routines",
    "survivors",
    "differences",
    "minor_differences",
    "real_faults",
    "reductions",
    "pairs",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl Table {
    pub fn new(name: &str, columns: &[&str]) -> Table {
        Table {
            name: name.into(),
            columns: columns.iter().map(|column| column.to_string()).collect(),
            rows: Vec::new(),
        }
    }

    /// A row's cell in a column, as text. It is empty if the table has no such column.
    pub fn text(&self, row: &[Cell], column: &str) -> String {
        self.cell(row, column).to_string()
    }

    /// A row's cell in a column, if it is a number.
    pub fn number(&self, row: &[Cell], column: &str) -> Option<f64> {
        match self.cell(row, column) {
            Cell::Integer(n) => Some(*n as f64),
            Cell::Real(x) => Some(*x),
            _ => None,
        }
    }

    /// The table with only these columns.
    pub fn only(&self, columns: &[&str]) -> Table {
        let mut table = Table::new(&self.name, columns);
        for row in &self.rows {
            let cells = columns.iter().map(|column| self.cell(row, column).clone());
            table.rows.push(cells.collect());
        }
        table
    }

    /// A row's cell in the column of this name. Empty if there is no such column.
    pub fn cell<'a>(&self, row: &'a [Cell], column: &str) -> &'a Cell {
        match self.columns.iter().position(|name| name == column) {
            Some(position) => &row[position],
            None => &Cell::Empty,
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Integer(n) => write!(f, "{n}"),
            Cell::Real(x) => write!(f, "{x:?}"),
            Cell::Text(text) => f.write_str(text),
        }
    }
}

impl From<u64> for Cell {
    fn from(n: u64) -> Cell {
        Cell::Integer(i64::try_from(n).unwrap_or(i64::MAX))
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Cell::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Empty, Into::into)
    }
}

/// A text as a CSV cell that spreadsheets leave alone. They would run `=1+1` as a formula, and show
/// `'=1+1` as text.
pub fn guarded(text: &str) -> Cow<'_, str> {
    if is_formula(text) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// Undoes [`guarded`].
pub fn unguarded(cell: &str) -> &str {
    match cell.strip_prefix('\'') {
        Some(text) if is_formula(text) => text,
        _ => cell,
    }
}

/// Whether a spreadsheet would take a text for a formula, once any leading apostrophes are gone. A
/// text that only looks guarded is thus guarded too, and comes back as it was.
fn is_formula(text: &str) -> bool {
    let text = text.trim_start_matches('\'');
    text.starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.parse::<f64>().is_err()
        && text != "-"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_guarded_and_come_back() {
        assert_eq!(
            ["=1+1", "-x", "-1", "'a'", "'=x"].map(guarded),
            ["'=1+1", "'-x", "-1", "'a'", "''=x"]
        );
        for text in ["=1+1", "-x", "-1", "'a'", "'=x", "'"] {
            assert_eq!(unguarded(&guarded(text)), text);
        }
    }
}
