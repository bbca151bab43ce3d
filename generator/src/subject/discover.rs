//! Splits the user's settings into subjects, each of which has at most one type.
//!
//! The user may name any mix of types, routines and checkers. Whatever is left out follows from
//! the rest: a method leads to its type, and so does a checker.

use super::unnamed::{default_types, has_checker, parameter_types};
use repok_api::call::Call;
use repok_api::code::Code;
use repok_api::functions::is_offered;
use repok_api::io::does_io;
use repok_api::names::{self, NamedFunction, type_name};
use repok_api::types::fill_type;
use repok_model::settings::Settings;
use repok_model::{Error, Result};
use repok_source::Crate;
use repok_source::ty::{Style, Ty};

/// One subject for each type that the settings name or lead to, and one for each routine that has
/// no type. Each comes with its name. `with` is the text of the helper file.
pub fn split(
    krate: &Crate,
    settings: &Settings,
    with: Option<&str>,
) -> Result<Vec<(String, Settings)>> {
    let mut split = Split {
        krate,
        settings,
        with,
        drafts: Vec::new(),
    };

    for text in split.starting_types()? {
        split.add_type(text)?;
    }
    for name in &settings.routines {
        split.add_routine(name)?;
    }
    if !settings.routines.is_empty() {
        let drafts = &mut split.drafts;
        drafts.retain(|draft| !draft.settings.routines.is_empty());
    }
    if split.drafts.len() > 1 {
        split.share_out_checkers()?;
    }
    if settings.types.is_empty() && settings.routines.is_empty() && settings.checkers.is_empty() {
        split.skip_io();
    }

    let drafts = split.drafts.into_iter();
    Ok(drafts.map(|draft| (draft.name, draft.settings)).collect())
}

struct Split<'a> {
    krate: &'a Crate,
    settings: &'a Settings,
    /// The user's helpers. They join the crate only once a subject's module is known, so a name
    /// that finds nothing here may still be one of them.
    with: Option<&'a str>,
    drafts: Vec<Draft>,
}

/// A subject that is being put together.
struct Draft {
    name: String,
    ty: Option<Ty>,
    settings: Settings,
}

