//! Scores a routine's suites against its mutants, each reduced suite beside random ones of its
//! size.
//!
//! One build holds the mutants of all the subject's routines. Those that count for a routine are in
//! the functions that it names, or that its tests are seen to enter.

mod matrix;
mod timing;
mod verdicts;

pub use matrix::add_matrix;
pub use timing::time;

use crate::Context;
use crate::agreement::Agreement;
use crate::events::FailureExample;
use crate::failures::Failures;
use crate::loading::Loaded;
use crate::plan::Plan;
use crate::program::Mutated;
use crate::stored::Tests;
use repok_data::Findings;
use repok_harness::{Job, Judged, Pool};
use repok_model::mutant::{Oracle, Score, Status};
use repok_model::protocol::Switch;
use repok_model::suite::{Sequence, Suite};
use repok_model::{Error, Result, counted, grouped};
use repok_mutator::Seeded;
use repok_reducer::Shuffled;
use std::collections::{BTreeMap, BTreeSet};
use verdicts::Verdicts;

/// The random orderings that a reduced suite is compared with. Each gives a suite of every size.
pub const DRAWS: u64 = 40;
/// A larger suite is refused.
const MAX_TESTS: u64 = 2_000_000_000;
/// When the full suite is not scored, this many of its tests are run to see which functions they
/// enter.
const REACH_TESTS: u64 = 5_000_000;

/// Gets the failures as soon as they are known, even if a limit then ends the scoring.
pub type OnFailures<'a> = &'a dyn Fn(Vec<FailureExample>) -> Result<()>;

/// One routine's tests, with the build and the oracle that they are scored by.
#[derive(Clone, Copy)]
pub struct Scoring<'a> {
    pub context: &'a Context,
    pub mutated: &'a Mutated<'a>,
    pub tests: &'a Tests<'a>,
    pub oracle: Oracle,
}

impl<'a> Scoring<'a> {
    /// The findings have a score for each of the suites, and no failures.
    pub fn score(&self, suites: &[Suite], on_failures: OnFailures) -> Result<Findings> {
        let Scoring {
            context,
            mutated,
            tests,
            oracle,
        } = *self;
        self.check_sizes(suites)?;
        let mut loaded = mutated.program.load(context, tests)?;
        let suite_ids: Vec<_> = suites.iter().map(|suite| &suite.id).collect();
        let work = (&tests.set.id, suite_ids, oracle, context.control.shard);
        loaded
            .pool
            .keep_checkpoint(&mutated.program.plan.step(work));

        // In a shuffled order, a mutant that few tests kill dies as early as it can be expected to.
        let all = tests.all();
        let shuffled = Shuffled::new(&*all, 0);
        let reduced = self.sequences_of_reduced(suites)?;
        let orders: Vec<&dyn Sequence> = reduced
            .iter()
            .map(|order| order.as_deref().unwrap_or(&shuffled))
            .collect();

        let full = suites.iter().position(|suite| suite.rule.is_none());
        let judged = self.judge(&mut loaded.pool, &orders, full, on_failures)?;
        let agreement = Agreement {
            context,
            program: &mutated.program,
            tests,
            oracle,
        };
        agreement.check(&mut loaded, &orders)?;

        let unscored_full = full.is_none().then_some(&shuffled as &dyn Sequence);
        let mut mutants = self.mutants_of_routine(&mut loaded, &judged, unscored_full)?;
        let notes = self.notes(&mutants, &judged);
        mutants.retain(|seeded| self.is_in_shard(seeded));

        let judged_in_full = full.map(|full| &judged[full]);
        let draws = self.random_baseline(&mut loaded.pool, suites, &mutants, judged_in_full)?;
        if judged.iter().chain(&draws).any(|judged| judged.unstable) {
            return self.score_by_contract(suites);
        }

        let shard = context.control.shard;
        let verdicts = Verdicts {
            mutated,
            mutants: &mutants,
            draws: &draws,
            oracle,
            shard,
        };
        let mut scores = Vec::new();
        for ((suite, order), judged) in suites.iter().zip(&orders).zip(&judged) {
            scores.push((suite.id.clone(), verdicts.score(suite, *order, judged)));
        }

        let count = counted(self.switches(&mutants).len() as u64, "mutant");
        context.status(
            "Scored",
            &format!("`{}` against {count}", tests.set.routine),
        );
        Ok(Findings {
            mutants: mutants.iter().map(|seeded| seeded.mutant.clone()).collect(),
            sources: sources(mutated.program.plan, &mutants),
            scores,
            failures: Vec::new(),
            notes,
        })
    }

