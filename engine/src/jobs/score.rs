//! Scores a crate's own tests, or stored suites, by mutation.

use crate::baseline::BaselineOptions;
use crate::events::Scores;
use crate::options::StoredOptions;
use crate::own::{self, Crates, Gate, OwnTests, Stored};
use crate::plan::{Plan, StoredPlan};
use crate::program::Mutated;
use crate::scoreboard::{self, Completeness, Scoreboard};
use crate::scorer::Scorer;
use crate::stored::{self, SuitesOfSet};
use crate::whereabouts::Purpose;
use crate::{Context, recommending};
use repok_data::Database;
use repok_model::cargo::{CARGO, Mutation};
use repok_model::criterion::Percent;
use repok_model::mutant::{Mutant, Oracle};
use repok_model::suite::{DRAWN, RECOMMENDED, Suite};
use repok_model::{Error, Result};
use std::path::PathBuf;

pub struct Options {
    /// The suites' names, where `cargo` is the crate's own tests. None stands for every stored
    /// suite, or for `cargo` if there is none.
    pub suites: Vec<String>,
    pub oracle: Oracle,
    /// The least share of its mutants that each suite must kill.
    pub min_score: Option<Percent>,
    /// Whether to find every test that kills each mutant, and not only one.
    pub wants_matrix: bool,
    /// Whether earlier verdicts of the crate's own tests stand where nothing has changed.
    pub reuse: bool,
    /// Whether to report the live mutants even of generated suites without a baseline.
    pub wants_survivors: bool,
    pub baseline: BaselineOptions,
    pub stored: StoredOptions,
    /// For the crate's own tests.
    pub mutation: Mutation,
}

/// Sets of tests, each with some of its suites.
type Chosen = Vec<SuitesOfSet>;

/// What is to be scored.
struct Targets {
    database: PathBuf,
    /// The names of the suites. None stands for all.
    names: Vec<String>,
    generated: Chosen,
    /// The stored suites of the crate's own tests.
    of_cargo: Chosen,
    /// Those whose own tests are to run.
    workspaces: Vec<OwnTests>,
}

/// The scores are also reported, so that those before an error are not lost.
pub fn score(context: &Context, options: &Options) -> Result<Scores> {
    // A least score is for the crate's own tests, unless suites are named.
    let implies_cargo = options.min_score.is_some() || options.has_cargo_settings();
    let names = if implies_cargo {
        options.names_or_cargo()
    } else {
        options.suites.clone()
    };
    let targets = Targets::find(context, options, names)?;
    let database = context.write(&targets.database)?;

    let mut job = ScoreJob {
        context,
        database,
        options,
        targets: &targets,
        scoreboard: Scoreboard::default(),
        own_scores: Vec::new(),
    };
    let outcome = job.score_generated().and_then(|()| job.score_own_tests());
    let ScoreJob {
        mut scoreboard,
        own_scores,
        ..
    } = job;
    scoreboard.has_least_score = options.min_score.is_some();

    let wants_survivors =
        options.wants_survivors || !targets.workspaces.is_empty() || context.has_baseline();
    if outcome.is_ok() && wants_survivors {
        scoreboard.report_survivors(context)?;
    }
    for stored in own_scores
        .iter()
        .filter(|stored| stored.score.shard.is_none())
    {
        scoreboard::report_own_tests(context, database, stored)?;
    }
    let scores = scoreboard.report(context, database, Completeness::of(context, &outcome))?;
    outcome?;

    if let Some(least) = options.min_score {
        scoreboard.require(context, least);
    }
    Ok(scores)
}

/// The mutants that the crate's own tests would judge under these options.
pub fn list_mutants(context: &Context, options: &Options) -> Result<Vec<Mutant>> {
    let targets = Targets::find(context, options, options.names_or_cargo())?;

    let mut mutants = Vec::new();
    for workspace in &targets.workspaces {
        mutants.extend(Crates::read(context, workspace)?.list());
    }
    Ok(mutants)
}

impl Options {
    fn has_cargo_settings(&self) -> bool {
        self.mutation != Mutation::default()
    }

    fn names_or_cargo(&self) -> Vec<String> {
        if self.suites.is_empty() {
            vec![CARGO.into()]
        } else {
            self.suites.clone()
        }
    }

    fn asks_for(&self, suite: &str) -> bool {
        self.suites.iter().any(|name| name == suite)
    }
}

