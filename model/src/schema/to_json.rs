//! Writes a stored value as JSON, by the names of its fields. `docs/reference/formats.md` has the
//! mapping.

use super::{Kind, Schema, Step, Variant};
use crate::wire::{Reader, Wire};
use serde_json::{Map, Number, Value, json};
use std::iter::repeat_n;

impl Schema {
    /// `None` if the tape does not fit.
    pub fn json(&self, tape: &[u8]) -> Option<Value> {
        let mut writer = Writer {
            schema: self,
            input: Reader(tape),
            targets: Vec::new(),
        };
        let value = writer.value(self.root, 0)?;

        let mut objects = Vec::new();
        while let Some(&node) = writer.targets.get(objects.len()) {
            objects.push(writer.value(node, 0)?);
        }
        if !writer.input.is_empty() {
            return None;
        }

        if self.has_pointers() {
            return Some(json!({ "value": value, "objects": objects }));
        }
        Some(value)
    }
}

/// Reads a tape. Each of its methods gives `None` if the tape does not fit.
struct Writer<'a> {
    schema: &'a Schema,
    input: Reader<'a>,
    /// The node of each object that pointers have led to.
    targets: Vec<u32>,
}

impl Writer<'_> {
    fn value(&mut self, node: u32, depth: usize) -> Option<Value> {
        let kind = self.schema.kind_at(node, depth)?;
        let depth = depth + 1;

        Some(match kind {
            Kind::Scalar(ty) => scalar(ty, self.input.signed()?)?,
            Kind::Text | Kind::Literal => String::get(&mut self.input)?.into(),
            Kind::Json(root) => self.as_written(*root, depth)??,
            Kind::Fixed(_) => Value::Null,
            Kind::Tuple(items) => self.values(items.iter().copied(), depth)?.into(),
            Kind::Array { item, len } => self.items(*item, *len, depth)?.into(),
            Kind::Boxed(item) => self.value(*item, depth)?,
            Kind::Sequence { item, .. } => {
                let len = u32::get(&mut self.input)?;
                self.items(*item, len, depth)?.into()
            }
            Kind::Struct(variant) => self.fields(variant, depth)?,
            Kind::Enum(variants) => self.variant(variants, depth)?,
            Kind::Call(step) => match step.only_argument() {
                Some(argument) => self.value(argument, depth)?,
                None => self.call(step, depth)?,
            },
            Kind::Calls {
                constructors,
                methods,
            } => self.calls(constructors, methods, depth)?,
            Kind::Range { start, end, .. } => self.range(*start, *end, depth)?,
            Kind::Keyed { key, value } => self.keyed(*key, *value, depth)?,
            Kind::Pointer { target, .. } => self.pointer(target.node)?,
        })
    }

    /// A part of a value that has always been JSON. It is `Some(None)` if it is absent.
    fn as_written(&mut self, node: u32, depth: usize) -> Option<Option<Value>> {
        let kind = self.schema.kind_at(node, depth)?;
        let depth = depth + 1;

        Some(match kind {
            Kind::Enum(variants) => {
                let variant = variants.get(usize::get(&mut self.input)?)?;
                self.as_written(variant.nodes().next()?, depth)?
            }
            Kind::Fixed(text) => serde_json::from_str(text).ok(),
            Kind::Struct(object) => {
                let mut properties = Map::new();
                for (name, node) in &object.fields {
                    properties.extend(self.as_written(*node, depth)?.map(|it| (name.clone(), it)));
                }
                Some(properties.into())
            }
            Kind::Tuple(items) => {
                let items = items.iter().map(|&item| self.as_written(item, depth)?);
                Some(items.collect::<Option<Value>>()?)
            }
            _ => Some(self.value(node, depth)?),
        })
    }

    fn values(&mut self, nodes: impl Iterator<Item = u32>, depth: usize) -> Option<Vec<Value>> {
        nodes.map(|node| self.value(node, depth)).collect()
    }

    fn items(&mut self, item: u32, len: u32, depth: usize) -> Option<Vec<Value>> {
        self.values(repeat_n(item, len as usize), depth)
    }

    fn fields(&mut self, variant: &Variant, depth: usize) -> Option<Value> {
        let mut fields = Map::new();
        for (name, node) in &variant.fields {
            fields.insert(name.clone(), self.value(*node, depth)?);
        }
        Some(fields.into())
    }

    fn variant(&mut self, variants: &[Variant], depth: usize) -> Option<Value> {
        let variant = variants.get(usize::get(&mut self.input)?)?;
        if variant.fields.is_empty() {
            return Some(match variant.path.as_str() {
                "None" => Value::Null,
                _ => variant.name().into(),
            });
        }

        match self.schema.bare_option(variants) {
            Some(inner) => self.value(inner, depth),
            None => Some(json!({ variant.name(): self.fields(variant, depth)? })),
        }
    }

    fn call(&mut self, step: &Step, depth: usize) -> Option<Value> {
        let arguments = self.values(step.nodes(), depth)?;
        Some(json!({ "call": step.name(), "arguments": arguments }))
    }

    fn calls(&mut self, constructors: &[Step], methods: &[Step], depth: usize) -> Option<Value> {
        let constructor = constructors.get(usize::get(&mut self.input)?)?;
        let mut calls = vec![self.call(constructor, depth)?];
        while let Some(method) = usize::get(&mut self.input)?.checked_sub(1) {
            calls.push(self.call(methods.get(method)?, depth)?);
        }
        Some(calls.into())
    }

    fn range(&mut self, start: Option<u32>, end: Option<u32>, depth: usize) -> Option<Value> {
        let mut ends = Map::new();
        if let Some(start) = start {
            ends.insert("start".into(), self.value(start, depth)?);
        }
        if let Some(end) = end {
            ends.insert("end".into(), self.value(end, depth)?);
        }
        Some(ends.into())
    }

    /// A map is a list of pairs, since its keys need not be strings.
    fn keyed(&mut self, key: u32, value: Option<u32>, depth: usize) -> Option<Value> {
        let len = u32::get(&mut self.input)?;
        let keys = self.items(key, len, depth)?;
        let Some(value) = value else {
            return Some(keys.into());
        };

        let pairs = keys.into_iter().zip(self.items(value, len, depth)?);
        Some(pairs.map(|(key, value)| json!([key, value])).collect())
    }

    fn pointer(&mut self, target: u32) -> Option<Value> {
        let number = usize::get(&mut self.input)?;
        if number == 0 {
            return Some(Value::Null);
        }

        let is_first_mention = number > self.targets.len();
        if is_first_mention {
            self.targets.push(target);
        }
        Some(json!({ "ref": number }))
    }
}

/// A number that JSON readers cannot hold is written as a string.
fn scalar(ty: &str, code: i128) -> Option<Value> {
    let float = |text: String| match text.parse() {
        Ok(number) => Value::Number(number),
        Err(_) => Value::String(text),
    };
    Some(match ty {
        "bool" => (code != 0).into(),
        "char" => char::from_u32(code as u32)?.to_string().into(),
        "f32" | "f64" => float(super::floats::float_text(ty, code)),
        _ => match Number::from_i128(code) {
            Some(number) => Value::Number(number),
            None => Value::String(code.to_string()),
        },
    })
}
