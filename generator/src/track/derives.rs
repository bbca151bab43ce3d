//! Replaces the derived impls that read a type's fields by impls that do the same and say so.
//!
//! The code of `#[derive(PartialEq)]` is not in the source, so its reads cannot be wrapped. If a
//! checker compared two nodes by it, the search would not learn that their keys were read. So the
//! derive is taken out of the attribute, and an impl is written in its place.

use super::wrappers::Mode;
use crate::tokens::{impl_header, print, verbatim, with_fields};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_source::patch::{Site, SiteId, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{last_segment, one_line, range};
use repok_source::{Crate, TypeId, VariantDef, cfg, form};

/// The derives whose code looks at no field of an existing value.
const READING_NOTHING: [&str; 4] = ["Default", "Eq", "Copy", "Deserialize"];

/// The name of a derive of this type that may read its fields and cannot be replaced.
pub(super) fn irreplaceable(krate: &Crate, id: TypeId) -> Option<String> {
    // The replacements order variants as they are declared. The derives go by their discriminants,
    // which an enum with fields can set only if it has a `repr`.
    let definition = &krate[id];
    let mut attributes = definition.attributes.iter();
    let may_set_discriminants = definition.variants().len() > 1
        && attributes.any(|attribute| attribute.path().is_ident("repr"));

    let is_harmless = |path: &syn::Path| match Derive::of(path) {
        Some(Derive::PartialOrd | Derive::Ord) => !may_set_discriminants,
        Some(_) => true,
        None => READING_NOTHING.contains(&last_segment(path).as_str()),
    };
    let derives = krate.derives(id);
    let irreplaceable = derives.iter().find(|path| !is_harmless(path))?;
    Some(last_segment(irreplaceable))
}

/// Gives the site of the new impls, if the type needs any. If that site is rolled back, the derives
/// come back.
pub(super) fn replace(editor: &mut Editor, id: TypeId, mode: Mode) -> Option<SiteId> {
    let krate = editor.krate;
    let definition = &krate[id];
    let writer = ImplWriter { krate, id, mode };
    let impls: TokenStream = krate
        .derives(id)
        .iter()
        .filter_map(Derive::of)
        .map(|derive| writer.tracked_impl(derive))
        .collect();
    if impls.is_empty() {
        return None;
    }
    let impls_site = editor.patch.add(Site {
        suspicion: Suspicion::Underived(definition.declared.name.clone()),
        ..editor.appended(definition.declared.module, [print(&impls)])
    });

    for attribute in krate.cfg.effective(&definition.attributes) {
        if !attribute.path().is_ident("derive") {
            continue;
        }
        let kept: Vec<String> = cfg::arguments(&attribute)
            .iter()
            .filter(|derived| Derive::of(derived.path()).is_none())
            .map(one_line)
            .collect();
        let shorter = form![format!("derive({})", kept.join(", "))];
        editor.patch.add(Site {
            requires: Some(impls_site),
            ..Site::new(definition.declared.file, range(&attribute), vec![shorter])
        });
    }
    Some(impls_site)
}

/// A derive of the standard library that reads fields.
#[derive(Clone, Copy)]
enum Derive {
    Clone,
    PartialEq,
    PartialOrd,
    Ord,
    Hash,
    Debug,
}

impl Derive {
    fn of(path: &syn::Path) -> Option<Derive> {
        let first = &path.segments[0].ident;
        let is_std = path.segments.len() == 1 || first == "std" || first == "core";
        if !is_std {
            return None;
        }

        match last_segment(path).as_str() {
            "Clone" => Some(Derive::Clone),
            "PartialEq" => Some(Derive::PartialEq),
            "PartialOrd" => Some(Derive::PartialOrd),
            "Ord" => Some(Derive::Ord),
            "Hash" => Some(Derive::Hash),
            "Debug" => Some(Derive::Debug),
            _ => None,
        }
    }

    fn trait_path(self) -> TokenStream {
        match self {
            Derive::Clone => quote!(__repok::std::clone::Clone),
            Derive::PartialEq => quote!(__repok::std::cmp::PartialEq),
            Derive::PartialOrd => quote!(__repok::std::cmp::PartialOrd),
            Derive::Ord => quote!(__repok::std::cmp::Ord),
            Derive::Hash => quote!(__repok::std::hash::Hash),
            Derive::Debug => quote!(__repok::std::fmt::Debug),
        }
    }
}

struct ImplWriter<'a> {
    krate: &'a Crate,
    id: TypeId,
    mode: Mode,
}