impl Targets {
    fn find(context: &Context, options: &Options, names: Vec<String>) -> Result<Targets> {
        context.read_baseline(&options.baseline)?;
        let path = options.stored.path(context)?;
        let database = if path.exists() {
            Some(context.write(&path)?)
        } else {
            None
        };
        if let Some(database) = database
            && options.asks_for(RECOMMENDED)
        {
            pick_recommended(context, database, options)?;
        }

        let (of_cargo, generated): (Chosen, Chosen) =
            stored_suites(context, &options.stored, database, &names)?
                .into_iter()
                .partition(|chosen| chosen.set.is_cargo());
        let wants_cargo =
            options.asks_for(CARGO) || (options.suites.is_empty() && generated.is_empty());
        if options.has_cargo_settings() && !wants_cargo && of_cargo.is_empty() {
            let message =
                "these flags are for the crate's own tests, and no suite of those is named";
            return Err(Error::usage(message).help("add --suite cargo"));
        }

        let mut workspaces = if wants_cargo || options.has_cargo_settings() {
            vec![open_workspace(context, database, options)?]
        } else {
            reopen_workspaces(context, &of_cargo, &options.stored)?
        };
        for workspace in &mut workspaces {
            workspace.gate = Gate::new(options.min_score, &context.baseline.borrow());
        }
        if options.oracle == Oracle::Contract && generated.is_empty() {
            let message =
                "--oracle is for generated tests; the crate's own tests bring their assertions";
            return Err(Error::usage(message).help("leave it out"));
        }

        Ok(Targets {
            database: path,
            names,
            generated,
            of_cargo,
            workspaces,
        })
    }
}

/// Picks the recommended suite wherever it is missing, as after a merge of the shards of `run`.
fn pick_recommended(context: &Context, database: &Database, options: &Options) -> Result<()> {
    let mut due = Vec::new();
    for set in database.test_sets(&options.stored.filter)? {
        if recommending::is_due(database, &set)? {
            due.push(set);
        }
    }

    let plans = Plan::from_stored(context, &due, options.stored.whereabouts())?;
    for StoredPlan { plan, sets } in plans {
        let mutated = Mutated::build(context, &plan)?;
        for set in &sets {
            recommending::pick(context, database, &mutated, set, options.oracle)?;
        }
    }
    Ok(())
}

/// The stored suites of these names that can be run. `database` is `None` if it does not exist.
fn stored_suites(
    context: &Context,
    options: &StoredOptions,
    database: Option<&Database>,
    names: &[String],
) -> Result<Chosen> {
    let filter = &options.filter;
    let is_narrowed =
        !filter.subjects.is_empty() || !filter.routines.is_empty() || filter.scope.is_some();
    let stored_names: Vec<String> = names
        .iter()
        .filter(|name| *name != CARGO)
        .cloned()
        .collect();

    // The crate's own tests need no database, but any other name, or a filter, must find something.
    let must_find = !stored_names.is_empty() || is_narrowed;
    if !must_find && (!names.is_empty() || database.is_none()) {
        return Ok(Vec::new());
    }

    // Opening a database that is missing gives the error which says so.
    let database = match database {
        Some(database) => database,
        None => &options.open(context)?,
    };
    let sets = if must_find {
        stored::test_sets(database, filter)?
    } else {
        database.test_sets(filter)?
    };
    let names = if stored_names.is_empty() {
        names
    } else {
        &stored_names
    };
    let mut chosen = stored::named_suites(database, sets, names)?;

    // Imported tests with no routine are refused if they are asked for, and else left alone.
    let has_found_any = !chosen.is_empty();
    let has_drawn = chosen
        .iter()
        .any(|chosen| chosen.set.setting.method == DRAWN);
    chosen.retain(|SuitesOfSet { set, .. }| set.has_routine() || set.is_cargo() || is_narrowed);
    if has_found_any && chosen.is_empty() && !stored_names.is_empty() {
        if has_drawn {
            return Err(
                Error::usage("that suite was drawn, and is scored only as it is made")
                    .help("`repok run` makes it again"),
            );
        }
        return Err(
            Error::usage("that suite was imported, and has no routine to run")
                .help("`repok report` shows what is known of it"),
        );
    }
    Ok(chosen)
}

