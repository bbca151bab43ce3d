//! The one way in which numbers are written for people: `2,190`. CSV and JSON never come through here.

use repok_model::table::{Cell, Table};

/// Columns whose numbers name something, and do not count it.
const NAMING_COLUMNS: [&str; 5] = ["id", "line", "column", "scope", "test"];

/// A cell of a table, as people read it.
pub fn cell(table: &Table, row: &[Cell], column: usize) -> String {
    let name = table.columns[column].as_str();
    let text = row[column].to_string();

    let holds_amounts = match row[column] {
        Cell::Integer(_) | Cell::Real(_) => {
            !NAMING_COLUMNS.contains(&name) && !name.ends_with("_id")
        }
        // The results of random suites are a mean and a range in one cell.
        Cell::Text(_) => {
            name == "random suites kill" || (table.name == "thesis-random" && name.contains('@'))
        }
        Cell::Empty => false,
    };
    if holds_amounts {
        group_numbers(&text)
    } else {
        text
    }
}

/// A share as in `98.6%`. It is never rounded to all or nothing.
pub fn percent(part: u64, whole: u64) -> String {
    if part == 0 {
        return "0%".into();
    }
    if part == whole {
        return "100%".into();
    }
    let percent = 100.0 * part as f64 / whole as f64;
    format!("{:.1}%", percent.clamp(0.1, 99.9))
}

/// Groups the whole part of each number in a text.
fn group_numbers(text: &str) -> String {
    let mut grouped = String::new();
    for run in text
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit())
    {
        let run = String::from_utf8_lossy(run);
        match run.parse() {
            Ok(number) if !grouped.ends_with('.') => grouped += &repok_model::grouped(number),
            _ => grouped += &run,
        }
    }
    grouped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(column: &str, value: Cell) -> String {
        cell(&Table::new("t", &[column]), &[value], 0)
    }

    #[test]
    fn amounts_are_grouped_from_a_thousand() {
        assert_eq!(shown("tests", 999.into()), "999");
        assert_eq!(shown("tests", 2190.into()), "2,190");
        assert_eq!(shown("gain", Cell::Real(-1234.00567)), "-1,234.00567");
        assert_eq!(
            shown("random suites kill", "1200.5 (998–1300)".into()),
            "1,200.5 (998–1,300)"
        );
    }

    #[test]
    fn lines_ids_and_code_are_not_grouped() {
        assert_eq!(shown("line", 2190.into()), "2190");
        assert_eq!(shown("suite_id", 123_456.into()), "123456");
        assert_eq!(shown("original", "x + 1000".into()), "x + 1000");
    }

    #[test]
    fn a_share_is_not_rounded_to_all_or_nothing() {
        assert_eq!(percent(9_999, 10_000), "99.9%");
        assert_eq!(percent(1, 10_000), "0.1%");
        assert_eq!(percent(7, 7), "100%");
    }
}
