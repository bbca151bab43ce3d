//! Works out which values a subject needs, and checks the flags that shape them.

use crate::plan::Plan;
use crate::search::{Need, Watcher};
use crate::too_large::too_large;
use repok_generator::bounds::Bounds;
use repok_generator::choices::{Choice, Choices};
use repok_generator::keys::{self, Keys};
use repok_generator::layout::{Layout, Limits, Place, layout};
use repok_generator::{facts, parts};
use repok_model::settings::{BY_ORDER, Method};
use repok_model::space::Node;
use repok_model::{Error, Result};
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};

/// A larger scope is refused before any type is laid out at it.
const MAX_SCOPE: u32 = 100_000;

/// Under `--method random`, a parameter with no `--choose` gets this many values. It gets fewer if
/// the routine would otherwise have more than [`RANDOM_TESTS`] tests.
const RANDOM_VALUES: u64 = 100;
const RANDOM_TESTS: f64 = 10_000.0;

/// Rejects bounds, choices and shortcuts that are malformed, do not fit, or name nothing. It builds
/// nothing, so a typo is reported at once.
pub fn check_bounds(plans: &[Plan]) -> Result<()> {
    // Flags are shared by all subjects, so one subject that uses a bound is enough.
    let mut bound_usage = Usage::default();
    let mut choice_usage = Usage::default();
    for plan in plans {
        if let Some(scope) = plan.settings.scope
            && scope > MAX_SCOPE
        {
            return Err(too_large(format!("scope {scope} is far too large")));
        }

        let bounds = Bounds::parse(&plan.settings.bounds)?;
        let choices = Choices::parse(&plan.settings.choose)?;
        check_at_smallest_scope(plan, &bounds, &choices)?;
        bound_usage.merge(bounds.usage());
        choice_usage.merge(choices.usage());
    }

    if let Some(choice) = choice_usage.first_unused() {
        let error = Error::usage(format!("the choice `{choice}` names no parameter"));
        return Err(
            error.help("name one as `insert.key`, `key` or `self`; `repok list` shows them")
        );
    }
    if let Some(bound) = bound_usage.first_unused() {
        let message = format!("the bound `{bound}` names nothing that is generated");
        return Err(Error::usage(message).help(
            "name a struct or an enum, a field or parameter that holds scalars, a container's \
             `.len`, or a primitive type; a link needs an integer or a newtype of one, as in \
             Id.index or Slot.Free.0, and an arena that is a field holding a `Vec` or an array",
        ));
    }
    Ok(())
}

/// Lays out the values of one subject within one set of limits.
pub struct Needs<'a> {
    pub plan: &'a Plan,
    pub limits: &'a Limits<'a>,
    pub choices: &'a Choices,
}

/// A place that needs values, with the position of its type among the subject's inputs.
struct Slot {
    input: usize,
    place: Place,
}

impl Needs<'_> {
    /// The needs of each routine's parameters. Without routines, the values of the subject's type
    /// are wanted for themselves, and they are the only list.
    pub fn of(&self, routines: &[usize]) -> Result<Vec<Vec<Need>>> {
        if routines.is_empty() {
            return Ok(self.of_type()?.into_iter().map(|need| vec![need]).collect());
        }
        routines
            .iter()
            .map(|&routine| self.of_routine(routine))
            .collect()
    }

    /// The need of the subject's type. A free function has none.
    fn of_type(&self) -> Result<Option<Need>> {
        let Some(ty) = &self.plan.subject.ty else {
            return Ok(None);
        };
        let place = Place {
            name: self.plan.krate.write(ty, Style::Short),
            ..Place::default()
        };
        Ok(self.of_slots(&[Slot { input: 0, place }])?.pop())
    }

    fn of_routine(&self, number: usize) -> Result<Vec<Need>> {
        let krate = &self.plan.krate;
        let routine = &self.plan.subject.routines[number];
        if routine.pre.is_some() && self.plan.settings.is_pruned_by(BY_ORDER) {
            let error = Error::usage(format!(
                "--prune-by order cannot tell which tests of a class the precondition of `{}` \
                 admits",
                routine.name
            ));
            return Err(error.help("generate all tests, and use `repok reduce --criterion order`"));
        }

        let mut slots = Vec::new();
        for parameter in &routine.parameters {
            let place = Place {
                owners: vec![krate.full_name(routine.function)],
                name: parameter.name.clone(),
                location: Some(krate.location(&krate[routine.function].declared)),
            };
            slots.push(Slot {
                input: parameter.input,
                place,
            });
        }
        let mut needs = self.of_slots(&slots)?;

        if let Ok(watched) = self.plan.subject.watched_parameter(routine) {
            let mut arguments: Vec<Option<Need>> = needs.iter().cloned().map(Some).collect();
            arguments[watched] = None;
            needs[watched].watcher = Some(Watcher {
                routine: number,
                arguments,
            });
        }
        Ok(needs)
    }

    /// The needs of places whose values are combined into tests.
    fn of_slots(&self, slots: &[Slot]) -> Result<Vec<Need>> {
        let plan = self.plan;
        let default_choice = self.default_choice(slots.len());

        let mut needs = Vec::new();
        for Slot { input, place } in slots {
            let ty = &plan.subject.inputs[*input].ty;
            let need = Need {
                input: *input,
                layout: layout(&plan.krate, ty, place, self.limits)?,
                choice: self.choices.of(place).unwrap_or(default_choice),
                keys: None,
                watcher: None,
                shard: None,
            };
            check_choice(plan, &need)?;
            needs.push(need);
        }

        if plan.settings.is_pruned_by(BY_ORDER) {
            let layouts: Vec<&Layout> = needs.iter().map(|need| &need.layout).collect();
            let keys = Keys::of_parameters(&layouts, &plan.settings.keys)?;
            for (need, keys) in needs.iter_mut().zip(keys) {
                need.keys = Some(keys);
            }
        }
        Ok(needs)
    }

    fn default_choice(&self, parameters: usize) -> Choice {
        if self.plan.settings.method != Some(Method::Random) {
            return Choice::All;
        }
        let even_share = RANDOM_TESTS.powf(1.0 / parameters as f64).round() as u64;
        Choice::Random(even_share.min(RANDOM_VALUES))
    }
}

