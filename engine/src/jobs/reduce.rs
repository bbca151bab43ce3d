//! Keeps a few tests of each class as a new suite.

use crate::options::StoredOptions;
use crate::reducing::{Access, Reduction};
use crate::stored::{self, Tests};
use crate::trust::Trust;
use crate::{Context, caveats};
use repok_data::Database;
use repok_model::criterion::{Aspect, Rule, TraceView};
use repok_model::suite::{FULL, Suite, TestSet, is_whole};
use repok_model::{Error, Result};

pub struct Options {
    /// The suite that it reduces is taken from `from`, and not from here.
    pub rule: Rule,
    /// `None` for all the tests of each routine, and of the crate itself where the rule suits
    /// those.
    pub from: Option<String>,
    /// `None` for a name that tells the rule.
    pub name: Option<String>,
    /// Whether another suite of that name is replaced, with those reduced from it.
    pub replace: bool,
    /// Whether to run the code that the database names, though it was made elsewhere.
    pub trust: bool,
    pub stored: StoredOptions,
}

pub struct Reduced<'a> {
    pub database: &'a Database,
    /// One for each set of tests that the rule suits.
    pub suites: Vec<Suite>,
}

/// The sets of tests to reduce.
struct Sources {
    /// Those that are made of values.
    generated: Vec<TestSet>,
    /// Those that are only names, as a crate's own tests are.
    named: Vec<TestSet>,
}

pub fn reduce<'a>(context: &'a Context, options: &Options) -> Result<Reduced<'a>> {
    let rule_from = |whole: &str| Rule {
        from: options.from.clone().unwrap_or(whole.into()),
        ..options.rule.clone()
    };
    let rule = rule_from(FULL);
    let name = options.name.clone().unwrap_or_else(|| rule.default_name());
    if name.trim().is_empty() || is_whole(&name) {
        return Err(
            Error::usage(format!("a reduced suite cannot be called `{name}`"))
                .help("give another --name"),
        );
    }

    let database = options.stored.open_to_write(context)?;
    caveats::warn(context, database, &options.stored)?;
    let Sources { generated, named } = sources(database, options)?;
    for set in &generated {
        check_name(database, set, &rule, &name, options)?;
    }
    for set in &named {
        check_name(database, set, &rule_from(set.whole()), &name, options)?;
    }
    if rule.criterion.0.contains(&Aspect::Order) {
        check_keys(context, database, &generated, &rule.keys)?;
    }

    let access = Access {
        options: &options.stored,
        trust: trust(options),
    };
    let reduction = Reduction {
        context,
        database,
        rule: &rule,
        name: &name,
    };
    let mut suites = database.atomically(|| reduction.of_generated(&generated, access))?;
    for set in named {
        let rule = &rule_from(set.whole());
        suites.push(Reduction { rule, ..reduction }.of_named(set, access)?);
    }
    Ok(Reduced { database, suites })
}

fn trust(options: &Options) -> Trust {
    if options.trust {
        Trust::All
    } else if options.stored.whereabouts().chosen_by_user().is_some() {
        Trust::Crate
    } else {
        Trust::None
    }
}

