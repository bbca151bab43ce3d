//! Works out which values a subject needs, chooses their scope, and refuses one that is hopeless.

use super::plan::Plan;
use super::search::{Caps, Need, Searcher};
use repok_generator::bounds::Bounds;
use repok_generator::choices::{Choice, Choices};
use repok_generator::keys::{self, Keys};
use repok_generator::layout::{Limits, Place, layout};
use repok_generator::{facts, parts};
use repok_model::settings::{BY_ORDER, Method};
use repok_model::space::Node;
use repok_model::{Error, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};

/// Without `--scope`, the largest scope is taken that stays within these.
pub const CHOSEN: Caps = Caps {
    explored: 3_000_000,
    valid: 100_000,
};
pub const CHOSEN_SCOPE: u32 = 12;
/// A search that is expected to pass one of these is refused. A time limit lifts the first.
pub const MAX_CANDIDATES: u64 = 20_000_000_000;
pub const MAX_VALUES: u64 = 200_000_000;
const MAX_SCOPE: u32 = 100_000;
/// Under `--method random`, a parameter with no choice gets this many values, or fewer to keep to this many tests.
const RANDOM_VALUES: u64 = 100;
const RANDOM_TESTS: f64 = 10_000.0;

/// Fails on bounds, choices and declarations that are malformed, do not fit or name nothing, before anything is built.
pub fn check_bounds(plans: &[Plan]) -> Result<()> {
    let (mut is_used, mut is_chosen): (BTreeMap<String, bool>, BTreeMap<String, bool>) =
        Default::default();
    for plan in plans {
        if let Some(scope) = plan.settings.scope.filter(|&scope| scope > MAX_SCOPE) {
            return Err(too_large(format!("scope {scope} is far too large")));
        }
        let bounds = Bounds::parse(&plan.settings.bounds)?;
        let limits = Limits {
            scope: 1,
            bounds: &bounds,
            sealed: &BTreeSet::new(),
            made: &[],
        };
        let (choices, declared) = (
            Choices::parse(&plan.settings.choose)?,
            &plan.subject.shortcuts,
        );
        let all = needs(
            plan,
            &(0..plan.subject.routines.len()).collect::<Vec<_>>(),
            &limits,
            &choices,
        )?
        .concat();
        for own in needs(plan, &[], &limits, &choices)?.concat() {
            facts::resolve(&declared.facts, &own.layout)?;
            parts::resolve(&declared.parts, &own.layout)?;
        }
        if plan.settings.is_pruned_by(BY_ORDER) {
            check_keys(&all, &plan.settings.keys)?;
        }
        bounds
            .usage()
            .for_each(|(bound, used)| *is_used.entry(bound.into()).or_default() |= used);
        choices
            .usage()
            .for_each(|(choice, used)| *is_chosen.entry(choice.into()).or_default() |= used);
    }
    if let Some((choice, _)) = is_chosen.iter().find(|(_, used)| !**used) {
        return Err(
            Error::usage(format!("the choice `{choice}` names no parameter"))
                .help("name one as `insert.key`, `key` or `self`; `repok list` shows them"),
        );
    }
    is_used.iter().find(|(_, used)| !**used).map_or(Ok(()), |(bound, _)| {
        Err(Error::usage(format!("the bound `{bound}` names nothing that is generated"))
            .help("name a struct or an enum, a field or parameter that holds scalars, a container's `.len`, or a primitive type; a link needs an integer or a newtype of one, as in Id.index or Slot.Free.0, and an arena that is a field holding a `Vec` or an array"))
    })
}

fn check_keys(needs: &[Need], names: &[String]) -> Result<()> {
    let integers = || needs.iter().flat_map(|need| &need.layout.findings.integers);
    let why = match names
        .iter()
        .find(|name| !integers().any(|(_, ty, place)| keys::is_named(name, ty, place)))
    {
        Some(name) => format!("`{name}` names no integer of these tests"),
        None if needs.iter().flat_map(|need| &need.keys).all(Keys::is_empty) => {
            "no generic parameter of these tests is known to be only compared".into()
        }
        None => return Ok(()),
    };
    Err(Error::usage(why).help(
        "name the integers that are only compared, as in --keys Node.key,insert.key or --keys i32",
    ))
}

