//! Streams the rows of JSON Lines and CSV files, and of LCOV and of lists as if they were such.
//!
//! Files are read as people save them: with a byte-order mark, in UTF-16, with `;` or tabs between
//! the cells, with a title above the header, or with column names in another case.

mod read_csv;
mod read_jsonl;
mod read_lines;
mod writer;

pub use writer::Writer;

use encoding_rs_io::DecodeReaderBytesBuilder;
use repok_model::{Error, Result, grouped};
use serde_json::{Map, Value};
use std::fmt::Display;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

/// In JSON Lines, the key of the object that holds a test's values by parameter.
pub const INPUTS: &str = "inputs";
/// In CSV, what the column of each parameter starts with.
const INPUT_COLUMN: &str = "input.";

/// The header must be within this many bytes of the start.
const HEAD_BYTES: u64 = 1 << 20;
/// A file that is not what it seems must not fill the memory as one line.
const LONGEST_LINE: u64 = 16 << 20;
const MOST_LINES: u64 = 100_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Jsonl,
    Csv,
}

pub struct Row {
    /// The line that it starts on, counted from 1.
    pub line: u64,
    pub format: Format,
    /// The cells by their keys or headers, as those were written. In CSV they are all strings.
    pub cells: Map<String, Value>,
}

impl Row {
    /// The cell of this name, in any case.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let (_, cell) = self.cells.iter().find(|(key, _)| is_called(key, name))?;
        Some(cell)
    }

    /// The text of a cell, or `None` if it is missing or empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(text).filter(|text| !text.is_empty())
    }

    /// The values of a test, by parameter. If the row has no object `inputs`, they are all its
    /// cells but those of the `other_columns`.
    pub fn inputs(&self, other_columns: &[&str]) -> Map<String, Value> {
        if let Some(Value::Object(inputs)) = self.get(INPUTS) {
            return inputs.clone();
        }

        let mut inputs = Map::new();
        for (key, cell) in &self.cells {
            if other_columns.iter().any(|name| is_called(key, name)) {
                continue;
            }
            let value = match (cell, self.format) {
                // An empty cell is the parameter of another routine.
                (Value::String(text), Format::Csv) if text.is_empty() => continue,
                // A cell holds JSON, but a plain word needs no quotes.
                (Value::String(text), Format::Csv) => {
                    serde_json::from_str(text).unwrap_or_else(|_| cell.clone())
                }
                _ => cell.clone(),
            };
            inputs.insert(parameter_of(key).into(), value);
        }
        inputs
    }
}

/// A cell as text. A string has no quotes, and `null` is empty.
pub fn text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

/// The error for something wrong on a line of an imported file.
pub fn at_line(path: &Path, line: u64, why: impl Display) -> Error {
    Error::usage(format!("`{}`, line {line}: {why}", path.display()))
        .help("nothing was imported; docs/reference/formats.md describes the files")
}

/// Calls `visit` with every row that is not blank.
///
/// A file that starts with `{` is JSON Lines. That of CSV has a row that `is_header`, which gets the
/// cells in lower case. In a list such as `t1:2 3`, each item is a row, with the item in `list_column`.
pub fn read(
    path: &Path,
    list_column: impl FnOnce() -> &'static str,
    is_header: impl Fn(&[String]) -> bool,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let failed = |error| Error::io("read", path, error);
    let file = File::open(path).map_err(failed)?;
    let mut decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(file);

    // The file may be a pipe, which can be read only once, so its start is kept to be looked at.
    let mut head = Vec::new();
    let mut start = decoded.by_ref().take(HEAD_BYTES);
    start.read_to_end(&mut head).map_err(failed)?;
    let input = BufReader::new(head.as_slice().chain(decoded));

    let visit_within_limit = |row: Row| {
        if row.line > MOST_LINES {
            let why = format!("a file may have {} lines; split it", grouped(MOST_LINES));
            return Err(at_line(path, row.line, why));
        }
        visit(row)
    };
    if head.trim_ascii_start().starts_with(b"{") {
        return read_jsonl::read(path, input, visit_within_limit);
    }
    if read_lines::is_lcov(&head) {
        return read_lines::lcov(path, input, visit_within_limit);
    }
    match read_csv::find_layout(path, &head, is_header) {
        Err(_) if read_lines::is_list(&head) => {
            read_lines::lists(path, input, list_column(), visit_within_limit)
        }
        layout => read_csv::read(path, input, layout?, visit_within_limit),
    }
}

fn is_called(written: &str, name: &str) -> bool {
    written.trim().eq_ignore_ascii_case(name)
}

/// The parameter that a column is for: `key` for both `key` and `input.key`.
fn parameter_of(column: &str) -> &str {
    match column.split_at_checked(INPUT_COLUMN.len()) {
        Some((start, parameter)) if is_called(start, INPUT_COLUMN) => parameter,
        _ => column,
    }
}

fn too_long(path: &Path, line: u64) -> Error {
    let why = format!("the row is longer than {} MB", LONGEST_LINE >> 20);
    at_line(path, line, why)
}
