//! Runs a suite's tests in the form in which they will be written, to learn what they are to assert.

use super::plan::Plan;
use super::program::Program;
use super::reach::{Aim, Sequences, Values, subject_parameters};
use super::replay::{self, Passed, warn_of_changes, writer};
use super::stored::Tests;
use crate::Context;
use repok_data::Database;
use repok_emit::{Case, Exported, Setting};
use repok_generator::glue::Extra;
use repok_generator::layout::{check_buildable, scalars};
use repok_model::id::GenerationId;
use repok_model::observed::Observed;
use repok_model::protocol::Task;
use repok_model::schema::Schema;

use repok_model::space::Space;
use repok_model::suite::{Suite, TestSet};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result, counted};
use repok_source::ty::Ty;
use std::collections::{BTreeMap, BTreeSet};

/// How often tests are run again before anything is asserted. Two keys of a hash map come in one order half the time.
const REPEATS: u32 = 20;
/// The most integers that an observer is called on.
const MAX_ARGUMENTS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// By public calls wherever those reach a test's values, and else by fields
    Auto,
    /// Only the tests that public calls reach
    Calls,
    /// Build values and compare states by their fields
    Fields,
}

/// The tests of one routine that pass.
struct Routine<'a> {
    tests: Tests<'a>,
    position: usize,
    /// The tapes of each case.
    tapes: Vec<Vec<Vec<u8>>>,
    cases: Vec<Case>,
}

/// How a file of tests is written.
pub struct Form<'a> {
    pub style: Style,
    /// The name of the crate, if the file is to stand outside it.
    pub library: Option<&'a str>,
    /// The routines whose tests keep to fields, whatever calls reach.
    pub by_fields: BTreeSet<String>,
}

pub fn export(
    context: &Context,
    database: &Database,
    plan: &Plan,
    suites: &[(&TestSet, &Suite)],
    form: &Form,
) -> Result<Exported> {
    let Form { style, library, .. } = *form;
    let program = Program::plain(context, plan, Extra::Nothing)?;
    let by_fields =
        |&(set, suite): &(&TestSet, &Suite)| by_fields(context, database, &program, set, suite);
    let mut routines = suites.iter().map(by_fields).collect::<Result<Vec<_>>>()?;
    let mut public = None;
    if style != Style::Fields && (plan.subject.reach.is_some() || plan.subject.calls.is_some()) {
        let mut by_calls = plan.by_calls(context)?;
        by_calls
            .subject
            .observe_publicly(&by_calls.krate, |ty| arguments(&routines, ty));
        make_public(context, plan, public.insert(by_calls), &mut routines, form)?;
    }
    let is_kept = |routine: &Routine, case: &Case| {
        case.is_public || subject_parameters(plan, routine.position).is_empty()
    };
    let unreached: usize = routines
        .iter()
        .filter(|routine| !form.by_fields.contains(&routine.tests.set.routine))
        .map(|routine| {
            routine
                .cases
                .iter()
                .filter(|case| !is_kept(routine, case))
                .count()
        })
        .sum();
    let (tests, name) = (counted(unreached as u64, "test"), &plan.name);
    if style == Style::Calls && unreached > 0 {
        context.warning(
            &format!("public calls do not reach the `{name}` of {tests}; those are left out"),
            None,
        );
    } else if style == Style::Auto && unreached > 0 && public.is_some() {
        let text = format!(
            "{tests} by the fields of `{name}`, where public calls do not reach the values; --style calls leaves those out"
        );
        context.status("Writing", &text);
    }
    let mut cases = Vec::new();
    for routine in &mut routines {
        let all = std::mem::take(&mut routine.cases);
        cases.extend(
            all.into_iter()
                .filter(|case| style != Style::Calls || is_kept(routine, case)),
        );
    }
    if cases.is_empty() {
        return Err(Error::usage(format!("no test of `{name}` is left to write"))
            .help("tests that fail are left out, and with --style calls those that calls do not reach"));
    }
    let observers = public
        .as_ref()
        .and_then(|plan| plan.subject.observers.as_deref());
    if observers.is_some_and(<[_]>::is_empty) {
        let text = format!(
            "no public method shows the state of a `{name}`, so the tests assert little of it; try --style fields, or generate with --observe"
        );
        context.warning(&text, None);
    }
    let setting = Setting {
        krate: &plan.krate,
        subject: &plan.subject,
        glue: &program.glue,
        observers: observers.unwrap_or_default(),
        library,
    };
    repok_emit::module(setting, &suites[0].1.name, &cases)
}

