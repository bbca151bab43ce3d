use super::scored::{Ending, Scored};
use super::survivors::{self, Annotations};
use crate::Session;
use crate::cli::BaselineFlags;
use crate::cli::{MutationFlags, ShardFlag, StoredFlags};
use repok_data::Database;
use repok_engine::baseline::Baseline;
use repok_engine::own::{Crates, Options, Own};
use repok_engine::plan::Plan;
use repok_engine::program::Mutated;
use repok_engine::{recommending, stored};
use repok_model::cargo::{CARGO, Mutation};
use repok_model::criterion::Percent;
use repok_model::mutant::Oracle;
use repok_model::settings::Origin;
use repok_model::suite::{RECOMMENDED, Suite, TestSet};
use repok_model::{Error, Result};

#[derive(clap::Args)]
pub struct Arguments {
    /// A suite to score; `cargo` is the crate's own tests [default: every stored suite, or `cargo` if there is none]
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    /// Exit with 5 if a smaller share of the mutants is killed
    ///
    /// This judges each suite that is named, or else `cargo`. A mutant counts once over all routines.
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard")]
    min_score: Option<Percent>,
    /// Find every test that kills each mutant, and not only one
    #[arg(long)]
    matrix: bool,
    /// List the mutants that the crate's own tests would judge, and build nothing
    #[arg(long, conflicts_with = "shard")]
    list: bool,
    /// Judge every mutant again, even where nothing has changed
    #[arg(long)]
    no_reuse: bool,
    /// Mark live mutants in the source of a pull request
    #[arg(long, value_name = "KIND", default_value = "auto")]
    annotations: Annotations,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    stored: StoredFlags,
    #[command(flatten)]
    mutation: MutationFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OracleFlag {
    /// A broken contract, or another result or state than the original's
    Result,
    /// Only a panic, a crash, a hang, or a broken checker or postcondition
    Contract,
}

impl From<OracleFlag> for Oracle {
    fn from(flag: OracleFlag) -> Oracle {
        match flag {
            OracleFlag::Result => Oracle::Result,
            OracleFlag::Contract => Oracle::Contract,
        }
    }
}

/// Test sets, each with some of its suites.
type Chosen = Vec<(TestSet, Vec<Suite>)>;

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    context.baseline.replace(Baseline::read(
        &arguments.baseline.options(),
        context.control.shard,
    )?);
    let (flags, settings) = (&arguments.stored, arguments.mutation.settings());
    let path = flags
        .cargo
        .database_path(context, flags.database.as_ref())?;
    let known = path.exists().then(|| context.write(&path)).transpose()?;
    if let Some(database) = known {
        pick_recommended(context, database, &arguments)?;
    }
    let (generated, listed) = choose(context, &arguments, known)?;
    let has_settings = settings != Mutation::default();
    let wants_cargo = arguments.suites.iter().any(|name| name == CARGO)
        || (arguments.suites.is_empty() && generated.is_empty());
    if has_settings && !wants_cargo && listed.is_empty() {
        return Err(Error::usage(
            "these flags are for the crate's own tests, and no suite of those is named",
        )
        .help("add --suite cargo"));
    }
    let mut owns = Vec::new();
    if wants_cargo || has_settings {
        let sets = known
            .iter()
            .map(|database| database.test_sets(&flags.filter()))
            .next()
            .transpose()?
            .unwrap_or_default();
        let remembered = sets
            .iter()
            .filter(|set| set.is_cargo() || set.has_routine())
            .max_by_key(|set| set.is_cargo())
            .filter(|_| flags.database.is_some());
        // Only the place of the crate is remembered here, so that a flag which is left out is off.
        let manifest_path = flags.origin(remembered).manifest_path;
        let origin = Origin {
            manifest_path,
            ..flags.cargo.origin()
        };
        flags.whereabouts().announce(context, &origin);
        owns.push(Own::open(context, &origin, settings)?);
    } else {
        for (set, _) in &listed {
            let origin = flags.origin(Some(set));
            flags.whereabouts().announce(context, &origin);
            owns.push(Own::reopen(context, &origin, set)?);
        }
    }
    if matches!(arguments.oracle, OracleFlag::Contract) && generated.is_empty() {
        return Err(Error::usage(
            "--oracle is for generated tests; the crate's own tests bring their assertions",
        )
        .help("leave it out"));
    }
    if arguments.list {
        let mutants = owns
            .iter()
            .map(|own| Ok(Crates::read(context, own)?.list()))
            .collect::<Result<Vec<_>>>()?;
        context
            .console
            .table(&super::list::table_of(mutants.concat()), &[]);
        return Ok(());
    }
    let database = context.write(&path)?;
    let (mut scored, mut summaries) = (Scored::default(), Vec::new());
    scored.is_matrix = arguments.matrix;
    let outcome =
        score_generated(context, database, &generated, &arguments, &mut scored).and_then(|()| {
            for own in &owns {
                let has_parts = |(set, suites): &(TestSet, Vec<Suite>)| {
                    set.setting.subject == own.workspace.name
                        && suites.iter().any(|suite| suite.rule.is_some())
                };
                let options = Options {
                    is_matrix: arguments.matrix || listed.iter().any(has_parts),
                    reuses: !arguments.no_reuse,
                    only: None,
                };
                let stored = own.score(context, database, options)?;
                let mut suites = database.suites(&stored.set.id)?;
                if let Some(gone) = listed
                    .iter()
                    .filter(|own| has_parts(own))
                    .flat_map(|own| &own.1)
                    .find(|old| suites.iter().all(|new| new.name != old.name))
                {
                    let why = format!(
                        "the suite `{}` is gone, because what it was reduced from has changed",
                        gone.name
                    );
                    if arguments.suites.contains(&gone.name) {
                        return Err(Error::usage(why).help("make it again with `repok reduce`"));
                    }
                    context.console.warning(&why, None);
                }
                suites.retain(|suite| {
                    names(&arguments).is_empty() || names(&arguments).contains(&suite.name)
                });
                scored.add_own(database, &own.workspace.root, &stored, &suites)?;
                summaries.push(stored);
            }
            Ok(())
        });
    if outcome.is_ok()
        && (!owns.is_empty()
            || context.baseline.borrow().path().is_some()
            || arguments.annotations == Annotations::Github)
    {
        scored.show_survivors(context, arguments.annotations)?;
    }
    summaries
        .iter()
        .filter(|stored| stored.score.shard.is_none())
        .try_for_each(|stored| survivors::summarise(context, database, stored))?;
    scored.print(context, database, Ending::of(context, &outcome))?;
    outcome?;
    arguments
        .min_score
        .iter()
        .for_each(|&least| scored.gate(context, least));
    Ok(())
}