impl Split<'_> {
    /// The names of the types that are subjects before any routine is placed.
    fn starting_types(&self) -> Result<Vec<String>> {
        let krate = self.krate;
        let settings = self.settings;
        if !settings.types.is_empty() {
            return Ok(settings.types.clone());
        }

        let owners: Vec<String> = settings
            .routines
            .iter()
            .filter_map(|name| names::function(krate, name, None).ok())
            .filter_map(|routine| krate.owner(routine.id))
            .map(|owner| type_name(krate, owner))
            .collect();
        if !owners.is_empty() {
            return Ok(owners);
        }

        let checkers = settings.checkers.iter();
        let paths: Vec<&String> = checkers.filter(|text| !Code::is_closure(text)).collect();
        let checked: Vec<String> = paths
            .iter()
            .filter_map(|path| checked_type(krate, path, self.with))
            .collect();
        if !checked.is_empty() || !settings.routines.is_empty() {
            return Ok(checked);
        }

        // A misspelt checker must be reported as that, and not as a type that cannot be told.
        if self.with.is_none() {
            for path in paths {
                names::function(krate, path, None)?;
            }
        }
        default_types(krate, settings)
    }

    /// Keeps made-up arguments from the methods that may act on the world. The user has named no
    /// subject, and so has vouched for none.
    fn skip_io(&mut self) {
        let krate = self.krate;
        for id in does_io(krate, |_| false) {
            for draft in &mut self.drafts {
                let owner = draft.ty.as_ref().and_then(Ty::definition);
                if owner.is_some() && krate.owner(id) == owner && is_offered(krate, id) {
                    draft.settings.skip_routines.push(krate.full_name(id));
                }
            }
        }
    }

    /// The position of the subject for a type, which is added if there is none.
    fn add_type(&mut self, text: String) -> Result<usize> {
        let ty = Some(fill_type(self.krate, &text)?);
        if let Some(position) = self.drafts.iter().position(|draft| draft.ty == ty) {
            return Ok(position);
        }

        let name = text.trim_start_matches("crate::").replace(' ', "");
        Ok(self.add_draft(name, ty, vec![text]))
    }

    fn add_draft(&mut self, name: String, ty: Option<Ty>, types: Vec<String>) -> usize {
        let settings = Settings {
            types,
            routines: Vec::new(),
            ..self.settings.clone()
        };
        self.drafts.push(Draft { name, ty, settings });
        self.drafts.len() - 1
    }

    /// Gives a routine to every subject whose type it takes, or else to a new one.
    fn add_routine(&mut self, name: &str) -> Result<()> {
        let krate = self.krate;
        let mut types = self.drafts.iter().filter_map(|draft| draft.ty.as_ref());
        let routine = match names::function(krate, name, types.find_map(Ty::definition)) {
            Ok(routine) => Some(routine),
            Err(_) if self.with.is_some() => None,
            Err(error) => return Err(error),
        };

        let mut is_placed = false;
        for draft in &mut self.drafts {
            let Some(ty) = &draft.ty else { continue };

            // Nothing is known of a helper, so it is taken to be meant for every type.
            if routine.as_ref().is_none_or(|found| takes(krate, found, ty)) {
                draft.settings.routines.push(name.into());
                is_placed = true;
            }
        }
        if is_placed {
            return Ok(());
        }

        let position = match routine.and_then(|routine| self.type_for(&routine)) {
            Some(text) => self.add_type(text)?,
            None => self.add_draft(name.into(), None, Vec::new()),
        };
        self.drafts[position].settings.routines.push(name.into());
        Ok(())
    }

    /// The name of the type that a routine is best tested as part of, if there is one.
    fn type_for(&self, routine: &NamedFunction) -> Option<String> {
        let krate = self.krate;
        if let Some(owner) = krate.owner(routine.id) {
            return Some(type_name(krate, owner));
        }

        let is_checker_given = !self.settings.checkers.is_empty();
        let parameters = parameter_types(krate, routine.id, &routine.given_generics(krate));
        let mut of_the_crate = parameters.iter().filter_map(Ty::definition);
        if let Some(id) = of_the_crate.find(|&id| is_checker_given || has_checker(krate, id)) {
            return Some(type_name(krate, id));
        }

        // The user's checker has to be for something, even if that is only a `Vec<u8>`.
        if is_checker_given {
            return Some(krate.write(parameters.first()?, Style::Stored));
        }
        None
    }

    /// Takes from each subject the checkers that are for another's type.
    fn share_out_checkers(&mut self) -> Result<()> {
        let mut checkers = self.settings.checkers.iter();
        if let Some(closure) = checkers.find(|text| Code::is_closure(text)) {
            let message = format!("--checker `{closure}` could be meant for more than one type");
            return Err(Error::usage(message)
                .help("test one type at a time, or name each as a subject in repok.toml"));
        }

        for draft in &mut self.drafts {
            draft.settings.checkers.retain(|path| {
                let name = checked_type(self.krate, path, self.with);
                let Some(checked) = name.and_then(|name| fill_type(self.krate, &name).ok()) else {
                    // It stays, so that resolving the subject says what is wrong with it.
                    return true;
                };
                let ty = draft.ty.as_ref();
                ty.is_some_and(|ty| ty.definition() == checked.definition())
            });
        }
        Ok(())
    }
}

/// Whether a routine is a method of a type, or a free function with a parameter of it.
fn takes(krate: &Crate, routine: &NamedFunction, ty: &Ty) -> bool {
    if let Some(owner) = krate.owner(routine.id) {
        return ty.definition() == Some(owner);
    }

    let call = Call::of(krate, routine.id, Some(ty), &routine.given_generics(krate));
    call.is_ok_and(|call| call.parameter_types().any(|parameter| parameter == ty))
}

/// The name of the type that the checker at this path takes.
fn checked_type(krate: &Crate, path: &str, with: Option<&str>) -> Option<String> {
    let Ok(checker) = names::function(krate, path, None) else {
        return checked_by_helper(path, with?);
    };
    if let Some(owner) = krate.owner(checker.id) {
        return Some(type_name(krate, owner));
    }

    let parameters = parameter_types(krate, checker.id, &[]);
    Some(match parameters.first()? {
        Ty::User(id, _) => type_name(krate, *id),
        foreign => krate.write(foreign, Style::Stored),
    })
}

/// The same for a checker in the helper file, which is read as a crate by itself.
fn checked_by_helper(path: &str, with: &str) -> Option<String> {
    if let Some((owner, _)) = path.rsplit_once("::") {
        return Some(owner.into());
    }

    let helpers = Crate::parse(with).ok()?;
    let checker = names::function(&helpers, path, None).ok()?;
    let parameters = parameter_types(&helpers, checker.id, &[]);

    let ty = parameters.first()?;
    match ty {
        // Seen from the helper file alone, the crate's own types are foreign too.
        Ty::Foreign(path, _) if ty.as_std().is_none() => path.last().cloned(),
        _ => Some(helpers.write(ty, Style::Stored)),
    }
}
