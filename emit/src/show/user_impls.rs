//! The impl of `Show` for one of the user's types, which writes it as `#[derive(Debug)]` would.

use super::needs::Needs;
use super::text_behind;
use crate::Setting;
use proc_macro2::TokenStream;
use quote::quote;
use repok_generator::glue::observed_parameters;
use repok_generator::tokens::{print, verbatim, without_default};
use repok_model::expression::record;
use repok_model::observed::Observed;
use repok_source::ty::Style;
use repok_source::{Crate, TypeId, VariantDef};

pub(super) fn write(setting: Setting, id: TypeId, needs: &Needs) -> String {
    let krate = setting.krate;
    let mut arms = Vec::new();
    for (position, variant) in krate[id].variants().iter().enumerate() {
        arms.push(match needs.sample(id, position) {
            Some(fields) if !fields.is_empty() || variant.braces => {
                arm_with_fields(krate, id, variant, fields)
            }
            // If no test expects a variant, its name is enough to tell it from all that they do.
            _ => {
                let path = verbatim(krate.variant_name(id, variant, Style::Qualified));
                let name = krate[id].path_of(variant);
                quote!(#path { .. } => #name.into(),)
            }
        });
    }

    // Raw pointers to a linked type may form a cycle, which `shared` cuts.
    let mut body = quote!(match self { #(#arms)* });
    if setting.glue.linked.contains(&id) {
        body = quote!(shared(self, |_| #body));
    }

    let header = header(setting, id);
    print(&quote!(#header { fn show(&self) -> String { #body } }))
}

/// `sample` tells by which way each field is observed.
fn arm_with_fields(
    krate: &Crate,
    id: TypeId,
    variant: &VariantDef,
    sample: &[Observed],
) -> TokenStream {
    let path = verbatim(krate.variant_name(id, variant, Style::Qualified));
    let names = variant.fields.iter().map(|field| verbatim(&field.name));
    let variables: Vec<String> = (0..sample.len()).map(|n| format!("f{n}")).collect();
    let texts = (variables.iter().zip(sample))
        .map(|(variable, field)| verbatim(text_behind(krate, variable, field)));
    let bindings = variables.iter().map(verbatim);

    let format_string = format_string(&krate[id].path_of(variant), variant);
    quote!(#path { #(#names: #bindings),* } => format!(#format_string #(, #texts)*),)
}

/// As in `Node {{ key: {}, next: {} }}`. It is laid out by the code that writes the expected texts.
fn format_string(path: &str, variant: &VariantDef) -> String {
    const HOLE: char = '\0';
    let fields = variant.fields.iter();
    let holes = fields.map(|field| (field.name.as_str(), HOLE.to_string()));
    record(path, variant.braces, holes)
        .replace('{', "{{")
        .replace('}', "}}")
        .replace(HOLE, "{}")
}

/// As in `impl<T: Ord> Show for Tree<T> where T: Show`.
fn header(setting: Setting, id: TypeId) -> TokenStream {
    let Setting { krate, subject, .. } = setting;
    let generics = &krate[id].generics;
    let parameters = generics.params.iter().map(without_default);
    let (_, arguments, clause) = generics.split_for_impl();
    let predicates = clause.iter().flat_map(|clause| &clause.predicates);
    let shown = observed_parameters(krate, subject, id)
        .into_iter()
        .map(verbatim);

    let name = verbatim(krate.item_name(&krate[id].declared, Style::Qualified));
    quote!(impl<#(#parameters),*> Show for #name #arguments where #(#predicates,)* #(#shown: Show,)*)
}
