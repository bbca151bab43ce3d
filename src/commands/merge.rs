//! `repok merge`: joins the databases of all shards of a command.

use crate::console::Console;
use repok_engine::Context;
use repok_engine::jobs::merge::{Options, merge};
use repok_engine::shell::shell_word;
use repok_model::criterion::Percent;
use repok_model::suite::RECOMMENDED;
use repok_model::{Result, counted};
use std::path::PathBuf;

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

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        shards: arguments.shards,
        min_score: arguments.min_score,
        replace: arguments.replace,
    };
    let merged = merge(context, &options)?;

    let path = shell_word(&options.database);
    let shards = counted(merged.shards as u64, "shard");
    console.say(&format!("Merged {shards} into {path}"));
    if merged.can_recommend {
        console.say(&format!(
            "Pick the suite to keep: repok mutate {path} --suite {RECOMMENDED}"
        ));
    }
    Ok(())
}
