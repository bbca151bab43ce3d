//! Picks the suite that `run` advises keeping: a few tests with every kill and every branch of the
//! full suite.
//!
//! The criterion `mutation` runs every mutant on every test, which costs many times the scoring.
//! Here the candidates are only the tests that scoring and classifying have already singled out:
//! the killer of each mutant, and the first test to take each branch. Between them they lose
//! nothing, and their smallest cover is nearly as small as that of the whole suite.

use crate::Context;
use crate::program::Mutated;
use crate::stored::Tests;
use repok_data::{Database, Findings, StoredFindings};
use repok_harness::{Job, all_cpu_seconds};
use repok_model::criterion::{Aspect, Rule};
use repok_model::mutant::{Oracle, Score};
use repok_model::protocol::Switch;
use repok_model::suite::{Labels, RECOMMENDED, Sequence, Suite, TestSet};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};

/// The recommended suite of one routine.
pub struct Recommended {
    pub suite: Suite,
    /// The score of the full suite, whose kills it keeps.
    pub full: Score,
}

/// Whether a routine has no such suite yet, but has the scores and the branches to pick one by.
pub fn is_due(database: &Database, set: &TestSet) -> Result<bool> {
    let suites = database.suites(&set.id)?;
    let has_one = suites
        .iter()
        .any(|suite| suite.name == RECOMMENDED || suite.is_recommended());
    let has_branches = database
        .label_names(&set.id)?
        .contains(&Aspect::Routine.to_string());
    Ok(set.has_routine() && !has_one && has_branches && database.is_scored(&suites[0].id)?)
}

/// Picks and stores the suite, from the stored score of the full suite under `oracle` and its
/// stored branches.
pub fn pick(
    context: &Context,
    database: &Database,
    mutated: &Mutated,
    set: &TestSet,
    oracle: Oracle,
) -> Result<Recommended> {
    let started = all_cpu_seconds();
    let tests = Tests::load(database, set)?;
    let findings = current_findings(database, mutated, set)?;
    let full = full_score(database, &findings, set, oracle)?;
    let branches = tests
        .labels
        .get(&Aspect::Routine.to_string())
        .ok_or_else(|| not_ready(set))?;

    // A suite that shows a bug of the routine must still show it.
    let failing: BTreeSet<u64> = findings
        .failures
        .iter()
        .map(|failure| failure.test)
        .collect();
    let killers = mutated.killers(&full);
    let mut candidates = first_takers(branches, &*tests.all());
    candidates.extend(killers.values());
    candidates.extend(&failing);
    let candidates: Vec<u64> = candidates.into_iter().collect();

    let mut requirements = takers(branches, &candidates);
    requirements.extend(all_killers(
        context,
        mutated,
        &tests,
        &candidates,
        &killers,
        full.oracle,
    )?);
    let _step = context.step(
        "Choosing",
        &format!("the recommended tests of {}", set.routine),
    );
    let kept = smallest_cover(&candidates, &requirements, &failing, &|| {
        context.control.check().is_err()
    });
    // A cover that was cut short would differ from run to run.
    context.control.check()?;

    let suite = tests.reduce_by_default(&Rule::recommended(kept), RECOMMENDED)?;
    database.put_costs(&suite.id, Some(all_cpu_seconds() - started), None)?;
    Ok(Recommended { suite, full })
}

fn current_findings(database: &Database, mutated: &Mutated, set: &TestSet) -> Result<Findings> {
    let StoredFindings {
        fingerprint: scored_on,
        findings,
    } = database.findings(set)?;
    let is_current =
        scored_on == set.fingerprint && scored_on == mutated.program.fingerprint_of(set)?;
    if is_current {
        Ok(findings)
    } else {
        Err(not_ready(set))
    }
}

fn full_score(
    database: &Database,
    findings: &Findings,
    set: &TestSet,
    oracle: Oracle,
) -> Result<Score> {
    let full = database.suites(&set.id)?.remove(0);
    let under = |oracle: Oracle| {
        let mut scores = findings.scores.iter();
        scores.find(|(suite, score)| {
            *suite == full.id && score.oracle == oracle && score.shard.is_none()
        })
    };
    // A routine whose results differ from run to run is scored by its contract alone.
    let (_, score) = under(oracle)
        .or(under(Oracle::Contract))
        .ok_or_else(|| not_ready(set))?;
    Ok(score.clone())
}

fn not_ready(set: &TestSet) -> Error {
    let routine = &set.routine;
    Error::usage(format!(
        "`{RECOMMENDED}` is picked by the kills and the branches of all tests of `{routine}`, and \
         those of today's code are not stored"
    ))
    .help("`repok run` stores them, and picks the suite")
}

/// The branches that a test takes. Each line of its class under `routine` names one.
fn branches_of(branches: &Labels, test: u64) -> impl Iterator<Item = &str> {
    branches.meanings[branches.of(test) as usize].lines()
}

