//! The description of a type that is stored with its values, so that they can be printed without
//! the crate and replayed after it has changed.
//!
//! A value's *tape* is a run of numbers with no names or tags in it. The schema says what they are:
//!
//! | Kind | On the tape |
//! |---|---|
//! | `Scalar` | Its value, signed. A `bool` or a `char` has its code, and a float its bits |
//! | `Text`, `Literal` | Its length and its bytes |
//! | `Fixed` | Nothing |
//! | `Tuple`, `Array`, `Boxed`, `Json`, `Struct`, `Call`, `Range` | Its parts in order |
//! | `Sequence` | Its length, then its items |
//! | `Keyed` | Its length, then all its keys, then all its values |
//! | `Enum` | The position of its variant, then the fields |
//! | `Calls` | Each call's position and arguments, then 0. Methods count from 1 |
//! | `Pointer` | 0 for null, or else the number of its object |
//!
//! So `(vec![7, 9], Some(true))` is `2 7 9 1 1`. Objects are numbered from 1 as pointers first
//! mention them, and follow the whole value in that order. That is how a tape holds a cycle.
//!
//! Each child of this module reads tapes for one purpose, or writes them.

mod expression;
mod floats;
mod from_json;
mod to_json;
mod translate;
mod walk;

pub use expression::Construction;
pub use floats::float_literal;
pub use walk::Choice;

use serde::{Deserialize, Serialize};

/// Tapes that nest deeper than this are taken to be damaged.
const MAX_DEPTH: usize = 1000;

/// A type and all the types in it. They refer to each other by position, so they may be recursive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    pub nodes: Vec<Kind>,
    pub root: u32,
    /// The scalars that stand for a generic parameter which the code can only compare.
    pub keys: Vec<u32>,
}

/// One type of a schema. Its numbers, but for `len`, are positions in [`Schema::nodes`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A primitive, by its name.
    Scalar(String),
    Text,
    /// A `&str`.
    Literal,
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
    /// The result of one function.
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
    /// The root of a value that is JSON, and no Rust. Below it, an `Enum` is just what its variant holds,
    /// and `Fixed` has the text of a constant, or none for a property that is absent.
    Json(u32),
}

/// A struct, or one variant of an enum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    /// As in `Node`, `Color::Red` or `Some`.
    pub path: String,
    /// Whether its fields have names. If not, they are called `0`, `1` and so on.
    pub braces: bool,
    /// The name and the node of each.
    pub fields: Vec<(String, u32)>,
}

/// One call, written `function(arguments)suffix`. Without a function, it is its one argument and
/// the suffix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub function: String,
    /// What is written before each, such as `&`, and its node.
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
        let mut mentioned = vec![self.root];
        mentioned.extend(&self.keys);
        mentioned.extend(self.nodes.iter().flat_map(Kind::parts));
        mentioned.iter().all(|&node| self.kind(node).is_some())
    }

    fn kind(&self, node: u32) -> Option<&Kind> {
        self.nodes.get(node as usize)
    }

    /// As [`Schema::kind`], but `None` too for a node that is nested too deep.
    fn kind_at(&self, node: u32, depth: usize) -> Option<&Kind> {
        if depth >= MAX_DEPTH {
            return None;
        }
        self.kind(node)
    }

    fn is_json(&self) -> bool {
        matches!(self.kind(self.root), Some(Kind::Json(_)))
    }

    fn has_pointers(&self) -> bool {
        let mut kinds = self.nodes.iter();
        kinds.any(|kind| matches!(kind, Kind::Pointer { .. }))
    }

    /// If these are the variants of an `Option` whose `Some(x)` is just `x` in JSON, the node of
    /// `x`. That cannot be done where `x` may be `null` itself, as `None` is.
    fn bare_option(&self, variants: &[Variant]) -> Option<u32> {
        let [none, some] = variants else { return None };
        if none.path != "None" || some.path != "Some" {
            return None;
        }

        let inner = some.nodes().next()?;
        let mut node = inner;
        for _ in 0..MAX_DEPTH {
            node = match self.kind(node)? {
                // In JSON these are just what they hold.
                Kind::Boxed(item) => *item,
                Kind::Call(step) if let Some(argument) = step.only_argument() => argument,
                kind if kind.may_be_null() => return None,
                _ => return Some(inner),
            };
        }
        None
    }
}

