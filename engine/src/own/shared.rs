//! Judges the mutants that share the one build, each by switching it on.
//!
//! The unmutated run has noted which sites each test reaches, and which of a site's mutants might
//! change a value there. Only those tests are run on a mutant.

use super::crates::Placed;
use super::ledger::Ledger;
use super::testbed::{Judgement, Testbed};
use repok_harness::suite::{Builder, Case, TestRunner, Verdicts};
use repok_model::Result;
use repok_model::channel::ReachedSite;
use repok_model::mutant::Status;
use repok_model::protocol::Switch;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A test that reaches a site.
#[derive(Clone)]
struct Visit {
    test: u32,
    /// A bit for each of the site's mutants that the test might notice.
    arms: u16,
}

/// A mutant that tests are to be run on.
struct Runnable {
    /// Its position among the seeded mutants.
    position: usize,
    switch: Switch,
}

/// What the runner's threads write to.
struct Results<'l, 'a> {
    ledger: &'l mut Ledger<'a>,
    judgements: &'l mut [Judgement],
}

/// The judgement of each seeded mutant.
pub fn judge(testbed: &Testbed, builder: &Builder, ledger: &mut Ledger) -> Result<Vec<Judgement>> {
    let runner = TestRunner::new(builder, testbed.built)?;
    let seeding = testbed.seeding;
    let visits = visits_by_site(testbed);

    let mut judgements = Vec::new();
    let mut runnable = Vec::new();
    for (position, placed) in seeding.mutants.iter().enumerate() {
        match switch_of(testbed, placed, &visits) {
            Ok(switch) => {
                runnable.push(Runnable { position, switch });
                judgements.push(Judgement::Tested(Verdicts::default()));
            }
            Err(status) => judgements.push(Judgement::Untested(status)),
        }
    }

    let name = &testbed.workspace.name;
    let progress = testbed
        .context
        .progress("Mutating", name, runnable.len() as u64);
    let results = Mutex::new(Results {
        ledger,
        judgements: &mut judgements,
    });
    let mutants = &seeding.mutants;

    let case = |number: usize| {
        let Runnable { position, switch } = runnable[number];
        let might_notice = |visit: &&Visit| visit.arms >> switch.arm & 1 == 1;
        let tests = visits[switch.site as usize].iter().filter(might_notice);
        Case {
            switch: Some(switch),
            tests: tests.map(|visit| visit.test).collect(),
            first: None,
            must_be_reached: false,
            known: lock(&results)
                .ledger
                .get(&mutants[position].seeded.mutant.id),
        }
    };
    let record = |number: usize, verdicts: Verdicts| {
        let position = runnable[number].position;
        let mut results = lock(&results);
        results
            .ledger
            .put(&mutants[position].seeded.mutant.id, &verdicts);
        results.judgements[position] = Judgement::Tested(verdicts.without_passes());
        progress.advance(1);
    };
    runner.judge(
        testbed.survey,
        seeding.entries.len() as u32,
        runnable.len(),
        case,
        testbed.until(),
        record,
    )?;
    Ok(judgements)
}

fn visits_by_site(testbed: &Testbed) -> Vec<Vec<Visit>> {
    let mut visits = vec![Vec::new(); testbed.seeding.numbers as usize];
    for (test, surveyed) in (0..).zip(testbed.survey) {
        if surveyed.can_judge() {
            for &ReachedSite { site, arms, .. } in &surveyed.reached {
                visits[site as usize].push(Visit { test, arms });
            }
        }
    }
    visits
}

/// The switch that turns a mutant on, or the reason why no test is to be run on it.
fn switch_of(testbed: &Testbed, placed: &Placed, visits: &[Vec<Visit>]) -> Result<Switch, Status> {
    let seeding = testbed.seeding;
    let switch = placed.seeded.switch(&seeding.edits[placed.edit].patch)?;

    // Only a build of its own can show that a macro's mutant lives. Its kills alone would raise the
    // score, so without such builds it is left out.
    let is_in_macro = seeding.unit(testbed.workspace, placed.edit).is_macro;
    if is_in_macro && !testbed.workspace.settings.build_alone {
        return Err(Status::Skipped);
    }
    let patch = &seeding.edits[placed.edit].patch;
    if placed.seeded.is_off_at_compile_time(patch) && testbed.workspace.settings.build_alone {
        return Err(Status::Skipped);
    }
    if visits[switch.site as usize].is_empty() {
        return Err(Status::Unreached);
    }
    Ok(switch)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
