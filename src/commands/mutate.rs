//! `repok mutate`: scores the crate's own tests, or stored suites, by mutation.

use super::list::mutants_table;
use super::report::pull_request_summary;
use crate::console::Console;
use crate::flags::{Annotations, BaselineFlags, MutationFlags, OracleFlag, ShardFlag, StoredFlags};
use crate::reporter::add_to_job_summary;
use repok_engine::Context;
use repok_engine::jobs::score::{Options, list_mutants, score};
use repok_model::Result;
use repok_model::criterion::Percent;

#[derive(clap::Args)]
pub struct Arguments {
    /// A suite to score; `cargo` is the crate's own tests [default: every stored suite, or `cargo`
    /// if there is none]
    #[arg(long = "suite", value_name = "NAME")]
    suites: Vec<String>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    /// Exit with 5 if a smaller share of the mutants is killed
    ///
    /// This judges each suite that is named, or else `cargo`. A mutant counts once over all
    /// routines.
    #[arg(long, value_name = "PERCENT", conflicts_with = "shard")]
    min_score: Option<Percent>,
    /// Find every test that kills each mutant, and not only one
    #[arg(long)]
    matrix: bool,
    /// List the mutants that the crate's own tests would judge, and judge none
    #[arg(long, conflicts_with = "shard")]
    list: bool,
    /// Judge every mutant again, even where nothing has changed
    #[arg(long)]
    no_reuse: bool,
    /// Mark live mutants in the source of a pull request, and sum them up on the page of the job
    #[arg(long, value_name = "KIND", default_value = "auto")]
    pub annotations: Annotations,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    stored: StoredFlags,
    #[command(flatten)]
    mutation: MutationFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        suites: arguments.suites,
        oracle: arguments.oracle.into(),
        min_score: arguments.min_score,
        wants_matrix: arguments.matrix,
        reuse: !arguments.no_reuse,
        wants_survivors: arguments.annotations == Annotations::Github,
        baseline: arguments.baseline.options(),
        stored: arguments.stored.options(),
        mutation: arguments.mutation.settings(),
    };

    if arguments.list {
        console.table(&mutants_table(list_mutants(context, &options)?));
    } else {
        // The reporter prints the scores.
        score(context, &options)?;
        if arguments.annotations != Annotations::None
            && context.control.shard.is_none()
            && let Some(database) = context.written()
        {
            add_to_job_summary(|| pull_request_summary(database))?;
        }
    }
    Ok(())
}
