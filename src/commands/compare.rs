//! `repok compare`: shows where the working tree behaves otherwise than another version.

use crate::flags::{Annotations, BaselineFlags, CargoFlags};
use crate::reporter::add_to_job_summary;
use repok_engine::Context;
use repok_engine::jobs::compare::{Options, compare};
use repok_model::Result;
use repok_model::settings::Settings;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// The version to compare with: a folder, a git revision, a published version, or `latest`
    #[arg(long, value_name = "BASE")]
    base: String,
    /// Write tests that pass on the base and fail now
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Only these functions [default: every public one]
    #[arg(long = "routine", value_name = "GLOB")]
    routines: Vec<String>,
    /// Only the methods of this type
    #[arg(long = "type", value_name = "TYPE")]
    types: Vec<String>,
    /// Functions that are never called
    #[arg(long = "skip-routine", value_name = "GLOB")]
    skip_routines: Vec<String>,
    /// The seed of the inputs [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Mark differences in the source of a pull request, and add to the job's summary
    #[arg(long, value_name = "WHERE", default_value = "auto")]
    pub annotations: Annotations,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    cargo: CargoFlags,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        base: arguments.base,
        output: arguments.output,
        baseline: arguments.baseline.options(),
        origin: arguments.cargo.origin(),
        settings: Settings {
            routines: arguments.routines,
            types: arguments.types,
            skip_routines: arguments.skip_routines,
            seed: arguments.seed,
            ..Settings::default()
        },
    };

    // The reporter prints the differences.
    let comparison = compare(context, &options)?;
    if arguments.annotations == Annotations::None {
        return Ok(());
    }
    add_to_job_summary(|| Ok(repok_reports::comparison::markdown(&comparison)))
}