impl ImplWriter<'_> {
    fn tracked_impl(&self, derive: Derive) -> TokenStream {
        let method = match derive {
            Derive::Clone => self.clone_method(),
            Derive::PartialEq => self.eq_method(),
            Derive::PartialOrd => self.partial_cmp_method(),
            Derive::Ord => self.cmp_method(),
            Derive::Hash => self.hash_method(),
            Derive::Debug => self.fmt_method(),
        };

        // Like a derive, the impl asks for its trait of every type parameter.
        let implemented = derive.trait_path();
        let parameters = self.krate[self.id].generics.type_params();
        let predicates: Vec<TokenStream> = parameters
            .map(|syn::TypeParam { ident, .. }| quote!(#ident: #implemented))
            .collect();
        let header = impl_header(self.krate, self.id, &implemented, &[], &predicates);
        quote!(#header { #method })
    }

    fn clone_method(&self) -> TokenStream {
        let body = self.match_self(|variant| {
            with_fields(self.krate, self.id, variant, |position| {
                let field = self.read(self_field(position));
                quote!(__repok::std::clone::Clone::clone(#field))
            })
        });
        quote!(fn clone(&self) -> Self { #body })
    }

    fn eq_method(&self) -> TokenStream {
        let body = self.compare(quote!(__repok::std::cmp::PartialEq::eq), quote!(true));
        quote!(fn eq(&self, other: &Self) -> bool { #body })
    }

    fn partial_cmp_method(&self) -> TokenStream {
        let function = quote!(__repok::std::cmp::PartialOrd::partial_cmp);
        let some = quote!(__repok::std::option::Option::Some);
        let body = self.compare(function, quote!(#some(__repok::std::cmp::Ordering::Equal)));
        let output = quote!(__repok::std::option::Option<__repok::std::cmp::Ordering>);
        quote!(fn partial_cmp(&self, other: &Self) -> #output { #body })
    }

    fn cmp_method(&self) -> TokenStream {
        let function = quote!(__repok::std::cmp::Ord::cmp);
        let body = self.compare(function, quote!(__repok::std::cmp::Ordering::Equal));
        quote!(fn cmp(&self, other: &Self) -> __repok::std::cmp::Ordering { #body })
    }

    fn hash_method(&self) -> TokenStream {
        let hash = quote!(__repok::std::hash::Hash::hash);
        let hash_variant = (self.variants().len() > 1)
            .then(|| quote!(#hash(&__repok::std::mem::discriminant(self), state);));
        let hash_fields = self.match_self(|variant| {
            let fields = self.read_all(variant, self_field);
            quote!(#(#hash(#fields, state);)*)
        });
        quote! {
            fn hash<__H: __repok::std::hash::Hasher>(&self, state: &mut __H) {
                #hash_variant
                #hash_fields
            }
        }
    }

    fn fmt_method(&self) -> TokenStream {
        let type_name = &self.krate[self.id].declared.name;
        let body = self.match_self(|variant| {
            let name = variant.name.as_ref().unwrap_or(type_name);
            let fields = self.read_all(variant, self_field);
            if variant.braces {
                let names = variant.fields.iter().map(|field| &field.name);
                let labels = names.map(|name| name.trim_start_matches("r#"));
                quote!(f.debug_struct(#name) #(.field(#labels, &#fields))* .finish())
            } else {
                quote!(f.debug_tuple(#name) #(.field(&#fields))* .finish())
            }
        });
        quote! {
            fn fmt(&self, f: &mut __repok::std::fmt::Formatter) -> __repok::std::fmt::Result {
                #body
            }
        }
    }

    /// Compares `self` with `other` by `function`, field by field, until that gives something other
    /// than `equal`. The later fields then stay unread. If none differs, the variants decide.
    fn compare(&self, function: TokenStream, equal: TokenStream) -> TokenStream {
        let mut same_variant_arms = TokenStream::new();
        let mut position_arms = TokenStream::new();
        for (position, variant) in self.variants().iter().enumerate() {
            let self_pattern = with_fields(self.krate, self.id, variant, self_field);
            let other_pattern = with_fields(self.krate, self.id, variant, other_field);
            let self_fields = self.read_all(variant, self_field);
            let other_fields = self.read_all(variant, other_field);
            same_variant_arms.extend(quote! {
                (#self_pattern, #other_pattern) => {
                    #(match #function(#self_fields, #other_fields) {
                        #equal => {}
                        other => return other
                    })*
                }
            });

            let path = verbatim(self.krate[self.id].path_of(variant));
            position_arms.extend(quote!(#path { .. } => #position,));
        }

        quote! {
            match (self, other) { #same_variant_arms _ => {} }
            #function(&match self { #position_arms }, &match other { #position_arms })
        }
    }

    /// Matches `self`, with the fields of each variant bound for its `body`.
    fn match_self(&self, body: impl Fn(&VariantDef) -> TokenStream) -> TokenStream {
        let arms = self.variants().iter().map(|variant| {
            let pattern = with_fields(self.krate, self.id, variant, self_field);
            let body = body(variant);
            quote!(#pattern => { #body })
        });
        quote!(match self { #(#arms)* })
    }

    fn variants(&self) -> &[VariantDef] {
        self.krate[self.id].variants()
    }

    /// Tells the search that the field behind a binding is read, and gives the same reference.
    fn read(&self, binding: Ident) -> TokenStream {
        let module = format_ident!("{}", self.mode.module());
        quote!(__repok::#module::contents(#binding))
    }

    fn read_all(&self, variant: &VariantDef, binding: fn(usize) -> Ident) -> Vec<TokenStream> {
        let bindings = (0..variant.fields.len()).map(binding);
        bindings.map(|binding| self.read(binding)).collect()
    }
}

fn self_field(position: usize) -> Ident {
    format_ident!("a{position}")
}

fn other_field(position: usize) -> Ident {
    format_ident!("b{position}")
}
