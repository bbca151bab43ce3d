//! Decides whether a subject's values are made by calls, and finds the functions to call.

use super::routine::{self, Call, Passing};
use crate::layout::{check_buildable, is_listable};
use repok_model::settings::{Method, Settings};
use repok_model::{Error, Result};
use repok_source::ty::{Calls, Maker, Style, Ty};
use repok_source::{Crate, FunctionId, TypeId};
use std::collections::BTreeSet;

/// A subject's type is made by calls.
pub struct ByCalls {
    /// The functions, for the user.
    pub names: Vec<String>,
    /// Why it is not made by its fields, unless the user asked for calls.
    pub why: Option<String>,
    /// The types that its raw pointers lead to, where its fields are understood.
    pub(crate) linked: BTreeSet<TypeId>,
}

/// `is_checked` says that a checker or a precondition can tell the valid values.
pub(super) fn choose(
    krate: &mut Crate,
    ty: &Ty,
    settings: &Settings,
    is_checked: bool,
) -> Result<Option<ByCalls>> {
    let written = krate.write(ty, Style::Short);
    let by_fields = check_buildable(krate, ty, &written);
    let why = match (settings.method, &by_fields) {
        (Some(Method::Calls), _) => None,
        (None, Err(error)) => Some(error.message.clone()),
        (None, Ok(_)) if !is_checked => Some("it has no checker".into()),
        _ => return Ok(None),
    };
    let calls = find(krate, ty, settings)?;
    if calls.constructors.is_empty() && !calls.has_default {
        let error = Error::usage(format!("`{written}` has no public constructor that can be called"))
            .help("write one in a --with file, as `pub fn` in an `impl` of the type");
        return if why.is_some() { Ok(None) } else { Err(error) };
    }
    let names = calls.constructors.iter().chain(&calls.methods).map(|&id| krate[id].declared.name.as_str());
    let names = calls
        .has_default
        .then_some("default")
        .into_iter()
        .chain(names)
        .map(|name| format!("`{name}`"))
        .collect();
    krate.makers.insert(ty.head(), Maker::Calls(calls));
    Ok(Some(ByCalls {
        names,
        why,
        linked: by_fields.map(|layout| layout.findings.linked).unwrap_or_default(),
    }))
}

fn find(krate: &Crate, ty: &Ty, settings: &Settings) -> Result<Calls> {
    let mut calls = Calls { has_default: false, constructors: Vec::new(), methods: Vec::new() };
    let Ty::User(owner, _) = *ty else { return Ok(calls) };
    calls.has_default = krate.implements(owner, "Default");
    let is_public = |&id: &FunctionId| {
        let declared = &krate[id].declared;
        let is_helper =
            krate[declared.file].is_helper && declared.is_public && krate.owner(id) == Some(owner);
        is_helper || (routine::is_default(krate, id, owner) && !super::checker::looks_like_one(krate, id))
    };
    for id in krate.function_ids().filter(is_public) {
        let Ok(call) = Call::of(krate, id, Some(ty), &[]) else { continue };
        let has_receiver = krate[id].signature.receiver().is_some();
        let arguments = &call.parameters[usize::from(has_receiver)..];
        if routine::matches_any(krate, id, &settings.skip_routines)?
            || !arguments.iter().all(|argument| is_listable(krate, &argument.2, ty))
        {
            continue;
        }
        let is_wrapped =
            matches!(call.output.as_std(), Some(("Option" | "Result", [inner, ..])) if inner == ty);
        match call.parameters.first().filter(|_| has_receiver) {
            None if call.output == *ty || is_wrapped => calls.constructors.push(id),
            Some((_, Passing::Mutable, _)) => calls.methods.push(id),
            Some((_, Passing::Value, receiver)) if receiver == ty && call.output == *ty => {
                calls.methods.push(id)
            }
            _ => {}
        }
    }
    Ok(calls)
}