/// For each flag, whether any subject has used it.
#[derive(Default)]
struct Usage(BTreeMap<String, bool>);

impl Usage {
    fn merge<'a>(&mut self, flags: impl Iterator<Item = (&'a str, bool)>) {
        for (flag, is_used) in flags {
            *self.0.entry(flag.into()).or_default() |= is_used;
        }
    }

    fn first_unused(&self) -> Option<&str> {
        let (flag, _) = self.0.iter().find(|(_, is_used)| !**is_used)?;
        Some(flag)
    }
}

/// Lays out every value once, which also marks the bounds and the choices that apply.
fn check_at_smallest_scope(plan: &Plan, bounds: &Bounds, choices: &Choices) -> Result<()> {
    let limits = Limits {
        scope: 1,
        bounds,
        sealed: &BTreeSet::new(),
        made: &[],
    };
    let needs = Needs {
        plan,
        limits: &limits,
        choices,
    };
    let routines: Vec<usize> = (0..plan.subject.routines.len()).collect();
    let of_tests = needs.of(&routines)?.concat();

    if let Some(need) = needs.of_type()? {
        facts::resolve(&plan.subject.shortcuts.facts, &need.layout)?;
        parts::resolve(&plan.subject.shortcuts.parts, &need.layout)?;
    }
    if plan.settings.is_pruned_by(BY_ORDER) {
        check_keys(&of_tests, &plan.settings.keys)?;
    }
    Ok(())
}

/// Fails unless each of `--keys` names an integer, and there is some key to prune by.
fn check_keys(needs: &[Need], names: &[String]) -> Result<()> {
    let refuse = |why: String| {
        Error::usage(why).help(
            "name the integers that are only compared, as in --keys Node.key,insert.key or \
             --keys i32",
        )
    };

    for name in names {
        let mut integers = needs.iter().flat_map(|need| &need.layout.findings.integers);
        if !integers.any(|(_, ty, place)| keys::is_named(name, ty, place)) {
            return Err(refuse(format!("`{name}` names no integer of these tests")));
        }
    }
    if needs.iter().flat_map(|need| &need.keys).all(Keys::is_empty) {
        let why = "no generic parameter of these tests is known to be only compared";
        return Err(refuse(why.into()));
    }
    Ok(())
}

fn check_choice(plan: &Plan, need: &Need) -> Result<()> {
    if matches!(need.choice, Choice::All) {
        return Ok(());
    }
    if plan.settings.prune_by.is_some() {
        let message = "--prune-by keeps every class, and a choice of some values would not";
        return Err(Error::usage(message).help("leave out one of the two"));
    }

    let has_no_depth = |node: &Node| {
        matches!(
            node,
            Node::Index { .. } | Node::Pointer { .. } | Node::Made { .. } | Node::Calls { .. }
        )
    };
    if matches!(need.choice, Choice::Depth(_)) && need.layout.space.nodes.iter().any(has_no_depth) {
        let ty = need.type_name(plan);
        let error = Error::usage(format!(
            "a `{ty}` has no depth, because it holds links or is made by functions"
        ));
        return Err(error.help("use --scope, or choose first(N, SIZE) or smallest(N)"));
    }
    Ok(())
}
