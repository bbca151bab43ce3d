//! Gives cases the form of public calls, with states that public methods show.

use super::{FileForm, Routine, constructions, schemas, steady};
use crate::Context;
use crate::plan::Plan;
use crate::program::Program;
use crate::reach::{Aim, Sequences, Values};
use crate::stored::Tests;
use repok_emit::Case;
use repok_generator::glue::Extra;
use repok_generator::layout::scalars;
use repok_model::id::GenerationId;
use repok_model::space::Space;
use repok_model::wire::{Bytes, Wire};
use repok_model::{ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};

/// The most integers that an observer is called on.
const MAX_ARGUMENTS: usize = 16;

/// Converts each case that calls reach, and gives the plan in which calls make the subject.
pub(super) fn convert(
    context: &Context,
    plan: &Plan,
    routines: &mut [Routine],
    form: &FileForm,
) -> Result<Plan> {
    let mut public = plan.by_calls(context)?;
    public
        .subject
        .observe_publicly(&public.krate, |ty| arguments(routines, ty));

    match Program::plain(context, &public, Extra::Nothing) {
        Ok(program) => {
            let sequences = find_sequences(context, plan, routines)?;
            for routine in routines
                .iter_mut()
                .filter(|routine| !routine.keeps_to_fields(form))
            {
                let tests = as_calls(plan, routine, &sequences);
                replace_cases(context, &program, routine, tests)?;
            }
        }
        Err(error) if error.kind == ErrorKind::Usage => {
            let text = format!("the tests cannot be written by calls: {}", error.message);
            context.warning(&text, None);
        }
        Err(error) => return Err(error),
    }
    Ok(public)
}

/// The integers of a type that the tests may hold, for an observer such as `contains`.
fn arguments(routines: &[Routine], ty: &str) -> Vec<i128> {
    let mut integers = BTreeSet::new();
    let mut scope = 0;
    for values in routines
        .iter()
        .flat_map(|routine| &routine.tests.generations)
    {
        scope = scope.max(values.setting.scope);
        let Some(space) = Space::from_bytes(&values.space) else {
            continue;
        };
        for (scalar_type, domain) in scalars(&values.schema, &space) {
            if scalar_type == ty {
                let count = domain.size().min(MAX_ARGUMENTS as u64);
                integers.extend((0..count).map(|position| domain.nth(position)));
            }
        }
    }

    if integers.is_empty() {
        return (0..=i128::from(scope)).take(MAX_ARGUMENTS).collect();
    }
    integers.into_iter().take(MAX_ARGUMENTS).collect()
}

/// One search for each set of values that the routines share.
fn find_sequences(
    context: &Context,
    plan: &Plan,
    routines: &[Routine],
) -> Result<BTreeMap<GenerationId, Sequences>> {
    /// Some values of one parameter of some tests.
    struct Wanted<'a> {
        tests: &'a Tests<'a>,
        parameter: usize,
        targets: BTreeSet<Bytes>,
    }

    let mut by_generation = BTreeMap::new();
    for Routine {
        tests,
        subject_parameters,
        tapes,
        ..
    } in routines
    {
        let Some(&parameter) = subject_parameters.first() else {
            continue;
        };
        let wanted = by_generation
            .entry(&tests.generations[parameter].id)
            .or_insert(Wanted {
                tests,
                parameter,
                targets: BTreeSet::new(),
            });
        for test in tapes {
            let values = subject_parameters
                .iter()
                .map(|&position| Bytes(test[position].clone()));
            wanted.targets.extend(values);
        }
    }

    let mut found = BTreeMap::new();
    for (id, wanted) in by_generation {
        let values = Values::of(wanted.tests, wanted.parameter)?;
        let targets = wanted.targets.into_iter().collect();
        if let Some(sequences) = Sequences::find(context, plan, &values, targets, Aim::Targets)? {
            found.insert(id.clone(), sequences);
        }
    }
    Ok(found)
}

/// By the position of each case that calls reach, its tapes with calls for the subject's values.
fn as_calls(
    plan: &Plan,
    routine: &Routine,
    sequences: &BTreeMap<GenerationId, Sequences>,
) -> BTreeMap<usize, Vec<Vec<u8>>> {
    let tests = routine.tapes.iter().enumerate();
    let positions = &routine.subject_parameters;
    if positions.is_empty() || plan.subject.calls.is_some() {
        return tests.map(|(case, tapes)| (case, tapes.clone())).collect();
    }

    let found = sequences.get(&routine.tests.generations[positions[0]].id);
    tests
        .filter_map(|(case, tapes)| Some((case, found?.test(positions, tapes)?)))
        .collect()
}

/// Runs tests by calls, and puts those that pass in place of their cases.
fn replace_cases(
    context: &Context,
    program: &Program,
    routine: &mut Routine,
    tests: BTreeMap<usize, Vec<Vec<u8>>>,
) -> Result<()> {
    let Ok(position) = program.find(&routine.tests.set) else {
        return Ok(());
    };
    let schemas = schemas(program.plan, position)?;
    let (cases, tests): (Vec<usize>, Vec<_>) = tests.into_iter().unzip();
    let results = steady::results(context, program, position, &tests)?;

    for ((case, tapes), result) in cases.into_iter().zip(&tests).zip(results) {
        if let Some(observed) = result {
            routine.cases[case] = Case {
                routine: routine.position,
                inputs: constructions(&schemas, tapes)?,
                observed,
                panic_message: std::mem::take(&mut routine.cases[case].panic_message),
                is_public: true,
                is_spelt_out: false,
                comment: Vec::new(),
            };
        }
    }
    Ok(())
}
