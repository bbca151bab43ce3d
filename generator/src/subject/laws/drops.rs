//! The law that a generic container drops each of its elements exactly once.
//!
//! The container is made once more, with [elements that are counted](counted_element), by any
//! sequence of its methods. The runtime checks the counts when the test has ended, so this law has
//! no assertion of its own. It is stated once more for [elements that panic](fragile_element).

use super::{Law, Methods, Stated, value};
use repok_api::functions::{shipped_functions, trait_name};
use repok_api::standard::{counted_element, fragile_element};
use repok_model::finding::Kind;
use repok_source::ty::{SMALL_INTEGER, Ty};

/// Only a type that drops its elements by hand can get that wrong.
pub(super) fn of(methods: &Methods) -> Vec<Stated> {
    let krate = methods.krate;
    let is_drop = |&id: &_| {
        krate.owner(id) == Some(methods.id)
            && trait_name(krate, id).is_some_and(|name| name == "Drop")
    };
    let Some(drop) = shipped_functions(krate).find(is_drop) else {
        return Vec::new();
    };

    let mut elements = vec![counted_element()];
    if krate
        .type_ids()
        .all(|id| krate[id].declared.name != "Fragile")
    {
        elements.push(fragile_element());
    }

    let state = |element: &Ty| {
        let ty = with_elements(&methods.ty, element);
        let law = Law {
            kind: Kind::Drop,
            breach: "does not drop each element once".into(),
            code: "drop(subject);".into(),
        };
        (ty != methods.ty).then(|| law.on(drop, vec![value("subject", &ty)]))
    };
    elements.iter().filter_map(state).collect()
}

/// A generic parameter with no telling bound has been filled with the small integer.
fn with_elements(ty: &Ty, element: &Ty) -> Ty {
    match ty {
        Ty::Scalar(name) if name == SMALL_INTEGER => element.clone(),
        _ => {
            let mapped = ty.try_map(|part| Ok::<_, ()>(with_elements(part, element)));
            mapped.unwrap_or_else(|()| ty.clone())
        }
    }
}
