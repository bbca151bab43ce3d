//! Writes rows as JSON Lines or CSV, in the form that `read` takes.

use super::{Format, INPUT_COLUMN, INPUTS, text};
use repok_model::table::guarded;
use serde_json::{Map, Value};
use std::io::{self, BufWriter, Write};

/// Writes rows that all have the same columns, and the values of some of the same parameters.
pub struct Writer<W: Write> {
    columns: &'static [&'static str],
    parameters: Vec<String>,
    output: Output<W>,
}

enum Output<W: Write> {
    Jsonl(BufWriter<W>),
    Csv(Box<csv::Writer<W>>),
}

impl<W: Write> Writer<W> {
    /// Starts a file, with a header if it is CSV.
    pub fn new(
        format: Format,
        output: W,
        columns: &'static [&'static str],
        parameters: Vec<String>,
    ) -> io::Result<Self> {
        let output = match format {
            Format::Jsonl => Output::Jsonl(BufWriter::new(output)),
            Format::Csv => {
                let names = columns.iter().map(|name| name.to_string());
                let input_names = parameters
                    .iter()
                    .map(|name| format!("{INPUT_COLUMN}{name}"));

                let mut csv = csv::Writer::from_writer(output);
                csv.write_record(names.chain(input_names))
                    .map_err(into_io)?;
                Output::Csv(Box::new(csv))
            }
        };
        Ok(Writer {
            columns,
            parameters,
            output,
        })
    }

    /// Writes a cell for each column, and then a test's values by parameter, if it has any.
    pub fn write(
        &mut self,
        cells: Vec<Value>,
        inputs: Option<Map<String, Value>>,
    ) -> io::Result<()> {
        match &mut self.output {
            Output::Jsonl(output) => {
                let keys = self.columns.iter().map(|name| name.to_string());
                let mut object: Map<String, Value> = keys.zip(cells).collect();
                if let Some(inputs) = inputs {
                    object.insert(INPUTS.into(), inputs.into());
                }

                serde_json::to_writer(&mut *output, &object)?;
                output.write_all(b"\n")
            }
            Output::Csv(output) => {
                let texts = cells.iter().map(|cell| guarded(&text(cell)).into_owned());
                let inputs = inputs.unwrap_or_default();
                let values = self
                    .parameters
                    .iter()
                    .map(|name| inputs.get(name).map(Value::to_string).unwrap_or_default());
                output.write_record(texts.chain(values)).map_err(into_io)
            }
        }
    }

    /// Flushes the output. Dropping the writer would do so too, but would hide an error.
    pub fn finish(self) -> io::Result<()> {
        match self.output {
            Output::Jsonl(mut output) => output.flush(),
            Output::Csv(mut output) => output.flush(),
        }
    }
}

/// Unwraps an error of the output. The library's own conversion would hide its kind, by which a
/// caller tells that a pipe was closed.
fn into_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => io::Error::other(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_pipe_can_be_told_by_the_kind_of_its_error() {
        for format in [Format::Jsonl, Format::Csv] {
            let (reader, output) = io::pipe().unwrap();
            drop(reader);
            let mut writer = Writer::new(format, output, &["test"], Vec::new()).unwrap();

            let larger_than_the_buffer = "x".repeat(100_000);
            let error = writer.write(vec![larger_than_the_buffer.into()], None);
            assert_eq!(error.unwrap_err().kind(), io::ErrorKind::BrokenPipe);
        }
    }
}
