//! Imports the decisions that each test takes, in any program.

use super::{Gathering, Import, Names, foreign_set, imported, store_values};
use crate::stored::TRACED;
use repok_data::Database;
use repok_data::rows::{Row, text};
use repok_model::id::Digest;
use repok_model::schema::{Kind, Schema};
use repok_model::suite::{Parameter, Suite};
use repok_model::values::{Generation, Outcome, Setting};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Location, Result};
use serde_json::Value;
use std::collections::BTreeMap;

/// By subject and suite.
#[derive(Default)]
pub(super) struct Traced(BTreeMap<(String, String), Group>);

#[derive(Default)]
struct Group {
    /// Each name as its tape.
    tests: Names,
    outcomes: Names,
    /// For each test, the numbers of its outcomes as they are encoded.
    traces: Vec<Vec<u8>>,
}

/// A list, or words between spaces or commas.
fn outcomes(trace: &Value) -> Option<Vec<String>> {
    match trace {
        Value::Array(all) => Some(all.iter().map(text).collect()),
        Value::String(list) if list.starts_with('[') => outcomes(&serde_json::from_str(list).ok()?),
        other => Some(
            text(other)
                .split([' ', '\t', ',', ';'])
                .filter(|word| !word.is_empty())
                .map(String::from)
                .collect(),
        ),
    }
}

impl Gathering for Traced {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        let (group, refuse) = (
            self.0
                .entry(import.names(|name| row.text(name)))
                .or_default(),
            |why: &str| import.refuse(row.line, why),
        );
        let name = row
            .text("test")
            .ok_or_else(|| refuse("the row names no test"))?;
        let (test, is_whole) = (
            group.tests.number(&name.to_bytes()) as usize,
            row.get("trace").is_some(),
        );
        let is_known = |name: &&String| {
            ["subject", "suite", "test", "decision"].contains(&name.to_lowercase().as_str())
        };
        let unknown = row.cells.keys().find(|name| !is_known(name));
        if let Some(name) = unknown.filter(|_| {
            !is_whole && (row.get("outcome").is_none() || row.get("decision").is_none())
        }) {
            return Err(refuse(&format!(
                "`{name}` may tell tests apart; a row has `trace`, or `decision` and perhaps `outcome`"
            )));
        }
        let taken = match row.get("trace") {
            Some(trace) => outcomes(trace)
                .ok_or_else(|| refuse("its trace starts as a JSON list, and is none"))?,
            None => Vec::from_iter(row.text("decision").map(|decision| {
                row.text("outcome")
                    .map_or(decision.clone(), |outcome| format!("{decision}={outcome}"))
            })),
        };
        if test == group.traces.len() {
            group.traces.push(Vec::new());
        } else if is_whole {
            return Err(refuse(&format!("the test `{name}` has a trace already")));
        }
        taken.iter().for_each(|outcome| {
            group
                .outcomes
                .number(outcome.as_bytes())
                .put(&mut group.traces[test])
        });
        Ok(())
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        let store = |((subject, suite), group): ((String, String), Group)| {
            let setting = Setting {
                subject,
                scope: 0,
                bounds: String::new(),
                method: imported("traces", &suite),
            };
            let location = Location {
                file: import
                    .path
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into(),
                line: 1,
                column: 1,
            };
            let described = Generation {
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
                outcomes: group
                    .outcomes
                    .texts()
                    .map(|text| Outcome {
                        location: location.clone(),
                        text,
                        operand: false,
                    })
                    .collect(),
                explored: 0,
                valid: 0,
                diverged: 0,
                seconds: 0.0,
                fingerprint: Default::default(),
            };
            let value = |(trace, test): (&Vec<u8>, u64)| {
                let mut input = repok_model::wire::Reader(trace);
                (
                    group.tests.all.get(test),
                    Bytes(Vec::from_iter(std::iter::from_fn(|| u32::get(&mut input))).to_bytes()),
                )
            };
            let values = store_values(
                database,
                described,
                group.traces.iter().zip(0..).map(value),
                false,
            )?;
            let content = Digest::of(group.outcomes.texts().chain([values.id.0.clone()]));
            let set = foreign_set(
                setting,
                vec![Parameter {
                    name: "test".into(),
                    generation: values.id,
                    values: values.valid,
                }],
                None,
            );
            import.put(database, set, (&suite, content), |set| {
                database.put_test_set(set, values.valid)
            })
        };
        self.0.into_iter().map(store).collect()
    }
}