/// The stored tests that the rule can be applied to. It is an error if there are none.
fn sources(database: &Database, options: &Options) -> Result<Sources> {
    let rule = &options.rule;
    let sets = stored::test_sets(database, &options.stored.filter)?;
    let with_suite = stored::named_suites(database, sets, options.from.as_slice())?;
    let (named, mut generated): (Vec<_>, Vec<_>) = with_suite
        .into_iter()
        .map(|chosen| chosen.set)
        .filter(|set| !set.is_drawn() && !set.is_written())
        .partition(|set| set.listed.is_some());

    let mut suited = Vec::new();
    for set in named {
        let suits = match rule.criterion.0[..] {
            [] => true,
            // Imported coverage has no kills to keep, unless they are imported too.
            [Aspect::Mutation] => {
                !database.has_requirements(&set.id)?
                    || database.is_scored(&database.suites(&set.id)?[0].id)?
            }
            [Aspect::Coverage] => set.is_cargo() || database.has_requirements(&set.id)?,
            [Aspect::Routine] => set.is_cargo(),
            _ => false,
        };
        suited.extend(suits.then_some(set));
    }
    let mut named = suited;

    let is_labelled = rule.criterion.0.iter().any(|it| it.labelled().is_some());
    let runs_code = is_labelled || rule.cover.is_some() || rule.order.is_some();
    generated.retain(|set| set.has_routine() || !runs_code);

    // A program's trace does not say which of its words are of operands.
    let needs_operands = rule
        .criterion
        .0
        .contains(&Aspect::Checker(TraceView::Condition));
    generated.retain(|set| !(needs_operands && set.is_of_schema()));

    // The id of a generated test starts with that of its set. Any other pin is a pattern of names.
    let pins = rule.cover.as_ref().map_or(&[][..], |cover| &cover.pins);
    let is_id = |pin: &String| generated.iter().any(|set| pin.starts_with(&set.id.0));
    let is_by_name = !pins.iter().all(is_id);
    let is_by_time = rule.cover.as_ref().is_some_and(|cover| cover.is_by_time);
    if !pins.is_empty() && !is_by_name {
        named.clear();
    }
    if is_by_time || is_by_name {
        generated.clear();
    }

    if !named.is_empty() || !generated.is_empty() {
        Ok(Sources { generated, named })
    } else if is_by_time {
        Err(
            Error::usage("only the crate's own tests and imported ones have run times")
                .help("leave out --weigh"),
        )
    } else if is_by_name {
        Err(Error::usage("--pin names no generated test")
            .help("give its id, which `repok show --suite NAME` lists"))
    } else {
        let message = format!(
            "`{}` needs generated tests of a crate, or others that suit it",
            rule.criterion
        );
        Err(Error::usage(message).help(
            "a crate's own tests are reduced by mutation, coverage, routine or random; imported kills by \
             mutation; imported coverage by coverage; and traces, or the values of a schema, by decision, \
             counting or path",
        ))
    }
}

/// Fails if the new suite would take the place of one that must stay.
fn check_name(
    database: &Database,
    set: &TestSet,
    rule: &Rule,
    name: &str,
    options: &Options,
) -> Result<()> {
    let ancestors = Tests::load(database, set)?.ancestors(rule)?;
    if ancestors.iter().any(|suite| suite.name == name) {
        let message = format!("`{name}` cannot replace a suite that it is reduced from");
        return Err(Error::usage(message).help("give another --name"));
    }

    // The next `run` picks the recommended suite again, so nothing is lost with it.
    let namesake = database
        .suites(&set.id)?
        .into_iter()
        .find(|suite| suite.name == name && !suite.is_recommended());
    if let Some(other) = namesake.and_then(|suite| suite.rule)
        && other.default_name() != rule.default_name()
        && !options.replace
    {
        let message = format!(
            "the name `{name}` is taken by the suite `{}`",
            other.default_name()
        );
        return Err(Error::usage(message).help("give another --name, or --replace"));
    }
    Ok(())
}

/// Fails if there are no keys to rename, and says what `order` can promise.
fn check_keys(
    context: &Context,
    database: &Database,
    sets: &[TestSet],
    keys: &[String],
) -> Result<()> {
    let mut unmatched = keys.to_vec();
    let mut has_generic_keys = false;
    for set in sets {
        let tests = Tests::load(database, set)?;
        has_generic_keys |= tests
            .generations
            .iter()
            .any(|values| !values.schema.keys.is_empty());
        let left = repok_reducer::unmatched_keys(&tests.contents()?, &unmatched)?;
        unmatched = left.into_iter().collect();
    }

    let help =
        "name the integers that are only compared, as in --keys Node.key,insert.key or --keys i32";
    if let Some(key) = unmatched.first() {
        return Err(Error::usage(format!("`{key}` names no integer of these tests")).help(help));
    }
    if keys.is_empty() && !has_generic_keys {
        let message = "no generic parameter of these tests is known to be only compared";
        return Err(Error::usage(message).help(help));
    }

    context.status("Ordering", stored::order_promise(keys));
    Ok(())
}
