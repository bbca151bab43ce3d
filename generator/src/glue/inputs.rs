//! The functions by which the worker searches for the values of an input, and checks them.
//!
//! Each function here gives the forms of one site. Input 0 is the subject's type, if it has one.

use super::Reach;
use super::mirror::with_mirror;
use super::trial::{accepted, check_function, trial_function};
use crate::subject::Subject;
use crate::tokens::{integer, passed, type_path, verbatim};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use repok_api::call::Passing;
use repok_model::clauses::MAX_CLAUSES;
use repok_source::Crate;

/// Wraps a checker as a function from a reference to a `bool`, whatever its own signature.
pub(super) fn checker(krate: &Crate, subject: &Subject, number: usize) -> [TokenStream; 2] {
    let checker = &subject.checkers[number];
    let input = subject
        .inputs
        .iter()
        .position(|input| input.checkers.contains(&number))
        .unwrap_or_default();
    let ty = &subject.inputs[input].ty;

    // A candidate must stay as it is, so a checker that takes or changes its value gets a copy.
    let argument = if checker.passing == Passing::Shared {
        quote!(value)
    } else {
        let ty = with_mirror(krate, ty);
        let copy = quote!(__repok::shape::duplicate::<#ty>(value));
        passed(checker.passing, copy)
    };

    let name = check_function(number);
    let ty = type_path(krate, ty);
    let callee = verbatim(&checker.callee);
    let is_valid = accepted(quote!(#callee(#argument)));
    let function = quote! {
        #[inline(always)]
        fn #name(value: &#ty) -> bool { #is_valid }
    };
    [function, quote!(fn #name<T>(_: &T) -> bool { false })]
}

/// Describes an input to the search: how it is built, which values are valid, and its shortcuts.
pub(super) fn searched_type(
    krate: &Crate,
    subject: &Subject,
    input: usize,
    reach: Option<Reach>,
) -> [TokenStream; 2] {
    let ty = with_mirror(krate, &subject.inputs[input].ty);
    let is_valid = all_checkers_accept(subject, input);
    let mut description = quote!(__repok::worker::Type::new::<#ty>(|value| #is_valid));

    // The functions that these name are in the helper files of the shortcuts.
    let shortcuts = &subject.shortcuts;
    if input == 0 || shortcuts.owns(input) {
        for number in 0..shortcuts.computed.len() {
            let computed = format_ident!("__repok_computed_{number}");
            description.extend(quote!(.with_computed(#computed)));
        }
    }
    if input == 0 && shortcuts.class.is_some() {
        description.extend(quote!(.with_class(__repok_class)));
    }
    if input == 0 && reach.is_some() {
        description.extend(quote!(.with_calls::<#ty, crate::__RepokVia>()));
    }

    let name = format_ident!("__repok_type_{input}");
    let signature = quote!(fn #name() -> __repok::std::option::Option<__repok::worker::Type>);
    [
        quote!(#signature { __repok::std::option::Option::Some(#description) }),
        quote!(#signature { __repok::std::option::Option::None }),
    ]
}

/// Tells whether the checkers of an input accept one given value.
///
/// The value is never dropped, since an invalid one may not be safe to drop.
pub(super) fn accepts_value(krate: &Crate, subject: &Subject, input: usize) -> Vec<TokenStream> {
    let ty = with_mirror(krate, &subject.inputs[input].ty);
    let checkers = subject.inputs[input].checkers.iter();
    let checks = checkers.map(|&checker| check_function(checker));
    let body = quote! {
        let __value = __repok::std::mem::ManuallyDrop::new(__trial.input::<#ty>(0));
        __trial.enter();
        __trial.precondition(|| #(#checks(&*__value) &&)* true);
        __trial.leave();
    };
    trial_function(format_ident!("__repok_value_{input}"), [body])
}

/// The expression that runs an input's checkers on `value`.
fn all_checkers_accept(subject: &Subject, input: usize) -> TokenStream {
    let checkers = &subject.inputs[input].checkers;
    let checks = checkers.iter().map(|&checker| check_function(checker));

    let is_reordered = input == 0 && subject.shortcuts.reorders && checkers.len() <= MAX_CLAUSES;
    if !is_reordered {
        return quote!(#(#checks(value) &&)* true);
    }

    // The list of checkers is conjunction 0, and the runtime says which of them has each turn.
    let count = integer(checkers.len());
    let clauses = (0..checkers.len()).map(integer);
    quote! {
        (0..#count).all(|turn| match __repok::clauses::at(0, turn) {
            #(#clauses => #checks(value),)*
            _ => true
        })
    }
}
