//! Scores a routine's suites against its mutants, each reduced suite beside random ones of its size.

use super::program::{Mutated, Program};
use super::stored::Tests;
use crate::Context;
use crate::events::FailureExample;
use crate::failures::Failures;
use repok_data::{Database, Findings};
use repok_harness::{Job, Judged, Pool};
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::protocol::Switch;
use repok_model::shard::Shard;
use repok_model::suite::{Sequence, Suite};
use repok_model::{Error, Result, counted, grouped};
use repok_mutator::Seeded;
use repok_reducer::Shuffled;
use std::collections::{BTreeMap, BTreeSet};

/// The random orderings that a baseline is drawn from. Each gives a random suite of every size.
pub const DRAWS: u64 = 40;
/// A larger suite is refused.
const MAX_TESTS: u64 = 2_000_000_000;
/// When the full suite is not scored, this many of its tests are run to see which functions they enter.
const REACH_TESTS: u64 = 5_000_000;

/// Stores how long one worker takes to run each suite unmutated. A long suite's time is scaled from a sample.
pub fn time(
    context: &Context,
    database: &Database,
    mutated: &Mutated,
    tests: &Tests,
    suites: &[Suite],
) -> Result<()> {
    const SAMPLE: u64 = 200_000;
    let alone = context.with_control(repok_harness::Control {
        jobs: 1,
        ..context.control.clone()
    });
    let mut pool = mutated.program.load(&alone, tests)?.pool;
    let mut run = |tests: &Vec<u64>| {
        let started = std::time::Instant::now();
        pool.judge(
            &[Job {
                tests,
                count: tests.size(),
                mutants: &[],
                exhaustive: true,
            }],
            true,
            |_, _, _| {},
            |_| {},
        )?;
        Ok::<_, Error>(started.elapsed().as_secs_f64())
    };
    // The first run also waits for the values to be loaded.
    run(&vec![tests.all().test(0)])?;
    for suite in suites {
        let sequence = tests.sequence(suite)?;
        let (shuffled, count) = (Shuffled::new(&*sequence, 0), suite.tests.min(SAMPLE));
        let seconds = run(&(0..count).map(|position| shuffled.test(position)).collect())?;
        database.put_costs(
            &suite.id,
            None,
            Some(seconds * suite.tests as f64 / count as f64),
        )?;
    }
    Ok(())
}

/// A matrix is stored only for a suite with at most this many pairs of a test and a mutant.
const MAX_PAIRS: u64 = 20_000_000;

/// Adds every kill of every test to a suite's score.
pub fn add_matrix(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    suite: &Suite,
    score: &mut Score,
) -> Result<()> {
    let killed = BTreeSet::from_iter(
        score
            .verdicts
            .iter()
            .filter(|own| own.status.is_killed())
            .map(|own| &own.mutant),
    );
    let own = mutated
        .mutants
        .iter()
        .filter(|own| killed.contains(&own.mutant.id));
    let ids: BTreeMap<Switch, _> = own
        .filter_map(|own| Some((own.switch(&mutated.program.patch).ok()?, &own.mutant.id)))
        .collect();
    if suite.tests.saturating_mul(ids.len() as u64) > MAX_PAIRS {
        return Err(Error::usage(format!(
            "the matrix of `{}` for `{}` would have more than {} pairs",
            suite.name,
            tests.set.routine,
            grouped(MAX_PAIRS)
        ))
        .help(
            "name a smaller suite with --suite; `repok reduce --criterion mutation` needs no stored matrix",
        ));
    }
    let (sequence, mut matrix) = (tests.sequence(suite)?, Vec::new());
    let job = Job {
        tests: &*sequence,
        count: suite.tests,
        mutants: &Vec::from_iter(ids.keys().copied()),
        exhaustive: true,
    };
    let add = |test, kills: &[(Switch, Status)]| {
        matrix.extend(kills.iter().map(|(switch, status)| Verdict {
            mutant: ids[switch].clone(),
            status: *status,
            test: Some(test),
        }));
    };
    let progress = context.progress("Crossing", &tests.set.routine, suite.tests);
    mutated.program.load(context, tests)?.pool.matrix(
        &job,
        score.oracle == Oracle::Result,
        add,
        |amount| progress.advance(amount),
    )?;
    score.matrix = Some(matrix);
    Ok(())
}

