//! Lists the methods of a type that a search may call. Its checkers are not among them.

use crate::checker::looks_like_checker;
use crate::functions::{is_offered, is_public_method, is_shipped};
use repok_source::{Crate, FunctionId, TypeId};

/// A type's public methods, apart from its checkers. They are tested if the user names no routine.
pub fn operations(krate: &Crate, owner: TypeId) -> impl Iterator<Item = FunctionId> {
    krate
        .function_ids()
        .filter(move |&id| is_public_method(krate, id, owner) && !looks_like_checker(krate, id))
}

/// All that may make or change a value of a type: its [`operations`], the methods of its trait
/// impls, and the public methods that the user's helpers add to it.
pub fn public_functions(krate: &Crate, owner: TypeId) -> impl Iterator<Item = FunctionId> {
    krate.function_ids().filter(move |&id| {
        let declared = &krate[id].declared;
        if krate.owner(id) != Some(owner) {
            return false;
        }
        if krate[declared.file].is_helper && declared.is_public {
            return true;
        }

        is_shipped(krate, id) && is_offered(krate, id) && !looks_like_checker(krate, id)
    })
}
