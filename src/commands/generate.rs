//! `repok generate`: stores every valid input within the bounds, or counts them.

use crate::console::Console;
use crate::flags::{ShardFlag, SubjectFlags};
use repok_engine::Context;
use repok_engine::jobs::generate::{self, Generated, Options};
use repok_engine::tables::rows_with;
use repok_model::Result;
use repok_model::suite::{FULL, Suite};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// Only count the values: neither confirm, classify nor store them
    #[arg(long, conflicts_with_all = ["database", "shard"])]
    count: bool,
    /// Generate the values of this JSON Schema, in place of a crate's type
    #[arg(long, value_name = "FILE", conflicts_with_all = ["count", "shard"])]
    schema: Option<PathBuf>,
    /// For --schema: a program that reads a candidate a line, and answers true or false
    #[arg(long, value_name = "CMD", conflicts_with_all = ["count", "shard"])]
    checker_command: Option<String>,
    /// For --schema: a program that reads a value a line, and answers with its result or its failure
    #[arg(long, value_name = "CMD", conflicts_with_all = ["count", "shard"])]
    routine_command: Option<String>,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let mut subject = arguments.subject.options();
    subject.settings.schema = arguments.schema;
    subject.settings.checker_command = arguments.checker_command;
    subject.settings.routine_command = arguments.routine_command;
    if arguments.count {
        generate::count(context, &subject)?;
        return Ok(());
    }

    let options = Options {
        database: arguments.database,
        subject,
    };
    let Generated {
        database,
        generations,
        sets,
    } = generate::generate(context, &options)?;
    if generations.is_empty() && sets.is_empty() {
        return Ok(());
    }

    let ids = generations.iter().map(|values| &values.id);
    let searches = rows_with(database, "generation", "generation_id", ids)?;
    let columns = [
        "subject", "type", "scope", "explored", "valid", "diverged", "seconds",
    ];
    console.narrow_table(&searches, &columns);

    if !sets.is_empty() {
        console.heading("Tests");
        let ids = sets
            .iter()
            .map(|set| Suite::new(&set.id, FULL, None, None, 0).id);
        let sizes = rows_with(database, "sizes", "suite_id", ids)?;
        console.narrow_table(&sizes, &["routine", "scope", "suite", "tests"]);
    }
    Ok(())
}
