//! Finds the functions that a crate and its types offer to their users.

use crate::generics::has_word;
use crate::paths::Viewpoint;
use crate::{names, types};
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use repok_source::syntax::{last_segment, one_line};
use repok_source::{Crate, FunctionId, Namespace, ROOT, Resolved, TypeId};
use std::collections::BTreeSet;

/// Whether a function is in the crate as its users get it: no test, no helper, and not switched off
/// by a `cfg`.
pub fn is_shipped(krate: &Crate, id: FunctionId) -> bool {
    let declared = &krate[id].declared;
    declared.is_active && !declared.is_test_only && !krate[declared.file].is_helper
}

/// All functions that [are shipped](is_shipped), private ones too.
pub fn shipped_functions(krate: &Crate) -> impl Iterator<Item = FunctionId> {
    krate.function_ids().filter(|&id| is_shipped(krate, id))
}

/// Whether a function is a `pub fn`, or the method of a trait, which needs no `pub`.
pub fn is_offered(krate: &Crate, id: FunctionId) -> bool {
    krate[id].declared.is_public || krate.trait_of(id).is_some()
}

/// Whether a function is meant to be called from a viewpoint: it is safe, it can be named there with
/// its type and its trait, and the docs do not hide it. Nobody calls `Drop::drop`.
pub fn is_in_interface(krate: &Crate, viewpoint: Viewpoint, id: FunctionId) -> bool {
    let function = &krate[id];
    let mut named = Vec::from_iter(krate.owner(id).map(|owner| &krate[owner].declared));
    if function.parent.is_none() {
        named.push(&function.declared);
    }
    if let Some(path) = krate.trait_of(id)
        && let Some(Resolved::Trait(path)) =
            krate.resolve(function.declared.module, path, Namespace::Type)
    {
        named.extend(krate.traits.iter().find(|it| krate.path(it) == path));
    }

    is_offered(krate, id)
        && function.signature.unsafety.is_none()
        && !is_hidden(krate, id)
        && trait_name(krate, id).is_none_or(|name| name != "Drop")
        && (named.iter()).all(|item| viewpoint.path_to(krate, item).is_some())
}

/// Whether a function, or its type, has `#[doc(hidden)]`. It may then trust its callers as a private
/// one does.
pub fn is_hidden(krate: &Crate, id: FunctionId) -> bool {
    let of_type = krate
        .owner(id)
        .into_iter()
        .flat_map(|owner| &krate[owner].attributes);
    let mut attributes = krate.attributes(id).chain(of_type);
    attributes.any(|attribute| one_line(&attribute.meta).replace(' ', "") == "doc(hidden)")
}

/// The last name of the trait that a function is a method of.
pub fn trait_name(krate: &Crate, id: FunctionId) -> Option<String> {
    krate.trait_of(id).map(last_segment)
}

/// Whether a function is a `pub fn` of a type, in the crate as its users get it.
pub fn is_public_method(krate: &Crate, id: FunctionId, owner: TypeId) -> bool {
    krate.owner(id) == Some(owner) && krate[id].declared.is_public && is_shipped(krate, id)
}

/// Whether users seem able to make a value of a type that borrows nothing, by its signatures alone.
pub fn has_constructor(krate: &Crate, owner: TypeId) -> bool {
    let is_constructor = |id: FunctionId| {
        let signature = &krate[id].signature;
        let returns = |name| has_word(&one_line(&signature.output), name);
        is_public_method(krate, id, owner)
            && signature.receiver().is_none()
            && (returns("Self") || returns(&krate[owner].declared.name))
    };

    !borrows(krate, owner)
        && (krate.implements(owner, "Default") || krate.function_ids().any(is_constructor))
}

/// Whether `value.name()` may call another method than this one, which a test must then call by its
/// path. A trait's method that takes `self` by value, as `Ord::min` does, is found before one that
/// takes a reference.
pub fn is_shadowed(krate: &Crate, id: FunctionId) -> bool {
    let Some(owner) = krate.owner(id) else {
        return false;
    };
    match krate[id].declared.name.as_str() {
        "into" | "try_into" => true,
        "min" | "max" | "clamp" if krate.implements(owner, "Ord") => true,
        "into_iter" if krate.implements(owner, "IntoIterator") => true,
        _ => krate.implements(owner, "Iterator"),
    }
}

/// Whether a type has a lifetime parameter.
pub fn borrows(krate: &Crate, ty: TypeId) -> bool {
    krate[ty].generics.lifetimes().next().is_some()
}

/// Whether a glob such as `Tree::*` matches a function by its bare, its short or its full name.
pub fn matches_any(krate: &Crate, id: FunctionId, globs: &[String]) -> Result<bool> {
    let names = [
        krate[id].declared.name.clone(),
        krate.short_name(id),
        krate.full_name(id),
    ];

    // The globs after a match are read too, so that a malformed one is always refused.
    let mut is_matched = false;
    for glob in globs {
        let pattern = glob::Pattern::new(glob).map_err(|cause| {
            Error::usage(format!("`{glob}` is not a pattern: {}", cause.msg))
                .help("write it as `Tree::insert` or 'Tree::*'")
                .caused_by(cause)
        })?;
        is_matched |= names.iter().any(|name| pattern.matches(name));
    }
    Ok(is_matched)
}

/// Those that `--type` and `--routine` name, or else all that the crate's users can call.
pub fn wanted_functions(
    krate: &Crate,
    library: Option<&str>,
    settings: &Settings,
) -> Result<BTreeSet<FunctionId>> {
    let mut owners = Vec::new();
    for name in &settings.types {
        owners.extend(types::fill_type(krate, name)?.definition());
    }

    let mut wanted = BTreeSet::new();
    for name in &settings.routines {
        wanted.insert(names::function(krate, name, owners.first().copied())?.id);
    }
    if wanted.is_empty() {
        let viewpoint = Viewpoint::new(library.filter(|_| owners.is_empty()), ROOT);
        let is_owned = |id| krate.owner(id).is_some_and(|it| owners.contains(&it));
        let functions = krate
            .function_ids()
            .filter(|&id| owners.is_empty() || is_owned(id));
        wanted.extend(
            functions.filter(|&id| is_shipped(krate, id) && is_in_interface(krate, viewpoint, id)),
        );
    }
    Ok(wanted)
}