fn by_fields<'a>(
    context: &Context,
    database: &'a Database,
    program: &Program,
    set: &TestSet,
    suite: &Suite,
) -> Result<Routine<'a>> {
    let tests = Tests::load(database, set)?;
    let Passed {
        loaded,
        results: mut passed,
        is_stable,
    } = replay::passed(context, program, &tests, &*tests.sequence(suite)?, REPEATS)?;
    if let Some(failed) = suite
        .tests
        .checked_sub(passed.len() as u64)
        .filter(|&failed| failed > 0)
    {
        let (routine, failed) = (&set.routine, counted(failed, "test"));
        context.warning(
            &format!(
                "`{routine}` fails on {failed}. Failing tests are left out, and `repok test` shows them"
            ),
            None,
        );
    }
    let write = writer(program, &tests)?;
    let today = passed
        .iter()
        .filter(|_| is_stable)
        .map(|(test, gave)| (*test, write(gave)));
    warn_of_changes(context, set, &database.results(&set.id)?, today);
    for (_, gave) in passed
        .iter_mut()
        .filter(|(_, gave)| !is_stable && gave[..] != [Observed::Panicked])
    {
        *gave = vec![Observed::Opaque];
    }
    if passed
        .iter()
        .any(|(_, gave)| gave[..] == [Observed::Opaque])
    {
        let why = if is_stable {
            "cannot be written down"
        } else {
            "differs from run to run"
        };
        context.warning(
            &format!(
                "the result of `{}` {why}, so its tests show only that it does not panic",
                set.routine
            ),
            None,
        );
    }
    let mut routine = Routine {
        tests,
        position: loaded.routine,
        tapes: Vec::new(),
        cases: Vec::new(),
    };
    for (test, observed) in passed {
        let values = set.values_of(test).into_iter().zip(&loaded.values);
        let tapes: Vec<Vec<u8>> = values
            .map(|(value, (_, tapes))| tapes.get(value).to_vec())
            .collect();
        let inputs = expressions(loaded.values.iter().map(|each| &each.0), &tapes)?;
        routine.cases.push(Case {
            routine: loaded.routine,
            inputs,
            observed,
            is_public: false,
        });
        routine.tapes.push(tapes);
    }
    Ok(routine)
}

fn expressions<'a>(
    schemas: impl Iterator<Item = &'a Schema>,
    tapes: &[Vec<u8>],
) -> Result<Vec<repok_model::doc::Doc>> {
    let all = schemas
        .zip(tapes)
        .map(|(schema, tape)| schema.expression(tape));
    all.collect::<Option<_>>()
        .ok_or_else(|| Error::bug("a value does not fit its type"))
}

/// The integers of a type that the tests may hold.
fn arguments(routines: &[Routine], ty: &str) -> Vec<i128> {
    let (mut all, mut scope) = (BTreeSet::new(), 0);
    for values in routines
        .iter()
        .flat_map(|routine| &routine.tests.generations)
    {
        let space = Space::from_bytes(&values.space);
        let domains = space
            .iter()
            .flat_map(|space| scalars(&values.schema, space))
            .filter(|scalar| scalar.0 == ty);
        all.extend(domains.flat_map(|(_, domain)| {
            (0..domain.size().min(MAX_ARGUMENTS as u64)).map(move |n| domain.nth(n))
        }));
        scope = scope.max(values.setting.scope);
    }
    all.extend((0..=i128::from(scope)).take(if all.is_empty() { MAX_ARGUMENTS } else { 0 }));
    all.into_iter().take(MAX_ARGUMENTS).collect()
}

/// Gives each case that calls reach the form and the results that it has under `by_calls`.
fn make_public(
    context: &Context,
    plan: &Plan,
    by_calls: &Plan,
    routines: &mut [Routine],
    form: &Form,
) -> Result<()> {
    let program = match Program::plain(context, by_calls, Extra::Nothing) {
        Err(error) if error.kind == repok_model::ErrorKind::Usage => {
            context.warning(
                &format!("the tests cannot be written by calls: {}", error.message),
                None,
            );
            return Ok(());
        }
        built => built?,
    };
    let sequences = sequences(context, plan, routines)?;
    for routine in routines
        .iter_mut()
        .filter(|routine| !form.by_fields.contains(&routine.tests.set.routine))
    {
        let Ok(position) = program.find(&routine.tests.set) else {
            continue;
        };
        let own = subject_parameters(plan, routine.position);
        let found = own
            .first()
            .and_then(|&first| sequences.get(&routine.tests.generations[first].id));
        let as_calls = |(case, tapes): (usize, &Vec<Vec<u8>>)| {
            let is_by_calls = own.is_empty() || plan.subject.calls.is_some();
            Some((
                case,
                if is_by_calls {
                    tapes.clone()
                } else {
                    found?.test(&own, tapes)?
                },
            ))
        };
        let (cases, listed): (Vec<usize>, Vec<_>) = routine
            .tapes
            .iter()
            .enumerate()
            .filter_map(as_calls)
            .unzip();
        let parameters = by_calls.subject.routines[position].parameters.iter();
        let schemas = parameters.map(|each| {
            Ok(
                check_buildable(&by_calls.krate, &by_calls.subject.inputs[each.input].ty, "")?
                    .schema,
            )
        });
        let schemas = schemas.collect::<Result<Vec<_>>>()?;
        for ((case, tapes), gave) in cases
            .into_iter()
            .zip(&listed)
            .zip(steady_results(context, &program, position, &listed)?)
        {
            if let Some(observed) = gave {
                let inputs = expressions(schemas.iter(), tapes)?;
                routine.cases[case] = Case {
                    routine: routine.position,
                    inputs,
                    observed,
                    is_public: true,
                };
            }
        }
    }
    Ok(())
}

