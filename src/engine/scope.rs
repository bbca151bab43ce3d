//! Works out which values a subject needs, chooses their scope, and refuses one that is hopeless.

use super::plan::Plan;
use super::search::{Caps, Need, Searcher};
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Limits, Place, layout};
use repok_model::{Error, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};

/// Without `--scope`, the largest scope is taken that stays within these.
pub const CHOSEN: Caps = Caps { explored: 3_000_000, valid: 100_000 };
pub const CHOSEN_SCOPE: u32 = 12;
/// A search that is expected to pass one of these is refused. A time limit lifts the first.
const MAX_CANDIDATES: u64 = 20_000_000_000;
pub const MAX_VALUES: u64 = 200_000_000;
const MAX_SCOPE: u32 = 100_000;

/// Fails on bounds that are malformed, do not fit or name nothing, before anything is built.
pub fn check_bounds(plans: &[Plan]) -> Result<()> {
    let mut is_used: BTreeMap<String, bool> = BTreeMap::new();
    for plan in plans {
        if let Some(scope) = plan.settings.scope.filter(|&scope| scope > MAX_SCOPE) {
            return Err(too_large(format!("scope {scope} is far too large")));
        }
        let bounds = Bounds::parse(&plan.settings.bounds)?;
        let limits = Limits { scope: 1, bounds: &bounds, sealed: &BTreeSet::new(), made: &[] };
        needs(plan, &(0..plan.subject.routines.len()).collect::<Vec<_>>(), &limits)?;
        needs(plan, &[], &limits)?;
        bounds.usage().for_each(|(bound, used)| *is_used.entry(bound.into()).or_default() |= used);
    }
    is_used.iter().find(|(_, used)| !**used).map_or(Ok(()), |(bound, _)| {
        Err(Error::usage(format!("the bound `{bound}` names nothing that is generated"))
            .help("name a struct or an enum, a field or parameter that holds scalars, a container's `.len`, or a primitive type; a link needs an integer or a newtype of one, as in Id.index or Slot.Free.0, and an arena that is a field holding a `Vec` or an array"))
    })
}

/// The needs of each routine's parameters. With no routines, one list with the subject's own type.
pub fn needs(plan: &Plan, routines: &[usize], limits: &Limits) -> Result<Vec<Vec<Need>>> {
    let (krate, subject) = (&plan.krate, &plan.subject);
    let need = |input: usize, place: Place| {
        Ok(Need { input, layout: layout(krate, &subject.inputs[input].ty, &place, limits)? })
    };
    if let (Some(ty), []) = (&subject.ty, routines) {
        return Ok(vec![vec![need(0, Place { name: krate.write(ty, Style::Short), ..Place::default() })?]]);
    }
    let of_routine = |&number: &usize| {
        let routine = &subject.routines[number];
        let (owners, location) = (
            vec![krate.full_name(routine.function)],
            Some(krate.location(&krate[routine.function].declared)),
        );
        let place =
            |name: &String| Place { owners: owners.clone(), name: name.clone(), location: location.clone() };
        routine.parameters.iter().map(|parameter| need(parameter.input, place(&parameter.name))).collect()
    };
    routines.iter().map(of_routine).collect()
}

/// The largest scope that is cheap. `needs` gives those of each routine at a scope.
pub fn choose(searcher: &mut Searcher, needs: impl Fn(u32) -> Result<Vec<Vec<Need>>>) -> Result<u32> {
    // A stored length or height must be able to reach what the bounds allow.
    let mut scope =
        needs(1)?.iter().flatten().map(|need| need.layout.findings.largest_bound).fold(1, u32::max);
    let spaces = |needs: &[Vec<Need>]| {
        needs.iter().flatten().map(|need| need.layout.space.clone()).collect::<Vec<_>>()
    };
    while scope < CHOSEN_SCOPE {
        // A larger scope can be too large even to lay out.
        let Ok(next) = needs(scope + 1) else { break };
        if spaces(&needs(scope)?) == spaces(&next) || !is_cheap(searcher, &next)? {
            break;
        }
        scope += 1;
    }
    Ok(scope)
}

fn is_cheap(searcher: &mut Searcher, routines: &[Vec<Need>]) -> Result<bool> {
    for needs in routines {
        let mut tests: u64 = 1;
        for need in needs {
            let Some(values) = searcher.count(need, CHOSEN)? else { return Ok(false) };
            tests = tests.saturating_mul(values);
        }
        if tests > CHOSEN.valid {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Fails if the values of one routine would take too long to find, or give far more than `max_tests`.
pub fn refuse_hopeless(
    searcher: &mut Searcher,
    needs: &[Need],
    scope: u32,
    max_tests: u64,
    has_deadline: bool,
) -> Result<()> {
    let mut tests = 1.0;
    for need in needs {
        let (explored, valid) = searcher.estimate(need)?;
        // The estimate is of the whole search, and classes may prune nearly all of that.
        if searcher.is_by_class(need) && explored.is_finite() {
            continue;
        }
        let is_endless = explored > MAX_CANDIDATES as f64 && (!has_deadline || explored.is_infinite());
        if is_endless || valid > 10.0 * MAX_VALUES as f64 {
            let size =
                if explored < 1e16 { format!("about {explored:.0e}") } else { "more than 1e16".into() };
            return Err(too_large(format!(
                "scope {scope} is far too large: `{}` has {size} candidates to try",
                searcher.type_name(need)
            )));
        }
        tests *= valid;
    }
    if tests > 100.0 * max_tests as f64 {
        return Err(too_large(format!(
            "scope {scope} is far too large: one routine would have about {tests:.0e} tests"
        )));
    }
    Ok(())
}

pub fn too_large(message: String) -> Error {
    Error::usage(message)
        .help("lower --scope, leave it out to have one chosen, or narrow some fields with --bound")
}
