//! Puts candidates to the checker's program, and gathers those that it accepts.

use crate::Context;
use crate::names::Names;
use jsonschema::Validator;
use repok_data::rows::text;
use repok_generator::json::{Candidate, Checker, Shapes, Verdict};
use repok_harness::Dialogue;
use repok_model::id::Digest;
use repok_model::values::{Outcome, Tapes};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, ErrorKind, Location, Result, grouped};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashSet;

/// All are held in memory until the search ends.
const MOST_VALUES: u64 = 10_000_000;

const EXPECTED: &str = r#"true, false, or {"valid": true, "read": ["/a"], "trace": ["x"]}"#;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer {
    valid: bool,
    read: Option<Vec<String>>,
    trace: Option<Vec<Value>>,
}

pub struct Checking<'a> {
    context: &'a Context,
    dialogue: Dialogue<'a>,
    validator: Validator,
    shapes: &'a Shapes,
    last_trace: Vec<Value>,
    /// A hash of each value that was kept. The members of an `anyOf` may share some.
    seen: HashSet<u128>,
    conforms_once: bool,
    found: Found,
}

#[derive(Default)]
pub struct Found {
    tapes: Tapes,
    /// For each value, the number of its trace.
    trace_of: Vec<u32>,
    traces: Names,
    outcomes: Names,
}

impl<'a> Checking<'a> {
    pub fn start(
        context: &'a Context,
        command: &str,
        schema: &Value,
        shapes: &'a Shapes,
    ) -> Result<Checking<'a>> {
        let validator = jsonschema::validator_for(schema)
            .map_err(|error| Error::usage(format!("the schema is not valid: {error}")))?;
        Ok(Checking {
            context,
            dialogue: Dialogue::start("the checker", command, &context.control)?,
            validator,
            shapes,
            last_trace: Vec::new(),
            seen: HashSet::new(),
            conforms_once: false,
            found: Found::default(),
        })
    }

    pub fn finish(self) -> Result<Found> {
        self.dialogue.end()?;
        if !self.conforms_once {
            return Err(Error::usage("no value within the bounds fits the schema")
                .help("raise --scope, or widen a --bound"));
        }
        if self.found.trace_of.is_empty() {
            self.context
                .warning("the checker accepts no candidate", None);
        }
        Ok(self.found)
    }
}

impl Checker for Checking<'_> {
    fn check(&mut self, value: &Value) -> Result<Verdict> {
        // The program may take the schema for granted. Nothing says what the validator has read.
        if !self.validator.is_valid(value) {
            self.context.control.check()?;
            return Ok(Verdict {
                is_valid: false,
                read: None,
            });
        }
        self.conforms_once = true;

        let answer = self.dialogue.ask(&value.to_string(), EXPECTED, parse)?;
        self.last_trace = answer.trace.unwrap_or_default();
        Ok(Verdict {
            is_valid: answer.valid,
            read: answer.read,
        })
    }

    fn keep(&mut self, candidate: &Candidate) -> Result<()> {
        let mut sorted = candidate.value.clone();
        sorted.sort_all_objects();
        if !self
            .seen
            .insert(Digest::wide(sorted.to_string().as_bytes()))
        {
            return Ok(());
        }

        let found = &mut self.found;
        if found.tapes.count() == MOST_VALUES {
            let message = format!(
                "the schema has more than {} valid values",
                grouped(MOST_VALUES)
            );
            return Err(Error::new(ErrorKind::TooLarge, message).help("lower --scope"));
        }

        let outcomes = self
            .last_trace
            .iter()
            .map(|it| found.outcomes.number(text(it).as_bytes()));
        let trace = Vec::from_iter(outcomes).to_bytes();
        found.trace_of.push(found.traces.number(&trace));
        found.tapes.push(&self.shapes.tape(candidate));
        Ok(())
    }
}

impl Found {
    /// The tape and the trace of each.
    pub fn values(&self) -> impl Iterator<Item = (&[u8], Bytes)> {
        let value =
            |(number, &trace)| (self.tapes.get(number), Bytes(self.traces.get(trace).into()));
        (0..).zip(&self.trace_of).map(value)
    }

    pub fn outcomes(&self) -> Vec<Outcome> {
        let outcome = |text| Outcome {
            location: Location {
                file: "trace".into(),
                line: 1,
                column: 1,
            },
            text,
            operand: false,
        };
        self.outcomes.texts().map(outcome).collect()
    }
}

fn parse(line: &str) -> Option<Answer> {
    let answer: Answer = match serde_json::from_str(line).ok()? {
        Value::Bool(valid) => Answer {
            valid,
            ..Answer::default()
        },
        object @ Value::Object(_) => serde_json::from_value(object).ok()?,
        _ => return None,
    };
    let is_pointer = |text: &String| text.is_empty() || text.starts_with('/');
    answer
        .read
        .iter()
        .flatten()
        .all(is_pointer)
        .then_some(answer)
}

#[test]
fn an_answer_that_could_be_misread_is_none() {
    for line in [
        "True",
        "1",
        "[true]",
        "{}",
        r#"{"valid":true,"reads":[]}"#,
        r#"{"valid":true,"read":["a"]}"#,
    ] {
        assert!(parse(line).is_none(), "{line}");
    }
    assert!(parse(r#"{"valid":false,"read":["","/a"],"trace":[1,"x"]}"#).is_some());
}
