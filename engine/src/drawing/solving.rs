//! Has the solver look for tests that take the branches which drawn tests have left, or that tell two
//! versions apart.
//!
//! It starts from tests that reach the function of such a branch. It changes their numbers and their
//! characters, and so gets past a comparison that no draw would meet by chance.

use super::runner::Runner;
use super::versions::{Effort, Versions};
use repok_generator::decisions::Decisions;
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use repok_model::{ErrorKind, Result, counted};
use repok_source::FunctionId;
use repok_symbolic::Program;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The branches that may be flipped for one function, and for all of them together.
const QUERIES_A_FUNCTION: u64 = 60;
const MOST_QUERIES: u64 = 1500;
/// The same for one routine of two versions, and for all.
const QUERIES_A_COMPARISON: u64 = 300;
const MOST_COMPARING_QUERIES: u64 = 3000;
/// So that each has a useful share of those, no more routines than this are tried.
const MOST_COMPARED: usize = 100;
/// Each query on a hash function would otherwise take seconds, and come to nothing.
const COMPARING_EFFORT: u64 = 50_000_000;
/// The instructions of one run. The tests that are started from are small.
const STEPS: u64 = 100_000;
/// The same where a run begins with one of the crate's tests, and the branches to flip for each such start
/// and for all.
const STEPS_OF_START: u64 = 10_000_000;
const QUERIES_A_START: u64 = 400;
const MOST_QUERIES_OF_STARTS: u64 = 4000;
/// The most tests that are started from for one function.
const MOST_SEEDS: usize = 8;

/// What drawn tests have done in one function.
#[derive(Default)]
struct Progress<'a> {
    untaken: BTreeSet<u32>,
    /// The first to take each of the other outcomes.
    takers: BTreeSet<&'a Test>,
}

/// `takers` has a test for each outcome that one has taken.
pub(super) fn for_untaken_branches(
    runner: &Runner,
    decisions: &Decisions,
    takers: &BTreeMap<u32, Test>,
    seed: u64,
) -> Result<Vec<Test>> {
    let functions = partly_covered(decisions, takers);
    if functions.is_empty() {
        return Ok(Vec::new());
    }
    let Some(ir) = intermediate_code(runner)? else {
        return Ok(Vec::new());
    };
    let mut program = Program::new(&ir)?;

    let count = functions.len() as u64;
    let budget = Budget {
        queries: QUERIES_A_FUNCTION.min(MOST_QUERIES.div_ceil(count)),
        steps: STEPS,
        seed,
        ..Budget::default()
    };
    let context = runner.context;
    let progress = context.progress("Solving", &counted(count, "function"), count);
    let is_stopped = || context.control.check().is_err();

    let mut found = Vec::new();
    for Progress { untaken, takers } in functions {
        let mut tests = Vec::from_iter(takers);
        tests.sort_by_cached_key(|test| runner.inputs.measure(test).size);
        tests.truncate(MOST_SEEDS);

        let seeds: Vec<Seed> = tests.iter().map(|test| runner.inputs.seed(test)).collect();
        found.extend(repok_symbolic::vary(
            &mut program,
            &seeds,
            Some(untaken),
            &budget,
            &is_stopped,
        ));
        progress.advance(1);
    }
    Ok(found)
}

/// Follows the paths of each call that one of the crate's tests makes. In a state that no other test has,
/// even a branch that has been taken may lead somewhere new.
pub(super) fn around_starts(runner: &Runner, seed: u64) -> Result<Vec<Test>> {
    let Some(ir) = intermediate_code(runner)? else {
        return Ok(Vec::new());
    };
    let mut program = Program::new(&ir)?;

    let starts = runner.starting_tests();
    let count = starts.len() as u64;
    let budget = Budget {
        queries: QUERIES_A_START.min(MOST_QUERIES_OF_STARTS / count.max(1)),
        effort: COMPARING_EFFORT,
        steps: STEPS_OF_START,
        seed,
        ..Budget::default()
    };
    let progress = runner
        .context
        .progress("Solving", &counted(count, "call"), count);
    let is_stopped = || runner.context.control.check().is_err();

    let mut found = Vec::new();
    for start in &starts {
        let seeds = [runner.inputs.seed(start)];
        found.extend(repok_symbolic::vary(
            &mut program,
            &seeds,
            None,
            &budget,
            &is_stopped,
        ));
        progress.advance(1);
    }
    Ok(found)
}

