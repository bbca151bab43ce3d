use super::scored::{Ending, Scored};
use super::shell_word;
use crate::Session;
use repok_engine::stored::Tests;
use repok_engine::{caveats, failures, merging};
use repok_model::criterion::Percent;
use repok_model::suite::RECOMMENDED;
use repok_model::{Error, Result, counted};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// The database of each shard. They are only read
    #[arg(value_name = "SHARD", required = true)]
    shards: Vec<PathBuf>,
    /// Exit with 5 if a suite that the shards scored kills a smaller share of its mutants
    #[arg(long, value_name = "PERCENT")]
    min_score: Option<Percent>,
    /// Replace the results that DB has of other code, with their suites and scores
    #[arg(long)]
    replace: bool,
}

pub fn run(
    context: &Session,
    Arguments {
        database: path,
        shards,
        min_score,
        replace,
    }: Arguments,
) -> Result<()> {
    let (ends, shards): (Vec<_>, Vec<_>) = merging::open(&shards, &path)?.into_iter().unzip();
    if min_score.is_some() && !["mutate", "run"].contains(&ends[0].command.as_str()) {
        return Err(Error::usage(format!(
            "--min-score is for shards of `mutate` or `run`, and these are of `{}`",
            ends[0].command
        ))
        .help("leave it out"));
    }
    let (database, mut scored) = (context.write(&path)?, Scored::default());
    if !replace {
        merging::check_agreement(
            [database].into_iter().chain(&shards),
            "merge into a new database, or add --replace if the shards are the newer",
        )?;
    }
    for (set, findings) in database.atomically(|| merging::merge(context, database, &shards))? {
        failures::show(
            context,
            &path,
            &Tests::load(database, &set)?,
            &failures::stored(&findings.failures),
        );
        scored.add_findings(Path::new(""), &set, &database.suites(&set.id)?, &findings);
    }
    let is_cut = ends.iter().any(|end| end.is_cut);
    scored.print(
        context,
        database,
        if is_cut {
            Ending::Stopped
        } else {
            Ending::Complete
        },
    )?;
    caveats::warn_within(context, database, &Default::default(), None)?;
    for end in ends.iter().filter(|end| end.is_cut) {
        context.console.warning(
            &format!(
                "shard {} met a limit; the tables `cells` and `generation` show where",
                end.shard
            ),
            None,
        );
        context.leave_incomplete();
    }
    min_score
        .iter()
        .for_each(|&least| scored.gate(context, least));
    context.console.say(&format!(
        "Merged {} into {}",
        counted(shards.len() as u64, "shard"),
        shell_word(&path)
    ));
    if ends[0].command == "run" && !is_cut {
        // No shard has seen all the mutants, and a merge runs no code.
        let command = format!("repok mutate {} --suite {RECOMMENDED}", shell_word(&path));
        context
            .console
            .say(&format!("Pick the suite to keep: {command}"));
    }
    Ok(())
}
