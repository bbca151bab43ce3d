//! The law that a generic container drops each of its elements exactly once.
//!
//! The container is made once more, with [elements that are counted](counted_element), by any
//! sequence of its methods. The runtime checks the counts when the test has ended, so this law has
//! no assertion of its own.

use super::{Law, Methods, Stated, value};
use repok_api::standard::counted_element;
use repok_model::finding::Kind;
use repok_source::ty::{SMALL_INTEGER, Ty};

/// Only a type that drops its elements by hand can get that wrong.
pub(super) fn of(methods: &Methods) -> Option<Stated> {
    let krate = methods.krate;
    let is_drop = |&id: &_| {
        krate.owner(id) == Some(methods.id)
            && repok_api::functions::trait_name(krate, id).is_some_and(|name| name == "Drop")
    };
    let drop = repok_api::functions::shipped_functions(krate).find(is_drop)?;

    let ty = with_counted_elements(&methods.ty);
    if ty == methods.ty {
        return None;
    }

    let law = Law {
        kind: Kind::Drop,
        breach: "does not drop each element once".into(),
        code: "drop(subject);".into(),
    };
    Some(law.on(drop, vec![value("subject", &ty)]))
}

/// A generic parameter with no telling bound has been filled with the small integer.
fn with_counted_elements(ty: &Ty) -> Ty {
    match ty {
        Ty::Scalar(name) if name == SMALL_INTEGER => counted_element(),
        _ => {
            let mapped = ty.try_map(|part| Ok::<_, ()>(with_counted_elements(part)));
            mapped.unwrap_or_else(|()| ty.clone())
        }
    }
}
