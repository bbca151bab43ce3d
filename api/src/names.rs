//! Finds the functions and types that the user names, and gives names that find them again.
//!
//! A name is any end of an item's path: `insert`, `Tree::insert` and `tree::Tree::insert` can all
//! mean one function. A name that starts with `crate::` must be the whole path.

use repok_model::{Error, Result};
use repok_source::ty::{Generics, Ty};
use repok_source::{Crate, FunctionId, ModuleId, TypeId};

/// The most names that an error offers in place of one that finds nothing.
const MAX_SIMILAR: usize = 5;

/// A function as the user named it.
pub struct NamedFunction {
    pub id: FunctionId,
    /// The generic arguments at the end of the name.
    pub turbofish: syn::PathArguments,
}

impl NamedFunction {
    /// The types in its turbofish.
    pub fn given_generics(&self, krate: &Crate) -> Vec<Ty> {
        let module = krate[self.id].declared.module;
        krate.lower_arguments(module, &self.turbofish, &unique_types(krate))
    }
}

/// The function that a name means. Among several, the methods of `prefer` win, then the functions
/// in and below its module, and then those that belong to no trait.
pub fn function(krate: &Crate, text: &str, prefer: Option<TypeId>) -> Result<NamedFunction> {
    let parsed: syn::ExprPath = syn::parse_str(text).map_err(|cause| {
        Error::usage(format!("`{text}` is not the path of a function"))
            .help("write it as `Tree::insert`, or with generics as `Tree::extend::<Vec<u8>>`")
            .caused_by(cause)
    })?;

    let mut lookup = Lookup::of_functions(krate, &parsed.path);
    if let Some(ty) = prefer {
        lookup.prefer(|id| krate.owner(id) == Some(ty));
        lookup.prefer(|id| is_within(krate, id, krate[ty].declared.module));
    }
    lookup.prefer(|id| krate.trait_of(id).is_none());

    Ok(NamedFunction {
        id: lookup.only_match(text)?,
        turbofish: last_arguments(&parsed.path).clone(),
    })
}

/// A short name that finds a function again, given the same `prefer`.
pub fn function_name(krate: &Crate, id: FunctionId, prefer: Option<TypeId>) -> String {
    let short = krate.short_name(id);
    if function(krate, &short, prefer).is_ok_and(|found| found.id == id) {
        short
    } else {
        format!("crate::{}", krate.full_name(id))
    }
}

/// A short name that finds a type again.
pub fn type_name(krate: &Crate, id: TypeId) -> String {
    let declared = &krate[id].declared;
    let types = krate.types.iter();
    let namesakes = types.filter(|other| other.declared.name == declared.name);

    if namesakes.count() == 1 {
        declared.name.clone()
    } else {
        format!("crate::{}", krate.path(declared))
    }
}

/// The function that a name means in code which is compiled in the module `home`.
pub(crate) fn function_near(krate: &Crate, text: &str, home: ModuleId) -> Result<FunctionId> {
    let neighbour = krate
        .type_ids()
        .find(|&id| krate[id].declared.module == home);
    Ok(function(krate, text, neighbour)?.id)
}

/// Whether a function is declared in a module, or in one below that.
pub(crate) fn is_within(krate: &Crate, id: FunctionId, module: ModuleId) -> bool {
    let mut ancestors = krate.ancestors(krate[id].declared.module);
    ancestors.any(|ancestor| ancestor == module)
}

/// The types that have no generics, by their short names. Lowering a type with these as its
/// generics lets the user name them from anywhere, with no import.
pub(crate) fn unique_types(krate: &Crate) -> Generics {
    krate
        .type_ids()
        .filter(|&id| krate[id].generics.params.is_empty() && !krate[id].variants().is_empty())
        .map(|id| (type_name(krate, id), Ty::User(id, Vec::new())))
        .collect()
}

/// The generic arguments at the end of a path.
pub(crate) fn last_arguments(path: &syn::Path) -> &syn::PathArguments {
    &path.segments[path.segments.len() - 1].arguments
}

/// A search for one name among all the functions, or all the types, of a crate.
pub(crate) struct Lookup<Id> {
    /// What the items are, for an error.
    noun: &'static str,
    items: Vec<Item<Id>>,
    matches: Vec<Item<Id>>,
}

#[derive(Clone)]
struct Item<Id> {
    id: Id,
    /// From the crate's root, without `crate::`.
    path: String,
}

impl Lookup<FunctionId> {
    fn of_functions(krate: &Crate, wanted: &syn::Path) -> Self {
        let active = krate
            .function_ids()
            .filter(|&id| krate[id].declared.is_active);
        let items = active.map(|id| Item {
            id,
            path: krate.full_name(id),
        });
        Lookup::new("function", items.collect(), wanted)
    }
}

impl Lookup<TypeId> {
    pub(crate) fn of_types(krate: &Crate, wanted: &syn::Path) -> Self {
        let items = krate.type_ids().map(|id| Item {
            id,
            path: krate.path(&krate[id].declared),
        });
        Lookup::new("type", items.collect(), wanted)
    }
}

impl<Id: Copy> Lookup<Id> {
    fn new(noun: &'static str, items: Vec<Item<Id>>, wanted: &syn::Path) -> Self {
        let is_absolute = wanted.segments[0].ident == "crate";
        let segments: Vec<String> = wanted
            .segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .filter(|name| name != "crate")
            .collect();
        let whole = segments.join("::");
        let end = format!("::{whole}");

        let matches = items
            .iter()
            .filter(|item| item.path == whole || (!is_absolute && item.path.ends_with(&end)))
            .cloned()
            .collect();
        Lookup {
            noun,
            items,
            matches,
        }
    }

    pub(crate) fn has_match(&self) -> bool {
        !self.matches.is_empty()
    }

    /// Keeps only the preferred matches, unless that would leave none.
    fn prefer(&mut self, is_preferred: impl Fn(Id) -> bool) {
        if self.matches.iter().any(|item| is_preferred(item.id)) {
            self.matches.retain(|item| is_preferred(item.id));
        }
    }

    /// Refuses a name that finds nothing, or too much. `text` is the name as the user wrote it.
    pub(crate) fn only_match(&self, text: &str) -> Result<Id> {
        let noun = self.noun;
        match &self.matches[..] {
            [only] => Ok(only.id),
            [] => {
                let error = Error::usage(format!("the crate has no {noun} `{text}`"));
                Err(error.help(self.similar_names(text)))
            }
            several => {
                let paths = one_per_line(several);
                let error = Error::usage(format!("`{text}` names more than one {noun}:{paths}"));
                Err(error.help("give more of its path"))
            }
        }
    }

    /// Advice that lists the items whose names contain the wanted one, in any case.
    fn similar_names(&self, text: &str) -> String {
        let without_generics = text.split('<').next().unwrap_or(text).trim_end_matches(':');
        let wanted = last_name(without_generics).to_lowercase();

        let items = self.items.iter();
        let similar = items.filter(|item| last_name(&item.path).to_lowercase().contains(&wanted));
        let paths = one_per_line(similar.take(MAX_SIMILAR));
        if paths.is_empty() {
            "`repok list` shows what it finds".into()
        } else {
            format!("similar names are:{paths}")
        }
    }
}

/// The `Tree` of `tree::Tree`.
pub fn last_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

fn one_per_line<'a, Id: 'a>(items: impl IntoIterator<Item = &'a Item<Id>>) -> String {
    let items = items.into_iter();
    items
        .map(|item| format!("\n  crate::{}", item.path))
        .collect()
}
