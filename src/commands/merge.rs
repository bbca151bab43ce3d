use super::scored::Scored;
use super::shell_word;
use crate::Context;
use crate::engine::stored::Tests;
use crate::engine::{failures, merging};
use repok_model::criterion::Percent;
use repok_model::{Result, counted};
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
}

pub fn run(context: &Context, Arguments { database: path, shards, min_score }: Arguments) -> Result<()> {
    let (shards, is_new) = (merging::open(&shards, &path)?, !path.exists());
    let (database, mut scored) = (context.write(&path)?, Scored::default());
    let joined = database.atomically(|| merging::merge(context, database, &shards));
    for (set, findings) in joined.inspect_err(|_| drop(is_new.then(|| std::fs::remove_file(&path))))? {
        failures::show(context, &path, &Tests::load(database, &set)?, &failures::stored(&findings.failures));
        scored.add_findings(Path::new(""), &set, &database.suites(&set.id)?, &findings);
    }
    scored.print(context, database)?;
    min_score.iter().for_each(|&least| scored.gate(context, least));
    context.console.say(&format!(
        "Merged {} into {}",
        counted(shards.len() as u64, "shard"),
        shell_word(&path)
    ));
    Ok(())
}
