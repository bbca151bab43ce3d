//! Says what the users of one of the crate's types can see of a value.
//!
//! A drawn test asserts that and nothing else, so it outlasts any change to private fields. `Debug`
//! would show those, with capacities and the like. The glue that observes a value and the test that
//! asserts it are both written from a [`View`].

use crate::build::string;
use crate::call::{Call, Passing, associated_type, item_type};
use crate::functions::{is_hidden, is_public_method, is_shadowed};
use crate::generics::has_word;
use crate::offer::Offer;
use repok_source::syntax::one_line;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId, TypeId};
use std::collections::BTreeMap;

/// These end the work on a generic type whose parts are ever larger types.
const MOST_VIEWS: usize = 1000;
/// More assertions on one value would hide what its test is about.
const MOST_GETTERS: usize = 4;

/// The methods that give all that a value holds, best first.
const WHOLE_CONTENTS: [&str; 2] = ["as_str", "as_slice"];

#[derive(Clone)]
pub enum View {
    /// Its variant and its fields, which are all public.
    Fields,
    /// What each of these gives. With none, nothing can be said of a value.
    Looks(Vec<Look>),
}

/// One way to look at a value, which does not change it.
#[derive(Clone)]
pub struct Look {
    pub access: Access,
    /// The type of what is seen.
    pub ty: Ty,
}

#[derive(Clone)]
pub enum Access {
    /// `value.name()`.
    Method(String),
    /// `&value[..]`, for a type that derefs to a slice or a text.
    Sliced,
    /// `*value`, for one that derefs to anything else.
    Target,
    /// `value.name`, for a public field beside private ones.
    Field(String),
}

/// The view of each of the crate's types that may be met in a value of one of the `types`.
pub fn views<'t>(offer: &Offer, types: impl Iterator<Item = &'t Ty>) -> BTreeMap<Ty, View> {
    let krate = offer.krate();
    let mut views = BTreeMap::new();
    let mut pending: Vec<Ty> = types.cloned().collect();

    while let Some(ty) = pending.pop() {
        pending.extend(ty.arguments().into_iter().cloned());
        let Ty::User(id, arguments) = &ty else {
            continue;
        };
        if views.contains_key(&ty) || views.len() >= MOST_VIEWS {
            continue;
        }

        let view = view_of(offer, &ty, *id);
        match &view {
            View::Fields => pending.extend(field_types(krate, *id, arguments)),
            View::Looks(looks) => pending.extend(looks.iter().map(|look| look.ty.clone())),
        }
        pending.extend(item_type(krate, &ty));
        views.insert(ty, view);
    }
    views
}

/// Whether a function tells how much room a growable value has. That is no part of what the value
/// means, and depends on the allocator and on the standard library's version.
pub fn tells_capacity(krate: &Crate, id: FunctionId) -> bool {
    let can_grow = |owner: TypeId| {
        let mut functions = krate.function_ids();
        functions.any(|other| {
            is_public_method(krate, other, owner) && krate[other].declared.name.contains("reserve")
        })
    };
    let function = &krate[id];
    let is_shown =
        function.declared.name == "fmt" && has_word(&one_line(&function.body), "capacity");
    (function.declared.name.ends_with("capacity") || is_shown)
        && function.signature.receiver().is_some()
        && krate.owner(id).is_some_and(can_grow)
}

/// Whether a function gives a number that comes of the room in one of its fields.
pub fn forwards_capacity(krate: &Crate, id: FunctionId) -> bool {
    let body = one_line(&krate[id].body).replace("self . capacity ()", "");
    one_line(&krate[id].signature.output) == "-> usize" && body.contains(". capacity ()")
}

/// The most telling one that a type has.
fn view_of(offer: &Offer, ty: &Ty, id: TypeId) -> View {
    let krate = offer.krate();
    let is_open =
        krate[id].is_open() && !krate[id].variants().is_empty() && offer.can_name(&ty.head());
    let has_display = offer.may_call_impl(id, "Display");

    // One text says more briefly what the fields of several layers would.
    if is_open && !(has_display && has_closed_part(krate, id)) {
        return View::Fields;
    }

    let getters = getters(offer, ty, id);
    let whole = whole_looks(offer, ty, id, &getters).into_iter().next();
    View::Looks(whole.map_or_else(|| plain_getters(getters, MOST_GETTERS), |look| vec![look]))
}

/// All the ways to look at a type, for a choice that two versions of it must agree on.
#[derive(Clone)]
pub struct Choices {
    pub fields: Vec<Look>,
    /// Each of these gives all that a value holds. The best is the first.
    pub whole: Vec<Look>,
    pub getters: Vec<Look>,
}

pub fn choices(offer: &Offer, ty: &Ty) -> Option<Choices> {
    let Ty::User(id, arguments) = ty else {
        return None;
    };
    let krate = offer.krate();

    let mut fields = Vec::new();
    for variant in krate[*id].variants().iter().filter(|it| it.name.is_none()) {
        let typed = variant
            .fields
            .iter()
            .zip(krate.field_types(*id, arguments, variant));
        fields.extend(
            typed
                .filter(|(field, _)| field.is_public)
                .map(|(field, ty)| Look {
                    access: Access::Field(field.name.clone()),
                    ty,
                }),
        );
    }

    let getters = getters(offer, ty, *id);
    Some(Choices {
        fields,
        whole: whole_looks(offer, ty, *id, &getters),
        getters: plain_getters(getters, usize::MAX),
    })
}

