//! Finds the public functions that make or change the values of a type.
//!
//! A function is of use only if its arguments can be supplied, and that depends on who asks: an
//! exhaustive search must be able to list all values of each. So the questions that choose among
//! functions come with `can_supply`, which says that of an argument's type.

use crate::build::holds_cell;
use crate::call::{Call, Passing, gives};
use crate::functions::{is_offered, matches_any, public_functions, shipped_functions, trait_name};
use crate::types::{definition, self_type};
use repok_model::Result;
use repok_source::syntax::{last_segment, one_line};
use repok_source::ty::{Calls, Ty};
use repok_source::{Crate, FunctionId, TypeId};

/// Where a call leaves a value of the type that is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Yields {
    /// As its result.
    Value,
    Some,
    Ok {
        /// Whether the error is known to have `Debug`, which `unwrap` needs.
        can_unwrap: bool,
    },
    Err,
    /// In its receiver, which it has changed.
    Receiver,
}

/// A function that leaves a value of some type.
pub struct Source {
    pub function: FunctionId,
    /// The type that it is called as a method of.
    pub self_ty: Option<Ty>,
    pub yields: Yields,
}

/// Every function that the crate offers and that leaves a value of a type, whichever type it
/// belongs to. `clone` is left out, since it gives nothing new.
pub fn sources(krate: &Crate, ty: &Ty) -> Vec<Source> {
    let mut sources = Vec::new();
    for function in shipped_functions(krate) {
        if !is_offered(krate, function) || krate[function].declared.name == "clone" {
            continue;
        }

        let self_ty = if krate.owner(function) == definition(ty) {
            Some(ty.clone())
        } else {
            self_type(krate, function)
        };
        if let Ok(call) = Call::of(krate, function, self_ty.as_ref(), &[])
            && let Some(yields) = Yields::of(krate, function, &call, ty)
        {
            sources.push(Source {
                function,
                self_ty,
                yields,
            });
        }
    }
    sources
}

/// Whether a type derives `Default`. An impl that is written out is among its [`sources`] instead.
pub(crate) fn derives_default(krate: &Crate, ty: TypeId) -> bool {
    let derived = krate.derives(ty);
    derived.iter().any(|path| last_segment(path) == "Default")
}

/// The names of the `pub const` items in a type's own impls. They need not be of that type.
pub(crate) fn public_constants(krate: &Crate, ty: TypeId) -> impl Iterator<Item = &str> {
    let constants = krate.constants.iter().filter(move |constant| {
        let block = constant.parent.map(|block| &krate[block]);
        constant.declared.is_public
            && block.is_some_and(|block| block.owner == Some(ty) && block.trait_path.is_none())
    });
    constants.map(|constant| constant.declared.name.as_str())
}

/// A type's constructors, and its methods that lead from one value to another. The functions that
/// a glob of `skipped` matches are left out.
pub fn calls(
    krate: &Crate,
    ty: &Ty,
    skipped: &[String],
    can_supply: impl Fn(&Ty) -> bool,
) -> Result<Calls> {
    let mut calls = Calls {
        has_default: false,
        constructors: Vec::new(),
        methods: Vec::new(),
        left_out: Vec::new(),
    };
    let Some(owner) = definition(ty) else {
        return Ok(calls);
    };
    calls.has_default = krate.implements(owner, "Default");

    let variants = krate[owner].variants().iter();
    for field in variants.flat_map(|variant| &variant.fields) {
        if field.is_public {
            calls.left_out.push(format!("setting `{}`", field.name));
        }
    }

    for id in public_functions(krate, owner).filter(|&id| may_give_new_values(krate, id)) {
        let name = &krate[id].declared.name;
        let Ok(call) = Call::of(krate, id, Some(ty), &[]) else {
            let receiver = krate[id].signature.receiver();
            if receiver.is_some_and(|receiver| receiver.mutability.is_some()) {
                calls.left_out.push(format!("`{name}`"));
            }
            continue;
        };
        let Some(role) = Role::of(krate, id, &call, ty) else {
            continue;
        };

        let mut arguments = call.parameter_types().skip(role.receiver_count());
        let is_called = is_inherent_or_assigns(krate, id)
            && !matches_any(krate, id, skipped)?
            && arguments.all(&can_supply);
        if !is_called {
            calls.left_out.push(format!("`{name}`"));
            continue;
        }

        match role {
            Role::Constructor => calls.constructors.push(id),
            Role::Method => calls.methods.push(id),
        }
        if lends_mutably(&krate[id].signature) {
            calls.left_out.push(format!("writing through `{name}`"));
        }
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
            && Call::making(krate, id, ty)
                .is_ok_and(|call| gives(&call, ty) && call.parameter_types().all(&can_supply))
    };

    let usable = public_functions(krate, definition(ty)?).filter(is_usable);
    usable.min_by_key(|&id| {
        let function = &krate[id];
        let takes_nothing = function.signature.inputs.is_empty();
        (takes_nothing, function.declared.name != "new")
    })
}

impl Yields {
    fn of(krate: &Crate, id: FunctionId, call: &Call, ty: &Ty) -> Option<Yields> {
        let is_changed = receiver_passing(krate, id, call, ty) == Some(Passing::Mutable);
        if is_changed && krate[id].declared.name != "drop" {
            return Some(Yields::Receiver);
        }
        if call.output == *ty {
            return Some(Yields::Value);
        }

        let has_debug = |error: &Ty| match error {
            Ty::User(id, arguments) => arguments.is_empty() && krate.implements(*id, "Debug"),
            _ => false,
        };
        match call.output.as_std()? {
            ("Option", _) if gives(call, ty) => Some(Yields::Some),
            (_, arguments) if gives(call, ty) => Some(Yields::Ok {
                can_unwrap: matches!(arguments, [_, error] if has_debug(error)),
            }),
            ("Result", [_, error]) if error == ty => Some(Yields::Err),
            _ => None,
        }
    }
}

/// How a method takes a value of `ty` as its `self`. A receiver such as `self: Rc<Self>` is of
/// another type, which a value cannot be given as.
fn receiver_passing(krate: &Crate, id: FunctionId, call: &Call, ty: &Ty) -> Option<Passing> {
    krate[id].signature.receiver()?;
    let receiver = call.parameters.first()?;
    (receiver.ty == *ty).then_some(receiver.passing)
}

/// How a function leads to values of a type.
#[derive(Clone, Copy)]
enum Role {
    Constructor,
    /// It changes a value, or gives another.
    Method,
}

impl Role {
    fn of(krate: &Crate, id: FunctionId, call: &Call, ty: &Ty) -> Option<Role> {
        if krate[id].signature.receiver().is_none() {
            return gives(call, ty).then_some(Role::Constructor);
        }

        let may_change = match receiver_passing(krate, id, call, ty)? {
            Passing::Mutable => true,
            Passing::Shared => krate.trait_of(id).is_none() && holds_cell(krate, ty),
            Passing::Value => false,
        };
        (may_change || gives(call, ty)).then_some(Role::Method)
    }

    fn receiver_count(self) -> usize {
        match self {
            Role::Constructor => 0,
            Role::Method => 1,
        }
    }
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
