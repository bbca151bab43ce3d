//! The facts of `--fact`: what the user knows of every valid value, so that the search need not
//! try the candidates that break it.
//!
//! A fact is parsed here with its fields as names. [`resolve`] finds those fields in a layout.

mod placing;

pub use placing::resolve;

use crate::layout::Layout;
use repok_model::schema::Kind;
use repok_model::shortcuts::Field;
use repok_model::suite::is_called;
use repok_model::{Error, Result};

const FORMS: &str = "write it as tree(Node.left, Node.right), \
    Node.parent=inverse(Node.left, Node.right), ascending(Node.left, Node.key, Node.right) or \
    Tree.len=computed(Tree::count)";

/// A fact as the user wrote it.
pub struct Declared {
    pub text: String,
    pub(crate) form: Form,
}

/// Each field is named with its type, as in `Node.left`.
pub(crate) enum Form {
    /// These links form a tree.
    Tree { links: Vec<String> },
    /// `link` leads back along each of the links in `of`.
    Inverse { link: String, of: Vec<String> },
    /// A key, with a link to smaller keys before it, a link to greater keys after it, or both.
    Ascending { fields: Vec<String> },
    /// `code` gives the value of `field`.
    Computed { field: String, code: String },
}

/// A field of a layout that a fact names.
#[derive(Clone, Copy)]
pub(crate) struct Found {
    pub field: Field,
    /// The node of what the field holds.
    pub node: u32,
}

impl Declared {
    /// Those about trees come first, since the others may rest on them.
    pub fn parse_all(texts: &[String]) -> Result<Vec<Declared>> {
        let mut facts = Vec::new();
        for text in texts {
            facts.push(Declared::parse(text.trim())?);
        }

        facts.sort_by_key(|fact| !matches!(fact.form, Form::Tree { .. }));
        Ok(facts)
    }

    fn parse(text: &str) -> Result<Declared> {
        match Form::parse(text) {
            Some(form) => Ok(Declared {
                text: text.into(),
                form,
            }),
            None => Err(Error::usage(format!("malformed fact `{text}`")).help(FORMS)),
        }
    }

    pub(crate) fn refuse(&self, why: &str) -> Error {
        Error::usage(format!("the fact `{}` does not fit: {why}", self.text)).help(FORMS)
    }

    /// The fields of this name, of which there must be at least one. A generic type has one for
    /// each way in which it is filled, and an enum may have one in each variant.
    pub(crate) fn find(&self, layout: &Layout, name: &str) -> Result<Vec<Found>> {
        let found = fields_called(layout, name);
        if !found.is_empty() {
            return Ok(found);
        }

        let of_root = match &layout.schema.nodes[layout.schema.root as usize] {
            Kind::Struct(root) => format!(" of `{}`", root.path),
            _ => String::new(),
        };
        let message = format!(
            "the fact `{}` names nothing: no value{of_root} has a field `{name}`",
            self.text
        );
        Err(Error::usage(message).help(
            "name a field by its type, as in Node.left or Tree.Node.0; a fact is about one \
             subject, which --type picks",
        ))
    }
}

impl Form {
    /// Parses `kind(arguments)` or `field=kind(arguments)`.
    fn parse(text: &str) -> Option<Form> {
        let (head, arguments) = text.strip_suffix(')')?.split_once('(')?;
        let (field, kind) = match head.split_once('=') {
            Some((field, kind)) => (Some(field.trim().to_string()), kind),
            None => (None, head),
        };
        let names: Vec<String> = arguments
            .split(',')
            .map(|name| name.trim().into())
            .collect();

        match (field, kind.trim()) {
            (Some(field), "computed") => Some(Form::Computed {
                field,
                code: arguments.trim().into(),
            }),
            _ if !names.iter().all(|name| name.contains('.')) => None,
            (None, "tree") => Some(Form::Tree { links: names }),
            (Some(link), "inverse") => Some(Form::Inverse { link, of: names }),
            (None, "ascending") if names.len() <= 3 => Some(Form::Ascending { fields: names }),
            _ => None,
        }
    }
}

fn fields_called(layout: &Layout, name: &str) -> Vec<Found> {
    let (owner_name, wanted) = name.rsplit_once('.').unwrap_or_default();
    let owner_name = owner_name.replace('.', "::");

    let mut found = Vec::new();
    for (kind, owner) in layout.schema.nodes.iter().zip(0..) {
        let variants = match kind {
            Kind::Struct(only) => std::slice::from_ref(only),
            Kind::Enum(variants) => variants,
            _ => continue,
        };

        for (variant, index) in variants.iter().zip(0..) {
            let type_name = variant.path.split("::").next();
            if !is_called(&variant.path, &owner_name) && type_name != Some(&owner_name) {
                continue;
            }

            for ((field_name, node), position) in variant.fields.iter().zip(0..) {
                if field_name == wanted {
                    let field = Field {
                        owner,
                        variant: index,
                        position,
                    };
                    found.push(Found { field, node: *node });
                }
            }
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_facts_are_refused() {
        for text in [
            "",
            "tree",
            "tree()",
            "tree(left)",
            "N.a=tree(N.b)",
            "inverse(N.b)",
            "forest(N.b)",
            "computed(f)",
        ] {
            assert!(Declared::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_code_of_a_computed_field_may_hold_brackets_and_commas() {
        let fact = Declared::parse("T.n = computed(|t| f(t, 1))").unwrap();
        assert!(matches!(fact.form, Form::Computed { code, .. } if code == "|t| f(t, 1)"));
    }
}