fn whole_looks(offer: &Offer, ty: &Ty, id: TypeId, getters: &[Look]) -> Vec<Look> {
    let named = |name: &str| {
        let mut looks = getters.iter();
        let found = looks.find(|look| matches!(&look.access, Access::Method(own) if own == name));
        found.cloned()
    };
    let text = offer.may_call_impl(id, "Display").then(|| Look {
        access: Access::Method("to_string".into()),
        ty: string(),
    });

    let others = [target(offer, ty, id), text, named("iter")];
    WHOLE_CONTENTS
        .map(named)
        .into_iter()
        .chain(others)
        .flatten()
        .collect()
}

/// Whether a field holds one of the crate's types that has private fields.
fn has_closed_part(krate: &Crate, id: TypeId) -> bool {
    let mut seen = vec![id];
    let mut position = 0;
    while let Some(&holder) = seen.get(position) {
        for field in field_types(krate, holder, &[]) {
            field.walk(&mut |part| {
                let unseen = part.definition().filter(|other| !seen.contains(other));
                seen.extend(unseen);
            });
        }
        position += 1;
    }
    seen.iter().any(|&part| !krate[part].is_open())
}

fn field_types(krate: &Crate, id: TypeId, arguments: &[Ty]) -> Vec<Ty> {
    let variants = krate[id].variants().iter();
    let types = variants.flat_map(|variant| krate.field_types(id, arguments, variant));
    types.collect()
}

fn target(offer: &Offer, ty: &Ty, id: TypeId) -> Option<Look> {
    if !offer.may_call_impl(id, "Deref") {
        return None;
    }

    Some(match associated_type(offer.krate(), ty, "Target")? {
        sliceable @ (Ty::Str | Ty::Slice(_)) => Look {
            access: Access::Sliced,
            ty: sliceable.borrowed(),
        },
        sized => Look {
            access: Access::Target,
            ty: sized,
        },
    })
}

/// The type's own methods that take nothing but `&self`.
fn getters(offer: &Offer, ty: &Ty, owner: TypeId) -> Vec<Look> {
    let krate = offer.krate();
    let as_getter = |id: FunctionId| {
        let call = Call::drawn_for(krate, id, ty).ok()?;
        let [receiver] = &call.parameters[..] else {
            return None;
        };
        let is_getter = receiver.name == "self"
            && receiver.passing == Passing::Shared
            && call.arguments.is_empty();
        is_getter.then(|| Look {
            access: Access::Method(krate[id].declared.name.clone()),
            ty: call.output,
        })
    };

    let methods = krate.function_ids().filter(|&id| {
        is_public_method(krate, id, owner)
            && krate[id].signature.inputs.len() == 1
            && offer.may_call(id)
            && !is_hidden(krate, id)
            && !is_shadowed(krate, id)
            && !krate[id].declared.name.contains("capacity")
            && !forwards_capacity(krate, id)
    });
    methods.filter_map(as_getter).collect()
}

/// The first few of those that give a number, a text or the like.
fn plain_getters(mut getters: Vec<Look>, most: usize) -> Vec<Look> {
    let is_plain = |ty: &Ty| {
        let mut is_plain = *ty != Ty::Tuple(Vec::new());
        ty.walk(&mut |part| {
            is_plain &= match part.as_std() {
                Some((name, _)) => matches!(name, "Option" | "String" | "Vec"),
                None => matches!(
                    part,
                    Ty::Scalar(_) | Ty::Str | Ty::Reference { .. } | Ty::Slice(_) | Ty::Tuple(_)
                ),
            };
        });
        is_plain
    };

    getters.retain(|look| is_plain(&look.ty));
    getters.truncate(most);
    getters
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::Viewpoint;

    /// The view of the first type of the source, in words.
    fn seen(source: &str) -> Vec<String> {
        let krate = Crate::parse(source).unwrap();
        let offer = Offer::new(&krate, Viewpoint::Outside("lib"), Default::default());
        let ty = Ty::User(krate.type_ids().next().unwrap(), Vec::new());

        let View::Looks(looks) = &views(&offer, [&ty].into_iter())[&ty] else {
            return vec!["fields".into()];
        };
        let word = |look: &Look| match &look.access {
            Access::Method(name) | Access::Field(name) => name.clone(),
            Access::Sliced => "[..]".into(),
            Access::Target => "*".into(),
        };
        looks.iter().map(word).collect()
    }

    #[test]
    fn an_open_type_shows_its_fields_unless_a_text_is_shorter() {
        let display = "impl std::fmt::Display for A {}";
        assert_eq!(
            seen(&format!("pub struct A(pub u8); {display}")),
            ["fields"]
        );
        assert_eq!(
            seen(&format!("pub struct A(pub B); pub struct B(u8); {display}")),
            ["to_string"]
        );
    }

    #[test]
    fn a_closed_type_shows_its_contents_or_else_its_plain_getters() {
        let getters = "pub struct A(Vec<u8>); impl A {
            pub fn len(&self) -> usize { 0 }
            pub fn capacity(&self) -> usize { 0 }
            pub fn twin(&self) -> A { A(Vec::new()) }
            pub fn get(&self, at: usize) -> u8 { 0 }
            pub fn is_there(&self) -> bool { std::fs::exists(\"a\").is_ok() }
        }";
        assert_eq!(seen(getters), ["len"]);

        let deref = "impl std::ops::Deref for A { type Target = [u8]; }";
        assert_eq!(seen(&format!("{getters} {deref}")), ["[..]"]);
    }
}
