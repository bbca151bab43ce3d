//! Turns a JSON Schema and bounds into [`Shapes`].

use super::keywords::{self, Keywords, refuse};
use super::{Alternative, Form, Shapes};
use crate::bounds::{Bound, Bounds};
use repok_model::space::Domain;
use repok_model::{Error, Result};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

/// Of one slot, and of the items of one array.
const MOST_ALTERNATIVES: usize = 100_000;
const MOST_ITEMS: u64 = 1000;
const MOST_SLOTS: usize = 10_000;

/// What the whole schema is called among the definitions. One of those may share its title.
pub(super) const ROOT: &str = "#";

/// Where a slot's schema stands, and what a bound calls it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    /// A JSON Pointer into the schema.
    place: String,
    /// The nearest definition that is an object, and the properties that lead here from it.
    owner: String,
    path: Vec<String>,
    may_be_absent: bool,
}

struct Reader<'a> {
    document: &'a Value,
    /// What the whole is called.
    name: &'a str,
    bounds: &'a Bounds,
    scope: u32,
    /// By their slots.
    positions: Vec<Position>,
    slots: BTreeMap<Position, usize>,
}

impl Shapes {
    /// `name` is what bounds call the whole value. It is an error if one of them names nothing.
    pub fn read(document: &Value, name: &str, bounds: &Bounds, scope: u32) -> Result<Shapes> {
        let mut reader = Reader {
            document,
            name,
            bounds,
            scope,
            positions: Vec::new(),
            slots: BTreeMap::new(),
        };
        reader.slot(Position {
            place: String::new(),
            owner: name.into(),
            path: Vec::new(),
            may_be_absent: false,
        })?;

        let mut slots = Vec::new();
        while let Some(position) = reader.positions.get(slots.len()).cloned() {
            slots.push(reader.fill(&position)?);
        }
        let shapes = Shapes::with_pools(slots, name, bounds, scope)?;

        match bounds.usage().find(|(_, is_used)| !is_used) {
            Some((bound, _)) => Err(Error::usage(format!("the bound `{bound}` names nothing in the schema"))
                .help("name a recursive definition, a number or a length, as in Node=5, Node.key=1..=3 or Node.tags.len=0..=2")),
            None => Ok(shapes),
        }
    }
}