/// Picks the recommended suite if it is asked for, wherever it is missing, as after a merge of the shards of `run`.
fn pick_recommended(context: &Session, database: &Database, arguments: &Arguments) -> Result<()> {
    if !arguments.suites.iter().any(|name| name == RECOMMENDED) {
        return Ok(());
    }
    let mut sets = Vec::new();
    for set in database.test_sets(&arguments.stored.filter())? {
        if recommending::is_due(database, &set)? {
            sets.push(set);
        }
    }

    for (plan, sets) in Plan::from_stored(context, sets, &arguments.stored.whereabouts())? {
        let mutated = Mutated::build(context, &plan)?;
        for set in &sets {
            recommending::pick(context, database, &mutated, set, arguments.oracle.into())?;
        }
    }
    Ok(())
}

/// The suites that are asked for. None stands for all.
fn names(arguments: &Arguments) -> Vec<String> {
    let is_for_cargo = arguments.min_score.is_some()
        || arguments.list
        || arguments.mutation.settings() != Mutation::default();
    if arguments.suites.is_empty() && is_for_cargo {
        vec![CARGO.into()]
    } else {
        arguments.suites.clone()
    }
}

/// The stored suites to score: the generated ones, and those of the crate's own tests.
fn choose(
    context: &Session,
    arguments: &Arguments,
    database: Option<&Database>,
) -> Result<(Chosen, Chosen)> {
    let (filter, names) = (arguments.stored.filter(), names(arguments));
    let others = Vec::from_iter(names.iter().filter(|name| *name != CARGO).cloned());
    let is_narrowed =
        !filter.subjects.is_empty() || !filter.routines.is_empty() || filter.scope.is_some();
    if others.is_empty() && !is_narrowed && (!names.is_empty() || database.is_none()) {
        return Ok(Default::default());
    }
    let opened;
    let database = if let Some(database) = database {
        database
    } else {
        opened = arguments.stored.open(context)?;
        &opened
    };
    let sets = if others.is_empty() && !is_narrowed {
        database.test_sets(&filter)?
    } else {
        stored::test_sets(database, &filter)?
    };
    let chosen = stored::named_suites(
        database,
        sets,
        if others.is_empty() { &names } else { &others },
    )?;
    // Imported tests with no routine are refused if they are asked for, and else left alone.
    let is_meant = |set: &TestSet| set.has_routine() || set.is_cargo() || is_narrowed;
    let (any, meant) = (
        !chosen.is_empty(),
        Vec::from_iter(chosen.into_iter().filter(|own| is_meant(&own.0))),
    );
    if any && meant.is_empty() && !others.is_empty() {
        return Err(
            Error::usage("that suite was imported, and has no routine to run")
                .help("`repok report` shows what is known of it"),
        );
    }
    Ok(meant.into_iter().partition(|(set, _)| !set.is_cargo()))
}

fn score_generated(
    context: &Session,
    database: &Database,
    chosen: &Chosen,
    arguments: &Arguments,
    scored: &mut Scored,
) -> Result<()> {
    for (plan, sets) in Plan::from_stored(
        context,
        chosen.iter().map(|each| each.0.clone()).collect(),
        &arguments.stored.whereabouts(),
    )? {
        let mutated = Mutated::build(context, &plan)?;
        for (set, suites) in chosen
            .iter()
            .filter(|each| sets.iter().any(|set| set.id == each.0.id))
        {
            scored.add(
                context,
                database,
                &mutated,
                set,
                suites,
                arguments.oracle.into(),
            )?;
        }
    }
    Ok(())
}
