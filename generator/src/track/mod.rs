//! Tracks what a checker reads, so that the search can skip the candidates that it could not tell
//! apart.
//!
//! # Why
//!
//! Suppose that a checker looks at `tree.size`, then at `tree.root`, and rejects the tree. It would
//! reject every tree that agrees in those two fields, whatever its keys and its other nodes are. A
//! search that knows which fields were read skips all of those at once.
//!
//! # How
//!
//! Each use of a field in the working copy is wrapped in a call that gives back the same place:
//!
//! ```text
//! self.size == 0     becomes     (*__repok::read::contents(&self.size)) == 0
//! ```
//!
//! The runtime looks up the address, and so learns which part of the candidate is read. An address
//! outside the candidate is ignored. So no types need be known here: whatever has the name of a
//! field is wrapped, and a namesake in another type does no harm.
//!
//! A read covers its place down to the next *sealed* type, and stops there. A type is sealed if
//! only tracked code can see its fields, so that each of them is sure to be reported where it is
//! used. Reading `self.root`, an `Option<Box<Node>>`, reads whether there is a node, but not the
//! node's key. A type that is not sealed is *open*: it is read whole, with whatever holds it.
//!
//! # When that fails
//!
//! A read that goes unreported makes the search skip valid values, and nobody would notice. A read
//! too many only makes it slower. So whatever cannot be tracked counts as reading more:
//!
//! 1. A wrapper that does not compile moves on to a coarser form, if it has one.
//! 2. If none is left, or the function does something that cannot be followed, then the function's
//!    *guard* is switched on. That is a statement at its start which reports that everything is
//!    read. Candidates on which the function is not called are still pruned.
//! 3. If not even the guard can be added, there is a *blind spot*, and nothing may be pruned.
//!
//! | Module | Job |
//! |---|---|
//! | `sealing` | Decides which types are sealed |
//! | `derives` | Replaces the derived impls, whose reads are not in the source |
//! | `constants` | Rewrites the patterns that cannot do without those derives |
//! | `reads` | Finds the reads in a function |
//! | `patterns` | Finds those that a pattern makes |
//! | `wrappers` | Writes the text around a read |
//! | `resuming` | Prepares a checker to be left and continued in the middle |

mod constants;
mod derives;
mod patterns;
mod reads;
mod resuming;
mod sealing;
mod wrappers;

