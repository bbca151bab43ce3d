//! `repok import`: reads tests, traces or a kill matrix from JSON Lines or CSV.

use crate::console::Console;
use crate::flags::SubjectFlags;
use repok_engine::Context;
use repok_engine::jobs::import::{Options, import};
use repok_engine::tables::rows_with;
use repok_model::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// JSON Lines or CSV: tests as values, decision traces, or a kill matrix
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The suite's name [default: the one in the file, or else `full`]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Replace other tests that were imported under that name
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        file: arguments.file,
        name: arguments.name,
        replace: arguments.replace,
        subject: arguments.subject.options(),
    };
    let imported = import(context, &options)?;

    let ids = imported.suites.iter().map(|suite| &suite.id);
    let sizes = rows_with(imported.database, "sizes", "suite_id", ids)?;
    console.narrow_table(&sizes, &["subject", "routine", "method", "suite", "tests"]);
    Ok(())
}
