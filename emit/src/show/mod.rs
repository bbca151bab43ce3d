//! The helpers at the end of a file of tests, by which those tests compare values.
//!
//! The user's types need have neither `Debug` nor `PartialEq`. So the file declares a trait `Show`,
//! implements it for the types that it meets, and compares texts. An expected text comes from
//! [`Observed::text`], and `Show` must write each value exactly as that does.

mod needs;
mod std_impls;
mod user_impls;

use crate::Setting;
use needs::Needs;
use repok_model::observed::{DRAIN_LIMIT, Observed, Source};
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};
use std::collections::BTreeSet;

/// The trait, the macro `show!` that implements it, and the impls that every file gets.
const BASICS: &str = include_str!("templates/basics.txt");
const SHARED: &str = include_str!("templates/shared.txt");
const WITHOUT_ADDRESSES: &str = include_str!("templates/without_addresses.txt");
/// Stands in for an iterator's item that has only `Debug`.
const TEXT: &str = "struct Text(String);\nshow!([] Text, |x| without_addresses(x.0.clone()));\n";

/// Collects what the tests compare by text, while they are written.
#[derive(Default)]
pub(crate) struct Shown<'a> {
    values: Vec<&'a Observed>,
    /// The types of those values, where they are known.
    types: Vec<Ty>,
}

/// The code that a file needs to show its values.
#[derive(Default)]
pub(crate) struct Helpers {
    /// The trait, and its impls for the standard library. They are laid out already.
    pub(crate) basics: String,
    /// One for each of the crate's types.
    pub(crate) impls: Vec<String>,
    /// The types whose fields those read.
    pub(crate) types_with_fields: BTreeSet<TypeId>,
}

impl<'a> Shown<'a> {
    /// Notes a value that a test compares by its text, with its type if that is known.
    pub(crate) fn add(&mut self, ty: Option<&Ty>, value: &'a Observed) {
        let needs_no_helper = match value {
            Observed::Debug(text) => !text.contains("0x"),
            other => matches!(other, Observed::Display(_)),
        };
        if !needs_no_helper {
            self.values.push(value);
            self.types.extend(ty.cloned());
        }
    }
}

pub(crate) fn helpers(setting: Setting, shown: &Shown) -> Helpers {
    let mut helpers = Helpers::default();
    if shown.values.is_empty() {
        return helpers;
    }
    let needs = Needs::of(setting, shown);

    let basics = &mut helpers.basics;
    *basics = format!("\n{BASICS}");
    if needs.may_have_cycles() {
        *basics += &format!("\n{SHARED}");
    }
    *basics += &std_impls::write(&needs);
    if needs.has_addresses || needs.has_debug_items {
        *basics += &format!("\n{WITHOUT_ADDRESSES}");
    }
    if needs.has_debug_items {
        *basics += &format!("\n{TEXT}");
    }

    // Only a type that has records is ever observed by its fields.
    let recorded = setting.glue.variants.iter().map(|&(id, _)| id).collect();
    for &id in needs.user_types.intersection(&recorded) {
        helpers.impls.push(user_impls::write(setting, id, &needs));
        if needs.has_sample_of(id) {
            helpers.types_with_fields.insert(id);
        }
    }
    helpers
}

/// An expression for the text of the value behind a reference.
///
/// The worker had the compiler pick a way to observe the value, such as its `Debug` or its `Deref`.
/// `observed` tells which way that was, and the expression takes the same.
pub(crate) fn text_behind(krate: &Crate, reference: &str, observed: &Observed) -> String {
    let value = reference.trim_start_matches('&');
    let mut functions = krate.functions.iter();
    let has_namesake = functions.any(|function| function.declared.name == "show");

    match observed {
        Observed::Opaque => r#""_""#.into(),
        Observed::Debug(text) if text.contains("0x") => {
            format!(r#"without_addresses(format!("{{:?}}", {reference}))"#)
        }
        Observed::Debug(_) => format!(r#"format!("{{:?}}", {value})"#),
        Observed::Display(_) => format!("{value}.to_string()"),
        Observed::Deref(_) => format!("Show::show(std::ops::Deref::deref({reference}))"),
        Observed::List(Source::Borrowed, _) => {
            format!(r#"format!("[{{}}]", show_each({reference}).join(", "))"#)
        }
        _ if has_namesake => format!("Show::show({reference})"),
        _ => format!("{value}.show()"),
    }
}

/// An expression for the text of an iterator that the worker drained of these items.
pub(crate) fn text_of_iterator(iterator: &str, items: &[Observed]) -> String {
    // It may never end, and the worker has stopped at its limit.
    let take = if items.len() == DRAIN_LIMIT {
        format!(".take({DRAIN_LIMIT})")
    } else {
        String::new()
    };
    let map = match items.first() {
        // With no item to go by, it is not known how one can be shown.
        None => ".map(drop)",
        Some(Observed::Debug(_)) => r#".map(|item| Text(format!("{:?}", item)))"#,
        Some(_) => "",
    };
    format!("{iterator}.into_iter(){take}{map}.collect::<Vec<_>>().show()")
}