    /// The tests of each reduced suite, and `None` in the place of the full one.
    fn sequences_of_reduced(&self, suites: &[Suite]) -> Result<Vec<Option<Box<dyn Sequence>>>> {
        let mut sequences = Vec::new();
        for suite in suites {
            sequences.push(match suite.rule {
                Some(_) => Some(self.tests.sequence(suite)?),
                None => None,
            });
        }
        Ok(sequences)
    }

    /// Runs random suites as large as the largest reduced one. `full` is what all the tests gave,
    /// if they were run.
    fn random_baseline(
        &self,
        pool: &mut Pool,
        suites: &[Suite],
        mutants: &[&Seeded],
        full: Option<&Judged>,
    ) -> Result<Vec<Judged>> {
        // No random suite kills what the full one does not.
        let mut killable = self.switches(mutants);
        if let Some(full) = full {
            killable.retain(|switch| full.kills.contains_key(switch));
        }

        let reduced = suites.iter().filter(|suite| suite.rule.is_some());
        let largest = reduced.map(|suite| suite.tests).max().unwrap_or(0);
        self.draw(pool, largest, &killable)
    }

    /// Scores one more reduced suite, against the mutants of the `full` suite's score.
    pub fn score_beside(&self, suite: &Suite, full: &Score) -> Result<Score> {
        let Scoring {
            context,
            mutated,
            tests,
            oracle,
        } = *self;
        let ids: BTreeSet<_> = full
            .verdicts
            .iter()
            .map(|verdict| &verdict.mutant)
            .collect();
        let mutants: Vec<&Seeded> = mutated
            .mutants
            .iter()
            .filter(|seeded| ids.contains(&seeded.mutant.id))
            .collect();

        let mut pool = mutated.program.load(context, tests)?.pool;
        let order = tests.sequence(suite)?;
        let job = Job {
            tests: &*order,
            count: suite.tests,
            mutants: &self.switches(&mutants),
            exhaustive: true,
        };
        let judged = pool
            .judge(&[job], self.compares_results(), |_, _, _| {}, |_| {})?
            .remove(0);

        let killable: Vec<Switch> = mutated.killers(full).into_keys().collect();
        let draws = self.draw(&mut pool, suite.tests, &killable)?;

        let shard = full.shard;
        let verdicts = Verdicts {
            mutated,
            mutants: &mutants,
            draws: &draws,
            oracle,
            shard,
        };
        Ok(verdicts.score(suite, &*order, &judged))
    }

    fn check_sizes(&self, suites: &[Suite]) -> Result<()> {
        let Some(suite) = suites.iter().find(|suite| suite.tests > MAX_TESTS) else {
            return Ok(());
        };
        let message = format!(
            "the suite `{}` of `{}` has {} tests, far too many to run",
            suite.name,
            self.tests.set.routine,
            grouped(suite.tests)
        );
        Err(Error::usage(message).help("score reduced suites only, as in --suite counting"))
    }

    /// For a routine whose results differ from run to run. Its failures have been reported.
    fn score_by_contract(&self, suites: &[Suite]) -> Result<Findings> {
        let by_contract = Scoring {
            oracle: Oracle::Contract,
            ..*self
        };
        let mut findings = by_contract.score(suites, &|_| Ok(()))?;

        let note = "its results differ from run to run, so only broken contracts count as kills";
        findings.notes.push(note.into());
        Ok(findings)
    }

    /// Runs each order of tests against every mutant of the build. `full` is the position of the
    /// full suite among them.
    fn judge(
        &self,
        pool: &mut Pool,
        orders: &[&dyn Sequence],
        full: Option<usize>,
        on_failures: OnFailures,
    ) -> Result<Vec<Judged>> {
        let Scoring {
            context,
            mutated,
            tests,
            ..
        } = *self;
        let mutants = &self.switches_of_shard();
        let jobs: Vec<Job> = orders
            .iter()
            .map(|&tests| Job {
                tests,
                count: tests.size(),
                mutants,
                exhaustive: true,
            })
            .collect();

        // A test that is in several suites fails in each, and must count once.
        let mut failures = Failures::new(tests)?;
        let mut failed = BTreeSet::new();
        let on_failure = |job, test, fault| {
            let is_new = match full {
                Some(full) => job == full,
                None => failed.insert(test),
            };
            if is_new {
                failures.add(test, fault);
            }
        };

        let total = jobs.iter().map(|job| job.count).sum();
        let progress = context.progress("Mutating", &tests.set.routine, total);
        let judged = pool.judge(&jobs, self.compares_results(), on_failure, |done| {
            progress.advance(done)
        });
        drop(progress);

        on_failures(failures.finish(context, &mutated.program, tests)?)?;
        judged
    }

