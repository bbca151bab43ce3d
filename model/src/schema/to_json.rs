//! Writes a stored value as JSON, by the names of its fields. `docs/reference/formats.md` has the mapping.

use super::{Kind, MAX_DEPTH, Schema, Step, Variant};
use crate::wire::{Reader, Wire};
use serde_json::{Value, json};

impl Schema {
    /// `None` if the tape does not fit.
    pub fn json(&self, tape: &[u8]) -> Option<Value> {
        let mut writer = Writer {
            schema: self,
            input: Reader(tape),
            targets: Vec::new(),
        };
        let (value, mut objects) = (writer.read(self.root, 0)?, Vec::new());
        while let Some(&node) = writer.targets.get(objects.len()) {
            objects.push(writer.read(node, 0)?);
        }
        writer.input.is_empty().then(|| {
            if self.has_pointers() {
                json!({ "value": value, "objects": objects })
            } else {
                value
            }
        })
    }

    pub(super) fn has_pointers(&self) -> bool {
        self.nodes
            .iter()
            .any(|node| matches!(node, Kind::Pointer { .. }))
    }

    /// What an `Option` holds, if it can stand for the `Some`. It cannot if it may be `null` itself.
    pub(super) fn bare_option(&self, variants: &[Variant]) -> Option<u32> {
        let [none, some] = variants else { return None };
        let inner = some
            .fields
            .first()
            .filter(|_| none.path == "None" && some.path == "Some")?
            .1;
        let mut node = inner;
        for _ in 0..MAX_DEPTH {
            node = match self.nodes.get(node as usize)? {
                Kind::Boxed(item) => *item,
                Kind::Call(Step { arguments, .. }) if arguments.len() == 1 => arguments[0].1,
                Kind::Fixed(_)
                | Kind::Pointer {
                    form: super::Pointer::Weak | super::Pointer::Mut | super::Pointer::Const,
                    ..
                } => return None,
                Kind::Enum(variants)
                    if variants.first().is_some_and(|first| first.path == "None") =>
                {
                    return None;
                }
                _ => return Some(inner),
            };
        }
        None
    }
}

impl Variant {
    pub(super) fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

impl Step {
    pub(super) fn name(&self) -> String {
        format!("{}{}", self.function, self.suffix)
    }
}

struct Writer<'a> {
    schema: &'a Schema,
    input: Reader<'a>,
    /// The node of each object that pointers have led to.
    targets: Vec<u32>,
}

impl Writer<'_> {
    fn all(&mut self, nodes: impl IntoIterator<Item = u32>, depth: usize) -> Option<Vec<Value>> {
        nodes
            .into_iter()
            .map(|node| self.read(node, depth + 1))
            .collect()
    }

    fn fields(&mut self, variant: &Variant, depth: usize) -> Option<Value> {
        variant
            .fields
            .iter()
            .map(|(name, node)| Some((name.clone(), self.read(*node, depth + 1)?)))
            .collect::<Option<_>>()
            .map(Value::Object)
    }

    fn call(&mut self, step: &Step, depth: usize) -> Option<Value> {
        Some(
            json!({ "call": step.name(), "arguments": self.all(step.arguments.iter().map(|own| own.1), depth)? }),
        )
    }

    fn read(&mut self, node: u32, depth: usize) -> Option<Value> {
        Some(
            match self
                .schema
                .nodes
                .get(node as usize)
                .filter(|_| depth < MAX_DEPTH)?
            {
                Kind::Scalar(name) => scalar(name, self.input.signed()?)?,
                Kind::Text => String::get(&mut self.input)?.into(),
                Kind::Fixed(_) => Value::Null,
                Kind::Tuple(items) => self.all(items.iter().copied(), depth)?.into(),
                Kind::Array { item, len } => self.all((0..*len).map(|_| *item), depth)?.into(),
                Kind::Boxed(item) => self.read(*item, depth + 1)?,
                Kind::Sequence { item, .. } => {
                    let len = u32::get(&mut self.input)?;
                    self.all((0..len).map(|_| *item), depth)?.into()
                }
                Kind::Struct(variant) => self.fields(variant, depth)?,
                Kind::Enum(variants) => {
                    let variant = variants.get(usize::get(&mut self.input)?)?;
                    match (&variant.fields[..], self.schema.bare_option(variants)) {
                        ([], _) if variant.path == "None" => Value::Null,
                        ([], _) => variant.name().into(),
                        (_, Some(inner)) => self.read(inner, depth + 1)?,
                        _ => json!({ variant.name(): self.fields(variant, depth)? }),
                    }
                }
                Kind::Call(Step { arguments, .. }) if arguments.len() == 1 => {
                    self.read(arguments[0].1, depth + 1)?
                }
                Kind::Call(step) => self.call(step, depth)?,
                Kind::Calls {
                    constructors,
                    methods,
                } => {
                    let constructor = constructors.get(usize::get(&mut self.input)?)?;
                    let mut calls = vec![self.call(constructor, depth)?];
                    while let Some(method) = usize::get(&mut self.input)?.checked_sub(1) {
                        calls.push(self.call(methods.get(method)?, depth)?);
                    }
                    calls.into()
                }
                Kind::Range { start, end, .. } => {
                    let ends = [("start", start), ("end", end)]
                        .into_iter()
                        .filter_map(|(name, node)| Some((name, (*node)?)));
                    Value::Object(
                        ends.map(|(name, node)| Some((name.into(), self.read(node, depth + 1)?)))
                            .collect::<Option<_>>()?,
                    )
                }
                Kind::Keyed { key, value } => {
                    let len = u32::get(&mut self.input)?;
                    let keys = self.all((0..len).map(|_| *key), depth)?;
                    let Some(value) = value else {
                        return Some(keys.into());
                    };
                    keys.into_iter()
                        .map(|key| Some(json!([key, self.read(*value, depth + 1)?])))
                        .collect::<Option<_>>()?
                }
                Kind::Pointer { target, .. } => match usize::get(&mut self.input)? {
                    0 => Value::Null,
                    number => {
                        self.targets
                            .extend((number > self.targets.len()).then_some(target.node));
                        json!({ "ref": number })
                    }
                },
            },
        )
    }
}

/// A number that JSON readers cannot hold is written as a string.
fn scalar(ty: &str, code: i128) -> Option<Value> {
    let number = |text: String| text.parse().map_or(Value::String(text), Value::Number);
    Some(match ty {
        "bool" => (code != 0).into(),
        "char" => char::from_u32(code as u32)?.to_string().into(),
        "f32" => number(format!("{:?}", f32::from_bits(code as u32))),
        "f64" => number(format!("{:?}", f64::from_bits(code as u64))),
        _ => serde_json::Number::from_i128(code)
            .map_or_else(|| code.to_string().into(), Value::Number),
    })
}
