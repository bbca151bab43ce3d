//! Finds the public ways to make or change the values of a type.
//!
//! A way is of use only if its arguments can be supplied, and that depends on who asks: an
//! exhaustive search must be able to list all values of each. So the questions that choose among
//! functions come with `can_supply`, which says that of an argument's type.

use crate::call::{Call, gives};
use crate::functions::{is_offered, matches_any, public_functions, shipped_functions, trait_name};
use crate::step::{Step, Yields};
use crate::types::definition;
use repok_model::Result;
use repok_source::syntax::one_line;
use repok_source::ty::{Calls, Coverage, Source, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// All that may lead to a value of one of the crate's types, whichever type it belongs to.
/// [`Step::of`] says which of them do.
pub(crate) fn sources(krate: &Crate, id: TypeId) -> Vec<Source> {
    let mut sources = Vec::new();
    if krate[id].is_open() {
        sources.extend((0..krate[id].variants().len()).map(Source::Variant));
    }
    if krate.implements(id, "Default") {
        sources.push(Source::Default);
    }
    sources.extend(public_constants(krate, id).map(|name| Source::Constant(name.into())));

    let functions = shipped_functions(krate)
        .filter(|&function| is_offered(krate, function) && may_give_new_values(krate, function));
    sources.extend(functions.map(Source::Function));
    sources
}

/// The calls that an exhaustive search makes: a type's own constructors, and its methods that lead
/// from one value to another. The functions that a glob of `skipped` matches are left out.
pub fn calls(
    krate: &Crate,
    ty: &Ty,
    skipped: &[String],
    can_supply: impl Fn(&Ty) -> bool,
) -> Result<Calls> {
    let mut calls = Calls {
        constructors: Vec::new(),
        methods: Vec::new(),
        left_out: Vec::new(),
        coverage: Coverage::Exhaustive,
    };
    let Some(owner) = definition(ty) else {
        return Ok(calls);
    };

    let variants = krate[owner].variants().iter();
    for field in variants.flat_map(|variant| &variant.fields) {
        if field.is_public {
            calls.left_out.push(format!("setting `{}`", field.name));
        }
    }

    for id in public_functions(krate, owner).filter(|&id| may_give_new_values(krate, id)) {
        let name = &krate[id].declared.name;
        let receiver = krate[id].signature.receiver();
        if Call::of(krate, id, Some(ty), &[]).is_err() {
            if receiver.is_some_and(|receiver| receiver.mutability.is_some()) {
                calls.left_out.push(format!("`{name}`"));
            }
            continue;
        }

        let source = Source::Function(id);
        let Ok(step) = Step::of(krate, ty, &source, Coverage::Exhaustive) else {
            continue;
        };
        if step.yields == Yields::Err || step.receiver.is_some() != receiver.is_some() {
            continue;
        }

        let mut parameters = step.parameters.iter();
        let is_called = is_inherent_or_assigns(krate, id)
            && !matches_any(krate, id, skipped)?
            && parameters.all(|parameter| can_supply(&parameter.ty));
        if !is_called {
            calls.left_out.push(format!("`{name}`"));
            continue;
        }

        match step.receiver {
            None => calls.constructors.push(source),
            Some(_) => calls.methods.push(source),
        }
        if lends_mutably(&krate[id].signature) {
            calls.left_out.push(format!("writing through `{name}`"));
        }
    }

    if krate.implements(owner, "Default") {
        calls.constructors.push(Source::Default);
    }
    calls.left_out.dedup();
    Ok(calls)
}

/// The one function that best stands for all ways to make a type. A function with parameters is
/// preferred, since it makes more than one value, and then one that is called `new`.
pub fn best_constructor(
    krate: &Crate,
    ty: &Ty,
    can_supply: impl Fn(&Ty) -> bool,
) -> Option<FunctionId> {
    let is_usable = |&id: &FunctionId| {
        krate.trait_of(id).is_none()
            && Call::making(krate, id, ty).is_ok_and(|call| {
                gives(&call.output, ty) && call.parameter_types().all(&can_supply)
            })
    };

    let usable = public_functions(krate, definition(ty)?).filter(is_usable);
    usable.min_by_key(|&id| {
        let function = &krate[id];
        let takes_nothing = function.signature.inputs.is_empty();
        (takes_nothing, function.declared.name != "new")
    })
}

/// The names of the `pub const` items in a type's own impls. They need not be of that type.
fn public_constants(krate: &Crate, ty: TypeId) -> impl Iterator<Item = &str> {
    let constants = krate.constants.iter().filter(move |constant| {
        let block = constant.parent.map(|block| &krate[block]);
        constant.declared.is_public
            && block.is_some_and(|block| block.owner == Some(ty) && block.trait_path.is_none())
    });
    constants.map(|constant| constant.declared.name.as_str())
}

/// `Default` is accounted for apart, `Clone` and `Drop` give nothing new, and what only unsafe code
/// can make need not be valid.
fn may_give_new_values(krate: &Crate, id: FunctionId) -> bool {
    let implemented = trait_name(krate, id);
    krate[id].signature.unsafety.is_none()
        && !matches!(implemented.as_deref(), Some("Default" | "Clone" | "Drop"))
}

/// Of the methods of traits, only operators such as `+=` are called.
fn is_inherent_or_assigns(krate: &Crate, id: FunctionId) -> bool {
    trait_name(krate, id).is_none_or(|name| name.ends_with("Assign"))
}

/// Whether a function seems to return a way to write into its value, as `get_mut`, `iter_mut` and
/// `entry` do. A builder's `&mut Self` offers nothing new.
fn lends_mutably(signature: &syn::Signature) -> bool {
    let output = one_line(&signature.output);
    let signs = ["mut ", "Mut", "Entry"];
    signs.iter().any(|sign| output.contains(sign)) && !output.contains("Self")
}
