//! Small pieces of HTML that several parts of the page use.

use askama::Template;
use repok_model::table::{Cell, Table};

/// A table that scrolls sideways by itself, and not with the page.
#[derive(Template)]
#[template(path = "page/grid.html")]
pub struct Grid<'a> {
    table: Table,
    /// For screen readers.
    label: &'a str,
    is_numeric: Vec<bool>,
}

impl<'a> Grid<'a> {
    /// Columns with nothing in them are left out.
    pub fn new(table: &Table, label: &'a str) -> Grid<'a> {
        let mut columns = Vec::new();
        let mut is_numeric = Vec::new();
        for (position, name) in table.columns.iter().enumerate() {
            let cells = || table.rows.iter().map(|row| &row[position]);
            if cells().any(|cell| !cell.to_string().is_empty()) {
                columns.push(name.as_str());
                is_numeric
                    .push(cells().any(|cell| matches!(cell, Cell::Integer(_) | Cell::Real(_))));
            }
        }
        Grid {
            table: table.only(&columns),
            label,
            is_numeric,
        }
    }

    fn cells(&self, row: &[Cell]) -> Vec<String> {
        (0..row.len())
            .map(|column| crate::digits::cell(&self.table, row, column))
            .collect()
    }
}

/// A message as the terminal has it, with what stands between backticks set as code.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for piece in pieces %}{% if loop.index % 2 == 0 %}<code>{{ piece }}</code>{% else %}{{ piece }}{% endif %}{% endfor %}"
)]
pub struct Prose<'a> {
    /// Words and code by turns.
    pieces: Vec<&'a str>,
}

impl<'a> Prose<'a> {
    pub fn new(text: &'a str) -> Prose<'a> {
        let is_paired = text.matches('`').count().is_multiple_of(2);
        Prose {
            pieces: if is_paired {
                text.split('`').collect()
            } else {
                vec![text]
            },
        }
    }
}
