//! The flags that several commands share, and the engine's options that they stand for.

mod mutation;
mod subject;

pub use mutation::MutationFlags;
pub use subject::SubjectFlags;

use clap::{Args, ColorChoice, ValueEnum, value_parser};
use repok_engine::baseline::BaselineOptions;
use repok_engine::options::StoredOptions;
use repok_model::mutant::Oracle;
use repok_model::settings::Origin;
use repok_model::shard::Shard;
use repok_model::suite::Filter;
use std::path::{Path, PathBuf};
use std::time::Duration;

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub struct Global {
    /// Worker processes [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// Stop after this long, as in 90s or 10m, and keep what is finished
    #[arg(long, global = true, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub time_limit: Option<Duration>,
    /// Run the checker from its start on each candidate, in place of resuming it
    #[arg(long, global = true)]
    pub rerun: bool,
    /// When to colour the output
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Print no progress
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Also print the commands that are run, timings, and the causes of an error
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Fail if Cargo.lock is missing or out of date
    #[arg(long, global = true)]
    pub locked: bool,
    /// Keep cargo off the network
    #[arg(long, global = true)]
    pub offline: bool,
    /// Both --locked and --offline
    #[arg(long, global = true)]
    pub frozen: bool,
    /// With json, each result and message is one object on a line
    #[arg(long, global = true, value_name = "FORMAT", default_value = "human")]
    pub message_format: MessageFormat,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageFormat {
    Human,
    Json,
}

#[derive(Args)]
#[command(next_help_heading = "The crate")]
pub struct CargoFlags {
    /// The crate's Cargo.toml
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// The package, in a workspace
    #[arg(long, short, value_name = "NAME")]
    package: Vec<String>,
    /// Features to turn on
    #[arg(long, short = 'F', value_name = "FEATURES")]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Turn off the default features
    #[arg(long)]
    no_default_features: bool,
}

impl CargoFlags {
    pub fn origin(&self) -> Origin {
        let packages = self.package.join(",");
        Origin {
            manifest_path: self.manifest_path.clone(),
            package: (!packages.is_empty()).then_some(packages),
            features: self.features.clone(),
            all_features: self.all_features,
            no_default_features: self.no_default_features,
        }
    }
}

/// A database that exists, and the part of it to act on.
#[derive(Args)]
pub struct StoredFlags {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// Only this subject
    #[arg(long = "subject", value_name = "NAME")]
    subjects: Vec<String>,
    /// Only this routine
    #[arg(long = "routine", value_name = "PATH")]
    routines: Vec<String>,
    /// Only this scope
    #[arg(long, value_name = "N")]
    scope: Option<u32>,
    #[command(flatten)]
    cargo: CargoFlags,
}

impl StoredFlags {
    pub fn options(self) -> StoredOptions {
        StoredOptions {
            database: self.database,
            origin: self.cargo.origin(),
            filter: Filter {
                subjects: self.subjects,
                routines: self.routines,
                scope: self.scope,
            },
        }
    }
}

#[derive(Args)]
pub struct BaselineFlags {
    /// A file of accepted live mutants, failures and differences. Only others then fail the run
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Accept all that this run finds, and keep the reasons that the file has
    #[arg(long, requires = "baseline")]
    update_baseline: bool,
}

impl BaselineFlags {
    pub fn options(self) -> BaselineOptions {
        BaselineOptions {
            path: self.baseline,
            update: self.update_baseline,
        }
    }
}

#[derive(Args)]
pub struct ShardFlag {
    /// Do only part K of N, counted from 1, in a database of its own. `repok merge` joins the parts
    #[arg(long, value_name = "K/N")]
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum OracleFlag {
    /// A broken contract, or another result or state than the original's
    Result,
    /// Only a panic, a crash, a hang, or a broken checker or postcondition
    Contract,
}

impl From<OracleFlag> for Oracle {
    fn from(flag: OracleFlag) -> Oracle {
        match flag {
            OracleFlag::Result => Oracle::Result,
            OracleFlag::Contract => Oracle::Contract,
        }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Annotations {
    /// Those of GitHub, in its Actions
    Auto,
    Github,
    None,
}

/// A path that is stored must hold from any folder.
fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or(path.into())
}
