//! Writes tables for a paper: as Markdown, and as LaTeX with booktabs.

mod latex;
mod markdown;

pub use latex::{latex, latex_document};
pub use markdown::{Captions, markdown, markdown_warning};

use crate::wide;
use repok_model::table::{Cell, Table};

/// Whether a column is aligned to the right. A grouped one holds figures, even if as text.
fn is_numeric(table: &Table, column: usize) -> bool {
    let is_number = |row: &Vec<Cell>| matches!(row[column], Cell::Integer(_) | Cell::Real(_));
    table.columns[column].contains('@') || table.rows.iter().any(is_number)
}

/// The `title` of a part, if it has one, and then what the table shows, or else its name.
fn caption(table: &Table, title: &str) -> String {
    let about = match wide::caption(&table.name) {
        "" => &table.name,
        caption => caption,
    };
    if title.is_empty() {
        about.into()
    } else {
        format!("{title}. {about}")
    }
}
