//! Reads LCOV, and lists such as `t1:2 3`. Each gives rows of a test and one thing that it covers.

use super::{Format, LONGEST_LINE, Row, at_line, too_long};
use repok_model::{Error, Result};
use serde_json::Map;
use std::io::{BufRead, Read};
use std::path::Path;

const REQUIREMENT: &str = "requirement";

pub fn is_lcov(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let has = |start| {
        head.split(['\n', '\r'])
            .any(|line| line.trim_start().starts_with(start))
    };
    has("SF:") && (has("DA:") || has("end_of_record"))
}

/// Whether all lines but a title are a test and its items. The last may have been cut.
pub fn is_list(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let mut lines = head.lines().filter(|line| !is_blank(line));
    lines.by_ref().take(2).any(|line| split(line).is_some())
        && lines
            .rev()
            .skip(1)
            .take(10)
            .all(|line| split(line).is_some())
}

pub fn lists(
    path: &Path,
    input: impl BufRead,
    column: &str,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut is_first = true;
    each_line(path, input, |line, text| {
        // A name with only numbers after it is a test that has lost its colon.
        let has_words = text
            .split_whitespace()
            .skip(1)
            .any(|word| word.parse::<f64>().is_err());
        let may_be_title = std::mem::take(&mut is_first) && (has_words || !text.contains(' '));
        let Some((test, items)) = split(text) else {
            return match may_be_title {
                true => Ok(()),
                false => Err(at_line(path, line, "it is not a test, a colon and a list")),
            };
        };

        // A time is one item, which may have a decimal comma.
        let separates = |c: char| column != "seconds" && (c.is_whitespace() || ",;".contains(c));
        let items = items.split(separates).filter(|item| !item.is_empty());
        for item in [""].into_iter().chain(items) {
            visit(row(line, test, column, item))?;
        }
        Ok(())
    })
}

/// A line that was run is the requirement `FILE:LINE`, and a branch is `FILE:LINE:BLOCK.BRANCH`.
pub fn lcov(
    path: &Path,
    input: impl BufRead,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut test = String::new();
    let mut file = String::new();
    each_line(path, input, |line, text| {
        let (key, value) = text.split_once(':').unwrap_or((text, ""));
        let fields: Vec<&str> = value.split(',').map(str::trim).collect();
        let (place, count) = match (key, &fields[..]) {
            ("TN", _) => {
                test = value.trim().trim_end_matches(",diff").into();
                return Ok(());
            }
            ("SF", _) if test.is_empty() => {
                let why =
                    "the record names no test; write one for each test, with its name after `TN:`";
                return Err(at_line(path, line, why));
            }
            ("SF", _) => {
                file = value.trim().into();
                return visit(row(line, &test, REQUIREMENT, ""));
            }
            ("DA", [number, count, ..]) => (number.to_string(), *count),
            ("BRDA", [number, block, branch @ .., count]) => {
                (format!("{number}:{block}.{}", branch.join(",")), *count)
            }
            ("DA" | "BRDA", _) => return Err(at_line(path, line, "the record lacks its count")),
            _ => return Ok(()),
        };

        match count.parse::<f64>() {
            Ok(count) if count > 0.0 => {
                visit(row(line, &test, REQUIREMENT, &format!("{file}:{place}")))
            }
            Err(_) if count != "-" => Err(at_line(path, line, format!("`{count}` is no count"))),
            _ => Ok(()),
        }
    })
}

/// Gives each line that is not blank, with its number.
fn each_line(
    path: &Path,
    mut input: impl BufRead,
    mut visit: impl FnMut(u64, &str) -> Result<()>,
) -> Result<()> {
    let mut text = String::new();
    for line in 1.. {
        text.clear();
        let read = input.by_ref().take(LONGEST_LINE).read_line(&mut text);
        match read.map_err(|error| Error::io("read", path, error))? as u64 {
            0 => break,
            LONGEST_LINE => return Err(too_long(path, line)),
            _ => {}
        }

        // Some programs end a line with a carriage return alone.
        for part in text.split('\r').filter(|part| !is_blank(part)) {
            visit(line, part.trim())?;
        }
    }
    Ok(())
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.starts_with('#')
}

/// A test and its items. A name may hold `::`, or any colon between brackets. An item may hold any.
fn split(line: &str) -> Option<(&str, &str)> {
    let mut depth = 0;
    let colon = line.replace("::", "__").find(|c| {
        depth += i32::from(matches!(c, '[' | '(')) - i32::from(matches!(c, ']' | ')'));
        c == ':' && depth <= 0
    })?;
    let test = line[..colon].trim();
    (!test.is_empty()).then(|| (test, &line[colon + 1..]))
}

fn row(line: u64, test: &str, column: &str, item: &str) -> Row {
    let cells = [("test", test), (column, item)];
    Row {
        line,
        format: Format::Csv,
        cells: Map::from_iter(cells.map(|(name, text)| (name.into(), text.into()))),
    }
}

#[test]
fn a_line_of_a_list_is_split_at_its_first_single_colon() {
    assert_eq!(
        split("a::b: c.rs:1 c.rs:2"),
        Some(("a::b", " c.rs:1 c.rs:2"))
    );
    assert_eq!(split("t[a:1]:2"), Some(("t[a:1]", "2")));
    assert_eq!(split("t1:"), Some(("t1", "")));
    assert_eq!(split("a::b"), None);
}

#[test]
fn lcov_is_known_by_any_line_ends() {
    assert!(is_lcov(b"TN:a\rSF:a.c\rDA:1,1\r"));
    assert!(!is_lcov(b"a:1 2\n"));
}