impl Kind {
    /// The nodes that it refers to.
    pub fn parts(&self) -> Vec<u32> {
        match self {
            Kind::Scalar(_) | Kind::Text | Kind::Literal | Kind::Fixed(_) => Vec::new(),
            Kind::Tuple(items) => items.clone(),
            Kind::Array { item, .. }
            | Kind::Boxed(item)
            | Kind::Json(item)
            | Kind::Sequence { item, .. } => {
                vec![*item]
            }
            Kind::Struct(variant) => variant.nodes().collect(),
            Kind::Enum(variants) => variants.iter().flat_map(Variant::nodes).collect(),
            Kind::Call(step) => step.nodes().collect(),
            Kind::Calls {
                constructors,
                methods,
            } => {
                let steps = constructors.iter().chain(methods);
                steps.flat_map(Step::nodes).collect()
            }
            Kind::Range { start, end, .. } => start.iter().chain(end).copied().collect(),
            Kind::Keyed { key, value } => value.iter().chain([key]).copied().collect(),
            Kind::Pointer { target, .. } => vec![target.node],
        }
    }

    /// Whether some value of it is `null` in JSON.
    fn may_be_null(&self) -> bool {
        match self {
            Kind::Fixed(_) => true,
            Kind::Pointer { form, .. } => form.may_be_null(),
            Kind::Enum(variants) => variants.first().is_some_and(|first| first.path == "None"),
            _ => false,
        }
    }
}

impl Variant {
    /// The last segment of its path.
    fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }

    fn nodes(&self) -> impl Iterator<Item = u32> {
        self.fields.iter().map(|(_, node)| *node)
    }

    /// Whether it only wraps a value. The user thinks of that value by the field that holds the
    /// `Option` or the `Result`.
    fn is_wrapper(&self) -> bool {
        matches!(self.path.as_str(), "Some" | "Ok" | "Err")
    }
}

impl Step {
    fn name(&self) -> String {
        format!("{}{}", self.function, self.suffix)
    }

    fn nodes(&self) -> impl Iterator<Item = u32> {
        self.arguments.iter().map(|(_, node)| *node)
    }

    /// The node of its argument, if it has just one.
    fn only_argument(&self) -> Option<u32> {
        match self.arguments[..] {
            [(_, node)] => Some(node),
            _ => None,
        }
    }
}

impl Pointer {
    fn may_be_null(self) -> bool {
        matches!(self, Pointer::Weak | Pointer::Mut | Pointer::Const)
    }
}

/// The least and the greatest value of a primitive integer type that a tape can hold. A tape's
/// numbers are `i128`, so it lacks the upper half of `u128`.
pub fn integer_range(ty: &str) -> Option<(i128, i128)> {
    let (sign, width) = ty.split_at_checked(1)?;
    let bits = match width {
        "size" => usize::BITS,
        _ => width.parse().ok()?,
    };
    if ![8, 16, 32, 64, 128].contains(&bits) {
        return None;
    }

    match sign {
        "i" => Some((i128::MIN >> (128 - bits), i128::MAX >> (128 - bits))),
        "u" => Some((0, i128::MAX >> 127u32.saturating_sub(bits))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A struct with scalar fields of these names and types.
    fn pair(declared: &[(&str, &str)]) -> Schema {
        let mut nodes = Vec::new();
        let mut fields = Vec::new();
        for &(name, ty) in declared {
            fields.push((name.to_string(), nodes.len() as u32));
            nodes.push(Kind::Scalar(ty.into()));
        }

        let root = nodes.len() as u32;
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
        let old = pair(&[("a", "u8"), ("b", "bool")]);
        let new = pair(&[("b", "bool"), ("a", "i64")]);
        let tape = old.translate(&[14, 2], &new).unwrap();
        assert_eq!(new.expression(&tape).unwrap(), "Pair { b: true, a: 7 }");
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