/// One search for each set of values that the routines share.
fn sequences(
    context: &Context,
    plan: &Plan,
    routines: &[Routine],
) -> Result<BTreeMap<GenerationId, Sequences>> {
    let mut wanted = BTreeMap::new();
    for routine in routines {
        let own = subject_parameters(plan, routine.position);
        if let Some(&first) = own.first() {
            let (.., targets) = wanted
                .entry(&routine.tests.generations[first].id)
                .or_insert((&routine.tests, first, BTreeSet::new()));
            targets.extend(
                routine
                    .tapes
                    .iter()
                    .flat_map(|tapes| own.iter().map(|&parameter| Bytes(tapes[parameter].clone()))),
            );
        }
    }
    let mut all = BTreeMap::new();
    for (id, (tests, parameter, targets)) in wanted {
        let found = Sequences::find(
            context,
            plan,
            &Values::of(tests, parameter)?,
            Vec::from_iter(targets),
            Aim::Targets,
        )?;
        all.extend(found.map(|found| (id.clone(), found)));
    }
    Ok(all)
}

/// What each test gives unless it fails. Whatever differs from one process to the next is left opaque.
fn steady_results(
    context: &Context,
    program: &Program,
    routine: usize,
    tests: &[Vec<Vec<u8>>],
) -> Result<Vec<Option<Vec<Observed>>>> {
    let records = &program.glue.records;
    let run = || {
        let ((mut pool, numbers), mut results) =
            (program.load_listed(context, routine, tests)?, Vec::new());
        pool.label(Task::Observe, &numbers, |_, answer| {
            results.push(
                answer
                    .ok()
                    .and_then(|bytes| Observed::decode(&bytes, records)),
            );
        })?;
        Ok::<_, Error>(results)
    };
    let (own, subject) = (
        &program.plan.subject.routines[routine],
        &program.plan.subject,
    );
    let states = own
        .parameters
        .iter()
        .filter(|each| each.can_change)
        .map(|each| &subject.inputs[each.input].ty);
    let is_observed = |ty: &Ty| subject.observers.is_some() && subject.ty.as_ref() == Some(ty);
    let is_made = |ty: &Ty| {
        is_observed(ty)
            || matches!(ty.as_std(), Some(("Option" | "Result", [inner, ..])) if is_observed(inner))
    };
    let by_observers: Vec<bool> = [is_made(&own.call.output)]
        .into_iter()
        .chain(states.map(is_observed))
        .collect();
    // What varies in one test may agree by chance in another, so it is left out of all.
    let (mut results, mut varying) = (run()?, BTreeSet::new());
    for _ in 0..REPEATS {
        for (result, mut again) in results.iter_mut().zip(run()?) {
            result.take_if(|own| again.as_ref().is_none_or(|again| again.len() != own.len()));
            let pairs = parts(result, &by_observers).zip(parts(&mut again, &by_observers));
            varying.extend(
                pairs
                    .filter(|(own, again)| own != again)
                    .map(|(own, _)| own.0),
            );
        }
    }
    let all = results
        .iter_mut()
        .flat_map(|result| parts(result, &by_observers));
    all.filter(|(place, seen)| varying.contains(place) && **seen != Observed::Panicked)
        .for_each(|(_, seen)| *seen = Observed::Opaque);
    Ok(results)
}

/// The result and each state, or what each call of an observer saw of those, with a key that all tests share.
fn parts<'a>(
    gave: &'a mut Option<Vec<Observed>>,
    by_observers: &[bool],
) -> impl Iterator<Item = (Result<usize, usize>, &'a mut Observed)> {
    let each = |(position, (mut seen, &is_observed)): (usize, (&'a mut Observed, &bool))| {
        if is_observed && matches!(seen, Observed::Wrapped("Some" | "Ok", _)) {
            let Observed::Wrapped(_, inner) = seen else {
                unreachable!("it has just matched")
            };
            seen = inner;
        }
        match (seen, is_observed) {
            (Observed::Tuple(calls), true) => calls
                .iter_mut()
                .enumerate()
                .map(|(call, seen)| (Ok(call), seen))
                .collect(),
            (whole, _) => vec![(Err(position), whole)],
        }
    };
    gave.iter_mut()
        .flatten()
        .zip(by_observers)
        .enumerate()
        .flat_map(each)
}
