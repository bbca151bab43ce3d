//! Shrinks a failing test that was drawn at random.

use super::failures::kind_of;
use super::program::Program;
use crate::Context;
use repok_model::Result;
use repok_model::observed::Observed;
use repok_model::protocol::{Fault, Task};
use repok_model::simpler::simpler;
use repok_model::space::Space;

const MOST_ROUNDS: u32 = 500;
/// Simpler tests are run this many at a time, the simplest first.
const BATCH: usize = 256;

/// The simplest test that steps lead to which are valid and fail in the same way, and its fault.
pub fn shrink(
    context: &Context,
    program: &Program,
    routine: usize,
    spaces: &[Space],
    mut failing: (Vec<Vec<u8>>, Fault),
) -> Result<(Vec<Vec<u8>>, Fault)> {
    let _step = context.step("Shrinking", "a failing test");
    let kind = kind_of(&failing.1);
    // Each run of such a test takes as long as its limit.
    let rounds = if matches!(failing.1, Fault::Wall) {
        0
    } else {
        MOST_ROUNDS
    };
    'rounds: for _ in 0..rounds {
        for batch in simpler(spaces, &failing.0).chunks(BATCH) {
            let Ok((mut pool, numbers)) = program.load_listed(context, routine, batch) else {
                break;
            };
            let (mut valid, mut failed) = (Vec::new(), None);
            pool.label(Task::Accept, &numbers, |test, answer| {
                let answers = answer
                    .ok()
                    .and_then(|bytes| Observed::decode(&bytes, &[]))
                    .filter(|all| !all.is_empty());
                let holds = |answer: &Observed| *answer == Observed::Literal("true".into());
                valid.extend(
                    answers
                        .is_some_and(|all| all.iter().all(holds))
                        .then_some(test),
                );
            })?;
            pool.label(Task::Observe, &valid, |test, answer| {
                failed = failed.take().or(answer
                    .err()
                    .filter(|fault| kind_of(fault) == kind)
                    .map(|fault| (test, fault)));
            })?;
            if let Some((test, fault)) = failed {
                let position = numbers
                    .iter()
                    .position(|&number| number == test)
                    .unwrap_or_default();
                failing = (batch[position].clone(), fault);
                continue 'rounds;
            }
        }
        break;
    }
    Ok(failing)
}
