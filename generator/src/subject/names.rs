//! Finds the types and functions that the user names, and fills their generics.

use crate::generics::{COMPARING, MAKING, can_inspect, symbolic};
use repok_model::schema::integer_range;
use repok_model::{Error, Result};
use repok_source::syntax::last_segment;
use repok_source::ty::{Generics, SMALL_INTEGER, Ty};
use repok_source::{Crate, FunctionId, ModuleId, ROOT, TypeBody, TypeId};
use syn::GenericParam;

/// The value of a const parameter that has no default.
const SMALL_CONSTANT: i128 = 2;

fn joined(path: &syn::Path) -> String {
    let names = path
        .segments
        .iter()
        .map(|segment| segment.ident.to_string())
        .filter(|name| name != "crate");
    names.collect::<Vec<_>>().join("::")
}

/// The candidates that a path names: those whose full name it is, or else those whose name it ends.
fn matching<T: Copy>(path: &syn::Path, all: &[(T, String)]) -> Vec<(T, String)> {
    let wanted = joined(path);
    let is_absolute = path.segments[0].ident == "crate";
    let suffix = format!("::{wanted}");
    all.iter()
        .filter(|(_, name)| *name == wanted || (!is_absolute && name.ends_with(&suffix)))
        .cloned()
        .collect()
}

fn only<T>(noun: &str, text: &str, mut found: Vec<(T, String)>, all: &[(T, String)]) -> Result<T> {
    let list = |names: Vec<&str>| {
        names
            .iter()
            .map(|name| format!("\n  crate::{name}"))
            .collect::<String>()
    };
    if found.len() > 1 {
        let names = list(found.iter().map(|each| each.1.as_str()).collect());
        return Err(
            Error::usage(format!("`{text}` names more than one {noun}:{names}"))
                .help("give more of its path"),
        );
    }
    found.pop().map(|only| only.0).ok_or_else(|| {
        let last = text
            .split('<')
            .next()
            .unwrap_or(text)
            .trim_end_matches(':')
            .rsplit("::")
            .next()
            .unwrap_or(text)
            .to_lowercase();
        let is_close = |name: &&str| {
            name.rsplit("::")
                .next()
                .is_some_and(|name| name.to_lowercase().contains(&last))
        };
        let close: Vec<&str> = all
            .iter()
            .map(|each| each.1.as_str())
            .filter(is_close)
            .take(5)
            .collect();
        let help = if close.is_empty() {
            "`repok list` shows what it finds".into()
        } else {
            format!("similar names are:{}", list(close))
        };
        Error::usage(format!("the crate has no {noun} `{text}`")).help(help)
    })
}

/// The function that a path names, with the path. The methods of `prefer` win where it is ambiguous.
pub(super) fn function(
    krate: &Crate,
    text: &str,
    prefer: Option<TypeId>,
) -> Result<(FunctionId, syn::Path)> {
    let path = syn::parse_str::<syn::ExprPath>(text)
        .map_err(|_| {
            Error::usage(format!("`{text}` is not the path of a function"))
                .help("write it as `Tree::insert`, or with generics as `Tree::extend::<Vec<u8>>`")
        })?
        .path;
    let all: Vec<_> = krate
        .function_ids()
        .filter(|&id| krate[id].declared.is_active)
        .map(|id| (id, krate.full_name(id)))
        .collect();
    let mut found = matching(&path, &all);
    let mut narrow = |keep: &dyn Fn(FunctionId) -> bool| {
        if found.iter().any(|each| keep(each.0)) {
            found.retain(|each| keep(each.0));
        }
    };
    if let Some(ty) = prefer {
        narrow(&|id| krate.owner(id) == Some(ty));
        narrow(&|id| {
            krate
                .ancestors(krate[id].declared.module)
                .any(|module| module == krate[ty].declared.module)
        });
    }
    narrow(&|id| krate.trait_of(id).is_none());
    Ok((only("function", text, found, &all)?, path))
}

/// The generic arguments at the end of the path that named a function.
pub(super) fn given_generics(krate: &Crate, id: FunctionId, path: &syn::Path) -> Vec<Ty> {
    let written = &path.segments[path.segments.len() - 1].arguments;
    krate.lower_arguments(krate[id].declared.module, written, &unique_types(krate))
}

/// The shortest name that finds a type again.
pub(crate) fn type_name(krate: &Crate, id: TypeId) -> String {
    let declared = &krate[id].declared;
    let is_unique = krate
        .types
        .iter()
        .filter(|other| other.declared.name == declared.name)
        .count()
        == 1;
    if is_unique {
        declared.name.clone()
    } else {
        format!("crate::{}", krate.path(declared))
    }
}

/// The type that the user wrote, with the generics that they left out filled in.
pub(crate) fn fill_type(krate: &Crate, text: &str) -> Result<Ty> {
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

/// Lets the user name, from anywhere, the types that have no generics and no namesake.
pub(super) fn unique_types(krate: &Crate) -> Generics {
    let is_plain =
        |id: &TypeId| krate[*id].generics.params.is_empty() && !krate[*id].variants().is_empty();
    krate
        .type_ids()
        .filter(is_plain)
        .map(|id| (type_name(krate, id), Ty::User(id, Vec::new())))
        .collect()
}

pub(super) fn small(parameter: &GenericParam) -> Ty {
    match parameter {
        GenericParam::Const(_) => Ty::Constant(SMALL_CONSTANT),
        _ => Ty::Scalar(SMALL_INTEGER.into()),
    }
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
            || super::checker::has_checker_name(&krate[function].declared.name)
    };
    can_inspect(&krate[id].generics, &ident.to_string(), allowed)
        || krate.function_ids().filter(counts).any(inspects)
        || krate[id].variants().is_empty()
}
