//! Finds a type's checkers, by the user's word or by their names.

use crate::call::{Call, Passing};
use crate::code::{Code, HELPER_FOLDER};
use crate::names;
use repok_model::{Error, Result};
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, FunctionId, ModuleId, RUNTIME};
use std::path::Path;

/// What checkers are called, in lower case and without underscores.
const NAMES: &str = "repok isvalid validate checkinvariants checkinvariant invariant invariants invariantsok checkrep \
    assertvalid assertvalidstate assertinvariants assertinvariant verifyinvariants checkconsistency isconsistent \
    iswellformed wellformed checkintegrity assertintegrity sanitycheck checkvalid checkvalidity";

#[derive(Clone)]
pub struct Checker {
    /// As the user would write it.
    pub name: String,
    /// A closure has become a function of the helpers.
    pub function: FunctionId,
    /// The expression that names the function.
    pub callee: String,
    pub passing: Passing,
    pub closure: Option<Code>,
}

pub fn has_checker_name(name: &str) -> bool {
    let name = name.replace('_', "").to_lowercase();
    NAMES.split_whitespace().any(|known| known == name)
}

/// Whether a function is taken for a checker without being named: one parameter, and an answer.
pub fn looks_like_one(krate: &Crate, id: FunctionId) -> bool {
    let function = &krate[id];
    let answers = match &function.signature.output {
        syn::ReturnType::Default => true,
        syn::ReturnType::Type(_, ty) => {
            let ty = krate.lower(function.declared.module, ty, &Default::default());
            ty == Ty::Scalar("bool".into())
                || matches!(&ty, Ty::Foreign(path, _) if path[path.len() - 1] == "Result")
        }
    };
    function.declared.is_active
        && has_checker_name(&function.declared.name)
        && function.signature.inputs.len() == 1
        && answers
}

pub fn by_name(krate: &Crate, ty: &Ty) -> Vec<Checker> {
    let candidates = krate
        .function_ids()
        .filter(|&id| matches!(ty, Ty::User(..)) && looks_like_one(krate, id));
    candidates
        .filter_map(|id| of_function(krate, ty, id, krate.short_name(id)).ok())
        .collect()
}

/// `first` is the position that the first will have among the subject's checkers.
pub fn resolve(
    krate: &mut Crate,
    home: ModuleId,
    ty: &Ty,
    given: &[String],
    first: usize,
) -> Result<Vec<Checker>> {
    if given.is_empty() {
        return Ok(by_name(krate, ty));
    }
    let mut checkers = Vec::new();
    for (number, text) in (first..).zip(given) {
        if !Code::is_closure(text) {
            let owner = if let Ty::User(id, _) = ty {
                Some(*id)
            } else {
                None
            };
            checkers.push(of_function(
                krate,
                ty,
                names::function(krate, text, owner)?.0,
                text.clone(),
            )?);
            continue;
        }
        // As a function of the crate, the closure has its reads tracked and its decisions probed.
        let code = Code::parse(krate, home, "--checker", text)?;
        code.expect_parameters(&["value".into()])?;
        let callee = format!("__repok_checker_{number}");
        let output = if code.output().is_empty() {
            format!("-> impl {RUNTIME}::trial::Answer")
        } else {
            code.output().into()
        };
        let (ty, body) = (
            krate.write(ty, Style::Generated),
            code.inlined(krate, &["value".into()]),
        );
        let text = format!("fn {callee}(value: &{ty}) {output} {{\n    {body}\n}}\n");
        krate.add_helpers(
            home,
            &Path::new(HELPER_FOLDER).join(format!("checker-{}.rs", number + 1)),
            text,
        )?;
        let function = FunctionId(krate.functions.len() - 1);
        checkers.push(Checker {
            name: code.text.clone(),
            function,
            callee,
            passing: Passing::Shared,
            closure: Some(code),
        });
    }
    Ok(checkers)
}

fn of_function(krate: &Crate, ty: &Ty, function: FunctionId, name: String) -> Result<Checker> {
    let call = Call::of(krate, function, Some(ty), &[]).ok();
    match call.as_ref().map(|call| (call, call.parameters.as_slice())) {
        Some((call, [(_, passing, taken)]))
            if crate::generics::unify(taken, ty, &mut Default::default()) =>
        {
            Ok(Checker {
                name,
                function,
                callee: call.callee.clone(),
                passing: *passing,
                closure: None,
            })
        }
        _ => Err(Error::usage(format!(
            "the checker `{name}` does not take one `{}`",
            krate.write(ty, Style::Short)
        ))
        .at(krate.location(&krate[function].declared))
        .help(format!(
            "call it from a closure, which sees private items: --checker '|t| {}(&t.field, …)'",
            krate[function].declared.name
        ))),
    }
}

pub fn missing(krate: &Crate, ty: &Ty) -> Error {
    let error = Error::usage(format!("`{}` has no checker", krate.write(ty, Style::Short))).help(
        "name its invariant with --checker PATH or a closure; --checker '|_| true' accepts every value",
    );
    if let Ty::User(id, _) = ty {
        error.at(krate.location(&krate[*id].declared))
    } else {
        error
    }
}
