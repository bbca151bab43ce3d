//! Finds the fields that a pattern reads.
//!
//! A field that is only bound by reference is read where the binding is used. Any other field is read before
//! the match, by a *probe*: the same pattern, cut down to that one field.

use repok_source::syntax::{last_segment, one_line};
use std::collections::BTreeSet;
use syn::Pat;

/// What a probe binds, to be replaced by a binding with or without `ref`.
pub(super) const HOLE: &str = "\u{0}";

#[derive(Default, Debug, PartialEq)]
pub(super) struct Reads {
    /// The bindings that are references to fields not yet read.
    pub(super) lazy: Vec<String>,
    /// Outer fields come before the fields inside them.
    pub(super) probes: Vec<String>,
}

impl Reads {
    /// `by_value` says that plain bindings may copy. `variants` are the names of the user's own.
    pub(super) fn add(&mut self, pattern: &Pat, by_value: bool, variants: &BTreeSet<String>) {
        Walk {
            reads: self,
            variants,
        }
        .pattern(pattern, by_value, &|hole| hole);
    }
}

struct Walk<'a> {
    reads: &'a mut Reads,
    variants: &'a BTreeSet<String>,
}

/// Puts a pattern where the current one stands in the whole.
type Context<'a> = &'a dyn Fn(String) -> String;

impl Walk<'_> {
    fn pattern(&mut self, pattern: &Pat, by_value: bool, context: Context) {
        match pattern {
            Pat::Struct(record) => {
                for field in &record.fields {
                    let (path, member) = (one_line(&record.path), one_line(&field.member));
                    self.field(&field.pat, by_value, &|hole| {
                        context(format!("{path} {{ {member}: {hole}, .. }}"))
                    });
                }
            }
            Pat::TupleStruct(record) => {
                let name = last_segment(&record.path);
                let is_std = matches!(name.as_str(), "Some" | "Ok" | "Err")
                    && !self.variants.contains(&name);
                for (position, item) in record.elems.iter().enumerate() {
                    let context = |hole| {
                        context(format!(
                            "{}({})",
                            one_line(&record.path),
                            only(&record.elems, position, hole)
                        ))
                    };
                    if is_std {
                        self.pattern(item, by_value, &context)
                    } else {
                        self.field(item, by_value, &context)
                    }
                }
            }
            Pat::Tuple(syn::PatTuple { elems, .. }) | Pat::Slice(syn::PatSlice { elems, .. }) => {
                let (open, close) = if matches!(pattern, Pat::Tuple(_)) {
                    ("(", ")")
                } else {
                    ("[", "]")
                };
                for (position, item) in elems.iter().enumerate() {
                    self.pattern(item, by_value, &|hole| {
                        context(format!("{open}{}{close}", only(elems, position, hole)))
                    });
                }
            }
            Pat::Reference(behind) => {
                self.pattern(&behind.pat, true, &|hole| {
                    context(format!("&{} ({hole})", one_line(&behind.mutability)))
                });
            }
            Pat::Or(any) => any
                .cases
                .iter()
                .for_each(|case| self.pattern(case, by_value, context)),
            Pat::Paren(inner) => self.pattern(&inner.pat, by_value, context),
            Pat::Type(typed) => self.pattern(&typed.pat, by_value, context),
            Pat::Ident(syn::PatIdent {
                subpat: Some((_, inner)),
                ..
            }) => self.pattern(inner, by_value, context),
            _ => {}
        }
    }

    fn field(&mut self, pattern: &Pat, by_value: bool, context: Context) {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => {}
            // A name in upper case is a constant or a variant, and is compared.
            Pat::Ident(name)
                if name.subpat.is_none()
                    && name.mutability.is_none()
                    && (name.by_ref.is_some() || !by_value)
                    && !name.ident.to_string().starts_with(char::is_uppercase) =>
            {
                self.reads.lazy.push(name.ident.to_string());
            }
            _ => {
                let probe = context(HOLE.into());
                if !self.reads.probes.contains(&probe) {
                    self.reads.probes.push(probe);
                }
                self.pattern(pattern, by_value, context);
            }
        }
    }
}

/// A list of patterns that match anything, but for the one at `position`.
fn only<'a>(items: impl IntoIterator<Item = &'a Pat>, position: usize, hole: String) -> String {
    let blank = |item: &Pat| {
        if one_line(item).ends_with("..") && !matches!(item, Pat::Range(_)) {
            "..,"
        } else {
            "_,"
        }
    };
    items
        .into_iter()
        .enumerate()
        .map(|(n, item)| {
            if n == position {
                format!("{hole},")
            } else {
                blank(item).into()
            }
        })
        .collect()
}

#[test]
fn refutable_fields_are_probed_and_plain_bindings_wait_for_their_use() {
    use syn::parse::Parser;
    let pattern = Pat::parse_single
        .parse_str("Some(Node { left: None, key, color: Red, .. })")
        .unwrap();
    let mut reads = Reads::default();
    reads.add(&pattern, false, &BTreeSet::new());
    assert_eq!(reads.lazy, ["key"]);
    assert_eq!(
        reads.probes,
        [
            "Some(Node { left: \0, .. },)",
            "Some(Node { color: \0, .. },)"
        ]
    );
}