impl Reader<'_> {
    /// A new slot is filled later, so that a schema may be recursive.
    fn slot(&mut self, position: Position) -> Result<usize> {
        if self.positions.len() > MOST_SLOTS {
            return Err(refuse(
                &position.place,
                &format!("it has over {MOST_SLOTS} parts"),
            ));
        }
        Ok(*self.slots.entry(position).or_insert_with_key(|position| {
            self.positions.push(position.clone());
            self.positions.len() - 1
        }))
    }

    fn fill(&mut self, position: &Position) -> Result<Vec<Alternative>> {
        let mut alternatives = Vec::new();
        if position.may_be_absent {
            alternatives.push(Alternative::new(Form::Absent, position, &[]));
        }
        let root = Vec::from_iter(position.place.is_empty().then(|| ROOT.to_string()));
        alternatives.extend(self.alternatives(position, &root)?);

        let mut constants = HashSet::new();
        alternatives.retain(|alternative| match &alternative.form {
            Form::Constant(value) => constants.insert(value.to_string()),
            _ => true,
        });
        Ok(alternatives)
    }

    /// `definitions` are those that have led to the position.
    fn alternatives(
        &mut self,
        position: &Position,
        definitions: &[String],
    ) -> Result<Vec<Alternative>> {
        let place = &position.place;
        let keywords = match self.document.pointer(place) {
            Some(Value::Object(keywords)) => keywords,
            Some(Value::Bool(false)) => return Ok(Vec::new()),
            _ => return Err(any_value(place)),
        };
        keywords::check(keywords, place)?;

        if let Some(reference) = keywords.get("$ref") {
            return self.follow(reference, position, definitions);
        }
        for union in ["anyOf", "oneOf", "allOf"] {
            if let Some(Value::Array(members)) = keywords.get(union) {
                let mut alternatives = Vec::new();
                for member in 0..members.len() {
                    let member = position.at(format!("{place}/{union}/{member}"));
                    alternatives.extend(self.alternatives(&member, definitions)?);
                }
                return Ok(alternatives);
            }
        }

        let forms = self.forms(keywords, position, definitions)?.into_iter();
        Ok(forms
            .map(|form| Alternative::new(form, position, definitions))
            .collect())
    }

    fn follow(
        &mut self,
        reference: &Value,
        from: &Position,
        definitions: &[String],
    ) -> Result<Vec<Alternative>> {
        let target = reference.as_str().and_then(|text| text.strip_prefix('#'));
        let Some(target) = target.filter(|target| self.document.pointer(target).is_some()) else {
            return Err(refuse(
                &from.place,
                &format!("the `$ref` {reference} is no JSON Pointer into this file"),
            ));
        };

        let name = target
            .rsplit_once('/')
            .map_or(ROOT, |(_, last)| last)
            .to_string();
        if definitions.contains(&name) {
            return Err(refuse(
                &from.place,
                &format!("`{name}` refers to itself, with no object between"),
            ));
        }
        self.alternatives(&from.at(target.into()), &[definitions, &[name]].concat())
    }

    fn forms(
        &mut self,
        keywords: &Keywords,
        position: &Position,
        definitions: &[String],
    ) -> Result<Vec<Form>> {
        let constants = |values: Vec<Value>| values.into_iter().map(Form::Constant).collect();
        if let Some(only) = keywords.get("const") {
            return Ok(constants(vec![only.clone()]));
        }
        if let Some(Value::Array(values)) = keywords.get("enum") {
            return Ok(constants(values.clone()));
        }

        let types = match keywords.get("type") {
            Some(Value::Array(types)) => types.iter().filter_map(Value::as_str).collect(),
            Some(Value::String(ty)) => vec![ty.as_str()],
            _ if keywords.contains_key("properties") => vec!["object"],
            _ => return Err(any_value(&position.place)),
        };

        let mut forms = Vec::new();
        for ty in types {
            forms.extend(match ty {
                "null" => constants(vec![Value::Null]),
                "boolean" => constants(vec![false.into(), true.into()]),
                "integer" | "number" => {
                    constants(self.numbers(ty, keywords, position, definitions)?)
                }
                "string" => constants(self.strings(keywords, position)?),
                "array" => self.arrays(keywords, position)?,
                "object" => vec![self.object(keywords, position, definitions)?],
                _ => return Err(refuse(&position.place, &format!("`{ty}` is no type"))),
            });
        }
        Ok(forms)
    }

    fn numbers(
        &self,
        ty: &str,
        keywords: &Keywords,
        position: &Position,
        definitions: &[String],
    ) -> Result<Vec<Value>> {
        let mut names = named(definitions, self.name);
        names.push(ty.into());
        let of_type = self.bounds.find(&names, &[]);
        let integers = match self.bound_on(position, &[]).or(of_type) {
            None => keywords::integers(keywords, self.scope),
            Some(bound) => match bound.domain("i64") {
                Ok(Domain::Range { low, high }) => low..=high,
                Ok(Domain::List { values }) => {
                    return Ok(values.iter().map(|&it| (it as i64).into()).collect());
                }
                _ if ty == "number" => return floats(bound),
                other => {
                    return Err(other
                        .err()
                        .unwrap_or_else(|| bound.refuse("it has no integers")));
                }
            },
        };

        let values = Vec::from_iter(
            integers
                .take(MOST_ALTERNATIVES + 1)
                .map(|it| Value::from(it as i64)),
        );
        if values.is_empty() || values.len() > MOST_ALTERNATIVES {
            let why = format!("there must be from 1 to {MOST_ALTERNATIVES} whole numbers to try");
            return Err(refuse(&position.place, &why)
                .help("list some, as in --bound 'Node.weight=[0.25,0.5]'"));
        }
        Ok(values)
    }

    /// As for Rust, they are made of the first letters.
    fn strings(&self, keywords: &Keywords, position: &Position) -> Result<Vec<Value>> {
        let lengths = self.lengths(keywords, ["minLength", "maxLength"], position)?;
        let letters = Vec::from_iter(('a'..='z').take(self.scope.max(1) as usize));

        let mut all = Vec::new();
        let mut of_length = vec![String::new()];
        for length in 0..=*lengths.end() {
            if all.len() + of_length.len() > MOST_ALTERNATIVES {
                return Err(refuse(&position.place, "there are too many strings to try")
                    .help("give an `enum` or a `maxLength`, or lower --scope"));
            }
            if lengths.contains(&length) {
                all.extend(of_length.iter().map(|text| Value::from(text.as_str())));
            }
            let longer = |text: String| letters.iter().map(move |letter| format!("{text}{letter}"));
            of_length = of_length.into_iter().flat_map(longer).collect();
        }
        Ok(all)
    }

    fn arrays(&mut self, keywords: &Keywords, position: &Position) -> Result<Vec<Form>> {
        let place = &position.place;
        let prefix = keywords
            .get("prefixItems")
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        let mut lengths = self.lengths(keywords, ["minItems", "maxItems"], position)?;
        match keywords.get("items") {
            Some(Value::Object(_)) => {}
            // It is a tuple, which is tried whole.
            _ if prefix > 0 => lengths = prefix as u64..=prefix as u64,
            _ => return Err(any_value(&format!("{place}/items"))),
        }

        let mut items = Vec::new();
        for index in 0..*lengths.end() as usize {
            let item = match index < prefix {
                true => format!("{place}/prefixItems/{index}"),
                false => format!("{place}/items"),
            };
            items.push(self.slot(position.at(item))?);
        }
        Ok(lengths
            .map(|length| Form::Array(items[..length as usize].to_vec()))
            .collect())
    }

    fn object(
        &mut self,
        keywords: &Keywords,
        position: &Position,
        definitions: &[String],
    ) -> Result<Form> {
        let place = &position.place;
        let declared = keywords.get("properties").and_then(Value::as_object);
        let required = keywords
            .get("required")
            .and_then(Value::as_array)
            .map_or(&[][..], Vec::as_slice);
        let mut names = required.iter().filter_map(Value::as_str);
        if let Some(name) = names.find(|name| declared.is_none_or(|it| !it.contains_key(*name))) {
            return Err(any_value(&format!("{place}/properties/{name}")));
        }

        let (owner, path) = match definitions.last() {
            Some(definition) if definition == ROOT => (&self.name.to_string(), &[][..]),
            Some(definition) => (definition, &[][..]),
            None => (&position.owner, &position.path[..]),
        };
        let mut properties = Vec::new();
        for name in declared.into_iter().flat_map(Keywords::keys) {
            let slot = self.slot(Position {
                place: format!("{place}/properties/{}", escaped(name)),
                owner: owner.clone(),
                path: [path, std::slice::from_ref(name)].concat(),
                may_be_absent: !required.contains(&name.as_str().into()),
            })?;
            properties.push((name.clone(), slot));
        }

        let name = path.last().unwrap_or(owner).clone();
        Ok(Form::Object { name, properties })
    }

    fn lengths(
        &self,
        keywords: &Keywords,
        limits: [&str; 2],
        position: &Position,
    ) -> Result<RangeInclusive<u64>> {
        let lengths = match self
            .bound_on(position, &["len"])
            .map(Bound::count)
            .transpose()?
        {
            Some(count) => count.min.into()..=count.max.into(),
            None => keywords::lengths(keywords, limits, self.scope),
        };
        if *lengths.end() > MOST_ITEMS {
            return Err(refuse(
                &position.place,
                &format!("a length may be at most {MOST_ITEMS}"),
            ));
        }
        Ok(lengths)
    }

    fn bound_on(&self, position: &Position, further: &[&str]) -> Option<&Bound> {
        let path = position
            .path
            .iter()
            .map(String::as_str)
            .chain(further.iter().copied());
        self.bounds
            .find(std::slice::from_ref(&position.owner), &Vec::from_iter(path))
    }
}

