//! Reads a value from JSON, and writes its tape. `docs/reference/formats.md` has the mapping.

use super::{Kind, Schema, Step, Target, Variant, integer_range};
use crate::wire::Wire;
use serde_json::Value;
use std::fmt::Display;
use std::iter::repeat;

/// The most characters of a wrong value that an error repeats.
const QUOTED: usize = 60;

impl Schema {
    /// The value's tape. The error names the place that does not fit, starting from `name`.
    pub fn tape(&self, json: &Value, name: &str) -> Result<Vec<u8>, String> {
        let (value, objects) = match (json.get("value"), json.get("objects")) {
            (Some(value), Some(Value::Array(objects))) if self.has_pointers() => {
                (value, objects.as_slice())
            }
            _ => (json, [].as_slice()),
        };
        let mut reader = Reader {
            schema: self,
            tape: Vec::new(),
            object_count: objects.len(),
            mentioned: Vec::new(),
        };
        if let Err(Misfit { path, problem }) = reader.value(self.root, value) {
            return Err(format!("`{name}{path}` {problem}"));
        }

        // Each object may mention further ones.
        let mut done = 0;
        while let Some(&Mention { number, node }) = reader.mentioned.get(done) {
            if let Err(Misfit { path, problem }) = reader.value(node, &objects[number - 1]) {
                return Err(format!(
                    "in object {number} of `{name}`, `{path}` {problem}"
                ));
            }
            done += 1;
        }
        Ok(reader.tape)
    }
}

/// A part of the JSON that does not fit its type.
struct Misfit {
    /// The way to that part, such as `.items[2]`. It grows at its front as the error is passed up.
    path: String,
    problem: String,
}

impl Misfit {
    fn new(problem: String) -> Misfit {
        Misfit {
            path: String::new(),
            problem,
        }
    }

    fn expected(what: impl Display, found: &Value) -> Misfit {
        let found: String = found.to_string().chars().take(QUOTED).collect();
        Misfit::new(format!("should be {what}, and is {found}"))
    }

    fn in_field(mut self, name: &str) -> Misfit {
        self.path = format!(".{name}{}", self.path);
        self
    }

    fn in_item(mut self, position: usize) -> Misfit {
        self.path = format!("[{position}]{}", self.path);
        self
    }
}

struct Reader<'a> {
    schema: &'a Schema,
    tape: Vec<u8>,
    object_count: usize,
    /// The objects in the order of their first mention, which gives their numbers on the tape.
    mentioned: Vec<Mention>,
}

struct Mention {
    /// The object's number in the JSON, from 1.
    number: usize,
    node: u32,
}

