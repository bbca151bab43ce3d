//! Explains to the user why a part of the glue did not compile.
//!
//! A site that the compiler has pushed to its last form is a stub. The build then succeeds, and the
//! patch keeps the compiler's message.

use super::Glue;
use crate::layout::check_buildable;
use crate::subject::Subject;
use repok_model::{Error, Result};
use repok_source::Crate;
use repok_source::patch::{Patch, SiteId};
use repok_source::ty::{Style, Ty};

/// The steps in making one type that did not compile, by their positions.
pub struct UnbuiltSteps<'a> {
    pub ty: &'a Ty,
    pub constructors: Vec<usize>,
    pub methods: Vec<usize>,
}

impl Glue {
    /// For each type that sequences of calls make.
    pub fn unbuilt_steps(&self, patch: &Patch) -> Vec<UnbuiltSteps<'_>> {
        let unbuilt = |sites: &[SiteId]| {
            let positions = 0..sites.len();
            positions
                .filter(|&position| patch.is_at_last_form(sites[position]))
                .collect()
        };

        let types = self.sites.steps.iter();
        types
            .map(|steps| UnbuiltSteps {
                ty: &steps.ty,
                constructors: unbuilt(&steps.constructors),
                methods: unbuilt(&steps.methods),
            })
            .collect()
    }

    /// Fails if a checker, or code from a flag, did not compile.
    pub fn check_code(&self, patch: &Patch) -> Result<()> {
        for code in &self.sites.user_code {
            if patch.is_at_last_form(code.site) {
                let message = patch.error(code.site).unwrap_or_default();
                return Err(bad_code(&code.description, message));
            }
        }
        Ok(())
    }

    /// Why values of an input cannot be built, if the compiler found that they cannot.
    pub fn input_error(
        &self,
        krate: &Crate,
        subject: &Subject,
        input: usize,
        patch: &Patch,
    ) -> Option<Error> {
        let site = *self.sites.inputs.get(input)?;
        if !patch.is_at_last_form(site) {
            return None;
        }

        // If an impl failed, the input's own message says only that the impl is missing.
        let sites = self.sites.shapes.iter().chain([&site]);
        let messages: Vec<&str> = sites.filter_map(|&site| patch.error(site)).collect();

        // The likeliest cause is another crate's type, which was assumed to have a `Default`.
        let ty = &subject.inputs[input].ty;
        let name = krate.write(ty, Style::Short);
        let defaults = check_buildable(krate, ty, &name).ok()?.findings.defaults;
        let named = defaults.iter().find(|(_, ty)| is_named(ty, &messages));
        if let Some((place, foreign)) = named.or(defaults.first()) {
            return Some(place.unbuildable(format!(
                "`{}` is another crate's type and has no `Default`",
                krate.write(foreign, Style::Short)
            )));
        }

        let message = messages.first().copied().unwrap_or_default();
        let help = "fill its generics with types that meet their bounds, as in --type 'Tree<u8>'; \
                    a packed struct cannot be built";
        Some(Error::usage(format!("cannot build values of `{name}`: {message}")).help(help))
    }

    /// Why a routine cannot be run, if the compiler found that it cannot.
    pub fn routine_error(
        &self,
        krate: &Crate,
        subject: &Subject,
        number: usize,
        patch: &Patch,
    ) -> Option<Error> {
        let routine = &subject.routines[number];
        for parameter in &routine.parameters {
            if let Some(error) = self.input_error(krate, subject, parameter.input, patch) {
                return Some(error);
            }
        }

        let site = self.sites.routines[number];
        if !patch.is_at_last_form(site) {
            return None;
        }
        let message = patch.error(site)?;

        // The call and its postcondition share a site, and the user's code is the likelier cause.
        if let Some(post) = &routine.post {
            let description = format!("--post `{}` for `{}`", post.text, routine.name);
            return Some(bad_code(&description, message));
        }

        let help = format!(
            "fill its generics, as in --routine '{}::<u8>', or those of its type with --type",
            routine.name
        );
        let error = Error::usage(format!("calling it does not compile: {message}"))
            .at(krate.location(&krate[routine.function].declared))
            .help(help);
        Some(error)
    }
}

/// Whether any of the compiler's messages names this type of another crate.
fn is_named(ty: &Ty, messages: &[&str]) -> bool {
    let Ty::Foreign(path, _) = ty else {
        return false;
    };
    let name = &path[path.len() - 1];
    messages.iter().any(|message| message.contains(name))
}

fn bad_code(description: &str, message: &str) -> Error {
    Error::usage(format!("{description} does not compile: {message}")).help(
        "it is compiled in the type's module and takes references; \
         a checker or a condition returns `bool`, `()` or a `Result`",
    )
}
