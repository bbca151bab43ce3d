//! Reads CSV, and refuses the slips that would silently lose or shift cells.

use super::{Format, LONGEST_LINE, Row, at_line, is_called, too_long};
use csv::ByteRecord;
use repok_model::table::unguarded;
use repok_model::{Error, Result};
use serde_json::Value;
use std::cmp::Reverse;
use std::io::Read;
use std::path::Path;

const DELIMITERS: [u8; 3] = *b",;\t";

/// How a file is laid out. Of two guesses the smaller is the better, so the order of fields counts.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Layout {
    /// The byte at which the header starts.
    header_start: Option<u64>,
    columns: Reverse<usize>,
    delimiter: u8,
    records_before_header: usize,
}

/// Tries each delimiter on the `head` of a file. The one that finds the earliest header wins, and
/// then the one that splits it into the most columns.
pub fn find_layout(
    path: &Path,
    head: &[u8],
    is_header: impl Fn(&[String]) -> bool,
) -> Result<Layout> {
    let layouts = DELIMITERS
        .into_iter()
        .filter_map(|delimiter| layout_with(delimiter, head, &is_header));
    layouts.min().ok_or_else(|| {
        let why = "no row is a header with the columns of tests, of traces, of coverage or of a kill matrix";
        at_line(path, 1, why)
    })
}

pub fn read(
    path: &Path,
    input: impl Read,
    layout: Layout,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut reader = reader(input.take(0), layout.delimiter);
    let mut record = ByteRecord::new();
    let mut header = Vec::new();

    for position in 0.. {
        // The limit is renewed for each record, so only one that is too long uses it up.
        reader.get_mut().set_limit(LONGEST_LINE);
        let has_record = reader
            .read_byte_record(&mut record)
            .map_err(|error| Error::io("read", path, error))?;
        if !has_record {
            break;
        }
        if reader.get_ref().limit() == 0 {
            return Err(too_long(path, reported_line(&record)));
        }
        if position < layout.records_before_header {
            continue;
        }

        let line = first_line(&record, reader.position());
        let place = Place { path, line };
        let cells = decode(&record, &place)?;
        if position == layout.records_before_header {
            check_header(&cells, &place)?;
            header = cells;
            continue;
        }

        // Files that were joined together repeat their header.
        if cells.iter().all(String::is_empty) || cells == header {
            continue;
        }
        check_fits(&cells, &header, &place)?;
        visit(row(line, &header, cells))?;
    }
    Ok(())
}

/// Where a record is, for its errors.
struct Place<'a> {
    path: &'a Path,
    line: u64,
}

impl Place<'_> {
    fn error(&self, why: impl std::fmt::Display) -> Error {
        at_line(self.path, self.line, why)
    }
}

fn reader<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

fn layout_with(
    delimiter: u8,
    head: &[u8],
    is_header: impl Fn(&[String]) -> bool,
) -> Option<Layout> {
    for (position, record) in reader(head, delimiter).byte_records().enumerate() {
        let record = record.ok()?;
        let names: Vec<String> = record
            .iter()
            .map(|cell| String::from_utf8_lossy(cell).trim().to_lowercase())
            .filter(|name| !name.is_empty())
            .collect();

        if is_header(&names) {
            return Some(Layout {
                header_start: record.position().map(csv::Position::byte),
                columns: Reverse(names.len()),
                delimiter,
                records_before_header: position,
            });
        }
    }
    None
}

/// The line on which the record before this one ended, which is before any blank lines.
fn reported_line(record: &ByteRecord) -> u64 {
    record.position().map_or(1, csv::Position::line)
}

/// The line on which a record's text starts, counted back from the reader's position at its `end`.
fn first_line(record: &ByteRecord, end: &csv::Position) -> u64 {
    let inner_breaks = record.as_slice().iter().filter(|&&byte| byte == b'\n');
    let counted_back = end.line().saturating_sub(1 + inner_breaks.count() as u64);
    reported_line(record).max(counted_back)
}

fn decode(record: &ByteRecord, place: &Place) -> Result<Vec<String>> {
    let mut cells = Vec::with_capacity(record.len());
    for bytes in record {
        let text = std::str::from_utf8(bytes).map_err(|error| {
            let why = "it is not in UTF-8; save the file as CSV UTF-8";
            place.error(why).caused_by(error)
        })?;
        cells.push(unguarded(text.trim()).to_string());
    }

    // A quote that is left open would take the next rows into its cell. Only JSON may span lines.
    let runs_on =
        |cell: &String| cell.contains('\n') && serde_json::from_str::<Value>(cell).is_err();
    if cells.iter().any(runs_on) {
        return Err(place.error(
            "a cell goes on into the next line; \
             close its quote, or write a line break as \\n in a JSON string",
        ));
    }
    Ok(cells)
}

fn check_header(names: &[String], place: &Place) -> Result<()> {
    for (column, name) in names.iter().enumerate() {
        let earlier = &names[..column];
        if !name.is_empty() && earlier.iter().any(|other| is_called(other, name)) {
            return Err(place.error(format!("two columns are called `{name}`")));
        }
    }
    Ok(())
}

/// Checks that a row has a cell under each name of the header, and no text elsewhere.
fn check_fits(cells: &[String], header: &[String], place: &Place) -> Result<()> {
    for (column, cell) in cells.iter().enumerate() {
        if !cell.is_empty() && header.get(column).is_none_or(String::is_empty) {
            return Err(place.error(format!(
                "`{cell}` stands under no header; a cell that holds the delimiter needs quotes"
            )));
        }
    }

    let mut past_the_end = header.iter().skip(cells.len());
    if let Some(name) = past_the_end.find(|name| !name.is_empty()) {
        return Err(place.error(format!("the row ends before the column `{name}`")));
    }
    Ok(())
}

fn row(line: u64, header: &[String], cells: Vec<String>) -> Row {
    let named = header
        .iter()
        .zip(cells)
        .filter(|(name, _)| !name.is_empty());
    Row {
        line,
        format: Format::Csv,
        cells: named
            .map(|(name, cell)| (name.clone(), Value::String(cell)))
            .collect(),
    }
}
