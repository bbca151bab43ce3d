//! Streams the rows of JSON Lines and CSV files. It reads them as people save them.

use encoding_rs_io::DecodeReaderBytesBuilder;
use repok_model::table::{guarded, unguarded};
use repok_model::{Error, Result};
use serde_json::{Map, Value};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;

/// The key of a row's values, and what their columns start with.
pub const INPUTS: &str = "inputs";
const INPUT_COLUMN: &str = "input.";
/// The header must be within this many bytes of the start, and no line may be longer than `LONGEST_LINE`.
const HEAD: u64 = 1 << 20;
const LONGEST_LINE: u64 = 16 << 20;
const MOST_LINES: u64 = 100_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Jsonl,
    Csv,
}

pub struct Row {
    pub line: u64,
    pub format: Format,
    /// By their keys or headers, as written. Those of a CSV file are all strings.
    pub cells: Map<String, Value>,
}

fn is_called(written: &str, name: &str) -> bool {
    written.trim().eq_ignore_ascii_case(name)
}

impl Row {
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.cells
            .iter()
            .find(|cell| is_called(cell.0, name))
            .map(|cell| cell.1)
    }

    /// `None` for a cell that is missing or empty.
    pub fn text(&self, name: &str) -> Option<String> {
        self.get(name).map(text).filter(|text| !text.is_empty())
    }

    /// The values of a test, by parameter. Without `inputs`, those are all cells but the `known` ones.
    pub fn inputs(&self, known: &[&str]) -> Map<String, Value> {
        if let Some(Value::Object(inputs)) = self.get(INPUTS) {
            return inputs.clone();
        }
        let own = self
            .cells
            .iter()
            .filter(|cell| !known.iter().any(|name| is_called(cell.0, name)));
        let parsed = |(name, cell): (&String, &Value)| {
            let name = name
                .get(..INPUT_COLUMN.len())
                .filter(|start| is_called(start, INPUT_COLUMN))
                .map_or(&name[..], |start| &name[start.len()..]);
            match (cell, self.format) {
                (Value::String(text), Format::Csv) if text.is_empty() => None,
                (Value::String(text), Format::Csv) => Some((
                    name.into(),
                    serde_json::from_str(text).unwrap_or(cell.clone()),
                )),
                _ => Some((name.into(), cell.clone())),
            }
        };
        own.filter_map(parsed).collect()
    }
}

pub fn text(cell: &Value) -> String {
    match cell {
        Value::Null => String::new(),
        Value::String(text) => text.trim().into(),
        other => other.to_string(),
    }
}

pub fn at_line(path: &Path, line: u64, why: impl std::fmt::Display) -> Error {
    Error::usage(format!("`{}`, line {line}: {why}", path.display()))
        .help("nothing was imported; docs/reference/formats.md describes the files")
}

/// Calls `each` with every row that is not blank. The header of a CSV file is its first row that `is_header`, which
/// gets the cells in lower case.
pub fn read(
    path: &Path,
    is_header: impl Fn(&[String]) -> bool,
    mut each: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut each = |row: Row| {
        if row.line > MOST_LINES {
            Err(at_line(
                path,
                row.line,
                format!(
                    "a file may have {} lines; split it",
                    repok_model::grouped(MOST_LINES)
                ),
            ))
        } else {
            each(row)
        }
    };
    let failed = |error| Error::io("read", path, error);
    let mut input = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(std::fs::File::open(path).map_err(failed)?);
    let mut head = Vec::new();
    input
        .by_ref()
        .take(HEAD)
        .read_to_end(&mut head)
        .map_err(failed)?;
    let mut input = BufReader::new(io::Cursor::new(&head).chain(input));
    if !head.trim_ascii_start().starts_with(b"{") {
        return read_csv(path, input, find_header(path, &head, is_header)?, each);
    }
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        match input
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes)
            .map_err(failed)? as u64
        {
            0 => break,
            LONGEST_LINE => return Err(too_long(path, line)),
            _ if bytes.trim_ascii().is_empty() => continue,
            _ => {}
        }
        let cells = serde_json::from_slice(&bytes).map_err(|error| {
            let cause = error.to_string();
            at_line(
                path,
                line,
                format!(
                    "it is no JSON object: {}",
                    cause.split(" at line").next().unwrap_or_default()
                ),
            )
        })?;
        each(Row {
            line,
            format: Format::Jsonl,
            cells,
        })?;
    }
    Ok(())
}

fn too_long(path: &Path, line: u64) -> Error {
    at_line(
        path,
        line,
        format!("the row is longer than {} MB", LONGEST_LINE >> 20),
    )
}

fn records<R: Read>(input: R, delimiter: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(input)
}

/// The delimiter, and the number of records before the header.
fn find_header(
    path: &Path,
    head: &[u8],
    is_header: impl Fn(&[String]) -> bool,
) -> Result<(u8, usize)> {
    let with = |delimiter: u8| {
        records(head, delimiter)
            .byte_records()
            .map_while(|record| record.ok())
            .enumerate()
            .find_map(|(position, record)| {
                let cells = Vec::from_iter(
                    record
                        .iter()
                        .map(|cell| String::from_utf8_lossy(cell).trim().to_lowercase())
                        .filter(|cell| !cell.is_empty()),
                );
                is_header(&cells).then(|| {
                    (
                        record.position().map(csv::Position::byte),
                        std::cmp::Reverse(cells.len()),
                        delimiter,
                        position,
                    )
                })
            })
    };
    let found = b",;\t"
        .iter()
        .filter_map(|&delimiter| with(delimiter))
        .min();
    found
        .map(|(.., delimiter, position)| (delimiter, position))
        .ok_or_else(|| {
            at_line(
                path,
                1,
                "no row is a header with the columns of tests, of traces or of a kill matrix",
            )
        })
}

