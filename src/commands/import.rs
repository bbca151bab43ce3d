//! `repok import`: reads tests, or their traces, kills, coverage or times, from a file.

use crate::console::Console;
use crate::flags::SubjectFlags;
use repok_engine::Context;
use repok_engine::jobs::import::{Items, Options, import};
use repok_engine::tables::rows_with;
use repok_model::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// Tests as values, or their traces, kills, coverage or times: as JSON Lines, CSV, LCOV or lists
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The suite's name [default: the one in the file, or else `full`]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Replace other tests that were imported under that name
    #[arg(long)]
    replace: bool,
    /// What the items of lists such as `t1:2 3`, or the columns of a wide table, are [default: told by a list's file name]
    #[arg(long)]
    items: Option<ItemsFlag>,
    #[command(flatten)]
    subject: SubjectFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ItemsFlag {
    /// What each test covers
    Coverage,
    /// The mutants or faults that it shows
    Kills,
    /// Its seconds
    Times,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        file: arguments.file,
        name: arguments.name,
        replace: arguments.replace,
        items: arguments.items.map(|items| match items {
            ItemsFlag::Coverage => Items::Coverage,
            ItemsFlag::Kills => Items::Kills,
            ItemsFlag::Times => Items::Times,
        }),
        subject: arguments.subject.options(),
    };
    let imported = import(context, &options)?;

    let ids = imported.suites.iter().map(|suite| &suite.id);
    let sizes = rows_with(imported.database, "sizes", "suite_id", ids)?;
    console.narrow_table(&sizes, &["subject", "routine", "method", "suite", "tests"]);
    Ok(())
}
