//! Reads a value from JSON.

use super::{Kind, Pointer, Schema, Step, Variant, integer_range};
use crate::wire::Wire;
use serde_json::Value;

impl Schema {
    /// The value's tape. The error names the place that does not fit, starting from `name`.
    pub fn tape(&self, value: &Value, name: &str) -> Result<Vec<u8>, String> {
        let (value, objects) = match (
            value.get("value"),
            value.get("objects").and_then(Value::as_array),
        ) {
            (Some(value), Some(objects)) if self.has_pointers() => (value, &objects[..]),
            _ => (value, &[][..]),
        };
        let mut reader = Reader {
            schema: self,
            out: Vec::new(),
            objects,
            mentioned: Vec::new(),
        };
        reader
            .node(self.root, value)
            .map_err(|misfit| format!("`{name}{misfit}"))?;
        let mut done = 0;
        while let Some(&(number, node)) = reader.mentioned.get(done) {
            reader
                .node(node, &objects[number - 1])
                .map_err(|misfit| format!("in object {number} of `{name}`, `{misfit}"))?;
            done += 1;
        }
        Ok(reader.out)
    }
}

/// The rest of a path, its closing quote, and what is wrong there.
type Misfit = String;

struct Reader<'a> {
    schema: &'a Schema,
    out: Vec<u8>,
    objects: &'a [Value],
    /// The number and the node of each object, in the order of their first mention.
    mentioned: Vec<(usize, u32)>,
}

fn expected(what: &str, found: &Value) -> Misfit {
    format!(
        "` should be {what}, and is {}",
        String::from_iter(found.to_string().chars().take(60))
    )
}

