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
                csv.write_record(names.chain(input_names))?;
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
                Ok(output.write_record(texts.chain(values))?)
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
