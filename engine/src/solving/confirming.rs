//! Runs the solver's inputs natively, and keeps those that are worth a test by what they really do.

use crate::Context;
use crate::failures::kind_of;
use crate::loading::LoadedList;
use crate::program::Program;
use repok_harness::Pool;
use repok_model::Result;
use repok_model::observed::tag;
use repok_model::protocol::{Fault, Task};
use repok_model::wire::Wire;
use repok_symbolic::{Ending, Path};
use std::collections::BTreeSet;

#[derive(Default)]
pub struct Confirmed {
    pub kept: Vec<Kept>,
    /// Whether some native run differed from the interpreter's. No branch is then known to be
    /// infeasible.
    pub has_surprise: bool,
}

/// A path that becomes a test.
pub struct Kept {
    /// Its position among the solver's paths.
    pub path: usize,
    /// The outcomes that its native run took.
    pub outcomes: Vec<u32>,
}

/// What a worker says of one test.
type Answer = Result<Vec<u8>, Fault>;

/// The run of a path's input in the real worker.
struct NativeRun {
    /// The position of the path.
    path: usize,
    outcomes: Vec<u32>,
    result: Answer,
}

/// Keeps each path that takes a new outcome or ends in a new way. `--every-path` keeps all.
pub fn confirm(
    context: &Context,
    program: &Program,
    routine: usize,
    paths: &[Path],
) -> Result<Confirmed> {
    let runs = run_natively(context, program, routine, paths)?;
    let mut confirmed = Confirmed {
        kept: Vec::new(),
        has_surprise: runs.len() < paths.len(),
    };

    let mut seen_outcomes = BTreeSet::new();
    let mut seen_endings = BTreeSet::new();
    let mut seen_inputs = BTreeSet::new();
    for run in runs {
        let path = &paths[run.path];
        let was_to_fail = matches!(path.ending, Ending::Failed(_));
        let has_failed = match &run.result {
            Ok(observed) => *observed == [tag::PANICKED],
            Err(_) => true,
        };
        confirmed.has_surprise |= run.outcomes != path.outcomes || has_failed != was_to_fail;

        // Only the interpreter knows where a run failed, and it counts only if it was right.
        let fault = run.result.as_ref().err().map(kind_of);
        let place = (was_to_fail && has_failed).then_some(&path.ending);
        let mut is_new = seen_endings.insert((fault, place));
        for &outcome in &run.outcomes {
            is_new |= seen_outcomes.insert(outcome);
        }

        if (is_new || program.plan.settings.every_path) && seen_inputs.insert(&path.tapes) {
            confirmed.kept.push(Kept {
                path: run.path,
                outcomes: run.outcomes,
            });
        }
    }
    Ok(confirmed)
}

/// The runs of those paths whose inputs the checkers and the precondition accept.
fn run_natively(
    context: &Context,
    program: &Program,
    routine: usize,
    paths: &[Path],
) -> Result<Vec<NativeRun>> {
    // A worker knows a test by its number in the product of all values, which must fit 63 bits.
    let parameters = program.plan.subject.routines[routine].parameters.len();
    let batch_size = 1 << (62 / parameters.max(1)).min(20);

    let mut runs = Vec::new();
    for (batch, first) in paths.chunks(batch_size).zip((0..).step_by(batch_size)) {
        let inputs: Vec<_> = batch.iter().map(|path| path.tapes.clone()).collect();
        let LoadedList { mut pool, numbers } = program.load_listed(context, routine, &inputs)?;

        let acceptances = answers(&mut pool, Task::Accept, &numbers)?;
        let accepted: Vec<usize> = (0..acceptances.len())
            .filter(|&position| is_accepted(&acceptances[position]))
            .collect();
        let tests = accepted.iter().map(|&position| numbers[position]).collect();
        let traces = answers(&mut pool, Task::Trace, &tests)?;
        let results = answers(&mut pool, Task::Observe, &tests)?;

        for ((position, trace), result) in accepted.into_iter().zip(traces).zip(results) {
            let outcomes = trace.ok().and_then(|bytes| Vec::from_bytes(&bytes));
            runs.push(NativeRun {
                path: first + position,
                outcomes: outcomes.unwrap_or_default(),
                result,
            });
        }
    }
    Ok(runs)
}

fn answers(pool: &mut Pool, task: Task, tests: &Vec<u64>) -> Result<Vec<Answer>> {
    let mut answers = Vec::new();
    pool.label(task, tests, |_, answer| answers.push(answer))?;
    Ok(answers)
}

fn is_accepted(answer: &Answer) -> bool {
    let is_true = |&verdict: &u8| verdict == tag::TRUE;
    answer
        .as_ref()
        .is_ok_and(|verdicts| verdicts.iter().all(is_true))
}
