//! The description of a type that is stored with its values, so that they can be printed without the crate
//! and replayed after it has changed.

mod expression;
mod from_json;
mod to_json;
mod translate;
mod walk;

pub use walk::Choice;

use serde::{Deserialize, Serialize};

/// Tapes that nest deeper than this are taken to be damaged.
const MAX_DEPTH: usize = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub nodes: Vec<Kind>,
    pub root: u32,
    /// The scalars that stand for a generic parameter which the code can only compare.
    pub keys: Vec<u32>,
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
    /// `vec` is false for a container that is collected from a `Vec`.
    Sequence {
        item: u32,
        vec: bool,
    },
    Struct(Variant),
    /// An enum, `Option` and `Result` included.
    Enum(Vec<Variant>),
    Call(Step),
    /// One of the constructors, and then any number of the methods, which name the value `value`.
    Calls {
        constructors: Vec<Step>,
        methods: Vec<Step>,
    },
    Range {
        start: Option<u32>,
        end: Option<u32>,
        inclusive: bool,
    },
    /// A set, or with `value` a map.
    Keyed {
        key: u32,
        value: Option<u32>,
    },
    Pointer {
        form: Pointer,
        target: Target,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// As in `Node`, `Color::Red` or `Some`.
    pub path: String,
    pub braces: bool,
    pub fields: Vec<(String, u32)>,
}

/// The arguments in brackets after `function`, each with its `&` if it has one, and then `suffix`. Without a
/// function there are no brackets.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub function: String,
    pub arguments: Vec<(String, u32)>,
    pub suffix: String,
}

/// The object of a pointer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Target {
    pub node: u32,
    /// Its type, as Rust.
    pub ty: String,
    /// `Rc` or `Arc`, if its pointers are counted.
    pub counter: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pointer {
    Strong,
    Weak,
    Box,
    NonNull,
    Mut,
    Const,
}

impl Schema {
    /// Whether each node that it refers to is there.
    pub fn is_sound(&self) -> bool {
        let of = |parts: &[(String, u32)]| Vec::from_iter(parts.iter().map(|part| part.1));
        let parts = |kind: &Kind| match kind {
            Kind::Scalar(_) | Kind::Text | Kind::Fixed(_) => Vec::new(),
            Kind::Tuple(all) => all.clone(),
            Kind::Array { item, .. } | Kind::Boxed(item) | Kind::Sequence { item, .. } => {
                vec![*item]
            }
            Kind::Struct(only) => of(&only.fields),
            Kind::Enum(all) => all.iter().flat_map(|own| of(&own.fields)).collect(),
            Kind::Call(step) => of(&step.arguments),
            Kind::Calls {
                constructors,
                methods,
            } => constructors
                .iter()
                .chain(methods)
                .flat_map(|step| of(&step.arguments))
                .collect(),
            Kind::Range { start, end, .. } => start.iter().chain(end).copied().collect(),
            Kind::Keyed { key, value } => value.iter().chain([key]).copied().collect(),
            Kind::Pointer { target, .. } => vec![target.node],
        };
        self.nodes
            .iter()
            .flat_map(parts)
            .chain(self.keys.iter().copied())
            .chain([self.root])
            .all(|node| (node as usize) < self.nodes.len())
    }
}

/// The least and the greatest value of a primitive integer type that a tape can hold.
pub fn integer_range(ty: &str) -> Option<(i128, i128)> {
    let bits = match ty.get(1..)? {
        "size" => usize::BITS,
        width => width
            .parse()
            .ok()
            .filter(|bits| [8, 16, 32, 64, 128].contains(bits))?,
    };
    match &ty[..1] {
        "i" => Some((i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))),
        "u" => Some((0, i128::MAX >> 127u32.saturating_sub(bits))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair(fields: &[(&str, &str)]) -> Schema {
        let mut nodes: Vec<Kind> = fields
            .iter()
            .map(|field| Kind::Scalar(field.1.into()))
            .collect();
        let fields: Vec<_> = fields
            .iter()
            .zip(0..)
            .map(|(field, node)| (field.0.to_string(), node))
            .collect();
        let root = fields.len() as u32;
        nodes.push(Kind::Struct(Variant {
            path: "Pair".into(),
            braces: true,
            fields,
        }));
        Schema {
            nodes,
            root,
            keys: Vec::new(),
        }
    }

    #[test]
    fn a_value_survives_reordered_fields() {
        let (old, new) = (
            pair(&[("a", "u8"), ("b", "bool")]),
            pair(&[("b", "bool"), ("a", "i64")]),
        );
        let tape = old.translate(&[14, 2], &new).unwrap();
        assert_eq!(
            new.expression(&tape).unwrap().flat(),
            "Pair { b: true, a: 7 }"
        );
    }

    #[test]
    fn a_type_that_no_longer_fits_is_refused_by_field() {
        let old = pair(&[("a", "u8")]);
        let error = |new: &[(&str, &str)]| old.translate(&[14], &pair(new)).unwrap_err();
        assert_eq!(error(&[("z", "u8")]), "the field `Pair.a` is gone");
        assert_eq!(
            error(&[("a", "u8"), ("z", "u8")]),
            "the field `Pair.z` is new"
        );
        assert_eq!(
            error(&[("a", "char")]),
            "the field `Pair.a` was `u8` and is now `char`"
        );
    }

    #[test]
    fn integer_ranges_are_those_of_the_types() {
        assert_eq!(integer_range("i8"), Some((-128, 127)));
        assert_eq!(integer_range("u64"), Some((0, u64::MAX.into())));
        assert_eq!(integer_range("f32"), None);
    }
}
