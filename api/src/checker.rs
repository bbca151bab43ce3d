//! Finds a type's checkers: those that the user gives, or else the functions with a usual name.

use crate::call::{Call, Passing, output_type};
use crate::code::{Code, add_helper};
use crate::generics::unify;
use crate::names;
use repok_model::{Error, Result};
use repok_source::ty::{Generics, Style, Ty};
use repok_source::{Crate, FunctionId, ModuleId, RUNTIME};

/// What checkers are called, in lower case and without underscores.
const USUAL_NAMES: &str = "repok isvalid validate checkinvariants checkinvariant invariant \
    invariants invariantsok checkrep assertvalid assertvalidstate assertinvariants \
    assertinvariant verifyinvariants checkconsistency isconsistent iswellformed wellformed \
    checkintegrity assertintegrity sanitycheck checkvalid checkvalidity";

/// A function that says whether a value is valid.
#[derive(Clone)]
pub struct Checker {
    /// As the user would write it.
    pub name: String,
    /// For a closure, this is the helper function that was made of it.
    pub function: FunctionId,
    /// The expression that names the function.
    pub callee: String,
    pub passing: Passing,
    pub closure: Option<Code>,
}

impl Checker {
    /// The checker of `ty` that the user gives as a path or as a closure.
    ///
    /// A closure is added to the module `home` as a function, so that its reads are tracked and
    /// its decisions probed like those of any other. `number` keeps such functions apart.
    pub fn resolve(
        krate: &mut Crate,
        home: ModuleId,
        ty: &Ty,
        text: &str,
        number: usize,
    ) -> Result<Checker> {
        if Code::is_closure(text) {
            return Checker::of_closure(krate, home, ty, text, number);
        }

        let owner = match ty {
            Ty::User(id, _) => Some(*id),
            _ => None,
        };
        let function = names::function(krate, text, owner)?.id;
        Checker::of_function(krate, ty, function, text)
            .ok_or_else(|| takes_another_type(krate, ty, function, text))
    }

    fn of_closure(
        krate: &mut Crate,
        home: ModuleId,
        ty: &Ty,
        text: &str,
        number: usize,
    ) -> Result<Checker> {
        let parameters = ["value".to_string()];
        let code = Code::parse(krate, home, "--checker", text)?;
        code.expect_parameters(&parameters)?;

        let callee = format!("__repok_checker_{number}");
        let ty = krate.write(ty, Style::Generated);
        let output = match code.output() {
            "" => format!("-> impl {RUNTIME}::trial::Answer"),
            declared => declared.into(),
        };
        let body = code.inlined(krate, &parameters);
        let source = format!("fn {callee}(value: &{ty}) {output} {{\n    {body}\n}}\n");

        let file_name = format!("checker-{}.rs", number + 1);
        Ok(Checker {
            name: code.text.clone(),
            function: add_helper(krate, home, &file_name, source)?,
            callee,
            passing: Passing::Shared,
            closure: Some(code),
        })
    }

    /// `None` unless the function takes one `ty`, and nothing else.
    fn of_function(krate: &Crate, ty: &Ty, function: FunctionId, name: &str) -> Option<Checker> {
        let call = Call::of(krate, function, Some(ty), &[]).ok()?;
        let [parameter] = &call.parameters[..] else {
            return None;
        };
        if !unify(&parameter.ty, ty, &mut Generics::new()) {
            return None;
        }

        Some(Checker {
            name: name.into(),
            function,
            callee: call.callee,
            passing: parameter.passing,
            closure: None,
        })
    }
}

/// The checkers of one of the crate's types that are found without being named.
pub fn by_name(krate: &Crate, ty: &Ty) -> Vec<Checker> {
    if !matches!(ty, Ty::User(..)) {
        return Vec::new();
    }

    krate
        .function_ids()
        .filter(|&id| looks_like_checker(krate, id))
        .filter_map(|id| Checker::of_function(krate, ty, id, &krate.short_name(id)))
        .collect()
}

/// Whether a function has a checker's name, takes one parameter, and answers: by a `bool`, by a
/// `Result`, or by a panic if it returns nothing.
pub fn looks_like_checker(krate: &Crate, id: FunctionId) -> bool {
    let function = &krate[id];
    let answers = || match output_type(krate, id, &Generics::new()) {
        Ty::Scalar(name) => name == "bool",
        Ty::Foreign(path, _) => path.last().is_some_and(|name| name == "Result"),
        _ => function.signature.output == syn::ReturnType::Default,
    };

    function.declared.is_active
        && has_checker_name(&function.declared.name)
        && function.signature.inputs.len() == 1
        && answers()
}

/// The error for a type that needs a checker, and has none.
pub fn missing(krate: &Crate, ty: &Ty) -> Error {
    let name = krate.write(ty, Style::Short);
    let error = Error::usage(format!("`{name}` has no checker")).help(
        "name its invariant with --checker PATH or a closure; --checker '|_| true' accepts \
         every value",
    );

    match ty {
        Ty::User(id, _) => error.at(krate.location(&krate[*id].declared)),
        _ => error,
    }
}

/// `rep_ok`, `repOk` and `repok` are all the same name here.
pub(crate) fn has_checker_name(name: &str) -> bool {
    let name = name.replace('_', "").to_lowercase();
    USUAL_NAMES.split_whitespace().any(|usual| usual == name)
}

fn takes_another_type(krate: &Crate, ty: &Ty, function: FunctionId, name: &str) -> Error {
    let declared = &krate[function].declared;
    let ty = krate.write(ty, Style::Short);

    Error::usage(format!("the checker `{name}` does not take one `{ty}`"))
        .at(krate.location(declared))
        .help(format!(
            "call it from a closure, which sees private items: --checker '|t| {}(&t.field, …)'",
            declared.name
        ))
}
