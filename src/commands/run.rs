use super::living::Annotations;
use super::mutate::OracleFlag;
use super::scored::Scored;
use super::{quoted, shell_word};
use crate::Context;
use crate::accepted::{Accepted, BaselineFlags};
use crate::cli::{ShardFlag, SubjectFlags};
use crate::engine::generation::{Generator, check_bounds};
use crate::engine::plan::Plan;
use crate::engine::program::{Mutated, Probed};
use crate::engine::stored::Tests;
use crate::engine::{labels, replay};
use repok_data::Database;
use repok_model::Result;
use repok_model::criterion::{Aspect, Rule};
use repok_model::mutant::Oracle;
use repok_model::suite::{Suite, TestSet};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The criteria that are compared with the full suite. `docs/experiments.md` has the ranking that chose the last two.
const CRITERIA: [&str; 6] = ["decision", "counting", "path", "counting+args", "routine", "routine+counting"];
/// The results of suites up to this size are recorded, for `repok test` to compare with.
const RECORDED_TESTS: u64 = 1000;
/// How often those are run again first.
const REPEATS: u32 = 3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    context.accepted.replace(Accepted::read(&arguments.baseline, context.control.shard)?);
    let mut plans = Plan::from_flags(context, &arguments.subject)?;
    if plans.iter().all(|plan| plan.subject.routines.is_empty()) {
        return Err(plans[0].subject.no_routine(&plans[0].krate));
    }
    check_bounds(&plans)?;
    for plan in plans.extract_if(.., |plan| plan.subject.routines.is_empty()) {
        context.console.status("Skipping", &plan.subject.no_routine(&plan.krate).message);
    }
    let path = arguments.subject.cargo.database_path(arguments.database.as_ref())?;
    let mut scored = Scored::default();
    let outcome = plans
        .iter()
        .try_for_each(|plan| run_subject(context, plan, &path, arguments.oracle.into(), &mut scored));
    // What was scored before an error is shown too.
    let Some(database) = context.written() else { return outcome };
    if outcome.is_ok() && context.accepted.borrow().path().is_some() {
        scored.show_living(context, Annotations::Auto)?;
    }
    let scores = scored.print(context, database)?;
    outcome?;
    if context.control.shard.is_some() {
        return Ok(());
    }
    let best: BTreeSet<_> =
        repok_reports::summary::compare(&scores).into_iter().map(|comparison| comparison.best).collect();
    let (database, only) = (shell_word(&path), best.first().filter(|_| best.len() == 1));
    if best.contains(&None) {
        context.console.say(&format!(
            "\nKeep more tests:        repok reduce {database} --criterion routine+counting+args --per-class 10, then repok mutate {database}"
        ));
    }
    let suite = only.cloned().flatten().map_or("NAME".into(), |suite| quoted(&suite));
    context.console.say(&format!(
        "\nWrite a suite as tests: repok export {database} --suite {suite} --format rust -o PATH\n\
         List the mutants:       repok report {database} --table mutants"
    ));
    Ok(())
}

fn run_subject(
    context: &Context,
    plan: &Plan,
    path: &Path,
    oracle: Oracle,
    scored: &mut Scored,
) -> Result<()> {
    let probed = Probed::build(context, plan, None)?;
    let mut generator = Generator::new(context, &probed)?;
    if generator.routines.is_empty() {
        return Err(plan.subject.no_routine(&plan.krate));
    }
    let database = context.write(path)?;
    let (_, sets) = generator.store(database, repok_reducer::MAX_LISTED)?;
    drop(generator);
    let mutated = Mutated::build(context, plan)?;
    for set in &sets {
        if set.setting.is_symbolic() {
            super::solved::show_paths(context, database, set)?;
        }
        labels::classify(context, database, &probed, set, &Aspect::Routine)?;
        let (tests, known) = (Tests::load(database, set)?, database.suites(&set.id)?);
        let mut suites = vec![known[0].clone()];
        for criterion in CRITERIA {
            let rule = Rule::new(criterion.parse()?);
            // The user may have given this name to a suite of their own.
            let is_taken =
                known.iter().any(|suite| suite.name == criterion && suite.rule.as_ref() != Some(&rule));
            suites.push(
                tests.reduce(
                    &rule,
                    &if is_taken { format!("{criterion}/default") } else { criterion.into() },
                )?,
            );
        }
        scored.add(context, database, &mutated, set, &suites, oracle)?;
        record(context, database, &probed, set, &suites)?;
    }
    Ok(())
}

fn record(
    context: &Context,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    suites: &[Suite],
) -> Result<()> {
    let tests = Tests::load(database, set)?;
    let mut which = BTreeSet::new();
    for suite in suites.iter().filter(|suite| suite.tests <= RECORDED_TESTS) {
        let sequence = tests.sequence(suite)?;
        which.extend((0..sequence.size()).map(|position| sequence.test(position)));
    }
    let (write, passed) = (
        replay::writer(&probed.program, &tests)?,
        replay::passed(context, &probed.program, &tests, &Vec::from_iter(which), REPEATS)?,
    );
    let stable = passed.results.iter().filter(|_| passed.is_stable);
    let mut results: Vec<_> = stable.map(|(test, gave)| (*test, write(gave))).collect();
    // Only `repok test --bless` changes a result that is recorded.
    let recorded = database.results(&set.id)?;
    replay::warn_of_changes(context, set, &recorded, results.iter().cloned());
    results.retain(|(test, _)| !recorded.contains_key(test));
    database.put_results(&set.id, &results)
}
