//! Refuses a file of tests that could not see the fields that it names.

use crate::{Case, Setting};
use repok_generator::layout::{check_buildable, check_callable};
use repok_model::{Error, Result};
use repok_source::TypeId;
use repok_source::ty::{Coverage, Ty};
use std::collections::BTreeSet;

/// `shown` are the types whose fields the file's helpers read.
pub(crate) fn check_fields(
    setting: Setting,
    cases: &[Case],
    shown: &BTreeSet<TypeId>,
) -> Result<()> {
    let krate = setting.krate;
    let built = built_by_fields(setting, cases)?;

    match built.union(shown).find(|&&id| hides_fields(setting, id)) {
        Some(&id) => Err(hidden_fields_error(setting, id).at(krate.location(&krate[id].declared))),
        None => Ok(()),
    }
}

/// The types whose fields the inputs of these cases may name.
fn built_by_fields(setting: Setting, cases: &[Case]) -> Result<BTreeSet<TypeId>> {
    let Setting { krate, subject, .. } = setting;
    let mut types = BTreeSet::new();

    // A drawn value is made only in ways that its test can see.
    if subject.coverage == Coverage::Drawn {
        return Ok(types);
    }

    let mut met = BTreeSet::new();
    for case in cases {
        for parameter in &subject.routines[case.routine].parameters {
            if !met.insert((parameter.input, case.is_public)) {
                continue;
            }

            let ty = &subject.inputs[parameter.input].ty;
            let layout = match &subject.reach {
                Some(calls) if case.is_public && subject.ty.as_ref() == Some(ty) => {
                    check_callable(krate, ty, calls)?
                }
                _ => check_buildable(krate, ty, "")?,
            };
            types.extend(layout.findings.types);
        }
    }
    Ok(types)
}

/// Whether a type has fields that cannot be named where the file will stand.
fn hides_fields(setting: Setting, id: TypeId) -> bool {
    let Setting { krate, subject, .. } = setting;
    let variants = krate[id].variants().iter();
    let mut fields = variants.flat_map(|variant| &variant.fields);
    if setting.library.is_some() {
        return fields.any(|field| !field.is_public);
    }

    // A module sees all that is private to the modules above it.
    let mut above = krate.ancestors(subject.home);
    let is_above = above.any(|module| module == krate[id].declared.module);
    !is_above && fields.any(|field| field.is_private)
}

fn hidden_fields_error(setting: Setting, id: TypeId) -> Error {
    let name = &setting.krate[id].declared.name;
    if setting.library.is_none() {
        let message = format!(
            "tests in one module cannot see the private fields of both the subject and `{name}`"
        );
        let help = "make those fields `pub(crate)`, or replay the suite with `repok test`";
        return Error::usage(message).help(help);
    }

    let message = format!(
        "a file in `tests` cannot see the private fields of `{name}`; \
         these tests must be a module of the crate"
    );
    let other_way = match setting.subject.ty {
        Some(Ty::User(subject, _)) if subject == id => {
            "keep only those that calls reach, with --style calls".into()
        }
        _ => format!("generate with --bound '{name}=via({name}::new)'"),
    };
    let help = format!("write them below `src`, as in -o src/exported.rs; or {other_way}");
    Error::usage(message).help(help)
}
