//! Works out which subjects some settings ask for.

use repok_api::call::Call;
use repok_api::code::Code;
use repok_api::functions::is_default;
use repok_api::types::fill_type;
use repok_api::{checker, names};
use repok_model::settings::{Method, Settings};
use repok_model::{Error, Result};
use repok_source::syntax::one_line;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// How the error starts for a crate in which nothing is found to test.
pub const NO_SUBJECT: &str = "no type of this crate has a checker with a known name";

/// One subject for each type that the settings name or lead to, and one for each routine that has no type.
/// Each comes with its name. `with` is the text of the helper file.
pub fn split(
    krate: &Crate,
    settings: &Settings,
    with: Option<&str>,
) -> Result<Vec<(String, Settings)>> {
    let mut types = settings.types.clone();
    let paths = || {
        settings
            .checkers
            .iter()
            .filter(|text| !Code::is_closure(text))
    };
    if types.is_empty() {
        let owners = settings
            .routines
            .iter()
            .filter_map(|name| krate.owner(names::function(krate, name, None).ok()?.0));
        types.extend(owners.map(|id| names::type_name(krate, id)));
        if types.is_empty() {
            types.extend(paths().filter_map(|path| checked_type(krate, path, with)));
        }
    }
    if types.is_empty() && settings.routines.is_empty() {
        paths()
            .filter(|_| with.is_none())
            .try_for_each(|path| names::function(krate, path, None).map(drop))?;
        types = checked_types(krate, settings)?;
    }
    let mut subjects: Vec<(Option<Ty>, String, Settings)> = Vec::new();
    let alone = |types: Vec<String>| Settings {
        types,
        routines: Vec::new(),
        ..settings.clone()
    };
    let add_type =
        |subjects: &mut Vec<(Option<Ty>, String, Settings)>, text: String| -> Result<usize> {
            let ty = Some(fill_type(krate, &text)?);
            Ok(subjects
                .iter()
                .position(|subject| subject.0 == ty)
                .unwrap_or_else(|| {
                    subjects.push((
                        ty,
                        text.trim_start_matches("crate::").replace(' ', ""),
                        alone(vec![text]),
                    ));
                    subjects.len() - 1
                }))
        };
    for text in types {
        add_type(&mut subjects, text)?;
    }

    for name in &settings.routines {
        let prefer = subjects
            .iter()
            .find_map(|subject| definition(subject.0.as_ref()?));
        let (function, given) = match names::function(krate, name, prefer) {
            Ok((function, path)) => (
                Some(function),
                names::given_generics(krate, function, &path),
            ),
            // It may be one of the helpers, which join the crate once their module is known.
            Err(_) if with.is_some() => (None, Vec::new()),
            Err(error) => return Err(error),
        };
        let mut takers: Vec<usize> = (0..subjects.len())
            .filter(|&index| {
                subjects[index].0.as_ref().is_some_and(|ty| {
                    function.is_none_or(|function| takes(krate, function, &given, ty))
                })
            })
            .collect();
        if takers.is_empty() {
            let wanted = |id: &TypeId| !settings.checkers.is_empty() || has_checker(krate, *id);
            let taken = function.and_then(|id| {
                krate.owner(id).or_else(|| {
                    parameter_types(krate, id, &given)
                        .iter()
                        .filter_map(definition)
                        .find(wanted)
                })
            });
            let first = function
                .and_then(|id| parameter_types(krate, id, &given).into_iter().next())
                .filter(|_| !settings.checkers.is_empty());
            match taken
                .map(|id| names::type_name(krate, id))
                .or(first.map(|ty| krate.write(&ty, Style::Exported)))
            {
                Some(text) => takers.push(add_type(&mut subjects, text)?),
                None => {
                    takers.push(subjects.len());
                    subjects.push((None, name.clone(), alone(Vec::new())));
                }
            }
        }
        takers
            .into_iter()
            .for_each(|index| subjects[index].2.routines.push(name.clone()));
    }
    subjects.retain(|subject| settings.routines.is_empty() || !subject.2.routines.is_empty());

    if subjects.len() > 1 {
        if let Some(closure) = settings.checkers.iter().find(|text| Code::is_closure(text)) {
            return Err(Error::usage(format!(
                "--checker `{closure}` could be meant for more than one type"
            ))
            .help("test one type at a time, or name each as a subject in repok.toml"));
        }
        for (ty, _, settings) in &mut subjects {
            let is_for = |path: &String| {
                fill_type(krate, &checked_type(krate, path, with)?)
                    .ok()
                    .map(|checked| Some(definition(&checked)) == ty.as_ref().map(definition))
            };
            settings
                .checkers
                .retain(|path| is_for(path).unwrap_or(true));
        }
    }
    Ok(subjects
        .into_iter()
        .map(|(_, name, settings)| (name, settings))
        .collect())
}

