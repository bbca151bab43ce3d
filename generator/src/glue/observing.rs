//! The code that writes down a value, so that two runs can be compared and a test can assert it.
//!
//! A value is observed by its fields, through an impl of `Observe` beside its type. The subject's
//! type may have a *visible state* instead: what `--observe` gives, or what its public methods do.
//! Where values are drawn, a type with private fields is observed by the looks of its view.

use super::trial::applied;
use crate::subject::Subject;
use crate::tokens::{impl_header, integer, type_path, verbatim, with_fields};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_api::build::{Build, build_of};
use repok_api::view::{Access, Look};
use repok_source::ty::{Style, Ty, parameter_name};
use repok_source::{Crate, TypeId};
use std::collections::BTreeSet;

/// The parameters of a type whose values are observed.
///
/// Another crate's type cannot be observed, so asking that of the `S` in `Map<K, S = RandomState>`
/// would leave the whole map unobserved. Parameters go by name here: if any input has such a type
/// for an `S`, then no type's `S` is observed.
pub fn observed_parameters(krate: &Crate, subject: &Subject, id: TypeId) -> Vec<String> {
    let mut foreign = Vec::new();
    for input in &subject.inputs {
        input.ty.walk(&mut |part| {
            let Ty::User(owner, arguments) = part else {
                return;
            };
            let parameters = krate[*owner].generics.params.iter();
            for (name, argument) in parameters.filter_map(parameter_name).zip(arguments) {
                if is_foreign(krate, argument) {
                    foreign.push(name);
                }
            }
        });
    }

    let parameters = krate[id].generics.type_params();
    parameters
        .map(|parameter| parameter.ident.to_string())
        .filter(|name| !foreign.contains(name))
        .collect()
}

