//! Cuts the subjects of two versions of a crate down to what they share.
//!
//! Afterwards both have the same routines in the same order, and make each type by the same steps
//! in the same order. So one test, as it stands, means the same calls to both. They also look at a
//! value through the same methods.

use super::{Format, Routine, Subject};
use repok_api::paths::Viewpoint;
use repok_api::step::Step;
use repok_api::versions::{Interfaces, Keys};
use repok_api::view::{Access, Choices, Look, View};
use repok_source::Crate;
use repok_source::ty::{Calls, Coverage, Maker, Source, Ty};
use std::collections::BTreeMap;
use std::mem::take;

/// More would make a result hard to read.
const MOST_GETTERS: usize = 8;

/// The [whole crate](Subject::whole_crate) of one version.
pub struct Version<'a> {
    pub krate: &'a mut Crate,
    pub subject: &'a mut Subject,
}

/// Gives the public functions of the two, whether or not a routine is left of them.
pub fn align(base: Version, new: Version, viewpoint: Viewpoint) -> Interfaces {
    let keys = [
        &Keys::new(base.krate, new.krate),
        &Keys::new(new.krate, base.krate),
    ];
    let interfaces = Interfaces::of(keys[0], keys[1], viewpoint);

    for routine in (base.subject.routines.iter_mut()).chain(&mut new.subject.routines) {
        see_floats_exactly(routine);
    }
    align_routines(keys, &interfaces, base.subject, new.subject);
    align_views(keys, base.subject, new.subject);

    let [base_makers, new_makers] = shared_makers(keys);
    base.krate.makers.extend(base_makers);
    new.krate.makers.extend(new_makers);
    interfaces
}

/// No test should pin the last digits of a float, but a caller can see them change.
fn see_floats_exactly(routine: &mut Routine) {
    if let Some(Format::Rounded(float)) = routine.format {
        routine.format = None;
        routine.call.output = Ty::Scalar(float.into());
    }
}

fn align_routines(
    keys: [&Keys; 2],
    interfaces: &Interfaces,
    base: &mut Subject,
    new: &mut Subject,
) {
    let pairs = interfaces.pairs.iter();
    let partners: BTreeMap<_, _> = pairs.map(|pair| (pair.new, pair.base)).collect();

    let mut unpaired: BTreeMap<String, Vec<Routine>> = BTreeMap::new();
    for routine in take(&mut base.routines) {
        let alike = unpaired.entry(routine_key(keys[0], &routine)).or_default();
        alike.push(routine);
    }

    for routine in take(&mut new.routines) {
        let alike = unpaired.entry(routine_key(keys[1], &routine)).or_default();
        let partner = partners.get(&routine.function);

        // Where one version derives a trait, a law on that is blamed on another function.
        let is_partner = |old: &Routine| match (&old.law, &routine.law) {
            (Some(old), Some(law)) if old.code == law.code => true,
            _ => Some(&old.function) == partner,
        };
        if let Some(position) = alike.iter().position(is_partner) {
            base.routines.push(alike.remove(position));
            new.routines.push(routine);
        }
    }
}

/// Routines with one key take the same tapes, and give results that can be compared.
fn routine_key(keys: &Keys, routine: &Routine) -> String {
    let call = &routine.call;
    let types = keys.of_types(call.parameter_types());
    if let Some(law) = &routine.law {
        return format!("{} {types}", law.breach);
    }

    // With another type of error, a call should still fail on the same inputs.
    let output = match call.output.as_std() {
        Some(("Result", [success, ..])) => format!("Ok({})", keys.of_result(success)),
        _ => keys.of_result(&call.output),
    };
    let format = match routine.format {
        Some(Format::Receiver(string)) => string,
        _ => "",
    };
    let changed: Vec<bool> = routine.parameters.iter().map(|it| it.can_change).collect();
    let name = keys.of_call(routine.function, call);
    format!("{name}({types}) {changed:?} {format} -> {output}")
}