fn definition(ty: &Ty) -> Option<TypeId> {
    if let Ty::User(id, _) = ty {
        Some(*id)
    } else {
        None
    }
}

fn parameter_types(krate: &Crate, function: FunctionId, given: &[Ty]) -> Vec<Ty> {
    Call::of(krate, function, None, given)
        .map(|call| {
            call.parameters
                .into_iter()
                .map(|parameter| parameter.2)
                .collect()
        })
        .unwrap_or_default()
}

fn takes(krate: &Crate, function: FunctionId, given: &[Ty], ty: &Ty) -> bool {
    if krate.owner(function).is_some() {
        return krate.owner(function) == definition(ty);
    }
    Call::of(krate, function, Some(ty), given)
        .is_ok_and(|call| call.parameters.iter().any(|parameter| parameter.2 == *ty))
}

/// The type that a checker takes, by its path.
fn checked_type(krate: &Crate, path: &str, with: Option<&str>) -> Option<String> {
    let Ok((function, _)) = names::function(krate, path, None) else {
        return helper_type(path, with?);
    };
    let ty = parameter_types(krate, function, &[]).into_iter().next();
    match krate.owner(function).or(ty.as_ref().and_then(definition)) {
        Some(id) => Some(names::type_name(krate, id)),
        None => ty.map(|ty| krate.write(&ty, Style::Exported)),
    }
}

/// The name of the type that a helper takes first.
fn helper_type(path: &str, helpers: &str) -> Option<String> {
    if let Some((owner, _)) = path.rsplit_once("::") {
        return Some(owner.into());
    }
    let helpers = Crate::parse(helpers).ok()?;
    let ty = parameter_types(&helpers, names::function(&helpers, path, None).ok()?.0, &[])
        .into_iter()
        .next()?;
    Some(match &ty {
        Ty::Foreign(path, _) if ty.as_std().is_none() => path[path.len() - 1].clone(),
        _ => helpers.write(&ty, Style::Exported),
    })
}

fn has_checker(krate: &Crate, id: TypeId) -> bool {
    let is_its = |function| {
        krate.owner(function) == Some(id)
            || parameter_types(krate, function, &[])
                .iter()
                .any(|ty| definition(ty) == Some(id))
    };
    krate
        .function_ids()
        .any(|function| checker::looks_like_one(krate, function) && is_its(function))
}

/// The types to test when the user names none.
fn checked_types(krate: &Crate, settings: &Settings) -> Result<Vec<String>> {
    let has_methods = |id: TypeId| {
        krate.function_ids().any(|function| {
            is_default(krate, function, id) && !checker::looks_like_one(krate, function)
        })
    };
    let candidates: Vec<TypeId> = krate
        .type_ids()
        .filter(|&id| !krate[id].declared.is_test_only && has_methods(id))
        .collect();
    let mut found: Vec<TypeId> = candidates
        .iter()
        .copied()
        .filter(|&id| has_checker(krate, id))
        .collect();
    if found.is_empty() {
        found = krate
            .type_ids()
            .filter(|&id| has_checker(krate, id))
            .collect();
    }
    if found.is_empty() && !settings.checkers.is_empty() && candidates.len() == 1 {
        found.clone_from(&candidates);
    }
    let methods = |&&id: &&TypeId| {
        krate
            .function_ids()
            .filter(|&function| is_default(krate, function, id))
            .count()
    };
    let largest = candidates.iter().rev().max_by_key(methods).copied();
    let has_constructor = |id: TypeId| {
        let is_constructor = |function: FunctionId| {
            let signature = &krate[function].signature;
            let gives = |word: &str| {
                one_line(&signature.output)
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .any(|own| own == word)
            };
            is_default(krate, function, id)
                && signature.receiver().is_none()
                && (gives("Self") || gives(&krate[id].declared.name))
        };
        krate[id].generics.lifetimes().next().is_none()
            && (krate.implements(id, "Default") || krate.function_ids().any(is_constructor))
    };
    if found.is_empty() && settings.checkers.is_empty() && settings.method != Some(Method::Fields) {
        found.extend(
            candidates
                .iter()
                .rev()
                .filter(|&&id| has_constructor(id))
                .max_by_key(methods),
        );
    }
    if found.is_empty() && settings.method == Some(Method::Calls) {
        found.extend(largest);
    }
    if !found.is_empty() {
        return Ok(found
            .into_iter()
            .map(|id| names::type_name(krate, id))
            .collect());
    }
    let example = largest.map_or("TYPE".into(), |id| names::type_name(krate, id));
    Err(if settings.checkers.is_empty() {
        Error::usage(format!("{NO_SUBJECT}, such as `rep_ok`, `is_valid` or `check_invariants`"))
            .help(format!("name one, as in --type {example} --checker '|t| …'; test a function with --routine; or score the crate's own tests with `repok mutate`"))
    } else {
        Error::usage("cannot tell which type the checker is for")
            .help(format!("name it, as in --type {example}"))
    })
}
