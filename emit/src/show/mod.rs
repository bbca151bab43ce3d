//! The helpers at the end of a file of tests, by which those tests compare values.
//!
//! The user's types need have neither `Debug` nor `PartialEq`. So the file declares a trait `Show`,
//! implements it for the types that it meets, and compares texts. An expected text comes from
//! [`Observed::doc`], and `Show` must write each value exactly as that does.

mod needs;
mod std_impls;
mod user_impls;

use crate::Setting;
use crate::imports::Imports;
use needs::Needs;
use repok_model::observed::{DRAIN_LIMIT, Observed, Source};
use repok_source::ty::Ty;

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

impl<'a> Shown<'a> {
    pub(crate) fn add_value(&mut self, value: &'a Observed) {
        self.values.push(value);
    }

    pub(crate) fn add_type(&mut self, ty: &Ty) {
        self.types.push(ty.clone());
    }
}

/// The helpers that these values need. The types that they name are added to `imports`.
pub(crate) fn code<'a>(setting: Setting<'a>, shown: &Shown, imports: &mut Imports<'a>) -> String {
    if shown.values.is_empty() {
        return String::new();
    }
    let needs = Needs::of(setting, shown);

    let mut text = format!("\n{BASICS}");
    if needs.may_have_cycles() {
        text += &format!("\n{SHARED}");
    }
    text += &std_impls::write(&needs);
    if needs.has_addresses || needs.has_debug_items {
        text += &format!("\n{WITHOUT_ADDRESSES}");
    }
    if needs.has_debug_items {
        text += &format!("\n{TEXT}");
    }

    let krate = setting.krate;
    for &id in &needs.user_types {
        if krate[id].variants().is_empty() {
            continue;
        }
        text += &user_impls::write(setting, id, &needs);
        imports.add(&krate[id].declared);
        if needs.has_sample_of(id) {
            imports.add_with_fields(id);
        }
    }
    text
}

/// An expression for the text of the value behind a reference.
///
/// The worker had the compiler pick a way to observe the value, such as its `Debug` or its `Deref`.
/// `observed` tells which way that was, and the expression takes the same.
pub(crate) fn text_behind(reference: &str, observed: &Observed) -> String {
    match observed {
        Observed::Opaque => r#""_""#.into(),
        Observed::Debug(text) if text.contains("0x") => {
            format!(r#"without_addresses(format!("{{:?}}", {reference}))"#)
        }
        Observed::Debug(_) => format!(r#"format!("{{:?}}", {reference})"#),
        Observed::Deref(_) => format!("std::ops::Deref::deref({reference}).show()"),
        Observed::List(Source::Borrowed, _) => {
            format!(r#"format!("[{{}}]", list({reference}).join(", "))"#)
        }
        _ => format!("{}.show()", reference.trim_start_matches('&')),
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