/// The first test that takes each branch, and the first of all, for a routine that has none.
fn first_takers(branches: &Labels, all: &dyn Sequence) -> BTreeSet<u64> {
    let mut seen_classes = BTreeSet::new();
    let mut seen_branches = BTreeSet::new();
    let mut takers = BTreeSet::new();
    for position in 0..all.size() {
        let test = all.test(position);
        if !seen_classes.insert(branches.of(test)) {
            continue;
        }

        let known = seen_branches.len();
        seen_branches.extend(branches_of(branches, test));
        if seen_branches.len() > known || takers.is_empty() {
            takers.insert(test);
        }
    }
    takers
}

/// For each branch, the candidates that take it. Entering the routine counts as one, so no suite is
/// empty.
fn takers(branches: &Labels, candidates: &[u64]) -> Vec<BTreeSet<u64>> {
    let mut by_branch: BTreeMap<&str, BTreeSet<u64>> = BTreeMap::new();
    for &test in candidates {
        for branch in branches_of(branches, test).chain(["entry"]) {
            by_branch.entry(branch).or_default().insert(test);
        }
    }
    by_branch.into_values().collect()
}

/// For each mutant that has a killer, all the candidates that kill it.
fn all_killers(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    candidates: &Vec<u64>,
    killers: &BTreeMap<Switch, u64>,
    oracle: Oracle,
) -> Result<Vec<BTreeSet<u64>>> {
    let mutants: Vec<Switch> = killers.keys().copied().collect();
    let mut by_mutant: BTreeMap<Switch, BTreeSet<u64>> = killers
        .iter()
        .map(|(&mutant, &test)| (mutant, BTreeSet::from([test])))
        .collect();

    let job = Job {
        tests: candidates,
        count: candidates.size(),
        mutants: &mutants,
        exhaustive: true,
    };
    let progress = context.progress("Picking", &tests.set.routine, job.count);
    let note_kills = |test: u64, kills: &[(Switch, _)]| {
        for (mutant, _) in kills {
            by_mutant.entry(*mutant).or_default().insert(test);
        }
    };
    let mut pool = mutated.program.load(context, tests)?.pool;
    pool.matrix(&job, oracle == Oracle::Result, note_kills, |amount| {
        progress.advance(amount)
    })?;
    Ok(by_mutant.into_values().collect())
}

/// The fewest of the ascending `candidates` that hold the `pinned` tests and a test of each
/// requirement.
fn smallest_cover(
    candidates: &[u64],
    requirements: &[BTreeSet<u64>],
    pinned: &BTreeSet<u64>,
    is_late: &dyn Fn() -> bool,
) -> Vec<u64> {
    let positions = |tests: &BTreeSet<u64>| -> Vec<u32> {
        tests
            .iter()
            .map(|&test| candidates.partition_point(|&other| other < test) as u32)
            .collect()
    };
    let sets: Vec<Vec<u32>> = requirements.iter().map(positions).collect();
    let cover = repok_reducer::cover(
        &sets,
        &vec![1; candidates.len()],
        &positions(pinned),
        is_late,
    );
    cover
        .tests
        .into_iter()
        .map(|position| candidates[position as usize])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(of_test: &[u32], meanings: &[&str]) -> Labels {
        let meanings = meanings.iter().map(|meaning| meaning.to_string()).collect();
        Labels {
            of_test: of_test.to_vec(),
            meanings,
            members: None,
        }
    }

    #[test]
    fn a_test_is_a_candidate_only_if_it_takes_a_new_branch() {
        let branches = labels(&[0, 0, 1, 2, 3, 1], &["a", "a\nb", "b", "c"]);
        assert_eq!(first_takers(&branches, &(0..6)), BTreeSet::from([0, 2, 4]));
    }

    #[test]
    fn a_routine_with_no_branch_and_no_mutant_keeps_one_test() {
        let branches = labels(&[0, 0, 0], &[""]);
        let candidates: Vec<u64> = first_takers(&branches, &(0..3)).into_iter().collect();
        let requirements = takers(&branches, &candidates);
        assert_eq!(
            smallest_cover(&candidates, &requirements, &BTreeSet::new(), &|| false),
            [0]
        );
    }

    #[test]
    fn the_cover_keeps_a_branch_that_kills_nothing_and_a_test_that_fails() {
        let branches = labels(&[0, 1, 0, 0], &["a", "b"]);
        let candidates = [0, 1, 2, 3];
        let mut requirements = takers(&branches, &candidates);
        requirements.extend([BTreeSet::from([0, 2]), BTreeSet::from([2])]);

        assert_eq!(
            smallest_cover(&candidates, &requirements, &BTreeSet::new(), &|| false),
            [1, 2]
        );
        assert_eq!(
            smallest_cover(&candidates, &requirements, &BTreeSet::from([3]), &|| false),
            [1, 2, 3]
        );
    }
}
