//! Imports the decisions that each test takes, in any program.
//!
//! A row has either a test's whole `trace`, or one `decision` of it with perhaps an `outcome`. The
//! tests are stored as values of a text type, each with its trace as if a checker had taken it. So
//! every criterion that works on a checker's traces works on these too.

use super::{Destination, Gathering, Import, foreign_set, named_suite};
use crate::names::Names;
use crate::stored::TRACED;
use crate::value_store::store_values;
use repok_data::rows::{Row, text};
use repok_data::{Database, Retention};
use repok_model::id::Digest;
use repok_model::schema::{Kind, Schema};
use repok_model::suite::{Parameter, Suite};
use repok_model::values::{Generation, Outcome, Setting};
use repok_model::wire::{Bytes, Reader, Wire};
use repok_model::{Location, Result};
use serde_json::Value;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Traces(BTreeMap<Destination, Traced>);

/// The tests of one suite.
#[derive(Default)]
struct Traced {
    /// The name of each test, as a tape.
    tests: Names,
    outcomes: Names,
    /// For each test, the numbers of its outcomes, encoded one after another to save memory.
    traces: Vec<Vec<u8>>,
}

impl Gathering for Traces {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        let destination = import.destination_of_names(&row);
        let traced = self.0.entry(destination).or_default();
        traced.add(&row).map_err(|why| import.refuse(row.line, why))
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        self.0
            .into_iter()
            .map(|(destination, traced)| traced.store(import, database, &destination))
            .collect()
    }
}

impl Traced {
    /// Adds a row, or says what is wrong with it.
    fn add(&mut self, row: &Row) -> Result<(), String> {
        let name = row.text("test").ok_or("the row names no test")?;
        let test = self.tests.number(&name.to_bytes()) as usize;
        let whole_trace = row.get("trace");
        let outcomes = match whole_trace {
            Some(trace) => {
                parse_trace(trace).ok_or("its trace starts as a JSON list, and is none")?
            }
            None => single_outcome(row)?.into_iter().collect(),
        };

        if test == self.traces.len() {
            self.traces.push(Vec::new());
        } else if whole_trace.is_some() {
            return Err(format!("the test `{name}` has a trace already"));
        }

        for outcome in outcomes {
            let number = self.outcomes.number(outcome.as_bytes());
            number.put(&mut self.traces[test]);
        }
        Ok(())
    }

    fn store(
        self,
        import: &Import,
        database: &Database,
        destination: &Destination,
    ) -> Result<Suite> {
        let setting = destination.setting("traces");
        let described = self.describe(import, &setting);
        let traced = (0..).zip(&self.traces);
        let traced = traced.map(|(test, trace)| (self.tests.get(test), as_list(trace)));
        let values = store_values(database, described, traced, Retention::WhileUsed)?;

        let mut content = Digest::of(self.outcomes.texts());
        content.add(&values.id.0);

        let mut set = foreign_set(setting);
        set.parameters.push(Parameter {
            name: "test".into(),
            generation: values.id,
            values: values.valid,
        });
        import.identify(database, &mut set, &destination.suite, content)?;
        database.put_test_set(&set, values.valid)?;
        named_suite(database, &set, &destination.suite)
    }

    fn describe(&self, import: &Import, setting: &Setting) -> Generation {
        let file = import.path.file_name().unwrap_or_default();
        let location = Location {
            file: file.to_string_lossy().into(),
            line: 1,
            column: 1,
        };
        let outcomes = self.outcomes.texts().map(|text| Outcome {
            location: location.clone(),
            text,
            operand: false,
        });

        Generation {
            id: Default::default(),
            setting: setting.clone(),
            ty: TRACED.into(),
            schema: Schema {
                nodes: vec![Kind::Text],
                root: 0,
                keys: Vec::new(),
            },
            space: Vec::new(),
            checked: true,
            outcomes: outcomes.collect(),
            explored: 0,
            valid: 0,
            diverged: 0,
            seconds: 0.0,
            fingerprint: Default::default(),
        }
    }
}

/// A trace is a JSON list, or words between spaces, commas or semicolons.
fn parse_trace(trace: &Value) -> Option<Vec<String>> {
    match trace {
        Value::Array(outcomes) => Some(outcomes.iter().map(text).collect()),
        Value::String(list) if list.starts_with('[') => {
            parse_trace(&serde_json::from_str(list).ok()?)
        }
        other => {
            let text = text(other);
            let words = text
                .split([' ', '\t', ',', ';'])
                .filter(|word| !word.is_empty());
            Some(words.map(String::from).collect())
        }
    }
}

/// The outcome of a row that has one decision. `None` if that cell is empty.
fn single_outcome(row: &Row) -> Result<Option<String>, String> {
    // If the outcomes were in a column of another name, all tests would silently look alike.
    if row.get("outcome").is_none() || row.get("decision").is_none() {
        let is_expected = |column: &str| {
            matches!(
                &column.to_lowercase()[..],
                "subject" | "suite" | "test" | "decision"
            )
        };
        if let Some(column) = row.cells.keys().find(|column| !is_expected(column)) {
            return Err(format!(
                "`{column}` may tell tests apart; a row has `trace`, or `decision` and perhaps \
                 `outcome`"
            ));
        }
    }

    Ok(match (row.text("decision"), row.text("outcome")) {
        (Some(decision), Some(outcome)) => Some(format!("{decision}={outcome}")),
        (decision, _) => decision,
    })
}

/// Encodes numbers that follow one another as a list, which starts with its length.
fn as_list(numbers: &[u8]) -> Bytes {
    let mut input = Reader(numbers);
    let list: Vec<u32> = std::iter::from_fn(|| u32::get(&mut input)).collect();
    Bytes(list.to_bytes())
}
