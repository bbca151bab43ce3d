use super::rows_with;
use crate::Session;
use crate::cli::StoredFlags;
use clap::value_parser;
use repok_data::Database;
use repok_engine::caveats;
use repok_engine::reducing::{self, Access};
use repok_engine::stored::{self, Tests};
use repok_engine::trust::Trust;

use repok_model::criterion::{Aspect, Cover, Criterion, Percent, Pick, Quota, Rule};
use repok_model::suite::{FULL, TestSet, is_whole};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Arguments {
    /// decision, condition, counting, path, simple-path, args, order, routine, fn:CODE, several joined by +, field, mutation or random
    #[arg(long, short, value_name = "C")]
    criterion: Criterion,
    /// For order: the integers that are keys, as in Node.key, insert.key or i32 [default: those of a generic Ord parameter]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    keys: Vec<String>,
    /// The suite to reduce [default: `full`, and `cargo` where the criterion suits the crate's own tests]
    #[arg(long, value_name = "SUITE")]
    from: Option<String>,
    /// For mutation: what is made least
    #[arg(long, value_name = "WHAT")]
    weigh: Option<Weight>,
    /// For mutation: tests to keep whatever they kill, by a pattern of their names or by their id
    #[arg(long = "pin", value_name = "TEST")]
    pins: Vec<String>,
    /// Keep up to this share of the tests, divided evenly among the classes
    #[arg(long, value_name = "PERCENT", conflicts_with = "per_class")]
    keep: Option<Percent>,
    /// Keep up to this many tests of each class [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    per_class: Option<u64>,
    /// Which tests of a class are kept
    #[arg(long, default_value = "seeded")]
    pick: PickFlag,
    /// The seed of the pick
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The new suite's name [default: the criterion and its options]
    #[arg(long)]
    name: Option<String>,
    /// Replace another suite of that name, and those reduced from it
    #[arg(long)]
    replace: bool,
    /// Build and run the code that the database names, though it was made elsewhere
    #[arg(long)]
    trust: bool,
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

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Weight {
    /// The number of tests
    Count,
    /// The run time of the crate's own tests
    Time,
}

/// The rule that the flags give, for a whole suite unless they name another.
fn rule(arguments: &Arguments) -> Result<Rule> {
    if arguments.criterion.0.is_empty() && arguments.keep.is_none() && arguments.per_class.is_none()
    {
        return Err(Error::usage("`random` has no classes, so it needs a size")
            .help("give one, as in --keep 1%"));
    }
    if matches!(
        arguments.criterion.0[..],
        [Aspect::Field | Aspect::Mutation]
    ) && (arguments.keep.is_some() || arguments.per_class.is_some())
    {
        return Err(Error::usage(format!(
            "`{}` has no classes, so its size cannot be set",
            arguments.criterion
        ))
        .help("leave out --keep and --per-class"));
    }
    let by_order = arguments.criterion.0.contains(&Aspect::Order);
    if !by_order && !arguments.keys.is_empty() {
        return Err(
            Error::usage("--keys means something only to `order`").help("use --criterion order")
        );
    }
    let by_mutation = arguments.criterion.0 == [Aspect::Mutation];
    if !by_mutation && (arguments.weigh.is_some() || !arguments.pins.is_empty()) {
        return Err(
            Error::usage("--weigh and --pin mean something only to `mutation`")
                .help("use --criterion mutation"),
        );
    }
    let pins = Vec::from_iter(BTreeSet::from_iter(arguments.pins.iter().cloned()));
    Ok(Rule {
        cover: by_mutation.then(|| Cover {
            is_by_time: arguments.weigh == Some(Weight::Time),
            pins,
            ..Cover::default()
        }),
        keys: Vec::from_iter(BTreeSet::from_iter(
            arguments.keys.iter().map(|name| name.trim().to_string()),
        )),
        criterion: arguments.criterion.clone(),
        quota: arguments.keep.map_or(
            Quota::PerClass(arguments.per_class.unwrap_or(1)),
            Quota::Keep,
        ),
        pick: if arguments.pick == PickFlag::First {
            Pick::First
        } else {
            Pick::Seeded(arguments.seed)
        },
        from: arguments.from.clone().unwrap_or(FULL.into()),
    })
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    let rule = rule(&arguments)?;
    let name = arguments
        .name
        .clone()
        .unwrap_or_else(|| rule.default_name());
    if name.trim().is_empty() || is_whole(&name) {
        return Err(
            Error::usage(format!("a reduced suite cannot be called `{name}`"))
                .help("give another --name"),
        );
    }
    let (database, flags) = (arguments.stored.open_to_write(context)?, &arguments.stored);
    let access = Access {
        flags: &flags.options(),
        trust: Trust::of(
            arguments.trust,
            flags.database.is_none() || flags.cargo.origin().manifest_path.is_some(),
        ),
    };
    caveats::warn(context, database, &flags.options())?;
    let (own, sets) = sources(database, &arguments, &rule)?;
    let own_rule = |set: &TestSet| Rule {
        from: arguments.from.clone().unwrap_or(set.whole().into()),
        ..rule.clone()
    };
    sets.iter()
        .try_for_each(|set| check_name(database, set, &rule, &name, arguments.replace))?;
    own.iter()
        .try_for_each(|set| check_name(database, set, &own_rule(set), &name, arguments.replace))?;
    if rule.criterion.0.contains(&Aspect::Order) {
        check_keys(context, database, &sets, &rule.keys)?;
    }
    let mut suites = database
        .atomically(|| reducing::generated(context, database, &sets, (&rule, &name), access))?;
    for set in own {
        suites.push(reducing::named(
            context,
            database,
            set.clone(),
            (&own_rule(&set), &name),
            access,
        )?);
    }
    context.console.table(
        &rows_with(database, "sizes", "suite_id", suites)?,
        &["subject", "routine", "scope", "suite", "classes", "tests"],
    );
    Ok(())
}

/// The test sets to reduce: those of the crate's own tests, and the generated ones.
fn sources(
    database: &Database,
    arguments: &Arguments,
    rule: &Rule,
) -> Result<(Vec<TestSet>, Vec<TestSet>)> {
    let all = stored::named_suites(
        database,
        stored::test_sets(database, &arguments.stored.filter())?,
        arguments.from.as_slice(),
    )?;
    let (mut own, mut generated): (Vec<_>, Vec<_>) = all
        .into_iter()
        .map(|(set, _)| set)
        .partition(|set| set.listed.is_some());
    own.retain(|set| {
        matches!(rule.criterion.0[..], [] | [Aspect::Mutation])
            || (rule.criterion.0 == [Aspect::Routine] && set.is_cargo())
    });
    let runs_code = rule.criterion.0.iter().any(|aspect| {
        matches!(
            aspect,
            Aspect::Routine | Aspect::Function(_) | Aspect::Mutation
        )
    });
    generated.retain(|set| set.has_routine() || !runs_code);
    let is_by_time = rule.cover.as_ref().is_some_and(|cover| cover.is_by_time);
    let is_by_name = rule
        .cover
        .iter()
        .flat_map(|cover| &cover.pins)
        .any(|pin| !generated.iter().any(|set| pin.starts_with(&set.id.0)));
    own.retain(|_| is_by_name || arguments.pins.is_empty());
    generated.retain(|_| !is_by_time && !is_by_name);
    match () {
        () if !own.is_empty() || !generated.is_empty() => Ok((own, generated)),
        () if is_by_time => {
            Err(Error::usage("only the crate's own tests have run times").help("leave out --weigh"))
        }
        () if is_by_name => Err(Error::usage("--pin names no generated test")
            .help("give its id, which `repok show --suite NAME` lists")),
        () => Err(Error::usage(format!("`{}` needs generated tests", rule.criterion)).help("a crate's own tests are reduced by mutation, routine or random; a kill matrix by mutation; and traces by decision, counting or path")),
    }
}

/// Fails if there are no keys to rename, and says what `order` can promise.
fn check_keys(
    context: &Session,
    database: &Database,
    sets: &[TestSet],
    names: &[String],
) -> Result<()> {
    let (mut unmatched, mut has_generic_keys) = (names.to_vec(), false);
    for set in sets {
        let tests = Tests::load(database, set)?;
        has_generic_keys |= tests
            .generations
            .iter()
            .any(|values| !values.schema.keys.is_empty());
        unmatched = Vec::from_iter(repok_reducer::unmatched_keys(
            &tests.contents()?,
            &unmatched,
        )?);
    }
    let help =
        "name the integers that are only compared, as in --keys Node.key,insert.key or --keys i32";
    if let Some(name) = unmatched.first() {
        return Err(Error::usage(format!("`{name}` names no integer of these tests")).help(help));
    }
    if names.is_empty() && !has_generic_keys {
        return Err(Error::usage(
            "no generic parameter of these tests is known to be only compared",
        )
        .help(help));
    }
    context
        .console
        .status("Ordering", stored::order_promise(names));
    Ok(())
}

fn check_name(
    database: &Database,
    set: &TestSet,
    rule: &Rule,
    name: &str,
    replace: bool,
) -> Result<()> {
    if Tests::load(database, set)?
        .ancestors(rule)?
        .iter()
        .any(|suite| suite.name == name)
    {
        return Err(Error::usage(format!(
            "`{name}` cannot replace a suite that it is reduced from"
        ))
        .help("give another --name"));
    }
    let other = database
        .suites(&set.id)?
        .into_iter()
        // The next `run` picks the recommended suite again, so nothing is lost with it.
        .find(|suite| suite.name == name && !suite.is_recommended())
        .and_then(|suite| suite.rule)
        .filter(|other| other.default_name() != rule.default_name());
    other.filter(|_| !replace).map_or(Ok(()), |other| {
        Err(Error::usage(format!(
            "the name `{name}` is taken by the suite `{}`",
            other.default_name()
        ))
        .help("give another --name, or --replace"))
    })
}