impl Reader<'_> {
    fn value(&mut self, node: u32, json: &Value) -> Result<(), Misfit> {
        match &self.schema.nodes[node as usize] {
            Kind::Scalar(ty) => match scalar(ty, json) {
                Some(code) => self.put(code),
                None => return Err(Misfit::expected(format!("of the type `{ty}`"), json)),
            },
            Kind::Text | Kind::Literal => match json {
                Value::String(text) => text.put(&mut self.tape),
                _ => return Err(Misfit::expected("a string", json)),
            },
            Kind::Fixed(_) if json.is_null() => {}
            Kind::Fixed(_) => return Err(Misfit::expected("null", json)),
            Kind::Tuple(items) => self.exact_list(items.clone(), json)?,
            Kind::Array { item, len } => self.exact_list(vec![*item; *len as usize], json)?,
            Kind::Json(_) => return Err(Misfit::new("it is no Rust value".into())),
            Kind::Boxed(item) => self.value(*item, json)?,
            Kind::Sequence { item, .. } => self.sequence(*item, json)?,
            Kind::Struct(variant) => self.fields(variant, json)?,
            Kind::Enum(variants) => self.variant(variants, json)?,
            Kind::Call(step) => match step.only_argument() {
                Some(argument) => self.value(argument, json)?,
                None => {
                    step_named(std::slice::from_ref(step), json)?;
                    self.arguments(step, json)?;
                }
            },
            Kind::Calls {
                constructors,
                methods,
            } => self.calls(constructors, methods, json)?,
            Kind::Range { start, end, .. } => {
                let ends = [
                    start.map(|node| ("start", node)),
                    end.map(|node| ("end", node)),
                ];
                self.object(ends.into_iter().flatten(), json)?;
            }
            Kind::Keyed { key, value } => match value {
                Some(value) => self.map(*key, *value, json)?,
                None => self.sequence(*key, json)?,
            },
            Kind::Pointer { form, .. } if form.may_be_null() && json.is_null() => self.put(0usize),
            Kind::Pointer { target, .. } => self.pointer(target, json)?,
        }
        Ok(())
    }

    fn put(&mut self, number: impl Wire) {
        number.put(&mut self.tape);
    }

    fn items(&mut self, nodes: impl Iterator<Item = u32>, items: &[Value]) -> Result<(), Misfit> {
        for (position, (node, item)) in nodes.zip(items).enumerate() {
            self.value(node, item)
                .map_err(|misfit| misfit.in_item(position))?;
        }
        Ok(())
    }

    /// A list with one item for each of the nodes. Its length is not on the tape.
    fn exact_list(&mut self, nodes: Vec<u32>, json: &Value) -> Result<(), Misfit> {
        match json {
            Value::Array(items) if items.len() == nodes.len() => {
                self.items(nodes.into_iter(), items)
            }
            _ => Err(Misfit::expected(format!("a list of {}", nodes.len()), json)),
        }
    }

    fn sequence(&mut self, item: u32, json: &Value) -> Result<(), Misfit> {
        let items = list(json)?;
        self.put(items.len());
        self.items(repeat(item), items)
    }

    fn map(&mut self, key: u32, value: u32, json: &Value) -> Result<(), Misfit> {
        let pairs = list(json)?;
        let is_pair = |entry: &Value| entry.as_array().is_some_and(|sides| sides.len() == 2);
        if !pairs.iter().all(is_pair) {
            return Err(Misfit::expected("a list of pairs", json));
        }

        self.put(pairs.len());
        for pair in pairs {
            self.value(key, &pair[0])?;
        }
        for pair in pairs {
            self.value(value, &pair[1])?;
        }
        Ok(())
    }

    /// An object with just these fields, each given by its name and its node.
    fn object<'f>(
        &mut self,
        fields: impl Iterator<Item = (&'f str, u32)> + Clone,
        json: &Value,
    ) -> Result<(), Misfit> {
        let Value::Object(object) = json else {
            return Err(Misfit::expected("an object", json));
        };
        for key in object.keys() {
            if !fields.clone().any(|(name, _)| name == key) {
                return Err(Misfit::new(format!("has no field `{key}`")));
            }
        }

        for (name, node) in fields {
            let Some(field) = object.get(name) else {
                return Err(Misfit::new(format!("lacks the field `{name}`")));
            };
            self.value(node, field)
                .map_err(|misfit| misfit.in_field(name))?;
        }
        Ok(())
    }

    /// Fields without names may also be given as a list, or the only one by itself.
    fn fields(&mut self, variant: &Variant, json: &Value) -> Result<(), Misfit> {
        if !variant.braces {
            if let [(_, only)] = variant.fields[..]
                && json.get("0").is_none()
            {
                return self.value(only, json);
            }
            if json.is_array() {
                return self.exact_list(variant.nodes().collect(), json);
            }
        }

        let fields = variant.fields.iter();
        self.object(fields.map(|(name, node)| (name.as_str(), *node)), json)
    }

    /// A variant is its name, or an object with its fields under its name. `None` is `null`.
    fn variant(&mut self, variants: &[Variant], json: &Value) -> Result<(), Misfit> {
        if !json.is_null()
            && let Some(inner) = self.schema.bare_option(variants)
        {
            self.put(1usize);
            return self.value(inner, json);
        }

        let (name, fields) = match json {
            Value::Null => ("None", None),
            Value::String(name) => (name.as_str(), None),
            Value::Object(object)
                if object.len() == 1
                    && let Some((name, fields)) = object.iter().next() =>
            {
                (name.as_str(), Some(fields))
            }
            _ => ("", None),
        };
        let fits = |variant: &Variant| {
            variant.name() == name && (fields.is_some() || variant.fields.is_empty())
        };
        let Some(position) = variants.iter().position(fits) else {
            let names: Vec<&str> = variants.iter().map(Variant::name).collect();
            return Err(Misfit::expected(names.join(" or "), json));
        };

        self.put(position);
        match fields {
            Some(fields) => self.fields(&variants[position], fields),
            None => Ok(()),
        }
    }

    fn calls(
        &mut self,
        constructors: &[Step],
        methods: &[Step],
        json: &Value,
    ) -> Result<(), Misfit> {
        let calls = json.as_array().map(Vec::as_slice);
        let Some([first, rest @ ..]) = calls else {
            return Err(Misfit::expected("a list of calls", json));
        };

        self.call(constructors, 0, first)
            .map_err(|misfit| misfit.in_item(0))?;
        for (position, call) in (1..).zip(rest) {
            self.call(methods, 1, call)
                .map_err(|misfit| misfit.in_item(position))?;
        }
        self.put(0usize);
        Ok(())
    }

    /// A call of one of the steps, which are numbered on the tape from `first_number`.
    fn call(&mut self, steps: &[Step], first_number: usize, json: &Value) -> Result<(), Misfit> {
        let position = step_named(steps, json)?;
        self.put(first_number + position);
        self.arguments(&steps[position], json)
    }

    fn arguments(&mut self, step: &Step, call: &Value) -> Result<(), Misfit> {
        self.exact_list(step.nodes().collect(), &call["arguments"])
            .map_err(|misfit| misfit.in_field("arguments"))
    }

    fn pointer(&mut self, target: &Target, json: &Value) -> Result<(), Misfit> {
        let number = json["ref"].as_u64().unwrap_or(0) as usize;
        if !(1..=self.object_count).contains(&number) {
            return Err(Misfit::expected("the `ref` of one of its objects", json));
        }

        let node = target.node;
        let mut mentioned = self.mentioned.iter();
        let position = match mentioned.position(|mention| mention.number == number) {
            Some(position) => position,
            None => {
                self.mentioned.push(Mention { number, node });
                self.mentioned.len() - 1
            }
        };
        if self.mentioned[position].node != node {
            let what = format!("the `ref` of a `{}`", target.ty);
            return Err(Misfit::expected(what, json));
        }

        self.put(position + 1);
        Ok(())
    }
}

fn list(json: &Value) -> Result<&[Value], Misfit> {
    match json {
        Value::Array(items) => Ok(items),
        _ => Err(Misfit::expected("a list", json)),
    }
}

/// The position of the step that a call names.
fn step_named(steps: &[Step], call: &Value) -> Result<usize, Misfit> {
    let position = steps.iter().position(|step| call["call"] == step.name());
    position.ok_or_else(|| {
        let names: Vec<String> = steps.iter().map(Step::name).collect();
        Misfit::expected(format!("a call of {}", names.join(" or ")), call)
    })
}

/// A scalar's code on the tape. Any scalar may be given as a string.
fn scalar(ty: &str, json: &Value) -> Option<i128> {
    let text = match json {
        Value::String(text) => text.clone(),
        _ => json.to_string(),
    };
    match ty {
        "bool" => Some(text.to_lowercase().parse::<bool>().ok()?.into()),
        "char" => Some(text.parse::<char>().ok()? as i128),
        "f32" | "f64" => super::floats::parse_float(ty, &text),
        _ => {
            let (least, greatest) = integer_range(ty)?;
            let number = text.parse().ok()?;
            (least..=greatest).contains(&number).then_some(number)
        }
    }
}
