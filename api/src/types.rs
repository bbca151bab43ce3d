//! Fills in the generics that the user leaves out when they name a type.
//!
//! A type parameter becomes a small integer. The less the crate's code can learn about its values,
//! the fewer of them a search has to try, so the integer is marked in one of three ways:
//!
//! | The code can | Example | The parameter is |
//! |---|---|---|
//! | not tell two values apart | `Stack<T: Clone>` | a payload, with one number for each position |
//! | only compare them | `Tree<T: Ord>` | a key, of which only the order matters |
//! | do more | `Table<T: Hash>` | a plain integer |

use crate::call::{declared_generics, written_types};
use crate::checker::has_checker_name;
use crate::generics::{Ability, goes_beyond, left_open, small_argument};
use crate::names::{Lookup, last_arguments, type_name, unique_types};
use repok_model::schema::integer_range;
use repok_model::{Error, Result};
use repok_source::syntax::last_segment;
use repok_source::ty::{Generics, Ty};
use repok_source::{Crate, FunctionId, ROOT, TypeBody, TypeId};
use syn::GenericParam;

/// The type that the user wrote, with the generics that they left out filled in.
pub fn fill_type(krate: &Crate, text: &str) -> Result<Ty> {
    let written: syn::Type = syn::parse_str(text).map_err(|cause| {
        Error::usage(format!("`{text}` is not a type"))
            .help("write it as `Tree`, or with generics as `Tree<u8>`")
            .caused_by(cause)
    })?;

    let lowered = krate.lower(ROOT, &written, &unique_types(krate));
    let syn::Type::Path(syn::TypePath { path, .. }) = &written else {
        return Ok(lowered);
    };

    let lookup = Lookup::of_types(krate, path);
    let is_standard = lowered.as_std().is_some() || matches!(lowered, Ty::Scalar(_));
    if is_standard && !lookup.has_match() {
        return Ok(lowered);
    }
    fill_generics(krate, lookup.only_match(text)?, path)
}

/// The type that a function is a method of, with its generics filled in.
pub(crate) fn self_type(krate: &Crate, function: FunctionId) -> Option<Ty> {
    fill_type(krate, &type_name(krate, krate.owner(function)?)).ok()
}

/// One of the crate's types, with the arguments at the end of `path` and a choice for the others.
fn fill_generics(krate: &Crate, id: TypeId, path: &syn::Path) -> Result<Ty> {
    let declared = &krate[id].declared;
    let given = krate.lower_arguments(declared.module, last_arguments(path), &unique_types(krate));

    let (arguments, generics) = krate.bind(id, &given, |parameter| {
        if is_used_beyond(krate, id, parameter, Ability::Making) {
            small_argument(parameter)
        } else {
            Ty::Payload
        }
    });
    if given.len() > arguments.len() {
        let message = format!(
            "`{}` takes {} generic arguments, not {}",
            last_segment(path),
            arguments.len(),
            given.len()
        );
        return Err(Error::usage(message).at(krate.location(declared)));
    }

    if let TypeBody::Alias(target) = &krate[id].body {
        return Ok(krate.lower(declared.module, target, &generics));
    }

    let arguments = mark_keys(krate, id, arguments);
    if given.is_empty()
        && let Some(aliased) = as_aliased(krate, id, &arguments)
    {
        return Ok(aliased);
    }
    Ok(Ty::User(id, arguments))
}

/// The type as an alias of the same name has it. Crates use such an alias to fill in a backend or
/// an allocator, as in `type Map<K> = raw::Map<K, DefaultBackend>`.
fn as_aliased(krate: &Crate, id: TypeId, arguments: &[Ty]) -> Option<Ty> {
    for alias in &krate.types {
        let TypeBody::Alias(target) = &alias.body else {
            continue;
        };
        if alias.declared.name != krate[id].declared.name {
            continue;
        }

        let mut generics = left_open(&alias.generics);
        let pattern = krate.lower(alias.declared.module, target, &generics);
        if pattern.definition() != Some(id) {
            continue;
        }

        for (written, argument) in pattern.arguments().into_iter().zip(arguments) {
            if let Ty::Other(open) = written {
                generics.insert(open.clone(), argument.clone());
            }
        }
        return Some(krate.lower(alias.declared.module, target, &generics));
    }
    None
}

/// Marks the integers that fill parameters which are compared, and put to no other use.
fn mark_keys(krate: &Crate, id: TypeId, arguments: Vec<Ty>) -> Vec<Ty> {
    let is_key = |parameter| {
        is_used_beyond(krate, id, parameter, Ability::Making)
            && !is_used_beyond(krate, id, parameter, Ability::Comparing)
    };

    let pairs = arguments.into_iter().zip(parameters(krate, id));
    pairs
        .map(|(argument, parameter)| match argument {
            Ty::Scalar(name) if integer_range(&name).is_some() && is_key(parameter) => {
                Ty::Key(name)
            }
            unmarked => unmarked,
        })
        .collect()
}

/// The generic parameters of a type that take arguments here, which lifetimes do not.
fn parameters(krate: &Crate, id: TypeId) -> impl Iterator<Item = &GenericParam> {
    let declared = krate[id].generics.params.iter();
    declared.filter(|parameter| !matches!(parameter, GenericParam::Lifetime(_)))
}

/// Whether the crate's code may do more with a parameter of a type than `ability` covers.
///
/// Trait impls are left out, unless they hold a checker: `impl<T: Hash> Hash for Stack<T>` says
/// nothing of what the methods of `Stack` do.
fn is_used_beyond(krate: &Crate, id: TypeId, parameter: &GenericParam, ability: Ability) -> bool {
    let GenericParam::Type(syn::TypeParam { ident, .. }) = parameter else {
        return true;
    };
    let position = parameters(krate, id).position(|other| other == parameter);

    let mut functions = krate.function_ids().filter(|&function| {
        krate.trait_of(function).is_none() || has_checker_name(&krate[function].declared.name)
    });
    goes_beyond(&krate[id].generics, &ident.to_string(), ability)
        || functions.any(|function| function_goes_beyond(krate, function, id, position, ability))
        || krate[id].variants().is_empty()
}

/// Whether a function takes the type `id`, and may do more than `ability` covers with the argument
/// at `position`.
fn function_goes_beyond(
    krate: &Crate,
    function: FunctionId,
    id: TypeId,
    position: Option<usize>,
    ability: Ability,
) -> bool {
    let declared = &krate[function].declared;
    let in_scope = declared_generics(krate, function);
    let open: Generics = in_scope.iter().copied().flat_map(left_open).collect();

    written_types(krate, function).any(|written| {
        let ty = krate.lower(declared.module, written, &open);
        let arguments = match ty.dereferenced() {
            Ty::User(taken, arguments) if *taken == id => arguments,
            _ => return false,
        };

        match position.and_then(|position| arguments.get(position)) {
            Some(Ty::Other(name)) => in_scope
                .iter()
                .any(|generics| goes_beyond(generics, name, ability)),
            // A function that takes a `Tree<u8>` can do anything with the items. That does not
            // matter if it only serves the crate's own tests.
            _ => !declared.is_test_only || krate[declared.file].is_helper,
        }
    })
}
