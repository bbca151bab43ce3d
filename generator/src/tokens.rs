//! Helps to write generated items with `quote!`, and turns them into text for the working copy.
//!
//! Generated items are spliced into the user's files, whose lines must keep their numbers. So
//! [`print`] puts all tokens on one line. The items are compiled in the user's module and edition,
//! where any name may be shadowed, so they name the runtime as `__repok` and the standard library
//! as `__repok::std`.

use proc_macro2::{Delimiter, Group, Literal, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use repok_api::call::Passing;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, ModuleId, TypeId, VariantDef};
use syn::GenericParam;

/// Adds a site at the end of a module. Each form is one way to write its items, best first.
pub fn append(
    editor: &mut Editor,
    module: ModuleId,
    forms: impl IntoIterator<Item = TokenStream>,
) -> SiteId {
    editor.append(module, forms.into_iter().map(|form| print(&form)))
}

/// The text of generated code, with no line breaks but those of its [`verbatim`] parts.
pub fn print(tokens: &TokenStream) -> String {
    let mut text = String::new();
    print_into(tokens.clone(), &mut text);
    text.trim_end_matches(' ').to_string()
}

/// Rust that is already text, and that [`print`] gives back exactly as it is.
///
/// The user's code must keep its spelling, since macros such as `stringify!` put it into messages.
/// Nor is the text checked here: if it is wrong, the compiler says so, and its site is rolled back.
/// It travels as a string literal in an invisible group, which `quote!` never makes by itself.
pub fn verbatim(text: impl AsRef<str>) -> TokenStream {
    let literal = Literal::string(text.as_ref());
    Group::new(Delimiter::None, literal.into_token_stream()).into_token_stream()
}

/// An integer with no suffix, so that it takes the type that is expected of it.
pub fn integer(value: usize) -> Literal {
    Literal::usize_unsuffixed(value)
}

/// A parameter as an impl must repeat it.
pub fn without_default(parameter: &GenericParam) -> GenericParam {
    let mut parameter = parameter.clone();
    match &mut parameter {
        GenericParam::Type(parameter) => parameter.default = None,
        GenericParam::Const(parameter) => parameter.default = None,
        GenericParam::Lifetime(_) => {}
    }
    parameter
}

/// A type, by a path that is valid in any module of the working copy.
pub(crate) fn type_path(krate: &Crate, ty: &Ty) -> TokenStream {
    verbatim(krate.write(ty, Style::Generated))
}

/// The argument that hands an owned value to a parameter.
pub(crate) fn passed(passing: Passing, value: impl ToTokens) -> TokenStream {
    match passing {
        Passing::Value => quote!(#value),
        Passing::Shared => quote!(&#value),
        Passing::Mutable => quote!(&mut #value),
    }
}

/// `impl<…> Trait for Type<…> where …`, with more parameters and predicates than the type declares.
pub(crate) fn impl_header(
    krate: &Crate,
    id: TypeId,
    implemented: &TokenStream,
    more_parameters: &[TokenStream],
    more_predicates: &[TokenStream],
) -> TokenStream {
    let definition = &krate[id];
    let name = verbatim(&definition.declared.name);
    let parameters = definition.generics.params.iter().map(without_default);
    let (_, arguments, clause) = definition.generics.split_for_impl();
    let predicates = clause.iter().flat_map(|clause| &clause.predicates);

    quote! {
        impl<#(#parameters,)* #(#more_parameters,)*> #implemented for #name #arguments
        where #(#predicates,)* #(#more_predicates,)*
    }
}

/// A pattern or an expression for a variant, with each field's part given by its position.
///
/// It always has braces, as in `Pair { 0: a, 1: b }`, since those suit every kind of variant.
pub(crate) fn with_fields<T: ToTokens>(
    krate: &Crate,
    id: TypeId,
    variant: &VariantDef,
    part: impl Fn(usize) -> T,
) -> TokenStream {
    let path = verbatim(krate[id].path_of(variant));
    let names = variant.fields.iter().map(|field| verbatim(&field.name));
    let parts = (0..variant.fields.len()).map(part);
    quote!(#path { #(#names: #parts),* })
}

fn print_into(tokens: TokenStream, text: &mut String) {
    for token in tokens {
        match &token {
            TokenTree::Group(group) => print_group(group, text),
            _ => text.push_str(&token.to_string()),
        }

        // The characters of `::` or `=>` are separate tokens, which a space would break apart.
        if !matches!(&token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint) {
            text.push(' ');
        }
    }
}

fn print_group(group: &Group, text: &mut String) {
    let (open, close) = match group.delimiter() {
        Delimiter::Parenthesis => ('(', ')'),
        Delimiter::Brace => ('{', '}'),
        Delimiter::Bracket => ('[', ']'),
        Delimiter::None => {
            match syn::parse2::<syn::LitStr>(group.stream()) {
                Ok(verbatim) => text.push_str(&verbatim.value()),
                Err(_) => print_into(group.stream(), text),
            }
            return;
        }
    };
    text.push(open);
    print_into(group.stream(), text);
    text.push(close);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generated_code_calls_the_runtime_by_its_name() {
        assert_eq!(print(&quote!(__repok)), repok_source::RUNTIME);
    }

    #[test]
    fn an_item_is_printed_on_one_line() {
        let item = quote! {
            fn name(x: &'static str) -> bool {
                x != "a\nb"
            }
        };
        assert_eq!(
            print(&item),
            r#"fn name (x : & 'static str ) -> bool {x != "a\nb" }"#
        );
    }

    #[test]
    fn verbatim_text_keeps_its_spelling_even_if_it_is_not_rust() {
        let text = "stringify!(a  +b) // \"é\\\r\n(";
        let code = verbatim(text);
        assert_eq!(print(&quote!(f(#code))), format!("f ({text} )"));
    }
}
