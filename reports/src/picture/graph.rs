//! Finds the records of a value, and the links between them.

use super::Links;
use serde_json::Value;
use std::collections::HashMap;

/// A value with more records is drawn only in part.
const MOST_RECORDS: usize = 60;
const LONGEST_LINE: usize = 36;

/// The value itself is the first record.
#[derive(Default)]
pub struct Graph {
    pub records: Vec<Record>,
    pub arrows: Vec<Arrow>,
}

#[derive(Default)]
pub struct Record {
    pub lines: Vec<String>,
    /// The records that are first met through it.
    pub children: Vec<usize>,
}

pub struct Arrow {
    pub from: usize,
    pub to: usize,
    pub label: String,
    /// Whether it leads to a record that another has led to.
    pub is_extra: bool,
}

impl Graph {
    pub fn of(name: &str, value: &Value, links: &Links) -> Graph {
        let (root, objects) = match (
            value.get("value"),
            value.get("objects").and_then(Value::as_array),
        ) {
            (Some(root), Some(objects)) => (root, &objects[..]),
            _ => (value, &[][..]),
        };
        let mut builder = Builder {
            graph: Graph::default(),
            objects,
            links,
            values: vec![root],
            known: HashMap::new(),
        };
        builder.graph.records.push(Record {
            lines: vec![name.into()],
            children: Vec::new(),
        });

        // Breadth first, so that a record hangs under its nearest link.
        let mut record = 0;
        while record < builder.values.len() {
            builder.add_fields(record);
            record += 1;
        }
        builder.graph
    }
}

struct Builder<'a> {
    graph: Graph,
    /// What pointers point to.
    objects: &'a [Value],
    links: &'a Links,
    /// The value of each record.
    values: Vec<&'a Value>,
    /// The record of each value that links can lead to, by its address.
    known: HashMap<*const Value, usize>,
}

impl<'a> Builder<'a> {
    fn add_fields(&mut self, record: usize) {
        let fields = match self.values[record] {
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| (name.as_str(), value))
                .collect(),
            other => vec![("", other)],
        };

        for (field, value) in fields {
            // An arena's items are drawn where indices lead to them.
            if self.links.values().any(|(arena, _)| arena == field) {
                continue;
            }

            let is_spread = holds_records(value) || self.links.contains_key(field);
            match value
                .as_array()
                .filter(|items| is_spread && !items.is_empty())
            {
                Some(items) => {
                    for (position, item) in items.iter().enumerate() {
                        self.add_value(record, field, format!("{field}[{position}]"), item);
                    }
                }
                None => self.add_value(record, field, field.into(), value),
            }
        }
    }

    fn add_value(&mut self, record: usize, field: &str, label: String, value: &'a Value) {
        if let Some(target) = self.target(field, value) {
            self.add_arrow(record, label, target);
        } else if holds_records(value) {
            self.add_arrow(record, label, value);
        } else if label.is_empty() {
            self.add_line(record, &scalar(value));
        } else if !value.is_null() {
            self.add_line(record, &format!("{label}: {}", scalar(value)));
        }
    }

    fn add_line(&mut self, record: usize, line: &str) {
        self.graph.records[record]
            .lines
            .push(crate::shortened(line, LONGEST_LINE));
    }

    fn add_arrow(&mut self, from: usize, label: String, target: &'a Value) {
        if let Some(&to) = self.known.get(&std::ptr::from_ref(target)) {
            self.graph.arrows.push(Arrow {
                from,
                to,
                label,
                is_extra: true,
            });
            return;
        }
        if self.values.len() == MOST_RECORDS {
            self.add_line(from, &format!("{label}: …"));
            return;
        }

        let to = self.values.len();
        self.values.push(target);
        self.known.insert(target, to);
        self.graph.records.push(Record::default());
        self.graph.records[from].children.push(to);
        self.graph.arrows.push(Arrow {
            from,
            to,
            label,
            is_extra: false,
        });
    }

    /// What a pointer or an index leads to.
    fn target(&self, field: &str, value: &'a Value) -> Option<&'a Value> {
        if let Some(number) = value.get("ref").and_then(Value::as_u64) {
            return self.objects.get((number as usize).checked_sub(1)?);
        }

        let (arena, base) = self.links.get(field)?;
        let index = value.get("0").unwrap_or(value).as_number()?.as_i128()?;
        find_field(self.values[0], arena)?.get(usize::try_from(index - base).ok()?)
    }
}

fn holds_records(value: &Value) -> bool {
    value.is_object()
        || value
            .as_array()
            .is_some_and(|items| items.iter().any(holds_records))
}

fn find_field<'a>(value: &'a Value, field: &str) -> Option<&'a Value> {
    value.get(field).or_else(|| {
        value
            .as_object()?
            .values()
            .find_map(|inner| find_field(inner, field))
    })
}

/// The name of a variant goes without quotes.
fn scalar(value: &Value) -> String {
    match value.as_str() {
        Some(name) if name.starts_with(char::is_uppercase) => name.into(),
        _ => value.to_string(),
    }
}

#[test]
fn pointers_and_indices_become_arrows() {
    use serde_json::json;

    let arrows = |value: &Value, links: &Links| {
        let graph = Graph::of("list", value, links);
        graph
            .arrows
            .iter()
            .map(|arrow| (arrow.from, arrow.to, arrow.is_extra))
            .collect::<Vec<_>>()
    };
    let expected = [(0, 1, false), (1, 2, false), (2, 1, true)];

    let objects = json!([{ "next": { "ref": 2 } }, { "next": { "ref": 1 } }]);
    let ring = json!({ "value": { "head": { "ref": 1 } }, "objects": objects });
    assert_eq!(arrows(&ring, &Links::new()), expected);

    let arena = json!({ "head": 1, "nodes": [{ "next": 1 }, { "next": 0 }, { "next": null }] });
    let links = Links::from(["head", "next"].map(|field| (field.into(), ("nodes".into(), 0))));
    assert_eq!(arrows(&arena, &links), expected);
}
