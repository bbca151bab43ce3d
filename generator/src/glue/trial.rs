//! The pieces that the worker's functions have in common.
//!
//! Most of those functions take a `Trial`, the runtime's handle on one run, by the name `__trial`.
//! It builds the inputs, records verdicts, and has the sink that observations are written to.

use crate::tokens::{print, verbatim};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_api::code::Code;
use repok_source::Crate;

/// The forms of a function of a trial: one for each body, and last a stub that does nothing.
pub(super) fn trial_function(
    name: Ident,
    bodies: impl IntoIterator<Item = TokenStream>,
) -> Vec<TokenStream> {
    let bodies = bodies.into_iter().chain([TokenStream::new()]);
    bodies
        .map(|body| quote!(fn #name(__trial: &mut __repok::trial::Trial) { #body }))
        .collect()
}

/// The name of the function that runs a checker, given by its position in the subject.
pub(super) fn check_function(checker: usize) -> Ident {
    format_ident!("__repok_check_{checker}")
}

/// An expression that applies the user's code to some arguments.
pub(super) fn applied(krate: &Crate, code: &Code, arguments: &[TokenStream]) -> TokenStream {
    let arguments: Vec<String> = arguments.iter().map(print).collect();
    verbatim(code.call(krate, &arguments))
}

/// The `bool` for the answer of a checker or a condition, which may also be `()` or a `Result`.
pub(super) fn accepted(answer: TokenStream) -> TokenStream {
    quote!(__repok::trial::Answer::accepts(#answer))
}