    /// The switches to run. Another shard's mutant stands there as arm 0, which is the original.
    /// That shows whether its site is reached, so that all shards agree on the routine's mutants.
    fn switches_of_shard(&self) -> Vec<Switch> {
        let mut switches = BTreeSet::new();
        for seeded in &self.mutated.mutants {
            if let Some(mut switch) = self.mutated.switch(seeded) {
                if !self.is_in_shard(seeded) {
                    switch.arm = 0;
                }
                switches.insert(switch);
            }
        }
        switches.into_iter().collect()
    }

    /// The mutants that count for the routine, in every shard.
    ///
    /// They must be the same whichever suites are scored. So if the full one was not `judged`, it
    /// is given as `unscored_full`, and is run only to see what it reaches.
    fn mutants_of_routine(
        &self,
        loaded: &mut Loaded,
        judged: &[Judged],
        unscored_full: Option<&dyn Sequence>,
    ) -> Result<Vec<&'a Seeded>> {
        let mutated = self.mutated;
        let Plan { krate, subject, .. } = mutated.program.plan;
        let routine = subject.routines[loaded.routine].function;
        let mut functions = krate.named_by(routine, &subject.checker_functions());
        let site = |seeded: &Seeded| Some(mutated.switch(seeded)?.site);

        let mut reached: BTreeSet<u32> = judged
            .iter()
            .flat_map(|judged| &judged.reached)
            .copied()
            .collect();
        if let Some(all) = unscored_full {
            let unnamed = mutated
                .mutants
                .iter()
                .filter(|seeded| !seeded.is_in(&functions));
            let sites = unnamed.filter_map(site).collect();
            reached.extend(loaded.pool.reach(all, REACH_TESTS, sites)?);
        }

        for seeded in &mutated.mutants {
            if site(seeded).is_some_and(|site| reached.contains(&site)) {
                functions.extend(seeded.function);
            }
        }
        Ok(mutated
            .mutants
            .iter()
            .filter(|seeded| seeded.is_in(&functions))
            .collect())
    }

    /// Runs the first `count` tests of each random ordering.
    fn draw(&self, pool: &mut Pool, count: u64, mutants: &[Switch]) -> Result<Vec<Judged>> {
        let all = self.tests.all();
        let orders: Vec<Shuffled> = (1..=DRAWS).map(|seed| Shuffled::new(&*all, seed)).collect();
        let jobs: Vec<Job> = orders
            .iter()
            .map(|tests| Job {
                tests,
                count,
                mutants,
                exhaustive: false,
            })
            .collect();

        let progress = self
            .context
            .progress("Sampling", &self.tests.set.routine, count * DRAWS);
        pool.judge(
            &jobs,
            self.compares_results(),
            |_, _, _| {},
            |done| progress.advance(done),
        )
    }

    /// What the scores cannot show.
    fn notes(&self, mutants: &[&Seeded], judged: &[Judged]) -> Vec<String> {
        let mut notes = Vec::new();
        if self.compares_results() {
            let opaque: BTreeSet<&String> =
                judged.iter().flat_map(|judged| &judged.opaque).collect();
            for ty in opaque {
                notes.push(format!(
                    "a `{ty}` in its result or state cannot be compared, so mutants that change \
                     only that stay alive"
                ));
            }
        }

        let patch = &self.mutated.program.patch;
        let is_skipped = |seeded: &&&Seeded| seeded.switch(patch) == Err(Status::Skipped);
        let skipped = mutants.iter().filter(is_skipped).count();
        if skipped > 0 {
            notes.push(format!(
                "the score leaves out {} that cannot share the one build, with the status \
                 `skipped`",
                counted(skipped as u64, "mutant")
            ));
        }
        notes
    }

    /// Of those that are in the build.
    fn switches(&self, mutants: &[&Seeded]) -> Vec<Switch> {
        mutants
            .iter()
            .filter_map(|seeded| self.mutated.switch(seeded))
            .collect()
    }

    fn is_in_shard(&self, seeded: &Seeded) -> bool {
        self.context
            .control
            .shard
            .is_none_or(|shard| shard.has(&seeded.mutant.id.0))
    }

    fn compares_results(&self) -> bool {
        self.oracle == Oracle::Result
    }
}

/// The text of each file that has one of the mutants, by its path.
fn sources(plan: &Plan, mutants: &[&Seeded]) -> BTreeMap<String, String> {
    plan.krate
        .files
        .iter()
        .filter(|file| {
            mutants
                .iter()
                .any(|seeded| seeded.mutant.location.file == file.path)
        })
        .map(|file| (file.path.clone(), file.text.clone()))
        .collect()
}