use crate::glue::Glue;
use crate::subject::Subject;
use repok_model::Location;
use repok_source::patch::{Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::{Crate, FunctionId, RUNTIME, TypeId, form};
use std::collections::{BTreeMap, BTreeSet};
use wrappers::Mode;

/// How a crate's reads were tracked. What came of it depends on which sites compiled, so the
/// methods take the patch as the build left it.
pub struct Tracking {
    /// The types that may be sealed, each with the site of its tracked impls if it needs them.
    sealed: BTreeMap<TypeId, Option<SiteId>>,
    /// Why the other types are open.
    open: Vec<Untracked>,
    guards: BTreeMap<FunctionId, Guard>,
    /// The functions that cannot be resumed, each with the name of the state that it uses.
    stateful: BTreeMap<FunctionId, String>,
}

/// A place where the search has to assume that more is read than may be.
#[derive(Clone)]
pub struct Untracked {
    pub location: Location,
    pub why: String,
}

/// The site at the start of a function. Its first form is empty, and its second reads everything.
struct Guard {
    site: SiteId,
    /// Whether a checker may call the function, and the function may read the candidate.
    is_needed: bool,
    /// Why the guard was on before anything was compiled, if it was.
    cause: Option<Untracked>,
}

impl Tracking {
    /// Tracks the reads of the glue's types in all that the subject's checkers may call.
    pub fn add(editor: &mut Editor, subject: &Subject, glue: &Glue) -> Tracking {
        let mut tracking = Tracking {
            sealed: BTreeMap::new(),
            open: Vec::new(),
            guards: BTreeMap::new(),
            stateful: BTreeMap::new(),
        };

        // It is not known which functions call a derived impl, so any that changes may.
        let changing = subject.reached_while_changing(editor.krate);
        let derive_mode = if changing.is_empty() {
            Mode::Reading
        } else {
            Mode::Changing
        };
        for &id in &glue.types {
            tracking.seal(editor, id, derive_mode);
        }

        let replaced = tracking.sealed.iter().filter(|(_, impls)| impls.is_some());
        constants::compare_in_guards(editor, replaced.map(|(&id, _)| id));

        tracking.add_functions(editor, subject, glue, &changing);
        tracking
    }

    /// The types whose fields are read one by one.
    pub fn sealed(&self, patch: &Patch) -> BTreeSet<TypeId> {
        self.sealed
            .iter()
            .filter(|(_, impls)| impls.is_none_or(|site| patch.is_intact(site)))
            .map(|(&id, _)| id)
            .collect()
    }

    /// The types whose fields are all read together.
    pub fn open_types(&self, krate: &Crate, patch: &Patch) -> Vec<Untracked> {
        let still_sealed = self.sealed(patch);
        let mut open = self.open.clone();
        for &id in self.sealed.keys() {
            if !still_sealed.contains(&id) {
                let why = "its derived impls cannot be replaced";
                let error = self.sealed[&id].and_then(|site| patch.error(site));
                let why = match error {
                    Some(error) => format!("{why}, which gave the error \"{error}\""),
                    None => why.into(),
                };
                open.push(sealing::open_type(krate, id, &why));
            }
        }
        open
    }

    /// A function that could be neither tracked nor guarded. With one, nothing may be pruned.
    pub fn blind_spot(&self, krate: &Crate, patch: &Patch) -> Option<Untracked> {
        let (&function, _) = self
            .guards
            .iter()
            .find(|(_, guard)| guard.is_needed && !patch.is_present(guard.site))?;
        let why = format!(
            "`{}` has to stay a `const fn`, so its reads cannot be seen",
            krate.short_name(function)
        );
        Some(Untracked::in_function(krate, function, why))
    }

    /// Why a function that a search reported cannot be resumed.
    pub fn explain_state(&self, krate: &Crate, function: u32) -> Option<String> {
        let function = FunctionId(function as usize);
        let state = self.stateful.get(&function)?;
        Some(format!("`{}` uses `{state}`", krate.short_name(function)))
    }

    /// Why a function that a search reported as entered is not tracked.
    pub fn explain(&self, krate: &Crate, patch: &Patch, function: u32) -> Option<Untracked> {
        let function = FunctionId(function as usize);
        let guard = self.guards.get(&function)?;
        let cause = guard.cause.clone().unwrap_or_else(|| {
            let error = patch.error(guard.site).unwrap_or_default();
            let why = format!("tracking one of its reads gave the error \"{error}\"");
            Untracked::in_function(krate, function, why)
        });

        let name = krate.short_name(function);
        Some(Untracked {
            location: cause.location,
            why: format!("`{name}` counts as reading everything: {}", cause.why),
        })
    }

    fn seal(&mut self, editor: &mut Editor, id: TypeId, mode: Mode) {
        let krate = editor.krate;
        let variants = krate[id].variants();
        if variants.iter().all(|variant| variant.fields.is_empty()) {
            return;
        }

        let is_newtype = matches!(variants, [only] if only.fields.len() == 1);
        match sealing::why_open(krate, id) {
            None => {
                self.sealed.insert(id, derives::replace(editor, id, mode));
            }
            // A newtype has no fields to tell apart, so there is nothing to warn of.
            Some(_) if is_newtype => {}
            Some(untracked) => self.open.push(untracked),
        }
    }

    /// Guards every function, and tracks those that a checker may call. `changing` are the
    /// functions that may run while a routine changes the candidate.
    fn add_functions(
        &mut self,
        editor: &mut Editor,
        subject: &Subject,
        glue: &Glue,
        changing: &BTreeSet<FunctionId>,
    ) {
        let krate = editor.krate;
        let types = reads::CandidateTypes::of(krate, glue);
        let state = resuming::OutsideState::of(krate);
        let reached = subject.reached_by_checkers(krate);
        for function in krate.function_ids() {
            if !krate[function].declared.is_active {
                continue;
            }

            let everything = format!("{RUNTIME}::read::everything({});", function.0);
            let site = editor.on_entry(function, vec![form![], form![everything]]);

            // Calls are found by name, so some are missed. The guard of a function that no checker
            // seems to call is therefore on.
            let mut guard = Guard {
                site,
                is_needed: false,
                cause: None,
            };
            if reached.contains(&function) {
                if let Some(name) = resuming::prepare(editor, function, &state) {
                    self.stateful.insert(function, name);
                }

                let mode = if changing.contains(&function) {
                    Mode::Changing
                } else {
                    Mode::Reading
                };
                let first_read = editor.patch.next_id();
                guard.cause = reads::track(editor, function, site, &types, mode);
                guard.is_needed = guard.cause.is_some() || editor.patch.next_id() != first_read;
            } else {
                let why = "no checker names it".into();
                guard.cause = Some(Untracked::in_function(krate, function, why));
            }

            if guard.cause.is_some() {
                editor.patch.demote(site);
            }
            self.guards.insert(function, guard);
        }
    }
}

impl Untracked {
    fn in_function(krate: &Crate, function: FunctionId, why: String) -> Untracked {
        let location = krate.location(&krate[function].declared);
        Untracked { location, why }
    }
}