/// `found` gets the failures as soon as they are known, even if a limit then ends the scoring.
pub fn score(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    suites: &[Suite],
    oracle: Oracle,
    found: &dyn Fn(Vec<FailureExample>) -> Result<()>,
) -> Result<Findings> {
    let (program, plan, name) = (&mutated.program, mutated.program.plan, &tests.set.routine);
    if let Some(suite) = suites.iter().find(|suite| suite.tests > MAX_TESTS) {
        return Err(Error::usage(format!(
            "the suite `{}` of `{name}` has {} tests, far too many to run",
            suite.name,
            grouped(suite.tests)
        ))
        .help("score reduced suites only, as in --suite counting"));
    }
    let mut loaded = program.load(context, tests)?;
    let is_judged = |mutant: &Seeded| {
        context
            .control
            .shard
            .is_none_or(|shard| shard.has(&mutant.mutant.id.0))
    };
    // Arm 0 is the original. It shows whether another shard's site is reached, and so which mutants the routine has.
    let switch = |mutant: &Seeded| {
        mutant.switch(&program.patch).ok().map(|own| {
            if is_judged(mutant) {
                own
            } else {
                Switch { arm: 0, ..own }
            }
        })
    };
    let built = Vec::from_iter(BTreeSet::from_iter(
        mutated.mutants.iter().filter_map(switch),
    ));

    // In a shuffled order, a mutant that few tests kill dies as early as it can be expected to.
    let all = tests.all();
    let shuffled = Shuffled::new(&*all, 0);
    let reduced = suites
        .iter()
        .map(|suite| {
            suite
                .rule
                .as_ref()
                .map(|_| tests.sequence(suite))
                .transpose()
        })
        .collect::<Result<Vec<_>>>()?;
    let orders: Vec<&dyn Sequence> = reduced
        .iter()
        .map(|own| own.as_deref().unwrap_or(&shuffled))
        .collect();
    let jobs: Vec<Job> = orders
        .iter()
        .map(|&tests| Job {
            tests,
            count: tests.size(),
            mutants: &built,
            exhaustive: true,
        })
        .collect();
    let full = suites.iter().position(|suite| suite.rule.is_none());
    let (mut failures, mut failed) = (Failures::new(tests)?, BTreeSet::new());
    let progress = context.progress("Mutating", name, jobs.iter().map(|job| job.count).sum());
    let note_failure = |job, test, fault| {
        if full.map_or_else(|| failed.insert(test), |full| job == full) {
            failures.add(test, fault);
        }
    };
    let judged = loaded
        .pool
        .judge(&jobs, oracle == Oracle::Result, note_failure, |amount| {
            progress.advance(amount)
        });
    drop(progress);
    found(failures.finish(context, program, tests)?)?;
    let judged = judged?;

    let mut functions = plan.krate.named_by(
        plan.subject.routines[loaded.routine].function,
        &plan.subject.checker_functions(),
    );
    let site = |mutant: &Seeded| mutant.switch(&program.patch).ok().map(|switch| switch.site);
    let mut reached: BTreeSet<u32> = judged
        .iter()
        .flat_map(|suite| &suite.reached)
        .copied()
        .collect();
    if full.is_none() {
        // A routine has the same mutants whichever of its suites are scored.
        let unnamed = mutated
            .mutants
            .iter()
            .filter(|mutant| !mutant.is_in(&functions));
        reached.extend(loaded.pool.reach(
            &shuffled,
            REACH_TESTS,
            unnamed.filter_map(site).collect(),
        )?);
    }
    let is_reached = |mutant: &&Seeded| site(mutant).is_some_and(|site| reached.contains(&site));
    functions.extend(
        mutated
            .mutants
            .iter()
            .filter(is_reached)
            .filter_map(|mutant| mutant.function),
    );
    let mut own: Vec<&Seeded> = mutated
        .mutants
        .iter()
        .filter(|mutant| mutant.is_in(&functions))
        .collect();
    let skipped = own
        .iter()
        .filter(|mutant| mutant.switch(&program.patch) == Err(Status::Skipped))
        .count() as u64;
    own.retain(|mutant| is_judged(mutant));
    let is_killable =
        |switch: &Switch| full.is_none_or(|full| judged[full].kills.contains_key(switch));
    let killable: Vec<Switch> = own
        .iter()
        .filter_map(|mutant| mutant.switch(&program.patch).ok())
        .filter(is_killable)
        .collect();
    let largest = suites
        .iter()
        .filter(|suite| suite.rule.is_some())
        .map(|suite| suite.tests)
        .max()
        .unwrap_or(0);
    let draws = draw(context, &mut loaded.pool, tests, largest, &killable, oracle)?;

    if judged.iter().chain(&draws).any(|judged| judged.unstable) {
        let mut findings = score(context, mutated, tests, suites, Oracle::Contract, &|_| {
            Ok(())
        })?;
        findings.notes.push(
            "its results differ from run to run, so only broken contracts count as kills".into(),
        );
        return Ok(findings);
    }
    let scoring = Scoring {
        program,
        mutants: &own,
        draws: &draws,
        oracle,
        shard: context.control.shard,
    };
    let mut scores = Vec::new();
    for ((suite, order), judged) in suites.iter().zip(&orders).zip(&judged) {
        scores.push((suite.id.clone(), scoring.score(suite, *order, judged)));
    }
    let opaque: BTreeSet<&String> = judged
        .iter()
        .flat_map(|judged| &judged.opaque)
        .filter(|_| oracle == Oracle::Result)
        .collect();
    let notes = opaque.into_iter().map(|ty| {
        format!(
            "a `{ty}` in its result or state cannot be compared, so mutants that change only that stay alive"
        )
    });
    let notes = notes.chain((skipped > 0).then(|| {
        format!(
            "the score leaves out {} that cannot share the one build, with the status `skipped`",
            counted(skipped, "mutant")
        )
    }));
    let counted_mutants = own
        .iter()
        .filter(|mutant| mutant.switch(&program.patch).is_ok())
        .count() as u64;
    context.status(
        "Scored",
        &format!("`{name}` against {}", counted(counted_mutants, "mutant")),
    );
    Ok(Findings {
        mutants: own.iter().map(|mutant| mutant.mutant.clone()).collect(),
        sources: plan
            .krate
            .files
            .iter()
            .filter(|file| own.iter().any(|own| own.mutant.location.file == file.path))
            .map(|file| (file.path.clone(), file.text.clone()))
            .collect(),
        scores,
        failures: Vec::new(),
        notes: notes.collect(),
    })
}

