//! The subject whose routines are calls that the crate's own tests make.
//!
//! Only plain arguments are changed: numbers, characters, texts, and lists of those. A value of one of
//! the crate's types stays as the test has built it, so no invariant is broken.

use super::{Routine, Skipped, Subject};
use repok_api::call::{Call, Parameter, Passing};
use repok_api::functions::shipped_functions;
use repok_api::offer::Offer;
use repok_api::paths::Viewpoint;
use repok_model::settings::{Settings, Start};
use repok_source::ty::{Coverage, Generics, Ty};
use repok_source::{Crate, FunctionId, ROOT, TestFunction};
use std::collections::BTreeSet;

pub struct MidRun {
    /// Positions in [`Crate::tests`].
    pub tests: Vec<usize>,
    pub watched: Vec<Watched>,
}

/// A function whose calls may be started from.
pub struct Watched {
    pub function: FunctionId,
    call: Call,
    /// Those that can be changed.
    pub parameters: Vec<Parameter>,
}

impl Subject {
    /// It has no routines until it is given [starts](Subject::start_from).
    pub fn mid_run(krate: &Crate, is_wanted: impl Fn(FunctionId) -> bool) -> Subject {
        let mut subject = Subject::empty(ROOT, &Settings::default());
        subject.coverage = Coverage::Drawn;

        let offer = Offer::new(krate, Viewpoint::Inside(ROOT), BTreeSet::new());
        let mut watched = Vec::new();
        for function in shipped_functions(krate).filter(|&id| is_wanted(id)) {
            match Watched::of(krate, &offer, function) {
                Ok(it) => watched.push(it),
                Err(reason) => subject.skipped.push(Skipped {
                    function,
                    routine: krate.short_name(function),
                    reason,
                }),
            }
        }

        let tests = (0..krate.tests.len()).filter(|&it| is_passing_test(&krate.tests[it]));
        subject.midrun = Some(MidRun {
            tests: tests.collect(),
            watched,
        });
        subject
    }

    /// Adds the routine of a call. False if the crate has no such test, or no such function.
    pub fn start_from(&mut self, krate: &Crate, start: Start) -> bool {
        let Some(midrun) = &self.midrun else {
            return false;
        };
        let Some((_, watched)) = midrun.locate(krate, &start) else {
            return false;
        };

        let watched = &midrun.watched[watched];
        let function = watched.function;
        let call = watched.call.clone();
        let changed = Call::taking(watched.parameters.clone());
        let parameters = self.parameters_of(krate, &changed);
        self.routines.push(Routine {
            start: Some(start),
            ..Routine::drawn(krate, function, call, parameters)
        });
        true
    }
}

impl MidRun {
    /// The positions of a start's test and of its function.
    pub fn locate(&self, krate: &Crate, start: &Start) -> Option<(usize, usize)> {
        let is_test = |&test: &usize| krate.path(&krate.tests[test].declared) == start.test;
        let is_function = |it: &Watched| MidRun::name(krate, it.function) == start.function;
        let test = self.tests.iter().position(is_test)?;
        Some((test, self.watched.iter().position(is_function)?))
    }

    /// What a [`Start`] calls a function. Two impls of one type may have methods of one name.
    pub fn name(krate: &Crate, function: FunctionId) -> String {
        let module = &krate[krate[function].declared.module].declared;
        format!(
            "{} in {}",
            krate.distinct_name(function),
            krate.path(module)
        )
    }
}

impl Watched {
    /// The error says why the function is not watched.
    fn of(krate: &Crate, offer: &Offer, function: FunctionId) -> Result<Watched, String> {
        let declared = &krate[function].declared;
        if declared.is_expanded {
            return Err("a macro declares it".into());
        }
        let call = offer.call(function)?;

        let mut parameters = Vec::new();
        for (input, parameter) in krate[function]
            .signature
            .inputs
            .iter()
            .zip(&call.parameters)
        {
            let syn::FnArg::Typed(input) = input else {
                continue;
            };

            // With no generics, a parameter that has any comes out as another type.
            let written = krate.lower(declared.module, &input.ty, &Generics::new());
            let is_named = matches!(&*input.pat, syn::Pat::Ident(name) if name.by_ref.is_none());
            if is_named && parameter.passing != Passing::Mutable && is_plain(written.dereferenced())
            {
                // A drawn `&str` lives for ever, which the one that it stands for need not.
                let is_text = parameter.ty == Ty::Str.borrowed();
                parameters.push(Parameter {
                    passing: Passing::Value,
                    ty: if is_text {
                        repok_api::build::string()
                    } else {
                        parameter.ty.clone()
                    },
                    ..parameter.clone()
                });
            }
        }

        if parameters.is_empty() {
            return Err("it takes no number, character or text".into());
        }
        Ok(Watched {
            function,
            call,
            parameters,
        })
    }
}

fn is_plain(ty: &Ty) -> bool {
    match (ty, ty.as_std()) {
        (Ty::Scalar(_) | Ty::Str, _) | (_, Some(("String", []))) => true,
        (Ty::Slice(item), _) => is_owned_and_plain(item),
        (Ty::Tuple(items), _) => !items.is_empty() && items.iter().all(is_owned_and_plain),
        (_, Some(("Vec" | "Option", [item]))) => is_owned_and_plain(item),
        _ => false,
    }
}

fn is_owned_and_plain(ty: &Ty) -> bool {
    !matches!(ty, Ty::Str | Ty::Slice(_)) && is_plain(ty)
}

/// Whether a plain `cargo test` runs it, and expects it to return.
fn is_passing_test(test: &TestFunction) -> bool {
    let has = |name: &str| test.attributes.iter().any(|it| it.path().is_ident(name));
    has("test")
        && !has("ignore")
        && !has("should_panic")
        && test.declared.is_active
        && !test.declared.is_expanded
}
