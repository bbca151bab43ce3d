//! Writes tables as GitHub's Markdown.

use super::{caption, is_numeric};
use crate::{digits, wide};
use repok_model::table::Table;

/// Which tables have a caption above them.
#[derive(Clone, Copy, PartialEq)]
pub enum Captions {
    Always,
    /// Only the parts of a table that is cut up, which could not be told apart otherwise.
    OnParts,
}

pub fn markdown(table: &Table, captions: Captions) -> String {
    let mut parts = Vec::new();
    for wide::Titled { title, part } in wide::parts(table) {
        let mut text = String::new();
        if captions == Captions::Always || !title.is_empty() {
            text += &format!("**{}**\n\n", escape(&caption(&part, &title)));
        }
        parts.push(text + &grid(&part));
    }
    parts.join("\n")
}

pub fn markdown_warning(text: &str) -> String {
    format!("> Warning: {}.", escape(&text.replace('`', "")))
}

fn grid(table: &Table) -> String {
    let columns = || 0..table.columns.len();
    let name = |column: usize| escape(&table.columns[column].replace('@', " "));
    let alignment = |column| {
        if is_numeric(table, column) {
            "---:"
        } else {
            "---"
        }
    };

    let mut text = line(columns().map(name));
    text += &line(columns().map(alignment).map(String::from));
    for row in &table.rows {
        text += &line((0..row.len()).map(|column| escape(&digits::cell(table, row, column))));
    }
    text
}

fn line(cells: impl Iterator<Item = String>) -> String {
    let cells: Vec<String> = cells.collect();
    format!("| {} |\n", cells.join(" | "))
}

/// Makes any text, such as the user's code, show as it is within a cell.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    let mut previous = ' ';
    for c in text.chars() {
        match c {
            '\n' => escaped += "<br>",
            '&' | '<' | '>' => escaped += &format!("&#{};", c as u32),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' | '!' => {
                escaped.extend(['\\', c]);
            }
            // No escape stops a forge from notifying `@name`, but a space of no width does.
            '@' if !previous.is_ascii_alphanumeric() => escaped += "@&#8203;",
            _ if c.is_control() => escaped.push(' '),
            _ => escaped.push(c),
        }
        previous = c;
    }
    escaped
}

#[test]
fn code_stays_text() {
    assert_eq!(escape("a || <b>*c*\n"), "a \\|\\| &#60;b&#62;\\*c\\*<br>");
    assert_eq!(escape("@all path@10%"), "@&#8203;all path@10%");
}
