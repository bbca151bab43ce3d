//! `repok audit`: compares what a checker accepts with what public calls reach.

use crate::console::Console;
use crate::flags::SubjectFlags;
use repok_engine::Context;
use repok_engine::jobs::audit::{Options, audit};
use repok_model::Result;
use repok_model::table::Table;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which gets the accepted values [default: repok/suite.db under cargo's target
    /// directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        subject: arguments.subject.options(),
    };
    let audits = audit(context, &options)?;

    let columns = [
        "subject",
        "scope",
        "accepted",
        "not reached",
        "states",
        "rejected",
        "search",
    ];
    let mut table = Table::new("audit", &columns);
    for audited in audits {
        let search = if audited.is_partial {
            "partial"
        } else {
            "whole"
        };
        table.rows.push(vec![
            audited.subject.into(),
            u64::from(audited.scope).into(),
            audited.accepted.into(),
            audited.unreached.into(),
            audited.states.into(),
            audited.rejected.into(),
            search.into(),
        ]);
    }

    console.heading("Values that the checker accepts, and states that calls reach");
    console.table(&table);
    Ok(())
}
