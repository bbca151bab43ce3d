//! The laws that a value comes back from the form that it was put in.

use super::{Law, Methods, Stated, receiver, value};
use crate::subject::Routine;
use crate::tokens::verbatim;
use proc_macro2::TokenStream;
use quote::quote;
use repok_api::call::Passing;
use repok_api::panics::takes_only_text;
use repok_model::finding::Kind;
use repok_source::Crate;
use repok_source::ty::{Style, Ty};

/// The first of each pair puts its input in a form that the second reads.
const INVERSES: [(&str, &str); 5] = [
    ("encode", "decode"),
    ("compress", "decompress"),
    ("escape", "unescape"),
    ("quote", "unquote"),
    ("serialize", "deserialize"),
];

/// For each free function such as `encode_vec` that has a `decode_vec` beside it.
pub(super) fn of_functions(krate: &Crate, routines: &[Routine]) -> Vec<Stated> {
    let is_codec = |routine: &&Routine| {
        let call = &routine.call;
        call.self_ty.is_none() && call.parameters.len() == 1 && takes_only_text(call)
    };
    let codecs: Vec<&Routine> = routines.iter().filter(is_codec).collect();

    let mut stated = Vec::new();
    for there in &codecs {
        // A crate with several formats has a module for each.
        let module = |routine: &Routine| krate[routine.function].declared.module;
        let inverses = codecs.iter().filter(|back| is_inverse(krate, there, back));
        let inverse = match inverses.collect::<Vec<_>>()[..] {
            [only] => Some(only),
            ref several => several
                .iter()
                .copied()
                .find(|back| module(back) == module(there)),
        };
        stated.extend(inverse.map(|back| there_and_back(krate, there, back)));
    }
    stated
}

/// `Display` and `FromStr`, and `From` with `TryFrom`.
pub(super) fn of_type(methods: &Methods) -> Vec<Stated> {
    if !methods.implements("Eq") {
        return Vec::new();
    }

    let mut stated = Vec::from_iter(displayed(methods));
    let routines = methods.routines.iter();
    stated.extend(routines.filter_map(|routine| converted(methods.krate, routine)));
    stated
}

/// It starts from a text, since a constructor may well make a value that no text stands for.
fn displayed(methods: &Methods) -> Option<Stated> {
    let display = methods.written("Display", "fmt")?;
    let parser = methods.written("FromStr", "from_str")?;

    let ty = verbatim(methods.krate.write(&receiver(parser)?, Style::Qualified));
    let law = Law::new(
        Kind::RoundTrip,
        "gives a text that does not parse to the same value",
        quote!(let Ok(value) = text.parse::<#ty>() else { return };),
        quote!(value.to_string().parse::<#ty>().ok() == Some(value)),
    );
    let text = value("text", &Ty::Str.borrowed());
    Some(law.on(display.function, vec![text]))
}

/// For `TryFrom<Other>`, if the type also turns into an `Other`. Otherwise it does not compile.
fn converted(krate: &Crate, routine: &Routine) -> Option<Stated> {
    let ([source], "try_from") = (
        &routine.call.parameters[..],
        krate[routine.function].declared.name.as_str(),
    ) else {
        return None;
    };
    if source.passing != Passing::Value || !matches!(source.ty, Ty::Scalar(_)) {
        return None;
    }

    let ty = receiver(routine)?;
    let [own, other] = [&ty, &source.ty].map(|ty| verbatim(krate.write(ty, Style::Qualified)));
    let law = Law::new(
        Kind::RoundTrip,
        "does not undo `From`",
        quote! {
            let Ok(value) = <#own as std::convert::TryFrom<#other>>::try_from(source) else { return };
        },
        quote!(<#other>::from(value) == source),
    );
    Some(law.on(routine.function, vec![value("source", &source.ty)]))
}

fn is_inverse(krate: &Crate, there: &Routine, back: &Routine) -> bool {
    let [there, back] = [there, back].map(|routine| &krate[routine.function].declared);
    INVERSES.iter().any(|(verb, inverse)| {
        there.name.contains(verb) && back.name == there.name.replacen(verb, inverse, 1)
    })
}

fn there_and_back(krate: &Crate, there: &Routine, back: &Routine) -> Stated {
    let form = call(krate, there, quote!(input));
    let setup = match there.call.output.as_std() {
        Some(("Result", _)) => quote!(let Ok(form) = #form else { return };),
        Some(("Option", _)) => quote!(let Some(form) = #form else { return };),
        _ => quote!(let form = #form;),
    };

    // A text may come back as its bytes.
    let input = &there.call.parameters[0].ty;
    let is_bytes = |ty: &Ty| krate.write(ty, Style::Short).contains("u8");
    let is_input = if is_bytes(&back.call.output) && !is_bytes(input) {
        quote!(back[..] == *input.as_bytes())
    } else {
        quote!(back[..] == input[..])
    };

    let returned = call(krate, back, quote!(form));
    let holds = match back.call.output.as_std() {
        Some(("Result", _)) => quote!(#returned.is_ok_and(|back| #is_input)),
        Some(("Option", _)) => quote!(#returned.is_some_and(|back| #is_input)),
        _ => quote!({ let back = #returned; #is_input }),
    };

    let breach = format!("is not undone by `{}`", krate[back.function].declared.name);
    let law = Law::new(Kind::RoundTrip, &breach, setup, holds);
    law.on(there.function, vec![value("input", input)])
}

/// A call of a codec that leaves its variable as it is. The generics are left to inference, since the
/// form need not be of the type that they were filled with.
fn call(krate: &Crate, routine: &Routine, variable: TokenStream) -> TokenStream {
    let path = verbatim(krate.item_name(&krate[routine.function].declared, Style::Qualified));
    let parameter = &routine.call.parameters[0];
    match (parameter.passing, &parameter.ty) {
        (Passing::Value, Ty::Foreign(..)) => quote!(#path(#variable.clone())),
        _ => quote!(#path(&#variable)),
    }
}
