//! Scores the tests that have passed, and reduces them.
//!
//! A mutant has other operations than the original, so no one schedule means the same to both. A test is
//! therefore some calls with all their schedules. It kills a mutant if an order of those calls ends
//! otherwise, or if a schedule ends as no order does.

use super::Bounds;
use super::explorer::tapes;
use super::families::Passed;
use super::table::Page;
use crate::drawing::{Runner, job};
use crate::events::Scores;
use crate::own::Stored;
use crate::program::Mutated;
use crate::reducing::Reduction;
use crate::scoreboard::{Completeness, Scoreboard};
use repok_data::{Database, Findings};
use repok_generator::glue::JUDGING;
use repok_harness::Pool;
use repok_model::Result;
use repok_model::cargo::OwnTest;
use repok_model::criterion::{Aspect, Criterion, Rule};
use repok_model::id::Digest;
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::protocol::Switch;
use repok_model::protocol::threads::Scenario;
use repok_model::suite::{ALL_ROUTINES, Suite, THREADS, TestSet};
use repok_model::values::Setting;
use std::collections::{BTreeMap, BTreeSet};

/// Of one type. Each is run under every schedule for every mutant that it reaches.
const MOST_TESTS: usize = 60;

pub(super) fn score(
    runner: &Runner,
    database: &Database,
    mut passed: Vec<Passed>,
    bounds: Bounds,
) -> Result<Scores> {
    let Runner {
        context, program, ..
    } = *runner;
    passed.retain(|it| it.rank < MOST_TESTS);
    passed.sort_by_key(|it| (it.scenario.ty, it.rank));
    let scenarios = Vec::from_iter(passed.into_iter().map(|it| it.scenario));
    if scenarios.is_empty() {
        return Ok(Scores::default());
    }

    let mutated = Mutated::build(context, program.plan)?;
    let Some(score) = judge(runner, &mutated, &scenarios)? else {
        let text =
            "the tests are not scored, since a mutant reaches for files or their results vary";
        context.warning(text, None);
        return Ok(Scores::default());
    };

    let test = |scenario| OwnTest {
        program: String::new(),
        name: Page { runner, scenario }.on_one_line(),
        is_doctest: false,
        seconds: 0.0,
    };
    let tests: Vec<OwnTest> = scenarios.iter().map(test).collect();
    let stored = Stored {
        set: describe(runner, &tests, bounds),
        score,
        mutants: mutated.mutants.iter().map(|it| it.mutant.clone()).collect(),
    };

    let suites = database.atomically(|| store(runner, database, &stored, &tests))?;
    let mut scoreboard = Scoreboard::default();
    scoreboard.add_own_tests(
        database,
        &program.plan.project.workspace_root,
        &stored,
        &suites,
    )?;
    if context.has_baseline() {
        scoreboard.report_survivors(context)?;
    }
    scoreboard.report(context, database, Completeness::of(context, &Ok(())))
}

/// The score has every kill of each test. `None` if it could be wrong: a forbidden call ends a test, and
/// so hides its kills of all other mutants.
fn judge(runner: &Runner, mutated: &Mutated, scenarios: &[Scenario]) -> Result<Option<Score>> {
    let context = runner.context;
    let numbers = Vec::from_iter(0..scenarios.len() as u64);
    let progress = context.progress("Scoring", "the schedules", 2 * numbers.len() as u64);
    let executable = &mutated.program.executable;
    let mut pool = Pool::start(executable, JUDGING, &[&tapes(scenarios)], &context.control)?;

    // A mutant that lives has met every test already, so only the others are run again.
    let switches = Vec::from_iter(mutated.mutants.iter().filter_map(|it| mutated.switch(it)));
    let advance = |amount| progress.advance(amount);
    let judged = pool
        .judge(&[job(&numbers, &switches)], true, |_, _, _| {}, advance)?
        .remove(0);
    if judged.forbidden || judged.unstable {
        return Ok(None);
    }
    let killed = Vec::from_iter(judged.kills.keys().copied());

    let mut kills: BTreeMap<Switch, BTreeMap<u64, Status>> = BTreeMap::new();
    let note = |test, of_test: &[(Switch, Status)]| {
        for &(mutant, status) in of_test {
            kills.entry(mutant).or_default().insert(test, status);
        }
    };
    pool.matrix(&job(&numbers, &killed), true, note, advance)?;

    let mut verdicts = Vec::new();
    let mut matrix = Vec::new();
    for seeded in &mutated.mutants {
        let verdict = |status, test| Verdict {
            mutant: seeded.mutant.id.clone(),
            status,
            test,
        };
        let switch = seeded.switch(&mutated.program.patch);
        let of_mutant = switch
            .iter()
            .filter_map(|switch| kills.get(switch))
            .flatten();
        let of_mutant =
            Vec::from_iter(of_mutant.map(|(&test, &status)| verdict(status, Some(test))));

        let otherwise = match switch {
            Err(status) => status,
            Ok(switch) if judged.reached.contains(&switch.site) => Status::Alive,
            Ok(_) => Status::Unreached,
        };
        verdicts.push(
            of_mutant
                .first()
                .cloned()
                .unwrap_or(verdict(otherwise, None)),
        );
        matrix.extend(of_mutant);
    }
    Ok(Some(Score::new(Oracle::Result, verdicts, Some(matrix))))
}

fn describe(runner: &Runner, tests: &[OwnTest], bounds: Bounds) -> TestSet {
    let plan = runner.program.plan;
    let setting = Setting {
        subject: plan.name.clone(),
        scope: 0,
        bounds: format!(
            "threads={} preemptions={}",
            bounds.threads, bounds.preemptions
        ),
        method: THREADS.into(),
    };
    let names = tests.iter().map(|test| &test.name);

    TestSet {
        id: Digest::of(names.chain([&setting.subject, &setting.bounds])).finish(),
        setting,
        routine: ALL_ROUTINES.into(),
        parameters: Vec::new(),
        listed: Some(tests.len() as u64),
        filtered: false,
        recipe: plan.recipe(),
        fingerprint: plan.fingerprint.clone(),
    }
}

/// Gives the full suite, and the smallest that keeps its kills.
fn store(
    runner: &Runner,
    database: &Database,
    stored: &Stored,
    tests: &[OwnTest],
) -> Result<Vec<Suite>> {
    let Stored {
        set,
        mutants,
        score,
    } = stored;
    database.put_own_tests(set, tests)?;
    let full = database.suites(&set.id)?.remove(0);

    let files = BTreeSet::from_iter(mutants.iter().map(|it| &it.location.file));
    let sources = runner
        .program
        .plan
        .krate
        .files
        .iter()
        .filter(|it| files.contains(&it.path));
    let findings = Findings {
        mutants: mutants.clone(),
        sources: sources
            .map(|file| (file.path.clone(), file.text.clone()))
            .collect(),
        scores: vec![(full.id.clone(), score.clone())],
        ..Findings::default()
    };
    database.put_findings(&set.id, &set.fingerprint, &findings)?;

    if score.count(Status::is_killed) == 0 {
        return Ok(vec![full]);
    }

    let rule = Rule::new(Criterion(vec![Aspect::Mutation]));
    let reduction = Reduction {
        context: runner.context,
        database,
        rule: &rule,
        name: &rule.default_name(),
    };
    Ok(vec![full, reduction.of_stored(set.clone())?])
}
