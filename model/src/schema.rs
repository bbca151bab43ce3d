//! The description of a type that is stored with its values, so that they can be printed without the crate
//! and replayed after it has changed.

use crate::doc::Doc;
use crate::wire::{Reader, Wire};
use serde::{Deserialize, Serialize};

/// Tapes that nest deeper than this are taken to be damaged.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub nodes: Vec<Kind>,
    pub root: u32,
}

/// Numbers are indices into [`Schema::nodes`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A primitive, by its name.
    Scalar(String),
    Text,
    /// A type with one value, made by this expression.
    Fixed(String),
    Tuple(Vec<u32>),
    Array {
        item: u32,
        len: u32,
    },
    Boxed(u32),
    /// `vec` is false for a container that is made from a `Vec` by `into`.
    Sequence {
        item: u32,
        vec: bool,
    },
    Struct(Variant),
    /// An enum, `Option` and `Result` included.
    Enum(Vec<Variant>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// As in `Node`, `Color::Red` or `Some`.
    pub path: String,
    pub braces: bool,
    pub fields: Vec<(String, u32)>,
}

impl Schema {
    /// A value as a Rust expression, or `None` if the tape does not fit.
    pub fn expression(&self, tape: &[u8]) -> Option<Doc> {
        let mut input = Reader(tape);
        self.read(self.root, &mut input, 0).filter(|_| input.is_empty())
    }

    fn read(&self, node: u32, input: &mut Reader, depth: usize) -> Option<Doc> {
        let all = |nodes: &mut dyn Iterator<Item = u32>, input: &mut Reader| -> Option<Vec<Doc>> {
            nodes.map(|node| self.read(node, input, depth + 1)).collect()
        };
        let record = |variant: &Variant, input: &mut Reader| {
            let values = all(&mut variant.fields.iter().map(|field| field.1), input)?;
            Some(Doc::record(
                &variant.path,
                variant.braces,
                variant.fields.iter().map(|f| f.0.as_str()).zip(values),
            ))
        };
        Some(match self.nodes.get(node as usize).filter(|_| depth < MAX_DEPTH)? {
            Kind::Scalar(name) => Doc::Atom(literal(name, input.signed()?)?),
            Kind::Text => Doc::atom(format!("String::from({:?})", String::get(input)?)),
            Kind::Fixed(expression) => Doc::atom(expression),
            Kind::Tuple(items) => Doc::tuple(all(&mut items.iter().copied(), input)?),
            Kind::Array { item, len } => Doc::group("[", all(&mut (0..*len).map(|_| *item), input)?, "]"),
            Kind::Boxed(item) => Doc::call("Box::new", vec![self.read(*item, input, depth + 1)?]),
            Kind::Sequence { item, vec } => {
                let items = all(&mut (0..u32::get(input)?).map(|_| *item), input)?;
                Doc::group("vec![", items, if *vec { "]" } else { "].into()" })
            }
            Kind::Struct(variant) => record(variant, input)?,
            Kind::Enum(variants) => record(variants.get(usize::get(input)?)?, input)?,
        })
    }

    /// Rewrites a tape for another description of the type, matching fields and variants by name.
    /// The error says what no longer fits.
    pub fn translate(&self, tape: &[u8], to: &Schema) -> Result<Vec<u8>, String> {
        let mut out = Vec::new();
        Translation { from: self, to, input: Reader(tape) }.node(
            self.root,
            to.root,
            "the value",
            &mut out,
        )?;
        Ok(out)
    }
}

fn literal(ty: &str, code: i128) -> Option<String> {
    let float = |text: String| match text.as_str() {
        "NaN" => format!("{ty}::NAN"),
        "inf" => format!("{ty}::INFINITY"),
        "-inf" => format!("{ty}::NEG_INFINITY"),
        _ => text,
    };
    Some(match ty {
        "bool" => (code != 0).to_string(),
        "char" => format!("{:?}", char::from_u32(code as u32)?),
        "f32" => float(format!("{:?}", f32::from_bits(code as u32))),
        "f64" => float(format!("{:?}", f64::from_bits(code as u64))),
        _ => code.to_string(),
    })
}

/// The least and the greatest value of a primitive integer type that a tape can hold.
pub fn integer_range(ty: &str) -> Option<(i128, i128)> {
    let bits = match ty.get(1..)? {
        "size" => usize::BITS,
        width => width.parse().ok().filter(|bits| [8, 16, 32, 64, 128].contains(bits))?,
    };
    match &ty[..1] {
        "i" => Some((i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))),
        "u" => Some((0, i128::MAX >> 127u32.saturating_sub(bits))),
        _ => None,
    }
}

struct Translation<'a> {
    from: &'a Schema,
    to: &'a Schema,
    input: Reader<'a>,
}

