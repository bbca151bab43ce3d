//! Shrinks a failing test that was drawn at random.

use super::{Example, kind_of};
use crate::Context;
use crate::loading::LoadedList;
use crate::plan::Plan;
use crate::program::Program;
use crate::shrinking::{self, Batch, Effort, TestTapes};
use crate::stored::Tests;
use repok_generator::layout::check_buildable;
use repok_harness::Pool;
use repok_model::Result;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::space::Space;
use repok_model::wire::Wire;

const EFFORT: Effort = Effort {
    batch_size: 256,
    most_batches: usize::MAX,
    most_steps: 500,
};

/// The spaces of a routine's parameters, if its tests are random and their types have not changed.
pub fn spaces(plan: &Plan, routine: usize, tests: &Tests) -> Option<Vec<Space>> {
    if !tests.set.setting.is_random() {
        return None;
    }

    let parameters = &plan.subject.routines[routine].parameters;
    let mut spaces = Vec::new();
    for (parameter, values) in parameters.iter().zip(&tests.generations) {
        let ty = &plan.subject.inputs[parameter.input].ty;
        let today = check_buildable(&plan.krate, ty, &parameter.name).ok()?;
        if today.schema != values.schema {
            return None;
        }
        spaces.push(Space::from_bytes(&values.space)?);
    }
    Some(spaces)
}

/// Steps to a simpler test that is valid and fails in the same way, for as long as there is one.
pub fn shrink(
    context: &Context,
    program: &Program,
    routine: usize,
    spaces: &[Space],
    start: &Example,
) -> Result<Example> {
    let _step = context.step("Shrinking", "a failing test");
    let mut failing = start.clone();

    // Each run of such a test takes as long as its limit.
    if matches!(start.fault, Fault::Wall) {
        return Ok(failing);
    }

    let simpler = |test: &TestTapes| shrinking::simpler(spaces, test);
    failing.tapes = shrinking::shrink(start.tapes.clone(), &EFFORT, simpler, |batch| {
        first_to_fail(context, program, routine, batch, &mut failing.fault)
    })?;
    failing.is_shrunk = failing.tapes != start.tapes;
    Ok(failing)
}

/// Looks for a valid test that fails with the same kind of fault, and updates `fault` to its own.
fn first_to_fail(
    context: &Context,
    program: &Program,
    routine: usize,
    batch: &[TestTapes],
    fault: &mut Fault,
) -> Result<Batch> {
    let Ok(LoadedList { mut pool, numbers }) = program.load_listed(context, routine, batch) else {
        return Ok(Batch::Unrunnable);
    };
    let valid = valid_tests(&mut pool, &numbers)?;

    let mut first_failing = None;
    pool.label(Task::Observe, &valid, |test, answer| {
        if first_failing.is_none()
            && let Err(found) = answer
            && kind_of(&found) == kind_of(fault)
        {
            first_failing = Some(test);
            *fault = found;
        }
    })?;
    Ok(Batch::first_good(&numbers, |&test| {
        Some(test) == first_failing
    }))
}

/// Those that every checker and the precondition accept.
fn valid_tests(pool: &mut Pool, tests: &Vec<u64>) -> Result<Vec<u64>> {
    let holds = |answer: &Observed| *answer == Observed::Literal("true".into());

    let mut valid = Vec::new();
    pool.label(Task::Accept, tests, |test, answer| {
        let answers = answer.ok().and_then(|bytes| Observed::decode(&bytes, &[]));
        if answers.is_some_and(|answers| !answers.is_empty() && answers.iter().all(holds)) {
            valid.push(test);
        }
    })?;
    Ok(valid)
}
