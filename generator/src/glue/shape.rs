//! The impl of `Shape` for one of the user's types, which builds it from a tape field by field.
//!
//! For `struct Node { key: u8 }` it is in effect this, where `Leaf` is the mirror of `u8`:
//!
//! ```text
//! impl Shape<Of<()>> for Node {
//!     fn build(tape: &mut Tape) -> Self { Node { key: tape.take::<_, Leaf>() } }
//!     fn write(&self, tape: &mut Writer) { Shape::<Leaf>::write(&self.key, tape) }
//!     fn parts(&self, parts: &mut Vec<Place>) { parts.push(Place::of::<_, Leaf>(&self.key)) }
//! }
//! ```

use super::mirror::{built_parameters, mirror, parameter_mirror, parameters_as_types, walk_built};
use crate::tokens::{impl_header, integer, type_path, verbatim, with_fields};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use repok_api::build::{Build, build_of};
use repok_source::ty::Ty;
use repok_source::{Crate, TypeId};

pub(super) fn shape_impl(krate: &Crate, id: TypeId) -> TokenStream {
    let variants = krate[id].variants();
    let arguments = parameters_as_types(krate, id);
    let is_enum = variants[0].name.is_some();

    let mut build_arms = TokenStream::new();
    let mut write_arms = TokenStream::new();
    let mut parts_arms = TokenStream::new();
    for (position, variant) in variants.iter().enumerate() {
        let types = krate.field_types(id, &arguments, variant);
        let mirrors: Vec<_> = types.iter().map(|ty| mirror(krate, ty)).collect();
        let fields: Vec<_> = (0..types.len()).map(|n| format_ident!("f{n}")).collect();
        let pattern = with_fields(krate, id, variant, |n| &fields[n]);
        let index = integer(position);

        let is_last = position + 1 == variants.len();
        let case = if is_last { quote!(_) } else { quote!(#index) };
        let value = with_fields(krate, id, variant, |n| {
            let mirror = &mirrors[n];
            quote!(tape.take::<_, #mirror>())
        });
        build_arms.extend(quote!(#case => #value,));

        let write_index = is_enum.then(|| quote!(tape.index(#index);));
        write_arms.extend(quote! {
            #pattern => {
                #write_index
                #(__repok::shape::Shape::<#mirrors>::write(#fields, tape);)*
            }
        });
        parts_arms.extend(quote! {
            #pattern => { #(parts.push(__repok::shape::Place::of::<_, #mirrors>(#fields));)* }
        });
    }

    let header = header(krate, id);
    let read_index = if is_enum {
        quote!(tape.index())
    } else {
        quote!(())
    };
    quote! {
        #header {
            #[inline]
            fn build(tape: &mut __repok::shape::Tape) -> Self {
                match #read_index { #build_arms }
            }
            fn write(&self, tape: &mut __repok::shape::Writer) {
                match self { #write_arms }
            }
            fn parts(&self, parts: &mut __repok::std::vec::Vec<__repok::shape::Place>) {
                match self { #parts_arms }
            }
        }
    }
}

/// As in `impl<T, __T> Shape<Of<(__T,)>> for Tree<T> where T: Shape<__T>`.
fn header(krate: &Crate, id: TypeId) -> TokenStream {
    let mut mirrors = Vec::new();
    let mut predicates = Vec::new();
    for parameter in built_parameters(krate, id) {
        let name = verbatim(&parameter.name);
        let mirror = parameter_mirror(&parameter.name);
        predicates.push(quote!(#name: __repok::shape::Shape<#mirror>));
        mirrors.push(mirror);
    }

    let arguments = parameters_as_types(krate, id);
    require_of_fields(krate, id, &arguments, &[], &mut predicates);

    let implemented = quote!(__repok::shape::Shape<__repok::shape::Of<(#(#mirrors,)*)>>);
    impl_header(krate, id, &implemented, &mirrors, &predicates)
}

/// Adds what an impl must ask of its parameters for a type's fields to be built. A field of type
/// `BTreeSet<T>`, for one, needs `T: Ord`, which the type itself need not declare.
///
/// `enclosing` are the types whose fields have led here, which are not entered again.
fn require_of_fields(
    krate: &Crate,
    id: TypeId,
    arguments: &[Ty],
    enclosing: &[TypeId],
    predicates: &mut Vec<TokenStream>,
) {
    let enclosing = [enclosing, &[id]].concat();
    for variant in krate[id].variants() {
        for field in krate.field_types(id, arguments, variant) {
            walk_built(krate, &field, &mut |part| {
                if is_generic(part) {
                    require_of_part(krate, part, &enclosing, predicates);
                }
            });
        }
    }
}

fn require_of_part(
    krate: &Crate,
    part: &Ty,
    enclosing: &[TypeId],
    predicates: &mut Vec<TokenStream>,
) {
    let mut require = |ty: &Ty, bounds: TokenStream| {
        let ty = type_path(krate, ty);
        predicates.push(quote!(#ty: #bounds));
    };

    match build_of(krate, part) {
        Build::Default => require(part, quote!(__repok::std::default::Default)),
        Build::Keyed { key, hasher, .. } => {
            let Some(named_hasher) = hasher else {
                return require(key, quote!(__repok::std::cmp::Ord));
            };
            let key_bounds = quote!(__repok::std::hash::Hash + __repok::std::cmp::Eq);
            require(key, key_bounds);
            if let Some(hasher) = named_hasher {
                let hasher_bounds = quote! {
                    __repok::std::hash::BuildHasher + __repok::std::default::Default + 'static
                };
                require(hasher, hasher_bounds);
            }
        }
        Build::Collected(_) | Build::Converted(_) | Build::Via(_) | Build::Calls(_) => {
            let mirror = mirror(krate, part);
            require(part, quote!(__repok::shape::Shape<#mirror>));
        }
        Build::User(id, arguments) if !enclosing.contains(&id) => {
            require_of_fields(krate, id, arguments, enclosing, predicates);
        }
        _ => {}
    }
}

fn is_generic(ty: &Ty) -> bool {
    let mut is_generic = false;
    ty.walk(&mut |part| is_generic |= matches!(part, Ty::Other(_)));
    is_generic
}