fn read_csv(
    path: &Path,
    input: impl Read,
    (delimiter, skipped): (u8, usize),
    mut each: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let (mut reader, mut record, mut header) = (
        records(input.take(0), delimiter),
        csv::ByteRecord::new(),
        Vec::<String>::new(),
    );
    for position in 0.. {
        reader.get_mut().set_limit(LONGEST_LINE);
        if !reader
            .read_byte_record(&mut record)
            .map_err(|error| Error::io("read", path, error))?
        {
            break;
        }
        if reader.get_ref().limit() == 0 {
            return Err(too_long(
                path,
                record.position().map_or(1, csv::Position::line),
            ));
        }
        if position < skipped {
            continue;
        }
        // A record starts where the last one ended, which is before any blank lines.
        let start = record.position().map_or(1, csv::Position::line);
        let line = start.max(
            reader.position().line().saturating_sub(
                1 + record
                    .as_slice()
                    .iter()
                    .filter(|&&byte| byte == b'\n')
                    .count() as u64,
            ),
        );
        let cells = record
            .iter()
            .map(|cell| std::str::from_utf8(cell).map(|cell| unguarded(cell.trim()).to_string()));
        let cells = cells
            .collect::<Result<Vec<_>, _>>()
            .map_err(|_| at_line(path, line, "it is not in UTF-8; save the file as CSV UTF-8"))?;
        // A quote that is left open would take the next rows into its cell.
        if cells
            .iter()
            .any(|cell| cell.contains('\n') && serde_json::from_str::<Value>(cell).is_err())
        {
            return Err(at_line(
                path,
                line,
                "a cell goes on into the next line; close its quote, or write a line break as \\n in a JSON string",
            ));
        }
        if position == skipped {
            if let Some(twice) = cells.iter().enumerate().find(|(at, cell)| {
                !cell.is_empty() && cells[..*at].iter().any(|earlier| is_called(earlier, cell))
            }) {
                return Err(at_line(
                    path,
                    line,
                    format!("two columns are called `{}`", twice.1),
                ));
            }
            header = cells;
        } else if cells.iter().any(|cell| !cell.is_empty()) && cells != header {
            if let Some((_, stray)) = cells
                .iter()
                .enumerate()
                .find(|(at, cell)| !cell.is_empty() && header.get(*at).is_none_or(String::is_empty))
            {
                return Err(at_line(
                    path,
                    line,
                    format!(
                        "`{stray}` stands under no header; a cell that holds the delimiter needs quotes"
                    ),
                ));
            }
            if let Some(lacking) = header
                .iter()
                .skip(cells.len())
                .find(|name| !name.is_empty())
            {
                return Err(at_line(
                    path,
                    line,
                    format!("the row ends before the column `{lacking}`"),
                ));
            }
            let cells = header
                .iter()
                .cloned()
                .zip(cells.into_iter().map(Value::String))
                .filter(|cell| !cell.0.is_empty())
                .collect();
            each(Row {
                line,
                format: Format::Csv,
                cells,
            })?;
        }
    }
    Ok(())
}

/// Writes rows that all have these keys, and the values of some of these parameters.
pub struct Writer<W: Write> {
    columns: &'static [&'static str],
    parameters: Vec<String>,
    output: Output<W>,
}

enum Output<W: Write> {
    Jsonl(io::BufWriter<W>),
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write> Writer<W> {
    pub fn new(
        format: Format,
        output: W,
        columns: &'static [&'static str],
        parameters: Vec<String>,
    ) -> io::Result<Self> {
        let mut output = if format == Format::Csv {
            Output::Csv(csv::Writer::from_writer(output).into())
        } else {
            Output::Jsonl(io::BufWriter::new(output))
        };
        if let Output::Csv(csv) = &mut output {
            csv.write_record(
                columns.iter().map(|name| name.to_string()).chain(
                    parameters
                        .iter()
                        .map(|name| format!("{INPUT_COLUMN}{name}")),
                ),
            )?;
        }
        Ok(Writer {
            columns,
            parameters,
            output,
        })
    }

    pub fn write(
        &mut self,
        cells: Vec<Value>,
        inputs: Option<Map<String, Value>>,
    ) -> io::Result<()> {
        match &mut self.output {
            Output::Jsonl(output) => {
                let row = self
                    .columns
                    .iter()
                    .map(|name| name.to_string())
                    .zip(cells)
                    .chain(inputs.map(|inputs| (INPUTS.into(), inputs.into())));
                serde_json::to_writer(&mut *output, &Map::from_iter(row))?;
                output.write_all(b"\n")
            }
            Output::Csv(output) => {
                let input = |name| {
                    inputs
                        .as_ref()
                        .and_then(|inputs| inputs.get(name))
                        .map(Value::to_string)
                        .unwrap_or_default()
                };
                Ok(output.write_record(
                    cells
                        .iter()
                        .map(|cell| guarded(&text(cell)).into_owned())
                        .chain(self.parameters.iter().map(input)),
                )?)
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self.output {
            Output::Jsonl(mut output) => output.flush(),
            Output::Csv(mut output) => output.flush(),
        }
    }
}
