//! What is under test: one type with its checkers, and the routines that are run on it.

mod calls;
mod checker;
mod code;
mod discover;
mod names;
mod routine;
mod via;

pub use calls::ByCalls;
pub use checker::Checker;
pub use code::Code;
pub use discover::split;
pub(crate) use routine::Call;
pub use routine::{Parameter, Passing, Routine};

use repok_model::settings::Settings;
use repok_model::{Error, Result};
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FileId, FunctionId, ModuleId, ROOT, syntax};
use std::collections::BTreeSet;
use std::path::Path;

/// The folder of the working copy that holds the user's code from flags.
pub const HELPER_FOLDER: &str = ".repok";

pub struct Subject {
    /// The type under test. A subject of free functions may have none.
    pub ty: Option<Ty>,
    /// The module that generated code is added to.
    pub home: ModuleId,
    pub checkers: Vec<Checker>,
    pub calls: Option<ByCalls>,
    /// Each type that values are needed of. If the subject has a type, it is the first.
    pub inputs: Vec<Input>,
    pub routines: Vec<Routine>,
    /// The routines that cannot be tested, each with the reason.
    pub skipped: Vec<(String, String)>,
    pub observe: Option<Code>,
    /// The user's `--with` file.
    pub with: Option<FileId>,
    /// Whether the user named the routines, so that skipping one is an error.
    pub named_routines: bool,
}

pub struct Input {
    pub ty: Ty,
    /// Positions in [`Subject::checkers`].
    pub checkers: Vec<usize>,
}

impl Subject {
    /// Resolves settings that [`split`] gave. `with` is the text of their helper file.
    /// The user's helpers and closures are added to the crate.
    pub fn resolve(krate: &mut Crate, settings: &Settings, with: Option<String>) -> Result<Subject> {
        let ty = settings.types.first().map(|name| names::fill_type(krate, name)).transpose()?;
        let named = settings.routines.iter().chain(&settings.checkers);
        let home = match &ty {
            Some(Ty::User(id, _)) => krate[*id].declared.module,
            _ => named
                .filter_map(|name| names::function(krate, name, None).ok())
                .map(|(id, _)| krate[id].declared.module)
                .next()
                .unwrap_or(ROOT),
        };
        let with = with
            .map(|text| krate.add_helpers(home, &Path::new(HELPER_FOLDER).join("with.rs"), text))
            .transpose()?;
        via::declare(krate, home, &settings.bounds)?;
        let mut subject = Subject {
            ty: None,
            home,
            checkers: Vec::new(),
            calls: None,
            inputs: Vec::new(),
            routines: Vec::new(),
            skipped: Vec::new(),
            observe: settings
                .observe
                .as_ref()
                .map(|code| Code::parse(krate, home, "--observe", code))
                .transpose()?,
            with,
            named_routines: !settings.routines.is_empty(),
        };
        if let Some(ty) = ty {
            // The helpers may be the first code that compares a parameter.
            let ty = settings.types.first().map_or(Ok(ty), |name| names::fill_type(krate, name))?;
            subject.checkers = checker::resolve(krate, home, &ty, &settings.checkers)?;
            let has_precondition =
                settings.pre.is_some() || settings.routine.values().any(|each| each.pre.is_some());
            let is_checked = !subject.checkers.is_empty() || has_precondition;
            subject.calls = calls::choose(krate, &ty, settings, is_checked)?;
            if !is_checked && subject.calls.is_none() {
                return Err(checker::missing(krate, &ty));
            }
            subject.inputs.push(Input { ty: ty.clone(), checkers: (0..subject.checkers.len()).collect() });
            subject.ty = Some(ty);
        }
        if let Some(observe) = &subject.observe {
            observe.expect_parameters(&["value".into()])?;
        }
        routine::resolve_all(krate, &mut subject, settings)?;
        Ok(subject)
    }

    /// The position in [`Subject::inputs`] of a type, which is added with the checkers that its name finds.
    fn input(&mut self, krate: &Crate, ty: &Ty) -> usize {
        self.inputs.iter().position(|input| input.ty == *ty).unwrap_or_else(|| {
            let first = self.checkers.len();
            self.checkers.extend(checker::by_name(krate, ty));
            self.inputs.push(Input { ty: ty.clone(), checkers: (first..self.checkers.len()).collect() });
            self.inputs.len() - 1
        })
    }

    pub fn checker_functions(&self) -> BTreeSet<FunctionId> {
        self.checkers.iter().map(|checker| checker.function).collect()
    }

    /// The functions that the checkers may enter.
    pub fn reached_by_checkers(&self, krate: &Crate) -> BTreeSet<FunctionId> {
        reached(krate, self.checker_functions())
    }

    /// The functions that the routines may enter.
    pub fn reached_by_routines(&self, krate: &Crate) -> BTreeSet<FunctionId> {
        reached(krate, self.routines.iter().map(|routine| routine.function).collect())
    }

    /// The error for a subject that has nothing to run.
    pub fn no_routine(&self, krate: &Crate) -> Error {
        let name = self.ty.as_ref().map(|ty| krate.write(ty, Style::Short)).unwrap_or_default();
        let reasons: String =
            self.skipped.iter().map(|(routine, why)| format!("\n  {routine}: {why}")).collect();
        Error::usage(format!("`{name}` has no public method that can be tested{reasons}"))
            .help("name a function with --routine; private and free functions will do")
    }
}

fn reached(krate: &Crate, roots: BTreeSet<FunctionId>) -> BTreeSet<FunctionId> {
    let mut names = BTreeSet::new();
    for &root in &roots {
        syntax::identifiers(quote::ToTokens::to_token_stream(&krate[root].signature), &mut names);
        names.extend(krate.owner(root).map(|owner| krate[owner].declared.name.clone()));
    }
    krate.mentioned(names)
}
