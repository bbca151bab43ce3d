//! Finds the fields that a pattern reads.
//!
//! No call can be put inside a pattern, so its reads are reported elsewhere. Take this one:
//!
//! ```text
//! Some(Node { left: None, key, .. })
//! ```
//!
//! It looks at `left`, which is therefore read before the match by a *probe*: the same pattern, cut
//! down to bind that one field, as in `Some(Node { left: __part, .. })`.
//!
//! It only makes `key` a reference to a field, which may never be looked at. Such a binding is
//! *lazy*, and the field is read where the variable is used.

use repok_source::syntax::{last_segment, one_line};
use std::collections::BTreeSet;
use syn::Pat;

/// Stands for the binding in a probe, which may be written with or without `ref`.
pub(super) const HOLE: &str = "\u{0}";

/// What the patterns of one match read.
#[derive(Default)]
pub(super) struct Reads {
    /// The names of the lazy bindings.
    pub(super) lazy: Vec<String>,
    /// Outer fields come before the fields inside them.
    pub(super) probes: Vec<String>,
}

/// What a plain name in a pattern does with its field.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Binding {
    /// It refers to the field, since the pattern is matched through a reference.
    ByReference,
    /// It may copy the field, which is a read.
    ByValue,
}

impl Reads {
    /// `variants` are the names of the variants of the user's own enums.
    pub(super) fn add(&mut self, pattern: &Pat, binding: Binding, variants: &BTreeSet<String>) {
        let mut walk = Walk {
            reads: self,
            variants,
        };
        walk.pattern(pattern, binding, &|whole| whole);
    }
}

struct Walk<'a> {
    reads: &'a mut Reads,
    variants: &'a BTreeSet<String>,
}

/// Given the text for the part of a pattern that is being walked, gives that of a whole probe.
type Context<'a> = &'a dyn Fn(String) -> String;

impl Walk<'_> {
    /// Looks for fields in a pattern. Tuples, slices and options are read with the field that holds
    /// them, so they are only passed through.
    fn pattern(&mut self, pattern: &Pat, binding: Binding, context: Context) {
        match pattern {
            Pat::Struct(record) => {
                let path = one_line(&record.path);
                for field in &record.fields {
                    let member = one_line(&field.member);
                    let context = |part| context(format!("{path} {{ {member}: {part}, .. }}"));
                    self.field(&field.pat, binding, &context);
                }
            }
            Pat::TupleStruct(record) => self.tuple_struct(record, binding, context),
            Pat::Tuple(syn::PatTuple { elems, .. }) => {
                for (position, item) in elems.iter().enumerate() {
                    let context = |part| context(format!("({})", only(elems, position, part)));
                    self.pattern(item, binding, &context);
                }
            }
            Pat::Slice(syn::PatSlice { elems, .. }) => {
                for (position, item) in elems.iter().enumerate() {
                    let context = |part| context(format!("[{}]", only(elems, position, part)));
                    self.pattern(item, binding, &context);
                }
            }
            Pat::Reference(reference) => {
                let mutability = one_line(&reference.mutability);
                let context = |part| context(format!("&{mutability} ({part})"));
                self.pattern(&reference.pat, Binding::ByValue, &context);
            }
            Pat::Or(alternatives) => {
                for case in &alternatives.cases {
                    self.pattern(case, binding, context);
                }
            }
            Pat::Paren(syn::PatParen { pat: inner, .. })
            | Pat::Type(syn::PatType { pat: inner, .. })
            | Pat::Ident(syn::PatIdent {
                subpat: Some((_, inner)),
                ..
            }) => self.pattern(inner, binding, context),
            _ => {}
        }
    }

    fn tuple_struct(&mut self, record: &syn::PatTupleStruct, binding: Binding, context: Context) {
        let name = last_segment(&record.path);
        let is_std =
            matches!(name.as_str(), "Some" | "Ok" | "Err") && !self.variants.contains(&name);

        let path = one_line(&record.path);
        for (position, item) in record.elems.iter().enumerate() {
            let context = |part| {
                let items = only(&record.elems, position, part);
                context(format!("{path}({items})"))
            };
            if is_std {
                self.pattern(item, binding, &context);
            } else {
                self.field(item, binding, &context);
            }
        }
    }

    /// Notes what the pattern for one field of a struct or a variant does with it.
    fn field(&mut self, pattern: &Pat, binding: Binding, context: Context) {
        match pattern {
            Pat::Wild(_) | Pat::Rest(_) => {}
            Pat::Ident(name) if is_lazy(name, binding) => {
                self.reads.lazy.push(name.ident.to_string());
            }
            _ => {
                let probe = context(HOLE.into());
                if !self.reads.probes.contains(&probe) {
                    self.reads.probes.push(probe);
                }
                self.pattern(pattern, binding, context);
            }
        }
    }
}

fn is_lazy(name: &syn::PatIdent, binding: Binding) -> bool {
    let is_plain = name.subpat.is_none() && name.mutability.is_none();
    let is_reference = name.by_ref.is_some() || binding == Binding::ByReference;

    // A name in upper case is a constant or a variant, and the field is compared with it.
    let is_constant = name.ident.to_string().starts_with(char::is_uppercase);
    is_plain && is_reference && !is_constant
}

/// A list of patterns that match anything, but for `part` at the position `wanted`.
fn only<'a>(items: impl IntoIterator<Item = &'a Pat>, wanted: usize, part: String) -> String {
    let mut list = String::new();
    for (position, item) in items.into_iter().enumerate() {
        list += if position == wanted {
            &part
        } else if is_rest(item) {
            ".."
        } else {
            "_"
        };
        list += ",";
    }
    list
}

/// Whether a pattern stands for any number of items, as `..` and `tail @ ..` do.
fn is_rest(pattern: &Pat) -> bool {
    one_line(pattern).ends_with("..") && !matches!(pattern, Pat::Range(_))
}

#[test]
fn refutable_fields_are_probed_and_plain_bindings_wait_for_their_use() {
    use syn::parse::Parser;
    let pattern = Pat::parse_single
        .parse_str("Some(Node { left: None, key, color: Red, .. })")
        .unwrap();

    let mut reads = Reads::default();
    reads.add(&pattern, Binding::ByReference, &BTreeSet::new());

    assert_eq!(reads.lazy, ["key"]);
    assert_eq!(
        reads.probes,
        [
            "Some(Node { left: \0, .. },)",
            "Some(Node { color: \0, .. },)"
        ]
    );
}
