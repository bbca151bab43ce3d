//! Describes JSON values as stored values are described, and writes their tapes.
//!
//! A slot is an enum. All its integers are one variant, and so are all its strings. Each other alternative
//! is a variant of its own.

use super::{Alternative, Candidate, Form, Shapes};
use repok_model::schema::{Kind, Schema, Variant};
use repok_model::wire::{Wire, put_signed};

const INTEGER: usize = 0;
const STRING: usize = 1;

impl Shapes {
    pub fn schema(&self) -> Schema {
        // The first nodes are those of the slots.
        let mut others = vec![Kind::Json(0), Kind::Scalar("i64".into()), Kind::Text];
        let first_other = self.slots.len() as u32;

        let mut nodes = Vec::new();
        for slot in &self.slots {
            let mut variants = vec![first_other + 1, first_other + 2];
            for alternative in slot.iter().filter(|it| shared_variant(it).is_none()) {
                variants.push(first_other + others.len() as u32);
                others.push(kind_of(&alternative.form));
            }
            nodes.push(Kind::Enum(variants.into_iter().map(holding).collect()));
        }

        nodes.extend(others);
        Schema {
            nodes,
            root: first_other,
            keys: Vec::new(),
        }
    }

    pub fn tape(&self, candidate: &Candidate) -> Vec<u8> {
        let mut tape = Vec::new();
        for part in &candidate.parts {
            let slot = &self.slots[part.slot];
            let alternative = &slot[part.alternative];
            let earlier = slot[..part.alternative]
                .iter()
                .filter(|it| shared_variant(it).is_none());
            shared_variant(alternative)
                .unwrap_or_else(|| STRING + 1 + earlier.count())
                .put(&mut tape);

            if let Form::Constant(value) = &alternative.form {
                if let Some(integer) = value.as_i64() {
                    put_signed(&mut tape, integer.into());
                } else if let Some(text) = value.as_str() {
                    text.to_string().put(&mut tape);
                }
            }
        }
        tape
    }
}

fn shared_variant(alternative: &Alternative) -> Option<usize> {
    match &alternative.form {
        Form::Constant(value) if value.is_i64() => Some(INTEGER),
        Form::Constant(value) if value.is_string() => Some(STRING),
        _ => None,
    }
}

fn kind_of(form: &Form) -> Kind {
    match form {
        Form::Absent => Kind::Fixed(String::new()),
        Form::Constant(value) => Kind::Fixed(value.to_string()),
        Form::Object { name, properties } => Kind::Struct(Variant {
            path: name.clone(),
            braces: true,
            fields: properties
                .iter()
                .map(|(name, slot)| (name.clone(), *slot as u32))
                .collect(),
        }),
        Form::Array(items) => Kind::Tuple(items.iter().map(|&slot| slot as u32).collect()),
    }
}

/// As `Some` does, it goes by the name of the field around it.
fn holding(node: u32) -> Variant {
    Variant {
        path: "Some".into(),
        braces: false,
        fields: vec![("0".into(), node)],
    }
}
