//! Finds the public ways to make or change the values of a type.
//!
//! A way is of use only if its arguments can be supplied, and that depends on who asks: an
//! exhaustive search must be able to list all values of each. So the questions that choose among
//! functions come with `can_supply`, which says that of an argument's type.

use crate::call::{Call, gives};
use crate::functions::{is_hidden, is_offered, matches_any, shipped_functions, trait_name};
use crate::generics::{has_word, left_open, small_argument, unify};
use crate::methods::public_functions;
use crate::step::{Step, Yields};
use repok_model::Result;
use repok_source::syntax::one_line;
use repok_source::ty::{Calls, Coverage, Generics, Source, Ty, parameter_name};
use repok_source::{Crate, FunctionId, TypeId};

/// All that may lead to a value of one of the crate's types, whichever type it belongs to.
/// [`Step::of`] says which of them do.
pub(crate) fn sources(krate: &Crate, ty: &Ty, id: TypeId) -> Vec<Source> {
    let mut sources = Vec::new();
    if krate[id].is_open() {
        sources.extend((0..krate[id].variants().len()).map(Source::Variant));
    }
    if krate.implements(id, "Default") {
        sources.push(Source::Default);
    }
    sources.extend(public_constants(krate, ty));

    let functions = shipped_functions(krate)
        .filter(|&function| is_offered(krate, function) && !is_hidden(krate, function))
        .filter(|&function| may_give_new_values(krate, function));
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
    let Some(owner) = ty.definition() else {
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
        if matches!(step.yields, Yields::Err { .. })
            || step.receiver.is_some() != receiver.is_some()
        {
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

    let usable = public_functions(krate, ty.definition()?).filter(is_usable);
    usable.min_by_key(|&id| {
        let function = &krate[id];
        let takes_nothing = function.signature.inputs.is_empty();
        (takes_nothing, function.declared.name != "new")
    })
}

/// The public constants of a type: those in its own impls, and those that stand in a module.
pub(crate) fn public_constants(krate: &Crate, ty: &Ty) -> Vec<Source> {
    let mut sources = Vec::new();
    for (position, constant) in krate.constants.iter().enumerate() {
        let declared = &constant.declared;
        if !declared.is_public || declared.is_test_only {
            continue;
        }

        let block = constant.parent.map(|block| &krate[block]);
        let mut generics = block.map(|it| left_open(&it.generics)).unwrap_or_default();
        generics.insert("Self".into(), ty.clone());
        let pattern = krate.lower(declared.module, &constant.ty, &generics);
        if pattern.head() != ty.head() || !unify(&pattern, ty, &mut Generics::new()) {
            continue;
        }

        match block {
            None => sources.push(Source::FreeConstant(position)),
            Some(block) if block.owner == ty.definition() && block.trait_path.is_none() => {
                sources.push(Source::Constant(declared.name.clone()));
            }
            Some(_) => {}
        }
    }
    sources
}

/// The variants that hold a `ty` and nothing else, of the enums that some function returns.
pub(crate) fn holders(krate: &Crate, ty: &Ty) -> Vec<Source> {
    let is_returned = |name: &str| {
        let mut functions = shipped_functions(krate).filter(|&id| is_offered(krate, id));
        functions.any(|id| has_word(&one_line(&krate[id].signature.output), name))
    };

    let mut sources = Vec::new();
    for id in krate.type_ids() {
        for (position, variant) in krate[id].variants().iter().enumerate() {
            let mut filled = Generics::new();
            if variant.name.is_some()
                && !variant.braces
                && let [field] = &krate.field_types(id, &[], variant)[..]
                && field.head() == ty.head()
                && unify(field, ty, &mut filled)
                && is_returned(&krate[id].declared.name)
            {
                let (arguments, _) = krate.bind(id, &[], |parameter| {
                    let known = parameter_name(parameter).and_then(|name| filled.get(&name));
                    known.cloned().unwrap_or_else(|| small_argument(parameter))
                });
                sources.push(Source::Field {
                    of: Ty::User(id, arguments),
                    variant: position,
                });
            }
        }
    }
    sources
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
