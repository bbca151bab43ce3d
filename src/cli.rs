//! The list of commands.

use crate::commands::{
    audit, clean, compare, completions, export, generate, import, init, list, merge, mutate,
    reduce, report, run, show, strengthen, study, test,
};
use crate::console::Console;
use crate::flags::{Annotations, Global};
use clap::{CommandFactory, Parser, Subcommand};
use repok_engine::Context;
use repok_model::Result;
use repok_model::shard::Shard;

/// Tests Rust code on every valid input up to a bound, keeps a few strong tests, and scores suites
/// by mutation.
#[derive(Parser)]
#[command(name = "repok", bin_name = "repok", version, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    /// Look for bugs on every small input, and pick a few tests to keep
    Run(run::Arguments),
    /// List what would be tested and what skipped, or the mutants
    List(list::Arguments),
    /// Write the settings that would be chosen to repok.toml
    Init(init::Arguments),
    /// Store every valid input within the bounds
    Generate(generate::Arguments),
    /// Compare what a checker accepts with what public calls reach
    Audit(audit::Arguments),
    /// Keep a few tests of each class as a new suite
    Reduce(reduce::Arguments),
    /// Score the crate's own tests, or stored suites, by mutation
    Mutate(mutate::Arguments),
    /// Write tests for the mutants that the crate's own tests miss
    Strengthen(strengthen::Arguments),
    /// Show where the code behaves otherwise than an earlier version
    Compare(compare::Arguments),
    /// Replay suites on today's code, and report what fails or changed
    Test(test::Arguments),
    /// Print the tables of a database, or a whole report
    Report(report::Arguments),
    /// Write a suite as #[test] functions, as data, or for nextest
    Export(export::Arguments),
    /// Read tests, traces or a kill matrix from JSON Lines or CSV
    Import(import::Arguments),
    /// Run a grid of subjects, bounds, methods and criteria from a file
    Study(study::Arguments),
    /// Show one test, mutant or class
    Show(show::Arguments),
    /// Join the databases of all shards of a command
    Merge(merge::Arguments),
    /// Remove the working copies and their builds. Databases stay
    Clean(clean::Arguments),
    /// Print a script that completes repok's commands in a shell
    Completions(completions::Arguments),
}

impl Command {
    pub fn run(self, context: &Context, console: Console) -> Result<()> {
        match self {
            Command::Run(arguments) => run::run(context, console, arguments),
            Command::List(arguments) => list::run(context, console, arguments),
            Command::Init(arguments) => init::run(context, console, arguments),
            Command::Generate(arguments) => generate::run(context, console, arguments),
            Command::Audit(arguments) => audit::run(context, console, arguments),
            Command::Reduce(arguments) => reduce::run(context, console, arguments),
            Command::Mutate(arguments) => mutate::run(context, console, arguments),
            Command::Strengthen(arguments) => strengthen::run(context, console, arguments),
            Command::Compare(arguments) => compare::run(context, arguments),
            Command::Test(arguments) => test::run(context, console, arguments),
            Command::Report(arguments) => report::run(context, console, arguments),
            Command::Export(arguments) => export::run(context, console, arguments),
            Command::Import(arguments) => import::run(context, console, arguments),
            Command::Study(arguments) => study::run(context, console, arguments),
            Command::Show(arguments) => show::run(context, console, arguments),
            Command::Merge(arguments) => merge::run(context, console, arguments),
            Command::Clean(arguments) => clean::run(context, console, arguments),
            Command::Completions(arguments) => {
                completions::run(Cli::command(), console, arguments);
                Ok(())
            }
        }
    }

    pub fn shard(&self) -> Option<Shard> {
        match self {
            Command::Run(run::Arguments { shard, .. })
            | Command::Generate(generate::Arguments { shard, .. })
            | Command::Mutate(mutate::Arguments { shard, .. })
            | Command::Study(study::Arguments { shard, .. }) => shard.shard,
            _ => None,
        }
    }

    /// How live mutants and differences are marked for a pull request.
    pub fn annotations(&self) -> Annotations {
        match self {
            Command::Mutate(arguments) => arguments.annotations,
            Command::Compare(arguments) => arguments.annotations,
            _ => Annotations::Auto,
        }
    }
}
