//! Builds the value that some choices give. Each slot that has not been chosen for gets its first alternative.

use super::reading::escaped;
use super::{Form, Shapes};
use serde_json::{Map, Value};
use std::collections::HashMap;

/// The alternative that has been chosen at each JSON Pointer.
pub(super) type Choices = HashMap<String, usize>;

pub struct Candidate {
    pub value: Value,
    /// All its slots, each before those that it holds.
    pub(super) parts: Vec<Part>,
    /// By pool: the objects that it has, and those that the choices leave no way round.
    pub(super) objects: Vec<u32>,
    pub(super) fixed_objects: Vec<u32>,
}

pub(super) struct Part {
    pub(super) pointer: String,
    pub(super) slot: usize,
    pub(super) alternative: usize,
    /// Whether it has several alternatives, and none has been chosen.
    pub(super) is_open: bool,
}

impl Shapes {
    pub(super) fn build(&self, choices: &Choices) -> Candidate {
        let mut candidate = Candidate {
            value: Value::Null,
            parts: Vec::new(),
            objects: vec![0; self.pools.len()],
            fixed_objects: vec![0; self.pools.len()],
        };
        let mut builder = Builder {
            shapes: self,
            choices,
            candidate: &mut candidate,
        };
        candidate.value = builder.value(0, "", true).unwrap_or_default();
        candidate
    }
}

struct Builder<'a> {
    shapes: &'a Shapes,
    choices: &'a Choices,
    candidate: &'a mut Candidate,
}

impl Builder<'_> {
    /// `None` if it is absent. `is_fixed` says that nothing around it is open.
    fn value(&mut self, slot: usize, pointer: &str, is_fixed: bool) -> Option<Value> {
        let alternatives = &self.shapes.slots[slot];
        let chosen = self.choices.get(pointer).copied();
        let part = Part {
            pointer: pointer.into(),
            slot,
            alternative: chosen.unwrap_or(0),
            is_open: chosen.is_none() && alternatives.len() > 1,
        };
        let is_fixed = is_fixed && !part.is_open;
        let alternative = &alternatives[part.alternative];

        self.candidate.parts.push(part);
        for &pool in &alternative.pools {
            self.candidate.objects[pool] += 1;
            self.candidate.fixed_objects[pool] += u32::from(is_fixed);
        }

        Some(match &alternative.form {
            Form::Absent => return None,
            Form::Constant(value) => value.clone(),
            Form::Object { properties, .. } => {
                let mut object = Map::new();
                for (name, slot) in properties {
                    let value =
                        self.value(*slot, &format!("{pointer}/{}", escaped(name)), is_fixed);
                    object.extend(value.map(|value| (name.clone(), value)));
                }
                object.into()
            }
            Form::Array(items) => {
                let item =
                    |(index, &slot)| self.value(slot, &format!("{pointer}/{index}"), is_fixed);
                items.iter().enumerate().filter_map(item).collect()
            }
        })
    }
}
