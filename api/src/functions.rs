//! Finds the functions that a type offers to its users.

use repok_model::{Error, Result};
use repok_source::{Crate, FunctionId, TypeId};

/// Whether a function is tested when the user names no routine.
pub fn is_default(krate: &Crate, id: FunctionId, ty: TypeId) -> bool {
    let declared = &krate[id].declared;
    krate.owner(id) == Some(ty) && declared.is_public && declared.is_active && krate.is_product(id)
}

pub fn public_functions(krate: &Crate, owner: TypeId) -> impl Iterator<Item = FunctionId> {
    krate.function_ids().filter(move |&id| {
        let (declared, is_own) = (&krate[id].declared, krate.owner(id) == Some(owner));
        let is_helper = krate[declared.file].is_helper && declared.is_public && is_own;
        let is_of_trait =
            is_own && krate.trait_of(id).is_some() && declared.is_active && krate.is_product(id);
        is_helper
            || ((is_of_trait || is_default(krate, id, owner))
                && !crate::checker::looks_like_one(krate, id))
    })
}

pub fn matches_any(krate: &Crate, id: FunctionId, globs: &[String]) -> Result<bool> {
    let names = [
        krate[id].declared.name.clone(),
        krate.short_name(id),
        krate.full_name(id),
    ];
    globs.iter().try_fold(false, |found, glob| {
        let pattern = glob::Pattern::new(glob).map_err(|error| {
            Error::usage(format!("`{glob}` is not a pattern: {}", error.msg))
                .help("write it as `Tree::insert` or 'Tree::*'")
        })?;
        Ok(found || names.iter().any(|name| pattern.matches(name)))
    })
}
