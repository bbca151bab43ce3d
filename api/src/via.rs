//! Finds the functions that `via(…)` names, and the types that they make.

use crate::names;
use repok_model::{Error, Result};
use repok_source::ty::{Generics, Maker, Style, Ty};
use repok_source::{Crate, ModuleId};

pub fn declare(krate: &mut Crate, home: ModuleId, name: &str, code: &str) -> Result<()> {
    let near = krate
        .type_ids()
        .find(|&id| krate[id].declared.module == home);
    let (function, _) = names::function(krate, code, near).map_err(|error| {
            error.help("via takes a function of the crate, or of a --with file; wrap another crate's in one of those")
        })?;
    let (definition, mut generics) = (&krate[function], Generics::new());
    let module = definition.declared.module;
    generics.extend(definition.parent.map(|block| {
        (
            "Self".into(),
            krate.lower(module, &krate[block].self_ty, &Generics::new()),
        )
    }));
    let output = match &definition.signature.output {
        syn::ReturnType::Type(_, output) => krate.lower(module, output, &generics),
        syn::ReturnType::Default => Ty::Tuple(Vec::new()),
    };
    let wanted = name.rsplit("::").next().unwrap_or_default();
    let is_wanted = |ty: &&Ty| krate.write(&ty.head(), Style::Short) == wanted;
    let is_fallible = matches!(output.as_std(), Some(("Option" | "Result", _)));
    let made = Some(&output).filter(is_wanted).or(output
        .arguments()
        .first()
        .copied()
        .filter(|_| is_fallible)
        .filter(is_wanted));
    let made = made.filter(|ty| matches!(ty, Ty::User(..) | Ty::Foreign(..))).map(Ty::head).ok_or_else(
            || {
                Error::usage(format!("`{code}` does not return a `{name}`"))
                    .at(krate.location(&definition.declared))
                    .help("via takes a function that returns the type, or an `Option` or a `Result` of it")
            },
        )?;
    krate.makers.insert(made, Maker::Function(function));
    Ok(())
}