impl Translation<'_> {
    fn node(&mut self, from: u32, to: u32, place: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let damaged = || format!("the stored bytes of {place} are damaged");
        match (self.from.nodes.get(from as usize).ok_or_else(damaged)?, &self.to.nodes[to as usize]) {
            (Kind::Scalar(old), Kind::Scalar(new)) => {
                let code = self.input.signed().ok_or_else(damaged)?;
                let ranges = integer_range(old).and(integer_range(new));
                if old != new && !ranges.is_some_and(|(low, high)| (low..=high).contains(&code)) {
                    return Err(format!("{place} was `{old}` and is now `{new}`"));
                }
                code.put(out);
            }
            (Kind::Text, Kind::Text) => String::get(&mut self.input).ok_or_else(damaged)?.put(out),
            (Kind::Fixed(_), Kind::Fixed(_)) => {}
            (Kind::Tuple(old), Kind::Tuple(new)) if old.len() == new.len() => {
                old.iter().zip(new).try_for_each(|(&old, &new)| self.node(old, new, place, out))?;
            }
            (Kind::Array { item: old, len }, Kind::Array { item: new, len: new_len }) if len == new_len => {
                (0..*len).try_for_each(|_| self.node(*old, *new, place, out))?;
            }
            (Kind::Boxed(old), _) => self.node(*old, to, place, out)?,
            (_, Kind::Boxed(new)) => self.node(from, *new, place, out)?,
            (Kind::Sequence { item: old, .. }, Kind::Sequence { item: new, .. }) => {
                let len = u32::get(&mut self.input).ok_or_else(damaged)?;
                len.put(out);
                (0..len).try_for_each(|_| self.node(*old, *new, place, out))?;
            }
            (Kind::Struct(old), Kind::Struct(new)) => self.fields(old, new, place, out)?,
            (Kind::Enum(old), Kind::Enum(new)) => {
                let old = usize::get(&mut self.input).and_then(|index| old.get(index)).ok_or_else(damaged)?;
                let name = |variant: &Variant| variant.path.rsplit("::").next().map(str::to_string);
                let index = new.iter().position(|new| name(new) == name(old));
                let index = index.ok_or_else(|| format!("the variant `{}` is gone", old.path))?;
                index.put(out);
                self.fields(old, &new[index], place, out)?;
            }
            _ => return Err(format!("{place} has another type now")),
        }
        Ok(())
    }

    fn fields(&mut self, old: &Variant, new: &Variant, place: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let mut written = vec![None; new.fields.len()];
        for (name, from) in &old.fields {
            let is_std = matches!(old.path.as_str(), "Some" | "Ok" | "Err");
            let place = if is_std { place.to_string() } else { format!("the field `{}.{name}`", old.path) };
            let position = new.fields.iter().position(|field| field.0 == *name);
            let position = position.ok_or_else(|| format!("{place} is gone"))?;
            self.node(*from, new.fields[position].1, &place, written[position].insert(Vec::new()))?;
        }
        for (bytes, (name, node)) in written.into_iter().zip(&new.fields) {
            let fixed = matches!(self.to.nodes[*node as usize], Kind::Fixed(_)).then(Vec::new);
            out.extend(bytes.or(fixed).ok_or_else(|| format!("the field `{}.{name}` is new", new.path))?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(fields: &[(&str, &str)]) -> Schema {
        let mut nodes: Vec<Kind> = fields.iter().map(|field| Kind::Scalar(field.1.into())).collect();
        let fields: Vec<_> =
            fields.iter().zip(0..).map(|(field, node)| (field.0.to_string(), node)).collect();
        let root = fields.len() as u32;
        nodes.push(Kind::Struct(Variant { path: "Pair".into(), braces: true, fields }));
        Schema { nodes, root }
    }

    #[test]
    fn a_value_survives_reordered_fields() {
        let (old, new) = (pair(&[("a", "u8"), ("b", "bool")]), pair(&[("b", "bool"), ("a", "i64")]));
        let tape = old.translate(&[14, 2], &new).unwrap();
        assert_eq!(new.expression(&tape).unwrap().flat(), "Pair { b: true, a: 7 }");
    }

    #[test]
    fn a_type_that_no_longer_fits_is_refused_by_field() {
        let old = pair(&[("a", "u8")]);
        let error = |new: &[(&str, &str)]| old.translate(&[14], &pair(new)).unwrap_err();
        assert_eq!(error(&[("z", "u8")]), "the field `Pair.a` is gone");
        assert_eq!(error(&[("a", "u8"), ("z", "u8")]), "the field `Pair.z` is new");
        assert_eq!(error(&[("a", "char")]), "the field `Pair.a` was `u8` and is now `char`");
    }

    #[test]
    fn integer_ranges_are_those_of_the_types() {
        assert_eq!(integer_range("i8"), Some((-128, 127)));
        assert_eq!(integer_range("u64"), Some((0, u64::MAX.into())));
        assert_eq!(integer_range("f32"), None);
    }
}
