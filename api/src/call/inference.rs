//! Picks a type for each generic parameter of a function and of its impl.
//!
//! The first of these that says anything of a parameter decides it:
//!
//! 1. The turbofish that the user wrote.
//! 2. The subject. If that is `Tree<u8>`, then `T` is `u8` in `impl<T> Tree<T>` and in
//!    `fn depth<T>(tree: &Tree<T>)`.
//! 3. Its bounds. `I: IntoIterator<Item = u8>` suggests a `Vec<u8>`.
//! 4. A small integer, or a small constant.

use super::{declared_generics, owned, owner_of, written_types};
use crate::generics::{
    Ability, TraitBound, goes_beyond, left_open, small_argument, trait_bounds, unify,
};
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Generics, Style, Ty, parameter_name};
use repok_source::{Crate, FunctionId, ModuleId};
use syn::{GenericArgument, GenericParam, PathArguments};

/// The error says why the function cannot be called.
pub(super) fn infer(
    krate: &Crate,
    id: FunctionId,
    subject: Option<&Ty>,
    given: &[Ty],
) -> Result<Generics, String> {
    let mut generics = from_turbofish(&krate[id].signature, given)?;
    if let Some(subject) = subject {
        bind_to_subject(krate, id, subject, &mut generics)?;
    }
    fill_the_rest(krate, id, &mut generics)?;
    Ok(generics)
}

/// The obvious type for a parameter with these bounds, if one of them suggests one.
pub(super) fn satisfying<'a>(
    krate: &Crate,
    module: ModuleId,
    bounds: impl Iterator<Item = &'a syn::Path>,
    generics: &Generics,
) -> Result<Option<Ty>, String> {
    for path in bounds {
        let first_argument = match path.segments.last().map(|segment| &segment.arguments) {
            Some(PathArguments::Parenthesized(_)) => return Err("it takes a closure".into()),
            Some(PathArguments::AngleBracketed(arguments)) => arguments.args.first(),
            _ => None,
        };
        let argument = match first_argument {
            Some(GenericArgument::Type(ty)) => krate.lower(module, ty, generics),
            Some(GenericArgument::AssocType(item)) => krate.lower(module, &item.ty, generics),
            _ => continue,
        };

        match last_segment(path).as_str() {
            "IntoIterator" => return Ok(Some(Ty::std(&["vec", "Vec"], vec![argument]))),
            "Into" => return Ok(Some(argument)),
            "AsRef" | "Borrow" => return Ok(Some(owner_of(argument))),
            _ => {}
        }
    }
    Ok(None)
}

fn from_turbofish(signature: &syn::Signature, given: &[Ty]) -> Result<Generics, String> {
    let parameters = signature.generics.params.iter();
    let names: Vec<String> = parameters.filter_map(parameter_name).collect();
    if given.len() > names.len() {
        return Err(format!(
            "it takes {} generic arguments, not {}",
            names.len(),
            given.len()
        ));
    }
    Ok(names.into_iter().zip(given.iter().cloned()).collect())
}

/// Makes `Self`, and each parameter that can be the subject, be the subject.
fn bind_to_subject(
    krate: &Crate,
    id: FunctionId,
    subject: &Ty,
    generics: &mut Generics,
) -> Result<(), String> {
    let function = &krate[id];
    let has_owner = function
        .parent
        .is_some_and(|block| krate[block].owner.is_some());
    let declared = declared_generics(krate, id);
    let open: Generics = declared.into_iter().flat_map(left_open).collect();

    for (position, written) in written_types(krate, id).enumerate() {
        let (_, pattern) = owned(krate.lower(function.declared.module, written, &open));

        // A bare `T` would match anything, which is no sign that the subject is meant.
        let is_bare = matches!(pattern, Ty::Other(_));
        let mut attempt = generics.clone();
        if !is_bare && unify(&pattern, subject, &mut attempt) {
            *generics = attempt;
        } else if position == 0 && has_owner {
            let subject = krate.write(subject, Style::Short);
            return Err(format!("it is not a method of `{subject}`"));
        }
    }
    Ok(())
}

/// Fills the parameters that are still open, in order, so that each can rest on those before it.
fn fill_the_rest(krate: &Crate, id: FunctionId, generics: &mut Generics) -> Result<(), String> {
    let module = krate[id].declared.module;
    let declared = declared_generics(krate, id);
    let bounds: Vec<TraitBound> = declared.iter().copied().flat_map(trait_bounds).collect();

    for parameter in declared.iter().flat_map(|generics| &generics.params) {
        let Some(name) = parameter_name(parameter) else {
            continue;
        };
        if generics.contains_key(&name) {
            continue;
        }

        let on_it = bounds.iter().filter(|bound| bound.ty == name);
        let traits = on_it.map(|bound| bound.path);
        let ty = if let Some(lender) = borrowed_from(&name, &bounds, generics) {
            lender.clone()
        } else if let Some(suggested) = satisfying(krate, module, traits, generics)? {
            suggested
        } else {
            small_or_key(parameter, &name, &declared)
        };
        generics.insert(name, ty);
    }
    Ok(())
}

/// For the `Q` of `K: Borrow<Q>`, what fills `K`. Every type can be borrowed as itself.
fn borrowed_from<'a>(name: &str, bounds: &[TraitBound], generics: &'a Generics) -> Option<&'a Ty> {
    let argument = format!("< {name} >");
    let bound = bounds.iter().find(|bound| {
        last_segment(bound.path) == "Borrow" && one_line(bound.path).ends_with(&argument)
    })?;
    generics.get(&bound.ty)
}

/// A small argument, which is marked as a key if the bounds let code compare it and do no more.
fn small_or_key(parameter: &GenericParam, name: &str, declared: &[&syn::Generics]) -> Ty {
    let exceeds = |ability| {
        let mut declared = declared.iter();
        declared.any(|generics| goes_beyond(generics, name, ability))
    };

    match small_argument(parameter) {
        Ty::Scalar(integer) if exceeds(Ability::Making) && !exceeds(Ability::Comparing) => {
            Ty::Key(integer)
        }
        small => small,
    }
}
