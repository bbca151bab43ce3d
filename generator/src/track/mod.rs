//! Tracks what a checker reads, so that the search can skip the candidates that it could not tell apart.
//!
//! The fields of a *sealed* type can be seen only by the crate's own code, so each use of a field is a site
//! that reads it, down to the next sealed type. Whatever cannot be tracked reads more, never less: a type
//! that is not sealed is read with what holds it, and an untracked function reads the whole candidate.

mod derives;
mod patterns;
mod reads;
mod resuming;

use crate::glue::Glue;
use crate::subject::Subject;
use repok_model::Location;
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::{Crate, FunctionId, RUNTIME, TypeId, form};
use std::collections::{BTreeMap, BTreeSet};

pub struct Tracking {
    /// The types that may be sealed, each with the site of its tracked impls if it needs them.
    sealed: BTreeMap<TypeId, Option<SiteId>>,
    open: Vec<Untracked>,
    functions: BTreeMap<FunctionId, Guard>,
    /// The functions that cannot be resumed, each with what it names.
    stateful: BTreeMap<FunctionId, String>,
}

/// The site that makes a function read everything on entry, once it has left its first form.
struct Guard {
    site: SiteId,
    /// Whether the function has reads that matter.
    reads: bool,
    cause: Option<Untracked>,
}

/// A place where the search has to assume that more is read than may be.
#[derive(Clone)]
pub struct Untracked {
    pub location: Location,
    pub why: String,
}

impl Tracking {
    /// Tracks the reads of the glue's types in all that the subject's checkers may call.
    pub fn add(editor: &mut Editor, subject: &Subject, glue: &Glue) -> Tracking {
        let (krate, types) = (editor.krate, &glue.types);
        let changing = subject.reached_while_changing(krate);
        let mut tracking = Tracking {
            sealed: BTreeMap::new(),
            open: Vec::new(),
            functions: BTreeMap::new(),
            stateful: BTreeMap::new(),
        };
        for &id in types.iter().filter(|&&id| {
            krate[id]
                .variants()
                .iter()
                .any(|variant| !variant.fields.is_empty())
        }) {
            match leak(krate, id) {
                // A newtype has no fields to tell apart.
                Some(_) if matches!(krate[id].variants(), [only] if only.fields.len() == 1) => {}
                Some(untracked) => tracking.open.push(untracked),
                None => drop(
                    tracking
                        .sealed
                        .insert(id, derives::replace(editor, id, !changing.is_empty())),
                ),
            }
        }
        let names = reads::Names::of(krate, glue);
        let state = resuming::State::of(krate);
        let reached = subject.reached_by_checkers(krate);
        for function in krate
            .function_ids()
            .filter(|&id| krate[id].declared.is_active)
        {
            let site = editor.on_entry(
                function,
                vec![
                    form![],
                    form![format!("{RUNTIME}::read::everything({});", function.0)],
                ],
            );
            if reached.contains(&function) {
                tracking.stateful.extend(
                    resuming::prepare(editor, function, &state).map(|name| (function, name)),
                );
            }
            let first = editor.patch.next_id();
            let cause = if reached.contains(&function) {
                reads::track(editor, function, site, &names, changing.contains(&function))
            } else {
                Some(Untracked {
                    location: krate.location(&krate[function].declared),
                    why: "no checker names it".into(),
                })
            };
            if cause.is_some() {
                editor.patch.demote(site);
            }
            let reads =
                reached.contains(&function) && (cause.is_some() || editor.patch.next_id() != first);
            tracking
                .functions
                .insert(function, Guard { site, reads, cause });
        }
        tracking
    }

    pub fn sealed(&self, patch: &Patch) -> BTreeSet<TypeId> {
        self.sealed
            .iter()
            .filter(|(_, impls)| impls.is_none_or(|site| patch.is_intact(site)))
            .map(|(&id, _)| id)
            .collect()
    }

