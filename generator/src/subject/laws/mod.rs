//! States what must hold of a crate though nobody has said so.
//!
//! A law is a few statements on some drawn values, which end in an assertion. The glue runs them,
//! and a finding shows the very same ones. Laws are chosen by names and signatures, so one may turn
//! out not to compile, as when an item has no `PartialEq`. It is then dropped like any routine.
//!
//! | Module | What must hold |
//! |---|---|
//! | `comparisons` | `Eq`, `Ord`, `Hash` and `Clone` agree |
//! | `iterators` | Each way to consume an iterator agrees with `next` |
//! | `round_trips` | What is displayed, encoded or converted comes back |
//! | `twins` | A collection does what the standard one with its methods does |
//! | `drops` | Each element is dropped once |

mod comparisons;
mod drops;
mod iterators;
mod round_trips;
#[cfg(test)]
mod tests;
mod twins;

use super::Routine;
use crate::tokens::print;
use proc_macro2::TokenStream;
use quote::quote;
use repok_api::call::{Call, Parameter, Passing};
use repok_api::functions::trait_name;
use repok_model::finding::{Grade, Kind};
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId, TypeId};

/// An iterator is followed for this many items, which is many times the longest input.
const MOST_ITEMS: usize = 10_000;

#[derive(Clone)]
pub struct Law {
    pub kind: Kind,
    /// What the function does if the law is broken, as in "is not symmetric". It is the message of
    /// the assertion.
    pub breach: String,
    /// Statements on the routine's parameters, by their names.
    pub code: String,
}

/// A law, with the values that it takes.
pub(super) struct Stated {
    /// The function that is blamed. The law need not call it by name.
    pub(super) function: FunctionId,
    pub(super) call: Call,
    pub(super) law: Law,
}

/// One of the crate's types, with the routines that call its methods.
struct Methods<'a> {
    krate: &'a Crate,
    id: TypeId,
    /// With its generics filled as for those routines.
    ty: Ty,
    routines: Vec<&'a Routine>,
}

/// The laws that apply to the functions of these routines.
pub(super) fn find(krate: &Crate, routines: &[Routine]) -> Vec<Stated> {
    let mut stated = round_trips::of_functions(krate, routines);
    for methods in Methods::of_each_type(krate, routines) {
        stated.extend(comparisons::of(&methods));
        stated.extend(iterators::of(&methods, routines));
        stated.extend(round_trips::of_type(&methods));
        stated.extend(twins::of(&methods));
        stated.extend(drops::of(&methods));
    }
    stated
}

impl Law {
    /// A round trip or a twin is guessed from names, and may differ on purpose.
    pub fn grade(&self) -> Grade {
        match self.kind {
            Kind::RoundTrip | Kind::Twin => Grade::Suspicion,
            _ => Grade::Failure,
        }
    }

    /// `setup` may return early, where the law says nothing of its values.
    fn new(kind: Kind, breach: &str, setup: TokenStream, holds: TokenStream) -> Law {
        Law {
            kind,
            breach: breach.into(),
            code: print(&quote!(#setup assert!(#holds, #breach);)),
        }
    }

    fn on(self, function: FunctionId, parameters: Vec<Parameter>) -> Stated {
        Stated {
            function,
            call: Call::taking(parameters),
            law: self,
        }
    }
}

impl<'a> Methods<'a> {
    fn of_each_type(krate: &'a Crate, routines: &'a [Routine]) -> Vec<Methods<'a>> {
        let mut all: Vec<Methods> = Vec::new();
        for routine in routines {
            let Some(ty @ Ty::User(id, _)) = &routine.call.self_ty else {
                continue;
            };
            match all.iter_mut().find(|methods| methods.id == *id) {
                Some(methods) => methods.routines.push(routine),
                None => all.push(Methods {
                    krate,
                    id: *id,
                    ty: ty.clone(),
                    routines: vec![routine],
                }),
            }
        }
        all
    }

    /// The method of this name that belongs to no trait.
    fn inherent(&self, name: &str) -> Option<&'a Routine> {
        let mut routines = self.routines.iter().copied();
        routines.find(|routine| {
            routine.call.trait_ty.is_none() && self.krate[routine.function].declared.name == name
        })
    }

    /// A trait's method, if the crate has written it out. A derived or a provided one is right.
    fn written(&self, implemented: &str, name: &str) -> Option<&'a Routine> {
        let mut routines = self.routines.iter().copied();
        routines.find(|routine| {
            self.krate[routine.function].declared.name == name
                && trait_name(self.krate, routine.function).is_some_and(|it| it == implemented)
        })
    }

    fn implements(&self, name: &str) -> bool {
        self.krate.implements(self.id, name)
    }
}

/// A parameter of a law, which owns its value.
fn value(name: &str, ty: &Ty) -> Parameter {
    Parameter {
        name: name.into(),
        passing: Passing::Value,
        ty: ty.clone(),
    }
}

/// One that the law changes. It may only call methods on it, since the glue binds it to a `&mut`.
fn changed(name: &str, ty: &Ty) -> Parameter {
    Parameter {
        passing: Passing::Mutable,
        ..value(name, ty)
    }
}

/// The type that a routine's method belongs to, with the generics that this method needs.
fn receiver(routine: &Routine) -> Option<Ty> {
    routine.call.self_ty.clone()
}
