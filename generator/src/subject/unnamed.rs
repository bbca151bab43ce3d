//! Picks the types to test when the user's settings name none, and lead to none.

use repok_api::call::Call;
use repok_api::checker::looks_like_checker;
use repok_api::functions::{has_constructor, is_public_method};
use repok_api::methods::operations;
use repok_api::names::type_name;
use repok_model::settings::{Method, Settings};
use repok_model::{Error, ErrorKind, Result};
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId, TypeId};
use std::cmp::Reverse;

/// The names of the types that have a checker, or failing those, of the likeliest one that has
/// none.
pub(super) fn default_types(krate: &Crate, settings: &Settings) -> Result<Vec<String>> {
    let testable: Vec<TypeId> = krate
        .type_ids()
        .filter(|&id| !krate[id].declared.is_test_only && operations(krate, id).next().is_some())
        .collect();

    let is_checked = |&id: &TypeId| has_checker(krate, id);
    let mut found: Vec<TypeId> = testable.iter().copied().filter(is_checked).collect();
    if found.is_empty() {
        found = krate.type_ids().filter(is_checked).collect();
    }
    if found.is_empty() {
        found.extend(likeliest(krate, &testable, settings));
    }

    if found.is_empty() {
        return Err(nothing_found(krate, &testable, settings));
    }
    Ok(found.into_iter().map(|id| type_name(krate, id)).collect())
}

/// Whether any type has a checker with a known name.
pub fn has_checked_type(krate: &Crate) -> bool {
    krate.type_ids().any(|id| has_checker(krate, id))
}

/// Whether a function with a checker's name is a method of a type, or takes it.
pub(super) fn has_checker(krate: &Crate, ty: TypeId) -> bool {
    let is_about_it = |function| {
        krate.owner(function) == Some(ty)
            || parameter_types(krate, function, &[])
                .iter()
                .any(|parameter| parameter.definition() == Some(ty))
    };
    krate
        .function_ids()
        .any(|function| looks_like_checker(krate, function) && is_about_it(function))
}

/// The types that a function takes, or none if it cannot be called. `given` is its turbofish.
pub(super) fn parameter_types(krate: &Crate, function: FunctionId, given: &[Ty]) -> Vec<Ty> {
    match Call::of(krate, function, None, given) {
        Ok(call) => call.parameter_types().cloned().collect(),
        Err(_) => Vec::new(),
    }
}

/// The type to test in a crate where none has a checker with a known name.
fn likeliest(krate: &Crate, testable: &[TypeId], settings: &Settings) -> Option<TypeId> {
    let is_checker_given = !settings.checkers.is_empty();
    if is_checker_given && let [only] = testable {
        return Some(*only);
    }

    // With no checker at all, values can only be made by calls, and those need a constructor.
    if !is_checker_given && settings.method != Some(Method::Fields) {
        let constructible = testable.iter().filter(|&&id| has_constructor(krate, id));
        if let Some(id) = largest(krate, constructible) {
            return Some(id);
        }
    }

    if settings.method == Some(Method::Calls) {
        return largest(krate, testable);
    }
    None
}

/// The first of the types that have the most public methods.
fn largest<'a>(krate: &Crate, types: impl IntoIterator<Item = &'a TypeId>) -> Option<TypeId> {
    types.into_iter().copied().min_by_key(|&ty| {
        let functions = krate.function_ids();
        let methods = functions.filter(|&id| is_public_method(krate, id, ty));
        Reverse(methods.count())
    })
}

fn nothing_found(krate: &Crate, testable: &[TypeId], settings: &Settings) -> Error {
    let example = largest(krate, testable).map_or("TYPE".into(), |id| type_name(krate, id));
    if !settings.checkers.is_empty() {
        return Error::usage("cannot tell which type the checker is for")
            .help(format!("name it, as in --type {example}"));
    }

    let message = "no type of this crate has a checker with a known name, such as `rep_ok`, \
                   `is_valid` or `check_invariants`";
    Error::new(ErrorKind::NoSubject, message).help(format!(
        "name one, as in --type {example} --checker '|t| …'; test a function with --routine; \
         or score the crate's own tests with `repok mutate`"
    ))
}
