//! Has a type made by a function that the user names, as in `Span=via(Span::new)`.

use crate::call::{output_type, success_type};
use crate::names::{function_near, last_name};
use repok_model::{Error, Result};
use repok_source::ty::{Generics, Maker, Style, Ty};
use repok_source::{Crate, FunctionId, ModuleId};

/// Records in the crate that the type called `name` is made by the function at the path `code`.
///
/// The type is found from what the function returns, so it may be another crate's.
pub fn declare(krate: &mut Crate, home: ModuleId, name: &str, code: &str) -> Result<()> {
    let function = function_near(krate, code, home).map_err(|error| {
        error.help(
            "via takes a function of the crate, or of a --with file; wrap another crate's in \
             one of those",
        )
    })?;

    let Some(made) = returned_type(krate, function, last_name(name)) else {
        return Err(Error::usage(format!("`{code}` does not return a `{name}`"))
            .at(krate.location(&krate[function].declared))
            .help(
                "via takes a function that returns the type, or an `Option` or a `Result` of it",
            ));
    };
    krate.makers.insert(made, Maker::Function(function));
    Ok(())
}

/// The type of this name that a function returns, perhaps in an `Option` or a `Result`. It comes
/// without its generic arguments.
fn returned_type(krate: &Crate, id: FunctionId, name: &str) -> Option<Ty> {
    let function = &krate[id];
    let mut generics = Generics::new();
    if let Some(block) = function.parent {
        let self_ty = krate.lower(function.declared.module, &krate[block].self_ty, &generics);
        generics.insert("Self".into(), self_ty);
    }
    let output = output_type(krate, id, &generics);

    let candidates = [&output].into_iter().chain(success_type(&output));
    let made = candidates
        .map(Ty::head)
        .find(|head| krate.write(head, Style::Short) == name)?;
    matches!(made, Ty::User(..) | Ty::Foreign(..)).then_some(made)
}
