//! Finds the recursive definitions, and what each alternative takes of their objects.

use super::{Alternative, Shapes};
use crate::bounds::{Bounds, Count};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};

/// A value is built by recursion, which must fit the stack and be read back.
const MOST_OBJECTS: u32 = 100;
/// The cost of what has no finite value.
const ENDLESS: u32 = u32::MAX;

impl Shapes {
    pub(super) fn with_pools(
        mut slots: Vec<Vec<Alternative>>,
        root: &str,
        bounds: &Bounds,
        scope: u32,
    ) -> Result<Shapes> {
        let mut pools = Vec::new();
        for (places, names) in recursive_definitions(&slots) {
            let names = super::reading::named(&names, root);
            let count = match bounds.find(&names, &[]) {
                Some(bound) => bound.count()?,
                None => Count::up_to(scope),
            };
            if count.max > MOST_OBJECTS {
                return Err(Error::usage(format!(
                    "a value may have at most {MOST_OBJECTS} of `{}`",
                    names[0]
                )));
            }

            for alternative in slots.iter_mut().flatten() {
                if places.contains(&alternative.place) && !alternative.form.slots().is_empty() {
                    alternative.pools.push(pools.len());
                }
            }
            pools.push(count);
        }

        set_costs(&mut slots);
        for slot in &mut slots {
            slot.retain(|alternative| alternative.cost != ENDLESS);
            slot.sort_by_key(|alternative| alternative.cost);
        }
        if slots[0].is_empty() {
            return Err(Error::usage("the schema has no finite value")
                .help("let a recursive property be null, or leave it out of `required`"));
        }
        Ok(Shapes { slots, pools })
    }
}

/// Their names, by the places of their alternatives that can hold them again. Two that have the same such
/// places, as `Node` and a `Link` that is a node or null have, count the same objects.
fn recursive_definitions(slots: &[Vec<Alternative>]) -> BTreeMap<BTreeSet<String>, Vec<String>> {
    let mut places: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
    for alternative in slots
        .iter()
        .flatten()
        .filter(|it| !it.definitions.is_empty())
    {
        let held = definitions_within(slots, alternative);
        for name in alternative
            .definitions
            .iter()
            .filter(|name| held.contains(name))
        {
            places
                .entry(name)
                .or_default()
                .insert(alternative.place.clone());
        }
    }

    let mut names: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (name, places) in places {
        names.entry(places).or_default().push(name.clone());
    }
    names
}

fn definitions_within<'a>(
    slots: &'a [Vec<Alternative>],
    outer: &Alternative,
) -> BTreeSet<&'a String> {
    let mut definitions = BTreeSet::new();
    let mut seen = BTreeSet::new();
    let mut pending = outer.form.slots();
    while let Some(slot) = pending.pop() {
        if seen.insert(slot) {
            for alternative in &slots[slot] {
                definitions.extend(&alternative.definitions);
                pending.extend(alternative.form.slots());
            }
        }
    }
    definitions
}

/// Costs start as endless, and fall until they settle.
fn set_costs(slots: &mut [Vec<Alternative>]) {
    let mut of_slots = vec![ENDLESS; slots.len()];
    loop {
        let before = of_slots.clone();
        for (position, slot) in slots.iter_mut().enumerate().rev() {
            for alternative in slot {
                let held = alternative
                    .form
                    .slots()
                    .into_iter()
                    .map(|slot| of_slots[slot]);
                alternative.cost = held.fold(alternative.pools.len() as u32, u32::saturating_add);
                of_slots[position] = of_slots[position].min(alternative.cost);
            }
        }
        if of_slots == before {
            return;
        }
    }
}