impl Position {
    /// Another part of the schema, which bounds call by the same name.
    fn at(&self, place: String) -> Position {
        Position {
            place,
            may_be_absent: false,
            ..self.clone()
        }
    }
}

impl Alternative {
    fn new(form: Form, position: &Position, definitions: &[String]) -> Alternative {
        Alternative {
            form,
            definitions: definitions.to_vec(),
            place: position.place.clone(),
            pools: Vec::new(),
            cost: 0,
        }
    }
}

/// Definitions as bounds call them.
pub(super) fn named(definitions: &[String], root: &str) -> Vec<String> {
    let name = |it: &String| if it == ROOT { root.into() } else { it.clone() };
    definitions.iter().map(name).collect()
}

/// A property's name as a segment of a JSON Pointer.
pub(super) fn escaped(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn floats(bound: &Bound) -> Result<Vec<Value>> {
    match bound.domain("f64")? {
        Domain::List { values } => Ok(values
            .iter()
            .map(|&bits| f64::from_bits(bits as u64).into())
            .collect()),
        _ => Err(bound.refuse("an interval has too many values to try them all")),
    }
}

fn any_value(place: &str) -> Error {
    refuse(place, "any value is allowed, so none can be listed")
        .help("give it a `type`, an `enum` or a `const`")
}