/// The needs of each routine's parameters. With no routines, one list with the subject's own type.
pub fn needs(
    plan: &Plan,
    routines: &[usize],
    limits: &Limits,
    choices: &Choices,
) -> Result<Vec<Vec<Need>>> {
    let (krate, subject, settings) = (&plan.krate, &plan.subject, &plan.settings);
    let of_places = |places: Vec<(usize, Place)>| {
        let count = RANDOM_VALUES.min(RANDOM_TESTS.powf(1.0 / places.len() as f64).round() as u64);
        let default = if settings.method == Some(Method::Random) {
            Choice::Random(count)
        } else {
            Choice::All
        };
        let need = |(input, place): &(usize, Place)| {
            let (layout, choice) = (
                layout(krate, &subject.inputs[*input].ty, place, limits)?,
                choices.of(place).unwrap_or(default),
            );
            let need = Need {
                input: *input,
                layout,
                choice,
                keys: None,
                watcher: None,
                shard: None,
            };
            check_choice(plan, &need).map(|()| need)
        };
        let mut needs = places.iter().map(need).collect::<Result<Vec<_>>>()?;
        if settings.is_pruned_by(BY_ORDER) {
            let keys = Keys::of_parameters(
                &needs.iter().map(|need| &need.layout).collect::<Vec<_>>(),
                &settings.keys,
            )?;
            needs
                .iter_mut()
                .zip(keys)
                .for_each(|(need, keys)| need.keys = Some(keys));
        }
        Ok::<_, Error>(needs)
    };
    if let (Some(ty), []) = (&subject.ty, routines) {
        return Ok(vec![of_places(vec![(
            0,
            Place {
                name: krate.write(ty, Style::Short),
                ..Place::default()
            },
        )])?]);
    }
    let of_routine = |&number: &usize| {
        let routine = &subject.routines[number];
        let (owners, location) = (
            vec![krate.full_name(routine.function)],
            Some(krate.location(&krate[routine.function].declared)),
        );
        if routine.pre.is_some() && settings.is_pruned_by(BY_ORDER) {
            return Err(Error::usage(format!(
                "--prune-by order cannot tell which tests of a class the precondition of `{}` admits",
                routine.name
            ))
            .help("generate all tests, and use `repok reduce --criterion order`"));
        }
        let place = |name: &String| Place {
            owners: owners.clone(),
            name: name.clone(),
            location: location.clone(),
        };
        let mut needs = of_places(
            routine
                .parameters
                .iter()
                .map(|each| (each.input, place(&each.name)))
                .collect(),
        )?;
        if let Ok(watched) = subject.watched_parameter(routine) {
            let others = needs
                .iter()
                .enumerate()
                .map(|(position, need)| (position != watched).then(|| need.clone()));
            needs[watched].watcher = Some((number, others.collect()));
        }
        Ok(needs)
    };
    routines.iter().map(of_routine).collect()
}

fn check_choice(plan: &Plan, need: &Need) -> Result<()> {
    let has_no_depth = |node: &Node| {
        matches!(
            node,
            Node::Index { .. } | Node::Pointer { .. } | Node::Made { .. } | Node::Calls { .. }
        )
    };
    match need.choice {
        Choice::All => Ok(()),
        _ if plan.settings.prune_by.is_some() => Err(Error::usage(
            "--prune-by keeps every class, and a choice of some values would not",
        )
        .help("leave out one of the two")),
        Choice::Depth(_) if need.layout.space.nodes.iter().any(has_no_depth) => {
            let ty = plan
                .krate
                .write(&plan.subject.inputs[need.input].ty, Style::Short);
            Err(Error::usage(format!(
                "a `{ty}` has no depth, because it holds links or is made by functions"
            ))
            .help("use --scope, or choose first(N, SIZE) or smallest(N)"))
        }
        _ => Ok(()),
    }
}

/// The largest scope that is cheap. `needs` gives those of each routine at a scope.
pub fn choose(
    searcher: &mut Searcher,
    needs: impl Fn(u32) -> Result<Vec<Vec<Need>>>,
) -> Result<u32> {
    // A stored length or height must be able to reach what the bounds allow.
    let mut scope = needs(1)?
        .iter()
        .flatten()
        .map(|need| need.layout.findings.largest_bound)
        .fold(1, u32::max);
    let spaces = |needs: &[Vec<Need>]| {
        needs
            .iter()
            .flatten()
            .map(|need| need.layout.space.clone())
            .collect::<Vec<_>>()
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
            let is_large = |count: &u64| *count > CHOSEN.valid / tests;
            let values = match need.choice.count() {
                Some(count) if !is_large(&count) => count,
                _ => searcher.count(need, CHOSEN)?.unwrap_or(u64::MAX),
            };
            tests = tests.saturating_mul(values).max(1);
            if tests > CHOSEN.valid {
                return Ok(false);
            }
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
    for need in needs.iter().filter(|need| need.choice.count().is_none()) {
        let (explored, valid) = searcher.estimate(need)?;
        // The estimate is of the whole search, and classes may prune nearly all of that.
        if searcher.is_by_class(need) && explored.is_finite() {
            continue;
        }
        let is_endless =
            explored > MAX_CANDIDATES as f64 && (!has_deadline || explored.is_infinite());
        if is_endless || valid > 10.0 * MAX_VALUES as f64 {
            let size = if explored < 1e16 {
                format!("about {explored:.0e}")
            } else {
                "more than 1e16".into()
            };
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

pub fn is_too_large(error: &Error) -> bool {
    error.help == too_large(String::new()).help
}

/// The same as [`too_large`], of a search that had begun.
pub fn past_limit(message: String) -> Error {
    Error {
        kind: repok_model::ErrorKind::Incomplete,
        ..too_large(message)
    }
}