impl Reader<'_> {
    fn items(
        &mut self,
        nodes: impl IntoIterator<Item = u32>,
        items: &[Value],
    ) -> Result<(), Misfit> {
        nodes
            .into_iter()
            .zip(items)
            .enumerate()
            .try_for_each(|(n, (node, item))| {
                self.node(node, item).map_err(|rest| format!("[{n}]{rest}"))
            })
    }

    fn exactly(&mut self, nodes: Vec<u32>, value: &Value) -> Result<(), Misfit> {
        let items = value.as_array().filter(|items| items.len() == nodes.len());
        let items = items.ok_or_else(|| expected(&format!("a list of {}", nodes.len()), value))?;
        self.items(nodes, items)
    }

    fn named<'f>(
        &mut self,
        mut fields: impl Iterator<Item = (&'f str, u32)> + Clone,
        value: &Value,
    ) -> Result<(), Misfit> {
        let object = value
            .as_object()
            .ok_or_else(|| expected("an object", value))?;
        if let Some(unknown) = object
            .keys()
            .find(|key| fields.clone().all(|field| field.0 != *key))
        {
            return Err(format!("` has no field `{unknown}`"));
        }
        fields.try_for_each(|(name, node)| {
            self.node(
                node,
                object
                    .get(name)
                    .ok_or_else(|| format!("` lacks the field `{name}`"))?,
            )
            .map_err(|rest| format!(".{name}{rest}"))
        })
    }

    /// Fields without names may also be a list, or the only one by itself.
    fn fields(&mut self, variant: &Variant, value: &Value) -> Result<(), Misfit> {
        match &variant.fields[..] {
            [(_, only)] if !variant.braces && value.get("0").is_none() => self.node(*only, value),
            all if !variant.braces && value.is_array() => {
                self.exactly(all.iter().map(|own| own.1).collect(), value)
            }
            all => self.named(all.iter().map(|(name, node)| (name.as_str(), *node)), value),
        }
    }

    /// Writes the position of the step that it names, plus `offset`, unless there is no choice.
    fn call(&mut self, steps: &[Step], offset: Option<usize>, value: &Value) -> Result<(), Misfit> {
        let position = steps.iter().position(|step| value["call"] == step.name());
        let position = position.ok_or_else(|| {
            expected(
                &format!(
                    "a call of {}",
                    Vec::from_iter(steps.iter().map(Step::name)).join(" or ")
                ),
                value,
            )
        })?;
        offset
            .into_iter()
            .for_each(|offset| (position + offset).put(&mut self.out));
        self.exactly(
            steps[position].arguments.iter().map(|own| own.1).collect(),
            &value["arguments"],
        )
        .map_err(|rest| format!(".arguments{rest}"))
    }

    fn list<'v>(&mut self, value: &'v Value) -> Result<&'v [Value], Misfit> {
        let items = value.as_array().ok_or_else(|| expected("a list", value))?;
        items.len().put(&mut self.out);
        Ok(items)
    }

    fn node(&mut self, node: u32, value: &Value) -> Result<(), Misfit> {
        match &self.schema.nodes[node as usize] {
            Kind::Scalar(ty) => scalar(ty, value)
                .ok_or_else(|| expected(&format!("of the type `{ty}`"), value))?
                .put(&mut self.out),
            Kind::Text => value
                .as_str()
                .ok_or_else(|| expected("a string", value))?
                .to_string()
                .put(&mut self.out),
            Kind::Fixed(_) => value.as_null().ok_or_else(|| expected("null", value))?,
            Kind::Tuple(items) => self.exactly(items.clone(), value)?,
            Kind::Array { item, len } => self.exactly(vec![*item; *len as usize], value)?,
            Kind::Boxed(item) => self.node(*item, value)?,
            Kind::Sequence { item, .. }
            | Kind::Keyed {
                key: item,
                value: None,
            } => self
                .list(value)
                .and_then(|items| self.items(std::iter::repeat(*item), items))?,
            Kind::Struct(variant) => self.fields(variant, value)?,
            Kind::Enum(variants) => {
                if let Some(inner) = self
                    .schema
                    .bare_option(variants)
                    .filter(|_| !value.is_null())
                {
                    1usize.put(&mut self.out);
                    return self.node(inner, value);
                }
                let (name, fields) = match value {
                    Value::Null => ("None", None),
                    Value::Object(only) if only.len() == 1 => only
                        .iter()
                        .map(|(name, fields)| (name.as_str(), Some(fields)))
                        .next()
                        .unwrap_or_default(),
                    other => (other.as_str().unwrap_or_default(), None),
                };
                let position = variants.iter().position(|own| {
                    own.name() == name && (fields.is_some() || own.fields.is_empty())
                });
                let position = position.ok_or_else(|| {
                    expected(
                        &Vec::from_iter(variants.iter().map(Variant::name)).join(" or "),
                        value,
                    )
                })?;
                position.put(&mut self.out);
                fields.map_or(Ok(()), |fields| self.fields(&variants[position], fields))?;
            }
            Kind::Call(Step { arguments, .. }) if arguments.len() == 1 => {
                self.node(arguments[0].1, value)?
            }
            Kind::Call(step) => self.call(std::slice::from_ref(step), None, value)?,
            Kind::Calls {
                constructors,
                methods,
            } => {
                let calls = value
                    .as_array()
                    .filter(|calls| !calls.is_empty())
                    .ok_or_else(|| expected("a list of calls", value))?;
                for (n, call) in calls.iter().enumerate() {
                    self.call(
                        if n == 0 { constructors } else { methods },
                        Some(n.min(1)),
                        call,
                    )
                    .map_err(|rest| format!("[{n}]{rest}"))?;
                }
                0usize.put(&mut self.out);
            }
            Kind::Range { start, end, .. } => self.named(
                [("start", start), ("end", end)]
                    .into_iter()
                    .filter_map(|(name, node)| Some((name, (*node)?))),
                value,
            )?,
            Kind::Keyed {
                key,
                value: Some(held),
            } => {
                let entries = self.list(value)?;
                let entries = entries.iter().map(|entry| {
                    entry
                        .as_array()
                        .filter(|pair| pair.len() == 2)
                        .ok_or_else(|| expected("a list of pairs", value))
                });
                let entries = entries.collect::<Result<Vec<_>, _>>()?;
                [*key, *held]
                    .into_iter()
                    .enumerate()
                    .try_for_each(|(side, node)| {
                        entries
                            .iter()
                            .try_for_each(|entry| self.node(node, &entry[side]))
                    })?;
            }
            Kind::Pointer {
                form: Pointer::Weak | Pointer::Mut | Pointer::Const,
                ..
            } if value.is_null() => 0usize.put(&mut self.out),
            Kind::Pointer { target, .. } => {
                let number = value["ref"]
                    .as_u64()
                    .map(|number| number as usize)
                    .filter(|number| (1..=self.objects.len()).contains(number));
                let number =
                    number.ok_or_else(|| expected("the `ref` of one of its objects", value))?;
                let position = self
                    .mentioned
                    .iter()
                    .position(|own| own.0 == number)
                    .unwrap_or_else(|| {
                        self.mentioned.push((number, target.node));
                        self.mentioned.len() - 1
                    });
                if self.mentioned[position].1 != target.node {
                    return Err(expected(&format!("the `ref` of a `{}`", target.ty), value));
                }
                (position + 1).put(&mut self.out);
            }
        }
        Ok(())
    }
}

fn scalar(ty: &str, value: &Value) -> Option<i128> {
    let text = value
        .as_str()
        .map_or_else(|| value.to_string(), String::from);
    match ty {
        "bool" => text.to_lowercase().parse::<bool>().ok().map(i128::from),
        "char" => text.parse::<char>().ok().map(|c| c as i128),
        "f32" => text.parse::<f32>().ok().map(|x| x.to_bits().into()),
        "f64" => text.parse::<f64>().ok().map(|x| x.to_bits().into()),
        _ => integer_range(ty)
            .and_then(|(low, high)| text.parse().ok().filter(|n| (low..=high).contains(n))),
    }
}
