//! Reads JSON Lines: one object on each line.

use super::{Format, LONGEST_LINE, Row, at_line, too_long};
use repok_model::{Error, Result};
use std::io::{BufRead, Read};
use std::path::Path;

pub fn read(
    path: &Path,
    mut input: impl BufRead,
    mut visit: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    let mut bytes = Vec::new();
    for line in 1.. {
        bytes.clear();
        let length = input
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut bytes)
            .map_err(|error| Error::io("read", path, error))?;
        match length as u64 {
            0 => break,
            LONGEST_LINE => return Err(too_long(path, line)),
            _ if bytes.trim_ascii().is_empty() => continue,
            _ => {}
        }

        let cells =
            serde_json::from_slice(&bytes).map_err(|error| not_an_object(path, line, error))?;
        visit(Row {
            line,
            format: Format::Jsonl,
            cells,
        })?;
    }
    Ok(())
}

fn not_an_object(path: &Path, line: u64, error: serde_json::Error) -> Error {
    // The parser has seen only this line, so the place at the end of its message would mislead.
    let message = error.to_string();
    let reason = message.split(" at line").next().unwrap_or_default();
    at_line(path, line, format!("it is no JSON object: {reason}")).caused_by(error)
}
