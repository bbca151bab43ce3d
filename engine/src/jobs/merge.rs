//! Joins the databases of all shards of a command. It runs no code.

use crate::events::Scores;
use crate::scoreboard::{Completeness, Scoreboard};
use crate::{Context, caveats, failures, merging};
use repok_model::criterion::Percent;
use repok_model::suite::Filter;
use repok_model::{Error, Result};
use std::path::{Path, PathBuf};

pub struct Options {
    /// It is created if it is missing.
    pub database: PathBuf,
    /// The database of each shard. They are only read.
    pub shards: Vec<PathBuf>,
    /// The least share of its mutants that each scored suite must kill.
    pub min_score: Option<Percent>,
    /// Whether results that the database has of other code are replaced.
    pub replace: bool,
}

pub struct Merged {
    pub shards: usize,
    pub scores: Scores,
    /// Whether all is there that the recommended suite is picked by. No shard of `run` can pick it,
    /// since none has seen all the mutants.
    pub can_recommend: bool,
}

pub fn merge(context: &Context, options: &Options) -> Result<Merged> {
    let merging::Shards { ends, databases } = merging::open(&options.shards, &options.database)?;
    let command = ends[0].command.as_str();
    if options.min_score.is_some() && !matches!(command, "mutate" | "run") {
        let message =
            format!("--min-score is for shards of `mutate` or `run`, and these are of `{command}`");
        return Err(Error::usage(message).help("leave it out"));
    }

    let database = context.write(&options.database)?;
    if !options.replace {
        merging::check_agreement(
            [database].into_iter().chain(&databases),
            "merge into a new database, or add --replace if the shards are the newer",
        )?;
    }
    let joined = database.atomically(|| merging::merge(context, database, &databases))?;

    let mut scoreboard = Scoreboard::default();
    for (set, findings) in &joined {
        failures::report(
            context,
            &options.database,
            set,
            &failures::stored(&findings.failures),
        );
        scoreboard.add(Path::new(""), set, &database.suites(&set.id)?, findings);
    }
    let is_cut = ends.iter().any(|end| end.is_cut);
    let completeness = if is_cut {
        Completeness::Stopped
    } else {
        Completeness::Complete
    };
    let scores = scoreboard.report(context, database, completeness)?;

    caveats::warn_within(context, database, &Filter::default(), None)?;
    for end in ends.iter().filter(|end| end.is_cut) {
        let shard = end.shard;
        let text =
            format!("shard {shard} met a limit; the tables `cells` and `generation` show where");
        context.warning(&text, None);
        context.leave_incomplete();
    }
    if let Some(least) = options.min_score {
        scoreboard.require(context, least);
    }

    Ok(Merged {
        shards: databases.len(),
        scores,
        can_recommend: command == "run" && !is_cut,
    })
}