/// The workspace that the options name, or else that which a named database remembers.
fn open_workspace(
    context: &Context,
    database: Option<&Database>,
    options: &Options,
) -> Result<OwnTests> {
    let sets = match database {
        Some(database) => database.test_sets(&options.stored.filter)?,
        None => Vec::new(),
    };
    let remembered = sets
        .iter()
        .filter(|set| set.is_cargo() || set.has_routine())
        .max_by_key(|set| set.is_cargo())
        .map(|set| &set.recipe);

    let mut whereabouts = options.stored.whereabouts();
    let located = whereabouts.locate(context, remembered, Purpose::NewOwnTests)?;
    OwnTests::open(context, &located.origin, options.mutation.clone())
}

/// The workspace of each stored set, with the settings that it was last scored under.
fn reopen_workspaces(
    context: &Context,
    chosen: &Chosen,
    options: &StoredOptions,
) -> Result<Vec<OwnTests>> {
    let mut workspaces = Vec::new();
    for SuitesOfSet { set, .. } in chosen {
        let mut whereabouts = options.whereabouts();
        let located = whereabouts.locate(context, Some(&set.recipe), Purpose::OwnTests)?;
        workspaces.push(OwnTests::reopen(context, &located.origin, set)?);
    }
    Ok(workspaces)
}

/// The job while it runs.
struct ScoreJob<'a> {
    context: &'a Context,
    database: &'a Database,
    options: &'a Options,
    targets: &'a Targets,
    scoreboard: Scoreboard,
    own_scores: Vec<Stored>,
}

impl ScoreJob<'_> {
    fn score_generated(&mut self) -> Result<()> {
        let ScoreJob {
            context,
            database,
            options,
            targets,
            ..
        } = *self;
        let sets = targets.generated.iter().map(|chosen| &chosen.set);

        for stored in Plan::from_stored(context, sets, options.stored.whereabouts())? {
            let scorer = Scorer {
                context,
                database,
                mutated: &Mutated::build(context, &stored.plan)?,
                oracle: options.oracle,
                wants_matrix: options.wants_matrix,
            };
            let root = &stored.plan.project.workspace_root;
            let of_plan = targets
                .generated
                .iter()
                .filter(|chosen| stored.has(&chosen.set));
            for SuitesOfSet { set, suites } in of_plan {
                let findings = scorer.score(set, suites)?;
                self.scoreboard.add(root, set, suites, &findings);
            }
        }
        Ok(())
    }

    fn score_own_tests(&mut self) -> Result<()> {
        let ScoreJob {
            context,
            database,
            options,
            targets,
            ..
        } = *self;

        for crate_tests in &targets.workspaces {
            let workspace = &crate_tests.workspace;

            // A reduced suite is scored from the kill matrix of all the tests.
            let earlier = self.suites_with_reductions(&workspace.name);
            let how = own::Options {
                is_matrix: options.wants_matrix || !earlier.is_empty(),
                reuses: options.reuse,
            };
            let stored = crate_tests.score(context, database, how)?;

            let mut suites = database.suites(&stored.set.id)?;
            self.check_none_gone(&earlier, &suites)?;
            suites.retain(|suite| targets.names.is_empty() || targets.names.contains(&suite.name));
            self.scoreboard
                .add_own_tests(database, &workspace.root, &stored, &suites)?;
            self.own_scores.push(stored);
        }
        Ok(())
    }

    /// The chosen suites of a workspace's own tests, from the sets that have a reduced one.
    fn suites_with_reductions(&self, workspace: &str) -> Vec<&Suite> {
        let mut found = Vec::new();
        for SuitesOfSet { set, suites } in &self.targets.of_cargo {
            if set.setting.subject == workspace && suites.iter().any(|suite| suite.rule.is_some()) {
                found.extend(suites);
            }
        }
        found
    }

    /// A crate's tests that have changed are a new set, which has none of the old reductions.
    fn check_none_gone(&self, earlier: &[&Suite], today: &[Suite]) -> Result<()> {
        let is_gone = |old: &&&Suite| today.iter().all(|new| new.name != old.name);
        let Some(Suite { name, .. }) = earlier.iter().find(is_gone) else {
            return Ok(());
        };

        let why =
            format!("the suite `{name}` is gone, because what it was reduced from has changed");
        if self.options.asks_for(name) {
            return Err(Error::usage(why).help("make it again with `repok reduce`"));
        }
        self.context.warning(&why, None);
        Ok(())
    }
}