/// The impl of `Observe` for a type, whose variants are the records from `first_record` on.
/// `linked` are the types that raw pointers lead to.
pub(super) fn observe_impl(
    krate: &Crate,
    subject: &Subject,
    id: TypeId,
    first_record: usize,
    linked: &BTreeSet<TypeId>,
) -> TokenStream {
    let mut arms = TokenStream::new();
    for (record, variant) in (first_record..).zip(krate[id].variants()) {
        let record = integer(record);
        let field = |n: usize| format_ident!("f{n}");
        let pattern = with_fields(krate, id, variant, field);
        let fields = (0..variant.fields.len()).map(field);
        arms.extend(quote! {
            #pattern => {
                sink.record(#record);
                #(__repok::look!(#fields, sink);)*
            }
        });
    }

    let predicates: Vec<TokenStream> = observed_parameters(krate, subject, id)
        .into_iter()
        .map(verbatim)
        .map(|name| quote!(#name: __repok::observe::Observe))
        .collect();
    let header = |implemented| impl_header(krate, id, &implemented, &[], &predicates);

    // The marker lets raw pointers to the type be followed. They may form a cycle, so the sink
    // must then know which objects it is inside.
    let mut body = quote!(match self { #arms });
    let mut marker = TokenStream::new();
    if linked.contains(&id) {
        body = quote!(sink.shared(self, |_, sink| #body));
        let header = header(quote!(__repok::observe::Linked));
        marker = quote!(#header {});
    }

    let header = header(quote!(__repok::observe::Observe));
    quote! {
        #header {
            fn observe(&self, sink: &mut __repok::observe::Sink) { #body }
        }
        #marker
    }
}

/// The forms of the impl of `Observe` for a type that is seen by `looks`. Its record has one field,
/// the tuple of what they give.
pub(super) fn observe_by_looks(
    krate: &Crate,
    ty: &Ty,
    looks: &[Look],
    record: usize,
) -> [TokenStream; 3] {
    let ty = verbatim(krate.write(ty, Style::Static).replace("'static", "'_"));
    let record = integer(record);
    let with_looks = |looks: &[Look]| {
        let seen = looks.iter().map(|look| match &look.access {
            Access::Method(name) => {
                let name = verbatim(name);
                quote!(__repok::consume!(borrows __value.#name(), __sink))
            }
            Access::Field(name) => {
                let name = verbatim(name);
                quote!(__repok::look!(&__value.#name, __sink))
            }
            Access::Sliced => quote!(__repok::look!(&__value[..], __sink)),
            Access::Target => quote!(__repok::look!(&**__value, __sink)),
        });
        quote! {
            impl __repok::observe::Observe for #ty {
                fn observe(&self, __sink: &mut __repok::observe::Sink) {
                    use __repok::std::string::ToString as _;
                    __sink.record(#record);
                    __sink.looks(self, &[#(|__value, __sink| #seen),*]);
                }
            }
        }
    };
    [with_looks(looks), with_looks(&[]), TokenStream::new()]
}

/// Observes the variable `__result` of a drawn test. Each side of an `Option` or a `Result` is seen
/// in its own best way, and an error of the standard library by its message.
pub(super) fn drawn_result(ty: &Ty, sink: TokenStream) -> TokenStream {
    let whole = |sink| quote!(__repok::consume!(borrows __result, #sink));
    match ty.as_std() {
        Some(("Option", [item])) => {
            let some = drawn_result(item, quote!((#sink).wrapped(true)));
            quote! {
                match __result {
                    __repok::std::option::Option::Some(__result) => #some,
                    _ => __repok::look!(&__repok::std::option::Option::None::<()>, #sink),
                }
            }
        }
        Some(("Result", [success, errors @ ..])) => {
            let ok = drawn_result(success, quote!((#sink).wrapped(false)));
            let is_standard = |error: &Ty| {
                error
                    .as_std()
                    .is_some_and(|(name, _)| name.ends_with("Error"))
            };
            let error = if errors.iter().all(is_standard) {
                quote!((#sink).failed().display(&__result))
            } else {
                whole(quote!((#sink).failed()))
            };
            quote! {
                match __result {
                    __repok::std::result::Result::Ok(__result) => #ok,
                    __repok::std::result::Result::Err(__result) => #error,
                }
            }
        }
        _ => whole(sink),
    }
}

/// Whether the values of an input are observed by `__repok_observe`, and not by their fields.
pub(super) fn has_visible_state(subject: &Subject, input: usize) -> bool {
    let is_subject_type = input == 0 && subject.ty.is_some();
    is_subject_type && (subject.observe.is_some() || subject.observers.is_some())
}

/// The forms of `__repok_observe`, which writes the visible state of a value of the subject's type.
pub(super) fn observe_state(krate: &Crate, subject: &Subject) -> Vec<TokenStream> {
    let stub = quote! {
        fn __repok_observe<T>(_: &T, _: &mut __repok::observe::Sink) {}
    };
    let ty = match &subject.ty {
        Some(ty) if has_visible_state(subject, 0) => type_path(krate, ty),
        _ => return vec![stub],
    };

    let body = if let Some(code) = &subject.observe {
        let state = applied(krate, code, &[quote!(__value)]);
        quote!(__repok::consume!(borrows #state, __sink);)
    } else {
        let looks = (0..observer_calls(subject).len()).map(look_function);
        quote!(__sink.looks(__value, &[#(#looks),*]);)
    };
    let function = quote! {
        fn __repok_observe(__value: &#ty, __sink: &mut __repok::observe::Sink) { #body }
    };
    vec![function, stub]
}

/// The forms of one function for each call of each public observer.
///
/// A call that does not compile is observed as a closure, which is opaque. So the other calls keep
/// their positions in the state.
pub(super) fn looks(krate: &Crate, subject: &Subject) -> Vec<[TokenStream; 2]> {
    let mut sites = Vec::new();
    for (number, call) in observer_calls(subject).into_iter().enumerate() {
        let name = look_function(number);
        let ty = type_path(krate, &subject.inputs[0].ty);
        sites.push([call, quote!(|| ())].map(|seen| {
            quote! {
                fn #name(__value: &#ty, __sink: &mut __repok::observe::Sink) {
                    __repok::consume!(borrows #seen, __sink);
                }
            }
        }));
    }
    sites
}

fn observer_calls(subject: &Subject) -> Vec<TokenStream> {
    let mut calls = Vec::new();
    for observer in subject.observers.iter().flatten() {
        let callee = verbatim(&observer.call.callee);
        for argument in observer.calls().into_iter().map(verbatim) {
            calls.push(quote!(#callee(__value, #argument)));
        }
    }
    calls
}

fn look_function(number: usize) -> Ident {
    format_ident!("__repok_look_{number}")
}

fn is_foreign(krate: &Crate, ty: &Ty) -> bool {
    let is_outside_std = matches!(ty, Ty::Foreign(..)) && ty.as_std().is_none();
    is_outside_std || matches!(build_of(krate, ty), Build::Default)
}
