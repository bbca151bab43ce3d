//! Shrinks a failing test that was drawn at random.

use super::{Example, kind_of};
use crate::Context;
use crate::loading::LoadedList;
use crate::plan::Plan;
use crate::program::Program;
use crate::stored::Tests;
use repok_generator::layout::check_buildable;
use repok_harness::Pool;
use repok_model::Result;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::simpler::simpler;
use repok_model::space::Space;
use repok_model::wire::Wire;

const MOST_ROUNDS: u32 = 500;
/// Simpler tests are run this many at a time, the simplest first.
const BATCH: usize = 256;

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

    for _ in 0..MOST_ROUNDS {
        match one_step(context, program, routine, spaces, &failing)? {
            Some(simpler) => failing = simpler,
            None => break,
        }
    }
    failing.is_shrunk = failing.tapes != start.tapes;
    Ok(failing)
}

fn one_step(
    context: &Context,
    program: &Program,
    routine: usize,
    spaces: &[Space],
    failing: &Example,
) -> Result<Option<Example>> {
    let kind = kind_of(&failing.fault);
    for batch in simpler(spaces, &failing.tapes).chunks(BATCH) {
        let Ok(LoadedList { mut pool, numbers }) = program.load_listed(context, routine, batch)
        else {
            break;
        };
        let valid = valid_tests(&mut pool, &numbers)?;

        let mut first_failure = None;
        pool.label(Task::Observe, &valid, |test, answer| {
            if first_failure.is_none()
                && let Err(fault) = answer
                && kind_of(&fault) == kind
            {
                first_failure = Some((test, fault));
            }
        })?;

        if let Some((test, fault)) = first_failure {
            let position = numbers.iter().position(|&number| number == test);
            let tapes = batch[position.unwrap_or_default()].clone();
            return Ok(Some(Example {
                tapes,
                fault,
                ..*failing
            }));
        }
    }
    Ok(None)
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