fn align_views(keys: [&Keys; 2], base: &mut Subject, new: &mut Subject) {
    let views = base.views.iter_mut();
    let mut base_views: BTreeMap<_, _> = views.map(|it| (keys[0].of_type(it.0), it)).collect();

    for (ty, view) in &mut new.views {
        let Some((base_ty, base_view)) = base_views.remove(&keys[1].of_type(ty)) else {
            continue;
        };
        if !matches!((&*base_view, &*view), (View::Fields, View::Fields)) {
            let looks = shared_looks(keys, &base.choices[base_ty], &new.choices[ty]);
            [*base_view, *view] = looks.map(View::Looks);
        }
    }
}

/// The public fields, and the best way to see all else. Each getter also has a routine of its own.
fn shared_looks(keys: [&Keys; 2], base: &Choices, new: &Choices) -> [Vec<Look>; 2] {
    let key = |side: usize, look: &Look| Some(look_key(keys[side], look));
    let (others, most) = match shared([&base.whole, &new.whole], key) {
        [none, _] if none.is_empty() => (shared([&base.getters, &new.getters], key), MOST_GETTERS),
        whole => (whole, 1),
    };

    let mut looks = shared([&base.fields, &new.fields], key);
    for (looks, others) in looks.iter_mut().zip(others) {
        looks.extend(others.into_iter().take(most));
    }
    looks
}

fn look_key(keys: &Keys, look: &Look) -> String {
    let access = match &look.access {
        Access::Method(name) => &format!("{name}()"),
        Access::Field(name) => name,
        Access::Sliced => "[..]",
        Access::Target => "*",
    };
    format!("{access} {}", keys.of_result(&look.ty))
}

/// For each version, the makers that are to replace its own.
fn shared_makers(keys: [&Keys; 2]) -> [Vec<(Ty, Maker)>; 2] {
    let makers = keys[0].krate.makers.iter();
    let base_makers: BTreeMap<_, _> = makers.map(|it| (keys[0].of_type(it.0), it)).collect();

    let mut replacing = [Vec::new(), Vec::new()];
    for (ty, maker) in &keys[1].krate.makers {
        let Some(&(base_ty, base_maker)) = base_makers.get(&keys[1].of_type(ty)) else {
            continue;
        };
        let types = [base_ty, ty];
        let step_key = |side: usize, source: &Source| {
            let step = Step::of(keys[side].krate, types[side], source, Coverage::Drawn);
            Some(keys[side].of_step(&step.ok()?))
        };

        let (mut constructors, mut methods) = match (base_maker, maker) {
            (Maker::Calls(old), Maker::Calls(calls)) => (
                shared([&old.constructors, &calls.constructors], step_key),
                shared([&old.methods, &calls.methods], step_key),
            ),
            (Maker::Literal, Maker::Literal) | (Maker::Lent, Maker::Lent) => continue,
            _ => Default::default(),
        };
        for side in 0..2 {
            let calls = Calls {
                constructors: take(&mut constructors[side]),
                methods: take(&mut methods[side]),
                left_out: Vec::new(),
                coverage: Coverage::Drawn,
            };
            replacing[side].push((types[side].clone(), Maker::Calls(calls)));
        }
    }
    replacing
}

/// The items whose keys both lists have, in one order. `key` also gets the position of the list.
fn shared<T: Clone>(lists: [&Vec<T>; 2], key: impl Fn(usize, &T) -> Option<String>) -> [Vec<T>; 2] {
    let keyed = lists[0].iter().filter_map(|it| Some((key(0, it)?, it)));
    let mut unpaired: BTreeMap<String, &T> = keyed.collect();

    let mut shared = [Vec::new(), Vec::new()];
    for item in lists[1] {
        if let Some(partner) = key(1, item).and_then(|key| unpaired.remove(&key)) {
            shared[0].push(partner.clone());
            shared[1].push(item.clone());
        }
    }
    shared
}
