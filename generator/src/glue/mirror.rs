//! Writes the *mirror* of a type, which tells the runtime how each of its parts is built.
//!
//! A value is built by the runtime's trait `Shape<M>`, where `M` is the mirror. One trait with no
//! parameter would not do. Another crate's type is built as its `Default`, but the user's crate may
//! not implement the runtime's trait for it, and a blanket impl would overlap with all others. The
//! mirror keeps those impls apart:
//!
//! | Type | Mirror |
//! |---|---|
//! | `u8` | `Of<()>` |
//! | `Vec<u8>` | `Of<Of<()>>` |
//! | `Vec<other::Id>` | `Of<Fixed>` |
//! | The user's `Tree<T>` | `Of<(__T,)>`, where the impl's parameter `__T` is the mirror of `T` |
//! | A type that the user's functions make | `crate::__RepokVia` |

use crate::tokens::{type_path, verbatim};
use proc_macro2::TokenStream;
use quote::quote;
use repok_api::build::{Build, build_of, holds_own_type, is_borrowed_for_ever};
use repok_model::schema::Pointer;
use repok_source::ty::{Style, Ty, parameter_name};
use repok_source::{Crate, TypeId};

/// A parameter of a generic type that the type holds values of. Only such a one has a mirror.
pub(super) struct BuiltParameter {
    /// Among the type's parameters, lifetimes aside.
    position: usize,
    pub(super) name: String,
}

/// `Type, Mirror`: the generic arguments of the runtime's functions that build a value.
pub(super) fn with_mirror(krate: &Crate, ty: &Ty) -> TokenStream {
    let path = type_path(krate, ty);
    let mirror = mirror(krate, ty);
    quote!(#path, #mirror)
}

pub(super) fn mirror(krate: &Crate, ty: &Ty) -> TokenStream {
    match build_of(krate, ty) {
        Build::Scalar | Build::NonZero(_) | Build::Text | Build::Literal => {
            quote!(__repok::shape::Of<()>)
        }
        Build::Tuple(items) => of_several(krate, items),
        Build::Result(ok, error) => of_several(krate, [ok, error]),
        Build::Keyed {
            key,
            value: Some(value),
            ..
        } => of_several(krate, [key, value]),
        Build::Pointer {
            form: Pointer::Box,
            target,
            ..
        } => {
            let target = mirror(krate, target);
            quote!(__repok::shape::Owning<#target>)
        }
        Build::Array(item, _)
        | Build::Boxed(item)
        | Build::Wrapper { item, .. }
        | Build::Range { item, .. }
        | Build::Sequence { item, .. }
        | Build::Keyed { key: item, .. }
        | Build::Pointer { target: item, .. }
        | Build::Option(item) => {
            let item = mirror(krate, item);
            quote!(__repok::shape::Of<#item>)
        }
        Build::Collected(item) => {
            let item = with_mirror(krate, &item);
            quote!(__repok::shape::Collected<#item>)
        }
        Build::Converted(source) => {
            let source = with_mirror(krate, &source);
            quote!(__repok::shape::Converted<#source>)
        }
        Build::Lent { owner, .. } => {
            let is_leaked = !holds_own_type(&owner) || is_borrowed_for_ever(krate, &owner);
            let owner = with_mirror(krate, &owner);
            quote!(__repok::shape::Lent<#owner, #is_leaked>)
        }
        Build::Via(_) | Build::Calls(_) => quote!(crate::__RepokVia),
        Build::User(id, arguments) => of_several(krate, built_arguments(krate, id, arguments, &[])),
        Build::Phantom | Build::Default => quote!(__repok::shape::Fixed),
        // Inside a generic impl, this is a type parameter. Anything else fails to compile.
        Build::Impossible => parameter_mirror(&krate.write(ty, Style::Short)),
    }
}

/// The parameter of an impl that stands for the mirror of the type parameter `name`.
pub(super) fn parameter_mirror(name: &str) -> TokenStream {
    verbatim(format!("__{name}"))
}

pub(super) fn built_parameters(krate: &Crate, id: TypeId) -> Vec<BuiltParameter> {
    built_parameters_within(krate, id, &[])
}

/// A type's parameters, as arguments that stand for themselves.
pub(super) fn parameters_as_types(krate: &Crate, id: TypeId) -> Vec<Ty> {
    let parameters = krate[id].generics.params.iter();
    let names = parameters.filter_map(parameter_name);
    names.map(Ty::Other).collect()
}

/// Visits a type and each part that is built for it. Of the crate's own types, it enters only the
/// generic arguments.
pub(super) fn walk_built(krate: &Crate, ty: &Ty, visit: &mut impl FnMut(&Ty)) {
    walk_built_within(krate, ty, &[], visit);
}

fn of_several<'a>(krate: &Crate, parts: impl IntoIterator<Item = &'a Ty>) -> TokenStream {
    let mirrors = parts.into_iter().map(|part| mirror(krate, part));
    quote!(__repok::shape::Of<(#(#mirrors,)*)>)
}

/// `enclosing` are the types whose fields are being walked. Meeting one of them again adds nothing,
/// and would never end.
fn built_parameters_within(krate: &Crate, id: TypeId, enclosing: &[TypeId]) -> Vec<BuiltParameter> {
    if enclosing.contains(&id) {
        return Vec::new();
    }

    let enclosing = [enclosing, &[id]].concat();
    let arguments = parameters_as_types(krate, id);
    let mut held = Vec::new();
    for variant in krate[id].variants() {
        for field in krate.field_types(id, &arguments, variant) {
            walk_built_within(krate, &field, &enclosing, &mut |part| {
                if let Ty::Other(name) = part {
                    held.push(name.clone());
                }
            });
        }
    }

    let names = krate[id].generics.params.iter().filter_map(parameter_name);
    names
        .enumerate()
        .filter(|(_, name)| held.contains(name))
        .map(|(position, name)| BuiltParameter { position, name })
        .collect()
}

fn built_arguments<'a>(
    krate: &Crate,
    id: TypeId,
    arguments: &'a [Ty],
    enclosing: &[TypeId],
) -> impl Iterator<Item = &'a Ty> + use<'a> {
    built_parameters_within(krate, id, enclosing)
        .into_iter()
        .map(|parameter| &arguments[parameter.position])
}

fn walk_built_within(krate: &Crate, ty: &Ty, enclosing: &[TypeId], visit: &mut impl FnMut(&Ty)) {
    visit(ty);

    let build = build_of(krate, ty);
    let parts: Vec<&Ty> = match &build {
        Build::Impossible
        | Build::Default
        | Build::Phantom
        | Build::Literal
        | Build::Lent { .. }
        | Build::Via(_)
        | Build::Calls(_) => Vec::new(),
        Build::Sequence { item, .. } => vec![item],
        Build::Keyed { key, value, .. } => [*key].into_iter().chain(*value).collect(),
        Build::Collected(source) | Build::Converted(source) => vec![source],
        Build::User(id, arguments) => built_arguments(krate, *id, arguments, enclosing).collect(),
        _ => ty.arguments(),
    };
    for part in parts {
        walk_built_within(krate, part, enclosing, visit);
    }
}