/// It starts from some of the `corpus`, with the routines that are nearest to the change.
pub(super) fn for_differences<'a>(
    versions: &Versions,
    corpus: impl Iterator<Item = &'a Test>,
    seed: u64,
) -> Result<Vec<Test>> {
    let Versions { base, new, .. } = versions;
    let effort = |test: &Test| versions.stakes[test.routine].effort;

    let mut tests: Vec<&Test> = corpus
        .filter(|test| effort(test) > Effort::Sample && new.routine(test).law.is_none())
        .collect();
    tests.sort_by_cached_key(|&test| {
        (
            Reverse(effort(test)),
            test.routine,
            new.inputs.measure(test).size,
            test,
        )
    });
    tests.dedup();
    let routines = tests.chunk_by(|a, b| a.routine == b.routine);
    let routines: Vec<&[&Test]> = routines.take(MOST_COMPARED).collect();
    if routines.is_empty() {
        return Ok(Vec::new());
    }

    let (Some(base_ir), Some(new_ir)) = (intermediate_code(base)?, intermediate_code(new)?) else {
        return Ok(Vec::new());
    };
    let mut base_program = Program::new(&base_ir)?;
    let mut new_program = Program::new(&new_ir)?;

    let count = routines.len() as u64;
    let budget = Budget {
        queries: QUERIES_A_COMPARISON.min(MOST_COMPARING_QUERIES / count),
        effort: COMPARING_EFFORT,
        steps: STEPS,
        seed,
        ..Budget::default()
    };
    let progress = new
        .context
        .progress("Solving", &counted(count, "function"), count);
    let is_stopped = || new.context.control.check().is_err();

    let mut found = Vec::new();
    for tests in routines {
        let seeds: Vec<Seed> = spread(tests, MOST_SEEDS)
            .map(|test| new.inputs.seed(test))
            .collect();
        found.extend(repok_symbolic::separate_versions(
            &mut base_program,
            &mut new_program,
            &seeds,
            &budget,
            &is_stopped,
        ));
        progress.advance(1);
    }
    Ok(found)
}

/// Up to `most` items, evenly apart.
pub fn spread<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    items.iter().step_by(items.len().div_ceil(most).max(1))
}

/// The functions in which some outcomes have been taken, and others have not.
fn partly_covered<'a>(decisions: &Decisions, takers: &'a BTreeMap<u32, Test>) -> Vec<Progress<'a>> {
    let mut functions: BTreeMap<FunctionId, Progress> = BTreeMap::new();
    for (outcome, function) in (0..).zip(&decisions.functions) {
        let progress = functions.entry(*function).or_default();
        match takers.get(&outcome) {
            Some(test) => progress.takers.insert(test),
            None => progress.untaken.insert(outcome),
        };
    }

    let functions = functions.into_values();
    functions
        .filter(|it| !it.untaken.is_empty() && !it.takers.is_empty())
        .collect()
}

/// `None`, after a warning, if the crate is too large for the solver.
pub fn intermediate_code(runner: &Runner) -> Result<Option<String>> {
    let Runner {
        context, program, ..
    } = runner;
    let plan = program.plan;
    context.status("Building", &format!("{} for the solver", plan.project.name));

    let longest = repok_symbolic::LONGEST_IR;
    match (plan.project).ir(
        &plan.krate,
        &program.patch,
        &program.executable,
        longest,
        &context.control,
    ) {
        Ok(ir) => Ok(Some(ir)),
        Err(error) if error.kind == ErrorKind::Usage => {
            context.warning(&error.message, None);
            Ok(None)
        }
        Err(error) => Err(error),
    }
}