/// Scores one more reduced suite, against the mutants that the full suite was scored on and under its oracle.
pub fn score_beside(
    context: &Context,
    mutated: &Mutated,
    tests: &Tests,
    suite: &Suite,
    full: &Score,
) -> Result<Score> {
    let program = &mutated.program;
    let judged_by_full: BTreeSet<_> = full
        .verdicts
        .iter()
        .map(|verdict| &verdict.mutant)
        .collect();
    let mutants: Vec<&Seeded> = mutated
        .mutants
        .iter()
        .filter(|seeded| judged_by_full.contains(&seeded.mutant.id))
        .collect();
    let switches: Vec<Switch> = mutants
        .iter()
        .filter_map(|seeded| seeded.switch(&program.patch).ok())
        .collect();

    let mut pool = program.load(context, tests)?.pool;
    let order = tests.sequence(suite)?;
    let job = Job {
        tests: &*order,
        count: suite.tests,
        mutants: &switches,
        exhaustive: true,
    };
    let judged = pool
        .judge(&[job], full.oracle == Oracle::Result, |_, _, _| {}, |_| {})?
        .remove(0);

    let killable: Vec<Switch> = mutated.killers(full).into_keys().collect();
    let draws = draw(
        context,
        &mut pool,
        tests,
        suite.tests,
        &killable,
        full.oracle,
    )?;

    let scoring = Scoring {
        program,
        mutants: &mutants,
        draws: &draws,
        oracle: full.oracle,
        shard: full.shard,
    };
    Ok(scoring.score(suite, &*order, &judged))
}

/// What the scores of one routine's suites have in common.
struct Scoring<'a> {
    program: &'a Program<'a>,
    mutants: &'a [&'a Seeded],
    /// The kills of each random ordering of all the tests.
    draws: &'a [Judged],
    oracle: Oracle,
    shard: Option<Shard>,
}

impl Scoring<'_> {
    /// `judged` is what running the suite's tests in `order` gave.
    fn score(&self, suite: &Suite, order: &dyn Sequence, judged: &Judged) -> Score {
        let verdicts = self
            .mutants
            .iter()
            .map(|seeded| self.verdict(seeded, order, judged))
            .collect();

        // The start of a random ordering is a random suite of any size.
        let kills_within = |draw: &Judged| {
            draw.kills
                .values()
                .filter(|kill| kill.0 < suite.tests)
                .count() as u64
        };
        let draws = match suite.rule {
            Some(_) => self.draws.iter().map(kills_within).collect(),
            None => Vec::new(),
        };
        Score {
            draws,
            shard: self.shard,
            ..Score::new(self.oracle, verdicts, None)
        }
    }

    fn verdict(&self, seeded: &Seeded, order: &dyn Sequence, judged: &Judged) -> Verdict {
        let mutant = seeded.mutant.id.clone();
        let switch = match seeded.switch(&self.program.patch) {
            Ok(switch) => switch,
            Err(status) => {
                return Verdict {
                    mutant,
                    status,
                    test: None,
                };
            }
        };
        if let Some((position, fault)) = judged.kills.get(&switch) {
            return Verdict {
                mutant,
                status: Status::of(fault),
                test: Some(order.test(*position)),
            };
        }
        let status = if judged.reached.contains(&switch.site) {
            Status::Alive
        } else {
            Status::Unreached
        };
        Verdict {
            mutant,
            status,
            test: None,
        }
    }
}

/// Runs the first `count` tests of each random ordering.
fn draw(
    context: &Context,
    pool: &mut Pool,
    tests: &Tests,
    count: u64,
    mutants: &[Switch],
    oracle: Oracle,
) -> Result<Vec<Judged>> {
    let all = tests.all();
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
    let progress = context.progress("Sampling", &tests.set.routine, count * DRAWS);
    pool.judge(
        &jobs,
        oracle == Oracle::Result,
        |_, _, _| {},
        |amount| progress.advance(amount),
    )
}
