use super::rows_with;
use crate::Session;
use crate::cli::{ShardFlag, SubjectFlags};
use repok_engine::generation::{Generator, check_bounds};
use repok_engine::plan::Plan;
use repok_engine::program::Probed;
use repok_engine::whereabouts;

use repok_model::Result;
use repok_model::suite::{FULL, Suite};
use repok_model::table::Table;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// Only count the values: neither confirm, classify nor store them
    #[arg(long, conflicts_with_all = ["database", "shard"])]
    count: bool,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(
    context: &Session,
    Arguments {
        database,
        count,
        subject,
        ..
    }: Arguments,
) -> Result<()> {
    let mut plans = Plan::from_flags(context, &subject.options())?;
    plans
        .iter_mut()
        .filter(|_| subject.settings().wants_only_values())
        .for_each(Plan::drop_routines);
    check_bounds(&plans)?;
    if count {
        let mut counts = Table::new(
            "counts",
            &[
                "subject", "type", "scope", "explored", "valid", "diverged", "seconds", "search",
                "result",
            ],
        );
        for plan in &plans {
            let outcome =
                Generator::new(context, &Probed::build(context, plan, None)?)?.count(&mut counts);
            if outcome.is_err() && !counts.rows.is_empty() {
                context.console.table(&counts, &[]);
            }
            outcome?;
        }
        context.console.table(&counts, &[]);
        return Ok(());
    }
    let path = subject.cargo.database_path(context, database.as_ref())?;
    let (mut generations, mut sets) = (Vec::new(), Vec::new());
    for (position, plan) in plans.iter().enumerate() {
        let probed = Probed::build(context, plan, None)?;
        let mut generator = Generator::new(context, &probed)?;
        let database = context.write(&path)?;
        whereabouts::announce_takeover(context, database, &plan.project, &plan.name)?;
        let (values, tests) = match context.control.shard {
            Some(shard) => generator.store_shard(database, shard, position)?,
            None => generator.store(database, i64::MAX as u64)?,
        };
        for set in tests.iter().filter(|set| set.setting.is_symbolic()) {
            super::solved::show_paths(context, database, set)?;
            super::solved::show_failures(context, database, &probed.program, set)?;
        }
        if plan.settings.is_symbolic() {
            continue;
        }
        generations.extend(values.into_iter().map(|values| values.id));
        sets.extend(
            tests
                .iter()
                .map(|set| Suite::new(&set.id, FULL, None, None, 0).id),
        );
    }
    if generations.is_empty() && sets.is_empty() {
        return Ok(());
    }
    let database = context.write(&path)?;
    let columns = [
        "subject", "type", "scope", "explored", "valid", "diverged", "seconds",
    ];
    context.console.table(
        &rows_with(database, "generation", "generation_id", generations)?,
        &columns,
    );
    if !sets.is_empty() {
        context.console.heading("Tests");
        context.console.table(
            &rows_with(database, "sizes", "suite_id", sets)?,
            &["routine", "scope", "suite", "tests"],
        );
    }
    Ok(())
}
