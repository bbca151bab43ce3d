//! Finds the types and functions that the user names.

use repok_model::{Error, Result};
use repok_source::ty::{Generics, Ty};
use repok_source::{Crate, FunctionId, TypeId};

fn joined(path: &syn::Path) -> String {
    let names = path
        .segments
        .iter()
        .map(|segment| segment.ident.to_string())
        .filter(|name| name != "crate");
    names.collect::<Vec<_>>().join("::")
}

/// The candidates that a path names: those whose full name it is, or else those whose name it ends.
pub fn matching<T: Copy>(path: &syn::Path, all: &[(T, String)]) -> Vec<(T, String)> {
    let wanted = joined(path);
    let is_absolute = path.segments[0].ident == "crate";
    let suffix = format!("::{wanted}");
    all.iter()
        .filter(|(_, name)| *name == wanted || (!is_absolute && name.ends_with(&suffix)))
        .cloned()
        .collect()
}

pub fn only<T>(
    noun: &str,
    text: &str,
    mut found: Vec<(T, String)>,
    all: &[(T, String)],
) -> Result<T> {
    let list = |names: Vec<&str>| {
        names
            .iter()
            .map(|name| format!("\n  crate::{name}"))
            .collect::<String>()
    };
    if found.len() > 1 {
        let names = list(found.iter().map(|each| each.1.as_str()).collect());
        return Err(
            Error::usage(format!("`{text}` names more than one {noun}:{names}"))
                .help("give more of its path"),
        );
    }
    found.pop().map(|only| only.0).ok_or_else(|| {
        let last = text
            .split('<')
            .next()
            .unwrap_or(text)
            .trim_end_matches(':')
            .rsplit("::")
            .next()
            .unwrap_or(text)
            .to_lowercase();
        let is_close = |name: &&str| {
            name.rsplit("::")
                .next()
                .is_some_and(|name| name.to_lowercase().contains(&last))
        };
        let close: Vec<&str> = all
            .iter()
            .map(|each| each.1.as_str())
            .filter(is_close)
            .take(5)
            .collect();
        let help = if close.is_empty() {
            "`repok list` shows what it finds".into()
        } else {
            format!("similar names are:{}", list(close))
        };
        Error::usage(format!("the crate has no {noun} `{text}`")).help(help)
    })
}

/// The function that a path names, with the path. The methods of `prefer` win where it is ambiguous.
pub fn function(
    krate: &Crate,
    text: &str,
    prefer: Option<TypeId>,
) -> Result<(FunctionId, syn::Path)> {
    let path = syn::parse_str::<syn::ExprPath>(text)
        .map_err(|_| {
            Error::usage(format!("`{text}` is not the path of a function"))
                .help("write it as `Tree::insert`, or with generics as `Tree::extend::<Vec<u8>>`")
        })?
        .path;
    let all: Vec<_> = krate
        .function_ids()
        .filter(|&id| krate[id].declared.is_active)
        .map(|id| (id, krate.full_name(id)))
        .collect();
    let mut found = matching(&path, &all);
    let mut narrow = |keep: &dyn Fn(FunctionId) -> bool| {
        if found.iter().any(|each| keep(each.0)) {
            found.retain(|each| keep(each.0));
        }
    };
    if let Some(ty) = prefer {
        narrow(&|id| krate.owner(id) == Some(ty));
        narrow(&|id| {
            krate
                .ancestors(krate[id].declared.module)
                .any(|module| module == krate[ty].declared.module)
        });
    }
    narrow(&|id| krate.trait_of(id).is_none());
    Ok((only("function", text, found, &all)?, path))
}

/// The generic arguments at the end of the path that named a function.
pub fn given_generics(krate: &Crate, id: FunctionId, path: &syn::Path) -> Vec<Ty> {
    let written = &path.segments[path.segments.len() - 1].arguments;
    krate.lower_arguments(krate[id].declared.module, written, &unique_types(krate))
}

/// The shortest name that finds a type again.
pub fn type_name(krate: &Crate, id: TypeId) -> String {
    let declared = &krate[id].declared;
    let is_unique = krate
        .types
        .iter()
        .filter(|other| other.declared.name == declared.name)
        .count()
        == 1;
    if is_unique {
        declared.name.clone()
    } else {
        format!("crate::{}", krate.path(declared))
    }
}

/// Lets the user name, from anywhere, the types that have no generics and no namesake.
pub fn unique_types(krate: &Crate) -> Generics {
    let is_plain =
        |id: &TypeId| krate[*id].generics.params.is_empty() && !krate[*id].variants().is_empty();
    krate
        .type_ids()
        .filter(is_plain)
        .map(|id| (type_name(krate, id), Ty::User(id, Vec::new())))
        .collect()
}
