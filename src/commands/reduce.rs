use super::rows_with;
use crate::Context;
use crate::cli::StoredFlags;
use crate::engine::labels;
use crate::engine::plan::Plan;
use crate::engine::program::Probed;
use crate::engine::stored::{self, Tests};
use clap::value_parser;
use repok_data::Database;
use repok_generator::subject::Code;
use repok_model::criterion::{Aspect, Criterion, Percent, Pick, Quota, Rule};
use repok_model::suite::{FULL, TestSet};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Arguments {
    /// decision, condition, counting, path, simple-path, args, order, routine, fn:CODE, several joined by +, field or random
    #[arg(long, short, value_name = "C")]
    criterion: Criterion,
    /// For order: the integers that are keys, as in Node.key, insert.key or i32 [default: those of a generic Ord parameter]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keys: Vec<String>,
    /// The suite to reduce
    #[arg(long, value_name = "SUITE", default_value = FULL)]
    from: String,
    /// Keep up to this share of the tests, divided evenly among the classes
    #[arg(long, value_name = "PERCENT", conflicts_with = "per_class")]
    keep: Option<Percent>,
    /// Keep up to this many tests of each class [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    per_class: Option<u64>,
    /// Which tests of a class are kept
    #[arg(long, default_value = "seeded")]
    pick: PickFlag,
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The new suite's name [default: the criterion and its options]
    #[arg(long)]
    name: Option<String>,
    /// Replace another suite of that name, and those reduced from it
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum PickFlag {
    /// By a seeded permutation of the class
    Seeded,
    /// In the order of generation
    First,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    if arguments.criterion.0.is_empty() && arguments.keep.is_none() && arguments.per_class.is_none() {
        return Err(
            Error::usage("`random` has no classes, so it needs a size").help("give one, as in --keep 1%")
        );
    }
    if arguments.criterion.0 == [Aspect::Field] && (arguments.keep.is_some() || arguments.per_class.is_some())
    {
        return Err(Error::usage("`field` has no classes, so its size cannot be set")
            .help("leave out --keep and --per-class"));
    }
    let by_order = arguments.criterion.0.contains(&Aspect::Order);
    if !by_order && !arguments.keys.is_empty() {
        return Err(Error::usage("--keys means something only to `order`").help("use --criterion order"));
    }
    let rule = Rule {
        keys: Vec::from_iter(BTreeSet::from_iter(arguments.keys.iter().map(|name| name.trim().to_string()))),
        criterion: arguments.criterion.clone(),
        quota: arguments.keep.map_or(Quota::PerClass(arguments.per_class.unwrap_or(1)), Quota::Keep),
        pick: if arguments.pick == PickFlag::First { Pick::First } else { Pick::Seeded(arguments.seed) },
        from: arguments.from.clone(),
    };
    let name = arguments.name.clone().unwrap_or_else(|| rule.default_name());
    if name.trim().is_empty() || name == FULL || name == "cargo" {
        return Err(
            Error::usage(format!("a reduced suite cannot be called `{name}`")).help("give another --name")
        );
    }
    let database = arguments.stored.open()?;
    let sources = stored::named_suites(
        &database,
        stored::test_sets(&database, &arguments.stored.filter())?,
        std::slice::from_ref(&rule.from),
    )?;
    let sets: Vec<TestSet> = sources.into_iter().map(|(set, _)| set).collect();
    for set in &sets {
        check_name(&database, set, &rule, &name, arguments.replace)?;
    }
    if by_order {
        check_keys(context, &database, &sets, &rule.keys)?;
    }
    let suites = database.atomically(|| {
        for aspect in
            rule.criterion.0.iter().filter(|aspect| matches!(aspect, Aspect::Routine | Aspect::Function(_)))
        {
            classify(context, &database, &sets, aspect, &arguments.stored)?;
        }
        sets.iter()
            .map(|set| Ok(Tests::load(&database, set)?.reduce(&rule, &name)?.id))
            .collect::<Result<Vec<_>>>()
    })?;
    context.console.table(
        &rows_with(&database, "sizes", "suite_id", suites)?,
        &["subject", "routine", "scope", "suite", "classes", "tests"],
    );
    Ok(())
}

/// Fails if there are no keys to rename, and says what `order` can promise.
fn check_keys(context: &Context, database: &Database, sets: &[TestSet], names: &[String]) -> Result<()> {
    let (mut unmatched, mut has_generic_keys) = (names.to_vec(), false);
    for set in sets {
        let tests = Tests::load(database, set)?;
        has_generic_keys |= tests.generations.iter().any(|values| !values.schema.keys.is_empty());
        unmatched = Vec::from_iter(repok_reducer::unmatched_keys(&tests.contents()?, &unmatched)?);
    }
    let help = "name the integers that are only compared, as in --keys Node.key,insert.key or --keys i32";
    if let Some(name) = unmatched.first() {
        return Err(Error::usage(format!("`{name}` names no integer of these tests")).help(help));
    }
    if names.is_empty() && !has_generic_keys {
        return Err(
            Error::usage("no generic parameter of these tests is known to be only compared").help(help)
        );
    }
    context.console.status("Ordering", stored::order_promise(names));
    Ok(())
}

fn check_name(database: &Database, set: &TestSet, rule: &Rule, name: &str, replace: bool) -> Result<()> {
    if Tests::load(database, set)?.ancestors(rule)?.iter().any(|suite| suite.name == name) {
        return Err(Error::usage(format!("`{name}` cannot replace a suite that it is reduced from"))
            .help("give another --name"));
    }
    let other = database
        .suites(&set.id)?
        .into_iter()
        .find(|suite| suite.name == name)
        .and_then(|suite| suite.rule)
        .filter(|other| other != rule);
    other.filter(|_| !replace).map_or(Ok(()), |other| {
        Err(Error::usage(format!("the name `{name}` is taken by the suite `{}`", other.default_name()))
            .help("give another --name, or --replace"))
    })
}

/// Runs the code behind an aspect on the tests that have not been classified by it since they were generated.
fn classify(
    context: &Context,
    database: &Database,
    sets: &[TestSet],
    aspect: &Aspect,
    flags: &StoredFlags,
) -> Result<()> {
    let mut missing = Vec::new();
    for set in sets {
        if !database.label_names(&set.id)?.contains(&aspect.to_string()) {
            missing.push(set.clone());
        }
    }
    for (plan, sets) in Plan::from_stored(context, missing, flags)? {
        let class = match aspect {
            Aspect::Function(text) => Some(Code::parse(&plan.krate, plan.subject.home, "fn:", text)?),
            _ => None,
        };
        let mut plan = plan;
        if let Some(class) = &class {
            // One function need not fit the subject's other routines.
            plan.subject.routines.retain(|routine| sets.iter().any(|set| set.routine == routine.name));
            for routine in &plan.subject.routines {
                let hint = |error: Error| Error {
                    message: format!("for `{}`, {}", routine.name, error.message),
                    ..error
                };
                class.expect_parameters(&routine.parameter_names()).map_err(hint)?;
            }
        }
        let probed = Probed::build(context, &plan, class.as_ref())?;
        sets.iter().try_for_each(|set| labels::classify(context, database, &probed, set, aspect))?;
    }
    Ok(())
}
