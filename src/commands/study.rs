//! `repok study`: runs a grid of subjects, bounds, methods and criteria from a file.

use crate::console::Console;
use crate::flags::ShardFlag;
use repok_engine::Context;
use repok_engine::jobs::study::{Options, study};
use repok_engine::shell::shell_word;
use repok_engine::tables::rows_where;
use repok_model::{Result, counted};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// The study, in TOML
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// Only each subject's quick sizes
    #[arg(long)]
    quick: bool,
    /// Only this subject
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    #[command(flatten)]
    pub shard: ShardFlag,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        file: arguments.file,
        quick: arguments.quick,
        subjects: arguments.subjects,
    };
    let cells = study(context, &options)?;

    // People see only the cells that have left something out.
    let shown = rows_where(&cells, |row| {
        console.is_json() || !cells.text(row, "note").is_empty()
    });
    if !shown.rows.is_empty() {
        console.table(&shown);
    }

    if context.control.shard.is_none() {
        console.say(&format!(
            "The study is done with {}. For the tables: repok report {} --format latex, markdown \
             or html",
            counted(cells.rows.len() as u64, "cell"),
            shell_word(&options.database)
        ));
    }
    Ok(())
}