    /// The types whose fields are all read together.
    pub fn open_types(&self, krate: &Crate, patch: &Patch) -> Vec<Untracked> {
        let sealed = self.sealed(patch);
        let lost = self
            .sealed
            .keys()
            .filter(|id| !sealed.contains(id))
            .map(|&id| open(krate, id, "its derived impls cannot be replaced"));
        self.open.iter().cloned().chain(lost).collect()
    }

    /// A function that could be neither tracked nor guarded. With one, nothing may be pruned.
    pub fn blind_spot(&self, krate: &Crate, patch: &Patch) -> Option<Untracked> {
        let (&function, _) = self
            .functions
            .iter()
            .find(|(_, guard)| guard.reads && !patch.is_present(guard.site))?;
        let why = format!(
            "`{}` has to stay a `const fn`, so its reads cannot be seen",
            krate.short_name(function)
        );
        Some(Untracked {
            location: krate.location(&krate[function].declared),
            why,
        })
    }

    /// Why a function that a search reported cannot be resumed.
    pub fn explain_state(&self, krate: &Crate, function: u32) -> Option<String> {
        let function = FunctionId(function as usize);
        Some(format!(
            "`{}` uses `{}`",
            krate.short_name(function),
            self.stateful.get(&function)?
        ))
    }

    /// Why a function that a search reported as entered is not tracked.
    pub fn explain(&self, krate: &Crate, patch: &Patch, function: u32) -> Option<Untracked> {
        let function = FunctionId(function as usize);
        let guard = self.functions.get(&function)?;
        let Untracked { location, why } = guard.cause.clone().unwrap_or_else(|| Untracked {
            location: krate.location(&krate[function].declared),
            why: format!(
                "tracking one of its reads gave the error \"{}\"",
                patch.error(guard.site).unwrap_or_default()
            ),
        });
        Some(Untracked {
            location,
            why: format!(
                "`{}` counts as reading everything: {why}",
                krate.short_name(function)
            ),
        })
    }
}

fn open(krate: &Crate, id: TypeId, why: &str) -> Untracked {
    let declared = &krate[id].declared;
    Untracked {
        location: krate.location(declared),
        why: format!(
            "the fields of `{}` count as read together: {why}",
            declared.name
        ),
    }
}

/// Why code other than the crate's tracked functions may see a type's fields, if it may.
fn leak(krate: &Crate, id: TypeId) -> Option<Untracked> {
    if krate.implements(id, "Copy") {
        return Some(open(
            krate,
            id,
            "it is `Copy`, and a copy is read at another address",
        ));
    }
    if let Some(name) = derives::unknown(krate, id) {
        return Some(open(
            krate,
            id,
            &format!("`#[derive({name})]` may read them"),
        ));
    }
    if let Some((location, why)) = krate
        .unread
        .iter()
        .find(|(_, why)| !why.contains("!`") || why.contains("`include!`"))
    {
        return Some(Untracked {
            location: location.clone(),
            ..open(krate, id, why)
        });
    }
    let definition = &krate[id];
    let fields = definition
        .variants()
        .iter()
        .flat_map(|variant| &variant.fields)
        .map(|field| &field.name);
    let names: Vec<&String> = fields
        .chain(
            definition
                .variants()
                .iter()
                .flat_map(|variant| &variant.name),
        )
        .collect();
    krate
        .macros
        .iter()
        .filter(|call| call.defines.is_none())
        .find_map(|call| {
            let mut words = call.identifiers.clone();
            words.insert(call.calls.clone());
            let mut definitions: Vec<_> = krate
                .macros
                .iter()
                .filter(|each| each.defines.is_some())
                .collect();
            while let Some(used) = definitions.iter().position(|each| {
                each.defines
                    .as_ref()
                    .is_some_and(|name| words.contains(name))
            }) {
                words.extend(definitions.swap_remove(used).identifiers.iter().cloned());
            }
            let may_read = words.contains(&definition.declared.name)
                || (words.contains("fn") && names.iter().any(|name| words.contains(*name)));
            let why = format!("the code in `{}` may read them", call.calls);
            may_read.then(|| Untracked {
                location: call.location.clone(),
                ..open(krate, id, &why)
            })
        })
}
