//! Runs the solver's inputs natively, and keeps those that are worth a test by what they really do.

use crate::Context;
use crate::failures::kind_of;
use crate::program::Program;
use repok_model::Result;
use repok_model::observed::tag;
use repok_model::protocol::Task;
use repok_model::wire::Wire;
use repok_symbolic::{Ending, Path};
use std::collections::BTreeSet;

#[derive(Default)]
pub(super) struct Confirmed {
    /// The position of each path, and the outcomes that its native run took.
    pub(super) kept: Vec<(usize, Vec<u32>)>,
    /// Whether a native run did something else than the interpreter. Nothing is then known to be infeasible.
    pub(super) has_surprise: bool,
}

pub(super) fn confirm(
    context: &Context,
    program: &Program,
    routine: usize,
    paths: &[Path],
) -> Result<Confirmed> {
    let (plan, mut confirmed) = (program.plan, Confirmed::default());
    let (mut outcomes, mut endings, mut inputs) =
        (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    // A test is known by its position in a product, which must fit 63 bits.
    let at_a_time = 1 << (62 / plan.subject.routines[routine].parameters.len().max(1)).min(20);
    for (chunk, first) in paths.chunks(at_a_time).zip((0..).step_by(at_a_time)) {
        let (mut pool, numbers) = program.load_listed(
            context,
            routine,
            &Vec::from_iter(chunk.iter().map(|path| path.tapes.clone())),
        )?;
        let mut answers = |task, tests: &Vec<u64>| {
            let mut all = Vec::new();
            pool.label(task, tests, |_, answer| all.push(answer))
                .map(|()| all)
        };
        let accepted = answers(Task::Accept, &numbers)?
            .into_iter()
            .map(|answer| answer.is_ok_and(|tags| tags.iter().all(|&own| own == tag::TRUE)));
        let accepted = Vec::from_iter(accepted.enumerate().filter(|own| own.1).map(|own| own.0));
        confirmed.has_surprise |= accepted.len() < chunk.len();
        let tests = Vec::from_iter(accepted.iter().map(|&position| numbers[position]));
        for ((position, trace), result) in accepted
            .into_iter()
            .zip(answers(Task::Trace, &tests)?)
            .zip(answers(Task::Observe, &tests)?)
        {
            let (path, taken) = (
                &chunk[position],
                trace
                    .ok()
                    .and_then(|bytes| Vec::<u32>::from_bytes(&bytes))
                    .unwrap_or_default(),
            );
            let has_failed = result
                .as_ref()
                .map_or(true, |seen| *seen == [tag::PANICKED]);
            confirmed.has_surprise |=
                taken != path.outcomes || has_failed != matches!(path.ending, Ending::Failed(_));
            let place =
                (matches!(path.ending, Ending::Failed(_)) && has_failed).then_some(&path.ending);
            let known = (outcomes.len(), endings.len());
            outcomes.extend(taken.iter().copied());
            endings.insert((result.as_ref().err().map(kind_of), place));
            if (plan.settings.every_path || known != (outcomes.len(), endings.len()))
                && inputs.insert(&path.tapes)
            {
                confirmed.kept.push((first + position, taken));
            }
        }
    }
    Ok(confirmed)
}
