//! Replaces the derived impls that read a type's fields by ones that do the same and say so.

use crate::generics::{impl_header, with_fields};
use repok_source::patch::{Site, SiteId};
use repok_source::scaffold::Editor;
use repok_source::syntax::{last_segment, one_line, range};
use repok_source::{Crate, RUNTIME, TypeId, VariantDef, cfg, form};

/// The derives that read fields, each with its module in the standard library.
const READING: [(&str, &str); 6] = [
    ("Clone", "clone"),
    ("PartialEq", "cmp"),
    ("PartialOrd", "cmp"),
    ("Ord", "cmp"),
    ("Hash", "hash"),
    ("Debug", "fmt"),
];
const BLIND: [&str; 4] = ["Default", "Eq", "Copy", "Deserialize"];

fn reading(path: &syn::Path) -> Option<(&'static str, &'static str)> {
    let is_std = path.segments.len() == 1
        || path.segments[0].ident == "std"
        || path.segments[0].ident == "core";
    READING
        .into_iter()
        .find(|(name, _)| is_std && last_segment(path) == *name)
}

/// A derive of this type that may read its fields and cannot be replaced.
pub(super) fn unknown(krate: &Crate, id: TypeId) -> Option<String> {
    // With explicit discriminants, the order of variants is not that of the declaration.
    let has_repr = krate[id].variants().len() > 1
        && krate[id]
            .attributes
            .iter()
            .any(|attribute| attribute.path().is_ident("repr"));
    let is_known = |path: &syn::Path| {
        reading(path).is_some_and(|(name, _)| !(has_repr && name.ends_with("Ord")))
            || BLIND.contains(&last_segment(path).as_str())
    };
    krate
        .derives(id)
        .iter()
        .find(|path| !is_known(path))
        .map(last_segment)
}

/// The site of the new impls, if the type needs any. If it is rolled back, the derives return.
pub(super) fn replace(editor: &mut Editor, id: TypeId, may_change: bool) -> Option<SiteId> {
    let krate = editor.krate;
    let impls: String = krate
        .derives(id)
        .iter()
        .filter_map(reading)
        .map(|(name, module)| tracked_impl(krate, id, (name, module), may_change))
        .collect();
    let site = (!impls.is_empty()).then(|| editor.append(krate[id].declared.module, [impls]))?;
    for list in krate
        .cfg
        .effective(&krate[id].attributes)
        .iter()
        .filter(|meta| meta.path().is_ident("derive"))
    {
        let kept: Vec<String> = cfg::arguments(list)
            .iter()
            .filter(|meta| reading(meta.path()).is_none())
            .map(one_line)
            .collect();
        let shorter = Site::new(
            krate[id].declared.file,
            range(list),
            vec![form![format!("derive({})", kept.join(", "))]],
        );
        editor.patch.add(Site {
            requires: Some(site),
            ..shorter
        });
    }
    Some(site)
}

fn tracked_impl(
    krate: &Crate,
    id: TypeId,
    (name, module): (&str, &str),
    may_change: bool,
) -> String {
    let std = format!("{RUNTIME}::std");
    let implemented = format!("{std}::{module}::{name}");
    let variants = krate[id].variants();
    let pattern = |variant: &VariantDef, side: &str| {
        with_fields(krate, id, variant, |n| format!("{side}{n}"))
    };
    let reads = if may_change { "changing" } else { "read" };
    let read = |side: &str, n: usize| format!("{RUNTIME}::{reads}::contents({side}{n})");
    let each = |variant: &VariantDef, text: &dyn Fn(usize) -> String| {
        (0..variant.fields.len()).map(text).collect::<String>()
    };
    let on_self = |body: &dyn Fn(&VariantDef) -> String| {
        let arms: String = variants
            .iter()
            .map(|variant| format!("{} => {{ {} }}", pattern(variant, "a"), body(variant)))
            .collect();
        format!("match self {{ {arms} }}")
    };
    // Compares field by field until one differs from `equal`, or else compares the variants' positions.
    let pairwise = |method: &str, equal: &str| {
        let step = |n| {
            format!(
                "match {implemented}::{method}({}, {}) {{ {equal} => {{}} other => return other }}",
                read("a", n),
                read("b", n)
            )
        };
        let arms: String = variants
            .iter()
            .map(|v| {
                format!(
                    "({}, {}) => {{ {} }}",
                    pattern(v, "a"),
                    pattern(v, "b"),
                    each(v, &step)
                )
            })
            .collect();
        let positions: String = variants
            .iter()
            .enumerate()
            .map(|(n, v)| format!("{} {{ .. }} => {n}usize,", krate[id].path_of(v)))
            .collect();
        format!(
            "match (self, other) {{ {arms} _ => {{}} }} \
             {implemented}::{method}(&match self {{ {positions} }}, &match other {{ {positions} }})"
        )
    };
    let method = match name {
        "Clone" => {
            let body = on_self(&|variant| {
                with_fields(krate, id, variant, |n| {
                    format!("{implemented}::clone({})", read("a", n))
                })
            });
            format!("fn clone(&self) -> Self {{ {body} }}")
        }
        "PartialEq" => format!(
            "fn eq(&self, other: &Self) -> bool {{ {} }}",
            pairwise("eq", "true")
        ),
        "Ord" => format!(
            "fn cmp(&self, other: &Self) -> {std}::cmp::Ordering {{ {} }}",
            pairwise("cmp", &format!("{std}::cmp::Ordering::Equal"))
        ),
        "PartialOrd" => {
            let body = pairwise(
                "partial_cmp",
                &format!("{std}::option::Option::Some({std}::cmp::Ordering::Equal)"),
            );
            format!(
                "fn partial_cmp(&self, other: &Self) -> {std}::option::Option<{std}::cmp::Ordering> {{ {body} }}"
            )
        }
        "Hash" => {
            let tag = if variants.len() > 1 {
                format!("{implemented}::hash(&{std}::mem::discriminant(self), state);")
            } else {
                String::new()
            };
            let body = on_self(&|variant| {
                each(variant, &|n| {
                    format!("{implemented}::hash({}, state);", read("a", n))
                })
            });
            format!("fn hash<__H: {std}::hash::Hasher>(&self, state: &mut __H) {{ {tag} {body} }}")
        }
        _ => {
            let body = on_self(&|variant| {
                let label = |n: usize| {
                    if variant.braces {
                        format!("{:?}, ", variant.fields[n].name.trim_start_matches("r#"))
                    } else {
                        String::new()
                    }
                };
                let fields = each(variant, &|n| {
                    format!(".field({}&{})", label(n), read("a", n))
                });
                let (builder, name) = (
                    if variant.braces {
                        "debug_struct"
                    } else {
                        "debug_tuple"
                    },
                    variant.name.as_ref(),
                );
                format!(
                    "f.{builder}({:?}){fields}.finish()",
                    name.unwrap_or(&krate[id].declared.name)
                )
            });
            format!(
                "fn fmt(&self, f: &mut {std}::fmt::Formatter) -> {std}::fmt::Result {{ {body} }}"
            )
        }
    };
    let predicates: Vec<String> = krate[id]
        .generics
        .type_params()
        .map(|parameter| format!("{}: {implemented}", parameter.ident))
        .collect();
    format!(
        "{} {{ {method} }} ",
        impl_header(krate, id, &implemented, &[], &predicates)
    )
}
