//! Fills the generics of a type that the user names.

use crate::generics::{COMPARING, MAKING, can_inspect, small, symbolic};
use crate::names::{matching, only, unique_types};
use repok_model::schema::integer_range;
use repok_model::{Error, Result};
use repok_source::syntax::last_segment;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId, ModuleId, ROOT, TypeBody, TypeId};
use syn::GenericParam;

/// The type that the user wrote, with the generics that they left out filled in.
pub fn fill_type(krate: &Crate, text: &str) -> Result<Ty> {
    let written: syn::Type = syn::parse_str(text).map_err(|_| {
        Error::usage(format!("`{text}` is not a type"))
            .help("write it as `Tree`, or with generics as `Tree<u8>`")
    })?;
    let all: Vec<_> = krate
        .type_ids()
        .map(|id| (id, krate.path(&krate[id].declared)))
        .collect();
    let lowered = lower_anywhere(krate, ROOT, &written);
    let syn::Type::Path(syn::TypePath { path, .. }) = &written else {
        return Ok(lowered);
    };
    let found = matching(path, &all);
    if found.is_empty() && (lowered.as_std().is_some() || matches!(lowered, Ty::Scalar(_))) {
        return Ok(lowered);
    }
    let id = only("type", text, found, &all)?;
    let module = krate[id].declared.module;
    let given = krate.lower_arguments(
        module,
        &path.segments[path.segments.len() - 1].arguments,
        &unique_types(krate),
    );
    let (arguments, generics) = krate.bind(id, &given, |parameter| fill(krate, id, parameter));
    if given.len() > arguments.len() {
        return Err(Error::usage(format!(
            "`{}` takes {} generic arguments, not {}",
            last_segment(path),
            arguments.len(),
            given.len()
        ))
        .at(krate.location(&krate[id].declared)));
    }
    Ok(match &krate[id].body {
        TypeBody::Alias(target) => krate.lower(module, target, &generics),
        _ if given.is_empty() => {
            let arguments = with_keys(krate, id, arguments);
            as_aliased(krate, id, &arguments).unwrap_or(Ty::User(id, arguments))
        }
        _ => Ty::User(id, with_keys(krate, id, arguments)),
    })
}

/// The type as an alias of its own name has it. Crates use such an alias to fill in a backend or an allocator.
fn as_aliased(krate: &Crate, id: TypeId, arguments: &[Ty]) -> Option<Ty> {
    krate
        .types
        .iter()
        .filter(|alias| alias.declared.name == krate[id].declared.name)
        .find_map(|alias| {
            let TypeBody::Alias(target) = &alias.body else {
                return None;
            };
            let (module, mut generics) = (alias.declared.module, symbolic(&alias.generics));
            let pattern = Some(krate.lower(module, target, &generics))
                .filter(|ty| matches!(ty, Ty::User(own, _) if *own == id))?;
            for (open, argument) in pattern.arguments().into_iter().zip(arguments) {
                if let Ty::Other(name) = open {
                    generics.insert(name.clone(), argument.clone());
                }
            }
            Some(krate.lower(module, target, &generics))
        })
}

fn lower_anywhere(krate: &Crate, module: ModuleId, ty: &syn::Type) -> Ty {
    krate.lower(module, ty, &unique_types(krate))
}

/// A small integer, or a payload if nothing can look at it.
fn fill(krate: &Crate, id: TypeId, parameter: &GenericParam) -> Ty {
    if is_inspected(krate, id, parameter, MAKING) {
        small(parameter)
    } else {
        Ty::Payload
    }
}

/// Marks the integers that fill parameters which are compared, and put to no other use.
fn with_keys(krate: &Crate, id: TypeId, arguments: Vec<Ty>) -> Vec<Ty> {
    let parameters = krate[id]
        .generics
        .params
        .iter()
        .filter(|each| !matches!(each, GenericParam::Lifetime(_)));
    let is_key = |parameter| {
        is_inspected(krate, id, parameter, MAKING) && !is_inspected(krate, id, parameter, COMPARING)
    };
    let marked = |(argument, parameter)| match argument {
        Ty::Scalar(name) if integer_range(&name).is_some() && is_key(parameter) => Ty::Key(name),
        other => other,
    };
    arguments.into_iter().zip(parameters).map(marked).collect()
}

/// Whether an inherent method or a function on a type can do more with a parameter than the `allowed` traits do.
fn is_inspected(krate: &Crate, id: TypeId, parameter: &GenericParam, allowed: &str) -> bool {
    let GenericParam::Type(syn::TypeParam { ident, .. }) = parameter else {
        return true;
    };
    let position = krate[id]
        .generics
        .params
        .iter()
        .filter(|each| !matches!(each, GenericParam::Lifetime(_)))
        .position(|each| each == parameter);
    let inspects = |function: FunctionId| {
        let (signature, block) = (
            &krate[function].signature,
            krate[function].parent.map(|parent| &krate[parent]),
        );
        let mut generics = symbolic(&signature.generics);
        generics.extend(block.iter().flat_map(|block| symbolic(&block.generics)));
        let parameters = signature.inputs.iter().filter_map(|input| {
            if let syn::FnArg::Typed(typed) = input {
                Some(&*typed.ty)
            } else {
                None
            }
        });
        block
            .iter()
            .map(|block| &block.self_ty)
            .chain(parameters)
            .any(|ty| {
                let ty = krate.lower(krate[function].declared.module, ty, &generics);
                let Ty::User(owner, arguments) = ty.dereferenced() else {
                    return false;
                };
                *owner == id
                    && match position.and_then(|position| arguments.get(position)) {
                        Some(Ty::Other(name)) => block
                            .iter()
                            .map(|block| &block.generics)
                            .chain([&signature.generics])
                            .any(|all| can_inspect(all, name, allowed)),
                        _ => {
                            !krate[function].declared.is_test_only
                                || krate[krate[function].declared.file].is_helper
                        }
                    }
            })
    };
    let counts = |&function: &FunctionId| {
        krate.trait_of(function).is_none()
            || crate::checker::has_checker_name(&krate[function].declared.name)
    };
    can_inspect(&krate[id].generics, &ident.to_string(), allowed)
        || krate.function_ids().filter(counts).any(inspects)
        || krate[id].variants().is_empty()
}
