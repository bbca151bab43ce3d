//! Writes tables as text, CSV, JSON, Markdown and LaTeX, and whole reports as HTML, as SARIF
//! and for Stryker.
//! Internal to repok, with no stable interface.

#![forbid(unsafe_code)]

pub mod charts;
pub mod comparison;
pub mod crate_tests;
mod digits;
mod long;
pub mod page;
pub mod paper;
pub mod picture;
pub mod pull_request;
pub mod ranking;
#[cfg(test)]
mod samples;
pub mod sarif;
mod scores;
pub mod stryker;
pub mod summary;
pub mod triage;
pub mod wide;

pub use repok_model::change::{Change, change, shortened};

use comfy_table::{CellAlignment, presets};
use repok_model::cargo::OwnTest;
use repok_model::table::{Cell, Table, guarded};
use serde_json::Value;

/// Longer text is cut in a text table.
const WIDEST_CELL: usize = 60;
/// Text in these columns is never cut: half of a name cannot be typed, and half of a reason
/// explains nothing.
const WHOLE_COLUMNS: [&str; 6] = ["name", "routine", "detail", "reason", "note", "failure"];

/// Aligned columns under a header, with numbers to the right.
pub fn text(table: &Table) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_preset(presets::NOTHING)
        .set_header(&table.columns);
    let width = |column: usize| {
        if WHOLE_COLUMNS.contains(&table.columns[column].as_str()) {
            usize::MAX
        } else {
            WIDEST_CELL
        }
    };
    for row in &table.rows {
        grid.add_row(
            (0..row.len())
                .map(|column| shortened(&digits::cell(table, row, column), width(column))),
        );
    }
    for (index, column) in grid.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if table
            .rows
            .iter()
            .any(|row| matches!(row[index], Cell::Integer(_) | Cell::Real(_)))
        {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    grid.trim_fmt() + "\n"
}

/// A text that a spreadsheet would take for a formula gets an apostrophe.
pub fn csv(table: &Table) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let rows = table.rows.iter().map(|row| {
        row.iter()
            .map(|cell| guarded(&cell.to_string()).into_owned())
            .collect()
    });
    for record in std::iter::once(Vec::from_iter(
        table.columns.iter().map(|name| guarded(name).into_owned()),
    ))
    .chain(rows)
    {
        writer
            .write_record(record)
            .expect("rows have one length, and memory takes them");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("memory takes the rows")).into()
}

/// A filterset that selects exactly these tests, which are in the order of their programs.
pub fn nextest(tests: &[OwnTest]) -> String {
    let escaped = |name: &str| {
        name.replace('\\', "\\\\")
            .replace(')', "\\)")
            .replace(',', "\\,")
    };
    let of_program = |tests: &[OwnTest]| {
        let names = Vec::from_iter(
            tests
                .iter()
                .map(|test| format!("test(={})", escaped(&test.name))),
        );
        format!(
            "(binary_id(={}) & ({}))",
            escaped(&tests[0].program),
            names.join(" | ")
        )
    };
    let programs = Vec::from_iter(
        tests
            .chunk_by(|a, b| a.program == b.program)
            .map(of_program),
    );
    if programs.is_empty() {
        "none()\n".into()
    } else {
        programs.join(" | ") + "\n"
    }
}

/// An array with an object for each row.
pub fn json(table: &Table) -> Value {
    let value = |cell: &Cell| match cell {
        Cell::Empty => Value::Null,
        Cell::Integer(n) => (*n).into(),
        Cell::Real(x) => (*x).into(),
        Cell::Text(text) => text.as_str().into(),
    };
    table
        .rows
        .iter()
        .map(|row| {
            Value::Object(
                table
                    .columns
                    .iter()
                    .cloned()
                    .zip(row.iter().map(value))
                    .collect(),
            )
        })
        .collect()
}

#[test]
fn each_format_keeps_awkward_text_and_empty_cells() {
    let mut table = Table::new("t", &["code", "tests", "mean"]);
    table
        .rows
        .push(vec!["f(a, \"b\")\n".into(), 12_345.into(), Cell::Empty]);
    assert_eq!(
        csv(&table),
        "code,tests,mean\n\"f(a, \"\"b\"\")\n\",12345,\n"
    );
    assert_eq!(
        json(&table).to_string(),
        r#"[{"code":"f(a, \"b\")\n","tests":12345,"mean":null}]"#
    );
    assert_eq!(
        text(&table),
        "code        tests  mean\nf(a, \"b\")  12,345\n"
    );
}

#[test]
fn a_text_table_cuts_long_code_and_never_a_reason() {
    let mut table = Table::new("t", &["original", "detail"]);
    let code = "x".repeat(100);
    let reason = "because ".repeat(30) + "of this";
    table.rows.push(vec![code.into(), reason.clone().into()]);
    assert!(text(&table).ends_with(&format!("x…  {reason}\n")));
}
